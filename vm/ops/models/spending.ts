// A run's model requests against its budgets. A spent budget stops the run, but not before what is paid for is saved.
import { MlldError } from '../../base/errors.ts';
import type { Fiber, Routine } from '../../core/fiber.ts';
import { printAside } from '../../gate/printing.ts';
import { SecurityScope } from '../../gate/scope.ts';
import type { LabelId } from '../../values/labels/table.ts';
import { type Labelled, unlabelled } from '../../values/value.ts';
import { Account, type Budget, type Totals } from './account.ts';
import { type Answered, type ModelUsage, WITHDRAWN } from './effects.ts';

const budgetsOf = (fiber: Fiber): Budget[] => SecurityScope.of(fiber).policy.budgets;

/** The earlier runs that a durable run plays, one after another, before it goes on live. */
export interface Past {
  readonly isPlaying: boolean;
  /** Whether, in the one that is being played, a fiber got further than it is now. */
  goesOn(fiber: string): boolean;
  afterThisRun(wake: () => void): void;
}

export class Spending {
  /** What this run pays. */
  private readonly account: Account;
  /** With what earlier runs paid, so that the script sees what an unbroken run would. */
  private readonly whole = new Account();
  /** The labels of every request, as a count of tokens says something of each. */
  private label: LabelId = 0;
  /** The fibers that have begun a request whose result is not yet saved. */
  private readonly unsaved = new Set<Fiber>();
  private stopping: Fiber[] = [];

  constructor(
    outer: Account | undefined,
    private readonly past?: Past,
  ) {
    this.account = new Account({}, outer);
  }

  get totals(): Totals {
    return this.account.totals;
  }

  /** `@mx.usage` */
  get view(): Labelled {
    return { value: this.whole.totals, label: this.label };
  }

  limitsCost(fiber: Fiber): boolean {
    return this.account.limitsCost || budgetsOf(fiber).some(({ cost }) => cost !== undefined);
  }

  /** Stops the run if it may make no more requests. */
  *check(fiber: Fiber): Routine<void> {
    const { past } = this;
    // What no earlier run got to do is judged by the budget of the run that will pay for it.
    while (past?.isPlaying && !past.goesOn(fiber.path)) {
      past.afterThisRun(() => fiber.wake());
      yield* fiber.wait();
    }
    const refusal = past?.isPlaying ? undefined : this.refusal(fiber, 0);
    if (refusal === undefined) return;
    // An agent cannot end while one of its tools waits here.
    for (let each: Fiber | undefined = fiber; each; each = each.parent) this.release(each);
    if (this.unsaved.size > 0) {
      this.stopping.push(fiber);
      yield* fiber.wait();
    }
    const hint = 'Raise the budget and add --resume, to go on without paying again for the calls that finished.';
    throw new MlldError('BUDGET', refusal, { fatal: true, hint });
  }

  /** Counts a call that the fiber is about to make. */
  *begin(fiber: Fiber): Routine<void> {
    if (this.past || this.refusal(fiber, 0) !== undefined) yield* this.check(fiber);
    this.countCalls(1);
    this.unsaved.add(fiber);
  }

  charge({ table }: Fiber, usage: ModelUsage, label: LabelId): void {
    this.whole.charge(usage);
    if (!this.past?.isPlaying) this.account.charge(usage);
    this.label = table.join(this.label, label);
  }

  /** The fiber is in a call that has been counted. */
  isCounting(fiber: Fiber): boolean {
    return this.unsaved.has(fiber) || (fiber.isTimed && this.isCounting(fiber.parent as Fiber));
  }

  /** What a command says that it has spent. */
  report(fiber: Fiber, usage: ModelUsage, label: LabelId): void {
    if (!this.isCounting(fiber)) this.countCalls(1);
    this.charge(fiber, usage, label);
  }

  /** Makes one request. `ask` is given the test of whether one that has had to wait its turn is still within budget. */
  *pay<Reply extends Omit<Answered, 'model'>>(
    fiber: Fiber,
    label: LabelId,
    ask: (isWanted: () => boolean) => Routine<Reply>,
  ): Routine<Reply> {
    yield* this.begin(fiber);
    let reply: Reply;
    try {
      reply = yield* ask(() => this.refusal(fiber, Infinity) === undefined);
    } catch (error) {
      if (!(error instanceof MlldError && error.code === WITHDRAWN)) throw error;
      this.countCalls(-1);
      // The budget stops it here, unless this run has a new one.
      return yield* this.pay(fiber, label, ask);
    }
    this.charge(fiber, reply.usage, label);
    for (const warning of reply.warnings ?? []) yield* printAside(fiber, unlabelled(`warning: ${warning}`));
    return reply;
  }

  /** Runs the passage of an `llm` function, at whose end its result is saved. */
  *saving(fiber: Fiber, passage: Routine<Labelled>): Routine<Labelled> {
    try {
      return yield* passage;
    } finally {
      this.release(fiber);
    }
  }

  /** The fiber has nothing that is worth waiting for. */
  release(fiber: Fiber): void {
    if (!this.unsaved.delete(fiber) || this.unsaved.size > 0) return;
    const { stopping } = this;
    this.stopping = [];
    for (const each of stopping) each.wake();
  }

  private countCalls(count: number): void {
    this.whole.countCalls(count);
    if (!this.past?.isPlaying) this.account.countCalls(count);
  }

  private refusal(fiber: Fiber, counted: number): string | undefined {
    const { account } = this;
    return budgetsOf(fiber).reduce(
      (found, budget) => found ?? account.refusal(budget, counted),
      account.refusal(undefined, counted),
    );
  }
}
