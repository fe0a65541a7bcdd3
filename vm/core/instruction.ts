import type { Prototype } from '../bytecode/chunk.ts';
import type { OPCODES, OperandKind, OpName } from '../bytecode/opcodes.ts';
import type { LabelId } from '../values/labels/table.ts';
import type { Labelled, Value } from '../values/value.ts';
import type { Fiber, Routine } from './fiber.ts';
import type { Cell } from './module.ts';

interface Decoded {
  reg: number;
  src: Labelled;
  srcs: Labelled[];
  name: string;
  /** Each instruction names its own kind of spec. */
  spec: never;
  int: number;
  global: Cell;
  function: Prototype;
  target: number;
}

type Arguments<Kinds> = Kinds extends readonly [infer First extends OperandKind, ...infer Rest]
  ? First extends keyof Decoded
    ? [Decoded[First], ...Arguments<Rest>]
    : Arguments<Rest>
  : [];

export type Result = Labelled | undefined | Routine<Labelled | undefined>;

/**
 * An instruction takes its decoded operands, and gives what goes in `dst`, or a routine that will.
 * Only a routine may read registers that are not operands: until one begins, compiled code keeps them to itself.
 */
export type Instructions = {
  [Name in OpName]?: (fiber: Fiber, ...operands: Arguments<(typeof OPCODES)[Name]['operands']>) => Result;
};

export type Implementation = (fiber: Fiber, ...operands: unknown[]) => Result;

/** A register as a step sees it. */
interface Register {
  value: Value;
  label: LabelId;
}

type StepOperands<Kinds extends readonly unknown[]> = {
  [At in keyof Kinds]: Kinds[At] extends 'dst' | 'reg' ? Register : Decoded[Kinds[At] & keyof Decoded];
};

/** The fast paths of steps.ts. An opcode that has none is executed in full by both tiers. */
export type Steps = {
  [Name in OpName]?: OpName | ((...operands: StepOperands<(typeof OPCODES)[Name]['operands']>) => void);
} & Record<Interpreted, unknown>;

/** A step does the whole of these. Every other opcode must be in one of the families. */
// biome-ignore format: a list of words
export type Interpreted = 'Move' | 'Share' | 'Undefined' | 'Jump' | 'JumpIfDefined' | 'Enter' | 'Choose' | 'Leave' | 'Collect' | 'Return' | 'SetInput' | 'PipeOpen' | 'StageOpen' | 'StageClose' | 'Retry' | 'Open' | 'Close';
