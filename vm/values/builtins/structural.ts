// Array methods that only move items about, so that each item keeps its own labels and origin.

import { type Data, type Dict, isDict, isNull } from '../../base/data.ts';
import { LongInteger } from '../../base/long-integer.ts';
import { Walk } from '../../base/size.ts';
import { GREATER, LESS, SLICE } from '../../bytecode/operands.ts';
import { readKey, toKey } from '../access.ts';
import {
  covered,
  Draft,
  element,
  elementValue,
  itemsAt,
  joinAll,
  objectOf,
  presentLabel,
  surfaceLabel,
  uniformLabel,
} from '../containers.ts';
import type { LabelId, LabelTable } from '../labels/table.ts';
import { orderOf } from '../operators.ts';
import { compactJson, textOf } from '../text.ts';
import { dataOf, type Labelled, NULL, Wrapper } from '../value.ts';
import { optionalNumber } from './methods.ts';

type Structural = (table: LabelTable, array: Labelled, args: Labelled[]) => Labelled;

function range(from: number, to: number): number[] {
  const positions = new Array<number>(Math.max(to - from, 0));
  for (let at = from; at < to; at++) positions[at - from] = at;
  return positions;
}

const positionsOf = ({ value }: Labelled): number[] => range(0, (dataOf(value) as Data[]).length);

function slice(table: LabelTable, array: Labelled, [from = NULL, to = NULL]: Labelled[]): Labelled {
  const { length } = dataOf(array.value) as Data[];
  const clamp = ({ value }: Labelled, absent: number): number => {
    const index = Math.trunc(optionalNumber(dataOf(value)) ?? absent) || 0;
    return index < 0 ? Math.max(length + index, 0) : Math.min(index, length);
  };
  return itemsAt(table, array, range(clamp(from, 0), clamp(to, length)));
}

function concat(table: LabelTable, array: Labelled, args: Labelled[]): Labelled {
  const draft = new Draft(table, []);
  for (const part of [array, ...args]) {
    if (Array.isArray(dataOf(part.value))) draft.spread(part);
    else draft.push(part.value, part.label);
  }
  return draft.finish();
}

function flat(table: LabelTable, array: Labelled, [depth = NULL]: Labelled[]): Labelled {
  const levels = optionalNumber(dataOf(depth.value)) ?? 1;
  const draft = new Draft(table, []);
  const walk = new Walk();
  const flatten = (items: Labelled, level: number): void => {
    const data = dataOf(items.value) as Data[];
    walk.enter(level, data.length);
    if (level > levels) return draft.addAll(items);
    for (let at = 0; at < data.length; at++) {
      const item = element(table, items, at);
      if (!Array.isArray(data[at])) draft.push(item.value, item.label);
      else {
        draft.dependOn(surfaceLabel(table, item.value, item.label));
        flatten(item, level + 1);
      }
    }
  };
  flatten(array, 1);
  return draft.finish();
}

/** The keys decide the result, so their labels cover it. */
interface Keyed {
  keys: Data[];
  decidedBy: LabelId;
}

/** One field of items that all have `each`. Undefined unless every one of them is an object that has the field. */
function columnOf(
  table: LabelTable,
  items: Data[],
  wrappers: Wrapper['elementWrappers'],
  each: LabelId,
  name: string,
): Keyed | undefined {
  if (name in Object.prototype) return undefined;
  const keys = new Array<Data>(items.length);
  let decidedBy = 0;
  let previous: Wrapper | undefined;
  for (let at = 0; at < items.length; at++) {
    const item = items[at] as Dict;
    if (item?.constructor !== Object || (keys[at] = item[name]) === undefined) return undefined;
    const wrapper = wrappers?.[at];
    const isLikePrevious =
      at > 0 &&
      wrapper?.elementLabels === previous?.elementLabels &&
      wrapper?.usualLabel === previous?.usualLabel &&
      wrapper?.shape === previous?.shape;
    if (!isLikePrevious) decidedBy = table.join(decidedBy, presentLabel(table, wrapper, each, name));
    previous = wrapper;
  }
  return { keys, decidedBy };
}

/** The value at `path` in each item. */
function keyed(table: LabelTable, array: Labelled, path: string[]): Keyed {
  const each = uniformLabel(table, array);
  const items = dataOf(array.value) as Data[];
  const own = array.value instanceof Wrapper ? array.value : undefined;
  const isRegular = each !== undefined && own?.standing === undefined && items.length > 0;
  if (isRegular && path.length === 0) return { keys: items, decidedBy: table.join(each, 0) };
  const column = isRegular && path.length === 1 && columnOf(table, items, own?.elementWrappers, each, path[0]);
  if (column) return column;
  const keys: Data[] = [];
  let decidedBy = 0;
  for (let at = 0; at < items.length; at++) {
    let value = elementValue(array.value, at);
    let label = each ?? presentLabel(table, array.value, array.label, at);
    for (const name of path) {
      const data = dataOf(value);
      if (!isDict(data) || !Object.hasOwn(data, name))
        ({ value, label } = readKey(table, { value, label }, name, true));
      else {
        label = presentLabel(table, value, label, name);
        value = elementValue(value, name);
      }
    }
    keys.push(dataOf(value));
    decidedBy = table.join(decidedBy, label);
  }
  return { keys, decidedBy };
}

/** With no field, an item is its own key. */
const pathOf = ([field]: Labelled[]): string[] => (field ? textOf(field.value).split('.') : []);

const compareText = (a: Data, b: Data): number => Number(textOf(a) > textOf(b)) - Number(textOf(a) < textOf(b));

const rank = (key: Data): number => (typeof key === 'number' || key instanceof LongInteger ? 0 : isNull(key) ? 2 : 1);

/** Numbers by size, then everything else as text, then nulls. */
function compareKeys(a: Data, b: Data): number {
  if (typeof a === 'number' && typeof b === 'number') return a - b;
  if (typeof a === 'string' && typeof b === 'string') return a < b ? -1 : Number(a > b);
  if (rank(a) !== 0 || rank(b) !== 0) return rank(a) - rank(b) || compareText(a, b);
  const order = orderOf(a, b);
  return Number(order === GREATER) - Number(order === LESS);
}

type Reorder = (positions: number[], keys: Data[]) => number[];

function reordered(table: LabelTable, array: Labelled, path: string[], reorder: Reorder): Labelled {
  const { keys, decidedBy } = keyed(table, array, path);
  return covered(table, decidedBy, itemsAt(table, array, reorder(positionsOf(array), keys)));
}

/** Items are the same if their JSON is. Text is its own, so it is kept apart and never written. */
function firstOfEach(positions: number[], keys: Data[]): number[] {
  const [texts, others] = [new Set<string>(), new Set<string>()];
  const isNew = (seen: Set<string>, key: string): boolean => seen.size < seen.add(key).size;
  return positions.filter((at) => {
    const key = keys[at];
    if (typeof key === 'string') return isNew(texts, key);
    const json = compactJson(key);
    return json[0] === '"' ? isNew(texts, JSON.parse(json)) : isNew(others, json);
  });
}

function groupBy(table: LabelTable, array: Labelled, args: Labelled[]): Labelled {
  const { keys, decidedBy } = keyed(table, array, pathOf(args));
  const groups = new Map<string, number[]>();
  keys.forEach((key, at) => {
    const name = textOf(key);
    const group = groups.get(name);
    if (group) group.push(at);
    else groups.set(name, [at]);
  });
  const entries = Array.from(groups, ([key, positions]) => [key, itemsAt(table, array, positions)] as const);
  return covered(table, decidedBy, objectOf(table, entries));
}

/** The arguments and the shape of the receiver decide what is picked, so their labels cover the result. */
function picking(method: Structural): Structural {
  return (table, array, args) => {
    const decidedBy = table.join(surfaceLabel(table, array.value, array.label), joinAll(table, args));
    return covered(table, decidedBy, method(table, array, args));
  };
}

export const STRUCTURAL_METHODS: ReadonlyMap<string, Structural> = new Map(
  Object.entries<Structural>({
    concat,
    slice: picking(slice),
    [SLICE]: picking(slice),
    at: picking((table, array, [index]) => readKey(table, array, index ? toKey(index) : 0)),
    reverse: picking((table, array) => itemsAt(table, array, positionsOf(array).reverse())),
    flat: picking(flat),
    sort: picking((table, array) =>
      reordered(table, array, [], (all, keys) => all.sort((a, b) => compareText(keys[a], keys[b]))),
    ),
    sortBy: picking((table, array, args) =>
      reordered(table, array, pathOf(args), (all, keys) => all.sort((a, b) => compareKeys(keys[a], keys[b]))),
    ),
    unique: picking((table, array) => reordered(table, array, [], firstOfEach)),
    groupBy: picking(groupBy),
  }),
);
