// Refuses a script that is too large or too deep for the compiler, before it runs out of stack, memory or time.
import { syntaxError } from '../../errors.ts';
import { MAX_NESTING, MAX_SOURCE_LENGTH, MAX_TOKENS, MAX_TREE_DEPTH } from '../../limits.ts';
import type { Node } from '../ast.ts';
import type { Reader } from './reader.ts';

const LOAD_IT = 'Keep large data in a file of its own, and load it: <data.json>';

const pastLimits = new WeakSet<object>();

/** No other reading of the text would do better, so none should be tried. */
export const isPastLimit = (error: object): boolean => pastLimits.has(error);

function pastLimit(message: string, at: number, hint?: string): Error {
  const error = syntaxError(message, at, hint);
  pastLimits.add(error);
  return error;
}

export function checkSource({ length }: string): void {
  if (length > MAX_SOURCE_LENGTH)
    throw pastLimit(`this file has ${length} characters, and the limit is ${MAX_SOURCE_LENGTH}`, 0, LOAD_IT);
}

export function enterNesting(reader: Reader, at: number): void {
  if (++reader.depth > MAX_NESTING) throw pastLimit(`this is nested more than ${MAX_NESTING} levels deep`, at);
}

export function countToken(reader: Reader, at: number, weight = 1): void {
  if ((reader.tokens += weight) <= MAX_TOKENS) return;
  throw pastLimit(`this script has more than ${MAX_TOKENS} words and marks`, at, LOAD_IT);
}

export const chainTooLong = (at: number): Error =>
  pastLimit(`this is a chain of more than ${MAX_TREE_DEPTH} operations`, at, 'Split it into several statements.');

function checkPart(part: object, depth: number): void {
  const isNode = 'kind' in part && 'at' in part;
  if (isNode && depth > MAX_TREE_DEPTH) throw chainTooLong(part.at as number);
  for (const inner of Array.isArray(part) ? part : Object.values(part))
    if (typeof inner === 'object' && inner !== null) checkPart(inner, depth + Number(isNode));
}

/** `length` is that of the tree's text. Each level takes a character or more, so most trees need no look. */
export function checkDepth(tree: Node, length: number): Node {
  if (length > MAX_TREE_DEPTH) checkPart(tree, 0);
  return tree;
}
