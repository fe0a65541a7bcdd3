import type { Chunk, Prototype } from './chunk.ts';
import { eachOperand, OP_NAMES, Op } from './layout.ts';
import { isStep } from './machines.ts';
import type { OperandKind } from './opcodes.ts';
import { Miss } from './operands.ts';
import { hasTables, isSource } from './shapes.ts';

/** More than the longest script can use. It keeps a damaged count from taking all the memory there is. */
const MAX_REGISTERS = 2 ** 23;

class InvalidBytecode extends Error {}

function check(holds: boolean, fault: string): void {
  if (!holds) throw new InvalidBytecode(fault);
}

const isBelow = (index: number, limit: number): boolean => Number.isInteger(index) && index >= 0 && index < limit;

export const areSources = (sources: unknown[]): boolean => sources.length > 0 && sources.every(isSource);

/** Checks that no instruction can reach outside its frame, its function or the chunk's tables, or loop uncounted. */
export function verify(chunk: Chunk): void {
  check(hasTables(chunk), 'a table has the wrong form');
  check(chunk.functions.length > 0, 'it has no top level');
  for (const prototype of chunk.functions) verifyFunction(chunk, prototype);
}

function verifyFunction(chunk: Chunk, { entry, end, registers, params, handlers }: Prototype): void {
  const { code, constants } = chunk;
  check(isBelow(entry, end) && isBelow(end, code.length + 1), 'a function lies outside the code');
  check(params.length <= registers && registers <= MAX_REGISTERS, 'a function has an impossible number of registers');

  let pc = entry;
  const targets: number[] = [];
  const isValid = (kind: OperandKind, operand: number): boolean => {
    switch (kind) {
      case 'src':
        return operand < registers && ~operand < constants.length;
      case 'dst':
      case 'reg':
        return operand >= 0 && operand < registers;
      case 'srcs':
        return isBelow(operand, end - entry);
      case 'name':
        return typeof constants[operand] === 'string';
      case 'spec':
        return typeof constants[operand] === 'object' && constants[operand] !== null;
      case 'global':
        return isBelow(operand, chunk.globals.length);
      case 'function':
        return isBelow(operand, chunk.functions.length);
      case 'target':
        targets.push(operand);
        // Only these count against a fiber's turn, so a loop of any other kind could never be stopped.
        return operand > pc || code[pc] === Op.Jump || code[pc] === Op.ForNext || code[pc] === Op.LoopNext;
      case 'int':
        return operand >= 0;
    }
  };
  const checkOperand = (kind: OperandKind, operand: number): void => {
    if (!isValid(kind, operand)) throw new InvalidBytecode(`a ${kind} operand is out of range`);
  };

  const starts = new Set<number>();
  let last = entry;
  while (pc < end) {
    check(isBelow(code[pc], OP_NAMES.length), 'an opcode is unknown');
    starts.add(pc);
    last = pc;
    pc = eachOperand(code, pc, checkOperand);
    if (code[last] === Op.Machine)
      check(isStep(constants[code[last + 2]] as string, code[last + 3]), 'a machine has no such step');
    // The miss of an argument names the register of its callee.
    if (code[last] === Op.GetGlobal && code[last + 3] >= Miss.FailAsArgument)
      checkOperand('reg', code[last + 3] - Miss.FailAsArgument);
  }
  check(pc === end && code[last] === Op.Return, 'a function runs past its end');
  for (const handler of handlers) {
    check(isBelow(handler.register, registers) && handler.target >= handler.end, 'a handler is out of range');
    targets.push(handler.target);
  }
  for (const target of targets) check(starts.has(target), 'a jump lands outside an instruction');
}
