// A machine's taint, as labels.
import { REDACTED } from '../../base/errors.ts';
import { onFirstUse } from '../../base/libraries.ts';
import { covered } from '../../values/containers.ts';
import type { LabelId, LabelTable } from '../../values/labels/table.ts';
import { type Labelled, Wrapper } from '../../values/value.ts';

const changes = onFirstUse(() => import('../../gate/label-changes.ts'));

/** Not the author's own text, so a prompt fences it. */
export const DATA = 'mk:data';

/** On the input of a tool that a model's verdict over outside data led to. */
export const DECISION = 'mk:decision';

/** These mean something only inside a machine. */
export const OWN_LABELS = [DATA, DECISION, 'op:generate', 'op:judge'];

export const isTainted = (table: LabelTable, { label }: { label: LabelId }): boolean => table.has(label, DATA);

const AS_DATA = [DATA];

export const tainted = (table: LabelTable, item: Labelled): Labelled => covered(table, table.of(AS_DATA), item);

export function without(table: LabelTable, item: Labelled, remove: string[]): Labelled {
  if (!(item.value instanceof Wrapper)) return { value: item.value, label: table.without(item.label, remove) };
  if (!remove.some((name) => table.has(item.label, name))) return item;
  return changes().applyChange(table, item, { add: [], remove, bless: false, clear: false });
}

/** Text as a trace may show it. */
export const shown = (table: LabelTable, text: string, label: LabelId): string =>
  table.has(label, 'secret') ? REDACTED : text;
