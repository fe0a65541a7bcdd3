// Expands vm/core/steps.ts into both tiers. Each step becomes a template: a function from the text of its operands,
// and a tier's way of saying each of `WORDS`, to the text of its code. The interpreter's are filled in here and now.

import { readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { parse } from 'acorn';
import { transformSync } from 'rolldown/utils';

const CORE = join(import.meta.dirname, '../vm/core');
export const INTERPRETER = join(CORE, 'interpreter.ts');
const TEMPLATES = join(CORE, 'tier/templates.ts');

const WORDS = `table.join table.cover table.within constant list needFrame hasFrameless
  jump repeat inFull callFrameless entered returned`.split(/\s+/);
const REGISTERS = ['dst', 'reg', 'src', 'srcs'];

export const childrenOf = (node) =>
  Object.values(node)
    .flat()
    .filter((child) => typeof child?.type === 'string');

/** The source of the template for opcode `name`, whose step is the function `step` of `source`. */
function templateOf(source, step, name, kinds) {
  const textOf = ({ start, end }) => source.slice(start, end);
  const params = step.params.map(textOf);
  const operands = new Map(params.map((param, index) => [param, kinds[index]]));
  const quoted = (node) => (operands.get(node.name) === 'srcs' ? node.name : `\`${expand(node)}\``);
  const wordOf = (node) => node?.type === 'CallExpression' && WORDS.find((word) => word === textOf(node.callee));
  const isThisOpcode = (node) =>
    node.type === 'CallExpression' && node.callee.name === 'is' ? node.arguments[0].value === name : undefined;

  function expandLoop({ left, right, body }) {
    const { id } = left.declarations[0];
    const [index, item] = id.elements?.map(textOf) ?? ['_', id.name];
    operands.set(index, 'int').set(item, 'src');
    const pass = quoted(body);
    for (const local of [index, item]) operands.delete(local);
    return `\${to.each(${textOf(right).split('.')[0]}, (${item}, ${index}) => ${pass})}`;
  }

  function expand(node) {
    const { type } = node;
    if (isThisOpcode(node) !== undefined) return String(isThisOpcode(node));
    if (type === 'IfStatement' && isThisOpcode(node.test) !== undefined)
      return isThisOpcode(node.test) ? expand(node.consequent) : '';
    if (wordOf(node)) return `\${to.${wordOf(node).split('.').pop()}(${node.arguments.map(quoted)})}`;
    if (type === 'ReturnStatement') return `{${node.argument ? expand(node.argument) : '${to.next()}'}}`;
    if (type === 'ForOfStatement') return expandLoop(node);
    if (type === 'Identifier' && node.name === 'pc') return '${to.pc}';
    if (type === 'Identifier' && operands.has(node.name)) return `\${${node.name}}`;
    if (type === 'MemberExpression' && REGISTERS.includes(operands.get(node.object.name))) return `\${${textOf(node)}}`;
    if (type === 'Property' && node.shorthand && operands.has(node.key.name))
      throw new Error(`The step of ${name} must write its operand ${node.key.name} in full`);
    let [text, at] = ['', node.start];
    for (const child of childrenOf(node).sort((a, b) => a.start - b.start)) {
      if (!node.computed && (child === node.property || child === node.key)) continue;
      text += source.slice(at, child.start) + expand(child);
      at = child.end;
    }
    return text + source.slice(at, node.end);
  }

  return `(to, ${params}) => ${quoted(step.body)}`.replace(/\s+/g, ' ');
}

function readSteps({ Op, OPERANDS }) {
  const file = join(CORE, 'steps.ts');
  const { code, errors } = transformSync(file, readFileSync(file, 'utf8'));
  if (errors.length > 0) throw errors[0];
  const source = code.replace(/\/\*[\s\S]*?\*\/|\/\/.*/g, '');
  const { body } = parse(source, { ecmaVersion: 'latest', sourceType: 'module' });
  const imports = body.flatMap(({ type, source, specifiers }) =>
    type === 'ImportDeclaration' ? specifiers.map(({ local }) => [local.name, join(CORE, source.value)]) : [],
  );
  const { properties } = body.find(({ declaration }) => declaration).declaration.declarations[0].init;
  const steps = new Map(properties.map(({ key, value }) => [key.name, value]));
  const templates = [...steps].map(([name, step]) => [
    name,
    templateOf(source, steps.get(step.value) ?? step, name, OPERANDS[Op[name]]),
  ]);
  return { imports, templates };
}

const register = (word) => ({ value: `fiber.values[base + ${word}]`, label: `fiber.labels[base + ${word}]` });
const labelled = ({ value, label }) => `{ value: ${value}, label: ${label} }`;

/** It is read in place, as most handlers run too seldom for V8 to inline a call. */
const source = (word) => ({
  value: `${word}Value`,
  label: `${word}Label`,
  read: `const ${word}Value = ${word} < 0 ? frame.closure.constants[~${word}] : ${register(word).value};
    const ${word}Label = ${word} < 0 ? 0 : ${register(word).label};`,
});

const TABLES = { name: 'constants', spec: 'constants', global: 'cells', function: 'module.chunk.functions' };

/** A handler of the interpreter, for an instruction with these kinds of operand. `template` gives its work. */
function handlerOf(name, kinds, template) {
  const operands = kinds.map((kind, index) => {
    const word = `word${index}`;
    if (kind === 'src') return source(word);
    if (kind === 'srcs') return { length: word };
    if (REGISTERS.includes(kind)) return register(word);
    return TABLES[kind] ? `frame.closure.${TABLES[kind]}[${word}]` : word;
  });
  const end = `pc + ${kinds.length + 1}`;
  const next = kinds.at(-1) === 'srcs' ? `${end} + word${kinds.length - 1}` : end;
  const awaiting = `frame.dst = ${kinds[0] === 'dst' ? 'word0' : -1}; frame.next = ${next};`;
  const to = {
    pc: 'pc',
    awaiting,
    constant: (value) => `(${value})`,
    join: (a, b) => `table.join(${a}, ${b})`,
    cover: (a, b) => `table.cover(${a}, ${b})`,
    within: (a, b) => `table.within(${a}, ${b})`,
    each: ({ length }, pass) => `for (let at = 0; at < ${length}; at++) {
      const item = code[${end} + at]; ${source('item').read} ${pass(source('item'), 'at')} }`,
    list: ({ length }) => `listAt(fiber, frame, code, ${end}, ${length})`,
    needFrame: () => '',
    hasFrameless: () => 'false',
    callFrameless: () => '',
    next: () => `return ${next};`,
    jump: (target) => `return ${target};`,
    repeat: (target) => `frame.pc = ${target}; fiber.ticks--; return COUNTED;`,
    inFull: () => `return ${inFullName(kinds)}(fiber, frame, code, pc);`,
    entered: () => `${awaiting} return COUNTED;`,
    returned: (value, label) => `fiber.finish(${value}, ${label}); return LEFT;`,
  };
  const reads = operands.map((operand, index) => `const word${index} = code[pc + ${index + 1}]; ${operand.read ?? ''}`);
  return `function ${name}(fiber, frame, code, pc) {
    const { table } = fiber; const { base } = frame; ${reads.join('\n')} ${template(to, ...operands)} ${to.next()} }`;
}

/** Opcodes whose operands are decoded alike share the handler that calls their implementation. */
const inFullName = (kinds) => `inFull_${kinds.map((kind) => ALIKE[kind] ?? kind).join('_')}`;
const ALIKE = { reg: 'int', target: 'int', spec: 'name' };

const inFullTemplate =
  (kinds) =>
  (to, ...operands) => {
    const decoded = { dst: () => [], reg: (_, index) => `word${index}`, src: labelled, srcs: to.list };
    const args = operands.flatMap((operand, index) => decoded[kinds[index]]?.(operand, index) ?? operand);
    return `${to.awaiting} return concluded(fiber, frame, fiber.run.instructions[code[pc]](fiber, ${args}));`;
  };

function handlersOf({ OP_NAMES, OPERANDS }, templates) {
  const steps = new Map(templates.map(([name, text]) => [name, new Function(`return ${text}`)()]));
  const shared = new Map(OPERANDS.map((kinds) => [inFullName(kinds), kinds]));
  const handlers = OP_NAMES.map((name, op) =>
    steps.has(name) ? handlerOf(`step${name}`, OPERANDS[op], steps.get(name)) : inFullName(OPERANDS[op]),
  );
  const used = [...shared].filter(([name]) => handlers.some((text) => new RegExp(`\\b${name}\\b`).test(text)));
  return `[${handlers}];\n${used.map(([name, kinds]) => handlerOf(name, kinds, inFullTemplate(kinds))).join('\n')}`;
}

/** `layout` is the module vm/bytecode/layout.ts. */
export function stepsPlugin(layout) {
  const { imports, templates } = readSteps(layout);
  const expansions = {
    [INTERPRETER]: [/(?<!function )WRITE_HANDLERS\(.*\)/, handlersOf(layout, templates)],
    [TEMPLATES]: [
      /(?<!function )EXPANDED_STEPS\(\)/,
      `{ TEMPLATES: { ${templates.map((each) => each.join(': '))} }, HELPERS: { ${imports.map(([name]) => name)} } }`,
    ],
  };
  function handler(code, id) {
    if (!Object.hasOwn(expansions, id)) return null;
    const [marker, text] = expansions[id];
    if (!marker.test(code)) throw new Error(`${id} has no place for the steps: nothing matches ${marker}`);
    const lines = imports.map(([name, path]) => `import { ${name} } from './${relative(dirname(id), path)}';`);
    return `${code.replace(marker, () => text)}\n${lines.join('\n')}`;
  }
  return { name: 'steps', enforce: 'pre', transform: { filter: { id: '**/vm/core/**' }, handler } };
}
