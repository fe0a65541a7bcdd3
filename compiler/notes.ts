// What can be said of a function once all its instructions are known.
import type { Use } from '../vm/bytecode/chunk.ts';
import type { OpName } from '../vm/bytecode/opcodes.ts';
import { PrintStyle } from '../vm/bytecode/operands.ts';
import type { Item, Label } from './builder.ts';
import { numberLabels } from './peephole.ts';

const MAY_STREAM = new Set<OpName>(['Call', 'Stage', 'Force', 'Method', 'Command', 'Code', 'Deadline']);

/** The instructions that leave every value as it is. */
const INERT: readonly OpName[] = ['Close', 'Choose', 'Leave', 'StageClose'];

/** These read nothing but registers and constants. As none can fetch a function, `Method` calls only builtins. */
const SELF_CONTAINED = `Move Share Undefined Regex Compare Match Not Coalesce Concat Jump JumpIf JumpUnless JumpCompare
  JumpIfPresent Enter Choose Leave Array Field Index Has Method Verdict Return`.split(/\s+/);

function useOf(items: Item[], register: unknown, from: number): Use | undefined {
  // After a mistake that analysis has passed over, a label may never have been placed.
  for (let index = from; index >= 0 && index < items.length; index++) {
    const item = items[index];
    if (item.name === undefined) continue;
    const { 0: first, 1: second, 2: third } = item.operands;
    if (item.name === 'Return' && first === register) return 'return';
    if (item.name === 'Define' && second === register) return third as string[];
    if (item.name === 'Print' && second === register) return third === PrintStyle.Log ? 'log' : 'show';
    if (item.name === 'Move' && second === register) register = first;
    else if (item.name === 'Jump' && (first as Label).index > index) index = (first as Label).index;
    else if (!INERT.includes(item.name)) break;
  }
  return undefined;
}

/** Notes what becomes of each result that could be streamed. */
export function noteUses(items: Item[]): void {
  numberLabels(items);
  items.forEach((item, index) => {
    if (item.name === undefined || !MAY_STREAM.has(item.name)) return;
    const use = useOf(
      items,
      item.operands[0],
      item.name === 'Deadline' ? (item.operands[2] as Label).index : index + 1,
    );
    if (use) item.note = { ...item.note, use };
  });
}

/** The keys of `@mx` that it reads, unless it also reads a value, a variable or a function. */
export function soleReads(items: Item[], constants: unknown[]): string[] | undefined {
  const keys = items.flatMap((item) => {
    if (item.name === undefined || SELF_CONTAINED.includes(item.name)) return [];
    return [item.name === 'Context' && constants[~Number(item.operands[1])]];
  });
  return keys.every((key) => typeof key === 'string') ? keys : undefined;
}
