// Opening loops and options, and leaving by signal or failure.

import { isContainer, typeOf } from '../../base/data.ts';
import { fromData, MlldError } from '../../base/errors.ts';
import { onFirstUse } from '../../base/libraries.ts';
import type { SignalKind } from '../../bytecode/operands.ts';
import { type Context, Iteration, Loop } from '../../core/context.ts';
import type { Fiber, Routine } from '../../core/fiber.ts';
import type { Frame } from '../../core/frame.ts';
import type { Instructions } from '../../core/instruction.ts';
import { surfaceLabel, uniformLabel } from '../../values/containers.ts';
import { toMilliseconds, toNumber } from '../../values/operators.ts';
import { compactJson, displayOf, parseIfContainer } from '../../values/text.ts';
import { current, dataOf, type Labelled, Signal, unlabelled } from '../../values/value.ts';

const hooks = onFirstUse(() => import('../../gate/hooks.ts'));

/** Failures that no `try` and no parallel loop may swallow. */
const FATAL_CODES = ['BAIL', 'PARALLEL_MUTATION'];

function open(fiber: Fiber, context: Context, condition: number): Labelled {
  fiber.frame.choice = fiber.table.join(fiber.frame.choice, condition);
  fiber.context = context;
  return unlabelled(context);
}

function* nextItem(fiber: Fiber, frame: Frame, iteration: Iteration, body: number): Routine<Labelled | undefined> {
  const { table } = fiber;
  if (iteration.index < 0) yield* hooks().loopHooks(fiber, 'for', 'before', iteration.source);
  else yield* hooks().loopHooks(fiber, 'for:iteration', 'after', iteration.item(table));
  if (iteration.index + 1 >= iteration.total) {
    yield* hooks().loopHooks(fiber, 'for', 'after', iteration.source);
    return undefined;
  }
  iteration.index++;
  yield* hooks().loopHooks(fiber, 'for:iteration', 'before', iteration.item(table));
  frame.next = body;
  return iteration.item(table);
}

function* nextPass(fiber: Fiber, frame: Frame, loop: Loop, body: number): Routine<undefined> {
  const state = { value: loop.input, label: loop.inputLabel };
  fiber.ticks--;
  if (loop.iteration > 0) yield* hooks().loopHooks(fiber, 'loop', 'after', state);
  if (loop.iteration >= loop.limit) return undefined;
  loop.iteration++;
  yield* hooks().loopHooks(fiber, 'loop', 'before', state);
  frame.next = body;
  return undefined;
}

const howToParse = (text: string): string =>
  parseIfContainer(text) === text
    ? 'Parse it first: @value | @parse.csv for a table, @parse.yaml for YAML, or @parse.fromlist for lines'
    : 'This is text that holds JSON. Parse it first: @value | @parse';

export const control = {
  ForOpen(fiber, given) {
    const source = current(fiber, given);
    const data = dataOf(source.value);
    if (!isContainer(data)) {
      throw new MlldError('TYPE', `Type mismatch: for expects an array or an object, got ${typeOf(data)}`, {
        hint: typeof data === 'string' ? howToParse(data) : undefined,
      });
    }
    const keys = Array.isArray(data) ? undefined : Object.keys(data);
    const iteration = new Iteration(fiber.context, source, keys, uniformLabel(fiber.table, source));
    return open(fiber, iteration, surfaceLabel(fiber.table, source.value, source.label));
  },

  ForKey: (fiber, register, asIndex) => (fiber.get(register).value as Iteration).position(fiber.table, asIndex === 1),

  LoopOpen(fiber, { value, label }, kind) {
    const limit = dataOf(value) === 'endless' ? Number.POSITIVE_INFINITY : toNumber(value);
    if (!(limit >= 0) || typeOf(value) === 'null') {
      throw new MlldError('TYPE', `${kind} limit expects a number, got ${fromData(compactJson(dataOf(value)))}`);
    }
    return open(fiber, new Loop(fiber.context, kind, Math.floor(limit)), label);
  },

  // The interpreter runs these two itself, unless there are hooks on loops.
  ForNext: (fiber, register, body) => nextItem(fiber, fiber.frame, fiber.get(register).value as Iteration, body),
  LoopNext: (fiber, register, body) => nextPass(fiber, fiber.frame, fiber.get(register).value as Loop, body),

  Sleep: (fiber, { value }) => fiber.ask({ kind: 'sleep', milliseconds: toMilliseconds(value, 'The pace') }),

  Signal({ frame: { closure, pc } }, kind, { value, label }) {
    return { value: new Signal(kind as SignalKind, value, { closure, pc }), label };
  },

  Fail(_, code, { value }) {
    throw new MlldError(code, fromData(displayOf(value)), { fatal: FATAL_CODES.includes(code) });
  },
} satisfies Instructions;
