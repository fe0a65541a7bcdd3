// Reading and filling a walk's context.

import { isDict } from '../base/data.ts';
import type { Fiber, Routine } from '../core/fiber.ts';
import { covered, Draft, element, entriesOf, surfaceLabel } from '../values/containers.ts';
import type { LabelTable } from '../values/labels/table.ts';
import { dataOf, type Labelled, unlabelled } from '../values/value.ts';
import { DATA, isTainted, tainted, without } from './common/taint.ts';
import { isSameData, readJson } from './common/text.ts';
import type { Assignment } from './settings.ts';
import type { Task, Walk } from './walk.ts';

/** By the header of a machine, its author's context. None of it has labels, so runs can share it. */
const LITERALS = new WeakMap<object, ReadonlyMap<string, Labelled>>();

const ABSENT = unlabelled(undefined);

/** A tool always gives text, so the fields of a JSON object are read from that too. */
function opened(item: Labelled): Labelled {
  const data = dataOf(item.value);
  const value = typeof data === 'string' && /^\s*\{/.test(data) ? readJson(data) : undefined;
  return value === undefined ? item : { value, label: item.label };
}

/** A missing value has the labels of the place where it would be. */
export function descend(table: LabelTable, root: Labelled | undefined, fields: string[]): Labelled {
  let found = root ?? ABSENT;
  for (const field of fields) {
    found = opened(found);
    const data = dataOf(found.value);
    if (!isDict(data) || !Object.hasOwn(data, field))
      return { value: undefined, label: surfaceLabel(table, found.value, found.label) };
    found = element(table, found, field);
  }
  return found;
}

export function readPath({ table, context }: Walk, path: string, locals?: Task['locals']): Labelled {
  if (!path.includes('.')) return locals?.get(path) ?? context.get(path) ?? ABSENT;
  const [root, ...fields] = path.split('.');
  return descend(table, locals?.get(root) ?? context.get(root), fields);
}

function withField(
  table: LabelTable,
  owner: Labelled | undefined,
  [field, ...rest]: string[],
  item: Labelled,
): Labelled {
  if (field === undefined) return item;
  const draft = owner && isDict(dataOf(owner.value)) ? Draft.copyOf(table, owner) : new Draft(table, {});
  const { value, label } = withField(table, descend(table, owner, [field]), rest, item);
  draft.put(field, value, label);
  return draft.finish();
}

/** Gives the key that it changed. */
export function assign({ table, context }: Walk, [path, item]: Assignment): string {
  const [root, ...fields] = path.split('.');
  context.set(root, withField(table, context.get(root), fields, item));
  return root;
}

export function letIn(walk: Walk, key: string): void {
  walk.context.set(key, tainted(walk.table, walk.context.get(key) as Labelled));
  walk.external.add(key);
}

/** Begins the context with the author's values, and gives a test of whether a key still has its own. */
function begin(walk: Walk): (key: string, item: Labelled) => boolean {
  const { header } = walk.machine;
  if (!LITERALS.has(header)) LITERALS.set(header, new Map(entriesOf(walk.table, unlabelled(readJson(header.context)))));
  const literals = LITERALS.get(header) as ReadonlyMap<string, Labelled>;
  literals.forEach((item, key) => void walk.context.set(key, item));
  return (key, { value }) => literals.has(key) && isSameData(dataOf(value), dataOf(literals.get(key)?.value));
}

export function fillFromCaller(fiber: Fiber, walk: Walk): Routine<void> | void {
  const { table, context, machineRun } = walk;
  const { input, assignments, trustedKeys, isScripted } = machineRun.settings;
  const isLiteral = begin(walk);
  if (input) for (const [key, item] of input) context.set(key, item);
  if (assignments) for (const assignment of assignments) assign(walk, assignment);
  const admit = (): void =>
    context.forEach((item, key) => {
      machineRun.see(fiber, item.label);
      const isVouchedFor = trustedKeys?.includes(key) && !table.has(item.label, 'untrusted');
      if (!isLiteral(key, item) && !isVouchedFor) letIn(walk, key);
    });
  if (isScripted || !(context.has('today') || context.has('now'))) return admit();
  const clocks = ['today', 'now'].filter((key) => {
    const item = context.get(key);
    return item && isLiteral(key, item) && (dataOf(item.value) ?? '') === '';
  });
  return clocks.length === 0 ? admit() : setClocks(fiber, walk, clocks, admit);
}

function* setClocks(fiber: Fiber, { context }: Walk, keys: string[], then: () => void): Routine<void> {
  const time = yield* fiber.ask({ kind: 'localTime' });
  for (const key of keys) context.set(key, unlabelled(key === 'today' ? time.slice(0, 10) : time));
  then();
}

/** The calling author's own text stays clean. */
export function fillFromParent(walk: Walk, input: Labelled): void {
  const { table, context } = walk;
  const isLiteral = begin(walk);
  for (const [key, item] of isDict(dataOf(input.value)) ? entriesOf(table, input) : []) {
    context.set(key, isLiteral(key, item) ? without(table, item, [DATA]) : item);
    if (!isLiteral(key, item) && isTainted(table, item)) letIn(walk, key);
  }
}

export function accumulate({ table, context }: Walk, key: string, output: Labelled): void {
  const earlier = context.get(key);
  const isList = earlier && Array.isArray(dataOf(earlier.value));
  const list = isList ? Draft.copyOf(table, earlier) : new Draft(table, []);
  if (earlier && !isList) list.push(earlier.value, earlier.label);
  list.push(output.value, output.label);
  context.set(key, covered(table, table.of([DATA]), list.finish()));
}
