// What a state calls: a tool, a hook, or another machine.

import { isNull } from '../base/data.ts';
import { MlldError } from '../base/errors.ts';
import { BUILTIN_TOOLS, type GateSpec, READING_TOOLS } from '../bytecode/machines.ts';
import type { Fiber, Routine } from '../core/fiber.ts';
import { callSoon, type Eventual, waitFor } from '../core/running.ts';
import { Denial } from '../gate/denial.ts';
import { gate } from '../gate/gate.ts';
import { covered } from '../values/containers.ts';
import { isTruthy } from '../values/operators.ts';
import { textOf } from '../values/text.ts';
import { dataOf, type Labelled, unlabelled } from '../values/value.ts';
import { DECISION } from './common/taint.ts';
import { fillFromParent } from './context.ts';
import { restore } from './frames.ts';
import { builtinHook } from './hooks.ts';
import { Machine, type MachineRun } from './machine-run.ts';
import { haltFor, quoting, runWalk } from './outcome.ts';
import { toolSettings } from './tools/builtins.ts';
import { Halt, Suspension, stateError, type Task, Walk } from './walk.ts';

/** The outermost machine is at depth 0. */
const MAX_DEPTH = 8;

/** Turns a denial into a halt where it happens, since a branch would otherwise take it for its own failure. */
export function* guarded<Result>(routine: Routine<Result>): Routine<Result> {
  try {
    return yield* routine;
  } catch (thrown) {
    throw thrown instanceof Denial ? haltFor(thrown) : thrown;
  }
}

export const hasTool = ({ settings }: MachineRun, name: string): boolean =>
  settings.tools?.has(name) || (!settings.isScripted && Object.hasOwn(BUILTIN_TOOLS, name));

export const hasHook = ({ settings }: MachineRun, name: string): boolean =>
  settings.hooks?.has(name) || builtinHook(name) !== undefined;

/** Marks an effect that a model's verdict over outside data has led to, or refuses it. */
export function checkEffect(task: Task): void {
  const { walk, state, notes } = task;
  const { toolEffects, tools, onUntrustedFlow } = walk.machineRun.settings;
  if (state.tool === null || !walk.isFlowTainted) return;
  const usual = READING_TOOLS.includes(state.tool) ? 'read' : 'effect';
  if ((toolEffects?.get(state.tool) ?? tools?.get(state.tool)?.effect ?? usual) === 'read') return;
  notes.untrusted_control_flow = true;
  if (onUntrustedFlow !== 'halt') return;
  task.record('untrusted-control-flow');
  throw new Halt('untrusted-control-flow');
}

function observation({ table }: Walk, given: Labelled, { value, label }: Labelled): Labelled {
  const text = isNull(dataOf(value)) ? '' : textOf(value);
  const joined = table.join(label, table.inherit(table.join(given.label, 0)));
  return { value: text, label: table.has(joined, DECISION) ? table.without(joined, [DECISION]) : joined };
}

function* awaitObservation(walk: Walk, given: Labelled, call: Routine<Labelled>): Routine<Labelled> {
  return observation(walk, given, yield* guarded(call));
}

function invokeTool(fiber: Fiber, { machineRun, machine }: Walk, name: string, input: Labelled): Eventual {
  const tool = machineRun.settings.tools?.get(name);
  if (tool) return tool.call(fiber, input);
  const args = name === 'calc' ? [input] : [input, unlabelled(toolSettings(machineRun))];
  return callSoon(fiber, unlabelled(machine.function(name)), args);
}

export function callTool(fiber: Fiber, { walk, state }: Task, given: Labelled): Eventual {
  const { table, machineRun } = walk;
  const name = state.tool as string;
  if (!hasTool(machineRun, name)) throw stateError(`unknown tool '${name}'`);
  const input = walk.isFlowTainted ? covered(table, table.of([DECISION]), given) : given;
  const call =
    machineRun.settings.aroundTool?.(fiber, name, input, () => waitFor(invokeTool(fiber, walk, name, input))) ??
    invokeTool(fiber, walk, name, input);
  return 'next' in call ? awaitObservation(walk, given, call) : observation(walk, given, call);
}

const answer = ({ table }: Walk, { value, label }: Labelled): Labelled => ({
  value: isTruthy(value),
  label: table.join(label, 0),
});

function* awaitAnswer(walk: Walk, name: string, call: Routine<Labelled>): Routine<Labelled> {
  try {
    return answer(walk, yield* guarded(call));
  } catch (error) {
    if (!(error instanceof MlldError) || error.details.fatal) throw error;
    throw quoting(error, (message) => stateError(`hook: '${name}' failed: ${message}`));
  }
}

export function askHook(fiber: Fiber, { walk, output }: Task, gate: GateSpec): Eventual {
  const name = gate.hook as string;
  const hook = walk.machineRun.settings.hooks?.get(name) ?? builtinHook(name);
  if (!hook) throw stateError(`hook: unknown hook '${name}'`);
  const call = hook(fiber, walk.wholeContext, output);
  return 'next' in call ? awaitAnswer(walk, name, call) : answer(walk, call);
}

function* runCallee(fiber: Fiber, task: Task, machine: Machine, input: Labelled): Routine<Labelled> {
  const { walk, state, parent, position, maxTokens } = task;
  const depth = walk.footing.depth + 1;
  const maySuspend = walk.footing.maySuspend && !parent;
  const child = new Walk(walk.table, walk.machineRun, machine, {
    depth,
    position: `${position}/`,
    maxTokens,
    maySuspend,
  });
  const frames = walk.innerFrames.splice(0);
  child.isFlowTainted = walk.isFlowTainted;
  const { result, halt } = yield* runWalk(fiber, child, () => {
    if (depth > MAX_DEPTH) throw new Halt('call-depth-exceeded');
    return frames.length > 0 ? restore(fiber, child, frames) : fillFromParent(child, input);
  });
  if (halt instanceof Suspension) {
    // It waits just before this state, and will enter it again.
    walk.visits.set(state.id, (walk.visits.get(state.id) as number) - 1);
    throw new Suspension(halt.message, [walk, ...halt.walks]);
  }
  task.spend(child.usage);
  task.subTrace = child.trace;
  if (!halt) return result;
  if (!parent) {
    walk.steps++;
    task.notes.sub_trace = child.trace;
    task.record('call-failed');
  }
  throw quoting(halt, (message) => new Halt(`call-failed: ${message}`, halt.denial));
}

export function callMachine(fiber: Fiber, task: Task, name: string, input: Labelled): Routine<Labelled> {
  const machine = task.walk.machine.callees.get(name);
  if (!(machine instanceof Machine)) throw stateError(`unknown machine '${name}'`);
  const perform = ([passed]: Labelled[]): Routine<Labelled> => runCallee(fiber, task, machine, passed);
  return guarded(gate(fiber, { kind: 'call', name, callee: machine.entry, inputs: [input], perform }));
}
