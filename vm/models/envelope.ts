// An `llm` function may return `{ value, _mlld: { sessionId, provider } }`. Its caller gets the value, with the rest in `.mx`.
import type { LabelTable } from '../labels/table.ts';
import { readKey } from '../values/access.ts';
import { covered } from '../values/containers.ts';
import { Box, dataOf, getKey, isDict, type Labelled } from '../values/value.ts';

const FACTS = ['sessionId', 'provider'];

export function unwrapped(table: LabelTable, result: Labelled): Labelled {
  const data = dataOf(result.value);
  const about = isDict(data) && Object.hasOwn(data, 'value') && getKey(data, '_mlld');
  if (!isDict(about)) return result;
  const inner = readKey(table, result, 'value');
  const own = inner.value instanceof Box ? inner.value.origin : undefined;
  const facts = { ...own?.facts, ...Object.fromEntries(FACTS.map((key) => [key, () => getKey(about, key)])) };
  const value = inner.value === null ? null : Box.withOrigin(inner.value, { ...own, facts });
  return covered(table, table.join(readKey(table, result, '_mlld').label, 0), { value, label: inner.label });
}
