import { type Data, type Dict, Opaque, typeOf } from '../base/data.ts';
import type { SignalKind } from '../bytecode/operands.ts';
import type { Fiber, Routine } from '../core/fiber.ts';
import type { Closure } from '../core/module.ts';
import type { LabelId, LabelTable } from './labels/table.ts';

/** Data, or data in a Wrapper. */
export type Value = Data;

export type Key = string | number;

export interface Labelled {
  readonly value: Value;
  readonly label: LabelId;
}

/** What a value remembers of where it came from. */
export interface Origin {
  /** Extra keys of `.mx`. */
  readonly meta?: Readonly<Record<string, () => Data>>;
  /** Gives the text view, where that is costly to make. */
  readonly render?: (data: Data) => string;
  /** What `show` prints, if not the usual. */
  readonly display?: () => string;
  /** Answers for a field that the data lacks. */
  readonly missing?: (key: string) => Data;
  /** `.mx.messages`. They keep these labels, whatever a guard makes of the answer's. Null if they were lost. */
  readonly conversation?: { messages: Data[] | null; labels: readonly string[] };
  readonly isFile?: boolean;
  /** It reaches code as `{ text, data, mx }`. */
  readonly kept?: boolean;
  /** The state that it was read from. */
  readonly live?: Live;
  /** The key that a loose entry of a tool was read by. */
  readonly entryKey?: string;
  /** `.mx.sessions` of an `llm` call's result. */
  readonly sessions?: Labelled;
}

/** What a value is in a record: a row, an array of rows or a field. */
export interface Standing {
  readonly isRow: boolean;
  /** An element that has no wrapper yet. */
  elementOf(container: Wrapper, key: Key): Value;
  /** Answers for the keys of `.mx` that are about records. */
  meta(table: LabelTable, subject: Labelled, key: string): Labelled | undefined;
  /** Puts labels on it as if it had had them before it was coerced. */
  cover?(table: LabelTable, outer: LabelId, subject: Labelled): Labelled;
}

/** Only a Wrapper has this key. Until V8 has optimised the code, reading it is several times faster than `instanceof`. */
export const IS_WRAPPER = Symbol('isWrapper');

/** Data with more to it: an origin and original text, or elements that have labels or wrappers of their own. */
export class Wrapper extends Opaque {
  readonly data: Data;
  text: string | undefined;
  origin: Origin | undefined;
  /** Set if elements have labels of their own. Like containers share it, and `ownLabel` reads it. */
  elementLabels: Readonly<Record<Key, LabelId>> | undefined = undefined;
  /** The label of each element that `elementLabels` leaves out. */
  usualLabel: LabelId | undefined = undefined;
  elementWrappers: Record<Key, Wrapper | undefined> | undefined = undefined;
  /** The labels of whatever decided which keys there are. */
  shape: LabelId = 0;
  standing: Standing | undefined = undefined;
  /** Only one variable holds it, so it may still grow in place. */
  isDraft = false;
  declare readonly [IS_WRAPPER]: true;

  constructor(data: Data, text?: string, origin?: Origin) {
    super();
    this.data = data;
    this.text = text;
    this.origin = origin;
  }

  get typeName(): string {
    return typeOf(this.data);
  }

  /** The same data and elements, with more known of its origin. */
  static withOrigin(value: Value, origin: Origin): Wrapper {
    if (!(value instanceof Wrapper)) return new Wrapper(value, undefined, origin);
    return Object.assign(new Wrapper(value.data), value, { origin: { ...value.origin, ...origin } });
  }
}

Object.defineProperty(Wrapper.prototype, IS_WRAPPER, { value: true });

export abstract class Callable extends Opaque {
  abstract readonly name: string;
  abstract readonly params: readonly string[];
  /** Functions reached through it, such as `@parse.strict`. */
  readonly members?: Readonly<Dict>;

  /** For one that is neither mlld nor a builtin. `label` is that of the function itself. */
  call?(fiber: Fiber, args: Labelled[], label: LabelId, isStage: boolean): Labelled | Routine<Labelled>;

  get typeName(): string {
    return 'executable';
  }

  override toString(): string {
    return `[executable: ${this.name}]`;
  }

  override toJSON(): unknown {
    return `<function(${this.params.join(', ')})>`;
  }
}

/** Stands for state that changes as the script runs: a session, or a slot of a shelf. */
export abstract class Live extends Opaque {
  /** A file-level name that is bound to it gives what it holds, wherever it holds anything. */
  abstract readonly isReadByName: boolean;

  /** What it holds now. Where it holds nothing, it gives undefined if `isAsking`, and otherwise fails. */
  abstract read(fiber: Fiber, isAsking?: boolean): Labelled | undefined;

  /** Undefined unless it has that method. `label` is that of whatever chose it. */
  abstract callMethod(fiber: Fiber, name: string, args: Labelled[], label: LabelId): Routine<Labelled> | undefined;
}

/** The state that a value stands for, or was read from. */
export const liveOf = (value: Value): Live | undefined => {
  const data = dataOf(value);
  return data instanceof Live ? data : value instanceof Wrapper ? value.origin?.live : undefined;
};

/** What a value holds now if it stands for state, and otherwise the value. */
export function current(fiber: Fiber, given: Labelled, isAsking = false): Labelled {
  const data = dataOf(given.value);
  const now = data instanceof Live ? data.read(fiber, isAsking) : undefined;
  return now ? { value: now.value, label: fiber.table.cover(fiber.table.join(given.label, 0), now.label) } : given;
}

export class Pattern extends Opaque {
  constructor(readonly regex: RegExp) {
    super();
  }

  get typeName(): string {
    return 'regex';
  }

  override toString(): string {
    return String(this.regex);
  }
}

/** A live object or function of a Node import. It stays in the worker, which knows it by `id`. */
export class NativeObject extends Callable {
  readonly params = [];
  /** The labels of all that its methods have been given. */
  seen: LabelId = 0;

  constructor(
    readonly id: number,
    readonly name: string,
    readonly isFunction: boolean,
  ) {
    super();
  }

  override get typeName(): string {
    return this.isFunction ? 'executable' : 'object';
  }

  override toString(): string {
    return this.isFunction ? super.toString() : this.name;
  }

  override toJSON(): unknown {
    return this.isFunction ? super.toJSON() : this.name;
  }
}

/** A result that tells the caller's loop or pipeline what to do next. It never lands in a variable. */
export class Signal extends Opaque {
  /** The labels of the conditions that led to it. */
  decidedBy: LabelId = 0;

  constructor(
    readonly kind: SignalKind,
    public value: Value,
    readonly from: { closure: Closure; pc: number },
  ) {
    super();
  }

  get typeName(): string {
    return 'signal';
  }
}

export const unlabelled = (value: Value): Labelled => ({ value, label: 0 });

export const NULL = unlabelled(null);

export const dataOf = (value: Value): Data =>
  typeof value === 'object' && value instanceof Wrapper ? value.data : value;

export const sessionsOf = (value: Value): Labelled | undefined =>
  value instanceof Wrapper ? value.origin?.sessions : undefined;
