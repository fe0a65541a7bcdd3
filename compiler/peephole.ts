// Removes the jumps and dead code that emitting one construct at a time leaves behind.
import type { Instruction, Item, Label, LabelledHandler } from './builder.ts';

const isInstruction = (item: Item): item is Instruction => item.name !== undefined;

const endsFlow = ({ name }: Instruction): boolean => name === 'Jump' || name === 'Return' || name === 'Fail';

export function numberLabels(items: Item[]): void {
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    if (item.name === undefined) item.index = index;
  }
}

/** Whether only labels stand between the label and the item at `index`. */
function standsBefore(items: Item[], label: Label, index: number): boolean {
  let at = index;
  while (at > label.index && at > 0 && items[at - 1].name === undefined) at--;
  return at === label.index;
}

export function optimise(items: Item[], handlers: LabelledHandler[]): Item[] {
  numberLabels(items);
  const targets = new Set<unknown>(handlers.map(({ target }) => target));
  items.forEach((item) => {
    // A target is always the last operand.
    const last = item.name && item.operands[item.operands.length - 1];
    if (typeof last === 'object') targets.add(last);
  });

  const kept: Item[] = [];
  let isReachable = true;
  /** The last instruction kept, if it is a jump and only labels have come since. */
  let lastJump = -1;
  items.forEach((item, index) => {
    if (item.name === undefined) {
      isReachable ||= targets.has(item);
      kept.push(item);
    } else if (isReachable) {
      if (lastJump >= 0 && standsBefore(items, (kept[lastJump] as Instruction).operands[0] as Label, index))
        kept.splice(lastJump, 1);
      lastJump = item.name === 'Jump' ? kept.length : -1;
      isReachable = !endsFlow(item);
      kept.push(item);
    }
  });
  // The verifier wants a function to end in a return, reachable or not.
  const last = items.findLast(isInstruction);
  if (last && kept.findLast(isInstruction)?.name !== 'Return') kept.push(last);
  return kept;
}
