// The script that a command line names.
import { basename, dirname, resolve } from 'node:path';
import type { SourceMode } from '../../vm/bytecode/chunk.ts';
import { MlldError } from '../../vm/errors.ts';
import { namesIn, readBytes, statOf } from '../host/files.ts';
import { type Compiler, cacheFolder, cachingCompiler } from '../modules/cache.ts';
import { decodeProgram, type Program, unlinked } from '../modules/program.ts';
import { readSource, sourceOf } from '../modules/sources.ts';
import { type Arguments, type Flags, usageError } from './arguments.ts';

export const SCRIPT_FLAGS: Flags = {
  eval: { short: 'e', value: 'CODE', help: 'Use this code instead of a file' },
  mode: {
    value: 'MODE',
    choices: ['strict', 'markdown'],
    help: 'Read the file as strict or markdown, whatever its name',
  },
  'no-cache': { help: 'Neither read nor write cached bytecode' },
};

export const compilerFor = ({ flags }: Arguments): Compiler =>
  cachingCompiler(flags.has('no-cache') ? undefined : cacheFolder(process.env));

export async function loadScript(args: Arguments, commands: string[] = []): Promise<Program> {
  const { flags, positionals } = args;
  const code = flags.get('eval');
  const mode = flags.get('mode') as SourceMode | undefined;
  const [file, stray] = code === undefined ? positionals : ['(eval)', ...positionals];
  if (file === undefined) throw usageError('No script was given');
  const path = resolve(file);
  if (code === undefined && !statOf(path)) {
    const near = { name: basename(path), candidates: [...namesIn(dirname(path)), ...commands] };
    throw new MlldError('FILE_NOT_FOUND', `File not found: ${file}`, { near });
  }
  if (stray !== undefined) throw usageError(`Unknown option: ${stray}`);
  if (/\.mldc$/i.test(path)) return decodeProgram(readBytes(path), path);
  const source = code === undefined ? readSource(path, mode) : sourceOf(code, mode ?? 'strict');
  return unlinked(path, await compilerFor(args)(source, path));
}
