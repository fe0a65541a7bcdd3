// Data as JSON, without losing what JSON has no words for. Stored files depend on these forms, so they never change.

import { type Data, type Dict, Opaque, setKey } from '../../base/data.ts';
import { asLongInteger, LongInteger } from '../../base/long-integer.ts';
import { Bytes } from '../../values/bytes.ts';
import { Pattern } from '../../values/value.ts';

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

interface Style {
  isSorted?: boolean;
  /** The form of anything that is not data. */
  opaque?(value: Opaque): Json;
}

const PLAIN: Style = {};

export class NotData extends Error {}

function opaqueToJson(data: Opaque, style: Style): Json {
  if (data instanceof LongInteger) return { $type: 'number', text: data.digits };
  if (data instanceof Pattern) return { $type: 'regex', source: data.regex.source, flags: data.regex.flags };
  if (data instanceof Bytes) return { $type: 'bytes', mediaType: data.mediaType, base64: data.base64, name: data.name };
  if (!style.opaque) throw new NotData();
  return style.opaque(data);
}

export function toJson(data: unknown, style: Style = PLAIN): Json {
  if (typeof data === 'string') return data;
  if (data === undefined) return { $type: 'undefined' };
  if (Object.is(data, -0)) return { $type: 'number', text: '-0' };
  if (typeof data === 'number' && !Number.isFinite(data)) return { $type: 'number', text: String(data) };
  if (typeof data !== 'object' || data === null) return data as Json;
  if (Array.isArray(data)) return [...data].map((item) => toJson(item, style));
  if (data instanceof Opaque) return opaqueToJson(data, style);
  const keys = Object.keys(data);
  if (style.isSorted && keys.some((key, at) => at > 0 && key < keys[at - 1])) keys.sort();
  if (Object.hasOwn(data, '$type'))
    return { $type: 'object', entries: keys.map((key) => [key, toJson((data as Dict)[key], style)]) };
  const json: { [key: string]: Json } = {};
  for (const key of keys) setKey(json, key, toJson((data as Dict)[key], style));
  return json;
}

const dictOf = (entries: [string, Json][]): Dict =>
  Object.fromEntries(entries.map(([key, json]) => [key, fromJson(json)]));

export function fromJson(json: Json): Data {
  if (typeof json !== 'object' || json === null) return json;
  if (Array.isArray(json)) return json.map(fromJson);
  switch (json.$type) {
    case 'undefined':
      return undefined;
    case 'number':
      return asLongInteger(json.text) ?? Number(json.text);
    case 'regex':
      return new Pattern(new RegExp(json.source as string, json.flags as string));
    case 'bytes':
      return new Bytes(json.mediaType as string, json.base64 as string, json.name as string);
    case 'object':
      return dictOf(json.entries as [string, Json][]);
    default:
      return dictOf(Object.entries(json));
  }
}
