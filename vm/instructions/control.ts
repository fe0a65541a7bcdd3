// Opening loops and options, and leaving by signal or failure.
import type { SignalKind } from '../bytecode/operands.ts';
import { Context, Iteration, Loop } from '../context.ts';
import { fromData, MlldError } from '../errors.ts';
import type { Fiber } from '../fiber.ts';
import type { Pipeline } from '../pipeline.ts';
import { entriesOf, surfaceLabel } from '../values/containers.ts';
import { toMilliseconds, toNumber } from '../values/operators.ts';
import { displayOf, parseIfContainer } from '../values/text.ts';
import { dataOf, isContainer, type Labelled, Signal, typeOf, unlabelled } from '../values/value.ts';
import type { Instructions } from './instruction.ts';

/** Failures that no `try` and no parallel loop may swallow. */
const FATAL_CODES = ['BAIL', 'PARALLEL_MUTATION'];

function open(fiber: Fiber, context: Context, condition: number): Labelled {
  fiber.frame.choice = fiber.table.join(fiber.frame.choice, condition);
  fiber.context = context;
  return unlabelled(context);
}

export const control: Instructions = {
  ForOpen(fiber, source) {
    const data = dataOf(source.value);
    if (!isContainer(data)) {
      const holdsJson = typeof data === 'string' && parseIfContainer(data) !== data;
      throw new MlldError('TYPE', `Type mismatch: for expects an array or an object, got ${typeOf(data)}`, {
        hint: holdsJson ? 'This is text that holds JSON. Parse it first: @value | @parse' : undefined,
      });
    }
    const iteration = new Iteration(fiber.context, source, Array.isArray(data) ? undefined : Object.keys(data));
    return open(fiber, iteration, surfaceLabel(fiber.table, source.value, source.label));
  },

  ForKey: (fiber, register, asIndex) => (fiber.get(register).value as Iteration).position(fiber.table, asIndex === 1),

  LoopOpen(fiber, { value, label }, kind) {
    const limit = dataOf(value) === 'endless' ? Number.POSITIVE_INFINITY : toNumber(value);
    if (!(limit >= 0) || typeOf(value) === 'null') {
      throw new MlldError('TYPE', `${kind} limit expects a number, got ${fromData(JSON.stringify(dataOf(value)))}`);
    }
    return open(fiber, new Loop(fiber.context, kind, Math.floor(limit)), label);
  },

  With(fiber, options) {
    const context = new Context(fiber.context);
    context.options = { ...context.options, ...Object.fromEntries(entriesOf(fiber.table, options)) };
    return unlabelled(context);
  },

  Retry(fiber, register, hint) {
    (fiber.get(register).value as Pipeline).retry(hint);
    return undefined;
  },

  Sleep: (fiber, { value }) => fiber.ask({ kind: 'sleep', milliseconds: toMilliseconds(value, 'The pace') }),

  Signal({ frame: { closure, pc } }, kind, { value, label }) {
    return { value: new Signal(kind as SignalKind, value, { closure, pc }), label };
  },

  Fail(_, code, { value }) {
    throw new MlldError(code, fromData(displayOf(value)), { fatal: FATAL_CODES.includes(code) });
  },
};
