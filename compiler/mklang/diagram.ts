// A machine as a Mermaid flowchart, with the path of a run marked on it.
import { END } from '../../vm/bytecode/machines.ts';
import type { Gate, Machine, State } from './machine.ts';

export interface Step {
  state: string;
  gate?: string | null;
  policy?: string;
  to?: string | null;
}

const MAX_LABEL = 60;

const SHAPES: Readonly<Record<State['kind'], [string, string]>> = {
  generative: ['(', ')'],
  tool: ['[/', '/]'],
  call: ['[[', ']]'],
};

/** Mermaid reads quotes, markup and its own signs inside a label, so all but plain punctuation goes by number. */
function escaped(text: string): string {
  const characters = [...text.trim().replace(/\s+/g, ' ')];
  const short = characters.length > MAX_LABEL ? `${characters.slice(0, MAX_LABEL - 1).join('')}…` : characters.join('');
  return short.replace(/[^\p{L}\p{M}\p{N} .,:?!'/+=_…×-]/gu, (sign) => `#${sign.codePointAt(0)};`);
}

const label = (...lines: (string | false | null)[]): string =>
  `"${lines.flatMap((line) => (line ? escaped(line) : [])).join('<br/>')}"`;

function stateLabel({ id, kind, target, sample, over }: State): string {
  return label(
    id,
    kind !== 'generative' && `${kind}: ${target}`,
    sample !== null && `sample: ${sample}`,
    over && `over: ${over}`,
  );
}

function gateLabel({ when, hook, policy, repairs }: Gate, taken: number): string {
  const effect = policy === 'repair' ? `repair: ${repairs}` : policy === 'escalate' && policy;
  return label(when, hook && `hook: ${hook}`, effect, taken > 1 && `×${taken}`);
}

/** `at` is where the run stopped, if it did not finish. */
export function diagramOf({ states, entry }: Machine, steps: Step[] = [], at?: string): string {
  const gates = [...states.values()].flatMap(({ id, gates }) => gates.map((gate) => ({ from: id, gate })));
  const names = [...new Set([...states.keys(), entry, ...gates.flatMap(({ gate }) => gate.to ?? [])])].filter(
    (id) => id !== END,
  );
  const ids = new Map<string | null, string>([
    ...names.map((id, number) => [id, `s${number}`] as const),
    [END, 'done'],
    [null, 'failed'],
  ]);
  const taken = gates.map(() => 0);
  for (const { state, gate: when, policy, to = null } of steps) {
    const index = gates.findIndex(
      ({ from, gate }) => from === state && gate.when === when && gate.policy === policy && gate.to === to,
    );
    if (index !== -1) taken[index]++;
  }

  const nodes = names.map((id) => {
    const state = states.get(id);
    return state
      ? `${ids.get(id)}${SHAPES[state.kind].join(stateLabel(state))}`
      : `${ids.get(id)}>${label(id, 'no such state')}]`;
  });
  const lines = [
    'begin(("start"))',
    ...nodes,
    `done(["${END}"])`,
    ...(gates.some(({ gate }) => gate.to === null) ? ['failed(["fail"])'] : []),
    `begin --> ${ids.get(entry)}`,
    ...gates.map(({ from, gate }, index) => {
      const arrow = gate.policy === 'repair' ? '-.->' : '-->';
      return `${ids.get(from)} ${arrow}|${gateLabel(gate, taken[index])}| ${ids.get(gate.to)}`;
    }),
  ];
  if (steps.length > 0 || at !== undefined) {
    const links = taken.flatMap((count, index) => (count > 0 ? index + 1 : []));
    const reached = [...steps.map(({ state }) => state), ...links.map((link) => gates[link - 1].gate.to)];
    const visited = new Set(['begin', ...reached.filter((id) => id !== at).map((id) => ids.get(id))]);
    lines.push(
      'classDef visited stroke:#16a34a,stroke-width:3px',
      `class ${[...visited]} visited`,
      `linkStyle ${[0, ...links]} stroke:#16a34a,stroke-width:3px`,
      ...(at !== undefined && states.has(at)
        ? ['classDef stopped stroke:#dc2626,stroke-width:3px', `class ${ids.get(at)} stopped`]
        : []),
    );
  }
  return `flowchart TD\n${lines.map((line) => `  ${line}\n`).join('')}`;
}
