// What each step of the `Machine` instruction does. None of them chooses the next state: the code around them does.

import { isNull, typeOf } from '../base/data.ts';
import { onFirstUse } from '../base/libraries.ts';
import {
  type GateSpec,
  type GenerationSpec,
  MAX_BRANCHES,
  type MachineStep,
  type StateSpec,
} from '../bytecode/machines.ts';
import type { Fiber } from '../core/fiber.ts';
import type { Result } from '../core/instruction.ts';
import { elementsOf } from '../values/containers.ts';
import type { LabelTable } from '../values/labels/table.ts';
import { withControlsEscaped } from '../values/text.ts';
import { dataOf, type Labelled, NULL, unlabelled } from '../values/value.ts';
import { askHook, callMachine, callTool, checkEffect } from './calls.ts';
import { shown, tainted } from './common/taint.ts';
import { cappedTextForm, readJson, textForm } from './common/text.ts';
import { accumulate, readPath } from './context.ts';
import { runAsScript, runForScript } from './function.ts';
import { Machine } from './machine-run.ts';
import { runBuiltin } from './tools/builtins.ts';
import { HALTED, Halt, stateError, Task, type Walk } from './walk.ts';

const judging = onFirstUse(() => import('./judge.ts'));
const models = onFirstUse(() => import('./models.ts'));

function spread(task: Task, source: Labelled, path: Labelled): Labelled {
  const items = path.value === null ? Array.from({ length: source.value as number }, () => null) : dataOf(source.value);
  if (path.value === '') throw stateError('over: it has no {{placeholder}}');
  if (!Array.isArray(items))
    throw stateError(`over: {{${path.value}}} is ${items === undefined ? 'missing' : `not a list (${typeOf(items)})`}`);
  if (items.length > MAX_BRANCHES) throw stateError(`over: {{${path.value}}} has more than ${MAX_BRANCHES} items`);
  task.branches = [];
  if (task.maxTokens !== undefined) task.maxTokens = Math.max(1, Math.floor(task.maxTokens / (items.length || 1)));
  return path.value === null ? unlabelled(items) : source;
}

const textIn = (table: LabelTable, { value, label }: Labelled): string => shown(table, textForm(value), label);

/** Puts what the state produced in its step of the trace. */
function describe(task: Task): void {
  const { walk, state, notes, branches, output, subTrace } = task;
  const { table } = walk;
  if (!branches) {
    notes.output = textIn(table, output);
    if (task.reasoning) notes.reasoning = textIn(table, task.reasoning);
    if (subTrace) notes.sub_trace = subTrace;
    return;
  }
  notes.branches = elementsOf(table, output).map((each) => textIn(table, each));
  if (state.reasons) notes.reasonings = branches.map(({ reasoning }) => (reasoning ? textIn(table, reasoning) : null));
  if (branches.some((branch) => branch.subTrace)) notes.sub_trace = branches.map((branch) => branch.subTrace ?? []);
}

/** A tool brings outside data in, however deep among the calls it is. */
function bringsDataIn({ walk, state }: Task): boolean {
  const callee = state.call === null ? undefined : walk.machine.callees.get(state.call);
  return (
    state.tool !== null || (callee instanceof Machine && callee.family.some(({ header }) => header.tools.length > 0))
  );
}

/** A placeholder with no value stays as it is written, so that nobody approves a blank. */
function ask(fiber: Fiber, { value }: Labelled, ...parts: Labelled[]): Labelled {
  const task = value as Task;
  const texts = parts.map(({ value, label }, at) => {
    if (at % 3 < 2) return at % 3 === 0 ? value : '';
    task.walk.machineRun.see(fiber, label);
    return value === undefined
      ? `{{${parts[at - 1].value}}}`
      : shown(fiber.table, withControlsEscaped(cappedTextForm(value)), label);
  });
  task.question = texts.join('');
  return NULL;
}

type Step = (fiber: Fiber, ...operands: Labelled[]) => Result;

const BY_NAME: Record<MachineStep, Step> = {
  main: (fiber) => (fiber.module.isImported ? unlabelled(undefined) : runAsScript(fiber)),
  run: runForScript,

  start(fiber, { value }) {
    const { machine, state, decidedBy } = value as Walk;
    const number = machine.header.states.indexOf(state);
    if (number === -1) throw stateError(`there is no state '${state}'`);
    // A resumed walk is still under the conditions that chose its route.
    fiber.frame.choice = decidedBy;
    return unlabelled(number);
  },

  enter(_, walk, state) {
    const task = (walk.value as Walk).enter(state.value as StateSpec);
    checkEffect(task);
    return unlabelled(task);
  },

  literal: (_, { value }) => unlabelled(readJson(value as string)),
  read: (_, { value: task }, path) => readPath((task as Task).walk, path.value as string, (task as Task).locals),
  argument: (_, { value, label }) => ({ value: isNull(dataOf(value)) ? '' : value, label }),
  text: ({ table }, { value, label }) => ({ value: cappedTextForm(value), label: table.join(label, 0) }),
  prompt: (_, task, ...parts) => models().render(task.value as Task, parts),
  generate: (fiber, task, prompt, spec) =>
    models().generate(fiber, task.value as Task, prompt, spec.value as GenerationSpec),
  tool: (fiber, task, input) => callTool(fiber, task.value as Task, input),
  call: (fiber, task, name, input) => callMachine(fiber, task.value as Task, name.value as string, input),
  spread: (_, task, source, path) => spread(task.value as Task, source, path),

  branch(_, task, { value }, item) {
    const parent = task.value as Task;
    const branch = new Task(parent.walk, parent.state, parent, value as number);
    branch.locals = new Map([['index', unlabelled(value)]]);
    if (item) branch.locals.set('item', item);
    (parent.branches as Task[])[value as number] = branch;
    return unlabelled(branch);
  },

  failed(_, { value, label }) {
    const { code, message } = (value as { error: { code: string; message: string } }).error;
    return { value: `[branch-error: ${code === HALTED ? message.replace(/^state-error: /, '') : message}]`, label };
  },

  store(fiber, operand, output, key, accumulates) {
    const task = operand.value as Task;
    const { walk, branches } = task;
    walk.steps += Math.max(1, branches?.length ?? 1);
    task.output = tainted(walk.table, output);
    walk.machineRun.see(fiber, output.label);
    if (accumulates.value === true) accumulate(walk, key.value as string, output);
    else walk.context.set(key.value as string, task.output);
    if (bringsDataIn(task)) walk.external.add(key.value as string);
    describe(task);
    return NULL;
  },

  eligible: (_, task, gate) => unlabelled((task.value as Task).repairsLeft(gate.value as GateSpec) > 0),
  judge: (fiber, task, gates) => judging().judge(fiber, task.value as Task, gates.value as GateSpec[]),
  hook: (fiber, task, gate) => askHook(fiber, task.value as Task, gate.value as GateSpec),

  ask,

  fire(fiber, { value }, gate) {
    const task = value as Task;
    const { walk } = task;
    walk.decidedBy = fiber.conditions;
    walk.machineRun.see(fiber, walk.decidedBy);
    task.fire(gate.value as GateSpec);
    return NULL;
  },

  halt(_, task, { value }) {
    const reason = value as string;
    if (!reason.startsWith('state-error')) (task.value as Task).record(reason);
    throw new Halt(reason);
  },

  result(_, task) {
    const { walk, output } = task.value as Task;
    const { result } = walk.machine.header;
    return result === null ? output : (walk.context.get(result) ?? NULL);
  },

  complete: (fiber, prompt, request) => models().complete(fiber, prompt, request),
  decide: (fiber, ...args) => judging().decide(fiber, ...args),
  builtin: (fiber, name, input, settings) => runBuiltin(fiber, name.value as string, input, settings),
};

export const STEPS: ReadonlyMap<string, Step> = new Map(Object.entries(BY_NAME));
