// A hot call that guards watch, when neither they nor the function need a frame: all are then direct calls.
// Only the dullest outcome is settled here. For any other, all is undone, and the call takes its passage.

import type { Context } from '../core/context.ts';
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
import { isPlainAllow, Verdict } from './verdict.ts';

const NONE: Labelled[] = [];

/** Whether each of the guards lets it by as it is. */
function allAllow(call: Inspected, guards: Watcher[], phase: Phase, subject?: Labelled): boolean {
  const { fiber } = call;
  for (let index = 0; index < guards.length; index++) {
    const inspection = new Inspection(guards[index], phase, call, subject);
    inspection.scope = call.scope.within('guard');
    fiber.context = inspection;
    const said = callFrameless(fiber, guards[index].closure, NONE, 0, false);
    fiber.context = inspection.parent as Context;
    if (said === undefined || !isPlainAllow(Verdict.from(said))) return false;
  }
  return true;
}

function attempt(
  call: Inspected,
  plan: Plan,
  callee: Closure,
  calleeLabel: LabelId,
  isStage: boolean,
): Labelled | undefined {
  const { fiber, inputs } = call;
  const { table } = fiber;
  let label = 0;
  for (let index = 0; index < inputs.length; index++) {
    const input = inputs[index];
    label = table.join(label, input.label);
    const { guard, hook, isUnopposed, isUnwatched } = plan.about(input.label);
    if (!isUnopposed) return undefined;
    if (isUnwatched) continue;
    // The passage will remember what these say, and never run them again.
    if (hook.before.length > 0 || (guard.before.length > 0 && guard.before.every(isRemembered))) return undefined;
    if (!allAllow(call, guard.before, 'before', input)) return undefined;
  }
  if (!allAllow(call, plan.whole.guard.before, 'before')) return undefined;

  noteCall(fiber, callee);
  const output = callFrameless(fiber, callee, inputs, table.join(label, calleeLabel), isStage);
  if (output === undefined || plan.about(table.join(label, output.label)).derived.length > 0) return undefined;
  call.output = output;
  const { guard, hook } = plan.about(output.label);
  const isAllowed =
    hook.after.length === 0 &&
    allAllow(call, guard.after, 'after', output) &&
    allAllow(call, plan.whole.guard.after, 'after');
  return isAllowed ? output : undefined;
}

export function takeShortcut(
  fiber: Fiber,
  scope: SecurityScope,
  plan: Plan,
  callee: Closure,
  inputs: Labelled[],
  calleeLabel: LabelId,
  isStage: boolean,
): Labelled | undefined {
  const { hook } = plan.whole;
  if (hook.before.length + hook.after.length > 0 || framelessOf(fiber, callee) === null) return undefined;
  const { calls } = fiber.run;
  const listed = calls.length;
  const { view } = plan.description;
  const call = { fiber, scope, view, params: callee.params, inputs, output: undefined, hints: NONE, reasons: NONE };
  const output = attempt(call, plan, callee, calleeLabel, isStage);
  if (output === undefined) calls.length = listed;
  return output;
}
