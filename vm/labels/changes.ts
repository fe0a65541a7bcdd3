// Labels that a script puts on a value or takes off it.
import { sourceOffsetAt } from '../bytecode/chunk.ts';
import type { LabelChange } from '../bytecode/operands.ts';
import { MlldError } from '../errors.ts';
import type { Fiber } from '../fiber.ts';
import type { Labelled } from '../values/value.ts';
import { trailEntry } from './names.ts';
import type { LabelId } from './table.ts';

/** The given labels, with a trail of where each entered. */
export function entering({ frame, module, table }: Fiber, names: readonly string[]): LabelId {
  const place = `${sourceOffsetAt(module.chunk, frame.pc)} ${module.path}`;
  return table.of([...names, ...names.map((name) => trailEntry('entered', `${name} ${place}`))]);
}

/** A declaration's labels come first, and cover everything inside the value. */
export function declare(fiber: Fiber, names: readonly string[], label: LabelId): LabelId {
  return names.length === 0 ? label : fiber.table.cover(entering(fiber, names), label);
}

export function relabel(
  fiber: Fiber,
  { value, label }: Labelled,
  { add, remove, bless, clear }: LabelChange,
): Labelled {
  if (bless || clear || remove.length > 0) {
    throw new MlldError('LABEL_PRIVILEGE_REQUIRED', 'Cannot remove a label without privilege');
  }
  const added = fiber.table.rewrite(label, (names) => [...new Set([...names, ...add])]);
  return { value, label: added };
}
