// What follows the caller rather than the text: `@input`, `@mx`, `@p`, options and the security scope.

import { type Data, Opaque } from '../base/data.ts';
import { PROVISIONS } from '../bytecode/operands.ts';
import { element, surfaceLabel } from '../values/containers.ts';
import type { LabelId, LabelTable } from '../values/labels/table.ts';
import { dataOf, type Key, type Labelled, unlabelled, type Value, Wrapper } from '../values/value.ts';
import type { Agent } from './agent.ts';
import type { Scope } from './scope.ts';

/** The options of every enclosing `with`, the innermost winning. */
export type Options = Readonly<Record<string, Labelled | undefined>>;

export const NO_OPTIONS: Options = {};

/** These are for the operation that they are written on: not for its arguments, or for what watches it. */
export const withoutProvisions = (options: Options, outer = NO_OPTIONS): Options => ({
  ...options,
  ...Object.fromEntries(PROVISIONS.map((name) => [name, outer[name]])),
});

export interface Holder {
  readonly input: Value;
  readonly inputLabel: LabelId;
}

/** One link of a chain that calls and fibers inherit. A register holds it while it is open. */
export class Context extends Opaque {
  parent: Context | undefined = undefined;
  level = 0;
  scope!: Scope;
  options = NO_OPTIONS;
  /** The host's number for the innermost box. */
  box: number | undefined = undefined;
  /** Set if that box lets agents out: its number for the body of an `llm` function, and for the tools that one calls. */
  agentBoxes: { body: number; tools: number } | undefined = undefined;
  /** Where relative writes and commands start, if not in the script's folder. */
  folder: string | undefined = undefined;
  /** What gives `@input` its value, which is mostly the nearest context that has one. */
  holder: Holder | undefined = undefined;
  /** Set in the body of an `llm` function that was given tools. */
  agent: Agent | undefined = undefined;
  input: Value = null;
  inputLabel: LabelId = 0;
  /** The conditions on which a call held back a signal for this loop, or for one around it. They last while it is open. */
  steeredBy: LabelId = 0;

  constructor(parent: Context | Scope) {
    super();
    if (parent instanceof Context) this.inherit(parent);
    else this.scope = parent;
  }

  protected inherit(parent: Context): void {
    this.parent = parent;
    this.level = parent.level + 1;
    this.scope = parent.scope;
    this.options = parent.options;
    this.box = parent.box;
    this.agentBoxes = parent.agentBoxes;
    this.folder = parent.folder;
    this.holder = parent.holder;
    this.agent = parent.agent;
    this.steeredBy = 0;
  }

  get typeName(): string {
    return 'context';
  }

  get isAgentContained(): boolean {
    return this.box !== undefined && this.agentBoxes === undefined;
  }

  /** How many passes the loops that are open are to make in all, as far as can be told. */
  get passes(): number {
    return this.parent?.passes ?? 1;
  }

  /** This context's answer for `@mx.KEY`, if it has one. */
  metaOf(_table: LabelTable, _key: string): Labelled | undefined {
    return undefined;
  }

  /** `@mx.KEY.FIELD`, if this context has it and can give it without making the whole of `@mx.KEY`. */
  metaFieldOf(_table: LabelTable, _key: string, _field: string): Labelled | undefined {
    return undefined;
  }

  /** The first answer that `ask` gets, from here outwards. */
  nearest<Answer>(ask: (context: Context) => Answer | undefined): Answer | undefined {
    for (let context: Context | undefined = this; context; context = context.parent) {
      const answer = ask(context);
      if (answer !== undefined) return answer;
    }
    return undefined;
  }
}

/** A `for` over an array or an object. */
export class Iteration extends Context {
  readonly total: number;
  /** An array's items and their wrappers, unless they are rows, whose wrappers are made when they are read. */
  readonly items: Data[] | undefined;
  readonly wrappers: Wrapper['elementWrappers'];
  index = -1;
  isParallel = false;

  /** `keys` is absent for an array. */
  constructor(
    parent: Context,
    readonly source: Labelled,
    readonly keys: string[] | undefined,
    /** The label of every item, unless they differ. */
    readonly itemLabel: LabelId | undefined,
  ) {
    super(parent);
    const own = source.value instanceof Wrapper ? source.value : undefined;
    const items = dataOf(source.value) as Data[];
    this.total = (keys ?? items).length;
    this.items = keys || own?.standing ? undefined : items;
    this.wrappers = own?.elementWrappers;
  }

  override get passes(): number {
    return this.total * super.passes;
  }

  get key(): Key {
    return this.keys ? this.keys[this.index] : this.index;
  }

  item(table: LabelTable): Labelled {
    return element(table, this.source, this.key);
  }

  /** The view of one pass of a parallel loop. */
  pass(index: number): Iteration {
    const pass = new Iteration(this.parent as Context, this.source, this.keys, this.itemLabel);
    pass.index = index;
    pass.isParallel = true;
    return pass;
  }

  position(table: LabelTable, asIndex: boolean): Labelled {
    const label = surfaceLabel(table, this.source.value, this.source.label);
    return { value: asIndex ? this.index : String(this.key), label };
  }

  override metaOf(table: LabelTable, key: string): Labelled | undefined {
    if (key !== 'for') return undefined;
    const { value, label } = this.position(table, false);
    return { value: { index: this.index, total: this.total, key: value, parallel: this.isParallel }, label };
  }
}

/** A `loop` or a `while` stage. Its state is `@input`. */
export class Loop extends Context {
  iteration = 0;

  constructor(
    parent: Context,
    readonly kind: string,
    readonly limit: number,
  ) {
    super(parent);
    this.holder = this;
  }

  override get passes(): number {
    return this.limit * super.passes;
  }

  override metaOf(_table: LabelTable, key: string): Labelled | undefined {
    if (key !== this.kind) return undefined;
    const limit = Number.isFinite(this.limit) ? this.limit : null;
    return unlabelled({ iteration: this.iteration, limit, active: true });
  }

  override metaFieldOf(_table: LabelTable, key: string, field: string): Labelled | undefined {
    return key === this.kind && field === 'iteration' ? { value: this.iteration, label: 0 } : undefined;
  }
}

/** A path that starts with this is in a box's workspace, and not on the disk. */
export const WORKSPACE_FOLDER = '/.mlld-workspace';
