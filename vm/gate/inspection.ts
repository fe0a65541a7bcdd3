// What a guard or a hook is shown, and running one.

import { type Data, type Dict, isDict } from '../base/data.ts';
import type { LabelChange } from '../bytecode/operands.ts';
import { Context, type Holder, NO_OPTIONS, type Options } from '../core/context.ts';
import type { Fiber, Routine } from '../core/fiber.ts';
import { arrayOf, joinAll, objectOf } from '../values/containers.ts';
import type { LabelId, LabelTable } from '../values/labels/table.ts';
import { LABEL_META, labelMeta } from '../values/metadata.ts';
import { dataOf, type Labelled, NULL, unlabelled, type Value } from '../values/value.ts';
import type { Phase, Plan, Watcher } from './plan.ts';
import type { SecurityScope } from './scope.ts';

export const MAX_GUARD_TRIES = 3;

/** An operation on its way through the gate. */
export interface Inspected {
  readonly fiber: Fiber;
  readonly scope: SecurityScope;
  readonly plan?: Plan;
  readonly view: Dict;
  readonly params: readonly string[];
  inputs: Labelled[];
  output: Labelled | undefined;
  /** The hint of each retry so far. */
  readonly hints: Labelled[];
  /** Why the guards so far have refused it. */
  readonly reasons: Labelled[];
  readonly checkpoint?: { meta: Data };
}

export const filterOf = ({ trigger }: Watcher): string =>
  trigger.startsWith('op:') ? `operation:${trigger.slice('op:'.length)}` : `data:${trigger}`;

export function argumentsView(table: LabelTable, params: readonly string[], inputs: Labelled[]): Labelled {
  const named = params.map((name, index): [string, Labelled] => [name, inputs[index] ?? NULL]);
  return objectOf(table, [['names', unlabelled([...params])], ...named]);
}

/** The fields of `@mx.op` that are made of the inputs: a command's words, and a path. */
const FROM_INPUTS = ['command', 'target', 'labels', 'opLabels'];

function operationView(table: LabelTable, { view, inputs }: Inspected): Labelled {
  const label = view.command || view.target ? joinAll(table, inputs) : 0;
  if (label === 0) return unlabelled(view);
  return objectOf(
    table,
    Object.entries(view).map(([key, value]) => [key, { value, label: FROM_INPUTS.includes(key) ? label : 0 }]),
  );
}

/** `@mx.guard` */
export function guardView(
  table: LabelTable,
  { hints, reasons }: Pick<Inspected, 'hints' | 'reasons'>,
  meta: Dict,
): Labelled {
  const tries = hints.map((hint, index) =>
    objectOf(table, Object.entries({ attempt: unlabelled(index + 1), decision: unlabelled('retry'), hint })),
  );
  return objectOf(table, [
    ...Object.entries({ ...meta, try: hints.length + 1, max: MAX_GUARD_TRIES }).map(
      ([key, data]): [string, Labelled] => [key, unlabelled(data)],
    ),
    ['tries', arrayOf(table, tries)],
    ['hintHistory', arrayOf(table, hints)],
    ['reason', reasons[0] ?? NULL],
    ['reasons', arrayOf(table, reasons)],
  ]);
}

/** The value whose label fired a watcher, or else an array of all the inputs, which few read. */
class InputOfWatcher implements Holder {
  constructor(
    private readonly table: LabelTable,
    public made: Labelled | undefined,
    public inputs: Labelled[],
  ) {}

  get whole(): Labelled {
    return (this.made ??= arrayOf(this.table, this.inputs));
  }

  get input(): Value {
    return this.whole.value;
  }

  get inputLabel(): LabelId {
    return this.whole.label;
  }
}

/** The operation's input, credentials and streaming are not for what watches it. */
const forWatcher = (options: Options): Options =>
  options === NO_OPTIONS ? options : { timeout: options.timeout, calledByAgent: options.calledByAgent };

/** The context of one run of a guard or a hook. */
export class Inspection extends Context {
  declare holder: InputOfWatcher;
  /** The label changes that a privileged guard has made. They are made again on whatever it returns. */
  changes: LabelChange[] | undefined = undefined;
  /** One for each write that a guard has made to a session or a shelf. A denial undoes those. */
  endings: ((isDenied: boolean) => Routine<void>)[] | undefined = undefined;
  /** It was broken off before it could ask a person about an operation that is refused. */
  isPostponed = false;

  /** `subject` is the value whose label fired it. Without one, it fired for the operation as a whole. */
  constructor(
    public watcher: Watcher,
    public phase: Phase,
    readonly operation: Inspected,
    private subject: Labelled | undefined,
  ) {
    super(operation.fiber.context);
    this.options = forWatcher(this.options);
    this.holder = new InputOfWatcher(operation.fiber.table, subject, operation.inputs);
  }

  /** Makes it that of another run, for the same function in the same scope. Nothing may have kept it. */
  reopen(watcher: Watcher, phase: Phase, subject: Labelled | undefined): void {
    const { scope, holder, operation } = this;
    this.inherit(operation.fiber.context);
    this.scope = scope;
    this.holder = holder;
    this.options = forWatcher(this.options);
    this.watcher = watcher;
    this.phase = phase;
    this.subject = holder.made = subject;
    holder.inputs = operation.inputs;
  }

  override metaOf(table: LabelTable, key: string): Labelled | undefined {
    const { operation, watcher, phase, subject } = this;
    switch (key) {
      case 'op':
        return operationView(table, operation);
      case 'output':
        return operation.output ?? NULL;
      case 'inputs':
        return arrayOf(table, subject ? [subject] : operation.inputs);
      case 'args':
        return argumentsView(table, operation.params, operation.inputs);
      case 'guard':
        return guardView(table, operation, { name: watcher.name, timing: phase, filter: filterOf(watcher) });
      case 'checkpoint':
        return unlabelled(operation.checkpoint?.meta ?? null);
      case 'hook':
        return unlabelled({ name: watcher.name, timing: phase, target: operation.view.name ?? operation.view.type });
      case 'tools': {
        const boxed = dataOf(this.parent?.nearest((context) => context.metaOf(table, key))?.value);
        const history = LABEL_META.tools(table, this.guardedLabel);
        return unlabelled({
          allowed: [],
          denied: [],
          ...(isDict(boxed) && boxed),
          calls: [...operation.fiber.run.calls],
          history,
        });
      }
      default:
        return Object.hasOwn(LABEL_META, key) ? labelMeta(table, key, this.guardedLabel) : undefined;
    }
  }

  override metaFieldOf(_table: LabelTable, key: string, field: string): Labelled | undefined {
    if (key !== 'args') return undefined;
    const { params, inputs } = this.operation;
    for (let at = params.length - 1; at >= 0; at--)
      if (params[at] === field) return inputs[at]?.value === undefined ? undefined : inputs[at];
    return undefined;
  }

  private get guardedLabel(): number {
    return (this.subject ?? this.operation.output)?.label ?? this.holder.inputLabel;
  }
}
