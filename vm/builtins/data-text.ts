// What the readers of every data format share.
import { lineAndColumn, MlldError } from '../errors.ts';

export const withPlainLineEnds = (text: string): string => (text.includes('\r') ? text.replace(/\r\n?/g, '\n') : text);

/** `cause` must already mark whatever it quotes of the data. */
export function badData(what: string, line: number | undefined, cause: string, hint?: string): MlldError {
  return new MlldError('PARSE_DATA', `${what}${line ? ` at line ${line}` : ''}: ${cause}`, { hint });
}

export function refuseFence(text: string, what: string): void {
  if (!/^\s*```/.test(text)) return;
  const { line } = lineAndColumn(text, text.indexOf('`'));
  throw badData(what, line, 'the data is wrapped in a markdown code fence', 'Remove the ``` lines.');
}

/** YAML's aliases can make a value that holds itself, which no mlld value may. */
export function refuseCycle(data: unknown, what: string): void {
  try {
    JSON.stringify(data);
  } catch {
    throw badData(what, undefined, 'an alias refers to the value that holds it');
  }
}
