// What is in scope where a policy is built or put in force.

import { isContainer } from '../../base/data.ts';
import type { Fiber } from '../../core/fiber.ts';
import { Closure } from '../../core/module.ts';
import { framesOf } from '../../core/unwind.ts';
import { elementsOf, hasElements } from '../../values/containers.ts';
import type { LabelTable } from '../../values/labels/table.ts';
import { proofsOf } from '../../values/proof.ts';
import { dataOf, type Labelled } from '../../values/value.ts';
import { toolOf } from '../tools/tool.ts';

/** The file-level variables of the files that are running. */
export function variablesInScope(fiber: Fiber): (Labelled & { name: string })[] {
  const modules = new Set(framesOf(fiber).map(({ closure }) => closure.module));
  return [...modules].flatMap(({ cells }) => cells.filter(({ value }) => value !== undefined));
}

/** Those, and the parameters and locals of the functions that are running. */
function valuesInScope(fiber: Fiber): Labelled[] {
  const values: Labelled[] = variablesInScope(fiber);
  for (let each: Fiber | undefined = fiber; each; each = each.parent) {
    for (let slot = 0; slot < each.frame.top; slot++)
      values.push({ value: each.values[slot], label: each.labels[slot] });
  }
  return values;
}

/** The tools of every collection, and the functions that a variable is or holds, as an imported namespace does. */
export function toolsInScope(fiber: Fiber): Closure[] {
  const found = valuesInScope(fiber).flatMap(({ value }) => {
    const data = dataOf(value);
    return (isContainer(data) ? Object.values(data) : [data]).flatMap((each) =>
      each instanceof Closure ? each : (toolOf(each)?.closure ?? []),
    );
  });
  return [...new Set([...fiber.run.tools.map(({ closure }) => closure), ...found])];
}

/** Each value with proof that this is or holds. */
export function* provenIn(table: LabelTable, given: Labelled, seen = new Set<unknown>()): Generator<Labelled> {
  const { value, label } = given;
  const isProven = label < 0 && proofsOf(table, given).length > 0;
  if (!isContainer(dataOf(value))) {
    if (isProven) yield given;
  } else if ((isProven || hasElements(value)) && seen.size < seen.add(value).size) {
    for (const item of elementsOf(table, given)) yield* provenIn(table, item, seen);
  }
}

/** The proven values that the script holds, or has shown to a model. */
export function provenInScope(fiber: Fiber): Labelled[] {
  const shown = fiber.run.records?.handles.all.map(({ value }) => value) ?? [];
  const seen = new Set();
  return [...shown, ...valuesInScope(fiber)].flatMap((value) => [...provenIn(fiber.table, value, seen)]);
}
