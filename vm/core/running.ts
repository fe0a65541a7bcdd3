// Running functions and files from inside an instruction.
import { joinAll } from '../values/containers.ts';
import type { LabelId } from '../values/labels/table.ts';
import { Callable, type Labelled, Signal, unlabelled } from '../values/value.ts';
import type { Fiber, Routine } from './fiber.ts';
import { Closure, type Module } from './module.ts';
import { Kind } from './scope.ts';
import { straySignal } from './unwind.ts';

/** A function with its first arguments already given, as `new @f(x)` makes. */
export class PartialCall extends Callable {
  readonly name: string;
  readonly params: readonly string[];

  constructor(
    readonly callee: Callable,
    readonly args: Labelled[],
  ) {
    super();
    this.name = callee.name;
    this.params = callee.params.slice(args.length);
  }
}

/** The result of a call of a hot function, if that only computes. Otherwise nothing has been done, and it never throws. */
export function callAtOnce(
  fiber: Fiber,
  callee: Closure,
  args: Labelled[],
  label: LabelId,
  isStage: boolean,
): Labelled | undefined {
  const { module, entry, isGated, contract, prototype, frameless } = callee;
  if (frameless === null || isGated || contract || prototype.replies) return undefined;
  const { run, table, ticks, context } = fiber;
  if (ticks <= 0 || !module.isHotAt(entry, run.hotAfter)) return undefined;
  const result =
    (context.scope.watches & Kind.call) === 0
      ? run.tier().callFrameless(fiber, callee, args, table.join(joinAll(table, args), label), isStage)
      : context.scope.passAtOnce?.(fiber, callee, args, label, isStage);
  if (result === undefined) fiber.ticks = ticks;
  return result;
}

/** A result, or the routine that will give it. */
export type Eventual = Labelled | Routine<Labelled>;

/** As `callAndWait`, for a caller that gains by needing no routine. */
export function callSoon(fiber: Fiber, callee: Labelled, args: Labelled[]): Eventual {
  const { value, label } = callee;
  return (value instanceof Closure && callAtOnce(fiber, value, args, label, false)) || callAndWait(fiber, callee, args);
}

export function* waitFor(result: Eventual): Routine<Labelled> {
  return 'next' in result ? yield* result : result;
}

/** Calls anything that a script could, through the gate. */
export function* callAndWait(fiber: Fiber, callee: Labelled, args: Labelled[]): Routine<Labelled> {
  const result = fiber.run.call(fiber, callee, args);
  return 'next' in result ? yield* result : result;
}

/** Runs a file's top level, and gives what it returns with `=>`, if anything. */
export function* runTopLevel(fiber: Fiber, module: Module): Routine<Labelled> {
  const { run } = fiber;
  run.modules.set(module.path, undefined);
  run.sources.set(module.path, module.chunk.source.text);
  if (module.chunk.usesDocument) run.document.text ??= unlabelled('');
  const result = yield* fiber.invoke(run.closure(module, module.chunk.functions[0]), []);
  if (result.value instanceof Signal) throw straySignal(fiber, result.value);
  return result;
}

export function* projectRoot(fiber: Fiber): Routine<string> {
  const { known } = fiber.run;
  known.root ??= yield* fiber.ask({ kind: 'root' });
  return known.root;
}
