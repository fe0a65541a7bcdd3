import { MlldError, stacks, toMlldError } from '../base/errors.ts';
import { MAX_FIBER_DEPTH, PRINT_TICKS, REQUEST_TICKS, SLICE_TICKS } from '../base/limits.ts';
import type { Run } from '../run.ts';
import { joinAll } from '../values/containers.ts';
import type { LabelId, LabelTable } from '../values/labels/table.ts';
import { type Labelled, Signal, unlabelled, type Value } from '../values/value.ts';
import type { Context } from './context.ts';
import { Frame } from './frame.ts';
import type { Asker, Channel, EffectKind, Reply, Request } from './host.ts';
import type { Result } from './instruction.ts';
import { interpret } from './interpreter.ts';
import type { Closure, Module } from './module.ts';
import type { Pipeline } from './pipeline.ts';
import type { Unframed } from './tier/frameless.ts';
import { askerOf, checkRecursion, deliverSignal, locate, passOnHeldBack, unwind } from './unwind.ts';

/**
 * The part of an instruction that has to wait. It yields after pushing a frame or suspending the fiber,
 * and is resumed with the outcome. So it reads like an async function, but the scheduler stays in charge.
 */
export type Routine<Result> = Generator<void, Result, unknown>;

export type Outcome = { result: Labelled } | { error: MlldError };

/** V8 is many times slower to make a typed array of over 64 bytes. */
const FIRST_REGISTERS = 16;
const EMPTY_REGISTERS: Value[] = Array.from({ length: FIRST_REGISTERS });

/** A thread of execution: a stack of frames over one register file. Its lowest frame is always a routine. */
export class Fiber {
  readonly table: LabelTable;
  readonly values = EMPTY_REGISTERS.slice();
  labels = new Int32Array(FIRST_REGISTERS);
  readonly frames: Frame[];
  frame: Frame;
  depth = -1;
  ticks = 0;
  state: 'ready' | 'waiting' | 'ended' = 'ready';
  /** What the routine on top is resumed with. */
  incoming: unknown = undefined;
  failure: MlldError | undefined = undefined;
  /** `@mx.errors` */
  errors: Labelled;
  /** The pipeline that it closed last. A loop opens one in every pass, and reusing it is cheaper than making one. */
  sparePipeline: Pipeline | undefined = undefined;
  /** How calls that have no frame end: with a label for their result, or by leaving, perhaps only for a breath. */
  resultLabel: LabelId = 0;
  unframed: Unframed | undefined = undefined;
  wasOutOfBreath = false;
  /** If set, it runs under only this much of its parent's stack. */
  parentDepth: number | undefined = undefined;
  /** Its lowest routine would only pass an error on, so `unwind` can spare the cost of throwing one through it. */
  endsOnError = false;
  /** False where a failure is only counted. */
  wantsStacks = true;
  /** It runs the work of a timeout, so nothing of its parent's runs beside it. */
  isTimed = false;
  private readonly ordinal: number;
  /** How many fibers it is inside. */
  private readonly nesting: number;
  /** The routine that is being run. It stays set if V8 breaks off the turn, as that routine can then not be closed. */
  private advancing: Routine<unknown> | undefined = undefined;
  private children = 0;
  private requests = 0;
  private cancelWait: (() => void) | undefined = undefined;

  constructor(
    readonly run: Run,
    readonly parent: Fiber | undefined,
    closure: Closure,
    public context: Context,
    private readonly onEnd: (outcome: Outcome) => void,
  ) {
    this.table = run.table;
    this.nesting = parent ? parent.nesting + 1 : 0;
    this.ordinal = parent ? parent.children++ : 0;
    this.errors = parent?.errors ?? unlabelled([]);
    this.frame = new Frame(closure, context);
    this.frame.outer = parent?.conditions ?? 0;
    this.frames = [this.frame];
  }

  get path(): string {
    return this.parent ? `${this.parent.path}.${this.ordinal}` : '0';
  }

  get module(): Module {
    return this.frame.closure.module;
  }

  /** Its file's commands and writes start in the project, and not beside that file. */
  get startsAtRoot(): boolean {
    return this.module.dialect.startsAtRoot || this.run.options.startsAtRoot === true;
  }

  get commandFolder(): string {
    return this.context.folder ?? (this.startsAtRoot ? this.run.projectFolder : this.module.folder);
  }

  /** Where relative writes start. */
  get folder(): string {
    return this.context.folder ?? (this.startsAtRoot ? this.run.progress.script : this.module).folder;
  }

  /** The labels of every condition that execution depends on here. */
  get conditions(): LabelId {
    return this.table.join(this.frame.outer, this.frame.choice);
  }

  get(register: number): Labelled {
    const slot = this.frame.base + register;
    return { value: this.values[slot], label: this.labels[slot] };
  }

  set(register: number, { value, label }: Labelled): void {
    const slot = this.frame.base + register;
    this.values[slot] = value;
    this.labels[slot] = label;
  }

  reserve(registers: number): void {
    if (registers <= this.labels.length) return;
    const labels = new Int32Array(registers * 2);
    labels.set(this.labels);
    this.labels = labels;
    while (this.values.length < labels.length) this.values.push(undefined);
  }

  /** Opens a frame at `floor`, over the registers just above the current frame's. */
  push(closure: Closure, floor: number, registers: number): Frame {
    const below = this.frame;
    const base = below.top;
    const outer = below.choice === 0 ? below.outer : this.table.join(below.outer, below.choice);
    if (++this.depth === this.frames.length) this.frames.push(new Frame(closure, this.context));
    const frame = this.frames[this.depth];
    frame.closure = closure;
    frame.context = this.context;
    frame.routine = undefined;
    frame.pc = frame.floor = floor;
    frame.base = base;
    frame.top = base + registers;
    frame.outer = outer;
    frame.choice = frame.mark = frame.heldBack = frame.recursion = 0;
    frame.isStage = false;
    closure.running++;
    this.frame = frame;
    return frame;
  }

  /** Opens a call whose arguments are already in place. */
  enter(callee: Closure, argumentLabels: LabelId, isStage: boolean): void {
    if (callee.running >= callee.maxDepth) checkRecursion(this, callee);
    const frame = this.push(callee, callee.entry, callee.registers);
    frame.mark = callee.markOfCall(this.table, argumentLabels);
    frame.isStage = isStage;
    this.ticks--;
  }

  pop(): void {
    const { frame } = this;
    frame.closure.running--;
    this.context = frame.context;
    if (--this.depth >= 0) this.frame = this.frames[this.depth];
    if (frame.heldBack !== 0 && this.depth >= 0) passOnHeldBack(this, frame.heldBack);
  }

  /** Ends the call on top with this result. */
  finish(value: Value, label: LabelId): void {
    const { frame } = this;
    if (frame.choice !== 0 && frame.closure.prototype.steersLoops)
      frame.heldBack = this.table.join(frame.heldBack, frame.choice);
    this.pop();
    const caller = this.frame;
    if (caller.routine !== undefined) this.incoming = { value, label };
    else {
      this.values[caller.base + caller.dst] = value;
      this.labels[caller.base + caller.dst] = label;
      caller.pc = caller.next;
    }
  }

  /** Starts a routine on behalf of the current instruction. */
  begin(routine: Routine<unknown>): void {
    const { closure, pc, isStage } = this.frame;
    const frame = this.push(closure, pc, 0);
    frame.routine = routine;
    frame.isStage = isStage;
  }

  /** Takes what the current instruction's implementation gave. */
  conclude(result: Result): void {
    if (result !== undefined && 'next' in result) this.begin(result);
    else this.deliver(result);
  }

  /** Hands a result to the frame on top, which has been waiting for it. */
  deliver(result: Labelled | undefined): void {
    const { frame } = this;
    if (this.depth < 0) this.end({ result: result as Labelled });
    else if (frame.routine) this.incoming = result;
    else if (result?.value instanceof Signal) deliverSignal(this, result.value, result.label);
    else {
      if (result && frame.dst >= 0) this.set(frame.dst, result);
      frame.pc = frame.next;
    }
  }

  /** Runs until it waits, ends, or has had its turn. */
  runSlice(): void {
    const { onBreath } = this.run.options;
    this.ticks = SLICE_TICKS;
    stacks.areWanted = this.wantsStacks;
    while (this.state === 'ready' && this.ticks > 0) {
      onBreath?.(this);
      try {
        if (this.frame.routine) this.advance(this.frame.routine);
        else interpret(this);
      } catch (thrown) {
        unwind(this, locate(this, toMlldError(thrown)));
      }
    }
    stacks.areWanted = true;
  }

  /**
   * An instruction that mostly just reads calls this before it changes anything without a routine.
   * Code that has no frame may be undone, so what it passes for the fiber has no such method.
   */
  needFrame(): void {}

  /** Whether compiled code must leave at a point where the interpreter always does, which costs it more. */
  needsBreath(): boolean {
    return this.ticks <= 0 || this.run.options.wantsBreath?.() === true;
  }

  /** Calls a function with no gate in between. */
  *invoke(callee: Closure, args: readonly Labelled[], calleeLabel: LabelId = 0, isStage = false): Routine<Labelled> {
    this.call(callee, args, calleeLabel, isStage);
    return (yield) as Labelled;
  }

  /** The first half of `invoke`: a routine that calls this must then yield for the result. */
  call(callee: Closure, args: readonly Labelled[], calleeLabel: LabelId = 0, isStage = false): void {
    const { top } = this.frame;
    this.reserve(top + callee.prototype.registers);
    for (let index = 0; index < callee.params.length; index++) {
      this.values[top + index] = index < args.length ? args[index].value : isStage ? '' : undefined;
      this.labels[top + index] = index < args.length ? args[index].label : 0;
    }
    this.enter(callee, this.table.join(joinAll(this.table, args), calleeLabel), isStage);
  }

  *ask<Kind extends EffectKind>(
    request: Request<Kind>,
    extras?: Pick<Channel, 'emit' | 'callBack' | 'isWanted'>,
  ): Routine<Reply<Kind>> {
    const channel = new RequestChannel(this, this.requests++, extras?.emit, extras?.callBack, extras?.isWanted);
    const reply = this.run.host.request(request, channel);
    this.ticks -= request.kind === 'print' ? PRINT_TICKS : REQUEST_TICKS;
    if (!(reply instanceof Promise)) return reply;
    reply.then(
      (answer) => channel.isCancelled || this.wake(answer),
      (thrown) => channel.isCancelled || this.wake(undefined, toMlldError(thrown)),
    );
    return (yield* this.wait(() => channel.cancel())) as Reply<Kind>;
  }

  /** Suspends until someone calls `wake`. */
  *wait(cancel?: () => void): Routine<unknown> {
    this.state = 'waiting';
    this.cancelWait = cancel;
    return yield;
  }

  wake(answer?: unknown, failure?: MlldError): void {
    if (this.state !== 'waiting') return;
    this.cancelWait = undefined;
    this.incoming = answer;
    this.failure = failure;
    this.state = 'ready';
    this.run.schedule(this);
  }

  /** Gives up what it is waiting for, and wakes it with nothing or with a failure. */
  interrupt(failure?: MlldError): void {
    this.cancelWait?.();
    this.wake(undefined, failure);
  }

  /** Starts a child that inherits this fiber's context and conditions. */
  spawn(body: (child: Fiber) => Routine<Labelled>, onEnd: (outcome: Outcome) => void): Fiber {
    if (this.nesting >= MAX_FIBER_DEPTH)
      throw new MlldError('LIMIT', `Parallel loops and timeouts are nested more than ${MAX_FIBER_DEPTH} levels deep`, {
        fatal: true,
      });
    const child = new (this.run.options.Fiber ?? Fiber)(this.run, this, this.frame.closure, this.context, onEnd);
    child.begin(body(child));
    this.run.schedule(child);
    return child;
  }

  /** Ends it without an outcome. Closing its routines cancels their children. */
  cancel(): void {
    if (this.state === 'ended') return;
    this.state = 'ended';
    this.cancelWait?.();
    while (this.depth >= 0) {
      if (this.frame.routine !== this.advancing) this.frame.routine?.return(undefined);
      this.pop();
    }
  }

  end(outcome: Outcome): void {
    this.state = 'ended';
    this.onEnd(outcome);
  }

  private advance(routine: Routine<unknown>): void {
    const { incoming, failure } = this;
    this.incoming = this.failure = undefined;
    let step: IteratorResult<void, unknown>;
    this.advancing = routine;
    try {
      step = failure ? routine.throw(failure) : routine.next(incoming);
    } catch (thrown) {
      this.pop();
      throw thrown;
    } finally {
      this.advancing = undefined;
    }
    if (!step.done) return;
    this.pop();
    this.deliver(step.value as Labelled | undefined);
  }
}

class RequestChannel implements Channel {
  readonly box: number | undefined;
  isCancelled = false;
  private cancellers: (() => void)[] | undefined;

  constructor(
    readonly fiber: Fiber,
    private readonly ordinal: number,
    readonly emit: Channel['emit'],
    readonly callBack: Channel['callBack'],
    readonly isWanted: Channel['isWanted'],
  ) {
    this.box = fiber.context.box;
  }

  get id(): string {
    return `${this.fiber.path}#${this.ordinal}`;
  }

  get origin(): Asker | undefined {
    return askerOf(this.fiber);
  }

  onCancel(cancel: () => void): void {
    if (this.isCancelled) cancel();
    else this.cancellers = [...(this.cancellers ?? []), cancel];
  }

  cancel(): void {
    this.isCancelled = true;
    for (const cancel of this.cancellers ?? []) cancel();
  }
}
