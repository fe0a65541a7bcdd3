// Building and reading arrays and objects so that each element keeps its own labels and origin.

import { type Data, type Dict, setKey } from '../base/data.ts';
import { MAX_ITEMS } from '../base/limits.ts';
import { checkItems } from '../base/size.ts';
import type { LabelId, LabelTable } from './labels/table.ts';
import { dataOf, type Key, type Labelled, type Value, Wrapper } from './value.ts';

/** An element that the container is known to have. */
export function elementValue(container: Value, key: Key): Value {
  if (!(container instanceof Wrapper)) return (container as Dict)[key];
  return (
    container.elementWrappers?.[key] ?? container.standing?.elementOf(container, key) ?? (container.data as Dict)[key]
  );
}

const NO_KEYS = Object.create(null);

/** A dictionary that inherits nothing. One made by `Object.create(null)` would be a hash table, and slow to make. */
export const byKey = <Item>(): Record<Key, Item> => Object.create(NO_KEYS);

/** The `elementLabels` of a container whose elements all have its usual label. */
const UNIFORM = byKey<LabelId>();

/** An element's labels, less those on the container as a whole. One that is absent has those of the shape. */
export function ownLabel({ data, elementLabels, usualLabel, shape }: Wrapper, key: Key): LabelId {
  const listed = elementLabels === UNIFORM ? undefined : elementLabels?.[key];
  return listed ?? (usualLabel !== undefined && Object.hasOwn(data as Dict, key) ? usualLabel : shape);
}

export function elementLabel(table: LabelTable, container: Value, label: LabelId, key: Key): LabelId {
  if (!(container instanceof Wrapper) || container.elementLabels === undefined) return label;
  return table.within(label, ownLabel(container, key));
}

/** The same, and quicker, for an element that is known to be there. */
export function presentLabel(table: LabelTable, container: Value, label: LabelId, key: Key): LabelId {
  if (!(container instanceof Wrapper) || container.elementLabels === undefined) return label;
  const listed = container.elementLabels === UNIFORM ? undefined : container.elementLabels[key];
  return table.within(label, listed ?? container.usualLabel ?? container.shape);
}

/** The label that every element has, unless they may differ. */
export function uniformLabel(table: LabelTable, { value, label }: Labelled): LabelId | undefined {
  if (!(value instanceof Wrapper) || value.elementLabels === undefined) return label;
  return value.elementLabels === UNIFORM ? table.within(label, value.usualLabel ?? 0) : undefined;
}

export function element(table: LabelTable, { value, label }: Labelled, key: Key): Labelled {
  return { value: elementValue(value, key), label: elementLabel(table, value, label, key) };
}

/** The labels that decide whether a value is null or empty and which keys it has, but not what is under them. */
export function surfaceLabel(table: LabelTable, value: Value, label: LabelId): LabelId {
  if (label >= 0) return label;
  const hasLabels = value instanceof Wrapper && value.elementLabels !== undefined;
  return hasLabels ? table.join(table.whole(label), value.shape) : table.join(label, 0);
}

export function keysOf(container: Value): Key[] {
  const data = dataOf(container) as Data[] | Dict;
  return Array.isArray(data) ? Array.from(data.keys()) : Object.keys(data);
}

export function elementsOf(table: LabelTable, container: Labelled): Labelled[] {
  return keysOf(container.value).map((key) => element(table, container, key));
}

export function entriesOf(table: LabelTable, container: Labelled): [string, Labelled][] {
  return keysOf(container.value).map((key) => [String(key), element(table, container, key)]);
}

export function joinAll(table: LabelTable, values: readonly Labelled[]): LabelId {
  let joined = 0;
  for (let at = 0; at < values.length; at++) joined = table.join(joined, values[at].label);
  return joined;
}

/** A field of a row as plain data, unless it holds rows, which must stay what they are. */
function heldRows(row: Wrapper, key: string): Value {
  const hasRow = (inner: Wrapper | undefined): boolean =>
    inner !== undefined && (inner.standing?.isRow || Object.values(inner.elementWrappers ?? {}).some(hasRow));
  return hasRow(row.elementWrappers?.[key]) ? row.elementWrappers?.[key] : (row.data as Dict)[key];
}

/** A container under construction, with the labels that it has so far. While they are uniform, no element needs its own. */
export class Draft extends Wrapper {
  declare data: Data[] | Dict;
  declare elementLabels: Record<Key, LabelId> | undefined;
  label: LabelId = 0;
  /** Its items are still another array's, so that `[...@long, @item]` copies them once, and not twice. */
  private isBorrowing = false;
  /** An item that is pushed with this label changes none of the draft's. */
  private repeated: LabelId | undefined = undefined;
  /** Each label that `dependOn` has put on every key, and how much had been `added` by then. */
  private decided: { labels: LabelId[]; counts: number[]; added: string[] } | undefined = undefined;

  constructor(
    private readonly table: LabelTable,
    data: [] | Record<string, never>,
  ) {
    super(data);
    this.isDraft = true;
  }

  /** Where an item lands depends on the shape so far, so it takes those labels too. */
  push(value: Value, label: LabelId): void {
    const items = this.data as Data[];
    const wrappers = this.elementWrappers;
    const isWrapped = typeof value === 'object' && value instanceof Wrapper;
    if (label !== this.repeated || isWrapped !== (wrappers !== undefined) || items.length >= MAX_ITEMS)
      this.pushUnlike(value, label);
    else if (wrappers === undefined) items.push(value ?? null);
    else wrappers[items.push((value as Wrapper).data ?? null) - 1] = value as Wrapper;
  }

  private pushUnlike(value: Value, label: LabelId): void {
    const index = (this.data as Data[]).length;
    checkItems(index + 1);
    if (this.isBorrowing) this.stopBorrowing([dataOf(value) ?? null]);
    else (this.data as Data[]).push(dataOf(value) ?? null);
    this.note(index, value, this.table.cover(this.shape, label));
    this.repeated = (this.elementLabels ?? UNIFORM) === UNIFORM ? label : undefined;
  }

  /** Makes its items its own, with room for `more`. */
  stopBorrowing(more: Data[] = []): void {
    if (!this.isBorrowing) return;
    this.isBorrowing = false;
    this.data = (this.data as Data[]).concat(more);
    const wrappers = this.elementWrappers;
    if (!Array.isArray(wrappers)) this.elementWrappers = wrappers && Object.assign([] as never, wrappers);
    else this.elementWrappers = wrappers.concat(more.map(() => undefined)) as never;
  }

  put(key: string, value: Value, label: LabelId): void {
    setKey(this.data as Dict, key, dataOf(value) ?? null);
    this.decided?.added.push(key);
    this.note(key, value, label);
  }

  /** Records that `label` decided which keys there are. In an object, it could have replaced any of `keys`. */
  dependOn(label: LabelId, keys?: string[]): void {
    if (label === 0) return;
    this.repeated = undefined;
    this.elementLabels ??= UNIFORM;
    const decided = this.table.join(label, 0);
    if (!Array.isArray(this.data)) {
      if (keys) for (const key of keys) this.coverKey(decided, key);
      else this.coverEveryKey(decided);
    }
    this.shape = this.table.join(this.shape, decided);
    this.label = this.table.contain(this.label, decided);
  }

  spread(source: Labelled): void {
    const { table } = this;
    const { value, label } = source;
    this.dependOn(surfaceLabel(table, value, label));
    if (Array.isArray(this.data)) checkItems(this.data.length + (dataOf(value) as Data[]).length);
    // A row that is spread becomes plain data, without its proofs.
    if (!Array.isArray(this.data) && value instanceof Wrapper && value.standing?.isRow) {
      for (const key of keysOf(value) as string[])
        this.put(key, heldRows(value, key), table.join(elementLabel(table, value, label, key), 0));
    } else this.addAll(source);
  }

  /** A draft that starts as a copy of `source`, whose labels stay where they are. */
  static copyOf(table: LabelTable, { value, label }: Labelled): Draft {
    const draft = new Draft(table, Array.isArray(dataOf(value)) ? [] : {});
    const own = value instanceof Wrapper ? value : undefined;
    draft.addAll({ value, label: 0 });
    draft.stopBorrowing();
    if (own?.shape) draft.elementLabels ??= UNIFORM;
    draft.shape = own?.shape ?? 0;
    const whole = table.join(own?.elementLabels ? table.whole(label) : label, 0);
    draft.label = table.cover(whole, table.contain(draft.label, draft.shape));
    return draft;
  }

  /** Plain data needs no wrapper. */
  finish(): Labelled {
    this.stopBorrowing();
    this.isDraft = false;
    this.decided = undefined;
    return { value: this.elementLabels || this.elementWrappers ? this : this.data, label: this.label };
  }

  /** As `spread`, where the shape of `source` is accounted for. */
  addAll(source: Labelled): void {
    if (this.addedAtOnce(source)) return;
    const { table } = this;
    const { value, label } = source;
    const data = dataOf(value) as Data[] | Dict;
    if (Array.isArray(data)) {
      const { length } = data;
      for (let at = 0; at < length; at++) this.push(elementValue(value, at), presentLabel(table, value, label, at));
    } else for (const key in data) this.put(key, elementValue(value, key), presentLabel(table, value, label, key));
  }

  /** Copies only the data, if the labels stay uniform. */
  private addedAtOnce(source: Labelled): boolean {
    const { table, data, usualLabel } = this;
    const own = source.value instanceof Wrapper ? source.value : undefined;
    const each = uniformLabel(table, source);
    if (each === undefined || own?.standing || (this.elementLabels ?? UNIFORM) !== UNIFORM) return false;
    const label = Array.isArray(data) ? table.cover(this.shape, each) : each;
    const isEmpty = usualLabel === undefined;
    if (!isEmpty && (label !== usualLabel || own?.elementWrappers || this.elementWrappers)) return false;
    const added = dataOf(source.value);
    if (!(Array.isArray(added) ? this.addItems(added, own) : this.addFields(added as Dict, own, isEmpty))) return false;
    this.usualLabel = label;
    if (label !== 0) this.elementLabels = UNIFORM;
    this.label = table.contain(this.label, label);
    return true;
  }

  /** False if there are none, or one would have to become null. */
  private addItems(added: Data[], own: Wrapper | undefined): boolean {
    const items = this.data as Data[];
    const isBuilt = own instanceof Draft;
    if (added.length === 0 || (!isBuilt && added.includes(undefined))) return false;
    if (items.length === 0) {
      this.data = added;
      this.elementWrappers = own?.elementWrappers;
    } else if (this.isBorrowing || added.length >= items.length) this.data = items.concat(added);
    else for (const item of added) items.push(item);
    this.isBorrowing = items.length === 0;
    if (own?.isDraft) this.stopBorrowing();
    return true;
  }

  private addFields(added: Dict, own: Wrapper | undefined, isEmpty: boolean): boolean {
    let hasAny = false;
    // Past some twenty keys, V8 makes a slow table of an object that gains them one at a time.
    if (isEmpty) this.data = { ...this.data, ...added };
    for (const key in added) {
      if (!isEmpty || added[key] === undefined) setKey(this.data as Dict, key, added[key] ?? null);
      this.decided?.added.push(key);
      hasAny = true;
    }
    if (hasAny && own?.elementWrappers) this.elementWrappers = Object.assign(byKey<Wrapper>(), own.elementWrappers);
    return hasAny;
  }

  private coverKey(label: LabelId, key: string): void {
    if (Object.hasOwn(this.data, key)) this.setLabel(key, this.table.cover(label, ownLabel(this, key)));
  }

  /** A label that comes again goes only on what has been added since, or each labelled key would go over all the others. */
  private coverEveryKey(label: LabelId): void {
    const { table, usualLabel } = this;
    const listed = this.elementLabels as Record<Key, LabelId>;
    const { labels, counts, added } = (this.decided ??= { labels: [], counts: [], added: [] });
    let index = labels.lastIndexOf(label);
    const covered = usualLabel === undefined ? undefined : table.cover(label, usualLabel);
    if (index === -1) {
      index = labels.push(label) - 1;
      this.usualLabel = covered;
      for (const key in listed) listed[key] = table.cover(label, listed[key]);
    } else if (listed !== UNIFORM || covered !== usualLabel) {
      for (const key of added.slice(counts[index])) this.coverKey(label, key);
    }
    counts[index] = added.length;
  }

  private note(key: Key, value: Value, label: LabelId): void {
    this.usualLabel ??= label;
    if (label !== 0 || this.elementLabels !== undefined) {
      this.setLabel(key, label);
      this.label = this.table.contain(this.label, label);
    }
    if (value instanceof Wrapper) this.elementWrappers ??= Array.isArray(this.data) ? ([] as never) : byKey();
    if (this.elementWrappers) this.elementWrappers[key] = value instanceof Wrapper ? value : undefined;
  }

  private setLabel(key: Key, label: LabelId): void {
    this.elementLabels ??= UNIFORM;
    if (this.elementLabels === UNIFORM) {
      if (label === this.usualLabel) return;
      this.elementLabels = typeof key === 'number' ? (Array(key).fill(this.usualLabel) as never) : byKey();
    }
    this.elementLabels[key] = label;
  }
}

export function arrayOf(table: LabelTable, items: readonly Labelled[]): Labelled {
  const draft = new Draft(table, []);
  for (const { value, label } of items) draft.push(value, label);
  return draft.finish();
}

/** The array of the items at these positions. */
export function itemsAt(table: LabelTable, array: Labelled, positions: readonly number[]): Labelled {
  const { value, label } = array;
  const own = value instanceof Wrapper ? value : undefined;
  const items = dataOf(value) as Data[];
  if (!hasElements(value) && !own?.standing && label >= 0)
    return { value: positions.map((at) => items[at] ?? null), label };
  const draft = new Draft(table, []);
  const each = uniformLabel(table, array);
  if (each === undefined || own?.standing || positions.length === 0) {
    for (const at of positions) draft.push(elementValue(value, at), presentLabel(table, value, label, at));
    return draft.finish();
  }
  draft.data = positions.map((at) => items[at] ?? null);
  const wrappers = own?.elementWrappers;
  const picked = wrappers && positions.map((at) => wrappers[at]);
  if (picked?.some((wrapper) => wrapper !== undefined)) draft.elementWrappers = picked as never;
  if (each !== 0) draft.elementLabels = UNIFORM;
  draft.usualLabel = each;
  draft.label = table.contain(0, each);
  return draft.finish();
}

export function objectOf(table: LabelTable, entries: Iterable<readonly [string, Labelled]>): Labelled {
  const draft = new Draft(table, {});
  for (const [key, { value, label }] of entries) draft.put(key, value, label);
  return draft.finish();
}

export function covered(table: LabelTable, outer: LabelId, { value, label }: Labelled): Labelled {
  return { value, label: table.cover(outer, label) };
}

/** Labels that an `llm` call gains after its body has returned. One that coerces its result still does that last. */
export function coveredResult(table: LabelTable, outer: LabelId, result: Labelled, coerces = false): Labelled {
  const standing = coerces && outer !== 0 && result.value instanceof Wrapper ? result.value.standing : undefined;
  return standing?.cover?.(table, outer, result) ?? covered(table, outer, result);
}

/** Whether any of its elements has labels or a wrapper of its own. */
export const hasElements = (value: Value): value is Wrapper =>
  value instanceof Wrapper && (value.elementLabels ?? value.elementWrappers) !== undefined;

/** Whether it is, or has at any depth, a row or a field of one. */
export const holdsRows = (value: Value): boolean =>
  value instanceof Wrapper &&
  (value.standing !== undefined || Object.values(value.elementWrappers ?? {}).some(holdsRows));
