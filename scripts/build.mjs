// Builds dist/: the launcher, the pieces that it loads on demand, and a V8 code cache for each; and the SDK.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, copyFileSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { build } from 'rolldown';
import { globSync } from 'tinyglobby';
import { writeSdkEntries } from './declarations.mjs';
import { Notices } from './notices.mjs';
import {
  constantClasses,
  directImports,
  expandSteps,
  grammarPlugin,
  immediateParts,
  literalLayout,
  patch,
  plainSpreads,
} from './plugins.mjs';
import { buildShell } from './shell.mjs';
import { copyTreeSitter } from './tree-sitter.mjs';

const { version, engines, dependencies, optionalDependencies, peerDependencies } = JSON.parse(
  readFileSync('package.json', 'utf8'),
);

/** Libraries that are loaded with `require` on first use, each from a file of its own. */
const LAZY_LIBRARIES = [
  '@pydantic/genai-prices',
  ...readFileSync('vm/base/libraries.ts', 'utf8').match(/(?<=require\(')[^']+/g),
];

/** `path` is relative to the folder of the library's main file. */
const fileOf = (library, path) => join(dirname(createRequire(import.meta.url).resolve(library)), path);

const pieceOf = (library) => `lib-${library}`.replace(/\W+/g, '-');

function buildHash() {
  const hash = createHash('sha256');
  for (const file of globSync(['compiler/**', 'vm/**']).sort()) hash.update(readFileSync(file));
  return hash.digest('hex').slice(0, 16);
}

const BUILD = buildHash();

const lazyLibraries = {
  name: 'lazy-libraries',
  resolveId: {
    filter: { id: [...LAZY_LIBRARIES, 'just-bash'].map((library) => new RegExp(`^${library}$`)) },
    handler: (id) => ({ id: `./${pieceOf(id)}.cjs`, external: true }),
  },
};

const PATCHES = [
  // Loading piscina's many files takes as long as starting a thread, so it is bundled, and so is the file its threads run.
  patch(fileOf('piscina', 'index.js'), "'worker.js'", "'thread.cjs'"),
  // Loading signal-exit sets a global, which the SDK may not. execa needs it only for its `cleanup` option.
  patch(
    fileOf('execa', 'lib/terminate/cleanup.js'),
    "import {onExit} from 'signal-exit';",
    "const onExit = (call) => require('signal-exit').onExit(call);",
  ),
  // Outside node_modules, Node warns of this constructor. It is only ever given a size.
  ...['index.js', 'bitreader.js'].map((file) => patch(fileOf('seek-bzip', file), 'new Buffer(', 'Buffer.alloc(')),
  literalLayout,
];

/**
 * Each file costs a read, so what is used together is one piece: these files, with whatever they import that no earlier
 * piece has. The first is what several of the others share.
 */
const PIECES = {
  shared:
    /vm\/(?:core\/(?:keeping|stream-options)|gate\/(?:credentials|denial|trust)|ops\/files\/(?:files|resources))\.ts$/,
  loads: /vm\/ops\/files\/loads\.ts$/,
  words: /vm\/gate\/policy\/(?:programs|shell-text)\.ts$/,
  gate: /vm\/gate\/(?:passage|declarations|signing)\.ts$/,
  executors: /vm\/ops\/exec\/executors\.ts$/,
  stored: /vm\/ops\/checkpoints\/stored-value\.ts$/,
  ledger: /src\/host\/security\/(?:service|held-labels)\.ts$/,
  llm: /vm\/ops\/(?:checkpoints\/call|tools\/llm-call|models\/spending)\.ts$/,
  checkpoints: /src\/run\/checkpoints\/store\.ts$/,
  compiler: /compiler\/index\.ts$/,
};

const notices = new Notices();

/** The bundler exports through getters, which are slow to make and to call. A constant needs none. */
const plainExports = {
  name: 'plain-exports',
  generateBundle(_, bundle) {
    const getter =
      /Object\.defineProperty\(exports,"([\w$]+)",\{enumerable:true,get:function\(\)\{return ([\w$]+)\}\}\);/g;
    for (const chunk of Object.values(bundle)) {
      const constants = new Set(chunk.code.match(/(?<=\b(?:const |function[ *]))[\w$]+/g));
      const matches = [...chunk.code.matchAll(getter)];
      // One literal is made three times as fast as the core's hundreds of assignments. No piece sees the core half loaded.
      if (chunk.name === 'core' && matches.length > 0 && matches.every(([, , name]) => constants.has(name)))
        chunk.code = `${chunk.code.replace(getter, '')}\nmodule.exports={${matches.map(([, key, name]) => `${key}:${name}`)}};`;
      chunk.code = chunk.code.replace(getter, (all, key, name) =>
        constants.has(name) ? `exports.${key}=${name};` : all,
      );
    }
  },
};

/** The launcher reads pieces as Latin-1, which is faster than decoding them. */
const asciiOnly = {
  name: 'ascii-only',
  generateBundle(_, bundle) {
    const escaped = (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
    for (const chunk of Object.values(bundle)) chunk.code = chunk.code.replace(/[\u0080-\uffff]/g, escaped);
  },
};

function bundle(input, output = {}) {
  return build({
    input,
    platform: 'node',
    // Under Node these two names both give the whole library, and a cached run only reads.
    resolve: {
      alias: {
        'msgpackr/unpack': fileOf('msgpackr', '../unpack.js'),
        'msgpackr/pack': fileOf('msgpackr', '../pack.js'),
      },
    },
    external: [
      ...Object.keys({ ...dependencies, ...optionalDependencies, ...peerDependencies }),
      'msgpackr-extract',
      '@napi-rs/nice',
    ],
    plugins: [
      grammarPlugin,
      expandSteps,
      immediateParts,
      directImports,
      lazyLibraries,
      ...PATCHES,
      constantClasses,
      plainSpreads,
      plainExports,
      asciiOnly,
      notices.plugin,
    ],
    transform: {
      target: 'node20',
      define: {
        MLLD_VERSION: JSON.stringify(version),
        MLLD_BUILD: JSON.stringify(BUILD),
        MLLD_DIST: '__dirname',
      },
    },
    checks: { eval: false, pluginTimings: false },
    output: {
      dir: 'dist',
      format: 'cjs',
      entryFileNames: '[name].cjs',
      chunkFileNames: '[name]-[hash].cjs',
      dynamicImportInCjs: false,
      comments: false,
      minify: { compress: false, mangle: { toplevel: false } },
      ...output,
    },
  });
}

rmSync('dist', { recursive: true, force: true });
await Promise.all([
  bundle({ mlld: 'src/cli/launcher.ts' }, { minify: false }),
  // All that every run needs is the first piece.
  bundle(
    { main: 'src/cli/main.ts' },
    {
      codeSplitting: {
        groups: [
          { name: 'core', tags: ['$initial'] },
          ...Object.entries(PIECES).map(([name, test]) => ({ name, test })),
        ],
      },
    },
  ),
  // Not minified: Node prints the line that an uncaught error was made on.
  bundle({ index: 'src/index.ts', live: 'src/api/live/child.ts' }, { chunkFileNames: 'sdk-[hash].cjs', minify: false }),
  bundle({ worker: 'src/host/javascript/worker.ts' }),
  bundle({ thread: fileOf('piscina', 'worker.js') }),
  bundle({ child: 'src/host/javascript/child.ts' }),
  bundle({ searcher: 'src/host/searcher.ts' }),
  bundle({ relay: 'src/host/mcp/relay.ts' }),
  bundle({ view: 'src/run/view/browser/main.ts' }, { format: 'iife', entryFileNames: '[name].js' }),
  ...LAZY_LIBRARIES.map((library) => bundle({ [pieceOf(library)]: createRequire(import.meta.url).resolve(library) })),
  buildShell(pieceOf('just-bash'), notices, [...PATCHES, asciiOnly]),
]);
copyTreeSitter(notices);
copyFileSync('src/run/view/browser/style.css', 'dist/view.css');
for (const each of PATCHES) each.assertApplied();
notices.write('dist/NOTICES.txt', engines.node);
writeSdkEntries();
chmodSync('dist/mlld.cjs', 0o755);
// A file of its own, as some package managers hide the name that a command was called by.
copyFileSync('dist/mlld.cjs', 'dist/mlldx.cjs');
execFileSync(process.execPath, ['scripts/code-cache.cjs'], { stdio: ['ignore', 'ignore', 'inherit'] });
