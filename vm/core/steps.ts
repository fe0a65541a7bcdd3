/**
 * The instructions that loops spend their time in, or their common case, written once for both tiers.
 * Nothing calls these functions: scripts/steps.mjs turns each into a handler of the interpreter and a template of the
 * second tier. A step may name its operands, what this file imports, and what is declared below.
 */

import { type Dict, isNull } from '../base/data.ts';
import { MAX_TEXT_LENGTH } from '../base/limits.ts';
import { textTooLong } from '../base/size.ts';
import { GREATER, LESS, Miss, SAME, UNORDERED } from '../bytecode/operands.ts';
import { METHODS } from '../values/builtins/methods.ts';
import { RiskySearch } from '../values/builtins/search.ts';
import { wholeTextOf } from '../values/bytes.ts';
import { type Draft, elementValue, presentLabel, surfaceLabel } from '../values/containers.ts';
import type { LabelId, LabelTable } from '../values/labels/table.ts';
import { holdsLive } from '../values/live.ts';
import { layoutOf } from '../values/objects.ts';
import { compare, isTruthy, orderOfNumbers } from '../values/operators.ts';
import { parseIfContainer } from '../values/text.ts';
import { dataOf, IS_WRAPPER, type Key, type Labelled, Live, type Value, Wrapper } from '../values/value.ts';
import type { Context, Iteration, Loop } from './context.ts';
import type { Fiber } from './fiber.ts';
import type { Frame } from './frame.ts';
import type { Steps } from './instruction.ts';
import { Closure } from './module.ts';
import { Pipeline } from './pipeline.ts';
import { Kind, noteCall, WATCHES_LOOPS } from './scope.ts';

declare const fiber: Fiber;
declare const frame: Frame;
declare const table: LabelTable;
declare const pc: number;
/** Of a step that several opcodes share, whether this is the one. */
declare function is(name: keyof Steps): boolean;
/** Depends on no register, so compiled code works it out only once. */
declare function constant<Result>(value: Result): Result;
/** Makes an array of a list of operands, which is otherwise only counted or gone through. */
declare function list(operands: Labelled[]): Labelled[];
/** Never true in the interpreter. */
declare function hasFrameless(callee: Closure): boolean;
/** Must come before any change of context, and any use of `frame` but for its labels and its context. */
declare function needFrame(): void;

// A step goes on to the next instruction, unless it returns one of these.
declare function jump(target: number): void;
/** A jump that counts against the fiber's turn. */
declare function repeat(target: number): void;
/** Hands the instruction to its implementation in vm/ops/. */
declare function inFull(): void;
/** Makes the call as a JavaScript call alone, with its result going in `dst`. */
declare function callFrameless(callee: Closure, args: Labelled[], label: LabelId, isStage: boolean): void;
/** It has opened a frame, whose result is to go in `dst`. */
declare function entered(): void;
/** Ends the function. */
declare function returned(value: Value, label: LabelId): void;

/** A step that is a name is the same as that one. */
export const STEPS: Steps = {
  Move(dst, source) {
    dst.value = source.value;
    dst.label = source.label;
  },

  Share(dst, source) {
    if (source.value instanceof Wrapper) source.value.isDraft = false;
    dst.value = source.value;
    dst.label = source.label;
  },

  GetGlobal(dst, cell, miss) {
    // A function stays in its cell, and V8 can settle much of a call if it knows which one that is.
    const known = constant(cell.value instanceof Closure ? cell.value : undefined);
    if (known !== undefined) dst.value = known;
    else if (cell.value !== undefined) dst.value = cell.value;
    else if (cell.builtin !== undefined && miss !== constant(Miss.Absent)) dst.value = cell.builtin;
    else return inFull();
    dst.label = cell.label;
  },

  Undefined(dst) {
    dst.value = undefined;
    dst.label = 0;
  },

  Add(dst, left, right) {
    if (typeof left.value !== 'number' || typeof right.value !== 'number') return inFull();
    if (is('Add')) dst.value = left.value + right.value;
    if (is('Subtract')) dst.value = left.value - right.value;
    if (is('Multiply')) dst.value = left.value * right.value;
    if (is('Divide')) dst.value = left.value / right.value;
    if (is('Remainder')) dst.value = left.value % right.value;
    dst.label = table.join(left.label, right.label);
  },
  Subtract: 'Add',
  Multiply: 'Add',
  Divide: 'Add',
  Remainder: 'Add',

  Compare(dst, left, right, orders) {
    if (typeof left.value === 'number' && typeof right.value === 'number')
      dst.value = (orderOfNumbers(left.value, right.value) & orders) !== 0;
    else if (holdsLive(table, left.value) || holdsLive(table, right.value)) return inFull();
    else dst.value = compare(left.value, right.value, orders);
    dst.label = table.join(left.label, right.label);
  },

  Not(dst, operand) {
    if (typeof operand.value === 'object' && operand.value instanceof Live) return inFull();
    dst.value = operand.value === false || (operand.value !== true && !isTruthy(operand.value));
    dst.label = table.join(operand.label, 0);
  },

  Coalesce(dst, first, second) {
    if (typeof first.value === 'object' && first.value instanceof Live) return inFull();
    if (typeof first.value === 'number' || !isNull(dataOf(first.value))) {
      dst.value = first.value;
      dst.label = first.label;
    } else {
      dst.value = second.value;
      dst.label = table.cover(table.join(first.label, 0), second.label);
    }
  },

  Concat(dst, parts) {
    let text = '';
    let label = 0;
    for (const part of parts) {
      if (typeof part.value === 'string' || typeof part.value === 'number') text += part.value;
      else if (holdsLive(table, part.value)) return inFull();
      else text += wholeTextOf(part.value);
      label = table.join(label, part.label);
    }
    if (text.length > MAX_TEXT_LENGTH) throw textTooLong();
    dst.value = text;
    dst.label = label;
  },

  Jump(target) {
    if (target <= pc) return repeat(target);
    return jump(target);
  },

  JumpIf(test, target) {
    if (typeof test.value === 'object' && test.value instanceof Live) return inFull();
    if (test.label !== 0) frame.choice = table.join(frame.choice, surfaceLabel(table, test.value, test.label));
    if (is('JumpIf')) if (test.value === true || (test.value !== false && isTruthy(test.value))) return jump(target);
    if (is('JumpUnless'))
      if (test.value === false || (test.value !== true && !isTruthy(test.value))) return jump(target);
    if (is('JumpIfPresent')) if (!isNull(dataOf(test.value))) return jump(target);
  },
  JumpUnless: 'JumpIf',
  JumpIfPresent: 'JumpIf',

  JumpCompare(left, right, orders, target) {
    const label = table.join(left.label, right.label);
    if (label !== 0) frame.choice = table.join(frame.choice, label);
    let holds: boolean;
    if (typeof left.value === 'number' && typeof right.value === 'number')
      holds =
        left.value < right.value
          ? constant((orders & LESS) !== 0)
          : left.value > right.value
            ? constant((orders & GREATER) !== 0)
            : left.value === right.value
              ? constant((orders & SAME) !== 0)
              : constant((orders & UNORDERED) !== 0);
    else if (holdsLive(table, left.value) || holdsLive(table, right.value)) return inFull();
    else holds = compare(left.value, right.value, orders);
    if (holds) return jump(target);
  },

  JumpIfDefined(test, target) {
    if (test.value !== undefined) return jump(target);
  },

  Enter(saved) {
    saved.value = frame.outer;
    saved.label = frame.choice;
    if (frame.choice !== 0) frame.outer = table.join(frame.outer, frame.choice);
    frame.choice = 0;
  },

  Choose(result) {
    result.label = table.cover(frame.choice, result.label);
  },

  Leave(saved, result) {
    const chosenBy = frame.choice;
    frame.outer = saved.value as number;
    frame.choice = saved.label;
    if (chosenBy === 0) return;
    result.label = table.cover(chosenBy, result.label);
    const { context } = fiber;
    if (context.steeredBy !== 0 && context !== frame.context)
      frame.choice = table.join(frame.choice, context.steeredBy);
  },

  Collect(draft, item) {
    (draft.value as Draft).push(typeof item.value === 'string' ? parseIfContainer(item.value) : item.value, item.label);
  },

  Push(draft, item, isOptional) {
    if (isOptional !== 0) return inFull();
    (draft.value as Draft).push(item.value, item.label);
  },

  Object(dst, keys: string[], fields) {
    if (constant(keys.includes('__proto__'))) return inFull();
    const layout = constant(layoutOf(table, keys));
    const { given } = layout;
    const data: Dict = {};
    for (const [index, field] of fields.entries()) {
      if (field.label !== given[index] || (field.value as Wrapper)?.[IS_WRAPPER] === true) return inFull();
      data[constant(keys[index])] = field.value ?? null;
    }
    dst.value = layout.wrap(data);
    dst.label = layout.label;
  },

  Field(dst, container, key) {
    const own = container.value as Wrapper;
    const isWrapped = own?.[IS_WRAPPER] === true;
    const data = (isWrapped ? own.data : container.value) as Dict;
    if (constant(key === 'length') && (Array.isArray(data) || (typeof data === 'string' && !isWrapped))) {
      dst.value = data.length;
      dst.label = table.join(container.label, 0);
      return;
    }
    if (constant(key in Object.prototype) || data?.constructor !== Object) return inFull();
    const found = data[key];
    if (found === undefined) return inFull();
    if (isWrapped) dst.value = own.elementWrappers?.[key] ?? own.standing?.elementOf(own, key) ?? found;
    else dst.value = found;
    dst.label =
      isWrapped && own.elementLabels !== undefined
        ? table.within(container.label, own.elementLabels[key] ?? own.usualLabel ?? own.shape)
        : container.label;
  },

  Index(dst, container, key) {
    const own = container.value as Wrapper;
    const isWrapped = own?.[IS_WRAPPER] === true;
    const data = isWrapped ? own.data : container.value;
    const at = key.value as Key;
    const isItem = typeof at === 'number' && Array.isArray(data);
    if (!isItem && (data?.constructor !== Object || (typeof at !== 'number' && typeof at !== 'string')))
      return inFull();
    const found = (data as Dict)[at];
    // All that a plain object inherits is functions, and its prototype.
    if (found === undefined || found === null || typeof found === 'function' || at === '__proto__') return inFull();
    // An entry of a tool may have to remember its key.
    if (!isItem && typeof found === 'object' && (found as Dict).mlld !== undefined) return inFull();
    if (isWrapped) dst.value = own.elementWrappers?.[at] ?? own.standing?.elementOf(own, at) ?? found;
    else dst.value = found;
    const label =
      isWrapped && own.elementLabels !== undefined
        ? table.within(container.label, own.elementLabels[at] ?? own.usualLabel ?? own.shape)
        : container.label;
    dst.label = table.cover(table.join(key.label, 0), label);
  },

  Method(dst, receiver, name, args) {
    const method = constant(METHODS.get(name)?.string);
    if (typeof receiver.value !== 'string' || method === undefined) return inFull();
    let first: Value;
    let second: Value;
    let label = 0;
    for (const [index, argument] of args.entries()) {
      if (index === 0) first = typeof argument.value === 'object' ? dataOf(argument.value) : argument.value;
      if (index === 1) second = dataOf(argument.value);
      label = table.join(label, argument.label);
    }
    try {
      dst.value = method(receiver.value, first, second);
    } catch (thrown) {
      if (thrown instanceof RiskySearch) return inFull();
      throw thrown;
    }
    dst.label = table.join(receiver.label, label);
  },

  Call(_, target, args) {
    const callee = target.value;
    if (!(callee instanceof Closure) || callee.isGated === true) return inFull();
    const isFrameless = callee.arity === args.length && hasFrameless(callee);
    if (!isFrameless) needFrame();
    const { scope } = fiber.context;
    if ((scope.watches & constant(Kind.call)) !== 0) {
      if (callee.watchedIn === scope) return inFull();
      const { cleared } = callee;
      let isCleared = cleared.scope === scope && cleared.labels.length === args.length;
      for (const [index, argument] of args.entries()) isCleared &&= cleared.labels[index] === argument.label;
      if (!isCleared && !scope.ignores?.(fiber, callee, list(args))) return inFull();
      noteCall(fiber, callee);
    }
    let mark = 0;
    for (const argument of args) mark = table.join(mark, argument.label);
    mark = table.join(mark, target.label);
    if (isFrameless) return callFrameless(callee, args, mark, is('Stage'));

    needFrame();
    const { top } = frame;
    const { arity } = callee;
    if (top + callee.registers > fiber.labels.length) fiber.reserve(top + callee.registers);
    for (const [index, argument] of args.entries()) {
      if (index < arity) {
        fiber.values[top + index] = argument.value;
        fiber.labels[top + index] = argument.label;
      }
    }
    for (let missing = args.length; missing < arity; missing++) {
      fiber.values[top + missing] = is('Stage') ? '' : undefined;
      fiber.labels[top + missing] = 0;
    }
    fiber.enter(callee, mark, is('Stage'));
    return entered();
  },
  Stage: 'Call',

  Return(result) {
    return returned(result.value, table.cover(frame.mark, table.cover(frame.choice, result.label)));
  },

  Input(dst) {
    const { holder } = fiber.context;
    if (holder === undefined) return inFull();
    dst.value = holder.input;
    dst.label = holder.inputLabel;
  },

  SetInput(register, state) {
    if (state.value === undefined) return;
    const loop = register.value as Loop;
    loop.input = state.value;
    loop.inputLabel = table.cover(frame.choice, state.label);
  },

  LoopNext(register, body) {
    const loop = register.value as Loop;
    if ((loop.scope.watches & WATCHES_LOOPS) !== 0) return inFull();
    if (loop.iteration >= loop.limit) return;
    loop.iteration++;
    return repeat(body);
  },

  ForNext(dst, register, body) {
    const iteration = register.value as Iteration;
    if ((iteration.scope.watches & WATCHES_LOOPS) !== 0) return inFull();
    const index = iteration.index + 1;
    if (index >= iteration.total) return;
    iteration.index = index;
    const { source, items, itemLabel } = iteration;
    if (items === undefined) dst.value = elementValue(source.value, iteration.key);
    else dst.value = iteration.wrappers?.[index] ?? items[index];
    dst.label = itemLabel ?? presentLabel(table, source.value, source.label, iteration.key);
    return repeat(body);
  },

  PipeOpen(dst, written) {
    needFrame();
    const format = dataOf(written.value);
    fiber.context = fiber.sparePipeline?.reopen(fiber.context, format) ?? new Pipeline(fiber.context, format);
    fiber.sparePipeline = undefined;
    dst.value = fiber.context;
    dst.label = 0;
  },

  StageOpen(dst, register, stage) {
    const pipeline = register.value as Pipeline;
    pipeline.open(stage);
    dst.value = pipeline.input;
    dst.label = pipeline.inputLabel;
  },

  StageClose(register, output, keepsInput, end) {
    const pipeline = register.value as Pipeline;
    const isSource = pipeline.stage === 0;
    if (keepsInput === 1) output.label = table.inherit(table.join(pipeline.inputLabel, 0), output.label);
    pipeline.close(output.value, output.label);
    if (!isSource && dataOf(output.value) === '') return jump(end);
  },

  Retry(register, hint) {
    (register.value as Pipeline).retry(hint.value, hint.label);
  },

  Open(register) {
    needFrame();
    fiber.context = register.value as Context;
  },

  Close(register) {
    needFrame();
    const context = register.value as Context;
    fiber.context = context.parent as Context;
    if (context instanceof Pipeline) fiber.sparePipeline = context;
  },
};
