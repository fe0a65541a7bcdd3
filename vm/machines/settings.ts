// What whoever runs a machine decides. It holds for the machines that it calls too.
import type { Fiber, Routine } from '../core/fiber.ts';
import type { Eventual } from '../core/running.ts';
import type { Labelled } from '../values/value.ts';

export const REACTIONS = ['report', 'halt'] as const;

export type Reaction = (typeof REACTIONS)[number];

export const TOOL_EFFECTS = ['read', 'effect'] as const;

export type ToolEffect = (typeof TOOL_EFFECTS)[number];

export interface Tool {
  /** What it says of itself. */
  effect?: ToolEffect;
  call(fiber: Fiber, input: Labelled): Eventual;
}

export type Hook = (fiber: Fiber, context: Labelled, output: Labelled) => Eventual;

/** A value for a path of the context, such as `human.reply`. */
export type Assignment = [path: string, value: Labelled];

export interface Settings {
  /** Values that replace whole keys of the context. */
  input?: [key: string, value: Labelled][];
  assignments?: Assignment[];
  /** The frames of a suspended run, outermost first. */
  frames?: Labelled;
  tools?: ReadonlyMap<string, Tool>;
  hooks?: ReadonlyMap<string, Hook>;
  /** Stands between a state and its tool. */
  aroundTool?(fiber: Fiber, name: string, input: Labelled, call: () => Routine<Labelled>): Routine<Labelled>;
  toolEffects?: ReadonlyMap<string, ToolEffect>;
  /** Keys whose values the caller vouches for, so they are not fenced. */
  trustedKeys?: string[];
  maxTokens?: number;
  /** Replaces the budget of the outermost machine. */
  maxSteps?: number;
  onTruncate?: Reaction;
  onUntrustedFlow?: Reaction;
  suspendsOnBudget?: boolean;
  suspendsOnEscalate?: boolean;
  /** False leaves the fences out of prompts. A judge always has them. */
  delimits?: boolean;
  config?: string;
  provider?: string;
  workspace?: string;
  /** The workspace, unless that or the configuration names one. */
  folder?: string;
  allowsWrite?: boolean;
  /** A script that calls it is given the whole outcome, and not the result or an error. */
  wantsOutcome?: boolean;
  /** As in a test: no built-in tool, no clock, and a missing machine is noticed only when it is called. */
  isScripted?: boolean;
}
