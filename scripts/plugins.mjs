// The transforms that the build shares with the tests and the benchmarks.

import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { build } from 'rolldown';
import { parseSync } from 'rolldown/utils';
import { tableOf } from './lalr.mjs';
import { childrenOf, INTERPRETER, stepsPlugin } from './steps.mjs';

const require = createRequire(import.meta.url);

/** Replaces each match, and throws if there is none: the text of `what` is no longer what the build was written for. */
function rewritten(what, text, pattern, replacement) {
  const result = text.replaceAll(pattern, replacement);
  if (result === text) throw new Error(`The patch of ${what} no longer applies: nothing matches ${pattern}`);
  return result;
}

/** A plugin that rewrites one file. `assertApplied` is for after the builds, one of which must have met that file. */
export function patch(file, pattern, replacement) {
  let isApplied = false;
  const handler = (code, id) => {
    if (id !== file) return null;
    isApplied = true;
    return rewritten(file, code, pattern, replacement);
  };
  return {
    name: `patch of ${file}`,
    transform: { filter: { id: `**/${basename(file)}` }, handler },
    assertApplied() {
      if (!isApplied) throw new Error(`The patch of ${file} no longer applies: that file is not in the bundle`);
    },
  };
}

/** Compiles a nearley grammar, whose quoted symbols match a token's type, and adds a table for the names in its `@starts`. */
export const grammarPlugin = {
  name: 'nearley',
  transform: {
    filter: { id: /\.ne$/ },
    handler(source, id) {
      const nearley = require('nearley');
      const parser = new nearley.Parser(
        nearley.Grammar.fromCompiled(require('nearley/lib/nearley-language-bootstrapped.js')),
      );
      const compiled = require('nearley/lib/compile.js')(parser.feed(`${source}\n`).results[0], {});
      const code = require('nearley/lib/generate.js').esmodule(compiled, 'grammar');
      const starts = compiled.config.starts.split('_');
      const table = `export const STARTS = ${JSON.stringify(starts)}, ROWS = ${JSON.stringify(tableOf(compiled.rules, starts))};`;
      return { code: `${rewritten(id, code, '{"literal":', '{"type":')}\n${table}`, moduleType: 'js', map: null };
    },
  },
};

const LAYOUT = join(import.meta.dirname, '../vm/bytecode/layout.ts');
const { output } = await build({ input: LAYOUT, write: false });
const layout = await import(`data:text/javascript,${encodeURIComponent(output[0].code)}`);

export const literalLayout = patch(LAYOUT, /^(?:import .*|export const (\w+)\b.*)/gm, (_, name) =>
  name ? `export const ${name} = ${JSON.stringify(layout[name])};` : '',
);

export const expandSteps = stepsPlugin(layout);

const VM_INDEX = join(import.meta.dirname, '../vm/index.ts');
const NAMED_IMPORT = /^(import|export) (type )?\{([^}]*)\} from ['"]([^'"]+)['"];/gm;

const namesIn = (list) => list.split(',').flatMap((name) => name.trim() || []);
const bare = (name) => name.replace(/^type /, '').split(' ')[0];

const homes = new Map(
  [...readFileSync(VM_INDEX, 'utf8').matchAll(NAMED_IMPORT)].flatMap(([, , , list, path]) =>
    namesIn(list).map((name) => [bare(name), path]),
  ),
);

/** Takes each import of vm/index.ts straight to the file that has the name. Otherwise every piece would load all of them. */
export const pastIndex = (code) =>
  code.replace(NAMED_IMPORT, (whole, word, type = '', list, path) =>
    path.endsWith('/vm/index.ts')
      ? namesIn(list)
          .map((name) => `${word} ${type}{ ${name} } from '${join(dirname(path), homes.get(bare(name)))}';`)
          .join('\n')
      : whole,
  );

export const directImports = {
  name: 'direct-imports',
  load: {
    filter: { id: '**/vm/index.ts' },
    handler() {
      throw new Error('An import of vm/index.ts was not taken past it: import each name in braces');
    },
  },
  transform: { filter: { code: '/vm/index.ts' }, handler: pastIndex },
};

const PART = /onFirstUse\(\(\) => import\(('[^']+')\)\)/g;
const usingParts = { id: '**/vm/**', code: 'onFirstUse(() =>' };

/** Loads each of the VM's parts with a plain `require`, where the bundler would put a promise around that. */
export const immediateParts = {
  name: 'immediate-parts',
  transform: {
    filter: usingParts,
    handler: (code) => code.replace(PART, 'onFirstUse(() => IMMEDIATELY(import($1)))'),
  },
  renderChunk(code) {
    const promised =
      /IMMEDIATELY\(Promise\.resolve\(\)\.then\(\(\) => ([^\n]+?)\)(?:\.then\(\(n\) => n(\.[\w$]+)\))?\)\)/g;
    const result = code.replace(promised, '$1$2)');
    if (result.includes('IMMEDIATELY')) throw new Error("The bundler's form of import() is no longer the one expected");
    return result;
  },
};

/** The same where there are no pieces: each part is imported with the file that uses it. */
export const eagerParts = {
  name: 'eager-parts',
  enforce: 'pre',
  transform: {
    filter: usingParts,
    handler(code) {
      const imports = [];
      const part = (path) => `part${imports.push(`import * as part${imports.length + 1} from ${path};`)}`;
      return `${code.replace(PART, (_, path) => `onFirstUse(() => ${part(path)})`)}\n${imports.join('\n')}`;
    },
  },
};

/** The bundler declares classes with `var`, which V8 cannot take as constant when it optimises `instanceof` or `new`. */
export const constantClasses = {
  name: 'constant-classes',
  renderChunk(code, { moduleIds }) {
    const declarations = /^var (?=[\w$]+ = class\b)/gm;
    // Many chunks have no class, but the interpreter's does.
    return moduleIds.includes(INTERPRETER)
      ? rewritten('classes', code, declarations, 'const ')
      : code.replace(declarations, 'const ');
  },
};

const isSpread = ({ type }) => type === 'SpreadElement';
const isPlainField = ({ kind, method, key }) => kind === 'init' && !method && (key.name ?? key.value) !== '__proto__';

/** The text to insert around the spreads of each object literal, in order, with its offset. */
function* aroundSpreads(node) {
  const parts = node.type === 'ObjectExpression' && node.properties.some(isSpread) ? node.properties : [];
  const rest = parts.slice(parts.findLastIndex(isSpread) + 1);
  if (parts.length > 1 && isSpread(parts[0])) yield [parts[0].start, '...null,'];
  if (rest.length > 0 && rest.every(isPlainField)) {
    yield [rest[0].start, '...{'];
    yield [rest.at(-1).end, '}'];
  }
  for (const child of childrenOf(node)) yield* aroundSpreads(child);
}

/**
 * V8 makes `{ ...a, b }` by cloning `a`, and on Node 20 each key that a clone then gains costs over a microsecond.
 * As `{ ...null, ...a, ...{ b } }` it is an ordinary object. That is done to chunks, as the bundler would simplify it away.
 */
export const plainSpreads = {
  name: 'plain-spreads',
  renderChunk(code, { moduleIds }) {
    if (!moduleIds.some((id) => id.endsWith('.ts'))) return null;
    const insertions = [[0, ''], ...aroundSpreads(parseSync('chunk.cjs', code).program)].sort(([a], [b]) => a - b);
    return insertions.map(([at, text], index) => text + code.slice(at, insertions[index + 1]?.[0])).join('');
  },
};
