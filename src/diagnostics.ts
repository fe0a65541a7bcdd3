// An error as a person reads it: the cause, the line with a caret, a hint, and the calls that led there.
import { relative } from 'node:path';
import { closest, distance } from 'fastest-levenshtein';
import { lineAndColumn, type MlldError, type Place } from '../vm/errors.ts';

export interface Presentation {
  cwd: string;
  colour?: boolean;
  /** Adds the JavaScript stack. */
  debug?: boolean;
}

const MAX_LINE_WIDTH = 120;
const MAX_CALLERS = 8;
const UNDERLINED = /^(?:[@.]?[\w-]+|<[^>\n]{1,60}>|"[^"\n]{0,60}"|[^\w\s"'`([{]{1,3})/;
const STATEMENT_START = /^[ \t]*\/?(?:var|let|exe|show|run|import|export|for|when|if|guard|policy|output|log)\b.*/gm;
const SECRET_DECLARATION = /(?:^|=>)[ \t]*\/?(?:var|exe)\s[^@=]*\bsecret\b|=>\s*(?:[\w:]+,\s*)*secret\b/;

const CODES = { red: '1;31', blue: '1;34', bold: '1' };

export function suggestionFor(name: string, candidates: readonly string[]): string | undefined {
  if (candidates.length === 0) return undefined;
  const wanted = name.toLowerCase();
  const lowered = candidates.map((candidate) => candidate.toLowerCase());
  const nearest = closest(wanted, lowered);
  const isNear = distance(wanted, nearest) <= Math.max(wanted.length > 3 ? 2 : 1, wanted.length / 4);
  const found =
    candidates[
      isNear ? lowered.indexOf(nearest) : lowered.findIndex((each) => wanted.length > 3 && each.startsWith(wanted))
    ];
  return found === name ? undefined : found;
}

export function describePlace({ file, source, offset }: Place, cwd: string): string {
  const { line, column } = lineAndColumn(source, offset);
  const path = relative(cwd, file);
  return `${path.startsWith('..') ? file : path}:${line}:${column}`;
}

/** Whether the line is part of a statement that declares a secret, and so may hold one. */
function mayHoldSecret(source: string, lineEnd: number, text: string): boolean {
  const statement = source.slice(0, lineEnd).match(STATEMENT_START)?.at(-1) ?? '';
  return SECRET_DECLARATION.test(statement) || SECRET_DECLARATION.test(text);
}

function excerpt({ source, offset }: Place, paint: (colour: keyof typeof CODES, text: string) => string): string[] {
  const { line, column } = lineAndColumn(source, offset);
  const start = offset - column + 1;
  const end = `${source}\n`.indexOf('\n', offset);
  const text = source.slice(start, end).replaceAll('\t', ' ');
  const gutter = (label: string): string => paint('blue', `${label.padStart(String(line).length + 1)} |`);
  if (mayHoldSecret(source, end, text)) return [`${gutter(String(line))} (not shown: this line declares a secret)`];
  const from = column > MAX_LINE_WIDTH - 20 ? column - MAX_LINE_WIDTH / 2 : 0;
  const shown = `${from > 0 ? '…' : ''}${text.slice(from, from + MAX_LINE_WIDTH)}${text.length > from + MAX_LINE_WIDTH ? '…' : ''}`;
  const indent = [...text.slice(from, column - 1)].length + Number(from > 0);
  const carets = '^'.repeat(UNDERLINED.exec(text.slice(column - 1))?.[0].length ?? 1);
  return [gutter(''), `${gutter(String(line))} ${shown}`, `${gutter('')} ${' '.repeat(indent)}${paint('red', carets)}`];
}

/** A recursion fills the stack with one line, which is said once. */
function callers(trace: Place[], cwd: string): string[] {
  const lines = trace.slice(1).map((place, index) => {
    const callee = trace[index].name;
    return `${callee ? `in @${callee}, called` : 'imported'} from ${describePlace(place, cwd)}`;
  });
  const distinct = lines.filter((line, index) => line !== lines[index - 1]);
  return [...distinct.slice(0, MAX_CALLERS), ...(distinct.length > MAX_CALLERS ? ['…'] : [])].map(
    (line) => `  ${line}`,
  );
}

export function formatError(error: MlldError, { cwd, colour, debug }: Presentation): string {
  const paint = (name: keyof typeof CODES, text: string): string =>
    colour ? `\x1b[${CODES[name]}m${text}\x1b[0m` : text;
  const { code, trace, details, secret } = error;
  const title = code === 'SYNTAX' ? 'syntax error' : code === 'INTERNAL' ? 'internal error' : 'error';
  const suggestion = details.near && !secret ? suggestionFor(details.near.name, details.near.candidates) : undefined;
  const hint =
    code === 'INTERNAL' ? 'This is a bug in mlld. Run with --debug for details, and please report it.' : details.hint;
  const hints = [suggestion && `Did you mean ${suggestion}?`, hint];
  const lines = [
    `${paint('red', title)}${paint('bold', `: ${error.safeMessage}`)}`,
    ...(trace.length > 0
      ? [` ${paint('blue', '-->')} ${describePlace(trace[0], cwd)}`, ...excerpt(trace[0], paint)]
      : []),
    ...(details.notes ?? []).map(({ text, place }) => `  ${text}${place ? ` ${describePlace(place, cwd)}` : ''}`),
    ...hints.flatMap((text) => (text ? `  ${paint('blue', 'hint')}: ${text}` : [])),
    ...callers(trace, cwd),
  ];
  const { stack } = error.cause instanceof Error ? error.cause : error;
  if (debug && stack) lines.push(...stack.split('\n').filter((line) => /^\s+at /.test(line)));
  return `${lines.join('\n')}\n`;
}
