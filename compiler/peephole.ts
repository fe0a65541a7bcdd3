// Removes the jumps and dead code that emitting one construct at a time leaves behind.
import type { Instruction, Label, LabelledHandler } from './builder.ts';

type Item = Instruction | Label;

const isInstruction = (item: Item): item is Instruction => 'name' in item;

const endsFlow = ({ name }: Instruction): boolean => name === 'Jump' || name === 'Return' || name === 'Fail';

/** For each label, the instruction that it stands before. */
function destinations(items: Item[]): Map<unknown, Instruction> {
  const found = new Map<unknown, Instruction>();
  let next: Instruction | undefined;
  for (let index = items.length - 1; index >= 0; index--) {
    const item = items[index];
    if (isInstruction(item)) next = item;
    else if (next) found.set(item, next);
  }
  return found;
}

export function optimise(items: Item[], handlers: LabelledHandler[]): Item[] {
  const destinationOf = destinations(items);
  const targets = new Set<unknown>(handlers.map(({ target }) => target));
  for (const item of items) {
    // A target is always the last operand.
    if (isInstruction(item)) targets.add(item.operands[item.operands.length - 1]);
  }

  const kept: Item[] = [];
  let isReachable = true;
  /** The last instruction kept, if it is a jump and only labels have come since. */
  let lastJump = -1;
  for (const item of items) {
    if (!isInstruction(item)) {
      isReachable ||= targets.has(item);
      kept.push(item);
    } else if (isReachable) {
      if (lastJump >= 0 && destinationOf.get((kept[lastJump] as Instruction).operands[0]) === item)
        kept.splice(lastJump, 1);
      lastJump = item.name === 'Jump' ? kept.length : -1;
      isReachable = !endsFlow(item);
      kept.push(item);
    }
  }
  // The verifier wants a function to end in a return, reachable or not.
  const last = items.findLast(isInstruction);
  if (last && kept.findLast(isInstruction)?.name !== 'Return') kept.push(last);
  return kept;
}
