// Running a walk to its end, and what is said of it then.

import type { Dict } from '../base/data.ts';
import { MlldError } from '../base/errors.ts';
import { Globals } from '../bytecode/machines.ts';
import type { Fiber, Routine } from '../core/fiber.ts';
import type { Closure } from '../core/module.ts';
import { Denial } from '../gate/denial.ts';
import { covered, objectOf } from '../values/containers.ts';
import { type Labelled, NULL, unlabelled } from '../values/value.ts';
import { OWN_LABELS, without } from './common/taint.ts';
import { fillFromCaller } from './context.ts';
import { frameOf, framesIn, restore } from './frames.ts';
import type { MachineRun } from './machine-run.ts';
import { Halt, reported, Suspension, stateError, Walk } from './walk.ts';

export interface Outcome {
  walk: Walk;
  result: Labelled;
  /** Why it did not finish. */
  halt?: Halt;
}

/** The message with its data still marked, so that an error made from it can be redacted as this one can. */
export function quoting(error: MlldError, make: (message: string) => Halt): Halt {
  const { trace, label, secret, isLocated } = error;
  const halt = Object.assign(make(error.message), { redacted: make(error.redacted).message });
  halt.details.hint = error.safeHint;
  return Object.assign(halt, { trace, label, secret, isLocated });
}

/** What is fatal to a script, such as `bail`, is no outcome of a machine either. */
export function haltFor(thrown: unknown): Halt {
  if (thrown instanceof Halt) return thrown;
  if (thrown instanceof Denial)
    return quoting(
      thrown,
      (message) => new Halt(`state-error: denied: ${message.slice(message.indexOf(': ') + 2)}`, thrown),
    );
  if (!(thrown instanceof MlldError) || thrown.details.fatal) throw thrown;
  return quoting(thrown, stateError);
}

/** `begin` fills the walk's context. */
export function* runWalk(fiber: Fiber, walk: Walk, begin: () => Routine<void> | void): Routine<Outcome> {
  const { machineRun, machine } = walk;
  try {
    const filling = begin();
    if (filling) yield* filling;
    fiber.call(machine.function(Globals.states) as Closure, [unlabelled(walk)]);
    const result = (yield) as Labelled;
    machineRun.see(fiber, result.label);
    return { walk, result };
  } catch (thrown) {
    const halt = haltFor(thrown);
    machineRun.see(fiber, halt.label);
    return { walk, result: NULL, halt };
  }
}

export const rootWalk = ({ table }: Fiber, machineRun: MachineRun): Walk =>
  new Walk(table, machineRun, machineRun.root, {
    depth: 0,
    position: '',
    maxTokens: machineRun.settings.maxTokens,
    maySuspend: true,
  });

export function runRoot(fiber: Fiber, walk: Walk): Routine<Outcome> {
  const { frames } = walk.machineRun.settings;
  return runWalk(fiber, walk, () => (frames ? restore(fiber, walk, framesIn(frames)) : fillFromCaller(fiber, walk)));
}

/** The frames that resume a suspended run, with any that it had not yet gone back into. */
export const suspendedFrames = ({ walks }: Suspension): Dict[] => [
  ...walks.map(frameOf),
  ...(walks.at(-1) as Walk).innerFrames,
];

function diagnosisOf({ visits }: Walk): Dict | undefined {
  const [[state, count] = ['', 0]] = [...visits].sort((a, b) => b[1] - a[1]);
  return count > 1 ? { most_visited_state: state, visits: count } : undefined;
}

/** The result object, without its result. */
export function reportOf({ walk, halt }: Outcome): Dict {
  const walks = halt instanceof Suspension ? halt.walks : [walk];
  const { question } = walks.at(-1) as Walk;
  const status = !halt ? 'done' : halt instanceof Suspension ? 'suspended' : 'halt';
  const isSpent = status === 'halt' && /^(?:budget|cost)-exhausted$/.test(halt?.message ?? '');
  const diagnosis = isSpent && diagnosisOf(walk);
  const total = (key: keyof Walk['usage']): number => walks.reduce((sum, { usage }) => sum + usage[key], 0);
  return {
    status,
    error: halt?.safeMessage ?? null,
    result: null,
    usage: reported({ inputTokens: total('inputTokens'), outputTokens: total('outputTokens') }),
    ...(halt && !isSpent && { at: walk.state }),
    ...(question && { ...(question.ask !== null && { ask: question.ask }), reply_to: question.replyTo }),
    ...(diagnosis && { diagnosis }),
    trace: walk.trace,
  };
}

/** A value on its way out of the machine. The route and the trace depend on all that the run has seen. */
export const leaving = ({ table, machineRun }: Walk, item: Labelled): Labelled =>
  without(table, covered(table, table.inherit(machineRun.seen), item), OWN_LABELS);

/** The result object, with `more` fields ahead of its trace. */
export function resultObject(outcome: Outcome, more: Dict = {}): Labelled {
  const { trace, ...report } = reportOf(outcome);
  const fields = Object.entries({ ...report, ...more, trace }).map(
    ([key, data]) => [key, key === 'result' ? outcome.result : unlabelled(data)] as const,
  );
  return leaving(outcome.walk, objectOf(outcome.walk.table, fields));
}
