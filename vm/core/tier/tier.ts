// The second tier: hot bytecode, compiled to JavaScript. docs/architecture.md describes it.
import { MAX_COMPILED_LIST } from '../../base/limits.ts';
import type { LabelId, LabelTable } from '../../values/labels/table.ts';
import { type Labelled, Signal, unlabelled, type Value } from '../../values/value.ts';
import type { Fiber } from '../fiber.ts';
import type { Implementation, Result } from '../instruction.ts';
import type { Closure, Module } from '../module.ts';
import { type Frameless, openFrames, standIn } from './frameless.ts';
import { framelessSourceOf } from './frameless-writer.ts';
import { HELPERS } from './templates.ts';
import { sourceOf } from './writer.ts';

/** The interpreter is to run the instruction that the top frame is at. */
const RESUME = 1;
/** The fiber is to look up from its work. */
const BREATH = 2;
/** The loop is to be entered again at its head. */
const AGAIN = 3;

class Failure {
  constructor(readonly thrown: unknown) {}
}

/** Why compiled code left: one of the above, or an instruction's routine or signal. Undefined if its frame returned. */
type Exit = typeof RESUME | typeof BREATH | typeof AGAIN | Failure | Result;

/** Runs the top frame. `depth` counts the compiled functions that it is inside. */
export type Compiled = (fiber: Fiber, depth: number) => Exit;

type Link = (table: LabelTable, module: Module, instructions: Implementation[]) => unknown;

/** V8 abandons optimised code at a path that it has never seen run, so each new function takes its first breaths needlessly. */
const EARLY_BREATHS = 6;

/** By chunk and offset. Runs of one chunk, such as the rows of a batch, share what V8 has learnt of its code. */
const links = new WeakMap<Int32Array, Map<number, Link>>();

/** Gives undefined if this process may not make code from text. */
function compile<Code>({ table, run }: Fiber, module: Module, key: number, write: () => string): Code | undefined {
  const known = links.get(module.code) ?? new Map<number, Link>();
  let link = known.get(key);
  if (!link) {
    const names = {
      ...HELPERS,
      RESUME,
      BREATH,
      AGAIN,
      Failure,
      Signal,
      compileCallee,
      framelessOf,
      openFrames,
      standIn,
    };
    const body = `"use strict";var early=${EARLY_BREATHS};return(function(table,module,instructions){${write()}})`;
    try {
      link = new Function(...Object.keys(names), body)(...Object.values(names)) as Link;
    } catch (thrown) {
      if (!(thrown instanceof EvalError)) throw thrown;
      run.hotAfter = Number.POSITIVE_INFINITY;
      return undefined;
    }
    links.set(module.code, known.set(key, link));
  }
  return link(table, module, run.instructions) as Code;
}

/** The code for where the top frame is. */
function compiledHere(fiber: Fiber): Compiled | undefined {
  const { closure, pc } = fiber.frame;
  const { module, prototype } = closure;
  let compiled = module.compiled.get(pc);
  if (!compiled) {
    compiled = compile<Compiled>(fiber, module, pc, () =>
      sourceOf(module.code, prototype, pc, (at) => module.heat[at] > 0),
    );
    if (compiled) module.compiled.set(pc, compiled);
  }
  return compiled;
}

/** Whatever hot code calls is compiled at once. */
function compileCallee(fiber: Fiber): Compiled | undefined {
  return (fiber.frame.closure.compiled = compiledHere(fiber));
}

export function framelessOf(fiber: Fiber, closure: Closure): Frameless | null {
  if (closure.frameless !== undefined) return closure.frameless;
  const { module, prototype } = closure;
  const write = (): string => framelessSourceOf(module.code, prototype);
  // The conditions on which it holds a signal back are passed on through frames.
  const needsFrame = prototype.steersLoops || closure.arity > MAX_COMPILED_LIST;
  const code = needsFrame ? undefined : compile<Frameless>(fiber, module, ~prototype.entry, write);
  return (closure.frameless = code ?? null);
}

const ABSENT = unlabelled(undefined);
const EMPTY = unlabelled('');

function halves(args: Labelled[], count: number, absent: Labelled): Value[] {
  const given = new Array<Value>(2 * count);
  for (let index = 0; index < count; index++) {
    const { value, label } = index < args.length ? args[index] : absent;
    given[2 * index] = value;
    given[2 * index + 1] = label;
  }
  return given;
}

/** Gives undefined if it leaves. The caller must then undo what it has done to the fiber. */
export function callFrameless(
  fiber: Fiber,
  callee: Closure,
  args: Labelled[],
  label: LabelId,
  isStage: boolean,
): Labelled | undefined {
  const code = framelessOf(fiber, callee);
  if (code === null || callee.running >= callee.maxDepth) return undefined;
  const absent = isStage ? EMPTY : ABSENT;
  const first = args.length > 0 ? args[0] : absent;
  const second = args.length > 1 ? args[1] : absent;
  const { conditions } = fiber;
  const value =
    callee.arity <= 2
      ? code(fiber, 0, callee, conditions, label, isStage, first.value, first.label, second.value, second.label)
      : code(fiber, 0, callee, conditions, label, isStage, ...halves(args, callee.arity, absent));
  if (fiber.unframed === undefined) return { value, label: fiber.resultLabel };
  fiber.unframed = undefined;
  return undefined;
}

/** Runs the top frame as compiled code, as far as that goes. Gives true if the interpreter is to go on from there. */
export function runCompiled(fiber: Fiber): boolean {
  const compiled = compiledHere(fiber);
  let exit: Exit;
  do exit = compiled?.(fiber, 0);
  while (exit === AGAIN);
  if (exit instanceof Failure) throw exit.thrown;
  if (typeof exit === 'object') fiber.conclude(exit);
  return exit !== BREATH && fiber.frame.routine === undefined;
}
