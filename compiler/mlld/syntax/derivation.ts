// How the grammar derives a row of tokens. A table that the build makes of it settles nearly every step by the next token.
import { first } from './build.ts';
import grammar, { ROWS, STARTS } from './grammar.ne';
import { unexpectedToken } from './mistakes.ts';
import type { Token, TokenStream } from './token-stream.ts';

export interface Reduction {
  name: string;
  length: number;
  build?(parts: unknown[]): unknown;
  /** It gives its one part as it is. */
  isIdle: boolean;
}

/** Steps for a stack: null takes the next token, and a reduction replaces its parts with what it builds of them. */
export type Derivation = (Reduction | null)[];

export const REDUCTIONS = grammar.ParserRules.map(({ name, symbols: { length }, postprocess }): Reduction => {
  const build = postprocess as Reduction['build'];
  return { name, length, build, isIdle: length === 1 && build === first };
});

/** By symbol, the state to go to, or `~n` to reduce by rule n, or null if it takes more to tell. The end is ''. */
type Row = Record<string, number | null | undefined> & { else$?: number };

const rows = new Array<Row | undefined>(ROWS.length);

const rowOf = (state: number): Row => (rows[state] ??= JSON.parse(ROWS[state]) as Row);

export const mistakeAt = (stream: TokenStream, index: number): Error =>
  (index === stream.tokens.length && stream.unclosed) || unexpectedToken(stream, index);

/** Gives undefined if the table cannot tell. */
export function deriveByTable(stream: TokenStream, start: string): Derivation | undefined {
  const { tokens } = stream;
  const steps: Derivation = [];
  const stack = [rowOf(STARTS.indexOf(start))];
  for (let next = 0, top = 0; ; ) {
    let action = stack[top][next < tokens.length ? tokens[next].type : ''];
    if (action === undefined) action = stack[top].else$;
    if (action === null) return undefined;
    if (action === undefined) throw mistakeAt(stream, next);
    if (action >= 0) {
      steps.push(null);
      next++;
    } else {
      if (~action >= REDUCTIONS.length) return steps;
      const reduction = REDUCTIONS[~action];
      if (!reduction.isIdle) steps.push(reduction);
      top -= reduction.length;
      action = stack[top][reduction.name] as number;
    }
    stack[++top] = rows[action] ?? rowOf(action);
  }
}

/** Builds the tree of the tokens. */
export function follow(derivation: Derivation, tokens: Token[]): unknown {
  const stack: unknown[] = [];
  for (let step = 0, next = 0, top = 0; step < derivation.length; step++) {
    const reduction = derivation[step];
    if (reduction === null) stack[top++] = tokens[next++];
    else {
      const parts = stack.slice(top - reduction.length, top);
      top -= reduction.length;
      stack[top++] = reduction.build ? reduction.build(parts) : parts;
    }
  }
  return stack[0];
}
