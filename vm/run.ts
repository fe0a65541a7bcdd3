// The top floor. A run gives the floors below whatever they need of those above them.

import type { Data, Dict } from './base/data.ts';
import { type Place, toMlldError } from './base/errors.ts';
import { onFirstUse } from './base/libraries.ts';
import { DEFAULT_HOT_AFTER, DEFAULT_PARALLEL_LIMIT, DEFAULT_RECURSION_DEPTH, SLICE_TICKS } from './base/limits.ts';
import type { Chunk, Prototype } from './bytecode/chunk.ts';
import { OP_NAMES, Op } from './bytecode/layout.ts';
import type { OpName } from './bytecode/opcodes.ts';
import { Context } from './core/context.ts';
import { Fiber, type Outcome, type Routine } from './core/fiber.ts';
import type { Host } from './core/host.ts';
import type { Implementation, Instructions, Interpreted } from './core/instruction.ts';
import { Closure, Module } from './core/module.ts';
import { runTopLevel } from './core/running.ts';
import type { Scope } from './core/scope.ts';
import { printResult } from './gate/printing.ts';
import { SecurityScope } from './gate/scope.ts';
import { machines } from './machines/instruction.ts';
import { checkpoints, type Keeping, Progress } from './ops/checkpoints/progress.ts';
import type { Placement } from './ops/exec/pure/placement.ts';
import { output } from './ops/files/output.ts';
import { call, calls, replies, sessions } from './ops/language/calls.ts';
import { control } from './ops/language/control.ts';
import { data } from './ops/language/data.ts';
import type { Counts } from './ops/language/parallel.ts';
import type { Account } from './ops/models/account.ts';
import type { Past, Spending } from './ops/models/spending.ts';
import { names } from './ops/names/names.ts';
import { fullArithmetic } from './ops/names/rounding.ts';
import type { Registry } from './ops/records/registry.ts';
import type { Tool } from './ops/tools/tool.ts';
import type { Search } from './values/builtins/search.ts';
import { LabelTable } from './values/labels/table.ts';
import { type Labelled, unlabelled, type Value } from './values/value.ts';

const parallel = onFirstUse(() => import('./ops/language/parallel.ts'));

const signing = onFirstUse(() => import('./gate/signing.ts'));

const declarations = onFirstUse(() => import('./gate/declarations.ts'));

/** A label that the sender puts on one field of a script's input, or on all of it. */
export interface InputLabel {
  label: string;
  field?: string;
}

export interface RunOptions {
  /** The script's input, and the channel of `@input` that it arrives on. */
  input?: { channel: 'cli' | 'sdk'; payload: Dict; labels?: readonly InputLabel[] };
  state?: Dict;
  /** A failed command gives its output instead of an error. Unless it is set, the dialect decides. */
  continueOnError?: boolean;
  /** The folder of the project's configuration, if it has one. */
  configFolder?: string;
  /** Every file's commands and writes start where those of the dialect 2.1 do. */
  startsAtRoot?: boolean;
  recursionDepth?: number;
  parallelLimit?: number;
  /** The call or pass at which code goes to the second tier: 1 for all code, and Infinity for none. */
  hotAfter?: number;
  /** The security scope to start in. */
  scope?: Scope;
  /** The modules whose policies are in force from the start, and the file that names them. */
  policies?: { specifiers: readonly string[]; from: string };
  /** The real paths of those of the project's own files that a name does not give away. */
  ownPlaces?(): string[];
  /** `with { guards: … }` is an error. */
  keepsGuards?: boolean;
  /** How the results of `llm` functions are kept. Unless it is set, they last as long as the run. */
  checkpoints?: Keeping;
  /** Is charged for the run's model requests, and may limit them. Runs may share one. */
  account?: Account;
  /** Set if the run begins by playing what earlier ones did, which it does not pay for. */
  past?: Past;
  /** Calls are kept as they were before each occurrence had an entry, which a recording from then needs. */
  hasNoOccurrences?: boolean;
  /** The commands of MCP servers, by the names that a script may import them under. */
  mcpServers?: Readonly<Record<string, string>>;
  /** What an `llm` function gave has been labelled `secret` at this place. */
  onSecretReply?(place: Place): void;
  /** A new table for the run's labels, for a host that needs to watch them. */
  table?: LabelTable;
  /** Calls `resume` once timers and replies have had their turn. Besides replies, this alone is left to chance. */
  pause?(resume: () => void): void;
  /** Runs the script if it is a machine, in place of calling that with the script's input. */
  driveMachine?(fiber: Fiber): Routine<Labelled>;
  /** Does each turn's `work`, for a caller that must be able to break one off. */
  turn?(work: () => void): void;
  /** Does a search that may take very long, without holding up the thread. `onCancel` takes the way to stop it. */
  search?(search: Search, onCancel: (cancel: () => void) => void): Data | Promise<Data>;
  /** Gives the way to evaluate code in an empty context. With it, hot and pure JavaScript is no request to the Host. */
  newContext?(): (code: string) => unknown;
  /** Told as a `for parallel` begins, whose counts then change. It may give what to call when that ends. */
  onParallel?(counts: Counts, run: Run): (() => void) | undefined;
  /** Called between any two short stretches of a fiber's work. It may end the fiber's slice. */
  onBreath?(fiber: Fiber): void;
  /** Compiled code stops for `onBreath` only at the end of a slice, or when this says so. */
  wantsBreath?(): boolean;
  /** The class of the run's fibers. A profiler gives a subclass, which only the interpreter runs, and other runs pay nothing. */
  Fiber?: typeof Fiber;
}

/** What has been printed to standard output. */
interface Document {
  /** Kept only if the script asks for it. */
  text?: Labelled;
  /** How many newlines it ends in; more than two while it is empty. */
  newlines: number;
  /** A value that an arm has shown and is returning, which its caller need not show again. */
  justShown?: Value;
}

const authority = onFirstUse(() => import('./ops/authority/index.ts'));
const boxes = onFirstUse(() => import('./ops/boxes/boxes.ts'));
const checkpointing = onFirstUse(() => import('./ops/checkpoints/call.ts'));
const executors = onFirstUse(() => import('./ops/exec/executors.ts'));
const loads = onFirstUse(() => import('./ops/files/loads.ts'));
const imports = onFirstUse(() => import('./ops/imports/imports.ts'));
const spending = onFirstUse(() => import('./ops/models/spending.ts'));
const tier = onFirstUse(() => import('./core/tier/tier.ts'));
const recordKit = onFirstUse(() => import('./ops/records/index.ts'));
const shelves = onFirstUse(() => import('./ops/state/shelves.ts'));
const tools = onFirstUse(() => import('./ops/tools/collection.ts'));

/** Instructions whose family is loaded when the first of them is run. Each then takes its own place in the table. */
function deferred<Name extends OpName>(family: () => Record<Name, unknown>, ...opcodes: Name[]): Record<Name, never> {
  const run =
    (name: Name): Implementation =>
    (fiber, ...operands) =>
      (INSTRUCTIONS[Op[name]] = family()[name] as Implementation)(fiber, ...operands);
  return Object.fromEntries(opcodes.map((name) => [name, run(name)])) as Record<Name, never>;
}

const BY_NAME: Instructions = {
  ...names,
  ...data,
  ...fullArithmetic,
  ...calls,
  ...control,
  ...deferred(() => parallel().parallel, 'Parallel', 'Deadline'),
  ...deferred(() => executors().executors, 'Command', 'Code', 'Shadow', 'Needs'),
  ...deferred(() => loads().loads, 'Load', 'Retitle', 'Exists'),
  ...output,
  ...deferred(() => imports().imports, 'Import', 'Bind', 'Template'),
  ...deferred(
    () => declarations().security,
    'With',
    'Guard',
    'Verdict',
    'Relabel',
    'Recover',
    'Policy',
    'Auth',
    'Profiles',
  ),
  ...deferred(() => signing().signing, 'Sign'),
  ...deferred(() => boxes().boxes, 'Box', 'Workspace', 'File'),
  ...checkpoints,
  ...machines,
  ...deferred(() => tools().collections, 'Tools'),
  ...deferred(() => replies().replying, 'Reply'),
  ...deferred(() => recordKit().records, 'Record', 'Coerce'),
  ...deferred(() => sessions().sessionInstructions, 'Session', 'Attach'),
  ...deferred(() => shelves().shelfInstructions, 'Shelf'),
  ...deferred(() => shelves().slotReading, 'Compare', 'Not', 'Coalesce', 'Concat'),
  ...deferred(() => shelves().slotReading, 'JumpIf', 'JumpUnless', 'JumpIfPresent', 'JumpCompare'),
} satisfies Record<Exclude<OpName, Interpreted>, unknown>;

const INSTRUCTIONS: Implementation[] = OP_NAMES.map((name) => BY_NAME[name] as Implementation);

/** One execution of one script: its labels, modules and fibers. Runs share nothing. */
export class Run {
  readonly instructions = INSTRUCTIONS;
  readonly call = call;
  readonly tier = tier;
  readonly authority = authority;
  readonly boxes = boxes;
  readonly shelves = shelves;
  readonly checkpointing = checkpointing;
  readonly recordKit = recordKit;

  readonly table: LabelTable;
  /** By path. Undefined while the module is loading. */
  readonly modules = new Map<string, Labelled | undefined>();
  /** What `output to env:` has set. */
  readonly environment = new Map<string, Labelled>();
  /** Replies that cannot change, such as the project root. */
  readonly known: { root?: string; stdin?: Data } = {};
  readonly document: Document = { newlines: 3 };
  /** The text of each file that has run, for saying where a label entered. */
  readonly sources = new Map<string, string>();
  /** The imported files that were written from a secret. */
  readonly secretFiles = new Set<string>();
  /** `@mx.tools.calls`, `@mx.hooks.errors` and `@mx.profile`. */
  readonly calls: string[] = [];
  readonly hookErrors: Labelled[] = [];
  profile: string | null = null;
  placement: Placement | undefined = undefined;
  /** How many instances of sessions there have been. */
  sessionCount = 0;
  /** The label changes that are already in the ledger. */
  readonly recorded = new Set<string>();
  /** How many parallel passes have failed, out of all those of their loops, and the labels of their warnings. */
  readonly failures = { count: 0, outOf: 0, label: 0 };
  readonly parallelLimit: number;
  hotAfter: number;
  state: Labelled;
  /** The tools of every collection so far. */
  readonly tools: Tool[] = [];
  /** Set once a record has been declared or a handle is needed. */
  records: Registry | undefined = undefined;
  /** Set by `start`. */
  progress!: Progress;
  private ready: Fiber[] = [];
  private isDraining = false;
  private knownSpending: Spending | undefined;
  private root: Fiber | undefined;

  constructor(
    readonly host: Host,
    readonly options: RunOptions = {},
  ) {
    this.table = options.table ?? new LabelTable();
    this.parallelLimit = options.parallelLimit ?? DEFAULT_PARALLEL_LIMIT;
    this.hotAfter = options.Fiber ? Number.POSITIVE_INFINITY : (options.hotAfter ?? DEFAULT_HOT_AFTER);
    this.state = unlabelled(options.state ?? {});
  }

  get spending(): Spending {
    this.knownSpending ??= new (spending().Spending)(this.options.account, this.options.past);
    return this.knownSpending;
  }

  get projectFolder(): string {
    return this.options.configFolder ?? this.progress.script.folder;
  }

  /** Runs a chunk as the script at `path`. Rejects with an MlldError. */
  start(chunk: Chunk, path: string): Promise<Module> {
    const module = new Module(chunk, path);
    this.progress = new Progress(module, this.options.checkpoints ?? 'memory');
    return new Promise((resolve, reject) => {
      const context = new Context(this.options.scope ?? new SecurityScope());
      const main = this.closure(module, chunk.functions[0]);
      this.root = new (this.options.Fiber ?? Fiber)(this, undefined, main, context, (outcome) =>
        'error' in outcome ? reject(outcome.error) : resolve(module),
      );
      this.root.begin(runScript(this.root, module));
      this.schedule(this.root);
    });
  }

  /** Starts a fiber once the script has ended, under the guards and policy that it left in force. */
  afterwards(body: (fiber: Fiber) => Routine<Labelled>, onEnd: (outcome: Outcome) => void): Fiber {
    return (this.root as Fiber).spawn(body, onEnd);
  }

  /** Ends every fiber, and with them their processes. The promise from `start` never settles. */
  cancel(): void {
    this.root?.cancel();
  }

  closure(module: Module, prototype: Prototype): Closure {
    return new Closure(module, prototype, this.table, this.options.recursionDepth ?? DEFAULT_RECURSION_DEPTH);
  }

  schedule(fiber: Fiber): void {
    this.ready.push(fiber);
    if (!this.isDraining) this.takeTurn();
  }

  private takeTurn(): void {
    try {
      if (this.options.turn) this.options.turn(() => this.drain());
      else this.drain();
    } catch (thrown) {
      // A fiber could not even fail in order. That must end this run, and not the process that it is in.
      this.root?.end({ error: toMlldError(thrown) });
    }
  }

  /** Runs the ready fibers in turn. After a slice's worth of work it lets timers, replies and signals in. */
  private drain(): void {
    this.isDraining = true;
    let budget = SLICE_TICKS;
    while (this.ready.length > 0) {
      if (budget <= 0) {
        (this.options.pause ?? setImmediate)(() => this.takeTurn());
        return;
      }
      const turn = this.ready;
      this.ready = [];
      for (const fiber of turn) {
        fiber.runSlice();
        budget -= SLICE_TICKS - fiber.ticks + 1;
        if (fiber.state === 'ready') this.ready.push(fiber);
      }
    }
    this.isDraining = false;
  }
}

function* runScript(fiber: Fiber, module: Module): Routine<Labelled> {
  const { policies } = fiber.run.options;
  if (policies) yield* imports().importPolicies(fiber, policies.specifiers, policies.from);
  const result = yield* runTopLevel(fiber, module);
  yield* fiber.run.progress.close(fiber);
  if (result.value !== undefined) yield* printResult(fiber, result);
  if (fiber.run.failures.count > 0) yield* parallel().reportFailures(fiber);
  return result;
}
