// A value as a later run can read it: with its own text and `.mx`, and with the labels of each element by name.

import type { Data, Dict } from '../../base/data.ts';
import { onFirstUse } from '../../base/libraries.ts';
import { writable } from '../../base/size.ts';
import { keysOf, ownLabel } from '../../values/containers.ts';
import { trailEntry } from '../../values/labels/names.ts';
import type { LabelId, LabelTable } from '../../values/labels/table.ts';
import { hasOwnText, textOf } from '../../values/text.ts';
import { dataOf, type Key, type Labelled, type Standing, Wrapper } from '../../values/value.ts';
import type { Registry } from '../records/registry.ts';
import type { StoredRecords, StoredStanding } from '../records/stored.ts';
import { fromJson, type Json, toJson } from './json.ts';

const rows = onFirstUse(() => import('../records/stored.ts'));

interface StoredLabels {
  whole: readonly string[];
  /** Those that only some of its elements have. */
  inside: readonly string[];
  sources: string[];
  tools: string[];
}

/** The keys are those of the stored format, in which `facts` is `.mx` and a box is a wrapper. */
interface StoredWrapper {
  text?: string;
  display?: string;
  facts?: Json;
  conversation?: { messages: Json; labels: readonly string[] };
  isFile?: boolean;
  kept?: boolean;
  standing?: StoredStanding<Json>;
  shape?: StoredLabels;
  elementLabels?: [Key, StoredLabels][];
  elementBoxes?: [Key, StoredWrapper][];
}

export interface StoredValue {
  data: Json;
  labels: StoredLabels;
  box?: StoredWrapper;
  records?: StoredRecords;
}

/** By the list of its names, which is one object for each id of each table. */
const STORED = new WeakMap<readonly string[], StoredLabels>();

/** Where a label entered is left out: it is a place in a script that may have changed since. */
function storeLabels(table: LabelTable, label: LabelId): StoredLabels {
  const names = table.names(label);
  let stored = STORED.get(names);
  if (!stored) {
    const whole = table.names(table.whole(label));
    const inside = names.filter((name) => !whole.includes(name));
    stored = { whole, inside, sources: table.trailOf(label, 'source'), tools: table.trailOf(label, 'tool') };
    STORED.set(names, stored);
  }
  return stored;
}

function restoreLabels(table: LabelTable, { whole, inside, sources, tools }: StoredLabels): LabelId {
  const trail = [
    ...sources.map((text) => trailEntry('source', text)),
    ...tools.map((text) => trailEntry('tool', text)),
  ];
  return table.contain(table.of([...whole, ...trail]), table.of(inside));
}

function storeWrapper(table: LabelTable, wrapper: Wrapper, records: StoredRecords): StoredWrapper {
  const { origin, elementLabels, elementWrappers: elementBoxes, shape, standing } = wrapper;
  const keys = (elementLabels ?? elementBoxes) ? keysOf(wrapper) : [];
  const facts = origin?.meta && Object.entries(origin.meta).map(([key, fact]) => [key, fact()]);
  return {
    text: hasOwnText(wrapper) ? textOf(wrapper) : undefined,
    display: origin?.display?.(),
    facts: facts && toJson(Object.fromEntries(facts)),
    conversation: origin?.conversation && { ...origin.conversation, messages: toJson(origin.conversation.messages) },
    isFile: origin?.isFile,
    kept: origin?.kept,
    standing: standing && rows().storeStanding(table, standing, records, toJson),
    shape: shape === 0 ? undefined : storeLabels(table, shape),
    elementLabels: elementLabels && keys.map((key) => [key, storeLabels(table, ownLabel(wrapper, key))]),
    elementBoxes:
      elementBoxes &&
      keys.flatMap((key) => {
        const element = elementBoxes[key];
        return element ? [[key, storeWrapper(table, element, records)]] : [];
      }),
  };
}

function restoreWrapper(
  table: LabelTable,
  data: Data,
  stored: StoredWrapper,
  restoreStanding?: (standing: StoredStanding<Json>) => Standing,
): Wrapper {
  const { text, display, facts, conversation, isFile, kept, shape, elementLabels, elementBoxes } = stored;
  const thunks = facts && Object.entries(fromJson(facts) as Dict).map(([key, fact]) => [key, () => fact]);
  const wrapper = new Wrapper(data, text, {
    meta: thunks ? Object.fromEntries(thunks) : undefined,
    display: display === undefined ? undefined : () => display,
    conversation: conversation && { ...conversation, messages: fromJson(conversation.messages) as Data[] },
    isFile,
    kept,
  });
  const byKey = <From, To>(elements: [Key, From][], restore: (element: From, key: Key) => To): Record<Key, To> => {
    const restored = Array.isArray(data) ? [] : Object.create(null);
    for (const [key, element] of elements) restored[key] = restore(element, key);
    return restored;
  };
  wrapper.standing = stored.standing && restoreStanding?.(stored.standing);
  wrapper.shape = shape ? restoreLabels(table, shape) : 0;
  wrapper.elementLabels = elementLabels && byKey(elementLabels, (labels) => restoreLabels(table, labels));
  wrapper.elementWrappers =
    elementBoxes &&
    byKey(elementBoxes, (each, key) => restoreWrapper(table, (data as Dict)[key], each, restoreStanding));
  return wrapper;
}

/** Throws NotData for a value that lives only in its own run, such as a function. */
export function storeValue(table: LabelTable, { value, label }: Labelled): StoredValue {
  const records: StoredRecords = {};
  const box = value instanceof Wrapper ? storeWrapper(table, value, records) : undefined;
  const stored = { data: toJson(writable(dataOf(value))), labels: storeLabels(table, label), box };
  return box && Object.keys(records).length > 0 ? { ...stored, records } : stored;
}

export function restoreValue(table: LabelTable, stored: StoredValue, registry?: Registry): Labelled {
  const restoreStanding = stored.records && rows().standingRestorer(table, stored.records, registry, fromJson);
  const data = fromJson(stored.data);
  return {
    value: stored.box ? restoreWrapper(table, data, stored.box, restoreStanding) : data,
    label: restoreLabels(table, stored.labels),
  };
}
