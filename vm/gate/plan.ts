// What one scope has to say about one kind of operation, worked out once for each set of labels that reaches it.
import type { GuardSpec } from '../bytecode/operands.ts';
import type { Closure } from '../core/module.ts';
import type { LabelId, LabelTable } from '../values/labels/table.ts';
import { type Description, PROSE } from './description.ts';
import { asksForProof, derivedLabels, flowObjections, targetsOf } from './policy/flow.ts';
import { covers } from './policy/fragment.ts';
import type { Objection, Policy } from './policy/policy.ts';
import type { Shortcut } from './shortcut.ts';

/** A guard or a hook. */
export interface Watcher extends GuardSpec {
  closure: Closure;
  /** Its module was imported under a policy, and so it has no privilege, whatever it declares. */
  isConfined?: boolean;
}

export type Phase = 'before' | 'after';

export type Watchers = Record<GuardSpec['role'], Record<Phase, Watcher[]>>;

interface Findings extends Watchers {
  objections: Objection[];
  derived: string[];
  /** The policy has nothing to say about these labels. */
  isUnopposed: boolean;
  /** Nor has any guard or hook. */
  isQuiet: boolean;
  /** No guard or hook has to look at an input that has them, perhaps because it already has. */
  isUnwatched: boolean;
  /** The guards that have allowed them, and always will. */
  allowedBy?: Set<Watcher>;
}

export function byPhase(watchers: readonly Watcher[]): Watchers {
  const of = (role: string): Record<Phase, Watcher[]> => ({
    before: watchers.filter((each) => each.role === role && each.timing !== 'after'),
    after: watchers.filter((each) => each.role === role && each.timing !== 'before'),
  });
  return { guard: of('guard'), hook: of('hook') };
}

/** `op:for` does not cover `op:for:iteration`; any other trigger covers the labels that it begins. */
export function names(trigger: string, label: string): boolean {
  const wanted = trigger.startsWith('op:named:') ? trigger.toLowerCase() : trigger;
  return wanted === 'op:for' ? label === wanted : covers(wanted, label) || covers(wanted, `op:${label}`);
}

export class Plan {
  /** Those that fire once for the operation as a whole. */
  readonly whole: Watchers;
  readonly targets: string[];
  readonly needsProof: boolean;
  /** Only watchers, and the policy's rules for labels, could have anything to do with the operation. */
  readonly isOrdinary: boolean;
  /** The operation can be left alone if the labels of its inputs are quiet too. */
  readonly isQuiet: boolean;
  shortcut: Shortcut | undefined = undefined;
  /** The targets of each program of a command apart, so that an exception for one does not cover the rest. */
  private readonly parts: string[][];
  private readonly others: readonly Watcher[];
  /** Indexed by the id without its sign. Ids are small and dense, so an array is faster than a Map. */
  private readonly byLabel: Findings[] = [];

  /** `acts`: it reaches outside the script, or says by its labels that it does. */
  constructor(
    private readonly table: LabelTable,
    private readonly policy: Policy,
    watchers: readonly Watcher[],
    readonly description: Description,
    private readonly acts: boolean,
  ) {
    const { labels, inherited } = description;
    const whole = watchers.filter(({ trigger }) => labels.some((label) => names(trigger, label)));
    this.whole = byPhase(whole);
    this.others = watchers.filter((watcher) => !whole.includes(watcher) && !watcher.trigger.startsWith('op:'));
    this.targets = targetsOf(policy, [...inherited, ...labels]);
    const programs = labels.filter(
      (label) => label.startsWith('op:cmd:') && !labels.some((other) => other.startsWith(`${label}:`)),
    );
    const labelsOf = (program: string): string[] =>
      labels.filter((label) => !label.startsWith('op:cmd:') || covers(label, program));
    this.parts =
      programs.length > 1
        ? programs.map((each) => targetsOf(policy, [...inherited, ...labelsOf(each)]))
        : [this.targets];
    this.needsProof = asksForProof(policy, this.targets);
    // What a call will return is not known, so a watcher of results always has to look.
    const watchesResults = this.others.some(({ timing }) => timing !== 'before');
    this.isOrdinary =
      !policy.isStrict &&
      !this.needsProof &&
      !policy.checksUrls &&
      !policy.mayAuthorize(labels) &&
      !labels.includes(PROSE);
    this.isQuiet = this.isOrdinary && whole.length === 0 && !watchesResults;
  }

  about(label: LabelId): Findings {
    return (this.byLabel[Math.abs(label)] ??= this.examine(this.table.names(label)));
  }

  /** Once every guard that these labels fire is known to allow them, none needs to be run again. */
  rememberAllowed(label: LabelId, watcher: Watcher): void {
    const findings = this.about(label);
    const { guard, hook } = findings;
    const allowedBy = (findings.allowedBy ??= new Set()).add(watcher);
    if (!guard.before.every((each) => allowedBy.has(each))) return;
    guard.before = [];
    findings.isUnwatched = guard.after.length + hook.before.length + hook.after.length === 0;
  }

  private examine(labels: readonly string[]): Findings {
    const watching = this.others.filter(({ trigger }) => labels.some((label) => covers(trigger, label)));
    const objections = this.policy.layers.flatMap((layer) =>
      this.parts.flatMap((targets) => flowObjections(layer, labels, targets, this.acts)),
    );
    const own = this.description.labels;
    const derived = derivedLabels(this.policy, [...labels, ...own], own.includes('llm') || own.includes('op:model'));
    return {
      ...byPhase(watching),
      objections,
      derived,
      isUnopposed: objections.length + derived.length === 0,
      isQuiet: watching.length + objections.length + derived.length === 0,
      isUnwatched: watching.length === 0,
    };
  }
}
