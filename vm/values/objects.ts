// Object literals. Those that one literal makes nearly always have like labels, so they share one description of them.
import { type Dict, setKey } from '../base/data.ts';
import { byKey, objectOf } from './containers.ts';
import type { LabelId, LabelTable } from './labels/table.ts';
import { type Labelled, type Value, Wrapper } from './value.ts';

/** The labels of the last object that a literal made. */
export class Layout {
  /** Those that the fields were given. */
  given: LabelId[] = [];
  label: LabelId = 0;
  elementLabels: Wrapper['elementLabels'] = undefined;
  usualLabel: LabelId | undefined = undefined;

  wrap(data: Dict, wrappers?: Wrapper['elementWrappers']): Value {
    if (this.elementLabels === undefined && wrappers === undefined) return data;
    const value = new Wrapper(data);
    value.elementLabels = this.elementLabels;
    value.usualLabel = this.usualLabel;
    value.elementWrappers = wrappers;
    return value;
  }
}

export function layoutOf({ layouts }: LabelTable, keys: readonly string[]): Layout {
  let layout = layouts.get(keys);
  if (layout === undefined) layouts.set(keys, (layout = new Layout()));
  return layout;
}

function fits({ given }: Layout, fields: readonly Labelled[]): boolean {
  for (let at = 0; at < fields.length; at++) if (fields[at].label !== given[at]) return false;
  return true;
}

function layOut(table: LabelTable, layout: Layout, keys: readonly string[], fields: readonly Labelled[]): Labelled {
  const made = objectOf(
    table,
    fields.map((field, at) => [keys[at], field]),
  );
  const own = made.value instanceof Wrapper ? made.value : undefined;
  layout.given = fields.map(({ label }) => label);
  layout.label = made.label;
  layout.elementLabels = own?.elementLabels;
  layout.usualLabel = own?.usualLabel;
  return made;
}

export function objectLiteral(table: LabelTable, keys: readonly string[], fields: readonly Labelled[]): Labelled {
  const layout = layoutOf(table, keys);
  if (!fits(layout, fields)) return layOut(table, layout, keys, fields);
  const data: Dict = {};
  let wrappers: Wrapper['elementWrappers'];
  for (let at = 0; at < fields.length; at++) {
    const { value } = fields[at];
    const wrapper = value instanceof Wrapper ? value : undefined;
    setKey(data, keys[at], (wrapper ? wrapper.data : value) ?? null);
    if (wrapper || wrappers) (wrappers ??= byKey())[keys[at]] = wrapper;
  }
  return { value: layout.wrap(data, wrappers), label: layout.label };
}
