// Where the result of the running instruction will go.
import type { Fiber } from '../../core/fiber.ts';
import type { Frame } from '../../core/frame.ts';
import { framesOf, noteOf } from '../../core/unwind.ts';

export interface Destination {
  /** `unknown` is any other use, after which it could gain any label. */
  use: 'show' | 'log' | 'define' | 'unknown';
  /** The calls that return it, innermost first. If its use is unknown, all that are open. */
  calls: Frame[];
  /** The labels of the `var` that takes it. */
  declared?: string[];
}

type Use = Omit<Destination, 'calls'>;

const UNKNOWN: Use = { use: 'unknown' };

export const runsBesideOthers = ({ parent, isTimed }: Fiber): boolean =>
  parent !== undefined && (!isTimed || runsBesideOthers(parent));

function follow({ frames, depth, parent, isTimed }: Fiber, calls: Frame[]): Use {
  for (const frame of frames.slice(0, depth + 1).reverse()) {
    if (frame.routine) continue;
    const { isTopLevel, module } = frame.closure;
    const { use } = noteOf(frame);
    // A module's top level prints nothing, and its importer may label what it defines.
    if (!use || (isTopLevel && module.isImported)) return UNKNOWN;
    if (use !== 'return') return typeof use === 'string' ? { use } : { use: 'define', declared: use };
    if (isTopLevel && frame.isCall) return { use: 'show' };
    if (frame.isCall && !isFunction(frame)) return UNKNOWN;
    if (frame.isCall) calls.push(frame);
  }
  return isTimed && parent ? follow(parent, calls) : UNKNOWN;
}

/** Not a top level, a guard, a hook or a parallel pass. */
const isFunction = ({ isCall, closure }: Frame): boolean => isCall && closure.mark !== 0;

export function destinationOf(fiber: Fiber): Destination {
  const calls: Frame[] = [];
  const use = follow(fiber, calls);
  return { ...use, calls: use === UNKNOWN ? framesOf(fiber).filter(isFunction) : calls };
}
