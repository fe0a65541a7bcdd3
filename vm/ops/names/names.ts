// File-level names, and the names that the language provides.

import { type Data, type Dict, isDict } from '../../base/data.ts';
import { MlldError } from '../../base/errors.ts';
import { onFirstUse } from '../../base/libraries.ts';
import { parseExactly } from '../../base/long-integer.ts';
import { AUTHORITY_BUILTINS, Miss } from '../../bytecode/operands.ts';
import { grantsOf } from '../../core/agent.ts';
import { type Context, Iteration } from '../../core/context.ts';
import { declare, entering } from '../../core/entering.ts';
import type { Fiber, Routine } from '../../core/fiber.ts';
import type { Instructions, Result } from '../../core/instruction.ts';
import type { Cell } from '../../core/module.ts';
import { Pipeline } from '../../core/pipeline.ts';
import { projectRoot } from '../../core/running.ts';
import { Kind } from '../../core/scope.ts';
import { gate } from '../../gate/gate.ts';
import { SecurityScope } from '../../gate/scope.ts';
import { append, appendRounds } from '../../values/append.ts';
import { BUILTINS } from '../../values/builtins/functions.ts';
import { arrayOf, covered, objectOf } from '../../values/containers.ts';
import type { LabelId } from '../../values/labels/table.ts';
import { parseIfJson } from '../../values/text.ts';
import { Callable, current, dataOf, type Labelled, Live, NULL, unlabelled } from '../../values/value.ts';
import { notFound } from './misuse.ts';
import { rounded } from './rounding.ts';

const enforcement = onFirstUse(() => import('../../gate/enforcement.ts'));

const signing = onFirstUse(() => import('../../gate/signing.ts'));

/** Parsed if it is JSON, and null if there is none. */
export function* standardInput(fiber: Fiber): Routine<Data> {
  const { known } = fiber.run;
  if (known.stdin === undefined) {
    const text = (yield* fiber.ask({ kind: 'stdin' }))?.trim();
    known.stdin = text ? dataOf(parseIfJson(text)) : null;
  }
  return known.stdin;
}

/** Data that whoever runs the script has supplied. A policy may have it start out untrusted. */
export function fromUser(fiber: Fiber, data: Labelled, marker = 'src:user'): Labelled {
  const { unlabeled } = SecurityScope.of(fiber).policy;
  return covered(fiber.table, entering(fiber, unlabeled ? [marker, unlabeled] : [marker]), data);
}

/** The script's input, or `fields` that include it, with the labels that its sender gave. */
export function payloadOf(fiber: Fiber, fields = fiber.run.options.input?.payload ?? {}): Labelled {
  const labels = fiber.run.options.input?.labels ?? [];
  if (labels.length === 0) return unlabelled(fields);
  const on = (key?: string): number =>
    entering(
      fiber,
      labels.flatMap(({ field, label }) => (field === key ? label : [])),
    );
  const entries = Object.entries(fields).map(([key, value]) => [key, { value, label: on(key) }] as const);
  return covered(fiber.table, on(), objectOf(fiber.table, entries));
}

function channels(fiber: Fiber, piped: Dict | null = null): Labelled {
  const { input } = fiber.run.options;
  return objectOf(
    fiber.table,
    Object.entries({ ...piped, cli: {}, sdk: {} }).map(([key, value]) => [
      key,
      key === input?.channel ? payloadOf(fiber) : unlabelled(value),
    ]),
  );
}

function* scriptInput(fiber: Fiber): Routine<Labelled> {
  const piped = yield* standardInput(fiber);
  return fromUser(fiber, piped === null || isDict(piped) ? channels(fiber, piped) : unlabelled(piped));
}

function* asLabelled(routine: Routine<Data>): Routine<Labelled> {
  return unlabelled(yield* routine);
}

function frontmatter({ module: { chunk } }: Fiber): Result {
  if (chunk.exactFrontmatter) return unlabelled(parseExactly(chunk.exactFrontmatter));
  return chunk.frontmatter === null ? undefined : unlabelled(chunk.frontmatter);
}

const pipelineView = ({ context, table }: Fiber): Result =>
  context.nearest((each) => (each instanceof Pipeline && each.isInEffect ? each.view(table) : undefined));

/** What a model may be told. */
function fyi(fiber: Fiber): Result {
  const grants = grantsOf(fiber);
  return grants && objectOf(fiber.table, [['shelf', fiber.run.shelves().shelfView(fiber, grants)]]);
}

/** What a name means while the script has not defined it. */
const AMBIENT: ReadonlyMap<string, (fiber: Fiber) => Result> = new Map(
  Object.entries<(fiber: Fiber) => Result>({
    now: (fiber) => asLabelled(fiber.ask({ kind: 'now' })),
    root: (fiber) => asLabelled(projectRoot(fiber)),
    base: (fiber) => asLabelled(projectRoot(fiber)),
    payload: (fiber) => fromUser(fiber, payloadOf(fiber)),
    state: ({ run }) => run.state,
    debug: ({ module, table }) =>
      objectOf(
        table,
        module.definedCells.map((cell) => [cell.name, cell]),
      ),
    fyi,
    fm: frontmatter,
    frontmatter,
    p: pipelineView,
    pipeline: pipelineView,
  }),
);

/** Builtins that are loaded on first use. A script without records that asks for a variable of such a name finds none. */
const PROVIDED: ReadonlyMap<string, (fiber: Fiber) => Data> = new Map(
  Object.entries<(fiber: Fiber) => Data>({
    cast: ({ run }) => run.recordKit().cast,
    // Without a record there can be no shelf.
    shelf: ({ run }) => run.records && run.shelves().shelf,
    shelve: ({ run }) => run.records && run.shelves().shelve,
    ...Object.fromEntries(AUTHORITY_BUILTINS.map((name) => [name, ({ run }: Fiber) => run.authority().BUILTINS[name]])),
  }),
);

export const AMBIENT_NAMES: readonly string[] = [...AMBIENT.keys(), ...PROVIDED.keys()];

/** `@mx` outside any pipeline or loop. */
const CONTEXT_DEFAULTS: Readonly<Dict> = {
  try: 1,
  tries: [],
  stage: 0,
  hint: null,
  input: null,
  isPipeline: false,
  for: null,
  loop: null,
  while: null,
};

export function contextMeta(fiber: Fiber, key: string): Labelled {
  if (key === 'errors') return fiber.errors;
  if (key === 'importing') return unlabelled(fiber.module.isImported && fiber.frame.closure.isTopLevel);
  for (let context: Context | undefined = fiber.context; context; context = context.parent) {
    const datum = context.metaOf(fiber.table, key);
    if (datum) return datum;
  }
  return metaOfRun(fiber, key);
}

function metaOfRun(fiber: Fiber, key: string): Labelled {
  if (key === 'usage') return fiber.run.spending.view;
  if (key === 'handles') return fiber.run.records ? fiber.run.recordKit().rowsShown(fiber) : unlabelled([]);
  if (key === 'profile') return unlabelled(fiber.run.profile);
  if (key === 'policy') {
    const { view, fragments } = SecurityScope.of(fiber).policy;
    return { value: view, label: fragments.reduce((all, { label = 0 }) => fiber.table.join(all, label), 0) };
  }
  if (key === 'hooks') return objectOf(fiber.table, [['errors', arrayOf(fiber.table, fiber.run.hookErrors)]]);
  return Object.hasOwn(CONTEXT_DEFAULTS, key) ? unlabelled(CONTEXT_DEFAULTS[key]) : NULL;
}

export function wholeContext(fiber: Fiber): Labelled {
  const keys = [...Object.keys(CONTEXT_DEFAULTS), 'errors'];
  return objectOf(
    fiber.table,
    keys.map((key) => [key, contextMeta(fiber, key)]),
  );
}

function undefinedGlobal(fiber: Fiber, cell: Cell, miss: number): Result {
  if (cell.live) return current(fiber, { value: cell.live, label: cell.label }, true);
  const ambient = AMBIENT.get(cell.name)?.(fiber);
  if (ambient) return ambient;
  const isProvided = miss !== Miss.AbsentOrBuiltin || fiber.run.records;
  const builtin =
    miss === Miss.Absent
      ? undefined
      : ((cell.builtin = BUILTINS.get(cell.name)) ?? (isProvided && PROVIDED.get(cell.name)?.(fiber)));
  if (builtin || miss === Miss.Absent || miss === Miss.AbsentOrBuiltin) return unlabelled(builtin);
  throw notFound(fiber, cell.name, miss);
}

export function bind(cell: Cell, { value, label }: Labelled): undefined {
  if (cell.bound !== undefined) {
    const how = cell.importedFrom === undefined ? 'defined' : `imported from ${cell.importedFrom}`;
    throw new MlldError('REDEFINED', `Variable '${cell.name}' is already ${how} and cannot be redefined`, {
      hint: 'Names are bound once. Pick another, or use `let` inside a function.',
    });
  }
  if (value instanceof Live && value.isReadByName) cell.live = value;
  else cell.value = value ?? null;
  cell.label = label;
  cell.builtin = undefined;
}

function* defineThroughGate(fiber: Fiber, cell: Cell, input: Labelled): Routine<undefined> {
  const defined =
    input.value instanceof Callable
      ? input
      : yield* gate(fiber, {
          kind: 'define',
          name: cell.name,
          inputs: [input],
          *perform([value]) {
            return value;
          },
        });
  bind(cell, defined);
  return yield* signing().autosign(fiber, cell);
}

const conditionsOfAppend = (fiber: Fiber, target: Labelled): LabelId =>
  fiber.context.scope.watches === 0 ? fiber.conditions : enforcement().conditionsOfWrite(fiber, target);

export const names = {
  GetGlobal: undefinedGlobal,

  Define(fiber, cell, { value, label }, declared: string[], start, end) {
    const input = { value, label: declare(fiber, declared, label) };
    fiber.run.document.justShown = undefined;
    if (end > 0) cell.template = fiber.module.chunk.source.text.slice(start, end);
    return fiber.context.scope.watches & Kind.define ? defineThroughGate(fiber, cell, input) : bind(cell, input);
  },

  Append(fiber, register, given) {
    const addition = current(fiber, given, true);
    const target = fiber.get(register);
    const sum = append(fiber.table, target, addition, conditionsOfAppend(fiber, target));
    fiber.set(register, sum);
    return appendRounds(target.value, addition.value) ? rounded(fiber, sum.label, undefined) : undefined;
  },

  AppendGlobal(fiber, cell, given) {
    const addition = current(fiber, given, true);
    if (cell.value === undefined) {
      throw new MlldError('UNDEFINED', `Cannot use += on undefined variable @${cell.name}`, {
        hint: `Give it a first value: let @${cell.name} = …`,
      });
    }
    if (fiber.parent && fiber.context.nearest((each) => (each instanceof Iteration && each.isParallel) || undefined)) {
      const message = `Parallel for block cannot mutate outer variable @${cell.name}`;
      throw new MlldError('PARALLEL_MUTATION', message, { fatal: true });
    }
    const { value, label } = append(fiber.table, cell, addition, conditionsOfAppend(fiber, cell));
    const rounds = appendRounds(cell.value, addition.value);
    cell.value = value;
    cell.label = label;
    return rounds ? rounded(fiber, label, undefined) : undefined;
  },

  Input(fiber, { value, label }, isChannelsOnly) {
    if (value !== undefined) return { value, label };
    return isChannelsOnly ? fromUser(fiber, channels(fiber)) : scriptInput(fiber);
  },

  Context: (fiber, { value: key }) => (key === null ? wholeContext(fiber) : contextMeta(fiber, String(key))),
} satisfies Instructions;
