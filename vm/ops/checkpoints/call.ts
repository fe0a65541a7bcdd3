// An operation as checkpoints see it. An `llm` function that is written in mlld runs every time, and is kept through
// its steps: the commands, code, tools and `llm` functions that it calls.
// biome-ignore lint/style/noRestrictedImports: a hash is pure, and spares the run from holding every prompt
import { hash } from 'node:crypto';
import type { Data } from '../../base/data.ts';
import { ToolContext } from '../../core/agent.ts';
import { entering } from '../../core/entering.ts';
import type { Fiber, Routine } from '../../core/fiber.ts';
import { Keeping } from '../../core/keeping.ts';
import type { Closure } from '../../core/module.ts';
import { isInSecret } from '../../core/unwind.ts';
import type { Operation } from '../../gate/gate.ts';
import { Inspection } from '../../gate/inspection.ts';
import { printAside } from '../../gate/printing.ts';
import { previewOf } from '../../values/bytes.ts';
import { coveredResult, joinAll } from '../../values/containers.ts';
import { type Labelled, unlabelled, Wrapper } from '../../values/value.ts';
import type { SavedWorkspace } from '../boxes/box.ts';
import type { CallDescription, CallId, StoredCall, StoredResult } from './effects.ts';
import { handlesIn, restoreHandles } from './handles.ts';
import { History, type KeptResult, type Pass, type Repeats } from './history.ts';
import { laneOf, passOf } from './identity.ts';
import { toJson } from './json.ts';
import { withoutTexts, withTexts } from './secrets.ts';
import { restoreValue, type StoredValue, storeValue } from './stored-value.ts';
import { Subject, unlessNotData } from './subject.ts';
import { applyChanges, changesBetween, saveWorkspace } from './workspaces.ts';

const MAX_PREVIEW = 160;

const isInMlld = ({ prototype: { body, isKept } }: Closure): boolean =>
  !isKept && (body === 'exe' || body === 'template');

/** A command that failed may still give a value. */
const hasFailed = ({ value }: Labelled): boolean =>
  value instanceof Wrapper && Boolean(value.origin?.meta?.exitCode?.());

class Inside extends Keeping {
  constructor(
    readonly call: CheckpointedCall,
    closure: Closure,
  ) {
    super(call.fiber.context, closure);
  }
}

/** The call that an operation here is part of. A guard, a hook and an agent's tool are no part of any. */
const enclosing = ({ context }: Fiber): Inside | undefined =>
  context.nearest((each) =>
    each instanceof Inside ? each : each instanceof Inspection || each instanceof ToolContext ? null : undefined,
  ) ?? undefined;

/** Undefined if checkpoints have nothing to do with the operation. */
export function checkpointFor(fiber: Fiber, operation: Operation, inputs: Labelled[]): CheckpointedCall | undefined {
  const { progress } = fiber.run;
  if (!progress.keepsResults) return undefined;
  const outer = enclosing(fiber);
  if (operation.callee) return new CheckpointedCall(fiber, new Subject(fiber, operation, inputs), outer);
  if (!outer?.call.hasSteps) return undefined;
  // A file that a kept step made may be gone by now. A function that fetches a secret does so every time.
  const isLive = operation.kind === 'load' ? !outer.call.hasRunStep : fiber.frame.closure.labels.includes('secret');
  if (isLive) return undefined;
  outer.call.hasRunStep = true;
  return new CheckpointedCall(fiber, new Subject(fiber, operation, inputs, outer.call.subject), outer);
}

export interface Hit {
  result: Labelled;
  /** It has already been through the after-guards. */
  isChecked: boolean;
  /** A guard has settled its trust, so the policy's default does not. */
  isJudged: boolean;
}

/** One try of a call. A guard's retry begins another. */
interface Try {
  id: CallId;
  repeats: Repeats;
  /** What it was answered with, if it was not performed. */
  hit?: KeptResult;
  /** The workspaces before it was. */
  before: (SavedWorkspace | null)[];
  inside?: Inside;
  /** How much its wrapper had noted by then. */
  since: { lostEffects: number; toolCalls: number };
}

export class CheckpointedCall {
  /** `@mx.checkpoint` */
  meta: Data = null;
  readonly hasSteps: boolean;
  hasRunStep = false;
  private readonly history: History;
  /** Set if results are being stored. */
  private readonly description: CallDescription | undefined;
  private try: Try | undefined;
  /** The entries that it and the calls inside it have used or made. */
  private readonly entries: CallId[] = [];

  constructor(
    readonly fiber: Fiber,
    readonly subject: Subject,
    private readonly outer: Inside | undefined,
  ) {
    const { progress } = fiber.run;
    this.history = progress.history ??= new History();
    this.hasSteps = !this.subject.isStep && isInMlld(subject.callee) && progress.isStoring && !this.keepsFirstWay;
    this.description = progress.isStoring ? this.describe() : undefined;
    progress.hasWrappers ||= this.hasSteps;
  }

  /** Gives a result to use, if there is one. */
  *lookUp(): Routine<Hit | undefined> {
    const { fiber, history, outer, description } = this;
    const { progress } = fiber.run;
    if ((!this.subject.isStep && isInMlld(this.subject.callee)) || (this.try && this.keepsFirstWay)) return undefined;
    const { identity } = this.subject;
    if (identity === null) return yield* this.warn('an argument');

    const key = progress.isStoring ? `sha256:${hash('sha256', identity)}` : identity;
    const repeats = history.repeatsOf(key);
    const lane = progress.isStoring ? laneOf(fiber) : '';
    const id = { key, lane, turn: repeats.countIn(lane) };
    repeats.setCount(lane, id.turn + 1);
    const since = { lostEffects: outer?.lostEffects ?? 0, toolCalls: outer?.toolCalls.length ?? 0 };
    const isRetry = this.try !== undefined || this.subject.isRetry;
    const before: Try['before'] = [];
    const attempt: Try = { id, repeats, before, since, hit: undefined, inside: undefined };
    this.try = attempt;

    const { isStateful } = this.subject;
    const shared = isRetry || isStateful ? undefined : this.sharedIn(repeats);
    const { stage } = progress;
    const found = description
      ? yield* fiber.ask({
          kind: 'checkpointLookUp',
          identity,
          id,
          stage,
          call: description,
          isRetry,
          hasShared: !!shared,
        })
      : undefined;
    const result = found?.result;
    attempt.hit = result && !isStateful ? this.restored(result) : shared;
    this.meta = { hit: attempt.hit !== undefined, key: description ? key : null };
    if (attempt.hit !== shared || !shared) repeats.own++;
    else yield* this.noteSharing(attempt, shared);
    if (result) this.list(id);
    // Its rows are projected, and so get handles, even if this run has declared no record.
    if (result?.value.records) yield* fiber.run.recordKit().Registry.of(fiber);
    if (result?.handles) yield* restoreHandles(fiber, result.handles);
    if (attempt.hit) {
      const { isChecked = this.keepsFirstWay, defaultTrust } = attempt.hit;
      return { result: yield* this.use(attempt.hit), isChecked, isJudged: isChecked || defaultTrust === null };
    }
    for (const slot of this.subject.slots) before.push(yield* saveWorkspace(fiber, slot));
    return undefined;
  }

  /** `work` performs the operation. */
  *perform(work: Routine<Labelled>): Routine<Labelled> {
    const { fiber } = this;
    const { context } = fiber;
    const inside = new Inside(this, this.subject.operation.callee ?? fiber.frame.closure);
    if (this.try) this.try.inside = inside;
    fiber.context = inside;
    try {
      const result = yield* work;
      fiber.context = context;
      return result;
    } catch (error) {
      this.giveUpTurn();
      throw error;
    }
  }

  /** Keeps a result that no guard has denied. `checked` is what the guards made of it, unless one wants another try. */
  *store(result: Labelled, checked: Labelled | undefined): Routine<void> {
    const { try: attempt, keepsFirstWay } = this;
    if (!attempt || (keepsFirstWay && !checked)) return;
    if (hasFailed(result)) return this.giveUpTurn();
    const workspaces = attempt.hit || attempt.before.length === 0 ? [] : yield* this.changesSince(attempt);
    const kept = attempt.hit ?? this.keep(attempt, keepsFirstWay ? (checked as Labelled) : result, workspaces);
    if (checked && !this.subject.isStep && !attempt.inside?.lostEffects)
      attempt.repeats.share(kept, this.passIn(attempt.repeats));
    if (!attempt.hit) yield* this.save(attempt, kept);
  }

  /** After a denial, a later run must ask again. */
  *drop(): Routine<void> {
    const ids = this.entries.splice(0);
    this.giveUpTurn();
    if (ids.length > 0 && !this.keepsFirstWay) yield* this.fiber.ask({ kind: 'checkpointDrop', ids });
  }

  /** An old recording needs the very requests that it has. */
  private get keepsFirstWay(): boolean {
    return this.fiber.run.options.hasNoOccurrences === true;
  }

  /** A call that failed is not counted, so the one that then succeeded is the first that a resumed run meets. */
  private giveUpTurn(): void {
    if (!this.try) return;
    const { id, repeats } = this.try;
    if (repeats.countIn(id.lane) === id.turn + 1) repeats.setCount(id.lane, id.turn);
  }

  private list(id: CallId): void {
    this.entries.push(id);
    this.outer?.call.list(id);
  }

  private sharedIn(repeats: Repeats): KeptResult | undefined {
    const { cache } = this.subject;
    if (cache || this.keepsFirstWay) return repeats.latest;
    if (cache === false || !repeats.latest || this.subject.hasTools) return undefined;
    const pass = this.passIn(repeats);
    return pass ? repeats.inPass(pass) : repeats.latest;
  }

  /** A model is asked the same again for another opinion, so its results are shared only within one pass of a loop. */
  private passIn(repeats: Repeats): Pass | undefined {
    return this.subject.callee.module.isShipped ? (passOf(this.fiber) ?? [repeats, 0]) : undefined;
  }

  private *noteSharing(attempt: Try, shared: KeptResult): Routine<void> {
    const { fiber, history } = this;
    const { cache } = this.subject;
    if (this.keepsFirstWay) return;
    // Which of several results it was given depended on time, so a resumed run must be told.
    if (attempt.id.lane !== '' && attempt.repeats.own > 1) yield* this.save(attempt, shared);
    if (cache || history.hasToldOfSharing) return;
    history.hasToldOfSharing = true;
    const note = `note: identical calls of @${this.subject.callee.name} share one result; add with { cache: false } to make each one`;
    yield* printAside(fiber, { value: note, label: fiber.table.join(joinAll(fiber.table, this.subject.given), 0) });
  }

  private describe(): CallDescription {
    const { fiber, outer } = this;
    const { callee, inputs, operation } = this.subject;
    const around = outer?.call.description;
    if (this.subject.isStep)
      return { ...(around as CallDescription), fingerprint: undefined, step: operation.name ?? operation.kind };
    const isSecret = fiber.table.has(joinAll(fiber.table, inputs), 'secret');
    const within = around && [around, ...(around.within ?? [])];
    const { invocationSite, invocationIndex, invocationOrdinal, executionOrder } = this.history.count(
      fiber,
      callee.name,
    );
    return {
      fn: callee.name,
      argsPreview: isSecret ? null : previewOf(inputs[0]?.value ?? '').slice(0, MAX_PREVIEW),
      invocationSite,
      invocationIndex,
      invocationOrdinal,
      executionOrder,
      checkpoint: fiber.run.progress.stage.name,
      // The library's functions change with mlld, not with the script.
      fingerprint: callee.prototype.body === 'model' ? undefined : callee.prototype.fingerprint,
      within: within?.map(({ fn, argsPreview, invocationIndex, invocationOrdinal }) => ({
        fn,
        argsPreview,
        invocationIndex,
        invocationOrdinal,
      })),
    };
  }

  private *changesSince({ before }: Try): Routine<KeptResult['workspaces']> {
    const workspaces = [];
    for (const [at, slot] of this.subject.slots.entries()) {
      const after = yield* saveWorkspace(this.fiber, slot);
      workspaces.push(before[at] && after && changesBetween(before[at], after));
    }
    return workspaces;
  }

  private keep({ inside }: Try, value: Labelled, workspaces: KeptResult['workspaces']): KeptResult {
    const { fiber } = this;
    const declared = this.subject.isStep ? [] : this.subject.callee.labels;
    const byDefault = inside?.defaultTrust;
    // The tools' answers may be what made it untrusted.
    const isOwn = byDefault && (declared.includes(byDefault) || (byDefault === 'untrusted' && this.subject.hasTools));
    const told = fiber.context.agent?.told;
    return {
      value,
      declared,
      workspaces,
      defaultTrust: isOwn || !byDefault ? undefined : fiber.table.has(value.label, byDefault) ? byDefault : null,
      told: told ? fiber.table.names(told) : undefined,
      isChecked: this.keepsFirstWay || undefined,
    };
  }

  private *save({ id, repeats, hit, inside, since }: Try, kept: KeptResult): Routine<void> {
    const { fiber, outer, description } = this;
    const { asked } = this.subject;
    const { table } = fiber;
    if (!description) return;
    const shown = handlesIn(fiber, kept.value);
    const stored = [kept.value, ...shown.map(([, each]) => each)];
    const values = unlessNotData(() => stored.map((each) => storeValue(table, each)));
    if (!values) return yield* this.warn('its result');
    const value = values[0];
    const handles = shown.map(([handle], at): [string, StoredValue] => [handle, values[at + 1]]);
    // An agent that a step runs has the tools of the function that it is a step of.
    const hasOuterTools = outer !== undefined && fiber.context.agent !== undefined;
    const notes = (hasOuterTools ? outer.toolCalls.slice(since.toolCalls) : []).concat(inside?.toolCalls ?? []);
    const isLost = Boolean(inside?.lostEffects) || (hasOuterTools && outer.lostEffects > since.lostEffects);
    const label = notes.reduce(
      (all, note) => table.join(all, note.label),
      joinAll(table, stored.concat(this.subject.given, asked.given)),
    );
    const isSecret = table.has(label, 'secret');
    if (isSecret && this.subject.operation.kind === 'load') return;
    const toolCalls = notes.map(({ name, args, result, isError }) => ({ name, args: toJson(args), result, isError }));
    this.list(id);
    const call: StoredCall = { ...description };
    if (repeats.own > 1) call.isRepeated = true;
    if (hit) call.isShared = true;
    if (isLost) call.isUnusable = true;
    if (isInSecret(fiber)) call.isInSecret = true;
    if (!isSecret && notes.length > 0) call.toolCalls = toolCalls;
    const result: StoredResult = {
      ...kept,
      handles: handles.length > 0 ? handles : undefined,
      value,
      hidesTexts: undefined,
    };
    if (isSecret) Object.assign(result, { value: withoutTexts(value, this.subject.texts), hidesTexts: true });
    const request = isSecret ? null : asked.identity;
    yield* fiber.ask({ kind: 'checkpointStore', id, call, request, result, labels: table.names(label) });
  }

  private restored(result: StoredResult): KeptResult {
    const value = result.hidesTexts ? withTexts(result.value, this.subject.texts) : result.value;
    return { ...result, value: restoreValue(this.fiber.table, value, this.fiber.run.records) };
  }

  /** A kept result gains the labels that the arguments have now, and any that the function has gained since. */
  private *use({
    value: { value, label: stored },
    declared,
    workspaces,
    defaultTrust,
    told,
  }: KeptResult): Routine<Labelled> {
    const { fiber } = this;
    const { callee } = this.subject;
    const { table } = fiber;
    const { agent } = fiber.context;
    if (agent && told) agent.told = table.join(agent.told, table.of(told));
    const label = defaultTrust
      ? table.rewrite(stored, (names) => names.filter((name) => name !== defaultTrust))
      : stored;
    const added = this.subject.isStep ? [] : callee.labels.filter((name) => !declared.includes(name));
    const given = table.inherit(joinAll(table, this.subject.given));
    const current = table.join(given, entering(fiber, added));
    const names = table.names(current);
    for (const [at, slot] of this.subject.slots.entries()) {
      const changes = workspaces[at];
      if (changes) yield* applyChanges(fiber, slot, changes, names);
    }
    // Covering it needlessly would change the order of its labels.
    const isCovered = names.every((name) => table.has(table.whole(label), name));
    // A wrapper that has been streamed is not shown again, but this call has shown nothing.
    const copy = value instanceof Wrapper ? Wrapper.withOrigin(value, {}) : value;
    return coveredResult(
      table,
      isCovered ? 0 : current,
      { value: copy, label },
      !this.subject.isStep && callee.prototype.coerces,
    );
  }

  private *warn(what: string): Routine<undefined> {
    if (!this.fiber.run.progress.isStoring || this.subject.operation.kind === 'load') return;
    const part = this.subject.isStep ? 'a step' : 'this call';
    const warning = `warning: ${part} of @${this.subject.callee.name} is not checkpointed, as ${what} is not plain data`;
    yield* printAside(this.fiber, unlabelled(warning));
  }
}
