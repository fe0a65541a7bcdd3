// Calls that have no frame. Such code changes nothing but the fiber's ticks and its list of calls, so it can be undone.
import { eachOperand } from '../../bytecode/layout.ts';
import type { LabelId, LabelTable } from '../../values/labels/table.ts';
import type { Labelled, Value } from '../../values/value.ts';
import type { Context } from '../context.ts';
import type { Fiber } from '../fiber.ts';
import type { Closure, Module } from '../module.ts';

/**
 * A function's code for calls that give it one value and one label for each parameter. It gives the result, whose
 * label is in `fiber.resultLabel`, unless it has left and set `fiber.unframed`. `outer` is the conditions.
 */
export type Frameless = (
  fiber: Fiber,
  depth: number,
  closure: Closure,
  outer: LabelId,
  argumentLabels: LabelId,
  isStage: boolean,
  ...args: Value[]
) => Value;

/** How a call has ended if not by a return: with a signal, or by leaving. */
export type Unframed = Labelled | Left;

/** What a call that has left would have had in its frame. */
interface Left {
  /** The call that it was waiting for. */
  inner: Unframed | undefined;
  closure: Closure;
  pc: number;
  choice: LabelId;
  outer: LabelId;
  mark: LabelId;
  isStage: boolean;
  /** The number, value and label of each. */
  registers: Value[];
}

/**
 * Gives each call that has left a frame, outermost first. The frame on top is at the instruction that made the first.
 * Gives the signal that the last of them has to take, if there is one.
 */
export function openFrames(fiber: Fiber): Labelled | undefined {
  let call = fiber.unframed;
  fiber.unframed = undefined;
  for (; call && 'closure' in call; call = call.inner) {
    const { closure, registers } = call;
    const caller = fiber.frame;
    caller.dst = caller.closure.code[caller.pc + 1];
    caller.next = eachOperand(caller.closure.code, caller.pc, () => {});
    fiber.reserve(caller.top + closure.registers);
    const frame = fiber.push(closure, closure.entry, closure.registers);
    frame.pc = call.pc;
    frame.choice = call.choice;
    frame.outer = call.outer;
    frame.mark = call.mark;
    frame.isStage = call.isStage;
    for (let at = 0; at < registers.length; at += 3)
      fiber.set(registers[at] as number, { value: registers[at + 1], label: registers[at + 2] as LabelId });
  }
  return call;
}

const NOTHING_ELSE = new Proxy(
  {},
  {
    get() {
      throw new Error('It needs a frame');
    },
  },
);

/** All of its fiber that an instruction may see when there is no frame. If it asks for more, it is run again in one. */
export const standIn = (table: LabelTable, module: Module): { context?: Context } =>
  Object.setPrototypeOf({ table, module, context: undefined }, NOTHING_ELSE);
