// How a machine turns values into text, and JSON into values.

import { type Data, type Dict, isContainer, isDict, isNull, Opaque } from '../../base/data.ts';
import { LongInteger, parseExactly } from '../../base/long-integer.ts';
import { elementValue, keysOf } from '../../values/containers.ts';
import { dataOf, type Value, Wrapper } from '../../values/value.ts';

/** In code points, the mark included. */
const MAX_VALUE = 20_000;
const CUT = '…[truncated]';

const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?$/;
const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** One line with a space after each `,` and `:`, or several if there is a `margin` to start them with. */
export function jsonText(value: Value, margin?: string): string {
  const data = dataOf(value);
  if (typeof data === 'number' && value instanceof Wrapper && JSON_NUMBER.test(value.text ?? ''))
    return value.text as string;
  if (data instanceof LongInteger) return data.digits;
  if (!isContainer(data)) return JSON.stringify(data instanceof Opaque ? String(data) : (data ?? null));
  const inner = margin && `${margin}  `;
  const items = keysOf(data).map((key) => {
    const item = jsonText(elementValue(value, key), inner);
    return typeof key === 'number' ? item : `${JSON.stringify(key)}: ${item}`;
  });
  const body = inner && items.length > 0 ? `${inner}${items.join(`,${inner}`)}${margin}` : items.join(', ');
  return Array.isArray(data) ? `[${body}]` : `{${body}}`;
}

export function textForm(value: Value): string {
  if (typeof value === 'string' || Number.isFinite(value)) return `${value}`;
  const data = dataOf(value);
  if (isNull(data)) return '';
  if (typeof data === 'string') return data;
  if (!Array.isArray(data)) return jsonText(value);
  return data.map((_, index) => `${index + 1}. ${textForm(elementValue(value, index))}`).join('\n');
}

/** Two code units hold any code point, so no more of a long text needs splitting. */
export const firstCharacters = (text: string, count: number): string[] => [...text.slice(0, count * 2)].slice(0, count);

export function cappedTextForm(value: Value): string {
  const text = textForm(value);
  if (text.length <= MAX_VALUE) return text;
  const head = firstCharacters(text, MAX_VALUE + 1);
  return head.length > MAX_VALUE ? head.slice(0, MAX_VALUE - CUT.length).join('') + CUT : text;
}

/** How a number of JSON prints, if a JavaScript number would not print so. */
function numeralOf(token: string): string | undefined {
  const number = Number(token);
  return /[.eE]/.test(token) && Number.isSafeInteger(number) ? `${number}.0` : undefined;
}

/** `marked` is the same data, with text in place of each number that has a numeral. */
function withNumerals(data: Data, marked: Data): Value {
  if (typeof data === 'number' && typeof marked === 'string') return new Wrapper(data, marked);
  if (!isContainer(data)) return data;
  const box = new Wrapper(data);
  for (const key of keysOf(data)) {
    const element = withNumerals((data as Dict)[key], (marked as Dict)[key]);
    if (element instanceof Wrapper) (box.elementWrappers ??= Object.create(null))[key] = element;
  }
  return box.elementWrappers ? box : data;
}

/** Gives undefined if the text is not JSON. A whole float keeps its `.0`, and a long integer its digits. */
export function readJson(text: string): Value {
  let data: Data;
  try {
    data = parseExactly(text);
  } catch {
    return undefined;
  }
  if (!/\d[.eE]/.test(text)) return data;
  const marked = text.replace(JSON_TOKEN, (token) => {
    const numeral = token[0] === '"' ? undefined : numeralOf(token);
    return numeral ? `"${numeral}"` : token;
  });
  return marked === text ? data : withNumerals(data, JSON.parse(marked));
}

export function isSameData(a: Data, b: Data): boolean {
  if (a instanceof LongInteger && b instanceof LongInteger) return a.digits === b.digits;
  if (!(Array.isArray(a) && Array.isArray(b)) && !(isDict(a) && isDict(b))) return a === b;
  const keys = keysOf(a);
  const isSameAt = (key: string | number): boolean =>
    Object.hasOwn(b, key) && isSameData((a as Dict)[key], (b as Dict)[key]);
  return keys.length === keysOf(b).length && keys.every(isSameAt);
}
