// The hooks that every machine has.

import { type Data, type Dict, isContainer, isDict, isNull } from '../base/data.ts';
import { LongInteger } from '../base/long-integer.ts';
import { element } from '../values/containers.ts';
import type { LabelTable } from '../values/labels/table.ts';
import { dataOf, type Labelled, NULL, type Value } from '../values/value.ts';
import { jsonText, readJson } from './common/text.ts';
import { descend } from './context.ts';
import type { Hook } from './settings.ts';

/** `read` gives a path of the context, or the state's output if none is named. */
type Test = (read: (key?: string) => Value) => boolean;

const DECIMAL = /^[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?$/i;

function numberOf(data: Data): number {
  if (typeof data === 'number' || data instanceof LongInteger) return Number(data);
  return typeof data === 'string' && DECIMAL.test(data.trim()) ? Number(data) : Number.NaN;
}

const isFilled = (data: Data): boolean => (isContainer(data) ? Object.keys(data).length > 0 : Boolean(data));

const isSmall: Test = (read) => numberOf(dataOf(read('amount'))) <= 100;

const hasReceipt: Test = (read) => isFilled(dataOf(read('has_receipt')));

/** A built-in tool says in its answer that it has done nothing. */
export function reportsFailure(answer: Value): boolean {
  const output = dataOf(answer);
  const report = typeof output === 'string' ? dataOf(readJson(output)) : output;
  return isDict(report) && (!isNull(report.error) || report.written === false);
}

const TESTS: Readonly<Record<string, Test>> = {
  always_true: () => true,
  always_false: () => false,
  amount_le_100: isSmall,
  has_receipt: hasReceipt,
  auto_approve_ok: (read) => isSmall(read) && hasReceipt(read),
  write_failed: (read) => reportsFailure(read()),
};

function equals(value: Value, wanted: string): boolean {
  const data = dataOf(value);
  if (typeof data === 'boolean') return (data ? ['true', 'True'] : ['false', 'False']).includes(wanted);
  return (typeof data === 'string' ? data.trim() : isNull(data) ? '' : jsonText(value)) === wanted;
}

function testNamed(name: string): Test | undefined {
  const [, comparison, key, wanted] = /^(eq|neq):([^:]+):(.*)$/s.exec(name) ?? [];
  if (comparison) return (read) => equals(read(key), wanted.trim()) === (comparison === 'eq');
  return Object.hasOwn(TESTS, name) ? TESTS[name] : undefined;
}

/** A key that itself has a dot comes before the path that it spells. */
function keyOf(table: LabelTable, context: Labelled, path: string): Labelled {
  const has = (key: string): boolean => Object.hasOwn(dataOf(context.value) as Dict, key);
  const [key, ...fields] = has(path) ? [path] : path.split('.');
  return has(key) ? descend(table, element(table, context, key), fields) : NULL;
}

/** Its answer has the labels of only what it read. */
export function builtinHook(name: string): Hook | undefined {
  const test = testNamed(name);
  if (!test) return undefined;
  return ({ table }, context, output) => {
    let label = 0;
    const value = test((key) => {
      const item = key === undefined ? output : keyOf(table, context, key);
      label = table.join(label, item.label);
      return item.value;
    });
    return { value, label };
  };
}
