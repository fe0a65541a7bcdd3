// Leaving frames by other means than a return: errors and signals, and the call stack that errors carry.

import type { Dict } from '../base/data.ts';
import { lineAndColumn, MlldError, type Place } from '../base/errors.ts';
import { MAX_TRACE } from '../base/limits.ts';
import { type Handler, type Note, placeIn, sourceOffsetAt } from '../bytecode/chunk.ts';
import { eachOperand } from '../bytecode/layout.ts';
import type { Denial } from '../gate/denial.ts';
import { type Labelled, type Signal, unlabelled } from '../values/value.ts';
import type { Context } from './context.ts';
import type { Fiber } from './fiber.ts';
import type { Frame } from './frame.ts';
import type { Asker } from './host.ts';
import type { Closure } from './module.ts';

/** Searches the bytecode frames from the top down, going on into the fibers that started this one. */
export function findFrame(start: Fiber, isWanted: (frame: Frame) => boolean = () => true): Frame | undefined {
  let top: number | undefined;
  for (let fiber: Fiber | undefined = start; fiber; fiber = fiber.parent) {
    for (let depth = top ?? fiber.depth; depth >= 0; depth--) {
      const frame = fiber.frames[depth];
      if (!frame.routine && isWanted(frame)) return frame;
    }
    top = fiber.parentDepth;
  }
  return undefined;
}

export function framesOf(fiber: Fiber): Frame[] {
  const frames: Frame[] = [];
  findFrame(fiber, (frame) => {
    frames.push(frame);
    return false;
  });
  return frames;
}

export function placeOf({ closure, pc }: Pick<Frame, 'closure' | 'pc'>): Place {
  const { chunk, path } = closure.module;
  const remark = closure.prototype.remarks.find(([start, end]) => start <= pc && pc < end)?.[2];
  const offset = sourceOffsetAt(chunk, pc);
  return { ...placeIn(chunk, path, offset), name: closure.name || undefined, remark };
}

export const noteOf = ({ closure, pc }: Frame): Note => closure.prototype.notes?.[pc] ?? {};

export function placeOfDeclaration({ module, prototype }: Closure): Place {
  return placeIn(module.chunk, module.path, prototype.at);
}

export function callStack(fiber: Fiber): Place[] {
  const places: Place[] = [];
  let isForked = false;
  findFrame(fiber, (frame) => {
    // A parallel pass and the loop that started it are one function.
    if (!isForked) places.push(placeOf(frame));
    isForked = !frame.isCall;
    return places.length === MAX_TRACE;
  });
  return places;
}

export function askerOf(fiber: Fiber): Asker | undefined {
  const own = findFrame(fiber, ({ closure }) => !closure.module.isShipped) ?? findFrame(fiber);
  if (!own) return undefined;
  const { file, source, offset } = placeOf(own);
  return { file, line: lineAndColumn(source, offset).line, isInSecret: isInSecret(fiber) };
}

/** What it is given here may be a secret without having the label yet. */
export function isInSecret(fiber: Fiber): boolean {
  const isSecret = (frame: Frame): boolean => {
    const { labels, module } = frame.closure;
    if (labels.includes('secret') || fiber.run.secretFiles.has(module.path)) return true;
    return module.chunk.secrets.length > 0 && placeOf(frame).inSecret !== undefined;
  };
  return findFrame(fiber, isSecret) !== undefined;
}

/** The `llm` function that it is running, and where the user's own code called that. An agent's tool is in none. */
export function llmCallOf(fiber: Fiber): { name: string; place?: Place } | undefined {
  const frames = framesOf(fiber);
  const at = frames.findIndex(({ closure }) => closure.labels.includes('llm'));
  const isIn = (each: Fiber): boolean =>
    each.frames.includes(frames[at]) || (each.isTimed && isIn(each.parent as Fiber));
  if (at === -1 || !isIn(fiber)) return undefined;
  const caller = frames.slice(at + 1).find(({ closure }) => !closure.module.isShipped);
  return { name: frames[at].closure.name, place: caller && placeOf(caller) };
}

/** The count is kept on the nearest of them, so a deep recursion is not counted again at every level. */
function openCallsOf(fiber: Fiber, callee: Closure): number {
  let nearest: Frame | undefined;
  let count = 0;
  findFrame(fiber, (frame) => {
    if (frame.closure !== callee || !frame.isCall) return false;
    nearest ??= frame;
    count += frame.recursion || 1;
    return frame.recursion > 0;
  });
  if (nearest) nearest.recursion = count;
  return count;
}

export function checkRecursion(fiber: Fiber, callee: Closure): void {
  if (openCallsOf(fiber, callee) < callee.maxDepth) return;
  if (callee.prototype.labels.includes('recursive')) {
    throw new MlldError('RECURSION', `'@${callee.name}' exceeded maximum recursion depth (${callee.maxDepth})`, {
      hint: 'Check its base case, or raise the limit with MLLD_RECURSION_DEPTH.',
    });
  }
  throw new MlldError(
    'RECURSION',
    `Circular reference detected: executable '@${callee.name}' calls itself recursively without a terminating condition`,
    { hint: `If that is intended, declare it as: exe recursive @${callee.name}(…)` },
  );
}

/** Gives a new error its call stack, and the labels of everything that the failing instruction read. */
export function locate(fiber: Fiber, error: MlldError): MlldError {
  if (error.isLocated) return error;
  error.isLocated = true;
  error.trace.push(...callStack(fiber));
  for (const place of error.trace) if (fiber.run.secretFiles.has(place.file)) place.isSecret = true;
  let { depth } = fiber;
  while (fiber.frames[depth]?.routine) depth--;
  const frame = fiber.frames[depth];
  if (!frame) return error;
  eachOperand(frame.closure.module.code, frame.pc, (kind, operand) => {
    if ((kind !== 'src' && kind !== 'reg') || operand < 0) return;
    error.label = fiber.table.join(error.label, fiber.labels[frame.base + operand]);
  });
  error.secret ||= fiber.table.has(error.label, 'secret');
  return error;
}

/** Says that a failure could reveal data with these labels. */
export function revealing({ table }: Fiber, thrown: unknown, label: number): unknown {
  if (!(thrown instanceof MlldError)) return thrown;
  thrown.label = table.join(thrown.label, label);
  thrown.secret ||= table.has(label, 'secret');
  return thrown;
}

function jumpTo(fiber: Fiber, handler: Handler, caught: Labelled): void {
  const { frame, table } = fiber;
  while (fiber.context.level > frame.context.level + handler.contexts) fiber.context = fiber.context.parent as Context;
  // The choices that are cut short had set their conditions aside in `outer`.
  frame.choice = table.join(frame.choice, frame.outer);
  fiber.set(handler.register, caught);
  frame.pc = handler.target;
}

/** What `try` gives for a failure. */
function failureOf({ code, message, details, label }: MlldError): Labelled {
  const error: Dict = { code, message };
  if (details.exitCode !== undefined) error.exitCode = details.exitCode;
  return { value: { ok: false, error }, label };
}

const isDenial = (error: MlldError): error is Denial => 'contextIn' in error;

/** Pops frames until a handler or a routine takes the error. */
export function unwind(fiber: Fiber, error: MlldError): void {
  const { table } = fiber;
  for (let isWhereRaised = true; fiber.depth >= 0; isWhereRaised = false) {
    const { frame } = fiber;
    if (frame.routine && fiber.depth === 0 && fiber.endsOnError) {
      fiber.pop();
      break;
    }
    if (frame.routine) {
      fiber.failure = error;
      return;
    }
    const isNoMatch = isWhereRaised && error.code === 'FIELD_ACCESS';
    const handler = error.details.fatal
      ? undefined
      : frame.handlerFor(
          (catches) =>
            catches === 'error' || (catches === 'field' ? isNoMatch : catches === 'denied' && isDenial(error)),
        );
    if (handler) {
      // Which arm is taken now depends on whatever failed.
      if (handler.catches !== 'error') frame.choice = table.join(frame.choice, error.label);
      jumpTo(fiber, handler, failureOf(error));
      if (handler.catches === 'denied' && isDenial(error))
        fiber.set(handler.register, unlabelled(error.contextIn(fiber.context)));
      return;
    }
    error.label = table.join(error.label, table.join(frame.mark, frame.choice));
    fiber.pop();
  }
  fiber.end({ error });
}

/** Takes a signal to the frame's handler for it, or else returns it from the frame. */
export function deliverSignal(fiber: Fiber, signal: Signal, label: number): void {
  const { frame, table } = fiber;
  const handler = frame.handlerFor((catches) => catches === signal.kind);
  if (handler) {
    frame.closure.module.heat[handler.target] ||= 1;
    frame.choice = table.join(frame.choice, signal.decidedBy);
    jumpTo(fiber, handler, { value: signal.value, label });
    return;
  }
  signal.decidedBy = table.join(signal.decidedBy, frame.choice);
  fiber.pop();
  fiber.deliver({ value: signal, label: table.cover(frame.mark, table.cover(frame.choice, label)) });
}

/** A loop depends on the conditions of a signal that was not given, just as it would if it had been. */
export function passOnHeldBack({ frame, table, context }: Fiber, conditions: number): void {
  const handler = frame.routine ? undefined : frame.handlerFor((catches) => catches === 'done');
  if (!handler) {
    frame.heldBack = table.join(frame.heldBack, conditions);
    return;
  }
  frame.choice = table.join(frame.choice, conditions);
  for (let open = context; open.level >= frame.context.level + handler.contexts; open = open.parent as Context)
    open.steeredBy = table.join(open.steeredBy, conditions);
}

const SIGNAL_NEEDS = {
  retry: 'a pipeline stage',
  done: 'a loop, a for or a while stage',
  continue: 'a loop, a for or a while stage',
  skip: 'a for',
};

export function straySignal(fiber: Fiber, { kind, from }: Signal): MlldError {
  const error = new MlldError('STRAY_SIGNAL', `'${kind}' was used outside ${SIGNAL_NEEDS[kind]}`);
  error.trace.push(placeOf(from));
  return locate(fiber, error);
}
