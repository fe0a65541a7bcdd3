// One operation's way through the gate: before-hooks, before-guards and policy, checkpoint look-up,
// the operation, after-guards, checkpoint store, after-hooks.

import type { Dict } from '../base/data.ts';
import { lineAndColumn } from '../base/errors.ts';
import { onFirstUse } from '../base/libraries.ts';
import { Context } from '../core/context.ts';
import { entering } from '../core/entering.ts';
import type { Fiber, Routine } from '../core/fiber.ts';
import { nearestKeeping } from '../core/keeping.ts';
import type { Closure } from '../core/module.ts';
import { Pipeline } from '../core/pipeline.ts';
import { noteCall, type OperationKind } from '../core/scope.ts';
import { locate, revealing, unwind } from '../core/unwind.ts';
import type { CheckpointedCall, Hit } from '../ops/checkpoints/call.ts';
import { covered, joinAll } from '../values/containers.ts';
import type { LabelTable } from '../values/labels/table.ts';
import { type Labelled, NULL, Signal } from '../values/value.ts';
import { Denial, type Refusal } from './denial.ts';
import { titleOf } from './description.ts';
import { capabilityRefusal, flowRefusal, performInBox, urls } from './enforcement.ts';
import { unwrapped } from './envelope.ts';
import { isKept, type Operation, type Reach } from './gate.ts';
import { type Firing, type Ruling, retryRefusal, runGuards } from './guards.ts';
import { runHooks } from './hooks.ts';
import { guardView, type Inspected, MAX_GUARD_TRIES } from './inspection.ts';
import type { Phase, Plan, Watcher } from './plan.ts';
import type { Fragment } from './policy/fragment.ts';
import type { Objection } from './policy/policy.ts';
import type { SecurityScope } from './scope.ts';
import { withVerification } from './signing.ts';
import { defaultTrust } from './trust.ts';

const rehearsal = onFirstUse(() => import('./rehearsal.ts'));

/** The operations that bring data in. */
const FETCHES: readonly OperationKind[] = ['command', 'code', 'native', 'model', 'mcp', 'load'];

const NO_RULING: Ruling = {};

/** The context of an operation that guards have had a say in. */
export class Attempt extends Context {
  constructor(
    parent: Context,
    readonly passage: Passage,
    readonly replacers: Watcher[] = [],
  ) {
    super(parent);
  }

  override metaOf(table: LabelTable, key: string): Labelled | undefined {
    const { hints } = this.passage;
    if (hints.length === 0) return undefined;
    return key === 'guard' ? guardView(table, this.passage, {}) : key === 'hint' ? hints.at(-1) : undefined;
  }
}

export class Passage implements Inspected {
  inputs: Labelled[];
  output: Labelled | undefined = undefined;
  view!: Dict;
  readonly hints: Labelled[] = [];
  readonly reasons: Labelled[] = [];
  /** Set while it is being done again for a guard's `resume`. */
  resumption: Ruling['resumption'] = undefined;
  checkpoint: CheckpointedCall | undefined = undefined;
  /** What the policy objected to, if a privileged guard allowed it anyway. */
  excused: Objection[] | undefined = undefined;
  /** What it objected to only in arguments that do not say where the call acts. */
  waived: Objection[] | undefined = undefined;
  /** The policies whose authorizations took it for a tool's call, and whether one of them allows it. */
  admittedBy: Fragment[] | undefined = undefined;
  isAuthorized = false;
  plan!: Plan;
  /** The policy has let it through, so a guard may ask a person. */
  isCleared = false;
  private reach: Reach | undefined = undefined;
  private signal: Signal | undefined = undefined;

  constructor(
    readonly fiber: Fiber,
    readonly scope: SecurityScope,
    readonly operation: Operation,
  ) {
    this.inputs = operation.inputs;
  }

  get callee(): Operation['callee'] {
    return this.operation.callee;
  }

  get params(): readonly string[] {
    return this.operation.callee?.params ?? [];
  }

  *run(): Routine<Labelled> {
    const { fiber, scope, operation } = this;
    if (scope.policy.isStrict) this.addConditions();
    this.describe();
    const hooks = this.firings('hook', 'before');
    if (hooks) {
      yield* runHooks(this, hooks, 'before');
      this.describe();
    }

    const guards = this.firings('guard', 'before');
    const before = guards ? yield* runGuards(this, guards, 'before', this.mayReplace) : NO_RULING;
    if (before.replacers) this.describe();
    let { refusal } = before;
    if (this.needsAdmission) refusal ??= yield* this.admit();
    if (scope.policy.isActive) refusal = yield* this.policyRefusal(fiber, before.isExcused, refusal);
    if (before.postponed && !refusal && !before.retry) refusal = yield* this.askAfterAll(before, before.postponed);
    if (!refusal && before.retry && this.isInPipeline) {
      return { value: new Signal('retry', before.hint?.value, { ...fiber.frame }), label: before.hint?.label ?? 0 };
    }
    refusal ??=
      before.retry &&
      retryRefusal(
        fiber,
        before.retry,
        'Guard retry failed: only a pipeline stage can be retried beforehand',
        before.hint ?? NULL,
      );

    const isWanted = !refusal && isKept(fiber, operation);
    const checkpoint = isWanted ? fiber.run.checkpointing().checkpointFor(fiber, operation, this.inputs) : undefined;
    this.checkpoint = checkpoint;

    while (!refusal) {
      const hit = checkpoint && (yield* checkpoint.lookUp());
      const isPlain = !before.replacers && !before.boxes && this.hints.length === 0 && !scope.policy.isActive;
      if (operation.callee) noteCall(fiber, operation.callee);
      if (hit) this.take(this.relabelled(hit));
      else {
        const work = isPlain ? operation.perform(this.inputs) : this.attempt(before);
        const result = yield* checkpoint ? checkpoint.perform(work) : work;
        this.take(operation.callee?.isLlm ? unwrapped(fiber.table, result) : result);
      }
      const unchecked = this.output as Labelled;
      const checks = hit?.isChecked ? undefined : this.firings('guard', 'after');
      const after = checks ? yield* runGuards(this, checks, 'after', () => true) : NO_RULING;
      refusal = after.refusal;
      if (checkpoint && !refusal && !this.signal)
        yield* checkpoint.store(unchecked, after.retry ? undefined : this.output);
      if (refusal || !after.retry) break;
      const hint = after.hint ?? NULL;
      this.resumption = after.resumption;
      if (!operation.callee && !FETCHES.includes(operation.kind))
        refusal = retryRefusal(fiber, after.retry, 'Guard retry failed: this cannot be done again', hint);
      else if (this.hints.push(hint) === MAX_GUARD_TRIES)
        refusal = retryRefusal(fiber, after.retry, `Guard retry limit exceeded (${MAX_GUARD_TRIES})`, hint);
    }
    if (refusal && checkpoint) yield* checkpoint.drop();
    if (refusal) return yield* this.refuse(refusal);

    if (scope.policy.checksUrls) urls().noteResult(fiber, operation, this.output as Labelled);

    const observers = this.firings('hook', 'after');
    if (observers) yield* runHooks(this, observers, 'after');
    const { signal } = this;
    const output = this.output as Labelled;
    if (signal) signal.value = output.value;
    return signal ? { value: signal, label: output.label } : output;
  }

  get needsAdmission(): boolean {
    const { callee } = this.operation;
    return callee !== undefined && (callee.demandsProof || this.scope.policy.hasAuthorizations);
  }

  admit(): Routine<Refusal | undefined> {
    return this.fiber.run.authority().admit(this, this.operation.callee as Closure);
  }

  /** A refusal that it already has comes after that of a capability, and before that of a flow. */
  *policyRefusal(fiber: Fiber, isExcused: boolean | undefined, refusal?: Refusal): Routine<Refusal | undefined> {
    const { scope, operation } = this;
    if (!scope.policy.isActive) return refusal;
    const beyond =
      operation.callee && operation.callee.prototype.body !== 'prose'
        ? undefined
        : yield* capabilityRefusal(fiber, scope.policy, operation, this.reach);
    return beyond ?? refusal ?? flowRefusal(this, this.plan, operation, isExcused);
  }

  /** What the policy will say, as far as no guard could change that. */
  foresee(isExcused: boolean): Routine<Refusal | undefined> {
    const { fiber, scope, operation } = this;
    this.describe();
    return this.firings('guard', 'before')
      ? capabilityRefusal(fiber, scope.policy, operation, this.reach)
      : this.policyRefusal(fiber, isExcused);
  }

  private *askAfterAll(before: Ruling, postponed: Firing[]): Routine<Refusal | undefined> {
    const { fiber } = this;
    const refusal = yield* rehearsal().refusalOfBody(fiber, fiber.context, this, before.isExcused === true);
    if (refusal) return refusal;
    this.isCleared = true;
    yield* runGuards(this, postponed, 'before', this.mayReplace, before);
    this.describe();
    if (this.needsAdmission) before.refusal ??= yield* this.admit();
    return yield* this.policyRefusal(fiber, before.isExcused, before.refusal);
  }

  /** Under `flow: "strict"`, an operation has the labels of the conditions that it runs under. */
  private addConditions(): void {
    const { conditions, table } = this.fiber;
    if (conditions === 0) return;
    this.inputs =
      this.inputs.length > 0
        ? this.inputs.map((input) => covered(table, conditions, input))
        : [{ value: undefined, label: conditions }];
  }

  private describe(): void {
    this.reach = this.operation.reach?.(this.inputs);
    this.plan = this.scope.planOf(this.fiber, this.operation, this.reach);
    this.view = this.plan.description.view;
  }

  /** Those fired by a label come first, then those of the operation as a whole. Undefined if there are none. */
  private firings(role: Watcher['role'], phase: Phase): Firing[] | undefined {
    const { plan, inputs, operation } = this;
    if (this.scope.watchers.length === 0 || (operation.isCheck && (role === 'hook' || phase === 'after')))
      return undefined;
    let firings: Firing[] | undefined;
    if (phase === 'before') {
      for (let index = 0; index < inputs.length; index++) {
        if (inputs[index].label === 0) continue;
        for (const watcher of plan.about(inputs[index].label)[role].before) (firings ??= []).push([watcher, index]);
      }
    } else if (operation.callee || (FETCHES.includes(operation.kind) && !operation.isBody)) {
      // A function's whole body gives the function's result, which is looked at once, as that.
      for (const watcher of plan.about((this.output as Labelled).label)[role].after)
        (firings ??= []).push([watcher, 0]);
    }
    for (const watcher of plan.whole[role][phase]) (firings ??= []).push([watcher, -1]);
    return role === 'hook' && operation.isBody && phase === 'before'
      ? firings?.filter(([, index]) => index < 0)
      : firings;
  }

  /** A declaration is only checked. And a function's body is not changed again by a guard that changed the call. */
  private readonly mayReplace = (watcher: Watcher): boolean => {
    const { kind, isBody } = this.operation;
    if (kind === 'define') return watcher.trigger === 'op:var';
    return (
      !isBody ||
      !this.fiber.context
        .nearest((context) => (context instanceof Attempt ? context.replacers : undefined))
        ?.includes(watcher)
    );
  };

  private get isInPipeline(): boolean {
    return (
      this.fiber.context.nearest((context) => (context instanceof Pipeline && context.stage > 0) || undefined) ?? false
    );
  }

  private *attempt({ replacers, boxes = [] }: Ruling): Routine<Labelled> {
    const { fiber, operation, scope } = this;
    const { context, table } = fiber;
    fiber.context = new Attempt(context, this, replacers);
    for (const [config, { closure }] of boxes)
      fiber.context = yield* fiber.run.boxes().openBox(fiber, config, NULL, closure.module);
    const inputs = withVerification(fiber, scope.policy, operation, this.inputs);
    const fetches = FETCHES.includes(operation.kind);
    let result: Labelled;
    try {
      result = yield* boxes.length > 0 ? performInBox(fiber, operation, inputs) : operation.perform(inputs);
    } catch (error) {
      // A failure quotes what the program or the server said.
      const { unlabeled } = scope.policy;
      throw fetches && unlabeled && !(error instanceof Denial)
        ? revealing(fiber, error, entering(fiber, [unlabeled]))
        : error;
    }
    // The guards and hooks that a module declares outlast its import.
    if (operation.kind === 'import') context.scope = scope.withWatchersOf(fiber);
    fiber.context = context;
    const byDefault = fetches ? defaultTrust(fiber, result.label) : [];
    for (const trust of byDefault) nearestKeeping(context)?.noteDefault(fiber, trust);
    const gained = [...byDefault, ...this.plan.about(table.join(joinAll(table, inputs), result.label)).derived];
    if (gained.length === 0) return result;
    return covered(table, table.cover(table.join(table.whole(result.label), 0), entering(fiber, gained)), result);
  }

  /** A stored result gains what the call would have given it now. */
  private relabelled({ result: stored, isJudged }: Hit): Labelled {
    const { fiber, operation, scope } = this;
    const { table } = fiber;
    const chosenBy = table.join(operation.calleeLabel ?? 0, 0);
    const trust = entering(fiber, isJudged ? [] : defaultTrust(fiber, stored.label));
    const all = table.join(table.join(joinAll(table, this.inputs), trust), table.join(chosenBy, stored.label));
    const derived = scope.policy.isActive ? this.plan.about(all).derived : [];
    const gained = table.join(table.join(chosenBy, trust), entering(fiber, derived));
    return gained === 0 ? stored : covered(table, table.join(table.whole(stored.label), gained), stored);
  }

  /** A signal's value is a result like any other. */
  private take(result: Labelled): void {
    this.signal = result.value instanceof Signal ? result.value : undefined;
    this.output = this.signal ? { value: this.signal.value, label: result.label } : result;
  }

  /** Raises the denial; inside the function, if that begins with `denied` arms. */
  private *refuse(refusal: Refusal): Routine<Labelled> {
    const { fiber, operation, inputs, output } = this;
    const { table } = fiber;
    const denial = new Denial(
      fiber,
      refusal,
      titleOf(operation),
      this,
      table.join(joinAll(table, inputs), output?.label ?? 0),
    );
    locate(fiber, denial);
    const fields = { ...denial.record(table), at: placeText(denial) };
    yield* fiber.ask({
      kind: 'audit',
      event: 'denial',
      fields,
      denied: denial.described(table),
      trail: denial.trail(fiber),
    });
    const { callee } = operation;
    const isHandled = callee?.prototype.handlers.some(
      ({ catches, start }) => catches === 'denied' && start === callee.prototype.entry,
    );
    if (!callee || !isHandled || denial.details.fatal) throw denial;
    fiber.call(callee, inputs);
    unwind(fiber, denial);
    return (yield) as Labelled;
  }
}

function placeText({ trace: [place] }: Denial): string | null {
  return place ? `${place.file}:${lineAndColumn(place.source, place.offset).line}` : null;
}
