// The steps of ../steps.ts as the second tier gets them from the build.
import type { OpName } from '../../bytecode/opcodes.ts';

/** The text of the two halves of a register or a constant. */
export interface Slot {
  value: string;
  label: string;
}

export type Operand = Slot | Slot[] | string;

/** How a tier says the words that steps.ts declares. Each takes and gives JavaScript. */
export interface Words {
  pc: number;
  constant(value: string): string;
  join(a: string, b: string): string;
  cover(outer: string, label: string): string;
  within(container: string, own: string): string;
  each(list: Slot[], pass: (item: Slot, index: number) => string): string;
  next(): string;
  jump(target: string): string;
  repeat(target: string): string;
  inFull(): string;
  list(list: Slot[]): string;
  needFrame(): string;
  hasFrameless(callee: string): string;
  callFrameless(callee: string, args: Slot[], label: string, isStage: string): string;
  entered(): string;
  returned(value: string, label: string): string;
}

declare function EXPANDED_STEPS(): {
  TEMPLATES: Partial<Record<OpName, (to: Words, ...operands: Operand[]) => string>>;
  /** What steps.ts imports, by name. */
  HELPERS: Record<string, unknown>;
};

export const { TEMPLATES, HELPERS } = EXPANDED_STEPS();
