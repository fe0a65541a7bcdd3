// Instructions that run a stretch of their own function on other fibers.

import { isNull } from '../../base/data.ts';
import { fromData, MlldError } from '../../base/errors.ts';
import { MAX_WARNINGS_OF_A_LOOP, PRINT_TICKS } from '../../base/limits.ts';
import { Passes } from '../../bytecode/operands.ts';
import { Context, type Iteration } from '../../core/context.ts';
import type { Fiber, Outcome, Routine } from '../../core/fiber.ts';
import type { Frame } from '../../core/frame.ts';
import type { Instructions } from '../../core/instruction.ts';
import { WATCHES_LOOPS } from '../../core/scope.ts';
import { straySignal } from '../../core/unwind.ts';
import { type LoopEvent, loopHooks } from '../../gate/hooks.ts';
import { printAside } from '../../gate/printing.ts';
import { arrayOf, Draft, objectOf } from '../../values/containers.ts';
import { toMilliseconds, toNumber } from '../../values/operators.ts';
import { counted, parseIfContainer, textOf } from '../../values/text.ts';
import { dataOf, type Labelled, NULL, Signal, unlabelled, Wrapper } from '../../values/value.ts';

/** The instructions after the current one, up to `end`, as something that another fiber can run. */
class Stretch {
  private readonly frame: Frame;
  private readonly start: number;

  constructor(
    private readonly parent: Fiber,
    end: number,
  ) {
    this.frame = parent.frame;
    this.start = this.frame.next;
    this.frame.next = end;
  }

  /** Runs it in `context`, on a copy of the function's registers, after `prepare` has set some of them. */
  *runOn(child: Fiber, context: Context, prepare?: () => void): Routine<Labelled> {
    const { closure, base, top, isStage } = this.frame;
    child.reserve(top - base);
    for (let slot = base; slot < top; slot++) {
      child.values[slot - base] = this.parent.values[slot];
      child.labels[slot - base] = this.parent.labels[slot];
    }
    const frame = child.push(closure, this.start, top - base);
    // Its handlers count contexts from the function's own.
    frame.context = this.frame.context;
    frame.isStage = isStage;
    child.context = context;
    prepare?.();
    child.endsOnError = true;
    const result = (yield) as Labelled;
    child.endsOnError = false;
    return result;
  }
}

function capOf(fiber: Fiber, { value }: Labelled): number {
  if (isNull(dataOf(value))) return fiber.run.parallelLimit;
  const cap = toNumber(value);
  if (cap >= 1) return Math.floor(cap);
  throw new MlldError('TYPE', `parallel expects a cap of 1 or more, got ${fromData(textOf(value))}`);
}

/** How far some work has got. */
export interface Counts {
  done: number;
  failed: number;
  total: number;
}

/** One `for parallel` or `||` group. Only the running passes have fibers. */
class ParallelLoop {
  private readonly running = new Set<Fiber>();
  private readonly outcomes: Outcome[] = [];
  private fatal: MlldError | undefined;
  /** The first pass that said `done`. */
  private lastIndex = Number.POSITIVE_INFINITY;
  private heldBack = 0;
  private readonly counts: Counts;
  private isWaitingForPass = false;

  /** `groupInput` is undefined for a `for`. */
  constructor(
    private readonly fiber: Fiber,
    private readonly iteration: Iteration,
    private readonly groupInput: Labelled | undefined,
    private readonly stopsAtFailure: boolean,
  ) {
    this.counts = { done: 0, failed: 0, total: iteration.total };
  }

  *run(cap: number, pace: number, pass: (child: Fiber, index: number) => Routine<Labelled>): Routine<Labelled> {
    const onEnd = this.groupInput ? undefined : this.fiber.run.options.onParallel?.(this.counts, this.fiber.run);
    try {
      for (let index = 0; index < this.iteration.total; index++) {
        if (this.running.size >= cap || this.fatal) yield* this.untilFewerThan(cap);
        if (pace > 0 && index > 0) yield* this.fiber.ask({ kind: 'sleep', milliseconds: pace });
        if (this.fatal || this.lastIndex < index) break;
        const child = this.fiber.spawn(
          (fresh) => pass(fresh, index),
          (outcome) => this.settle(child, index, outcome),
        );
        child.wantsStacks = this.counts.failed < MAX_WARNINGS_OF_A_LOOP;
        this.running.add(child);
      }
      yield* this.untilFewerThan(1);
    } finally {
      onEnd?.();
      for (const child of this.running) child.cancel();
    }
    return yield* this.gather();
  }

  private *untilFewerThan(cap: number): Routine<void> {
    this.isWaitingForPass = true;
    while (this.running.size >= cap && !this.fatal) yield* this.fiber.wait();
    this.isWaitingForPass = false;
    if (this.fatal) throw this.fatal;
  }

  private settle(child: Fiber, index: number, outcome: Outcome): void {
    this.running.delete(child);
    this.outcomes[index] = outcome;
    this.counts.done++;
    if ('error' in outcome) this.counts.failed++;
    this.heldBack = child.table.join(this.heldBack, child.frame.heldBack);
    const signal = 'result' in outcome && outcome.result.value instanceof Signal ? outcome.result.value : undefined;
    if ('error' in outcome && outcome.error.details.fatal) this.fatal ??= outcome.error;
    else if ('error' in outcome && this.stopsAtFailure) this.stop(outcome.error);
    else if (signal && this.groupInput) {
      this.fatal ??= new MlldError('STRAY_SIGNAL', `${signal.kind} not supported in parallel stage`);
    } else if (signal?.kind === 'retry') this.fatal ??= straySignal(this.fiber, signal);
    else if (signal?.kind === 'done') this.lastIndex = Math.min(this.lastIndex, index);
    if (this.isWaitingForPass || this.fatal) this.fiber.interrupt();
  }

  /** The others may be due to run before the loop itself is, so they are cancelled at once. */
  private stop(error: MlldError): void {
    this.fatal ??= error;
    for (const child of this.running) child.cancel();
  }

  private *gather(): Routine<Labelled> {
    const { fiber } = this;
    const { table } = fiber;
    const { failures } = fiber.run;
    const results = new Draft(table, []);
    const markers: Labelled[] = [];
    if (!this.groupInput) results.dependOn(this.heldBack);
    for (let index = 0; index < this.outcomes.length && index <= this.lastIndex; index++) {
      const outcome = this.outcomes[index];
      const { value, label } = 'result' in outcome ? outcome.result : this.markerFor(index, outcome.error);
      if (value instanceof Signal) results.dependOn(label);
      else results.push(typeof value === 'string' && !this.groupInput ? parseIfContainer(value) : value, label);
      if (!('error' in outcome)) continue;
      markers.push({ value, label });
      const revealed = outcome.error.secret ? 0 : outcome.error.label;
      failures.label = table.join(failures.label, revealed);
      if (markers.length <= MAX_WARNINGS_OF_A_LOOP) {
        const warning = `warning: parallel ${this.groupInput ? 'branch' : 'pass'} ${index} failed: ${outcome.error.safeMessage}`;
        yield* printAside(fiber, { value: warning, label: revealed });
      } else fiber.ticks -= PRINT_TICKS; // Recordings count on every failure taking the same share of a turn.
    }
    failures.count += markers.length;
    if (markers.length > 0) failures.outOf += Math.min(this.outcomes.length, this.lastIndex + 1);
    fiber.errors = arrayOf(table, markers);
    const { value, label } = results.finish();
    const isCompact = this.groupInput && markers.length > 0;
    return { value: isCompact ? Wrapper.withOrigin(value, { display: () => textOf(value) }) : value, label };
  }

  private markerFor(index: number, error: MlldError): Labelled {
    const { table } = this.fiber;
    const pass = this.iteration.pass(index);
    const input = this.groupInput ?? pass.item(table);
    const message = { value: error.message, label: error.label };
    const fields = { index: unlabelled(index), key: unlabelled(pass.key), message, error: message, value: input };
    const { value, label } = objectOf(table, Object.entries(fields));
    return { value, label: table.cover(table.join(error.label, input.label), label) };
  }
}

function* hooked(fiber: Fiber, events: LoopEvent[], input: Labelled, running: Routine<Labelled>): Routine<Labelled> {
  const { context } = fiber;
  for (const event of events) yield* loopHooks(fiber, event, 'before', input);
  const result = yield* running;
  fiber.context = context;
  for (const event of events.toReversed()) yield* loopHooks(fiber, event, 'after', input);
  return result;
}

function* withinDeadline(fiber: Fiber, stretch: Stretch, milliseconds: number): Routine<Labelled> {
  const context = new Context(fiber.context);
  context.options = { ...context.options, timeout: unlabelled(milliseconds) };
  let outcome: Outcome | undefined;
  const finish = (first: Outcome): void => {
    outcome ??= first;
    fiber.wake();
  };
  const body = fiber.spawn((child) => stretch.runOn(child, context), finish);
  body.isTimed = true;
  const timer = fiber.spawn(function* (child) {
    yield* child.ask({ kind: 'sleep', milliseconds });
    throw new MlldError('TIMEOUT', `Timed out after ${milliseconds}ms`);
  }, finish);
  try {
    yield* fiber.wait();
  } finally {
    body.cancel();
    timer.cancel();
  }
  if (outcome && 'error' in outcome) throw outcome.error;
  fiber.errors = body.errors;
  return outcome?.result ?? NULL;
}

/** Failed passes do not fail the run, so its last line says that there were some. */
export function* reportFailures(fiber: Fiber): Routine<void> {
  const { count, outOf, label } = fiber.run.failures;
  const value = `warning: ${count} of ${counted(outOf, 'parallel pass', 'parallel passes')} failed`;
  yield* printAside(fiber, { value, label });
}

export const parallel = {
  Parallel(fiber, register, cap, pace, passes, groupInput, end) {
    const isGroup = passes === Passes.Group;
    const iteration = fiber.get(register).value as Iteration;
    const isHooked = !isGroup && (iteration.scope.watches & WATCHES_LOOPS) !== 0;
    const itemRegister = fiber.frame.dst;
    const stretch = new Stretch(fiber, end);
    const loop = new ParallelLoop(fiber, iteration, isGroup ? groupInput : undefined, passes === Passes.UntilFailure);
    const milliseconds = isNull(dataOf(pace.value)) ? 0 : toMilliseconds(pace.value, 'The pace');
    const runPass = (child: Fiber, index: number): Routine<Labelled> => {
      const pass = iteration.pass(index);
      const item = pass.item(child.table);
      const running = stretch.runOn(child, isGroup ? new Context(iteration.parent as Context) : pass, () => {
        child.set(register, unlabelled(pass));
        child.set(itemRegister, item);
      });
      child.context = pass;
      return isHooked ? hooked(child, ['for:iteration'], item, running) : running;
    };
    const running = loop.run(capOf(fiber, cap), milliseconds, runPass);
    return isHooked ? hooked(fiber, ['for', 'for:batch'], iteration.source, running) : running;
  },

  Deadline: (fiber, limit, end) =>
    withinDeadline(fiber, new Stretch(fiber, end), toMilliseconds(limit.value, 'timeout')),
} satisfies Instructions;
