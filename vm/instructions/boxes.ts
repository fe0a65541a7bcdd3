import type { Context } from '../context.ts';
import { MlldError } from '../errors.ts';
import type { Fiber, Routine } from '../fiber.ts';
import type { Labelled } from '../values/value.ts';
import type { Instructions } from './instruction.ts';

/** Makes the context of a box inside the current one. It is not yet in force. */
export function* openBox(_fiber: Fiber, _config: Labelled, _changes: Labelled): Routine<Context> {
  throw new MlldError('BOX', 'This build has no boxes', { fatal: true });
}

export const boxes: Instructions = {};
