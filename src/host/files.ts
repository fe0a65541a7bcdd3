// Reading, finding and writing real files.
import {
  appendFileSync,
  chmodSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { fromData, MlldError, messageOf } from '../../vm/errors.ts';

const REASONS: Readonly<Record<string, string>> = {
  EACCES: 'permission denied',
  EISDIR: 'it is a folder',
  ENOENT: 'there is no such file',
  ENOSPC: 'the disk is full',
  ENOTDIR: 'part of the path is not a folder',
  EEXIST: 'part of the path is not a folder',
  EROFS: 'the file system is read-only',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'it is not UTF-8 text',
};

export function fileError(action: string, path: string, error: unknown): MlldError {
  const code = (error as NodeJS.ErrnoException).code ?? '';
  const reason = REASONS[code] ?? fromData(messageOf(error));
  return new MlldError(code === 'ENOENT' ? 'FILE_NOT_FOUND' : 'FILE', `Cannot ${action} ${fromData(path)}: ${reason}`);
}

export function readBytes(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw fileError('read', path, error);
  }
}

/** The kernel gives up on a chain of links at about this length too. */
const MAX_LINKS = 40;

const UTF8 = new TextDecoder('utf-8', { fatal: true });

/** The file's text, less any byte-order mark. */
export const readText = (path: string): string => textOfBytes(readBytes(path), path);

export function textOfBytes(bytes: Uint8Array, path: string): string {
  try {
    return UTF8.decode(bytes);
  } catch (error) {
    throw fileError('read', path, error);
  }
}

export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    // Part of the path is a file, or it is too long to be a path at all.
    return undefined;
  }
}

export function namesIn(folder: string): string[] {
  return statOf(folder)?.isDirectory() ? readdirSync(folder).sort() : [];
}

export const expandHome = (path: string): string => path.replace(/^~(?=\/|$)/, () => process.env.HOME ?? '~');

/** Where a path really leads. Links are followed even if what they lead to does not exist yet. */
export function realPathOf(path: string, links = 0): string {
  const found = statOf(path);
  // A pipe behind /dev/stdout has no path of its own.
  if (found) return found.isFIFO() || found.isSocket() ? path : realpathSync.native(path);
  if (path === dirname(path)) return path;
  const place = join(realPathOf(dirname(path), links), basename(path));
  try {
    return links < MAX_LINKS ? realPathOf(resolve(dirname(place), readlinkSync(place)), links + 1) : place;
  } catch {
    // It is not a link.
    return place;
  }
}

let temporaries = 0;

/** A reader sees the old content or the new, never part of it. A link is followed, and permissions are kept. */
export function writeAtomically(path: string, content: string | Uint8Array, mode?: number): void {
  const existing = statOf(path);
  let temporary: string | undefined;
  try {
    // A device or a pipe cannot be replaced.
    if (existing && !existing.isFile()) {
      writeFileSync(path, content);
      return;
    }
    const target = realPathOf(path);
    mkdirSync(dirname(target), { recursive: true, mode: mode && mode | 0o100 });
    temporary = join(dirname(target), `.${basename(target).slice(0, 100)}.${process.pid}.${temporaries++}.tmp`);
    writeFileSync(temporary, content, { mode: mode ?? existing?.mode, flag: 'wx' });
    if (existing && mode === undefined) chmodSync(temporary, existing.mode);
    renameSync(temporary, target);
  } catch (error) {
    if (temporary && statOf(temporary)) rmSync(temporary);
    throw fileError('write', path, error);
  }
}

export function appendText(path: string, text: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    appendFileSync(path, text);
  } catch (error) {
    throw fileError('append to', path, error);
  }
}

export const ROOT_MARKERS = [['mlld-config.json'], ['package.json', '.git', 'pyproject.toml', 'Cargo.toml']];

/** The nearest folder with an mlld configuration, else the nearest that looks like a project, else `start`. */
export function findProjectRoot(start: string): string {
  for (const markers of ROOT_MARKERS) {
    for (let folder = start; ; folder = dirname(folder)) {
      if (markers.some((marker) => statOf(join(folder, marker)))) return folder;
      if (folder === dirname(folder)) break;
    }
  }
  return start;
}
