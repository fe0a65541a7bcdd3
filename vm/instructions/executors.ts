// Commands and code blocks.
import { basename } from 'node:path';
import { eachOperand, Op } from '../bytecode/opcodes.ts';
import type { CodeSpec, CommandSpec, ExecutorRole } from '../bytecode/operands.ts';
import { fromData, MlldError, offsetOf } from '../errors.ts';
import type { Fiber, Routine } from '../fiber.ts';
import { gate } from '../gate/gate.ts';
import type { Environment, ProcessResult, Snippet } from '../host.ts';
import type { LabelId } from '../labels/table.ts';
import { Closure } from '../module.ts';
import { locate } from '../unwind.ts';
import { joinAll } from '../values/containers.ts';
import { compactTextOf, parseIfContainer, parseIfJson, textOf } from '../values/text.ts';
import {
  Box,
  type Data,
  dataOf,
  isContainer,
  isNull,
  type Labelled,
  NULL,
  Signal,
  type Value,
} from '../values/value.ts';
import { assembleCommand } from './command-line.ts';
import type { Instructions } from './instruction.ts';
import { wholeContext } from './names.ts';
import { printAside } from './output.ts';
import { fromWire, Trip } from './wire.ts';

/** How much of a failed child's standard error goes into the message. */
const MAX_ERROR_TAIL = 2000;

const LANGUAGE_NAMES = { sh: 'Shell code', py: 'Python code' };

const isStage = ({ frame }: Fiber, role: ExecutorRole): boolean =>
  role === 'stage' || (role === 'body' && frame.isStage);

/** What a child is given besides its values. It can read all of it, so all of it counts as input. */
interface Surroundings {
  cwd: Labelled;
  stdin: Labelled;
}

function inputsOf(fiber: Fiber, values: Labelled[], { cwd, stdin }: Surroundings): Labelled[] {
  return [...values, ...[stdin, cwd].filter((given) => given.value !== null), ...fiber.run.environment.values()];
}

function standardInputOf(fiber: Fiber, given: Labelled, takesStageInput: boolean): Labelled {
  const { holder, options } = fiber.context;
  if (given.value === null && takesStageInput && holder)
    return { value: textOf(holder.input), label: holder.inputLabel };
  const { value, label } = given.value === null ? (options.stdin ?? given) : given;
  if (isNull(value)) return { value: label === 0 ? null : '', label };
  return { value: value instanceof Box && value.origin?.display ? textOf(value) : compactTextOf(value), label };
}

function environmentOf({ run }: Fiber): Environment {
  return Object.fromEntries(Array.from(run.environment, ([name, { value }]) => [name, textOf(value)]));
}

const folderOf = (fiber: Fiber, cwd: Labelled): string =>
  cwd.value === null ? fiber.module.folder : textOf(cwd.value);

/** The parts of a request that every child process has. `inputs` are as inputsOf laid them out. */
function processOf(fiber: Fiber, inputs: Labelled[], valueCount: number, { cwd, stdin }: Surroundings) {
  const text = stdin.value === null ? undefined : textOf(inputs[valueCount].value);
  return {
    cwd: folderOf(fiber, cwd),
    stdin: text,
    env: environmentOf(fiber),
    credentials: [],
    labels: fiber.table.names(joinAll(fiber.table, inputs)),
  };
}

function shellTextOf(value: Value): string {
  const data = dataOf(value);
  if (isNull(data)) return '';
  if (value instanceof Box && value.origin?.isFile) return textOf(value);
  return Array.isArray(data) && !data.some(isContainer) ? data.map(textOf).join('\n') : compactTextOf(value);
}

const variablesOf = (names: string[], values: Labelled[]): Record<string, string> =>
  Object.fromEntries(names.map((name, index) => [name, shellTextOf(values[index].value)]));

/** Turns what a child printed into its value, or its failure into an error. */
function* valueOfProcess(
  fiber: Fiber,
  { stdout, stderr, exitCode, inBlock }: ProcessResult,
  what: string,
  facts: Record<string, Data>,
  label: LabelId,
): Routine<Labelled> {
  let text = stdout.trimEnd();
  if (exitCode !== 0) {
    const tail = stderr.trim().slice(-MAX_ERROR_TAIL);
    const message = `${what} exited with status ${exitCode}${tail && `: ${fromData(tail)}`}`;
    const error = new MlldError('COMMAND_FAILED', message, { exitCode, inBlock });
    error.label = label;
    if (!fiber.run.options.continueOnError) throw error;
    yield* printAside(fiber, {
      value: `warning: ${locate(fiber, error).safeMessage}`,
      label: error.secret ? 0 : label,
    });
    text ||= stderr.trimEnd();
  } else if (stderr !== '') yield* printAside(fiber, { value: stderr, label });
  const parsed = parseIfJson(text);
  // Python prints JSON with spaces, and containers are meant to interpolate compactly.
  const ownText = facts.source === 'py' && isContainer(dataOf(parsed)) ? undefined : text;
  const thunks = Object.entries({ ...facts, exitCode }).map(([key, fact]) => [key, () => fact]);
  const box = new Box(dataOf(parsed), parsed === text ? undefined : ownText, { facts: Object.fromEntries(thunks) });
  return { value: box, label };
}

function labelOfResult({ table }: Fiber, inputs: Labelled[], source: string): LabelId {
  return table.join(joinAll(table, inputs), table.of([`src:${source}`]));
}

function runCommand(fiber: Fiber, spec: CommandSpec, cwd: Labelled, given: Labelled, values: Labelled[]) {
  const { table } = fiber;
  const around = { cwd, stdin: standardInputOf(fiber, given, isStage(fiber, spec.role)) };
  return gate(fiber, {
    kind: 'command',
    inputs: inputsOf(fiber, values, around),
    reach: (inputs) => ({
      programs: assembleCommand(spec, inputs).programs,
      hidesPrograms: spec.hidesPrograms,
      cwd: folderOf(fiber, cwd),
    }),
    *perform(inputs) {
      const { programs, argv } = assembleCommand(spec, inputs);
      if (argv.length === 0) throw new MlldError('COMMAND_FAILED', 'The command is empty');
      const process = processOf(fiber, inputs, values.length, around);
      const named = variablesOf(spec.params, inputs.slice(values.length - spec.params.length));
      const result = yield* fiber.ask({ kind: 'command', argv, ...process, env: { ...process.env, ...named } });
      const program = basename(programs[0]?.[0] ?? 'sh');
      // A program that a value named must not reach a trail or a message unmarked.
      const isWritten = spec.pieces[0].kind === 'text' && spec.pieces[1]?.kind !== 'value';
      const trail = isWritten ? table.trail('source', `command:${program}`) : 0;
      const label = table.join(labelOfResult(fiber, inputs, 'cmd'), trail);
      const facts = { source: 'cmd', command: programs.map((words) => words.join(' ')).join(' | ') };
      const what = `Command execution failed: ${programs.length > 1 ? 'the command' : isWritten ? program : fromData(program)}`;
      return yield* valueOfProcess(fiber, result, what, facts, label);
    },
  });
}

function* runJavaScript(fiber: Fiber, spec: CodeSpec, inputs: Labelled[], cwd: Labelled): Routine<Labelled> {
  const { language, source, params, role } = spec;
  const { module, frame, table } = fiber;
  const asStage = isStage(fiber, role);
  const shadows = module.shadows.get(language) ?? [];
  const mx =
    [source, ...shadows.map((shadow) => shadow.source)].some((text) => /\bmx\b/.test(text)) && wholeContext(fiber);
  const trip = new Trip(fiber, table.join(labelOfResult(fiber, inputs, language), mx ? mx.label : 0));
  const { value: wire, stdout } = yield* trip.make({
    kind: 'js',
    code: { name: frame.closure.name, params, source },
    args: params.map((_, index) => trip.toWire(inputs[index], asStage && index === 0)),
    shadows,
    file: module.path,
    hasRequire: language === 'node',
    mx: mx ? JSON.stringify(dataOf(mx.value)) : undefined,
    cwd: cwd.value === null ? undefined : textOf(cwd.value),
    env: environmentOf(fiber),
    credentials: [],
    labels: table.names(trip.label),
    isTimed: fiber.context.options.timeout !== undefined,
  });
  const returned = fromWire(wire);
  const value = returned === undefined ? stdout.trimEnd() : returned;
  if (value === 'retry' && asStage) return { value: new Signal('retry', null, { ...frame }), label: trip.label };
  return { value: typeof value === 'string' ? parseIfContainer(value) : value, label: trip.label };
}

function* runChildCode(fiber: Fiber, spec: CodeSpec, inputs: Labelled[], around: Surroundings): Routine<Labelled> {
  const { source, params } = spec;
  const language = spec.language as 'sh' | 'py';
  const process = processOf(fiber, inputs, params.length, around);
  const result = yield* language === 'sh'
    ? fiber.ask({ kind: 'sh', ...process, source, variables: variablesOf(params, inputs) })
    : fiber.ask({
        kind: 'py',
        ...process,
        code: { name: fiber.frame.closure.name, params, source },
        args: params.map((_, index) => dataOf(inputs[index].value) ?? null),
        shadows: fiber.module.shadows.get('py') ?? [],
      });
  const label = labelOfResult(fiber, inputs, language);
  const output = yield* valueOfProcess(fiber, result, LANGUAGE_NAMES[language], { source: language }, label);
  const asksRetry = isStage(fiber, spec.role) && dataOf(output.value) === 'retry';
  return asksRetry ? { value: new Signal('retry', null, { ...fiber.frame }), label } : output;
}

/** Points an error at its own line of the block. */
function placeInBlock(fiber: Fiber, error: MlldError, { offset, indent }: CodeSpec): void {
  const { inBlock } = error.details;
  if (!inBlock || error.isLocated) return;
  const [place] = locate(fiber, error).trace;
  place.offset = offsetOf(place.source, offset, inBlock.line, inBlock.column + (inBlock.line > 1 ? indent : 0));
}

function runCode(fiber: Fiber, spec: CodeSpec, cwd: Labelled, given: Labelled, args: Labelled[]) {
  const isJavaScript = spec.language === 'js' || spec.language === 'node';
  const around = { cwd, stdin: isJavaScript ? NULL : standardInputOf(fiber, given, false) };
  return gate(fiber, {
    kind: 'code',
    name: spec.language,
    inputs: inputsOf(fiber, args, around),
    reach: () => ({ source: spec.source, cwd: folderOf(fiber, cwd) }),
    *perform(inputs) {
      try {
        return yield* isJavaScript
          ? runJavaScript(fiber, spec, inputs, cwd)
          : runChildCode(fiber, spec, inputs, around);
      } catch (error) {
        if (error instanceof MlldError) placeInBlock(fiber, error, spec);
        throw error;
      }
    },
  });
}

/** The code of a function whose body is one block. */
function snippetOf(name: string, { value }: Labelled, language: string): Snippet {
  const family = (body: string): string => (body === 'node' ? 'js' : body);
  if (value instanceof Closure && family(value.prototype.body) === family(language)) {
    const { code, constants } = value.module;
    for (let pc = value.prototype.entry; pc < value.prototype.end; pc = eachOperand(code, pc, () => {})) {
      if (code[pc] !== Op.Code) continue;
      const { params, source } = constants[code[pc + 2]] as CodeSpec;
      return { name, params, source };
    }
  }
  throw new MlldError('TYPE', `@${name} is not a ${language} function, so ${language} code cannot call it by name`);
}

export const executors: Instructions = {
  Command: runCommand,
  Code: runCode,

  Shadow({ module }, language, names: string[], functions) {
    const kept = (module.shadows.get(language) ?? []).filter(({ name }) => !names.includes(name));
    module.shadows.set(language, [...kept, ...names.map((name, at) => snippetOf(name, functions[at], language))]);
    return undefined;
  },

  *Needs(fiber, { value }) {
    const missing = yield* fiber.ask({ kind: 'needs', needs: dataOf(value), file: fiber.module.path });
    if (missing.length === 0) return undefined;
    throw new MlldError('NEEDS_UNMET', `Module requires capabilities not available: ${missing.join(', ')}`);
  },
};
