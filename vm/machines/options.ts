// From the arguments that a script gives a machine to its settings.
import { resolve } from 'node:path';
import { type Data, type Dict, isDict, isNull } from '../base/data.ts';
import { MlldError } from '../base/errors.ts';
import { checked, is, mustBe, type Schema } from '../base/schema.ts';
import type { Fiber } from '../core/fiber.ts';
import type { Frame } from '../core/frame.ts';
import { Closure } from '../core/module.ts';
import { callSoon } from '../core/running.ts';
import { findFrame } from '../core/unwind.ts';
import { readKey } from '../values/access.ts';
import { element, entriesOf, surfaceLabel } from '../values/containers.ts';
import type { LabelTable } from '../values/labels/table.ts';
import { Callable, dataOf, type Labelled, NULL } from '../values/value.ts';
import { CHECKPOINT_FORMAT } from './frames.ts';
import { type Hook, REACTIONS, type Settings, TOOL_EFFECTS, type Tool, type ToolEffect } from './settings.ts';
import { stateError } from './walk.ts';

const COUNT = is.atLeast(1);
const choice = <Value>(choices: readonly Value[]): Schema<Value> => is.oneOf(choices, `"${choices.join('" or "')}"`);
const objectOfEach = <Value>(item: Schema<Value>): Schema<Record<string, Value>> =>
  is.called(`an object in which each value is ${item.expected}`, is.valuesOf(item));
const FUNCTIONS = objectOfEach(is.rule('a function', (data) => data instanceof Callable));

const FIELDS = is.optionals({
  tools: FUNCTIONS,
  hooks: FUNCTIONS,
  toolEffects: objectOfEach(choice(TOOL_EFFECTS)),
  trustedKeys: is.called('a list of keys', is.listOf(is.text)),
  maxTokens: COUNT,
  maxSteps: COUNT,
  onTruncate: choice(REACTIONS),
  onUntrustedFlow: choice(REACTIONS),
  delimit: is.flag,
  config: is.text,
  provider: is.text,
  workspace: is.text,
  allowWrite: is.flag,
  outcome: is.flag,
  suspendable: is.flag,
  hitl: is.flag,
  resume: is.rule(
    'the checkpoint of a suspended run',
    (data) => is.object.fits(data) && data.format === CHECKPOINT_FORMAT,
  ),
});

const OPTIONS = is.objectOf(FIELDS, 'refuse');

const invalid = (why: string, details?: MlldError['details']): MlldError =>
  new MlldError('MACHINE_OPTION', `Invalid machine call: ${why}`, details);

function effectOf(callable: Data): ToolEffect | undefined {
  const labels = callable instanceof Closure ? callable.labels : [];
  if (labels.some((label) => /:r?w(?::|$)|^(?:exfil|destructive|privileged)\b/.test(label))) return 'effect';
  return labels.some((label) => /:r(?::|$)/.test(label)) ? 'read' : undefined;
}

/** Each key of the input goes to the parameter of its name. A lone parameter named `input` takes them all. */
function argumentsFor(table: LabelTable, { name, params }: Callable, input: Labelled): Labelled[] {
  const fields = new Map(entriesOf(table, input));
  if (params.length === 1 && params[0] === 'input' && !fields.has('input')) return [input];
  const stray = [...fields.keys()].find((key) => !params.includes(key));
  if (stray !== undefined) throw stateError(`the tool @${name}(${params.join(', ')}) has no parameter '${stray}'`);
  // Even a call without arguments has the labels of the decision that led to it.
  const absent = { value: undefined, label: surfaceLabel(table, input.value, input.label) };
  return params.length === 0 && absent.label !== 0 ? [absent] : params.map((param) => fields.get(param) ?? absent);
}

function functionsIn<Made>(table: LabelTable, object: Labelled, make: (callee: Labelled) => Made): Map<string, Made> {
  const made = new Map<string, Made>();
  const data = dataOf(object.value);
  if (!isDict(data)) return made;
  for (const name in data) if (data[name] instanceof Callable) made.set(name, make(element(table, object, name)));
  return made;
}

export function toolsIn(table: LabelTable, object: Labelled): Map<string, Tool> {
  const toolOf = (callee: Labelled): Tool => ({
    effect: effectOf(dataOf(callee.value)),
    call: (fiber, input) => callSoon(fiber, callee, argumentsFor(table, dataOf(callee.value) as Callable, input)),
  });
  return functionsIn(table, object, toolOf);
}

export const hooksIn = (table: LabelTable, object: Labelled): Map<string, Hook> =>
  functionsIn(
    table,
    object,
    (callee): Hook =>
      (fiber, context, output) =>
        callSoon(fiber, callee, [context, output]),
  );

function optionsIn(given: Labelled): Dict {
  // A pipeline stage is given empty text for each argument that it lacks.
  const options = dataOf(given.value) || {};
  if (!isDict(options)) throw invalid('its second argument must be an object of options');
  checked(OPTIONS, options, (fault) =>
    fault.near ? invalid(`there is no option '${fault.near.name}'`, { near: fault.near }) : invalid(mustBe(fault)),
  );
  if ((options.suspendable || options.hitl) && !options.outcome)
    throw invalid('a run that can suspend may have no result to give', {
      hint: 'Add outcome: true, and read its status.',
    });
  const present: Dict = {};
  for (const name in options) if (!isNull(options[name])) present[name] = options[name];
  return present;
}

export function settingsOf(fiber: Fiber, input: Labelled, given: Labelled): Settings {
  const { table } = fiber;
  const options = optionsIn(given);
  const data = dataOf(input.value);
  if (!isNull(data) && !isDict(data))
    throw invalid('its first argument must be an object of values for the context', {
      hint: 'Write: @machine({ task: @text })',
    });
  const fields = isNull(data) ? [] : entriesOf(table, input);
  const option = (name: string): Labelled => (name in options ? readKey(table, given, name) : NULL);
  // Paths are the caller's.
  const own = findFrame(fiber) as Frame;
  const folder = fiber.context.folder ?? (findFrame(fiber, (frame) => frame !== own) ?? own).closure.module.folder;
  const { trustedKeys, maxTokens, maxSteps, onTruncate, onUntrustedFlow, provider, config, workspace } =
    options as Settings;
  return {
    frames: options.resume ? readKey(table, option('resume'), 'frames') : undefined,
    assignments: options.resume ? fields : undefined,
    input: options.resume ? undefined : fields,
    trustedKeys,
    maxTokens,
    maxSteps,
    onTruncate,
    onUntrustedFlow,
    provider,
    folder,
    tools: options.tools ? toolsIn(table, option('tools')) : undefined,
    hooks: options.hooks ? hooksIn(table, option('hooks')) : undefined,
    toolEffects: options.toolEffects
      ? new Map(Object.entries(options.toolEffects as Record<string, ToolEffect>))
      : undefined,
    suspendsOnBudget: options.suspendable === true || options.hitl === true,
    suspendsOnEscalate: options.hitl === true,
    delimits: options.delimit !== false,
    config: config === undefined ? undefined : resolve(folder, config),
    workspace: workspace === undefined ? undefined : resolve(folder, workspace),
    allowsWrite: options.allowWrite === true,
    wantsOutcome: options.outcome === true,
  };
}
