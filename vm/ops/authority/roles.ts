// Who may authorize what.

import { audienceOf, OutsideCall, roleAmong } from '../../core/agent.ts';
import type { Fiber } from '../../core/fiber.ts';
import type { Closure } from '../../core/module.ts';
import { framesOf } from '../../core/unwind.ts';
import type { Authorizations } from '../../gate/policy/fragment.ts';
import { listsTool } from './grants.ts';

/** The role of the innermost function that has one. A tool without one acts in that of the model that called it. */
export function roleHere(fiber: Fiber): string | undefined {
  const call = fiber.context.nearest((each) => (each instanceof OutsideCall ? each : undefined));
  const frames = framesOf(fiber).filter(({ context }) => !call || context.level >= call.level);
  return roleAmong(frames.flatMap(({ closure }) => closure.labels)) ?? audienceOf(fiber)?.role;
}

export function rolesFor(closure: Closure, layers: readonly Authorizations[]): string[] {
  const byPolicy = layers.flatMap(({ roles }) =>
    roles.flatMap(([role, tools]) => (listsTool(tools, closure) ? role : [])),
  );
  return [...byPolicy, ...(closure.contract?.roles || [])];
}

/** Once anything names a role, a tool is only for the roles that it is listed under. `isLenient` spares one with none. */
export function rolesMay(
  role: string | undefined,
  closure: Closure,
  layers: readonly Authorizations[],
  tools: readonly Closure[],
  isLenient = false,
): boolean {
  const roles = rolesFor(closure, layers);
  if (roles.length > 0) return role !== undefined && roles.includes(role);
  const namesRoles =
    layers.some((layer) => layer.roles.length > 0) || tools.some((tool) => rolesFor(tool, []).length > 0);
  return isLenient || !namesRoles;
}
