// `->`: what a tool tells the model that called it, in place of its result.

import { Context } from '../../core/context.ts';
import type { Fiber } from '../../core/fiber.ts';
import type { Instructions } from '../../core/instruction.ts';
import type { Closure } from '../../core/module.ts';
import { framesOf } from '../../core/unwind.ts';
import { conditionsOfWrite } from '../../gate/enforcement.ts';
import { arrayOf, covered } from '../../values/containers.ts';
import { type Labelled, NULL } from '../../values/value.ts';

const openCalls = (fiber: Fiber): number => framesOf(fiber).filter(({ isCall }) => isCall).length;

/** The context of a call from outside, of a function that has a `->`. */
export class Replies extends Context {
  values: Labelled[] = [];
  /** How many calls are open around it. */
  readonly depth: number;
  /** The labels of the caller, who can learn nothing from a choice made on them. */
  readonly caller: Labelled;

  constructor(
    private readonly fiber: Fiber,
    readonly callee: Closure,
  ) {
    super(fiber.context);
    this.depth = openCalls(fiber);
    this.caller = { value: null, label: fiber.conditions };
  }

  get result(): Labelled {
    const { values } = this;
    if (values.length === 0 && this.callee.prototype.replies === 'one') return NULL;
    return values.length === 1 ? values[0] : arrayOf(this.fiber.table, values);
  }
}

/** Those of the call from outside, if that is of `callee` and `inside` calls have been opened since. */
function repliesOf(fiber: Fiber, callee: Closure, inside: number): Replies | undefined {
  const replies = fiber.context.nearest((each) => (each instanceof Replies ? each : undefined));
  return replies?.callee === callee && openCalls(fiber) === replies.depth + inside ? replies : undefined;
}

/** A guard may have the function run again, and then only its last run counts. */
export function beginReplies(fiber: Fiber, callee: Closure): void {
  const replies = repliesOf(fiber, callee, 0);
  if (replies) replies.values = [];
}

export const replying = {
  Reply(fiber, value) {
    const replies = repliesOf(fiber, fiber.frame.closure, 1);
    replies?.values.push(covered(fiber.table, conditionsOfWrite(fiber, replies.caller, '->', 'its caller'), value));
    return undefined;
  },
} satisfies Instructions;
