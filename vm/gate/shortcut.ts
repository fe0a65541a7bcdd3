// A hot call that guards watch, when neither they nor the function need a frame: all are then direct calls.
// Only the dullest outcome is settled here. For any other, all is undone, and the call takes its passage.

import type { Dict } from '../base/data.ts';
import type { Fiber } from '../core/fiber.ts';
import type { Closure } from '../core/module.ts';
import { noteCall } from '../core/scope.ts';
import { callFrameless, framelessOf } from '../core/tier/tier.ts';
import type { LabelId } from '../values/labels/table.ts';
import type { Labelled } from '../values/value.ts';
import { isRemembered } from './guards.ts';
import { type Inspected, Inspection } from './inspection.ts';
import type { Phase, Plan, Watcher } from './plan.ts';
import type { SecurityScope } from './scope.ts';
import { isPlainAllow, PLAIN_ALLOW, Verdict } from './verdict.ts';

const NONE: Labelled[] = [];

/** One serves every call of a function in a scope, as code that has no frame can neither keep it nor come back to it. */
export class Shortcut implements Inspected {
  readonly view: Dict;
  readonly params: readonly string[];
  readonly hints = NONE;
  readonly reasons = NONE;
  inputs = NONE;
  output: Labelled | undefined = undefined;
  private readonly isHooked: boolean;
  private inspection: Inspection | undefined = undefined;

  constructor(
    public fiber: Fiber,
    readonly scope: SecurityScope,
    private readonly rules: Plan,
    private readonly callee: Closure,
  ) {
    this.view = rules.description.view;
    this.params = callee.params;
    this.isHooked = rules.whole.hook.before.length + rules.whole.hook.after.length > 0;
  }

  take(fiber: Fiber, inputs: Labelled[], calleeLabel: LabelId, isStage: boolean): Labelled | undefined {
    if (this.isHooked || framelessOf(fiber, this.callee) === null) return undefined;
    this.fiber = fiber;
    this.inputs = inputs;
    this.output = undefined;
    const { calls } = fiber.run;
    const listed = calls.length;
    if (this.isAllowed(calleeLabel, isStage)) return this.output;
    calls.length = listed;
    return undefined;
  }

  private isAllowed(calleeLabel: LabelId, isStage: boolean): boolean {
    const { fiber, inputs, rules, callee } = this;
    const { table } = fiber;
    let label = 0;
    for (let index = 0; index < inputs.length; index++) {
      const input = inputs[index];
      label = table.join(label, input.label);
      const { guard, hook, isUnopposed, isUnwatched } = rules.about(input.label);
      if (!isUnopposed) return false;
      if (isUnwatched) continue;
      // The passage will remember what these say, and never run them again.
      if (hook.before.length > 0 || (guard.before.length > 0 && guard.before.every(isRemembered))) return false;
      if (!this.allAllow(guard.before, 'before', input)) return false;
    }
    const { before, after } = rules.whole.guard;
    if (!this.allAllow(before, 'before', undefined)) return false;

    noteCall(fiber, callee);
    const output = callFrameless(fiber, callee, inputs, table.join(label, calleeLabel), isStage);
    if (output === undefined || rules.about(table.join(label, output.label)).derived.length > 0) return false;
    this.output = output;
    const { guard, hook } = rules.about(output.label);
    if (hook.after.length > 0) return false;
    if (guard.after.length + after.length === 0) return true;
    return this.allAllow(guard.after, 'after', output) && this.allAllow(after, 'after', undefined);
  }

  /** Whether each of the guards lets it by as it is. */
  private allAllow(guards: Watcher[], phase: Phase, subject: Labelled | undefined): boolean {
    const { fiber } = this;
    const { context } = fiber;
    for (let index = 0; index < guards.length; index++) {
      const guard = guards[index];
      if (this.inspection) this.inspection.reopen(guard, phase, subject);
      else {
        this.inspection = new Inspection(guard, phase, this, subject);
        this.inspection.scope = this.scope.within('guard');
      }
      fiber.context = this.inspection;
      const said = callFrameless(fiber, guard.closure, NONE, 0, false);
      fiber.context = context;
      if (said === undefined || (said.value !== PLAIN_ALLOW.value && !isPlainAllow(Verdict.from(said)))) return false;
    }
    return true;
  }
}
