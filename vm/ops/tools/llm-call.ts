// A call of an `llm` function: what its agent is offered, and what its result learns from the answers.

import { type Dict, getKey, isDict, isNull } from '../../base/data.ts';
import { type Agent, AgentContext, audienceFor, grantsOf } from '../../core/agent.ts';
import type { Context } from '../../core/context.ts';
import type { Fiber, Routine } from '../../core/fiber.ts';
import type { Closure } from '../../core/module.ts';
import { revealing } from '../../core/unwind.ts';
import { SecurityScope } from '../../gate/scope.ts';
import { coveredResult, joinAll } from '../../values/containers.ts';
import type { LabelId } from '../../values/labels/table.ts';
import { dataOf, type Labelled, unlabelled } from '../../values/value.ts';
import { AgentTools } from './agent-tools.ts';
import { Bridge } from './bridge.ts';
import { ENDPOINT_NAME } from './effects.ts';
import { notesOn, withNotes } from './notes.ts';
import { type Offered, offeredIn } from './offered.ts';
import { resumedArguments } from './resuming.ts';

/** The body of a function of `@mlld/llm`, which runs the tools itself. `depth` is where its caller's stack ends. */
export class ModelContext extends AgentContext {
  constructor(
    parent: Context,
    agent: Agent | undefined,
    readonly offered: Offered | undefined,
    readonly tools: AgentTools | undefined,
    readonly depth: number,
  ) {
    super(parent, agent);
  }
}

/** The bodies that leave it to what they call to reach a model. Any other is one call of a model, for a budget. */
const DELEGATING = ['exe', 'template', 'prose', 'model'];

function namesTools(config: Labelled | undefined): boolean {
  const data = dataOf(config?.value);
  return isDict(data) && !isNull(getKey(data, 'tools'));
}

function viewOf({ native, offers }: Offered, config: string): Dict {
  const bridged = offers.map(({ tool }) => `mcp__${ENDPOINT_NAME}__${tool.name}`);
  return { config, allowed: [...native, ...bridged].join(','), native: native.join(','), hasTools: true };
}

/** A model is not offered a tool that it is not authorized to call. If any needs proof, it is also offered `known`. */
function withinAuthority(fiber: Fiber, offered: Offered): Offered {
  const { policy } = SecurityScope.of(fiber);
  const { run, table } = fiber;
  const { asksForKnown } = offered;
  const usesProof = run.records || asksForKnown || offered.offers.some(({ tool }) => tool.closure.demandsProof);
  if (!usesProof && !policy.hasAuthorizations) return offered;
  const { isListed, knownTool } = run.authority();
  const offers = offered.offers.filter(({ tool }) => isListed(table, policy, tool.closure));
  const known = knownTool(fiber, offers, asksForKnown);
  return { ...offered, offers: known ? [...offers, known] : offers };
}

/** Runs the body of an `llm` function. If its second argument has `tools`, they are `@mx.llm` while it does. */
export function* invokeLlm(
  fiber: Fiber,
  callee: Closure,
  written: Labelled[],
  calleeLabel: LabelId,
  isStage: boolean,
): Routine<Labelled> {
  const { table, context, run } = fiber;
  const resumed = resumedArguments(fiber, callee, written);
  const args = resumed ?? written;
  const isModel = callee.prototype.body === 'model';
  // A machine's model has no tools, and its second argument may be any data.
  const isMachine = isModel && callee.module.chunk.source.mode === 'mklang';
  const asked = isMachine ? undefined : offeredIn(fiber, args[1]);
  const grants = isMachine || (isModel && callee.name === 'embed') ? undefined : grantsOf(fiber);
  const shelving = grants?.isWritable && !resumed && (asked || !namesTools(args[1])) ? grants : undefined;
  if (!DELEGATING.includes(callee.prototype.body)) yield* fiber.run.spending.begin(fiber);
  const { describesTools } = callee.module.dialect;
  const isServed =
    shelving ||
    (asked && (asked.offers.length > 0 || asked.asksForKnown || (describesTools && !context.isAgentContained)));
  const permitted = asked && withinAuthority(fiber, asked);
  const offered = shelving ? run.shelves().withShelve(fiber, shelving, permitted) : permitted;
  // An enclosing call's endpoint could be passed on to this one's program, so the two count as one agent.
  const agent = context.agent ?? (isServed ? { given: 0, told: 0 } : undefined);
  const audience = audienceFor(fiber, agent ?? {}, callee);
  const tools =
    agent && offered && isServed ? new AgentTools(context, callee, agent, offered.offers, audience) : undefined;
  const bridge = tools && !isModel ? new Bridge(fiber, tools) : undefined;
  if (agent) agent.given = table.join(agent.given, table.join(joinAll(table, args), calleeLabel));
  if (shelving) yield* run.shelves().markWritable(fiber, shelving, agent as Agent, callee.mark);
  try {
    const body = isModel
      ? new ModelContext(context, agent, offered, tools, fiber.depth)
      : new AgentContext(context, agent);
    body.box = context.agentBoxes?.body ?? context.box;
    body.audience = audience;
    fiber.context = body;
    const config = bridge ? yield* bridge.open() : '';
    if (offered) body.view = { value: viewOf(offered, config), label: offered.label };
    const notes = offered ? notesOn(fiber, offered, audience, describesTools || grants !== undefined) : {};
    if (grants) notes.shelf_notes = run.shelves().shelfNotes(grants, shelving !== undefined);
    const options = isModel && grants && isNull(dataOf(args[1]?.value)) ? unlabelled({}) : args[1];
    const described = table.join(offered?.label ?? 0, grants?.label ?? 0);
    const given =
      options && (offered || grants) ? args.toSpliced(1, 1, withNotes(table, options, notes, described)) : args;
    fiber.call(callee, given, calleeLabel, isStage);
    const result = (yield) as Labelled;
    if (bridge?.failure) throw bridge.failure;
    fiber.context = context;
    if (shelving) yield* run.shelves().markWritable(fiber, shelving, agent as Agent, callee.mark);
    return coveredResult(table, table.inherit(agent?.told ?? 0), result, callee.prototype.coerces);
  } catch (error) {
    if (shelving) yield* run.shelves().markWritable(fiber, shelving, agent as Agent, callee.mark);
    throw revealing(fiber, bridge?.failure ?? error, agent?.told ?? 0);
  } finally {
    bridge?.close();
  }
}
