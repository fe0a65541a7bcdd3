import type { Source, SourceMode } from '../../vm/bytecode/chunk.ts';
import { readText } from '../host/files.ts';

export function modeOf(path: string): SourceMode {
  const extension = /\.(mld|att|mtt)$/i.exec(path)?.[1].toLowerCase();
  return extension === 'mld' ? 'strict' : ((extension as SourceMode | undefined) ?? 'markdown');
}

/** A script means the same with any kind of line end. */
export const sourceOf = (text: string, mode: SourceMode, params?: string[]): Source => ({
  text: text.includes('\r') ? text.replace(/\r\n?/g, '\n') : text,
  mode,
  params,
});

export const readSource = (path: string, mode = modeOf(path), params?: string[]): Source =>
  sourceOf(readText(path), mode, params);
