// A script that is no file: it comes from standard input or from a URL.
import { basename } from 'node:path';
import { text as textOf } from 'node:stream/consumers';
import type { Source, SourceMode } from '../../vm/bytecode/chunk.ts';
import { MlldError, messageOf } from '../../vm/errors.ts';
import { modeOf, sourceOf } from '../modules/sources.ts';

const PATIENCE_MS = 30_000;
const PREAMBLE = /^(?:resume:.*\n)?(?:---\n[\s\S]*?\n---\n)?(?:\s|(?:>>|<<).*)*/;
const STATEMENT =
  /^(?:@\w|(?:var|let|exe|show|run|log|import|export|for|loop|while|when|if|guard|hook|policy|auth|needs|profiles|output|append|stream|box|files?|checkpoint|sign|verify|bail)\b)/;

/** A script is strict if it begins with a statement that has no slash. */
const guessMode = (text: string): SourceMode => (STATEMENT.test(text.replace(PREAMBLE, '')) ? 'strict' : 'markdown');

async function download(address: string): Promise<string> {
  try {
    const response = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (!response.ok) throw new Error(`status ${response.status}`);
    return await response.text();
  } catch (error) {
    // The query and any password are left out, as they may be a token.
    const shown = address.replace(/\/\/[^/]*@/, '//').replace(/[?#].*/, '');
    const reason = messageOf((error as Error).cause ?? error).replace(address, shown);
    throw new MlldError('FILE', `Cannot fetch ${shown}: ${reason}`);
  }
}

export async function receiveScript(place: string, mode?: SourceMode): Promise<{ name: string; source: Source }> {
  if (place === '/dev/stdin') {
    const { text } = sourceOf(await textOf(process.stdin), 'strict');
    return { name: 'stdin', source: sourceOf(text, mode ?? guessMode(text)) };
  }
  const text = await download(place);
  const name = basename(new URL(place).pathname);
  return { name, source: sourceOf(text, mode ?? modeOf(name)) };
}
