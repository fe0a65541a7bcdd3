import type { Fiber, Routine } from '../fiber.ts';
import type { Instructions } from '../instructions/instruction.ts';
import type { Closure } from '../module.ts';
import type { Data, Labelled } from '../values/value.ts';

/** One call of an `llm` function, as checkpoints see it. */
export class CheckpointedCall {
  /** `@mx.checkpoint` */
  facts: Data = null;

  constructor(
    readonly fiber: Fiber,
    readonly callee: Closure,
    readonly inputs: Labelled[],
  ) {}

  /** Gives the stored result, if there is one to use. */
  *lookUp(): Routine<Labelled | undefined> {
    return undefined;
  }

  *store(_result: Labelled): Routine<void> {}
}

export const checkpoints: Instructions = {};
