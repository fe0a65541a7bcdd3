// A machine as a function of mlld: `@triage(input, options)`.
import { MlldError } from '../base/errors.ts';
import type { Fiber, Routine } from '../core/fiber.ts';
import { locate } from '../core/unwind.ts';
import { fromUser, payloadOf } from '../ops/names/names.ts';
import { type Labelled, NULL, Wrapper } from '../values/value.ts';
import { CHECKPOINT_FORMAT } from './frames.ts';
import { MachineRun } from './machine-run.ts';
import { settingsOf } from './options.ts';
import { leaving, resultObject, rootWalk, runRoot, suspendedFrames } from './outcome.ts';
import { HALTED, type Halt, reported, Suspension, type Walk } from './walk.ts';

export function errorFor(halt: Halt, walk: Walk): MlldError {
  const heading = `Machine '${walk.machine.header.name}' halted at '${walk.state}': `;
  const error = new MlldError(HALTED, heading + halt.message, { hint: halt.details.hint });
  const { trace, isLocated } = halt;
  const { label } = leaving(walk, NULL);
  const secret = halt.secret;
  return Object.assign(error, { redacted: heading + halt.redacted, trace, isLocated, label, secret });
}

/** Unless the caller asks for the outcome, it gets the result or an error. */
export function* runForScript(fiber: Fiber, input: Labelled, options: Labelled): Routine<Labelled> {
  let machineRun: MachineRun;
  try {
    machineRun = new MachineRun(fiber.module, settingsOf(fiber, input, options));
    machineRun.see(fiber, options.label);
    yield* machineRun.prepare(fiber);
  } catch (error) {
    // The place to look is the script's call, not the machine's first line.
    if (error instanceof MlldError && !error.isLocated && error.trace.length === 0) locate(fiber, error).trace.shift();
    throw error;
  }
  const { wantsOutcome } = machineRun.settings;
  const outcome = yield* runRoot(fiber, rootWalk(fiber, machineRun));
  const { walk, halt } = outcome;
  if (halt?.denial && (!wantsOutcome || halt.denial.details.fatal)) throw halt.denial;
  if (halt instanceof Suspension) {
    const checkpoint = { format: CHECKPOINT_FORMAT, machine: walk.machine.header.name, reason: halt.message };
    return resultObject(outcome, { checkpoint: { ...checkpoint, frames: suspendedFrames(halt) } });
  }
  if (wantsOutcome) return resultObject(outcome);
  if (halt) throw errorFor(halt, walk);
  const { value, label } = leaving(walk, outcome.result);
  const { usage, trace } = walk;
  return { value: Wrapper.withOrigin(value, { meta: { usage: () => reported(usage), trace: () => trace } }), label };
}

/** What a machine does where a script is expected, as in a batch. The command line has a driver of its own. */
export function runAsScript(fiber: Fiber): Routine<Labelled> {
  return fiber.run.options.driveMachine?.(fiber) ?? runForScript(fiber, fromUser(fiber, payloadOf(fiber)), NULL);
}
