import moo from 'moo';
import { NAME } from './reader.ts';

export type LexemeType = 'space' | 'comment' | 'newline' | 'variable' | 'field' | 'number' | 'word' | 'mark' | 'other';

export interface Lexeme {
  type: LexemeType;
  text: string;
  at: number;
}

const SPACE = 32;

const CODE = moo.compile({
  space: /[ \t\u00a0]+/,
  comment: /(?:>>|<<|#).*/,
  newline: { match: '\n', lineBreaks: true },
  variable: new RegExp(`@${NAME}`),
  field: new RegExp(String.raw`\.(?:${NAME}|\d+)`),
  number: /\d+(?:\.\d+)?(?:[eE][+-]?\d+\b|(?:ms|[smhdwy])\b)?/,
  word: new RegExp(NAME),
  // biome-ignore format: by family
  mark: [
    '=>', '+=', '=', '...', '??', '?', ':', ',', ';', '|', '!',
    '||', '&&', '==', '!=', '~=', '!~=', '~', '<=', '>=', '<', '>', '+', '-', '*', '/', '%',
    '(', ')', '[', ']', '{', '}',
  ],
  other: { match: /[\s\S]/, lineBreaks: true },
}) as moo.Lexer & { buffer: string; index: number };

/** The lexeme of code at `from`, or after one space. What it means there is for the token layer to say. */
export function lexemeAt(source: string, from: number): Lexeme | undefined {
  const at = source.charCodeAt(from) === SPACE && from + 1 < source.length ? from + 1 : from;
  // Raw blocks and templates are scanned apart, so the lexer is placed anew each time.
  CODE.buffer = source;
  CODE.index = at;
  const found = CODE.next();
  return found && { type: found.type as LexemeType, text: found.text, at };
}
