import { type Dict, isDict } from '../../base/data.ts';
import { MlldError } from '../../base/errors.ts';
import type { Fiber, Routine } from '../../core/fiber.ts';
import type { Service } from '../../ops/models/providers.ts';
import { element, elementValue } from '../../values/containers.ts';
import type { LabelTable } from '../../values/labels/table.ts';
import { dataOf, type Labelled, type Value } from '../../values/value.ts';

/** A null workspace means that the file tools are switched off. */
export type ToolSettings = { workspace: string | null; canWrite: boolean; search: Service | null; config?: string };

/** Gives the payload of an observation. */
export type Observer = (fiber: Fiber, input: Labelled, settings: ToolSettings) => Routine<Labelled>;

export class ToolFailure extends MlldError {
  /** `isUnbound`: there is nothing behind the tool. */
  constructor(
    message: string,
    readonly payload: Dict = {},
    readonly isUnbound = false,
  ) {
    super('TOOL_FAILED', message);
  }
}

/** A field that is missing is empty text, as a missing value is in any input. */
export function field(table: LabelTable, input: Labelled, key: string): Labelled {
  const data = dataOf(input.value);
  return isDict(data) && Object.hasOwn(data, key)
    ? element(table, input, key)
    : { value: '', label: table.whole(input.label) };
}

export function fieldValue(input: Value, key: string): Value {
  const data = dataOf(input);
  return isDict(data) && Object.hasOwn(data, key) ? elementValue(input, key) : '';
}

/** A whole number, or the text of one, brought within its range. */
export function countIn(table: LabelTable, input: Labelled, key: string, most: number): number | undefined {
  const data = dataOf(field(table, input, key).value);
  if (data === '') return undefined;
  if (!/^-?\d+$/.test(String(data).trim())) throw new ToolFailure(`${key} must be a whole number`);
  return Math.min(Math.max(Number(data), 1), most);
}
