import { type Data, isDict, typeOf } from '../../base/data.ts';
import { MlldError } from '../../base/errors.ts';
import { joinAll } from '../containers.ts';
import type { LabelTable } from '../labels/table.ts';
import { hasOwnText, textOf } from '../text.ts';
import { Callable, dataOf, type Labelled, type Value } from '../value.ts';
import { METHODS, type Method } from './methods.ts';
import { STRUCTURAL_METHODS } from './structural.ts';

const WRITE_INSTEAD: ReadonlyMap<string, string> = new Map([
  ['map', 'for @item in @items => @transform(@item)'],
  ['filter', 'for @item in @items when @item.ok => @item'],
  ['forEach', 'for @item in @items => show @item'],
  ['find', '(for @item in @items when @item.ok => @item)[0]'],
  ['reduce', 'a `for` block with `@total += @item`, or @items.sum()'],
  ['push', '@items += @item, inside a block'],
  ['keys', '@object.mx.keys'],
  ['values', '@object.mx.values'],
  ['entries', '@object.mx.entries'],
  ['toString', 'a template: "@value"'],
  ['toFixed', '@number.round(2)'],
]);

function noSuchMethod(data: Data, name: string): MlldError {
  if (METHODS.has(name) || STRUCTURAL_METHODS.has(name)) {
    return new MlldError('FIELD_ACCESS', `Cannot call .${name}() on ${typeOf(data)}`);
  }
  const members = data instanceof Callable ? data.members : isDict(data) ? data : undefined;
  const instead = WRITE_INSTEAD.get(name);
  return new MlldError('UNKNOWN_METHOD', `There is no method .${name}() on ${typeOf(data)}`, {
    hint: instead && `In mlld, write ${instead}`,
    near: { name, candidates: [...Object.keys(members ?? {}), ...METHODS.keys(), ...STRUCTURAL_METHODS.keys()] },
  });
}

/** Gives undefined if the method does not apply to this receiver. */
function applyMethod(method: Method, receiver: Value, a: Data, b: Data): Data {
  const data = dataOf(receiver);
  if (method.string && typeof data === 'string') return method.string(data, a, b);
  if (method.array && Array.isArray(data)) return method.array(data, a, b);
  if (method.number && typeof data === 'number') return method.number(data, a);
  return method.any?.(data);
}

export function callBuiltinMethod(table: LabelTable, receiver: Labelled, name: string, args: Labelled[]): Labelled {
  const data = dataOf(receiver.value);
  const structural = Array.isArray(data) ? STRUCTURAL_METHODS.get(name) : undefined;
  if (structural) return structural(table, receiver, args);
  const method = METHODS.get(name) ?? {};
  const a = dataOf(args[0]?.value);
  const b = dataOf(args[1]?.value);
  // Data that was parsed from text still answers as that text.
  const asText = method.string && hasOwnText(receiver.value) && !(method.array && Array.isArray(data));
  const value = applyMethod(method, asText && typeof data !== 'string' ? textOf(receiver.value) : data, a, b);
  if (value === undefined) throw noSuchMethod(data, name);
  return { value, label: table.join(receiver.label, joinAll(table, args)) };
}
