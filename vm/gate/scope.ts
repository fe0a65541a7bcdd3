import { MlldError } from '../base/errors.ts';
import { onFirstUse } from '../base/libraries.ts';
import { MAX_WATCHERS } from '../base/limits.ts';
import type { Fiber, Routine } from '../core/fiber.ts';
import type { Closure } from '../core/module.ts';
import { Kind, type Scope, WATCHES_LOOPS } from '../core/scope.ts';
import { joinAll } from '../values/containers.ts';
import type { LabelId } from '../values/labels/table.ts';
import type { Labelled } from '../values/value.ts';
import type { Description } from './description.ts';
import type { Operation, Reach } from './gate.ts';
import type { Plan, Watcher } from './plan.ts';
import { Policy } from './policy/policy.ts';

const descriptions = onFirstUse(() => import('./description.ts'));

const planning = onFirstUse(() => import('./plan.ts'));

const passage = onFirstUse(() => import('./passage.ts'));

const EVERY_OPERATION = Object.values<number>(Kind).reduce((all, kind) => all | kind);

const shortcut = onFirstUse(() => import('./shortcut.ts'));

interface Declarations {
  watchers: readonly Watcher[];
  policy: Policy;
}

/** The guards, hooks and policy in force at some point of a script. */
export class SecurityScope implements Scope, Declarations {
  readonly watchers: readonly Watcher[];
  readonly policy: Policy;
  readonly watches: number;
  private readonly plans = new Map<Closure | string, Plan>();
  private readonly inside: Partial<Record<Watcher['role'], SecurityScope>> = {};

  constructor({ watchers, policy }: Declarations = { watchers: [], policy: new Policy() }) {
    if (watchers.length > MAX_WATCHERS)
      throw new MlldError('LIMIT', `More than ${MAX_WATCHERS} guards and hooks are in force`, { fatal: true });
    this.watchers = watchers;
    this.policy = policy;
    const watchesLoops = watchers.some(({ role, trigger }) => role === 'hook' && /^op:(?:for|loop)\b/.test(trigger));
    this.watches = (watchers.length > 0 || policy.isActive ? EVERY_OPERATION : 0) | (watchesLoops ? WATCHES_LOOPS : 0);
  }

  static of({ context: { scope } }: Fiber): SecurityScope {
    return scope instanceof SecurityScope ? scope : new SecurityScope();
  }

  with(changes: Partial<Declarations>): SecurityScope {
    return new SecurityScope({ watchers: this.watchers, policy: this.policy, ...changes });
  }

  withWatchersOf(fiber: Fiber): SecurityScope {
    const { watchers } = SecurityScope.of(fiber);
    return watchers === this.watchers ? this : this.with({ watchers });
  }

  /** What a guard does fires no guards, and what a hook does fires no hooks. The policy always holds. */
  within(role: Watcher['role']): SecurityScope {
    this.inside[role] ??= this.with({
      watchers: this.watchers.filter((each) => role === 'hook' && each.role !== role),
    });
    return this.inside[role];
  }

  ignores(fiber: Fiber, callee: Closure, args: Labelled[]): boolean {
    const plan = this.planOfCall(fiber, callee);
    if (!plan.isQuiet) callee.watchedIn = this;
    if (!plan.isQuiet || args.length > callee.arity || !plan.about(joinAll(fiber.table, args)).isUnopposed)
      return false;
    const labels = args.map(({ label }) => label);
    if (!labels.every((label) => plan.about(label).isUnwatched)) return false;
    callee.cleared = { scope: this, labels };
    return true;
  }

  passAtOnce(fiber: Fiber, callee: Closure, args: Labelled[], label: LabelId, isStage: boolean): Labelled | undefined {
    const plan = this.planOfCall(fiber, callee);
    if (!plan.isOrdinary || callee.arity !== args.length) return undefined;
    plan.shortcut ??= new (shortcut().Shortcut)(fiber, this, plan, callee);
    return plan.shortcut.take(fiber, args, label, isStage);
  }

  pass(fiber: Fiber, operation: Operation): Routine<Labelled> {
    return new (passage().Passage)(fiber, this, operation).run();
  }

  planOf(fiber: Fiber, operation: Operation, reach: Reach | undefined): Plan {
    const { kind, name, callee } = operation;
    if (callee) return this.planOfCall(fiber, callee);
    if (kind === 'model' || kind === 'reply')
      return this.planOfAgent(fiber, descriptions().describe(fiber, operation, reach));
    // Anything that reaches somewhere is described by its arguments, which are the script's data.
    const key = reach || descriptions().ACTS.includes(kind) ? undefined : `${kind} ${name}`;
    const plan =
      (key && this.plans.get(key)) ||
      new (planning().Plan)(
        fiber.table,
        this.policy,
        this.watchers,
        descriptions().describe(fiber, operation, reach),
        descriptions().ACTS.includes(kind),
      );
    if (key) this.plans.set(key, plan);
    return plan;
  }

  /** A request to a model or an answer to one is described by names alone, and an agent makes many that are alike. */
  private planOfAgent({ table }: Fiber, description: Description): Plan {
    const key = `${description.view.name} ${description.labels} ${description.inherited}`;
    const plan = this.plans.get(key) ?? new (planning().Plan)(table, this.policy, this.watchers, description, true);
    this.plans.set(key, plan);
    return plan;
  }

  planOfCall(fiber: Fiber, callee: Closure): Plan {
    let plan = this.plans.get(callee);
    if (!plan) {
      const description = descriptions().describe(fiber, { kind: 'call', name: callee.publicName, callee });
      plan = new (planning().Plan)(fiber.table, this.policy, this.watchers, description, callee.labels.length > 0);
      this.plans.set(callee, plan);
    }
    return plan;
  }
}
