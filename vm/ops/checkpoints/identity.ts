// What a call is known by: its function, its arguments and its occurrence.
import { isAbsolute, relative } from 'node:path';
import type { Data, Dict, Opaque } from '../../base/data.ts';
import { writable } from '../../base/size.ts';
import { AgentContext } from '../../core/agent.ts';
import { type Context, Iteration, Loop } from '../../core/context.ts';
import type { Fiber } from '../../core/fiber.ts';
import { Closure } from '../../core/module.ts';
import { dataOf } from '../../values/value.ts';
import { Workspace } from '../boxes/box.ts';
import { Tool } from '../tools/tool.ts';
import { type Json, NotData, toJson } from './json.ts';

export const pathOf = ({ run }: Fiber, file: string): string =>
  isAbsolute(file) ? relative(run.progress.script.folder, file) : file;

/** Two modules may each have a function of one name. */
export const nameOf = (fiber: Fiber, { name, module }: Closure): { fn: string; module?: string } =>
  module === fiber.run.progress.script ? { fn: name } : { fn: name, module: pathOf(fiber, module.path) };

type Call = Record<string, Data | readonly Data[]> & { args: readonly Data[] };

/** A function that is given only text, as most are. Its keys are in order already. */
const isPlain = (call: Call): boolean =>
  !('step' in call || 'stdin' in call) && call.args.every((arg) => typeof arg === 'string');

function jsonOf(fiber: Fiber, call: Call): Json {
  const opaque = (value: Opaque): Json => {
    if (value instanceof Closure) return { $type: 'function', ...nameOf(fiber, value) };
    if (value instanceof Tool) return { $type: 'tool', ...nameOf(fiber, value.closure) };
    if (value instanceof Workspace) return { $type: 'workspace', id: value.id };
    throw new NotData();
  };
  return toJson(writable(call as Dict), { isSorted: true, opaque });
}

/** The text that a key is the hash of. Throws NotData. */
export function identityOf(fiber: Fiber, call: Call): string {
  let identity = JSON.stringify(isPlain(call) ? call : jsonOf(fiber, call));
  // The file that tells an agent of its tools has a new name in every run.
  for (let context: Context | undefined = fiber.context; context?.agent; context = context.parent) {
    const config = context instanceof AgentContext && (dataOf(context.view.value) as Dict | null)?.config;
    if (config) identity = identity.replaceAll(JSON.stringify(config).slice(1, -1), '@mx.llm.config');
  }
  return identity;
}

/** Which of the fibers that run side by side this is, as in `2/5 0/3`. Within one, calls come in the same order in every run. */
export function laneOf(fiber: Fiber): string {
  const passes: string[] = [];
  if (!fiber.parent) return '';
  for (let context: Context | undefined = fiber.context; context; context = context.parent) {
    if (context instanceof Iteration && context.isParallel) passes.unshift(`${context.index}/${context.total}`);
  }
  return passes.join(' ');
}

/** The innermost loop, and the number of its pass. */
export function passOf({ context }: Fiber): [Context, number] | undefined {
  return context.nearest<[Context, number]>((each) =>
    each instanceof Iteration ? [each, each.index] : each instanceof Loop ? [each, each.iteration] : undefined,
  );
}
