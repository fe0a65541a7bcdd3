// What the agent of an `llm` call has been shown, and so could pass on.

import { isNull } from '../base/data.ts';
import type { Grants } from '../ops/state/grants.ts';
import type { LabelId, LabelTable } from '../values/labels/table.ts';
import { textOf } from '../values/text.ts';
import { dataOf, type Labelled, NULL } from '../values/value.ts';
import { Context } from './context.ts';
import type { Fiber } from './fiber.ts';
import type { Closure } from './module.ts';
import { findFrame } from './unwind.ts';

/** Whoever is shown handles, and so may use them. */
export interface Holder {
  /** The attested values that tools have given it, by their JSON. */
  attested?: Map<string, Labelled>;
}

/** A model or an MCP client, as far as that decides what it is shown of a record. */
export interface Audience {
  holder: Holder;
  /** The display mode that was asked for. */
  display?: string;
  /** The `role:` label of the function that it acts for. */
  role?: string;
}

export interface Agent extends Holder {
  /** The labels of the call's arguments, and of all that its commands and code have been given. */
  given: LabelId;
  /** The labels of every answer to one of its tool calls. */
  told: LabelId;
}

/** The body of an `llm` function. */
export class AgentContext extends Context {
  /** `@mx.llm` */
  view = NULL;
  /** The model whose call this is, or is part of. */
  audience: Audience | undefined = undefined;

  constructor(parent: Context, agent: Agent | undefined) {
    super(parent);
    this.agent = agent;
  }

  override metaOf(_table: LabelTable, key: string): Labelled | undefined {
    return key === 'llm' ? this.view : undefined;
  }
}

/** A tool that an agent has called. The input, credentials and streaming of the agent are not for it. */
export class ToolContext extends AgentContext {
  /** The labels of all that could have shaped the call. */
  callerLabel: LabelId = 0;

  constructor(parent: Context) {
    super(parent, undefined);
    this.box = parent.agentBoxes?.tools ?? parent.box;
    this.options = { timeout: parent.options.timeout, calledByAgent: NULL };
  }
}

/** A call of a function from outside the script, which makes it a tool. */
export class OutsideCall extends Context {
  constructor(
    parent: Context,
    readonly callee: Closure,
  ) {
    super(parent);
  }
}

export const audienceOf = ({ context }: Fiber): Audience | undefined =>
  context.nearest((each) => (each instanceof AgentContext ? each.audience : undefined));

export const roleAmong = (labels: readonly string[]): string | undefined =>
  labels.find((label) => label.startsWith('role:'));

/** The audience of a call of `callee` from here, or without one, of whatever is projected here. */
export function audienceFor(fiber: Fiber, holder: Holder, callee?: Closure): Audience {
  const { context, table } = fiber;
  const asked = dataOf((context.options.display ?? context.nearest((each) => each.metaOf(table, 'display')))?.value);
  const nearest = (read: (closure: Closure) => string | undefined): string | undefined => {
    const closure =
      callee && read(callee) ? callee : findFrame(fiber, (frame) => Boolean(read(frame.closure)))?.closure;
    return closure && read(closure);
  };
  return {
    holder,
    display: isNull(asked) ? nearest(({ prototype }) => prototype.display) : textOf(asked),
    role: nearest(({ labels }) => roleAmong(labels)),
  };
}

/** A program is about to be given data with these labels. Any program in the body of the call could be the agent. */
export function showAgent({ context: { agent }, table }: Fiber, label: LabelId): void {
  if (agent) agent.given = table.join(agent.given, label);
}

/** The labels of the output of a program that was given `label`, with those of the tools' answers so far. */
export const withAnswers = ({ context: { agent }, table }: Fiber, label: LabelId): LabelId =>
  table.inherit(agent ? table.join(label, agent.told) : label);

/** A `with` or a box around the call, or the function itself, says something of a session. */
export const mayAttach = ({ context: { options } }: Fiber, callee: Closure): boolean =>
  Boolean(options.session ?? options.seed ?? callee.prototype.attaches);

/** What the nearest box that has a `shelf` allows. Asking loads neither boxes nor shelves. */
export const grantsOf = ({ context }: Fiber): Grants | undefined =>
  context.nearest((each: Context & { grants?: Grants }) => each.grants);
