// A machine as a module. It exports one function, and each thing that leaves the machine is a function too,
// so that guards, policies and checkpoints meet a model request or a tool as they meet any other call.
import type { Chunk, Source } from '../../vm/bytecode/chunk.ts';
import { BUILTIN_TOOLS, Globals, type MachineHeader, type MachineStep } from '../../vm/bytecode/machines.ts';
import { ChunkBuilder, type FunctionBuilder } from '../builder.ts';
import { StatesEmitter } from './emit-states.ts';
import type { Finding } from './finding.ts';
import type { Machine, State } from './machine.ts';
import { jsonOf } from './yaml.ts';

const MODEL_LABELS = ['llm', 'net:w'];

/** Each name once, with where it is first used. */
function firstUses(uses: [string, number][]): [string, number][] {
  const first = new Map<string, number>();
  for (const [name, at] of uses) if (!first.has(name)) first.set(name, at);
  return [...first];
}

function headerOf(machine: Machine, warnings: Finding[]): MachineHeader {
  const { name, version, entry, budget, result } = machine;
  const states = [...machine.states.values()];
  const gates = states.flatMap((state) => state.gates);
  const targets = (wanted: State['kind']): [string, number][] =>
    firstUses(states.filter(({ kind }) => kind === wanted).map(({ target, node }) => [target, node.valueAt(wanted)]));
  return {
    name,
    version,
    states: [...machine.states.keys()],
    entry,
    budget,
    result,
    context: jsonOf(machine.context),
    calls: targets('call'),
    tools: targets('tool'),
    hooks: firstUses(gates.flatMap(({ hook, node }) => (hook === null ? [] : [[hook, node.valueAt('hook')]]))),
    generates: states.some(({ kind }) => kind === 'generative'),
    judges: gates.some(({ via }) => via === 'llm'),
    warnings: warnings.map(({ message, offset }) => [message, offset]),
  };
}

export function emitMachine(machine: Machine, source: Source, warnings: Finding[] = [], optimise = true): Chunk {
  const chunk = new ChunkBuilder(source, optimise);
  const header = headerOf(machine, warnings);
  const at = machine.node.keyAt('machine');
  const add = (name: string, params: string[], body: string, labels: string[]): FunctionBuilder =>
    chunk.addFunction({ name, params, types: params.map(() => null), labels, body, description: null, at });
  const top = add('', [], 'exe', []);
  const scratch = top.allocate();
  const define = (global: string, fn: FunctionBuilder): FunctionBuilder => {
    top.emit(at, 'Function', [scratch, fn.index]);
    top.emit(at, 'Define', [chunk.global(global), scratch, [], 0, 0]);
    return fn;
  };
  /** Makes the step the function's whole body, with its parameters after `first`. */
  const finish = (fn: FunctionBuilder, step: MachineStep, ...first: string[]): void => {
    const operands = [...first.map((text) => chunk.constant(text)), ...fn.signature.params.keys()];
    fn.emit(at, 'Machine', [0, step, operands]);
    fn.emit(at, 'Return', [0]);
  };

  finish(define(Globals.entry, add(machine.name, ['input', 'options'], 'exe', ['recursive'])), 'run');
  new StatesEmitter(chunk, define(Globals.states, add('states', ['walk'], 'exe', ['recursive'])), machine).emit();
  if (header.generates) {
    const fn = add('generate', ['prompt', 'request'], 'model', [...MODEL_LABELS, 'op:generate']);
    finish(define(Globals.generate, fn), 'complete');
  }
  if (header.judges) {
    const fn = add('judge', ['output', 'context', 'reasoning', 'request'], 'model', [...MODEL_LABELS, 'op:judge']);
    finish(define(Globals.judge, fn), 'decide');
  }
  for (const [name] of header.tools) {
    if (!Object.hasOwn(BUILTIN_TOOLS, name)) continue;
    finish(define(name, add(name, ['input', 'settings'], 'exe', BUILTIN_TOOLS[name])), 'builtin', name);
  }
  finish(top, 'main');

  chunk.frontmatter = header;
  chunk.exports = [[machine.name, Globals.entry]];
  for (const [specifier, at] of header.calls) {
    if (specifier !== machine.name)
      chunk.dependencies.push({ specifier, at, spec: { from: 'reference', type: 'machine', names: [], params: null } });
  }
  return chunk.finish();
}
