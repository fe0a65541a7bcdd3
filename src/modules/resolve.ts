// What an import's specifier names: a module, a JSON file, a folder of modules, or templates.

import { basename, dirname, join, resolve } from 'node:path';
import type { ImportSpec } from '../../vm/bytecode/operands.ts';
import { fromData, MlldError } from '../../vm/errors.ts';
import type { Imported, Request } from '../../vm/host.ts';
import { picomatch } from '../../vm/libraries.ts';
import { expandHome, namesIn, readText, statOf } from '../host/files.ts';
import { builtFile } from '../installation.ts';
import type { Compiler } from './cache.ts';
import { modeOf, readSource } from './sources.ts';

const EXTENSIONS = ['', '.mld', '.mld.md', '.md', '.mlld.md', '.mlld'];

/** The modules that come with mlld. They are known by name, wherever it is installed. */
const SHIPPED = ['@mlld/llm', '@mlld/policy'];

const DEFAULT_SKIPPED = ['_*', '.*'];

/** The types that only some sources can have. */
const TYPE_NEEDS: Readonly<Record<string, string>> = {
  module: 'a registry module reference',
  cached: 'an absolute URL source',
  live: 'a URL or a builtin resolver',
  local: 'a development module reference',
};

const isTemplate = (path: string): boolean => /\.[am]tt$/i.test(path);

const loosely = (name: string): string => name.toLowerCase().replaceAll('_', '-');

/** Forgives a missing extension, the wrong case, and `_` for `-`. */
function locate(path: string, specifier: string): string {
  const exact = EXTENSIONS.map((extension) => path + extension).filter((each) => statOf(each));
  const file = exact.find((each) => statOf(each)?.isFile());
  if (exact.length > 0) return specifier.endsWith('/') ? exact[0] : (file ?? exact[0]);
  const names = namesIn(dirname(path));
  const alike = EXTENSIONS.flatMap((extension) =>
    names.filter((name) => loosely(name) === loosely(basename(path) + extension)),
  );
  if (alike.length > 0) return join(dirname(path), alike[0]);
  throw new MlldError('FILE_NOT_FOUND', `File not found: ${fromData(specifier)}`, {
    near: { name: basename(path), candidates: names },
  });
}

async function importFile(path: string, compiler: Compiler): Promise<Imported> {
  if (/\.json$/i.test(path)) return { kind: 'data', path, text: readText(path) };
  if (/\.(?:md|ml?ld)$/i.test(path)) return { kind: 'module', path, chunk: await compiler(readSource(path), path) };
  throw new MlldError('IMPORT_NOT_MODULE', `Import target is not a module: ${basename(path)}`, {
    hint: isTemplate(path)
      ? 'Make it a function: exe @name(a) = template "file.att"'
      : 'Load its text instead: var @text = <file>',
  });
}

async function importTemplate(
  path: string,
  params: string[],
  compiler: Compiler,
): Promise<Imported & { kind: 'template' }> {
  if (!isTemplate(path))
    throw new MlldError('IMPORT_NOT_TEMPLATE', `A template must be an .att or .mtt file, not ${basename(path)}`);
  return { kind: 'template', path, chunk: await compiler(readSource(path, modeOf(path), params), path) };
}

function folderOf(path: string, entries: [string, Imported][], lacks: string): Imported {
  const keys = entries.map(([key]) => key.replace(/[^\w-]/g, '_'));
  const twice = keys.find((key, index) => keys.indexOf(key) !== index);
  if (twice) throw new MlldError('DIRECTORY_IMPORT_DUPLICATE_KEY', `Two entries of ${path} are both named '${twice}'`);
  if (entries.length === 0) throw new MlldError('DIRECTORY_IMPORT_EMPTY', `No ${lacks} found under ${path}`);
  return { kind: 'folder', path, entries: entries.map(([, entry], index) => [keys[index], entry]) };
}

async function templatesUnder(folder: string, params: string[], compiler: Compiler): Promise<[string, Imported][]> {
  const entries: [string, Imported][] = [];
  for (const name of namesIn(folder)) {
    const path = join(folder, name);
    const inner = await templatesUnder(path, params, compiler);
    if (inner.length > 0) entries.push([name, folderOf(path, inner, 'templates')]);
    if (!isTemplate(name)) continue;
    const template = await importTemplate(path, params, compiler);
    const undeclared = template.chunk.globals.filter(
      (global) => !/^(?:<>|root|base|now|input|p|parse|json|upper|lower|trim|pretty|xml|csv|md|sort)$/.test(global),
    );
    if (undeclared.length > 0) {
      throw new MlldError(
        'TEMPLATE_IMPORT_PARAM_MISMATCH',
        `Template '${name}' references undeclared variables: ${undeclared.join(', ')}`,
      );
    }
    entries.push([name.slice(0, -'.att'.length), template]);
  }
  return entries;
}

async function importFolder(folder: string, skipDirs: string[], compiler: Compiler): Promise<Imported> {
  const isSkipped = skipDirs.length > 0 ? picomatch()(skipDirs, { dot: true }) : () => false;
  const entries: [string, Imported][] = [];
  for (const name of namesIn(folder)) {
    const index = join(folder, name, 'index.mld');
    if (!isSkipped(name) && statOf(index)) entries.push([name, await importFile(index, compiler)]);
  }
  return folderOf(folder, entries, 'index.mld modules');
}

function refuseOtherSources(specifier: string, { type }: ImportSpec): void {
  if (/^https?:\/\//.test(specifier) || /^@(?!root\/|base\/)/.test(specifier)) {
    throw new MlldError('NO_RESOLVER', `No resolver found for reference: ${fromData(specifier)}`, {
      hint: 'Only local files can be imported.',
    });
  }
  if (type && Object.hasOwn(TYPE_NEEDS, type))
    throw new MlldError('IMPORT_TYPE_MISMATCH', `Import type '${type}' requires ${TYPE_NEEDS[type]}.`);
}

export async function importFrom(
  { specifier, from, spec, skipDirs }: Request<'import'>,
  root: string,
  compiler: Compiler,
): Promise<Imported> {
  if (SHIPPED.includes(specifier)) {
    const file = builtFile(`../library/${basename(specifier)}.mld`);
    return { kind: 'module', path: specifier, chunk: await compiler(readSource(file), file) };
  }
  refuseOtherSources(specifier, spec);
  const path = locate(
    resolve(dirname(from), expandHome(specifier.replace(/^@(?:root|base)(?=\/)/, () => root))),
    specifier,
  );
  if (spec.type === 'template') return importTemplate(path, spec.params ?? [], compiler);
  if (spec.type === 'templates')
    return folderOf(path, await templatesUnder(path, spec.params ?? [], compiler), 'templates');
  const isFolder = statOf(path)?.isDirectory();
  if (skipDirs && !isFolder)
    throw new MlldError('DIRECTORY_IMPORT_INVALID_OPTION', `skipDirs is for folders, and ${basename(path)} is a file`);
  if (!isFolder) return importFile(path, compiler);
  const index = join(path, 'index.mld');
  return !specifier.endsWith('/') && statOf(index)
    ? importFile(index, compiler)
    : importFolder(path, skipDirs ?? DEFAULT_SKIPPED, compiler);
}
