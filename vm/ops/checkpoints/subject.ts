// What an operation asks for, as far as checkpoints care.
import { type Dict, getKey, isDict } from '../../base/data.ts';
import { MlldError } from '../../base/errors.ts';
import { grantsOf, mayAttach } from '../../core/agent.ts';
import type { Fiber } from '../../core/fiber.ts';
import { EFFECTS, type EffectKind } from '../../core/host.ts';
import type { Closure } from '../../core/module.ts';
import type { Operation } from '../../gate/gate.ts';
import { Attempt } from '../../gate/passage.ts';
import { previewOf } from '../../values/bytes.ts';
import { isTruthy } from '../../values/operators.ts';
import { dataOf, type Labelled } from '../../values/value.ts';
import { Workspace } from '../boxes/box.ts';
import { identityOf, nameOf } from './identity.ts';
import { NotData } from './json.ts';
import { textsIn } from './secrets.ts';
import type { Slot } from './workspaces.ts';

/** Only a process can change a workspace. */
const isProcess = (body: string): boolean => body === 'cmd' || EFFECTS[body as EffectKind]?.isProcess === true;

export function unlessNotData<Result>(attempt: () => Result): Result | undefined {
  try {
    return attempt();
  } catch (error) {
    // A loaded file may have a key of `.mx` that fails when it is read.
    if (error instanceof NotData || (error instanceof MlldError && error.code === 'PARSE_DATA')) return undefined;
    throw error;
  }
}

export class Subject {
  readonly callee: Closure;
  readonly isStep: boolean;
  private knownIdentity: string | null | undefined;

  /** `wrapper` is the call that it is a step of. */
  constructor(
    private readonly fiber: Fiber,
    readonly operation: Operation,
    readonly inputs: Labelled[],
    private readonly wrapper?: Subject,
  ) {
    this.callee = (wrapper?.callee ?? operation.callee) as Closure;
    this.isStep = wrapper !== undefined;
  }

  /** The call that the script made. */
  get asked(): Subject {
    return this.wrapper ?? this;
  }

  private get options(): Dict {
    const options = this.isStep ? undefined : dataOf(this.inputs[1]?.value);
    return isDict(options) ? options : {};
  }

  get hasTools(): boolean {
    return this.fiber.context.agent !== undefined || isTruthy(getKey(this.options, 'tools'));
  }

  /** It has a session, or may write to a shelf, which no earlier answer can stand in for. */
  get isStateful(): boolean {
    return !this.isStep && (mayAttach(this.fiber, this.callee) || grantsOf(this.fiber)?.isWritable === true);
  }

  /** What the script has said of sharing, if anything. */
  get cache(): boolean | undefined {
    const given = dataOf(this.fiber.context.options.cache?.value);
    if (given !== undefined && typeof given !== 'boolean') throw new MlldError('TYPE', 'cache must be true or false');
    const own = getKey(this.options, 'cache');
    return typeof own === 'boolean' ? own : given;
  }

  /** Whoever asked for a retry, however far out, wants a new answer. */
  get isRetry(): boolean {
    const { context, table } = this.fiber;
    const retried = context.nearest((each) => {
      const tries = each instanceof Attempt ? each.passage.hints.length + 1 : each.metaOf(table, 'try')?.value;
      return Number(tries) > 1 || undefined;
    });
    return retried ?? false;
  }

  get slots(): Slot[] {
    const { body, isKept } = this.callee.prototype;
    const { kind, name = '' } = this.operation;
    if (this.isStep ? kind !== 'command' && !isProcess(name) : !isProcess(body) && !isKept) return [];
    const given = this.inputs.map(({ value }) => dataOf(value)).filter((data) => data instanceof Workspace);
    return [undefined, ...given.map(({ id }) => id)];
  }

  /** Everything that the caller gives the call: its arguments, and any standard input from a `with`. */
  get given(): Labelled[] {
    const { stdin } = this.fiber.context.options;
    return stdin ? [...this.inputs, stdin] : this.inputs;
  }

  get texts(): string[] {
    return textsIn(this.given.flatMap(({ value }) => [dataOf(value), previewOf(value)]));
  }

  /** Null if an argument is not data. */
  get identity(): string | null {
    if (this.knownIdentity !== undefined) return this.knownIdentity;
    const { fiber, inputs, operation } = this;
    const { stdin } = fiber.context.options;
    const args = inputs.map(({ value }) => dataOf(value));
    const { programs, source, tool } = (this.isStep && operation.reach?.(inputs)) || {};
    const what = this.isStep
      ? { step: [operation.kind, programs ?? source ?? tool ?? null], of: this.wrapper?.identity }
      : nameOf(fiber, this.callee);
    const call = stdin ? { args, ...what, stdin: dataOf(stdin.value) } : { args, ...what };
    this.knownIdentity = unlessNotData(() => identityOf(fiber, call)) ?? null;
    return this.knownIdentity;
  }
}
