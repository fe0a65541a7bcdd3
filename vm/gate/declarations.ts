// Declaring guards, hooks, policies and credentials, and the options that change them for one call.

import { type Data, getKey, isDict } from '../base/data.ts';
import { MlldError } from '../base/errors.ts';
import type { GuardSpec, LabelChange } from '../bytecode/operands.ts';
import { Context, withoutProvisions } from '../core/context.ts';
import type { Fiber, Routine } from '../core/fiber.ts';
import type { Instructions } from '../core/instruction.ts';
import type { Closure } from '../core/module.ts';
import { contextsOf } from '../core/stream-options.ts';
import { placeOf } from '../core/unwind.ts';
import { readKey } from '../values/access.ts';
import { byKey, Draft, entriesOf, joinAll, keysOf, ownLabel, surfaceLabel } from '../values/containers.ts';
import type { LabelTable } from '../values/labels/table.ts';
import { isTruthy } from '../values/operators.ts';
import { dataOf, type Labelled, unlabelled } from '../values/value.ts';
import type { DenialContext } from './denial.ts';
import { Inspection } from './inspection.ts';
import { changeLabels } from './label-changes.ts';
import type { Watcher } from './plan.ts';
import { permits } from './policy/capabilities.ts';
import { capabilitiesOf, credentialOf } from './policy/dialects.ts';
import { PolicyValue } from './policy/policy.ts';
import { Setting } from './policy/setting.ts';
import { printAside } from './printing.ts';
import { SecurityScope } from './scope.ts';
import { PLAIN_ALLOW, Verdict } from './verdict.ts';

/** The name of a policy that is given to one call or box. */
const CALL_POLICY = 'with';

export function policyValue(fiber: Fiber, name: string, parts: Labelled[]): PolicyValue {
  const { table, frame } = fiber;
  const policy = new PolicyValue(
    parts.map(({ value }) => value),
    name,
    placeOf(frame),
  );
  for (const fragment of policy.fragments) fragment.label ??= joinAll(table, parts);
  for (const [index, part] of parts.entries()) {
    const authorizations =
      part.value instanceof PolicyValue ? undefined : policy.fragmentsOfPart[index][0].authorizations;
    if (!authorizations?.allow) continue;
    authorizations.allow = readKey(table, readKey(table, part, 'authorizations'), 'allow');
    fiber.run.authority().activate(fiber, authorizations, name !== CALL_POLICY);
  }
  return policy;
}

/** Each field of a union has the labels of that field in every part. */
function withLabelsOf(table: LabelTable, policy: PolicyValue, parts: Labelled[]): Labelled {
  const draft = new Draft(table, {});
  const fields = parts.flatMap((part) => (isDict(dataOf(part.value)) ? entriesOf(table, part) : []));
  for (const [key] of fields)
    draft.put(
      key,
      null,
      joinAll(
        table,
        fields.flatMap(([other, field]) => (other === key ? field : [])),
      ),
    );
  for (const { value, label } of parts) draft.dependOn(surfaceLabel(table, value, label));
  const { shape, label } = draft;
  const elementLabels = draft.elementLabels && byKey<number>();
  if (elementLabels) for (const key of keysOf(draft)) elementLabels[key] = ownLabel(draft, key);
  return { value: Object.assign(policy, { elementLabels, shape }), label };
}

export function putInForce(fiber: Fiber, value: PolicyValue): void {
  const scope = SecurityScope.of(fiber);
  fiber.context.scope = scope.with({ policy: scope.policy.with(value) });
}

/** The guards that stay on under `with { guards: … }`. A privileged guard always does. */
function remainingWatchers(watchers: readonly Watcher[], override: Data): readonly Watcher[] {
  const { only, except, ...rest } = isDict(override)
    ? override
    : { only: override === false ? [] : undefined, except: override === true ? [] : undefined };
  const listed = only ?? except;
  const invalid = (why: string): MlldError => new MlldError('GUARD_OVERRIDE', `Invalid guards option: ${why}`);
  if (only && except) throw invalid('it cannot have both only and except');
  if (!Array.isArray(listed) || Object.keys(rest).length > 0)
    throw invalid('it must be false, { only: […] } or { except: […] }');
  const known = watchers.map(({ name }) => `@${name}`);
  const unknown = listed.find((name) => !known.includes(name as string));
  if (unknown !== undefined) throw invalid(`${JSON.stringify(unknown)} is not the name of a guard, with its @`);
  return watchers.filter(
    ({ role, isPrivileged, name }) => role === 'hook' || isPrivileged || listed.includes(`@${name}`) === Boolean(only),
  );
}

/** A context with these options. It is not yet in force. */
export function* contextWith(fiber: Fiber, given: Labelled): Routine<Context> {
  const context = new Context(fiber.context);
  const { policy, replace, guards, outside, ...options } = Object.fromEntries(entriesOf(fiber.table, given));
  context.options = { ...context.options, ...options };
  if (outside) context.options = withoutProvisions(context.options, contextsOf(fiber)[Number(outside.value)]?.options);
  if (!policy && !guards) return context;
  let scope = SecurityScope.of(fiber);
  if (policy && policy.value !== null) {
    const value = policyValue(fiber, CALL_POLICY, [policy]);
    scope = scope.with({
      policy: replace && isTruthy(replace.value) ? scope.policy.replacedBy(value) : scope.policy.with(value),
    });
  }
  if (guards && fiber.run.options.keepsGuards && dataOf(guards.value) !== true)
    throw new MlldError(
      'GUARD_OVERRIDE',
      'Guards cannot be switched off: allowGuardBypass is false in mlld-config.json',
    );
  if (guards) scope = scope.with({ watchers: remainingWatchers(scope.watchers, dataOf(guards.value)) });
  if (guards && dataOf(guards.value) === false)
    yield* printAside(fiber, unlabelled('[Guard Override] All guards disabled for this operation'));
  context.scope = scope;
  return context;
}

/** The first profile whose requirements the policy permits, or else the last. */
export function chooseProfile(fiber: Fiber, profiles: Data, forced?: string): string {
  const { policy } = SecurityScope.of(fiber);
  const entries = new Setting(profiles ?? {}, 'profiles').entries();
  const names = entries.map(([name]) => name);
  if (forced === undefined ? names.length === 0 : !names.includes(forced)) {
    throw new MlldError('PROFILE', `There is no profile ${forced ? `'${forced}'` : 'to choose'}`, {
      near: { name: forced ?? '', candidates: names },
    });
  }
  const isPermitted = ([, { data, path }]: [string, Setting]): boolean => {
    const requires = new Setting((isDict(data) && getKey(data, 'requires')) || {}, `${path}.requires`);
    return capabilitiesOf(requires).every((capability) => policy.layers.every((layer) => permits(layer, capability)));
  };
  return forced ?? (entries.find(isPermitted) ?? entries[entries.length - 1])[0];
}

export const security = {
  *With(fiber, options) {
    return unlabelled(yield* contextWith(fiber, options));
  },

  Guard(fiber, { value }, spec: GuardSpec) {
    const scope = SecurityScope.of(fiber);
    if (spec.name !== null && scope.watchers.some(({ role, name }) => role === spec.role && name === spec.name)) {
      throw new MlldError(
        'REDEFINED',
        `${spec.role === 'guard' ? 'Guard' : 'Hook'} with name ${spec.name} already exists`,
      );
    }
    const isConfined = scope.policy.isImposed;
    const watcher = { ...spec, isPrivileged: spec.isPrivileged && !isConfined, isConfined, closure: value as Closure };
    fiber.context.scope = scope.with({ watchers: [...scope.watchers, watcher] });
    return undefined;
  },

  Verdict(_, action, { value, label }, options) {
    const isBare = value === undefined && label === 0 && options.value === null && options.label === 0;
    if (isBare && action === 'allow') return PLAIN_ALLOW;
    return { value: new Verdict(action, { value, label }, dataOf(options.value), options.label), label };
  },

  *Relabel(fiber, subject, change: LabelChange) {
    const { closure } = fiber.frame;
    // A function that a guard calls has none of the guard's privilege.
    const inspection = fiber.context.nearest((each) => (each instanceof Inspection ? each : undefined));
    const guard =
      inspection?.watcher.closure === closure && inspection.watcher.role === 'guard' ? inspection : undefined;
    const changed = yield* changeLabels(fiber, subject, change, guard?.watcher);
    if (guard) guard.changes = [...(guard.changes ?? []), change];
    return changed;
  },

  Recover(fiber, register, isHandled) {
    const { denial } = fiber.get(register).value as DenialContext;
    if (!isHandled.value) throw denial;
    if (denial.isReported) return undefined;
    denial.isReported = true;
    return printAside(fiber, unlabelled(`[Guard Warning] ${denial.safeReason}`));
  },

  Policy(fiber, name, parts) {
    const value = policyValue(fiber, name, parts);
    putInForce(fiber, value);
    return withLabelsOf(fiber.table, value, parts);
  },

  Auth({ module }, name, { value }) {
    module.credentials.set(name, credentialOf(name, new Setting(dataOf(value), `auth @${name}`)));
    return undefined;
  },

  Profiles(fiber, { value }) {
    fiber.run.profile = chooseProfile(fiber, dataOf(value));
    return undefined;
  },
} satisfies Instructions;
