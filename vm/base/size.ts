// Refuses a value that is too large or too deep, before it can exhaust memory, the stack or anyone's patience.

import { type Data, type Dict, Opaque } from './data.ts';
import { MlldError } from './errors.ts';
import { MAX_DATA_DEPTH, MAX_DATA_LENGTH, MAX_ITEMS, MAX_PARTS, MAX_TEXT_LENGTH } from './limits.ts';

export const textTooLong = (): MlldError =>
  new MlldError('LIMIT', `This text would be too long: the limit is ${MAX_TEXT_LENGTH} characters`);

export function checkLength(characters: number): void {
  if (characters > MAX_TEXT_LENGTH) throw textTooLong();
}

export function checkedText(text: string): string {
  checkLength(text.length);
  return text;
}

export function checkItems(count: number): void {
  if (count > MAX_ITEMS) throw new MlldError('LIMIT', `This array would be too large: the limit is ${MAX_ITEMS} items`);
}

/** One pass over a value. A part that the value holds twice is visited twice, as it would be written twice. */
export class Walk {
  private parts = 0;
  private characters = 0;

  constructor(private readonly mostParts = MAX_PARTS) {}

  /** Notes a container of `size` items or fields. The value itself has depth 1. */
  enter(depth: number, size: number): void {
    if (depth > MAX_DATA_DEPTH)
      throw new MlldError('LIMIT', `This value is nested more than ${MAX_DATA_DEPTH} levels deep`);
    if ((this.parts += size) > this.mostParts)
      throw new MlldError('LIMIT', `This value is too large: it has more than ${this.mostParts} items and fields`);
  }

  /** Counts at least the strings, the keys and an indent of `indent` spaces a level. */
  measure(data: Data, depth: number, indent: number): void {
    if (typeof data === 'string') this.characters += data.length;
    if (typeof data !== 'object' || data === null) return;
    let size = 0;
    this.enter(depth, 0);
    if (Array.isArray(data)) for (; size < data.length; size++) this.measure(data[size], depth + 1, indent);
    else if (!(data instanceof Opaque)) {
      for (const key in data) {
        size++;
        this.characters += key.length;
        this.measure((data as Dict)[key], depth + 1, indent);
      }
    }
    this.enter(depth, size);
    if ((this.characters += size * depth * indent) > MAX_DATA_LENGTH)
      throw new MlldError('LIMIT', `This value is too large: its text would be over ${MAX_DATA_LENGTH} characters`);
  }
}

/** Gives the data back if it can be written out. */
export function writable<Written extends Data>(data: Written, indent = 0): Written {
  if (typeof data === 'object') new Walk().measure(data, 1, indent);
  return data;
}

/**
 * Text has to open or close twelve brackets in a row before it is worth counting them all.
 * The start is spelled out, as V8 then skips through text several characters at a time.
 */
const LOOKS_DEEP = new RegExp(`[\\]}]${'[\\]}\\s]'.repeat(7)}(?<=(?=(?:[\\]}]\\s*){12})[^]{8})|${'\\['.repeat(12)}`);
const BRACKET_OR_QUOTE = /[[\]{}"]|\\./g;

/** Where JSON text passes the limit on nesting, or -1. Parsing it would take memory for every level. */
export function offsetOfExcessDepth(json: string): number {
  if (json.length <= MAX_DATA_DEPTH || !LOOKS_DEEP.test(json)) return -1;
  let depth = 0;
  let isInString = false;
  for (const { 0: mark, index } of json.matchAll(BRACKET_OR_QUOTE)) {
    if (mark === '"') isInString = !isInString;
    else if (isInString) continue;
    else if (mark === ']' || mark === '}') depth--;
    else if (++depth > MAX_DATA_DEPTH) return index;
  }
  return -1;
}
