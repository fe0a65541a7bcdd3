// What must hold of a module's code before anyone else is given it.
import { dirname, join, relative } from 'node:path';
import type { Chunk } from '../../vm/bytecode/chunk.ts';
import { MlldError, type Place } from '../../vm/errors.ts';
import { findProjectRoot } from '../host/files.ts';
import { FileLabels } from '../host/security/file-labels.ts';
import { MemoryLedger } from '../host/security/memory-ledger.ts';
import { compileAfresh } from '../modules/cache.ts';
import { parseReference, type Reference } from '../modules/registry/references.ts';
import { SHIPPED } from '../modules/resolve.ts';
import { readSource } from '../modules/sources.ts';
import { type LocalModule, MODULE_FILE } from './local-module.ts';

/** The types of module that are imported, rather than run. */
const IMPORTED_TYPES = ['library', 'environment'];

const REGISTRY_SPECIFIER = /^@(?!(?:root|base|py|python)\/)[^/]+\//;

export interface Import extends Reference {
  place: Place;
}

export function faultAt(place: Place, message: string, hint?: string): MlldError {
  const error = new MlldError('PUBLISH', message, { hint });
  error.trace.push(place);
  return error;
}

/** A copy would not have the labels that the ledger keeps for the file. */
function refuseSecrets({ folder, files }: LocalModule): void {
  const labels = new FileLabels(new MemoryLedger(findProjectRoot(folder)));
  for (const path of Array.from(files.keys(), (name) => join(folder, name))) {
    if (labels.under([path]).includes('secret'))
      throw new MlldError('PUBLISH', `${relative('', path)} was written from a secret, so it cannot be published`);
  }
}

function importsOf({ folder, files }: LocalModule, name: string, { dependencies, source }: Chunk): Import[] {
  return dependencies.flatMap(({ specifier, spec, at }) => {
    const place = { file: join(folder, name), source: source.text, offset: at };
    if (spec.from === 'node' || SHIPPED.includes(specifier)) return [];
    if (REGISTRY_SPECIFIER.test(specifier)) return { ...parseReference(specifier), place };
    if (/^(?:@|https?:\/\/)/.test(specifier)) return [];
    const target = join(dirname(name), specifier).replace(/\/$/, '');
    const isMeant = (path: string): boolean =>
      path === target || ['/', '.'].some((next) => path.startsWith(target + next));
    if (!/^[/~]/.test(specifier) && (target === '.' || [...files.keys()].some(isMeant))) return [];
    throw faultAt(
      place,
      `${specifier} is not part of the module, so nobody who installs it will have that file`,
      'A module of several files is a folder with a module.yml: see mlld howto publishing',
    );
  });
}

/** Gives the other modules that it imports. */
export async function checkModule(module: LocalModule): Promise<Import[]> {
  refuseSecrets(module);
  const imports: Import[] = [];
  for (const name of module.files.keys()) {
    if (!MODULE_FILE.test(name) && name !== module.entry) continue;
    const path = join(module.folder, name);
    const chunk = await compileAfresh(readSource(path), path);
    if (name === module.entry && chunk.exports === null && IMPORTED_TYPES.includes(module.metadata.type)) {
      throw new MlldError('PUBLISH', `${relative('', path)} does not say what it exports`, {
        hint: 'List the names that others may import: export { @name }',
      });
    }
    imports.push(...importsOf(module, name, chunk));
  }
  return imports;
}
