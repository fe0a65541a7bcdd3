// The `Machine` instruction. Its steps are loaded only for a run that has a machine.
import { MlldError } from '../base/errors.ts';
import { onFirstUse } from '../base/libraries.ts';
import type { Fiber } from '../core/fiber.ts';
import type { Instructions, Result } from '../core/instruction.ts';
import type { Labelled } from '../values/value.ts';

const steps = onFirstUse(() => import('./steps.ts'));

let known: ReturnType<typeof steps>['STEPS'] | undefined;

function take(fiber: Fiber, name: string, operands: Labelled[]): Result {
  const step = (known ??= steps().STEPS).get(name);
  if (!step) throw new MlldError('BAD_BYTECODE', `A machine has no step '${name}'`, { fatal: true });
  // The others keep the accounts of a walk.
  if (name !== 'builtin') fiber.needFrame();
  return step(fiber, ...operands);
}

export const machines = { Machine: take } satisfies Instructions;
