import { isDict, typeOf } from '../../base/data.ts';
import { MlldError } from '../../base/errors.ts';
import { onFirstUse } from '../../base/libraries.ts';
import { mayAttach } from '../../core/agent.ts';
import type { Fiber, Routine } from '../../core/fiber.ts';
import type { Instructions } from '../../core/instruction.ts';
import { Closure } from '../../core/module.ts';
import { callAtOnce, type Eventual, PartialCall } from '../../core/running.ts';
import { gate } from '../../gate/gate.ts';
import { readKey } from '../../values/access.ts';
import { callBuiltinMethod } from '../../values/builtins/dispatch.ts';
import { Builtin } from '../../values/builtins/functions.ts';
import { METHODS } from '../../values/builtins/methods.ts';
import { RiskySearch } from '../../values/builtins/search.ts';
import { Draft, joinAll } from '../../values/containers.ts';
import type { LabelId, LabelTable } from '../../values/labels/table.ts';
import { contentsOf, holdsLive } from '../../values/live.ts';
import { isLong } from '../../values/operators.ts';
import { Callable, current, dataOf, type Labelled, liveOf, NativeObject, Wrapper } from '../../values/value.ts';
import { notExecutable } from '../names/misuse.ts';
import { rounded } from '../names/rounding.ts';
import { isCollection, isLooseEntry, readByKey, TOOL_OF_ENTRY, unknownTool } from '../tools/entries.ts';
import { searchWithCare } from './searching.ts';

export const replies = onFirstUse(() => import('../tools/replies.ts'));
export const sessions = onFirstUse(() => import('../state/attaching.ts'));
export const native = onFirstUse(() => import('../exec/native.ts'));
const llmCall = onFirstUse(() => import('../tools/llm-call.ts'));
const collection = onFirstUse(() => import('../tools/collection.ts'));

/** The arguments that were given, as one object. */
function packedFor(table: LabelTable, { params }: Closure, args: Labelled[]): Labelled {
  const draft = new Draft(table, {});
  for (const [at, { value, label }] of args.entries())
    if (value === undefined) draft.dependOn(label, []);
    else draft.put(params[at], value, label);
  return draft.finish();
}

function callBuiltin(fiber: Fiber, builtin: Builtin, label: LabelId, args: Labelled[]): Eventual {
  const { table } = fiber;
  if (args.length === 0) throw new MlldError('TYPE', `@${builtin.name} needs a value to work on`);
  if (holdsLive(table, args[0].value)) args = args.with(0, contentsOf(fiber, args[0]));
  const value = builtin.apply(args[0].value, args[1]?.value);
  const result = { value, label: table.join(joinAll(table, args), label) };
  const mayHaveHandles = builtin.name === 'parse.typed' && fiber.run.records !== undefined;
  return mayHaveHandles ? fiber.run.recordKit().withHandlesResolved(fiber, dataOf(args[1].value), result) : result;
}

function callThroughGate(
  fiber: Fiber,
  callee: Closure,
  args: Labelled[],
  label: LabelId,
  isStage: boolean,
): Routine<Labelled> {
  const passage = gate(fiber, {
    kind: 'call',
    name: callee.publicName,
    callee,
    calleeLabel: label,
    inputs: args,
    perform(given) {
      const packed = callee.contract?.packed;
      const target = packed ?? callee;
      const inputs = packed ? [packedFor(fiber.table, callee, given)] : given;
      if (target.prototype.replies) replies().beginReplies(fiber, target);
      if (!target.isLlm) return fiber.invoke(target, inputs, label, isStage);
      const routine = llmCall().invokeLlm(fiber, target, inputs, label, isStage);
      return mayAttach(fiber, target) ? sessions().attaching(fiber, target, routine) : routine;
    },
  });
  return callee.isLlm ? fiber.run.spending.saving(fiber, passage) : passage;
}

const contentsOfEach = (fiber: Fiber, args: Labelled[]): Labelled[] => args.map((arg) => contentsOf(fiber, arg));

export function call(fiber: Fiber, callee: Labelled, args: Labelled[], isStage = false, field?: string): Eventual {
  const target = dataOf(callee.value);
  if (target instanceof Builtin) return callBuiltin(fiber, target, callee.label, args);
  if (target instanceof Closure) {
    const { body } = target.prototype;
    const inputs = body === 'model' || body === 'mcp' ? contentsOfEach(fiber, args) : args;
    return (
      callAtOnce(fiber, target, inputs, callee.label, isStage) ??
      callThroughGate(fiber, target, inputs, callee.label, isStage)
    );
  }
  if (target instanceof PartialCall) {
    return call(fiber, { value: target.callee, label: callee.label }, [...target.args, ...args], isStage);
  }
  fiber.needFrame();
  if (target instanceof NativeObject) return native().useNative(fiber, 'call', callee, args);
  const other = target instanceof Callable ? target : isDict(target) ? TOOL_OF_ENTRY.get(target) : undefined;
  if (other?.call) return other.call(fiber, args, callee.label, isStage);
  const key = callee.value instanceof Wrapper ? callee.value.origin?.entryKey : undefined;
  if (key !== undefined) return call(fiber, collection().entryFor(fiber, key, callee), args, isStage);
  const error = notExecutable(fiber, target, field);
  if (isLooseEntry(target)) error.details.hint = 'This entry needs its key. Call it as @tools[@name](…).';
  throw error;
}

function* construct(fiber: Fiber, callee: Labelled, args: Labelled[]): Routine<Labelled> {
  const target = dataOf(callee.value);
  if (!(target instanceof Callable)) throw new MlldError('NOT_CALLABLE', `new needs a function, got ${typeOf(target)}`);
  const isClass = target instanceof NativeObject && /^\p{Lu}/u.test(target.name);
  if (isClass) return yield* native().useNative(fiber, 'new', callee, args);
  return { value: new PartialCall(target, args), label: fiber.table.join(joinAll(fiber.table, args), callee.label) };
}

const isObject = ({ value }: Labelled): boolean => typeof value === 'object';

function callOnData(fiber: Fiber, receiver: Labelled, name: string, args: Labelled[]): Eventual {
  try {
    const read = args.some(isObject) ? args.map((arg) => current(fiber, arg, true)) : args;
    const result = callBuiltinMethod(fiber.table, receiver, name, read);
    const data = name === 'sum' && dataOf(receiver.value);
    return Array.isArray(data) && data.some(isLong) ? rounded(fiber, result.label, result) : result;
  } catch (thrown) {
    if (!(thrown instanceof RiskySearch)) throw thrown;
    return searchWithCare(fiber, thrown.search, fiber.table.join(receiver.label, joinAll(fiber.table, args)));
  }
}

function callMethod(fiber: Fiber, given: Labelled, name: string, args: Labelled[]): Eventual {
  const written = liveOf(given.value)?.callMethod(fiber, name, args, fiber.table.whole(given.label));
  if (written) return written;
  const receiver = name === 'isDefined' ? given : current(fiber, given, METHODS.get(name)?.any !== undefined);
  const data = dataOf(receiver.value);
  const isBuiltin = METHODS.has(name);
  if (data instanceof NativeObject && !METHODS.get(name)?.any)
    return native().useNative(fiber, 'call', receiver, args, name);
  const members = data instanceof Callable ? data.members : data;
  const isOwn =
    isDict(members) &&
    Object.hasOwn(members, name) &&
    (!isBuiltin || members[name] instanceof Callable || isCollection(members));
  const isNamespace = receiver.value instanceof Wrapper && receiver.value.origin?.missing !== undefined;
  if (isOwn || (isNamespace && !isBuiltin))
    return call(fiber, readByKey(readKey(fiber.table, receiver, name), name), args, false, name);
  if (!isBuiltin && isCollection(data)) throw unknownTool(receiver, name);
  return callOnData(fiber, receiver, name, args);
}

export const calls = {
  Call: call,
  Stage: (fiber, callee, args) => call(fiber, callee, args, true),
  Force: (fiber, value) => (typeOf(value.value) === 'executable' ? call(fiber, value, []) : value),
  New: construct,

  Method(fiber, receiver, name, args) {
    const { value } = receiver;
    if (Array.isArray(value instanceof Draft ? value.data : value)) return callOnData(fiber, receiver, name, args);
    const member = value instanceof Builtin && value.members?.[name];
    return member instanceof Builtin
      ? callBuiltin(fiber, member, receiver.label, args)
      : callMethod(fiber, receiver, name, args);
  },
} satisfies Instructions;
