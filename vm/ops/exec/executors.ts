// Commands and code blocks.

import { basename } from 'node:path';
import { type Data, isContainer } from '../../base/data.ts';
import { fromData, type InBlock, MlldError, offsetOf, REDACTED } from '../../base/errors.ts';
import { onFirstUse } from '../../base/libraries.ts';
import { writable } from '../../base/size.ts';
import { placeIn } from '../../bytecode/chunk.ts';
import {
  type CodeSpec,
  type CommandSpec,
  type ExecutorRole,
  type Language,
  type Mention,
  WAYS_TO_FILES,
} from '../../bytecode/operands.ts';
import { showAgent, withAnswers } from '../../core/agent.ts';
import type { Fiber, Routine } from '../../core/fiber.ts';
import type { KindThat, ProcessResult, Request, Snippet, Wire } from '../../core/host.ts';
import type { Instructions, Result } from '../../core/instruction.ts';
import { Closure, type Module } from '../../core/module.ts';
import { Kind } from '../../core/scope.ts';
import { isStreamed } from '../../core/stream-options.ts';
import { locate } from '../../core/unwind.ts';
import { NO_PROVISIONS, provisionsOf } from '../../gate/credentials.ts';
import { gate } from '../../gate/gate.ts';
import { printAside } from '../../gate/printing.ts';
import { SecurityScope } from '../../gate/scope.ts';
import { forCode } from '../../values/bytes.ts';
import { joinAll } from '../../values/containers.ts';
import type { LabelId } from '../../values/labels/table.ts';
import { contentsOf } from '../../values/live.ts';
import { compactJson, parseIfContainer, parseIfJson } from '../../values/text.ts';
import { dataOf, type Labelled, NULL, Signal, type Value, Wrapper } from '../../values/value.ts';
import { wholeContext } from '../names/names.ts';
import type { Reader } from '../streaming/events.ts';
import { Stream } from '../streaming/stream.ts';
import { assembleCommand, reachOfCommand } from './command-line.ts';
import { type Child, textOfFailure } from './failed-process.ts';
import { Launching, standardInputOf, variablesOf } from './launching.ts';
import { longCommandOf } from './long-command.ts';
import { pathsInCommand, pathsInValues } from './named-files.ts';
import { checkNeeds } from './needs.ts';
import { FOR_THE_WORKER, Placement } from './pure/placement.ts';
import { withOriginals } from './returning.ts';
import { type Shared, SharedCalls } from './shared-calls.ts';
import { fromWire, Trip } from './wire.ts';

const capabilities = onFirstUse(() => import('../../gate/policy/capabilities.ts'));

const LANGUAGE_NAMES = { sh: 'the shell code', py: 'the Python code' };

const SOURCE_LABELS = { cmd: ['src:cmd'], sh: ['src:sh'], py: ['src:py'], js: ['src:js'], node: ['src:node'] };

const NO_SHADOWS: Snippet[] = [];

/** Where each shared function was written. It is no part of the snippet, by which recordings know a request. */
const SHADOW_ORIGINS = new WeakMap<Snippet, Shared & { module: Module; spec: CodeSpec }>();

/** Whether a block, or a function that is shared with it, has this in its text. */
const mentions = ({ module }: Fiber, spec: CodeSpec, name: Mention): boolean | undefined =>
  spec.mentions?.includes(name) ||
  module.shadows.get(spec.language)?.some((shadow) => SHADOW_ORIGINS.get(shadow)?.spec.mentions?.includes(name));

const sharedCallsOf = (fiber: Fiber, shadows: Snippet[], shown: { label: LabelId }, mayLearnMore = false) =>
  SharedCalls.of(
    fiber,
    shadows.flatMap((shadow) => SHADOW_ORIGINS.get(shadow) ?? []),
    shown,
    mayLearnMore,
  );

function hasRequire(fiber: Fiber, spec: CodeSpec): boolean {
  if (spec.language === 'node') return true;
  if (!mentions(fiber, spec, 'require')) return false;
  return !SecurityScope.of(fiber).policy.layers.some((layer) => capabilities().languageObjection(layer, 'node'));
}

const isStage = ({ frame }: Fiber, role: ExecutorRole): boolean =>
  role === 'stage' || (role === 'body' && frame.isStage);

const streamOf = (fiber: Fiber, { language }: CodeSpec, inputs: Labelled[]): Stream | undefined =>
  isStreamed(fiber) ? new Stream(fiber, { kind: 'code', name: language, inputs }) : undefined;

/** What the VM knows of a program that it runs for a library. */
export interface KnownProgram {
  variables: Record<string, string>;
  format: Reader;
  /** Undefined if the output is not in the program's format, and so is that of any command. */
  resultOf(result: ProcessResult, label: LabelId): Routine<Labelled | undefined>;
}

/** Runs a child whose result has at least these labels. Of a stream, the first result's output is its message text. */
function* runProcess(
  fiber: Fiber,
  request: Request<KindThat<'isProcess'>>,
  known: LabelId,
  stream: Stream | undefined,
): Routine<[ProcessResult, LabelId, raw: ProcessResult]> {
  const shown = { label: known };
  const labelOf = ({ labels = [] }: ProcessResult): LabelId =>
    withAnswers(fiber, fiber.table.join(shown.label, fiber.table.of(labels)));
  showAgent(fiber, known);
  const shared = request.kind === 'py' ? sharedCallsOf(fiber, request.shadows, shown) : undefined;
  const callBack = shared && ((_: number, args: Wire[]) => shared.receive(args));
  if (shared) Object.assign(request, { gated: shared.names });
  let result: ProcessResult;
  try {
    result = yield* stream
      ? stream.read<ProcessResult>({
          label: known,
          mayGainLabels: shared !== undefined,
          ask: (emit) => fiber.ask(request, { emit, callBack }),
          outputOf: (ended) => ({ text: ended.stdout, label: labelOf(ended) }),
        })
      : fiber.ask(request, callBack && { callBack });
  } finally {
    shared?.cancel();
  }
  shared?.end(result.exitCode !== 0);
  // A stream that failed may have given its reason in an event that is no message.
  const stdout = stream && (stream.text !== '' || result.exitCode === 0) ? stream.text : result.stdout;
  return [{ ...result, stdout }, labelOf(result), result];
}

/** Turns what a child printed into its value, or its failure into an error. */
function* valueOfProcess(
  fiber: Fiber,
  [result, printed]: [ProcessResult, LabelId, ProcessResult],
  child: Child,
  meta: Record<string, Data>,
): Routine<Labelled> {
  const { stdout, stderr, exitCode } = result;
  const label = fiber.table.inherit(fiber.table.join(printed, fiber.context.options.ok?.label ?? 0));
  const text = exitCode === 0 ? stdout.trimEnd() : yield* textOfFailure(fiber, child, result, label);
  if (exitCode === 0 && stderr !== '') yield* printAside(fiber, { value: stderr, label });
  const parsed = parseIfJson(text);
  // Python prints JSON with spaces, and containers are meant to interpolate compactly.
  const ownText = meta.source === 'py' && isContainer(dataOf(parsed)) ? undefined : text;
  const thunks = Object.entries({ ...meta, exitCode }).map(([key, datum]) => [key, () => datum]);
  const wrapper = new Wrapper(dataOf(parsed), parsed === text ? undefined : ownText, {
    meta: Object.fromEntries(thunks),
  });
  return { value: wrapper, label };
}

function labelOfResult({ table }: Fiber, inputs: Labelled[], source: keyof typeof SOURCE_LABELS): LabelId {
  return table.inherit(joinAll(table, inputs), table.of(SOURCE_LABELS[source]));
}

export function* runCommand(
  fiber: Fiber,
  spec: CommandSpec,
  cwd: Labelled,
  stdin: Labelled,
  values: Labelled[],
  known?: KnownProgram,
): Routine<Labelled> {
  const { table } = fiber;
  const input = standardInputOf(fiber, stdin, isStage(fiber, spec.role));
  const launch = new Launching(fiber, values, cwd, input);
  const reach = (inputs: Labelled[]) => reachOfCommand(spec, inputs, launch.variablesFor(spec.params, inputs));
  const paths = pathsInCommand(reach(launch.inputs).programs, [input]);
  return yield* gate(fiber, {
    kind: 'command',
    isStep: true,
    isBody: spec.role === 'body',
    credentials: launch.provisions.credentials,
    inputs: yield* launch.inputsNaming(paths),
    reach,
    *perform(inputs) {
      const line = assembleCommand(spec, inputs);
      const { programs, argv } = line;
      if (argv.length === 0) throw new MlldError('COMMAND_FAILED', 'The command is empty');
      const process = launch.processFor(inputs);
      const named = variablesOf(spec.params, inputs.slice(values.length - spec.params.length));
      const program = basename(programs[0]?.[0] ?? 'sh');
      // A program that a value named must not reach a trail or a message unmarked.
      const isWritten = 'text' in spec.pieces[0] && spec.pieces[1]?.kind !== 'value';
      const trail = isWritten ? table.trail('source', `command:${program}`) : 0;
      const stream = isStreamed(fiber) ? new Stream(fiber, { ...this, inputs }, known?.format) : undefined;
      const long = line.hidesPrograms ? undefined : longCommandOf(line, named);
      const ended = yield* runProcess(
        fiber,
        { kind: 'command', argv, long, ...process, env: { ...process.env, ...named, ...known?.variables } },
        table.join(labelOfResult(fiber, inputs, 'cmd'), trail),
        stream,
      );
      // The words would outlast the run in a checkpoint, and outlast the label if a guard cleared the output.
      const hasSecret = table.has(joinAll(table, inputs.slice(0, values.length)), 'secret');
      const command = hasSecret ? REDACTED : programs.map((each) => each.join(' ')).join(' | ');
      const meta = { ...stream?.meta, source: 'cmd', command };
      const title = programs.length > 1 ? 'the command' : isWritten ? program : fromData(program);
      const isLoose = (): boolean =>
        JSON.stringify(programs) !== JSON.stringify(assembleCommand({ ...spec, splitsWords: true }, inputs).programs);
      const output =
        (known && (yield* known.resultOf(ended[2], ended[1]))) ??
        (yield* valueOfProcess(fiber, ended, { title, usualFolder: launch.usualFolder, isLoose }, meta));
      return stream ? stream.finish(output) : output;
    },
  });
}

const tidied = (value: Value, language: Language): Value =>
  typeof value === 'string' ? value.trim() : value === null && language === 'js' ? '' : value;

/** `given` is what the code returned, and `logged` stands for it if that is nothing. */
function resultOfJavaScript(
  fiber: Fiber,
  spec: CodeSpec,
  inputs: Labelled[],
  given: Value,
  logged: string,
  label: LabelId,
): Labelled {
  const asStage = isStage(fiber, spec.role);
  const returned = fiber.module.dialect.tidiesJavaScript ? tidied(given, spec.language) : given;
  // A `js` stage that has no result ends its pipeline, as empty text does.
  const isNothing = returned === undefined || (returned === null && asStage && spec.language === 'js');
  const value = isNothing ? logged.trimEnd() : returned;
  if (value === 'retry' && asStage) return { value: new Signal('retry', null, { ...fiber.frame }), label };
  const data = typeof value === 'string' ? parseIfContainer(value) : value;
  const hasDeclared = fiber.run.records !== undefined || fiber.run.tools.length > 0;
  return { value: hasDeclared ? withOriginals(fiber, inputs, data) : data, label };
}

/** Undefined if the call is for the worker. */
function computedHere(fiber: Fiber, spec: CodeSpec, inputs: Labelled[]): Labelled | undefined {
  const { run, module } = fiber;
  if (!run.options.newContext) return undefined;
  const shadows = module.shadows.get(spec.language) ?? NO_SHADOWS;
  const given = (run.placement ??= new Placement(run.options.newContext)).compute(
    fiber,
    spec,
    shadows,
    inputs,
    isStage(fiber, spec.role),
  );
  if (given === FOR_THE_WORKER) return undefined;
  return resultOfJavaScript(fiber, spec, inputs, given, '', labelOfResult(fiber, inputs, spec.language));
}

function* runJavaScript(fiber: Fiber, spec: CodeSpec, inputs: Labelled[], launch: Launching): Routine<Labelled> {
  const isPlain = launch.chosenFolder === undefined && launch.provisions.credentials.length === 0;
  const computed = isPlain && computedHere(fiber, spec, inputs);
  if (computed) return computed;
  const { language, source, params, role } = spec;
  const { module, frame, table } = fiber;
  const asStage = isStage(fiber, role);
  const shadows = module.shadows.get(language) ?? NO_SHADOWS;
  const mx = mentions(fiber, spec, 'mx') && wholeContext(fiber);
  const trip = new Trip(fiber, table.join(labelOfResult(fiber, inputs, language), mx ? mx.label : 0));
  const stream = streamOf(fiber, spec, inputs);
  // Not spread into the request, which would double the cost of making it.
  const { env, credentials, labels } = launch.launchFor(inputs);
  const request: Request<'js'> = {
    kind: 'js',
    code: { name: frame.closure.name, params, source },
    args: params.map((_, index) => trip.toWire(inputs[index], asStage && index === 0)),
    shadows,
    file: module.anchor,
    hasRequire: hasRequire(fiber, spec),
    mx: mx ? compactJson(dataOf(mx.value)) : undefined,
    cwd: launch.chosenFolder,
    folder: fiber.startsAtRoot ? launch.usualFolder : undefined,
    // An agent may cancel its tool, and may itself be code that blocks a worker until the tool answers.
    isTimed: (fiber.context.options.timeout ?? fiber.context.options.calledByAgent) !== undefined,
    env,
    credentials,
    labels,
  };
  trip.shared = shadows.length > 0 ? sharedCallsOf(fiber, shadows, trip, trip.hasCallbacks) : undefined;
  if (trip.shared) Object.assign(request, { gated: trip.shared.names, isWatched: trip.shared.runsWatchers });
  const { value: wire, stdout } = yield* trip.make(request, stream);
  const given = fromWire(wire);
  const result = resultOfJavaScript(fiber, spec, inputs, given, stream?.text ?? stdout, trip.label);
  if (!stream || given !== undefined) return result;
  if (!(result.value instanceof Signal)) return stream.finish(result);
  return { ...result, label: stream.finish({ ...result, value: 'retry' }).label };
}

function* runChildCode(fiber: Fiber, spec: CodeSpec, inputs: Labelled[], launch: Launching): Routine<Labelled> {
  const { source, params } = spec;
  const language = spec.language as 'sh' | 'py';
  const process = launch.processFor(inputs);
  const request: Request<'sh' | 'py'> =
    language === 'sh'
      ? { kind: 'sh', ...process, source, variables: variablesOf(params, inputs) }
      : {
          kind: 'py',
          ...process,
          code: { name: fiber.frame.closure.name, params, source },
          args: params.map((_, index) => writable(forCode(dataOf(inputs[index].value) ?? null))),
          shadows: fiber.module.shadows.get('py') ?? NO_SHADOWS,
        };
  const stream = streamOf(fiber, spec, inputs);
  const ended = yield* runProcess(fiber, request, labelOfResult(fiber, inputs, language), stream);
  const meta = { ...stream?.meta, source: language };
  const child = { title: LANGUAGE_NAMES[language], usualFolder: launch.usualFolder };
  const plain = yield* valueOfProcess(fiber, ended, child, meta);
  const output = stream ? stream.finish(plain) : plain;
  const asksRetry = isStage(fiber, spec.role) && dataOf(output.value) === 'retry';
  return asksRetry ? { value: new Signal('retry', null, { ...fiber.frame }), label: output.label } : output;
}

function offsetInFile(text: string, { source, offset, indent, addedAt }: CodeSpec, { line, column }: InBlock): number {
  const within = offsetOf(source, 0, line, column);
  return addedAt !== null && within > addedAt
    ? offset + Math.max(addedAt, within - 'return '.length)
    : offsetOf(text, offset, line, column + (line > 1 ? indent : 0));
}

/** Points an error at its own line of the block, or of the shared function that the block called. */
function placeInBlock(fiber: Fiber, error: MlldError, spec: CodeSpec): void {
  const { inBlock } = error.details;
  if (!inBlock || error.isLocated) return;
  const { trace } = locate(fiber, error);
  const { module } = fiber;
  Object.assign(trace[0], placeIn(module.chunk, module.path, offsetInFile(trace[0].source, spec, inBlock)));
  const shadow = module.shadows.get(spec.language)?.find(({ name }) => name === inBlock.shadow?.name);
  const origin = shadow && SHADOW_ORIGINS.get(shadow);
  if (!origin || !inBlock.shadow) return;
  const { path: file, chunk } = origin.module;
  const offset = offsetInFile(chunk.source.text, origin.spec, inBlock.shadow);
  trace.unshift({ ...placeIn(chunk, file, offset), name: shadow.name, isSecret: fiber.run.secretFiles.has(file) });
}

export function* runCode(
  fiber: Fiber,
  spec: CodeSpec,
  cwd: Labelled,
  stdin: Labelled,
  args: Labelled[],
): Routine<Labelled> {
  const isJavaScript = spec.language === 'js' || spec.language === 'node';
  const launch = new Launching(fiber, args, cwd, isJavaScript ? NULL : standardInputOf(fiber, stdin, false));
  const opensFiles = !isJavaScript || WAYS_TO_FILES.some((name) => mentions(fiber, spec, name));
  const paths = opensFiles ? pathsInValues(args) : [];
  try {
    return yield* gate(fiber, {
      kind: 'code',
      name: spec.language,
      isStep: true,
      isBody: spec.role === 'body',
      credentials: launch.provisions.credentials,
      inputs:
        opensFiles && paths.length + launch.provisions.variables.length > 0
          ? yield* launch.inputsNaming(paths, isJavaScript)
          : launch.inputs,
      reach: (inputs) => ({
        source: spec.source,
        variables: spec.language === 'sh' ? launch.variablesFor(spec.params, inputs) : undefined,
      }),
      perform: (inputs) => (isJavaScript ? runJavaScript : runChildCode)(fiber, spec, inputs, launch),
    });
  } catch (error) {
    if (error instanceof MlldError) placeInBlock(fiber, error, spec);
    throw error;
  }
}

/** Where nothing watches code and a block is given nothing but its arguments, the gate has nothing to do. */
function code(fiber: Fiber, spec: CodeSpec, cwd: Labelled, stdin: Labelled, args: Labelled[]): Result {
  const isBare =
    (spec.language === 'js' || spec.language === 'node') &&
    (fiber.context.scope.watches & Kind.code) === 0 &&
    cwd.value === null &&
    !spec.mentions?.length &&
    provisionsOf(fiber) === NO_PROVISIONS;
  return (
    (isBare && fiber.run.placement?.isSettled(spec) && computedHere(fiber, spec, args)) ||
    runCode(fiber, spec, cwd, stdin, args)
  );
}

/** The code of a function whose body is one block. */
function snippetOf(name: string, { value, label }: Labelled, language: string): Snippet {
  const family = (body: string): string => (body === 'node' ? 'js' : body);
  if (value instanceof Closure && family(value.prototype.body) === family(language)) {
    const spec = value.module.chunk.constants[value.prototype.block ?? -1] as CodeSpec | undefined;
    if (spec?.source !== undefined) {
      const snippet = { name, params: spec.params, source: spec.source };
      SHADOW_ORIGINS.set(snippet, { name, closure: value, label, module: value.module, spec });
      return snippet;
    }
  }
  throw new MlldError('TYPE', `@${name} is not a ${language} function, so ${language} code cannot call it by name`);
}

/** A slot of a shelf leaves the script as what it holds. Without a record there are none. */
const allCurrent = (fiber: Fiber, values: Labelled[]): Labelled[] =>
  fiber.run.records ? values.map((value) => contentsOf(fiber, value)) : values;

export const executors = {
  Command: (fiber, spec: CommandSpec, cwd, stdin, values) =>
    runCommand(fiber, spec, cwd, contentsOf(fiber, stdin), allCurrent(fiber, values)),
  Code: (fiber, spec: CodeSpec, cwd, stdin, args) =>
    code(fiber, spec, cwd, contentsOf(fiber, stdin), allCurrent(fiber, args)),

  Shadow({ module }, language, names: string[], functions) {
    const kept = (module.shadows.get(language) ?? []).filter(({ name }) => !names.includes(name));
    module.shadows.set(language, [...kept, ...names.map((name, at) => snippetOf(name, functions[at], language))]);
    return undefined;
  },

  Needs: checkNeeds,
} satisfies Instructions;
