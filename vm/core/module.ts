import { dirname } from 'node:path';
import type { Chunk, Prototype } from '../bytecode/chunk.ts';
import { DIALECTS, type DialectRules } from '../bytecode/dialects.ts';
import type { Downloaded } from '../ops/files/network.ts';
import type { Contract } from '../ops/tools/contract.ts';
import { enteredEntry, trailEntry } from '../values/labels/names.ts';
import type { LabelId, LabelTable } from '../values/labels/table.ts';
import { Callable, type Live, type Value } from '../values/value.ts';
import type { Credential, Snippet } from './host.ts';
import type { Scope } from './scope.ts';
import type { Frameless } from './tier/frameless.ts';
import type { Compiled } from './tier/tier.ts';

/** A file-level name. Its value is undefined until the script defines it. */
export class Cell {
  value: Value = undefined;
  label: LabelId = 0;
  /** A session is kept here and not in `value`, so that reading the name takes the slow way, and a snapshot. */
  live: Live | undefined = undefined;
  /** The builtin of that name, once it has been looked for, until the name is bound. */
  builtin: Value = undefined;
  /** The text of the template that defined it, which is what a signature is of. */
  template: string | undefined = undefined;
  importedFrom: string | undefined = undefined;

  constructor(readonly name: string) {}

  /** What the name was bound to. */
  get bound(): Value {
    return this.live ?? this.value;
  }
}

/** A chunk as one run sees it: the code, with that run's values for its file-level names. */
export class Module {
  readonly code: Int32Array;
  readonly constants: Value[];
  readonly cells: Cell[];
  readonly dialect: DialectRules;
  /** By language, the functions that code blocks may call by name. */
  readonly shadows = new Map<string, Snippet[]>();
  /** What its `auth` statements declare. */
  readonly credentials = new Map<string, Credential>();
  /** The second tier's code, by the offset at which it begins. */
  readonly compiled = new Map<number, Compiled>();
  /** By offset, how often a call, a loop's pass or the handler of a signal has begun there. */
  readonly heat: Int32Array;
  isImported = false;
  downloaded: Downloaded | undefined = undefined;
  /** The file that its commands, writes and Node packages start from. A downloaded module has none, and uses the script. */
  readonly anchor: string;
  private anchorFolder: string | undefined = undefined;

  /** A template file has an `outer` module, whose names and dialect it shares. */
  constructor(
    readonly chunk: Chunk,
    readonly path: string,
    outer?: Module,
    anchor = path,
  ) {
    this.code = chunk.code;
    this.heat = new Int32Array(chunk.code.length);
    this.anchor = anchor;
    this.dialect = outer?.dialect ?? DIALECTS[chunk.dialect];
    // The extra element keeps V8 from specialising an all-number table, which would slow every other one.
    this.constants = [...chunk.constants, undefined];
    this.cells = chunk.globals.map((name) => outer?.cell(name) ?? new Cell(name));
  }

  get isShipped(): boolean {
    return this.path.startsWith('@mlld/');
  }

  get folder(): string {
    return (this.anchorFolder ??= dirname(this.anchor));
  }

  /** Counts one more beginning at `pc`. */
  isHotAt(pc: number, hotAfter: number): boolean {
    return this.heat[pc] >= hotAfter || ++this.heat[pc] >= hotAfter;
  }

  cell(name: string): Cell | undefined {
    return this.cells[this.chunk.globals.indexOf(name)];
  }

  get definedCells(): Cell[] {
    return this.cells.filter(({ bound }) => bound !== undefined);
  }
}

const NOT_CLEARED: { scope: Scope | undefined; labels: readonly LabelId[] } = { scope: undefined, labels: [] };
const NO_NAMES: readonly string[] = [];

export class Closure extends Callable {
  readonly name: string;
  readonly params: readonly string[];
  /** Its declared labels, which describe the operation and go on every result. */
  readonly labels: readonly string[];
  /** Those labels, its `src:` marker and its trail entry. */
  mark: LabelId;
  /** It calls a model, so its results are checkpointed. */
  readonly isLlm: boolean;
  /** Its arguments are checked on every call, with or without a policy. */
  demandsProof: boolean;
  /** No call of it may take the fast way, whatever the scope watches. */
  readonly isGated: boolean;
  /** Set if it is an entry of a collection, which is only ever called through the gate. */
  contract: Contract | undefined = undefined;
  /** The names that it has as a tool, the one that it is called by first. */
  toolNames: readonly string[] = NO_NAMES;
  /** How many calls of it may be open on one chain of calls. */
  readonly maxDepth: number;
  /** How many are open on all fibers: while this is below maxDepth, no chain needs counting. */
  running = 0;
  /** Set once compiled code has called it. */
  compiled: Compiled | undefined = undefined;
  /** Its code for calls that have no frame, or null once it has needed one. */
  frameless: Frameless | null | undefined = undefined;
  /** The last call of it that the gate had no interest in. The same call need not ask again. */
  cleared = NOT_CLEARED;
  /** The last scope that was found to watch it, whatever its arguments. */
  watchedIn: Scope | undefined = undefined;
  /** Copied from the module and the prototype, which saves a step each on every call and return. */
  readonly code: Int32Array;
  readonly constants: Value[];
  readonly cells: Cell[];
  readonly entry: number;
  readonly registers: number;
  readonly arity: number;

  constructor(
    readonly module: Module,
    readonly prototype: Prototype,
    table: LabelTable,
    recursionDepth: number,
  ) {
    super();
    const { name, params, labels, body } = prototype;
    this.code = module.code;
    this.constants = module.constants;
    this.cells = module.cells;
    this.entry = prototype.entry;
    this.registers = prototype.registers;
    this.arity = params.length;
    this.name = name;
    this.params = params;
    this.labels = labels.filter((label) => label !== 'recursive');
    this.isLlm = labels.includes('llm');
    this.demandsProof = module.dialect.provesControlArgs && Boolean(prototype.controlArgs?.length);
    this.isGated = this.isLlm || this.demandsProof;
    this.maxDepth = labels.includes('recursive') ? recursionDepth : 1;
    const isFunction = name !== '' && body !== 'guard' && body !== 'hook';
    const trail = [
      trailEntry('tool', [name, ...params].join(' ')),
      ...this.labels.map((label) => enteredEntry(label, module.path, prototype.at)),
    ];
    this.mark = isFunction ? table.of([...this.labels, `src:${body}`, ...trail]) : 0;
  }

  /** What covers the result of a call, given the labels of its arguments and of whatever chose the function. */
  markOfCall(table: LabelTable, given: LabelId): LabelId {
    return given === 0 ? this.mark : table.inherit(given, this.mark);
  }

  /** Options name a guard as "@name", which must stay so although the guard is also a variable. */
  override toString(): string {
    return this.prototype.body === 'guard' ? `@${this.name}` : super.toString();
  }

  get publicName(): string {
    return this.toolNames[0] ?? this.name;
  }

  get isTopLevel(): boolean {
    return this.prototype === this.module.chunk.functions[0];
  }
}
