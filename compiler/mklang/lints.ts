// What is legal in a machine but probably not what its author meant.
import { DEFAULT_REPLY_TO, END, READING_TOOLS } from '../../vm/bytecode/machines.ts';
import { type Finding, finding } from './finding.ts';
import { fansOut, type Gate, isFinal, type Machine, pathsIn, type State } from './machine.ts';
import { Mapping } from './yaml.ts';

const lint = finding('lint');
const note = finding('note');

const rootOf = (path: string): string => path.split('.')[0];

interface Mention {
  path: string;
  at: number;
  /** It is in `over`, which is read before there are any branches. */
  isSource: boolean;
}

function mentionsIn({ node, input }: State, source: string): Mention[] {
  const templates = [
    [node, 'over'] as const,
    [node, 'prompt'] as const,
    ...[...input.keys()].map((key) => [input, key] as const),
  ];
  return templates.flatMap(([owner, key]) => {
    const template = owner.get(key);
    let at = owner.valueAt(key);
    return (typeof template === 'string' ? pathsIn(template) : []).map((path) => {
      // Escapes can make the text differ from what was written.
      at = Math.max(source.indexOf(path, source.indexOf('{{', at)), at);
      return { path, at, isSource: owner === node && key === 'over' };
    });
  });
}

function* gateLints({ id, at, gates }: State, source: string): Generator<Finding> {
  const dead = gates.find((_, index) => index > 0 && isFinal(gates[index - 1]));
  if (dead) yield lint('dead-gate', `This gate of '${id}' comes after 'otherwise', so it never fires`, dead.node.at);
  if (gates.every(({ policy }) => policy === 'repair')) {
    yield lint('only-repairs', `State '${id}' has only repair gates, so it halts once they are spent`, at);
  } else if (!gates.some(isFinal)) {
    const hint = 'End its gates with: { when: otherwise, … }, with a policy other than repair.';
    yield lint('no-catch-all', `State '${id}' has no catch-all that is sure to be there`, at, { hint });
  }
  for (const { node, policy } of gates) {
    const end = node.spans.get('when')?.plainEnd;
    const comment = end === undefined ? null : /^[ \t]+(?=#)/.exec(source.slice(end, end + 200));
    if (comment) {
      const hint = 'Put the condition in quotes, or the comment on a line of its own.';
      yield lint('when-comment', `YAML drops this 'when' from the # on`, Number(end) + comment[0].length, { hint });
    }
    if (policy === 'escalate') {
      const message = `State '${id}' escalates: it waits for a person only in a run that can suspend`;
      yield note('escalates', message, node.keyAt('escalate'));
    }
  }
}

function* placeholderLints(machine: Machine, source: string): Generator<Finding> {
  const states = [...machine.states.values()];
  const gates = states.flatMap((state) => state.gates);
  const outputs = new Set(states.map(({ output }) => output));
  const replies = [DEFAULT_REPLY_TO, ...gates.flatMap(({ replyTo }) => replyTo ?? [])];
  const known = new Set([...machine.context.keys(), ...outputs, ...replies.map(rootOf)]);
  const read = new Set([machine.result, ...gates.map(({ hook }) => hook?.split(':')[1])]);
  for (const state of states) {
    for (const { path, at, isSource } of mentionsIn(state, source)) {
      const [root, field] = path.split('.');
      read.add(root);
      const isOfBranch = root === 'index' ? fansOut(state) : root === 'item' && state.over !== null;
      if (isOfBranch && !isSource) continue;
      const literal = machine.context.get(root);
      const isFixed = literal instanceof Mapping && literal.size > 0 && !outputs.has(root) && !replies.includes(path);
      if (isFixed && field !== undefined && !literal.has(field)) {
        const near = { name: field, candidates: [...literal.keys()] };
        yield lint('unknown-field', `The context's '${root}' has no '${field}', so {{${path}}} is empty`, at, { near });
      } else if (!known.has(root) && (root === 'item' || root === 'index')) {
        const needs = root === 'item' ? "'over'" : "'over' or 'sample'";
        yield lint('outside-fan-out', `{{${root}}} has a value only in the branches of ${needs}`, at);
      } else if (!known.has(root)) {
        const near = { name: root, candidates: [...known] };
        yield lint('unknown-placeholder', `'${root}' is neither a context key nor an output`, at, { near });
      }
    }
  }
  for (const { id, output, gates, node } of states) {
    if (!read.has(output) && !gates.some(({ via, to }) => via === 'llm' || to === END))
      yield lint('unread-output', `Nothing reads '${output}', the output of '${id}'`, node.valueAt('output'));
  }
}

function hasEffect(state: State, machines: ReadonlyMap<string, Machine>, seen = new Set<string>()): boolean {
  if (state.kind === 'tool') return !READING_TOOLS.includes(state.target);
  if (state.kind !== 'call' || seen.has(state.target)) return false;
  seen.add(state.target);
  return [...(machines.get(state.target)?.states.values() ?? [])].some((inner) => hasEffect(inner, machines, seen));
}

function* effectNotes({ states }: Machine, machines: ReadonlyMap<string, Machine>): Generator<Finding> {
  const targets = (gates: Gate[]): string[] => gates.flatMap(({ via, to }) => (via === 'hook' ? [] : (to ?? [])));
  const judged = [...states.values()].flatMap(({ gates }) => {
    const first = gates.findIndex(({ via }) => via === 'llm');
    return first === -1 ? [] : targets(gates.slice(first));
  });
  const downstream = new Set(judged);
  for (const id of downstream) {
    const state = states.get(id);
    if (!state) continue;
    for (const next of targets(state.gates)) downstream.add(next);
    if (!hasEffect(state, machines)) continue;
    const message = `A model's verdict can lead to the effect of '${id}' with no hook between`;
    yield note('judged-effect', message, state.at, { hint: 'Put exact rules on a hook gate before it.' });
  }
}

/** `machines` are those that it can call. */
export function* lintFindings(
  machine: Machine,
  source: string,
  machines: ReadonlyMap<string, Machine>,
): Generator<Finding> {
  for (const state of machine.states.values()) yield* gateLints(state, source);
  yield* placeholderLints(machine, source);
  yield* effectNotes(machine, machines);
}
