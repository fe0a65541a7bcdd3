// Judges from its source whether a block can only compute, and if so rewrites it to count its work.
import type { AnyNode, MemberExpression } from 'acorn';
import { acorn } from '../../../base/libraries.ts';
import { STRING_METHODS } from '../../../core/snippets.ts';

const words = (text: string): ReadonlySet<string> => new Set(text.trim().split(/\s+/));

/** Not `match` or `search`, which make a regular expression of their argument. */
const METHODS =
  words(`at charAt charCodeAt codePointAt concat endsWith includes indexOf lastIndexOf localeCompare normalize
  padEnd padStart repeat replace replaceAll slice split startsWith substr substring toLowerCase toUpperCase toString trim
  trimEnd trimStart toFixed toPrecision entries every fill filter find findIndex findLast findLastIndex flat flatMap forEach
  join keys map pop push reduce reduceRight reverse shift some sort splice toReversed toSorted unshift values
  add clear delete get has set hasOwnProperty`);

const MEMBERS: ReadonlyMap<string, ReadonlySet<string>> = new Map([
  ['Math', words(Object.getOwnPropertyNames(Math).join(' ').replace('random', ''))],
  ['JSON', words('parse stringify')],
  ['Object', words('entries fromEntries hasOwn keys values')],
  ['Array', words('from isArray of')],
  ['Number', words('isFinite isInteger isNaN parseFloat parseInt EPSILON MAX_SAFE_INTEGER MIN_SAFE_INTEGER')],
  ['String', words('fromCharCode fromCodePoint')],
]);

const FREE_NAMES = words(`undefined NaN Infinity Boolean Number String isFinite isNaN parseFloat parseInt
  encodeURIComponent decodeURIComponent`);
const CLASSES = words('Map Set Error TypeError RangeError');

/** The way from a value to what all values share. */
export const SHARED_KEYS = words(
  'constructor prototype __proto__ __defineGetter__ __defineSetter__ __lookupGetter__ __lookupSetter__',
);

/** Not `try`, which could catch the end of its fuel. */
const SYNTAX = words(`ArrayExpression ArrayPattern ArrowFunctionExpression AssignmentExpression AssignmentPattern
  BinaryExpression BlockStatement BreakStatement CallExpression ChainExpression ConditionalExpression ContinueStatement
  DoWhileStatement EmptyStatement ExpressionStatement ForInStatement ForOfStatement ForStatement FunctionDeclaration
  FunctionExpression Identifier IfStatement Literal LogicalExpression MemberExpression NewExpression ObjectExpression
  ObjectPattern Property RestElement ReturnStatement SequenceExpression SpreadElement SwitchCase SwitchStatement
  TemplateElement TemplateLiteral ThrowStatement UnaryExpression UpdateExpression VariableDeclaration VariableDeclarator
  WhileStatement`);

const LOOP = /^(?:For|While|DoWhile)/;

/** The rewritten code calls these, and the block itself may use no name like them. */
export const [STEP, SIZED, KEY] = ['$$step', '$$sized', '$$key'];

const isNode = (value: unknown): value is AnyNode => typeof (value as AnyNode | null)?.type === 'string';

const childrenOf = (node: AnyNode): AnyNode[] => Object.values(node).flat().filter(isNode);

function namesBoundBy(pattern: AnyNode): string[] {
  if (pattern.type === 'Identifier') return [pattern.name];
  if (pattern.type === 'AssignmentPattern') return namesBoundBy(pattern.left);
  return (pattern.type === 'Property' ? [pattern.value] : childrenOf(pattern)).flatMap(namesBoundBy);
}

/** What a node declares for the code inside it. A `var` is taken to be a `let`, which only makes fewer blocks pure. */
function namesDeclaredIn(node: AnyNode): string[] {
  if ('params' in node) return [...(node.id ? [node.id] : []), ...node.params].flatMap(namesBoundBy);
  const statements = node.type === 'SwitchStatement' ? node.cases.flatMap(childrenOf) : childrenOf(node);
  return statements.flatMap((each) => {
    if (each.type === 'FunctionDeclaration') return each.id?.name ?? [];
    return each.type === 'VariableDeclaration' ? each.declarations.flatMap(({ id }) => namesBoundBy(id)) : [];
  });
}

class Impure extends Error {}

function demand(condition: unknown): asserts condition {
  if (!condition) throw new Impure();
}

class Judge {
  /** By offset, the text to put in there. */
  readonly insertions = new Map<number, string>();

  constructor(private readonly shared: readonly string[]) {}

  visit(node: AnyNode, parent: AnyNode | undefined, outer: ReadonlySet<string>): void {
    demand(SYNTAX.has(node.type));
    const declared = namesDeclaredIn(node);
    const names = declared.length > 0 ? new Set([...outer, ...declared]) : outer;
    const [before, after] = this.wrappingOf(node, parent);
    this.insert(node.start, before);
    for (const child of this.partsToVisit(node, parent, names).sort((a, b) => a.start - b.start)) {
      const isKey = node.type === 'MemberExpression' && node.computed && child === node.property;
      if (isKey) this.insert(child.start, `${KEY}((`);
      this.visit(child, node, names);
      if (isKey) this.insert(child.end, '))');
    }
    this.insert(node.end, after);
  }

  private insert(at: number, text: string): void {
    if (text) this.insertions.set(at, (this.insertions.get(at) ?? '') + text);
  }

  /** Each pass and each call is a step, and whatever could double a value has its size checked. */
  private wrappingOf(node: AnyNode, parent: AnyNode | undefined): [string, string] {
    if (parent && 'body' in parent && parent.body === node && (LOOP.test(parent.type) || 'params' in parent)) {
      const isExpression = parent.type === 'ArrowFunctionExpression' && parent.expression;
      if (isExpression) return [`(${STEP}(), ${SIZED}(`, '))'];
      if (!('params' in parent)) return [`{${STEP}();`, '}'];
      this.insert(node.start + 1, `${STEP}();`);
    }
    // V8 is many times slower to add keys to an object that begins as a copy.
    if (parent?.type === 'ObjectExpression' && parent.properties[0] === node && node.type === 'SpreadElement')
      return [parent.properties.length > 1 ? '...null,' : '', ''];
    const spreads = node.type === 'ArrayExpression' && node.elements.some((each) => each?.type === 'SpreadElement');
    const isLastLink =
      parent?.type !== 'MemberExpression' && parent?.type !== 'ChainExpression' && parent?.type !== 'CallExpression';
    const isGrown = spreads || (isLastLink && (node.type === 'CallExpression' || node.type === 'ChainExpression'));
    return isGrown && !(parent?.type === 'UnaryExpression' && parent.operator === 'delete')
      ? [` ${SIZED}(`, ')']
      : ['', ''];
  }

  /** Checks what is particular to a node, and gives those of its parts that are code. */
  private partsToVisit(node: AnyNode, parent: AnyNode | undefined, names: ReadonlySet<string>): AnyNode[] {
    const isGlobal = (each: AnyNode, known: { has(name: string): boolean }): boolean =>
      each.type === 'Identifier' && known.has(each.name) && !names.has(each.name) && !this.shared.includes(each.name);
    switch (node.type) {
      case 'Identifier':
        demand(!node.name.startsWith('$$') && (names.has(node.name) || isGlobal(node, FREE_NAMES)));
        demand(names.has(node.name) || !isWritten(node, parent));
        return [];
      case 'Literal':
        demand(!node.regex && !node.bigint);
        return [];
      case 'FunctionDeclaration':
      case 'FunctionExpression':
      case 'ArrowFunctionExpression':
        demand(!node.async && !node.generator);
        return childrenOf(node);
      case 'NewExpression':
        demand(isGlobal(node.callee, CLASSES));
        return [...node.arguments];
      case 'Property':
        demand(node.kind === 'init' && (!node.computed || parent?.type === 'ObjectExpression'));
        demand(
          node.computed ||
            !SHARED_KEYS.has(
              node.key.type === 'Identifier' ? node.key.name : String((node.key as { value: unknown }).value),
            ),
        );
        return node.computed ? [node.key, node.value] : [node.value];
      case 'MemberExpression': {
        const isCalled = parent?.type === 'CallExpression' && parent.callee === node;
        if (isGlobal(node.object, MEMBERS)) {
          demand(MEMBERS.get((node.object as { name: string }).name)?.has(keyOf(node)) && !isWritten(node, parent));
          return [];
        }
        // Data that answers as its text has these in the worker, and here only a call of one is noticed.
        demand((isCalled && !parent.optional) || !STRING_METHODS.includes(keyOf(node)));
        demand(isCalled ? METHODS.has(keyOf(node)) : !SHARED_KEYS.has(keyOf(node)));
        return node.computed ? [node.object, node.property] : [node.object];
      }
      default:
        return childrenOf(node);
    }
  }
}

const keyOf = ({ computed, property }: MemberExpression): string =>
  computed ? '' : (property as { name: string }).name;

const isWritten = (node: AnyNode, parent: AnyNode | undefined): boolean =>
  parent !== undefined &&
  (/Pattern|Update|Rest/.test(parent.type) ||
    (parent.type === 'UnaryExpression' && parent.operator === 'delete') ||
    (/Assignment|ForIn|ForOf/.test(parent.type) && 'left' in parent && parent.left === node));

/** `source` is a function expression. `shared` are the names of the functions that it could call. */
export function metered(source: string, shared: readonly string[]): string | undefined {
  const judge = new Judge(shared);
  try {
    const { body } = acorn().parse(source, { ecmaVersion: 'latest' });
    demand(
      body.length === 1 && body[0].type === 'ExpressionStatement' && body[0].expression.type === 'FunctionExpression',
    );
    judge.visit(body[0].expression, undefined, new Set());
  } catch {
    // The worker says what is wrong with it, if anything is.
    return undefined;
  }
  const places = [...judge.insertions.keys()].sort((a, b) => b - a);
  return places.reduce((text, at) => text.slice(0, at) + judge.insertions.get(at) + text.slice(at), source);
}
