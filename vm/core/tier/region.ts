// The stretch of bytecode that is compiled as one function, and its loops.
import { MAX_COMPILED_INSTRUCTIONS, MAX_COMPILED_LIST } from '../../base/limits.ts';
import type { Handler, Prototype } from '../../bytecode/chunk.ts';
import { eachOperand, OP_NAMES, OPERANDS } from '../../bytecode/layout.ts';
import type { OperandKind, OpName } from '../../bytecode/opcodes.ts';

export interface Instruction {
  name: OpName;
  op: number;
  pc: number;
  next: number;
  kinds: readonly OperandKind[];
  /** The word of each operand, and then those of a list's items. */
  words: Int32Array;
  target: number | undefined;
  /** The handler for a call's `retry`, if it has been seen to run. Only the interpreter goes to any other. */
  retry?: Handler;
}

/** The code in [head, end), which jumps back to its head. Two loops are apart, or one holds the other. */
export interface Loop {
  head: number;
  end: number;
}

export interface Region extends Loop {
  isLive(pc: number, register: number): boolean;
  /** Those that cover an instruction, innermost first. */
  handlersAt(pc: number): Handler[];
  /** Those that can be reached. */
  instructions: Instruction[];
  /** By head. */
  loops: Loop[];
}

function decode(code: Int32Array, pc: number): Instruction {
  const op = code[pc];
  const kinds = OPERANDS[op];
  const next = eachOperand(code, pc, () => {});
  const words = code.subarray(pc + 1, next);
  return { name: OP_NAMES[op], op, pc, next, kinds, words, target: words[kinds.indexOf('target')] };
}

/** Whether the interpreter has begun at an offset. */
export type HasRun = (pc: number) => boolean;

const covers = ({ start, end }: Handler, pc: number): boolean => start <= pc && pc < end;

const GOES_NO_FURTHER: readonly OpName[] = ['Jump', 'Return', 'Signal', 'Fail'];

function reachableFrom(code: Int32Array, { handlers, end }: Prototype, start: number, hasRun: HasRun): Instruction[] {
  const found = new Map<number, Instruction>();
  const waiting = [start];
  for (const pc of waiting) {
    if (pc < start || pc >= end || found.has(pc) || found.size === MAX_COMPILED_INSTRUCTIONS) continue;
    const instruction = decode(code, pc);
    if (instruction.words.length - instruction.kinds.length > MAX_COMPILED_LIST) continue;
    found.set(pc, instruction);
    const retry = instruction.name === 'Stage' && handlers.find((each) => each.catches === 'retry' && covers(each, pc));
    if (retry && retry.start >= start && hasRun(retry.target)) waiting.push((instruction.retry = retry).target);
    if (!GOES_NO_FURTHER.includes(instruction.name)) waiting.push(instruction.next);
    if (instruction.target !== undefined) waiting.push(instruction.target);
  }
  return [...found.values()].sort((a, b) => a.pc - b.pc);
}

function loopsIn(instructions: Instruction[]): Loop[] {
  const starts = new Set(instructions.map(({ pc }) => pc));
  const ends = new Map<number, number>();
  for (const { pc, next, target } of instructions)
    if (target !== undefined && target <= pc && starts.has(target)) ends.set(target, next);
  const loops = Array.from(ends, ([head, end]) => ({ head, end })).sort((a, b) => a.head - b.head);
  for (const loop of loops) {
    for (const { head, end } of loops) if (loop.head < head && head < loop.end) loop.end = Math.max(loop.end, end);
  }
  return loops;
}

/** The loop whose head is `head`, or if there is none, what follows it in the function. */
export function regionAt(code: Int32Array, prototype: Prototype, head: number, hasRun: HasRun = () => false): Region {
  const reachable = reachableFrom(code, prototype, head, hasRun);
  const loops = loopsIn(reachable);
  const end = loops[0]?.head === head ? loops[0].end : prototype.end;
  return {
    head,
    end,
    isLive: (pc, register) => isLive(code, prototype, pc, register),
    handlersAt: (pc) => prototype.handlers.filter((handler) => covers(handler, pc)),
    instructions: reachable.filter(({ pc }) => pc < end),
    loops: loops.filter((loop) => loop.head < end),
  };
}

/** Whether anything may read a register, from `start` on, before it is given a new value. */
function isLive(code: Int32Array, { handlers, end }: Prototype, start: number, register: number): boolean {
  const reached = new Set([start]);
  for (const pc of reached) {
    if (pc >= end) continue;
    const { name, next, kinds, words, target } = decode(code, pc);
    const reads = (word: number, at: number): boolean =>
      word === register && (at >= kinds.length || kinds[at] === 'src' || kinds[at] === 'reg');
    if (words.some(reads)) return true;
    for (const handler of handlers) if (covers(handler, pc)) reached.add(handler.target);
    if (target !== undefined) reached.add(target);
    const isReplaced = target === undefined && kinds[0] === 'dst' && words[0] === register;
    if (!isReplaced && !GOES_NO_FURTHER.includes(name)) reached.add(next);
  }
  return false;
}
