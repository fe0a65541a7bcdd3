// The built-in tools that look at the world. What goes wrong in one is an observation for the machine to read, not a halt.

import { type Dict, isDict } from '../../base/data.ts';
import { MlldError } from '../../base/errors.ts';
import { entering } from '../../core/entering.ts';
import type { Fiber, Routine } from '../../core/fiber.ts';
import { Denial } from '../../gate/denial.ts';
import { dataOf, type Labelled } from '../../values/value.ts';
import { jsonText } from '../common/text.ts';
import { listFiles, readFile, writeFile } from './files.ts';
import { search } from './search.ts';
import { type Observer, ToolFailure, type ToolSettings } from './tool.ts';

/** Each tool, and its payload when it fails. */
const OBSERVERS: Readonly<Record<string, [Observer, Dict]>> = {
  search: [search, { results: [] }],
  list_files: [listFiles, { entries: [], count: 0, truncated: false }],
  read_file: [readFile, { content: '', bytes: 0, truncated: false }],
  write_file: [writeFile, { bytes: 0, written: false }],
};

export function* runObserver(fiber: Fiber, name: string, input: Labelled, settings: Labelled): Routine<Labelled> {
  const { table } = fiber;
  const [observe, nothing] = OBSERVERS[name];
  const observation = (payload: Dict, label: number, error?: MlldError): Labelled => {
    const stub = error instanceof ToolFailure && error.isUnbound;
    const retryable = error?.code === 'SERVICE_BUSY';
    const status = error ? 'error' : 'ok';
    const value = jsonText({
      tool: name,
      stub,
      error: error?.message ?? null,
      status,
      retryable,
      untrusted: true,
      ...payload,
    });
    return { value, label: table.join(table.inherit(table.join(input.label, label)), entering(fiber, ['untrusted'])) };
  };
  try {
    const { value, label } = yield* observe(fiber, input, dataOf(settings.value) as ToolSettings);
    const payload = dataOf(value);
    // A guard may have replaced it.
    return observation(isDict(payload) ? payload : { content: payload }, label);
  } catch (error) {
    if (!(error instanceof MlldError) || error instanceof Denial || error.details.fatal) throw error;
    return observation({ ...nothing, ...(error instanceof ToolFailure && error.payload) }, error.label, error);
  }
}
