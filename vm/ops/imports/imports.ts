import { basename, dirname, isAbsolute } from 'node:path';
import { type Data, type Dict, getKey, isDict } from '../../base/data.ts';
import { MlldError } from '../../base/errors.ts';
import { onFirstUse } from '../../base/libraries.ts';
import type { Prototype } from '../../bytecode/chunk.ts';
import type { ImportSpec } from '../../bytecode/operands.ts';
import { declare, entering } from '../../core/entering.ts';
import type { Fiber, Routine } from '../../core/fiber.ts';
import type { Imported } from '../../core/host.ts';
import type { Instructions } from '../../core/instruction.ts';
import { type Cell, Module } from '../../core/module.ts';
import { runTopLevel } from '../../core/running.ts';
import { revealing } from '../../core/unwind.ts';
import { gate } from '../../gate/gate.ts';
import { PolicyValue } from '../../gate/policy/policy.ts';
import { SecurityScope } from '../../gate/scope.ts';
import { defaultTrust } from '../../gate/trust.ts';
import { readKey } from '../../values/access.ts';
import { parseJson } from '../../values/builtins/parsers.ts';
import { covered, entriesOf, objectOf } from '../../values/containers.ts';
import type { LabelId } from '../../values/labels/table.ts';
import { indentedJson, textOf } from '../../values/text.ts';
import { Callable, dataOf, type Labelled, NativeObject, unlabelled, Wrapper } from '../../values/value.ts';
import { folderLabel } from '../files/files.ts';
import { checkImportType, PYTHON_PACKAGE } from '../files/import-types.ts';
import { askOnline, hostsIn, shownAddress } from '../files/network.ts';
import { native } from '../language/calls.ts';
import { importHostData } from '../names/host-imports.ts';
import { bind } from '../names/names.ts';
import { libraryOf, PRIMITIVES } from './libraries.ts';

const declarations = onFirstUse(() => import('../../gate/declarations.ts'));
const pythonImports = onFirstUse(() => import('../exec/python-imports.ts'));
const remote = onFirstUse(() => import('../tools/remote.ts'));

function namespaceOf(fiber: Fiber, entries: [string, Labelled][], path: string, frontmatter: Data = null): Labelled {
  const { value, label } = objectOf(fiber.table, entries);
  const names = entries.map(([name]) => name);
  const missing = (key: string): Data => {
    if (key === '__meta__') return frontmatter ?? {};
    throw new MlldError('IMPORT_EXPORT_MISSING', `Field "${key}" not found in object`, {
      near: { name: key, candidates: names },
      hint: `Namespace of ${basename(path)} does not export "${key}". Available exports: ${names.join(', ') || 'none'}`,
    });
  };
  const display = (): string => {
    const all = Object.entries(dataOf(value) as Dict);
    const variables = Object.fromEntries(all.filter(([, data]) => !(data instanceof Callable)));
    const executables = Object.fromEntries(all.filter(([, data]) => data instanceof Callable));
    return indentedJson({ frontmatter: frontmatter ?? undefined, exports: { variables, executables } });
  };
  return { value: Wrapper.withOrigin(value, { missing, display }), label };
}

export function exportsOf(module: Module): [string, Labelled][] {
  const cells =
    module.chunk.exports?.map(([name, local]): [string, Cell] => {
      const cell = module.cell(local);
      if (cell?.bound !== undefined) return [name, cell];
      throw new MlldError(
        'EXPORTED_NAME_NOT_FOUND',
        `Exported name '${local}' is not defined in this module (${basename(module.path)})`,
      );
    }) ?? module.definedCells.map((cell): [string, Cell] => [cell.name, cell]);
  return cells.map(([name, { bound: value, label }]) => {
    // The importer now holds it too, so `+=` may no longer grow it in place.
    if (value instanceof Wrapper) value.isDraft = false;
    return [name, { value, label }];
  });
}

type Code = Imported & { kind: 'module' | 'template' };

export function moduleOf({ run }: Fiber, { chunk, path, downloaded }: Code, outer?: Module): Module {
  const anchor = downloaded ? run.progress.script.path : path;
  const module = PRIMITIVES[path] ? libraryOf(chunk, path) : new Module(chunk, path, outer, anchor);
  module.downloaded = downloaded;
  return module;
}

function markerOf({ table }: Fiber, { path, downloaded }: Imported): LabelId {
  if (downloaded) return table.join(table.of([downloaded.marker]), table.trail('source', path));
  return isAbsolute(path) ? folderLabel(table, dirname(path)) : 0;
}

function* runModule(fiber: Fiber, code: Code): Routine<Labelled> {
  const { chunk, path } = code;
  const { run, table } = fiber;
  const loaded = run.modules.get(path);
  if (loaded) return loaded;
  if (run.modules.has(path)) throw new MlldError('IMPORT_CYCLE', `Circular import detected: ${basename(path)}`);
  const module = moduleOf(fiber, code);
  module.isImported = true;
  const { scope } = fiber.context;
  const { policy } = SecurityScope.of(fiber);
  const returned = yield* runTopLevel(fiber, module);
  // Its guards and hooks stay in force. Its policies do only if the importer asks for them.
  if (fiber.context.scope !== scope) fiber.context.scope = SecurityScope.of(fiber).with({ policy });
  const entries = exportsOf(module);
  if (returned.value !== undefined) entries.push(['default', returned]);
  const marker = markerOf(fiber, code);
  const marked = entries.map(([name, item]): [string, Labelled] => [
    name,
    item.value instanceof Callable ? item : covered(table, marker, item),
  ]);
  const namespace = namespaceOf(fiber, marked, path, chunk.frontmatter);
  run.modules.set(path, namespace);
  return namespace;
}

function templateFunction(fiber: Fiber, code: Code, signature: Partial<Prototype>): Labelled {
  const module = moduleOf(fiber, code, fiber.module);
  return unlabelled(fiber.run.closure(module, { ...code.chunk.functions[0], ...signature }));
}

function* instantiate(fiber: Fiber, imported: Imported): Routine<Labelled> {
  const { path } = imported;
  switch (imported.kind) {
    case 'module':
      return yield* runModule(fiber, imported);
    case 'template':
      return templateFunction(fiber, imported, { name: basename(path).replace(/\.\w+$/, '') });
    case 'data': {
      const { text, isText } = imported;
      const value = isText ? text : parseJson(text, `Failed to parse JSON from ${basename(path)}`);
      return { value, label: markerOf(fiber, imported) };
    }
    case 'folder': {
      const entries = remote().hostTools(fiber, imported.tools ?? []);
      for (const [key, entry] of imported.entries) entries.push([key, yield* instantiate(fiber, entry)]);
      return namespaceOf(fiber, entries, path);
    }
  }
}

const pathsOf = (imported: Imported): string[] =>
  imported.kind === 'folder' ? imported.entries.flatMap(([, entry]) => pathsOf(entry)) : [imported.path];

type Search = { skipDirs?: string[]; from?: string };

/** A file's syntax error quotes it, so that error is given back, to be treated as the file itself would be. */
function* findImport(
  fiber: Fiber,
  { value, label }: Labelled,
  spec: ImportSpec,
  { skipDirs, from = fiber.module.path }: Search,
): Routine<Imported | MlldError> {
  const labels = fiber.table.names(label);
  try {
    return yield* askOnline<'import'>(
      fiber,
      { kind: 'import', specifier: textOf(value), from, spec, skipDirs, labels },
      label,
    );
  } catch (error) {
    if (error instanceof MlldError && error.trace.length > 0 && !error.isLocated) return error;
    throw error;
  }
}

export function* importFile(
  fiber: Fiber,
  specifier: Labelled,
  spec: ImportSpec,
  use: (imported: Imported) => Routine<Labelled>,
  search: Search = {},
): Routine<Labelled> {
  const { table, run } = fiber;
  const found = yield* findImport(fiber, specifier, spec, search);
  const paths = found instanceof MlldError ? found.trace.map(({ file }) => file) : pathsOf(found);
  const written = yield* fiber.ask({ kind: 'labels', paths: paths.filter((path) => isAbsolute(path)) });
  const isUnpinned = !(found instanceof MlldError) && found.downloaded?.marker === 'src:network';
  const recorded = isUnpinned ? [...written, 'src:network'] : written;
  // A path that is made from a secret gives it away, and so do those of the files beside it.
  const isNamedBySecret = table.has(specifier.label, 'secret') || run.secretFiles.has(fiber.module.path);
  for (const path of paths) {
    if (recorded.includes('secret') || (isNamedBySecret && isAbsolute(path))) run.secretFiles.add(path);
  }
  // A module on disk or in the lock file is the author's code. Data, and whatever a host or a URL supplies, is not.
  const isOutside =
    isUnpinned || recorded.includes('src:dynamic') || (!(found instanceof MlldError) && found.kind === 'data');
  const label = entering(fiber, isOutside ? [...recorded, ...defaultTrust(fiber, table.of(recorded))] : recorded);
  try {
    const result = yield* gate(fiber, {
      kind: 'import',
      inputs: [specifier],
      reach: () => ({ reads: paths, hosts: paths.flatMap(hostsIn) }),
      *perform() {
        if (found instanceof MlldError) throw found;
        return yield* use(found);
      },
    });
    return covered(table, table.inherit(table.join(specifier.label, 0), label), result);
  } catch (error) {
    throw revealing(fiber, error, label);
  }
}

function skipDirsOf({ value }: Labelled): string[] | undefined {
  const options = dataOf(value);
  const skipDirs = isDict(options) ? getKey(options, 'skipDirs') : undefined;
  if (skipDirs === undefined || Array.isArray(skipDirs)) return skipDirs?.map(textOf);
  throw new MlldError('DIRECTORY_IMPORT_INVALID_OPTION', 'skipDirs must be an array of patterns');
}

/** What `import policy` puts in force: the exports that it names, else the module's policies, else its one object. */
function policiesIn({ table }: Fiber, namespace: Labelled, names: string[]): Labelled[] {
  const exported = isDict(dataOf(namespace.value)) ? entriesOf(table, namespace) : [];
  const choices = [
    exported.filter(([name]) => names.includes(name)),
    exported.filter(([, { value }]) => value instanceof PolicyValue),
    exported.filter(([name]) => name === 'config' || name === 'policy'),
    exported.length === 1 && namespace.value instanceof Wrapper ? exported : [],
  ];
  return choices.find((found) => found.length > 0)?.map(([, each]) => each) ?? [namespace];
}

/** All are loaded before any is in force, so that their order does not matter. */
export function* importPolicies(fiber: Fiber, specifiers: readonly string[], from: string): Routine<void> {
  const spec: ImportSpec = { from: 'path', type: 'policy', names: [], params: null };
  const policies: PolicyValue[] = [];
  for (const specifier of specifiers) {
    try {
      const found = yield* importFile(fiber, unlabelled(specifier), spec, (each) => instantiate(fiber, each), { from });
      policies.push(
        declarations().policyValue(fiber, basename(specifier).replace(/\..*/, ''), policiesIn(fiber, found, [])),
      );
    } catch (error) {
      if (error instanceof MlldError) error.details.hint ??= `${specifier} is named by policy.import in ${from}`;
      throw error;
    }
  }
  for (const policy of policies) declarations().putInForce(fiber, policy);
}

type BindSpec = { labels: string[]; from: string };

export const HOST_DATA = /^@(?:input|stdin|payload|state)$/i;

function* importedValue(fiber: Fiber, namespace: Labelled, name: Labelled, from: string): Routine<Labelled> {
  const data = dataOf(namespace.value);
  if (name.value === null) return namespace;
  if (data instanceof NativeObject) {
    const member = yield* native().readNative(fiber, namespace, name);
    if (member.value !== null) return member;
  } else if (HOST_DATA.test(from) || (isDict(data) && Object.hasOwn(data, textOf(name.value)))) {
    return readKey(fiber.table, namespace, textOf(name.value));
  }
  throw new MlldError('IMPORT_EXPORT_MISSING', `Import '${name.value}' not found in module '${shownAddress(from)}'`, {
    hint: typeof data === 'string' ? 'This is text. A URL is a module only if it ends in .mld or .md.' : undefined,
    near: { name: textOf(name.value), candidates: isDict(data) ? Object.keys(data) : [] },
  });
}

function* importAny(fiber: Fiber, specifier: Labelled, options: Labelled, spec: ImportSpec): Routine<Labelled> {
  if (spec.from === 'mcp') return yield* remote().importTools(fiber, specifier, options, spec);
  checkImportType(textOf(specifier.value), spec);
  if (spec.from === 'node') return yield* native().importNative(fiber, specifier);
  const python = PYTHON_PACKAGE.exec(textOf(specifier.value));
  if (python) return yield* pythonImports().importPython(fiber, python[1], specifier.label);
  return (
    (yield* importHostData(fiber, textOf(specifier.value), spec.names)) ??
    (yield* importFile(fiber, specifier, spec, (found) => instantiate(fiber, found), { skipDirs: skipDirsOf(options) }))
  );
}

export const imports = {
  *Import(fiber, specifier, options, spec: ImportSpec) {
    const { policy } = SecurityScope.of(fiber);
    const imposed = readKey(fiber.table, options, 'policy');
    if (imposed.value !== null)
      fiber.context.scope = SecurityScope.of(fiber).with({
        policy: policy.imposing(declarations().policyValue(fiber, 'with', [imposed])),
      });
    const namespace = yield* importAny(fiber, specifier, options, spec);
    if (imposed.value !== null) fiber.context.scope = SecurityScope.of(fiber).with({ policy });
    if (spec.type === 'policy')
      declarations().putInForce(
        fiber,
        declarations().policyValue(fiber, spec.names[0], policiesIn(fiber, namespace, spec.names)),
      );
    return namespace;
  },

  *Bind(fiber, cell, namespace, name, { labels, from }: BindSpec) {
    if (cell.importedFrom !== undefined) {
      throw new MlldError(
        'IMPORT_NAME_CONFLICT',
        `Import collision - '${cell.name}' already imported from ${cell.importedFrom}. Alias one of the imports.`,
        {
          hint: `Write: import { @${cell.name} as @other } from …`,
        },
      );
    }
    if (cell.bound !== undefined) {
      throw new MlldError('REDEFINED', `Variable '${cell.name}' is already defined locally and cannot be imported`, {
        hint: `Write: import { @${cell.name} as @other } from …`,
      });
    }
    const { value, label } = yield* importedValue(fiber, namespace, name, from);
    bind(cell, { value, label: declare(fiber, labels, label) });
    cell.importedFrom = from;
    return undefined;
  },

  Template(fiber, path, { name, params, types, labels, description, controlArgs }) {
    return importFile(fiber, path, { from: 'path', type: 'template', names: [], params }, function* (found) {
      return templateFunction(fiber, found as Code, { name, types, labels, description, controlArgs });
    });
  },
} satisfies Instructions;
