// The one gate. Each instruction that acts describes its operation and hands it over; only the gate performs it.

import type { Fiber, Routine } from '../fiber.ts';
import type { Credential } from '../host.ts';
import type { LabelId } from '../labels/table.ts';
import type { Closure } from '../module.ts';
import type { Labelled } from '../values/value.ts';

/** Each kind of operation is one bit, so a scope can say in one word which of them it watches. */
export const Kind = {
  call: 1,
  command: 2,
  code: 4,
  native: 8,
  load: 16,
  import: 32,
  write: 64,
  show: 128,
  log: 256,
  define: 512,
  model: 1024,
  mcp: 4096,
  fetch: 8192,
  reply: 16384,
} as const;

/** The bit of a scope that has hooks on loops. A pass is not an operation, and no guard can refuse one. */
export const WATCHES_LOOPS = 2048;

export type OperationKind = keyof typeof Kind;

/** What an operation would touch. Capabilities are checked against this. */
export interface Reach {
  /** The words of each program of a command. */
  programs?: string[][];
  /** The author's text could start programs that are not listed. */
  hidesPrograms?: boolean;
  /** The text of a code block. */
  source?: string;
  reads?: string[];
  writes?: string[];
  hosts?: string[];
  /** An MCP server that is being started, or one of its tools. */
  tool?: [server: string, name?: string];
}

export interface Operation {
  kind: OperationKind;
  /** The function, variable or language; for a write, `output` or `append`. */
  name?: string;
  callee?: Closure;
  /** The labels of whatever chose the function. */
  calleeLabel?: LabelId;
  /** It is the whole body of the function that is running. */
  isBody?: boolean;
  /** A function that it is part of, though that is not on its stack. */
  within?: Closure;
  credentials?: Credential[];
  inputs: Labelled[];
  /** Both take the inputs anew, since a hook or a guard may replace them. */
  reach?(inputs: Labelled[]): Reach;
  perform(inputs: Labelled[]): Routine<Labelled>;
}

/** The guards, hooks and policy in force. It never changes: a declaration makes a new one. */
export interface Scope {
  readonly watches: number;
  /** True if a call can take the fast way. Its `count` arguments are in place, and `label` is their join. */
  ignores?(fiber: Fiber, callee: Closure, label: LabelId, count: number): boolean;
  pass(fiber: Fiber, operation: Operation): Routine<Labelled>;
}

export function gate(fiber: Fiber, operation: Operation): Routine<Labelled> {
  const { scope } = fiber.context;
  const isWatched = (scope.watches & Kind[operation.kind]) !== 0 || operation.callee?.isLlm;
  return isWatched ? scope.pass(fiber, operation) : operation.perform(operation.inputs);
}
