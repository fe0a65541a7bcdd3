// How values become text, and how text that holds JSON becomes data.

import { type Data, isContainer, isNull, Opaque } from '../base/data.ts';
import { parseExactly, stringifyExactly } from '../base/long-integer.ts';
import { offsetOfExcessDepth, writable } from '../base/size.ts';
import { dataOf, type Value, Wrapper } from './value.ts';

const MAX_ONE_LINE_ARRAY = 60;

/** The text view: what a template shows. A value with an origin keeps its original text. */
export function textOf(value: Value): string {
  if (typeof value === 'string') return value;
  if (value instanceof Wrapper) {
    if (value.origin?.render) value.text ??= value.origin.render(value.data);
    return value.text ?? textOf(value.data);
  }
  if (typeof value === 'number') return `${value}`;
  if (value === undefined) return 'null';
  return typeof value !== 'object' || value instanceof Opaque ? String(value) : compactJson(value);
}

export function hasOwnText(value: Value): value is Wrapper & { hasText: true } {
  return value instanceof Wrapper && (value.text !== undefined || value.origin?.render !== undefined);
}

/** The text view, but a container is always compact JSON. */
export function compactTextOf(value: Value): string {
  const data = dataOf(value);
  return isContainer(data) || typeof data === 'string' ? textOf(data) : textOf(value);
}

export const compactJson = (data: Data): string => stringifyExactly(writable(data ?? null));

export const indentedJson = (data: Data): string => stringifyExactly(writable(data ?? null, 2), 2);

/** Indented JSON, but a container of one scalar stays on one line. */
function prettyJson(data: Data): string {
  if (!isContainer(data)) return indentedJson(data);
  const keys = Array.isArray(data) && data.length > 1 ? [] : Object.keys(data);
  const only = keys.length === 1 ? Object.values(data)[0] : [];
  if (isContainer(only)) return indentedJson(data);
  if (!Array.isArray(data)) return `{${JSON.stringify(keys[0])}: ${indentedJson(only)}}`;
  const line = stringifyExactly(data);
  return line.length <= MAX_ONE_LINE_ARRAY ? line : indentedJson(data);
}

/** What `show` prints. */
export function displayOf(value: Value): string {
  if (value instanceof Wrapper && value.origin?.display) return value.origin.display();
  const data = dataOf(value);
  if (typeof data === 'string') return data;
  if (isContainer(data)) return prettyJson(data);
  return isNull(value) ? '' : textOf(value);
}

export function withFinalNewline(text: string): string {
  return text.endsWith('\n') ? text : `${text}\n`;
}

const JSON_CONTAINER = /^\s*(?:\{\s*["}]|\[\s*(?:[-\d"{[\]]|true|false|null))/;
const JSON_SCALAR = /^\s*(?:"|(?:-?\d[\d.eE+-]*|true|false|null)\s*$)/;

function parsedOrText(text: string): Value {
  if (offsetOfExcessDepth(text) !== -1) return text;
  try {
    const data = parseExactly(text);
    return isContainer(data) || String(data) !== text || data === null ? new Wrapper(data, text) : data;
  } catch {
    return text;
  }
}

/** Most text starts with a letter that no JSON does, which is cheaper to see than to match. */
function mayBeJson(text: string): boolean {
  const first = text.charCodeAt(0);
  // Below `A`, or one of `[{tfn`.
  return first < 65 || first === 91 || first === 123 || first === 116 || first === 102 || first === 110;
}

/** Text that is wholly a JSON object or array becomes that data, and keeps its text. */
export function parseIfContainer(text: string): Value {
  return mayBeJson(text) && JSON_CONTAINER.test(text) ? parsedOrText(text) : text;
}

/** The same, for scalars too. */
export function parseIfJson(text: string): Value {
  return mayBeJson(text) && (JSON_CONTAINER.test(text) || JSON_SCALAR.test(text)) ? parsedOrText(text) : text;
}

export const counted = (count: number, one: string, many = `${one}s`): string => `${count} ${count === 1 ? one : many}`;

/** Data must not move a terminal's cursor, or pass for a line of a question. */
export const withControlsEscaped = (text: string): string =>
  text.replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, (char) =>
    char === '\n' ? '\\n' : `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
