// What one machine has done so far. The bytecode decides where it goes next; this only keeps the accounts.

import { type Data, type Dict, Opaque } from '../base/data.ts';
import { MlldError } from '../base/errors.ts';
import { DEFAULT_REPLY_TO, END, type GateSpec, type StateSpec } from '../bytecode/machines.ts';
import type { Denial } from '../gate/denial.ts';
import { objectOf } from '../values/containers.ts';
import type { LabelId, LabelTable } from '../values/labels/table.ts';
import { type Labelled, NULL } from '../values/value.ts';
import type { Machine, MachineRun } from './machine-run.ts';

export type Usage = { inputTokens: number; outputTokens: number };

const tokens = (data: Data): number => (Number.isInteger(data) && Number(data) > 0 ? Number(data) : 0);

/** Reads either spelling. */
export const usageIn = (usage: Dict): Usage => ({
  inputTokens: tokens(usage.inputTokens ?? usage.input_tokens),
  outputTokens: tokens(usage.outputTokens ?? usage.output_tokens),
});

/** As mklang spells it, in a result and its trace. */
export const reported = (usage: Usage): Dict => ({
  input_tokens: usage.inputTokens,
  output_tokens: usage.outputTokens,
});

export const HALTED = 'MACHINE_HALTED';

/** Ends a walk. Its message is the `error` of the result. A denial ends even a fan-out. */
export class Halt extends MlldError {
  constructor(
    reason: string,
    readonly denial?: Denial,
  ) {
    super(HALTED, reason, { fatal: denial !== undefined });
  }
}

/** `walks` are those that wait, outermost first. */
export class Suspension extends Halt {
  constructor(
    reason: string,
    readonly walks: Walk[],
  ) {
    super(reason);
  }
}

export const stateError = (why: string): Halt => new Halt(`state-error: ${why}`);

/** Where a walk stands among those of its run. */
interface Footing {
  depth: number;
  /** Tells its requests from those of every other walk. */
  position: string;
  maxTokens: number | undefined;
  /** It is not inside a branch. */
  maySuspend: boolean;
}

export class Walk extends Opaque {
  readonly context = new Map<string, Labelled>();
  /** The keys through which outside data came in. */
  readonly external = new Set<string>();
  readonly visits = new Map<string, number>();
  /** By state, what each repair gate that has fired has left. */
  readonly repairsLeft = new Map<string, Map<number, number>>();
  readonly usage: Usage = { inputTokens: 0, outputTokens: 0 };
  trace: Dict[] = [];
  state: string;
  steps = 0;
  feedback: string | null = null;
  /** A model's verdict over outside data led here, and no hook or person has confirmed it since. */
  isFlowTainted = false;
  /** The labels of whatever decided its route. */
  decidedBy: LabelId = 0;
  question: { ask: string | null; replyTo: string } | null = null;
  /** The stored frames of the machines that it was calling when it was suspended. */
  innerFrames: Dict[] = [];

  constructor(
    readonly table: LabelTable,
    readonly machineRun: MachineRun,
    readonly machine: Machine,
    readonly footing: Footing,
  ) {
    super();
    this.state = machine.header.entry;
  }

  get typeName(): string {
    return 'walk';
  }

  get tokensLeft(): number | undefined {
    const { maxTokens } = this.footing;
    return maxTokens === undefined ? undefined : maxTokens - this.usage.inputTokens - this.usage.outputTokens;
  }

  get wholeContext(): Labelled {
    return objectOf(this.table, this.context);
  }

  enter(state: StateSpec): Task {
    const { settings } = this.machineRun;
    const { id, maxVisits, call, fansOut } = state;
    const budget = (this.footing.depth === 0 && settings.maxSteps) || this.machine.header.budget;
    const spent =
      this.steps >= budget ? 'budget-exhausted' : (this.tokensLeft ?? 1) <= 0 ? 'cost-exhausted' : undefined;
    const visits = this.visits.get(id) ?? 0;
    if (spent)
      throw settings.suspendsOnBudget && this.footing.maySuspend ? new Suspension(spent, [this]) : new Halt(spent);
    if (maxVisits !== null && visits >= maxVisits) throw new Halt('loop-ceiling');
    if (this.innerFrames.length > 0 && (fansOut || this.innerFrames[0].machine !== call))
      throw new Halt(`resume-mismatch: state '${id}' does not call '${this.innerFrames[0].machine}'`);
    this.visits.set(id, visits + 1);
    const task = new Task(this, state);
    this.feedback = null;
    return task;
  }
}

/** One execution of a state, or one branch of it. */
export class Task extends Opaque {
  readonly feedback: string | null;
  /** `item` and `index`, in a branch. */
  locals: Map<string, Labelled> | undefined;
  readonly cost: Usage = { inputTokens: 0, outputTokens: 0 };
  /** The fields of its step in the trace, beyond those that every step has. */
  readonly notes: Dict = {};
  branches: Task[] | undefined;
  /** What a machine that it calls may spend. */
  maxTokens: number | undefined;
  output: Labelled = NULL;
  reasoning: Labelled | undefined;
  subTrace: Dict[] | undefined;
  /** The `ask` of the gate that fires, filled in. */
  question: string | undefined;
  /** The last gate that a judge has been shown. */
  judgedUpTo = -1;
  /** Its place among its parent's branches, or else among the walk's steps. */
  private readonly ordinal: number;

  constructor(
    readonly walk: Walk,
    readonly state: StateSpec,
    readonly parent?: Task,
    index?: number,
  ) {
    super();
    this.ordinal = index ?? walk.steps;
    this.feedback = parent ? null : walk.feedback;
    this.maxTokens = parent ? parent.maxTokens : walk.tokensLeft;
  }

  get typeName(): string {
    return 'task';
  }

  get position(): string {
    const { parent, walk, state, ordinal } = this;
    return parent ? `${parent.position}.${ordinal}` : `${walk.footing.position}${state.id}#${ordinal}`;
  }

  spend({ inputTokens, outputTokens }: Usage): void {
    for (const account of [(this.parent ?? this).cost, this.walk.usage]) {
      account.inputTokens += inputTokens;
      account.outputTokens += outputTokens;
    }
  }

  repairsLeft({ index, repairs }: GateSpec): number {
    return this.walk.repairsLeft.get(this.state.id)?.get(index) ?? repairs ?? Number.POSITIVE_INFINITY;
  }

  /** Adds its step to the trace. */
  record(policy: string, gate?: GateSpec): void {
    const { walk, state, cost, notes } = this;
    const step: Dict = {
      step: walk.steps,
      state: state.id,
      tier: state.tier,
      gate: gate?.when ?? null,
      policy,
      to: gate?.to ?? null,
    };
    Object.assign(step, notes);
    if (cost.inputTokens + cost.outputTokens > 0) step.cost = reported(cost);
    walk.trace.push(step);
  }

  fire(gate: GateSpec): void {
    const { walk, state, notes } = this;
    const { index, when, via, hook, policy, to } = gate;
    notes.gate_via = via;
    if (via === 'hook') {
      notes.hook = hook;
      walk.isFlowTainted = false;
    } else if (this.judgedUpTo >= 0 && walk.external.size > 0) notes.decision_tainted = walk.isFlowTainted = true;
    this.record(policy, gate);
    if (to === null) throw new Halt('gate-fail');
    if (policy === 'repair') {
      walk.repairsLeft.set(state.id, new Map(walk.repairsLeft.get(state.id)).set(index, this.repairsLeft(gate) - 1));
      walk.feedback = when;
    }
    if (to === END) return;
    walk.state = to;
    if (policy !== 'escalate' || !walk.machineRun.settings.suspendsOnEscalate || !walk.footing.maySuspend) return;
    walk.question = { ask: this.question ?? gate.ask, replyTo: gate.replyTo ?? DEFAULT_REPLY_TO };
    throw new Suspension('escalated', [walk]);
  }
}
