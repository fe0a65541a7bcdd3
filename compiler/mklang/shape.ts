// Which keys a document may have, and what each must hold.
import { END, MAX_BRANCHES, TIERS } from '../../vm/bytecode/machines.ts';
import { type Finding, finding } from './finding.ts';
import { kindOf, type State } from './machine.ts';
import { Mapping, Numeral, type Yaml } from './yaml.ts';

export type Rule = [expected: string, accepts: (value: Yaml) => boolean];

export type Rules = Readonly<Record<string, Rule>>;

export const TEXT: Rule = ['text', (value) => typeof value === 'string'];
export const NAME: Rule = ['a name', (value) => typeof value === 'string' && value !== ''];
export const FLAG: Rule = ['true or false', (value) => typeof value === 'boolean'];
export const MAP: Rule = ['a mapping', (value) => value instanceof Mapping];
export const MAPS: Rule = ['a list of mappings', (value) => Array.isArray(value) && value.every(MAP[1])];

export const oneOf = (...choices: Yaml[]): Rule => [choices.join(' or '), (value) => choices.includes(value)];

export const atLeast = (least: number): Rule => [
  `a whole number of ${least} or more`,
  (value) => Number.isInteger(value) && Number(value) >= least,
];

const MACHINE: Rules = {
  machine: NAME,
  entry: NAME,
  budget: atLeast(1),
  states: ['a mapping of one or more states', (value) => value instanceof Mapping && value.size > 0],
  mklang: ['a version in quotes, such as "0.4"', TEXT[1]],
  default_tier: oneOf(...TIERS),
  result: NAME,
  context: MAP,
  tools: MAPS,
  hooks: MAPS,
};

const ANY_STATE: Rules = {
  output: ['a context key, not a path', (value) => NAME[1](value) && !String(value).includes('.')],
  gates: ['a list of one or more gates', (value) => MAPS[1](value) && (value as Yaml[]).length > 0],
  max_visits: atLeast(1),
  accumulate: FLAG,
  sample: [
    `a whole number from 2 to ${MAX_BRANCHES}`,
    (value) => atLeast(2)[1](value) && Number(value) <= MAX_BRANCHES,
  ],
  over: TEXT,
};

const STATES: Readonly<Record<State['kind'], [required: string[], Rules]>> = {
  generative: [
    ['structure', 'prompt'],
    {
      structure: TEXT,
      prompt: TEXT,
      execution: TEXT,
      tier: oneOf(...TIERS),
      reason: FLAG,
      parse: oneOf('list', 'json'),
    },
  ],
  call: [[], { call: NAME, input: MAP, tier: oneOf(...TIERS) }],
  tool: [[], { tool: NAME, input: MAP }],
};

const POLICIES: Rules = Object.fromEntries([
  ['then', oneOf('ok')],
  ['repair', atLeast(1)],
  ['escalate', oneOf(true)],
  ['fail', oneOf(true)],
]);

const GATE: Rules = { when: NAME, hook: NAME, to: NAME, ask: TEXT, reply_to: NAME, ...POLICIES };

export const violation = (message: string, offset: number, rest?: Partial<Finding>): Finding =>
  finding('error')('shape', message, offset, rest);

function quotingHint([, accepts]: Rule, value: Yaml): string | undefined {
  const isScalar = typeof value === 'boolean' || typeof value === 'number' || value instanceof Numeral;
  return isScalar && accepts('text') ? 'YAML reads this as a boolean or a number. Put it in quotes.' : undefined;
}

/** `what` names the mapping in messages, and `at` is where to report what it lacks. */
export function* keyFindings(
  node: Mapping,
  what: string,
  rules: Rules,
  required: string[] = [],
  at = node.at,
): Generator<Finding> {
  for (const [key, value] of node) {
    if (!Object.hasOwn(rules, key)) {
      const hint = value === null && /\s/.test(key) ? 'Inside { }, text with a comma needs quotes.' : undefined;
      const near = { name: key, candidates: Object.keys(rules) };
      yield violation(`Unknown key '${key}' in ${what}`, node.keyAt(key), { near, hint });
    } else if (!rules[key][1](value)) {
      const hint = quotingHint(rules[key], value);
      yield violation(`'${key}' of ${what} must be ${rules[key][0]}`, node.valueAt(key), { hint });
    }
  }
  for (const key of required) if (!node.has(key)) yield violation(`'${key}' is missing from ${what}`, at);
}

function* gateFindings(gate: Mapping, what: string): Generator<Finding> {
  yield* keyFindings(gate, what, GATE, gate.has('fail') ? ['when'] : ['when', 'to']);
  const policies = Object.keys(POLICIES).filter((key) => gate.has(key));
  if (policies.length !== 1) {
    const message = `Exactly one of then, repair, escalate and fail is needed in ${what}`;
    yield violation(message, policies.length > 1 ? gate.keyAt(policies[1]) : gate.at);
  }
  if (gate.has('fail') && gate.has('to')) yield violation(`A fail gate has no 'to'`, gate.keyAt('to'));
  for (const key of ['ask', 'reply_to']) {
    if (gate.has(key) && !gate.has('escalate')) yield violation(`Only an escalate gate has '${key}'`, gate.keyAt(key));
  }
}

function* stateFindings(id: string, state: Yaml, at: number): Generator<Finding> {
  if (id === END) yield violation(`${END} ends a machine, so it cannot be the name of a state`, at);
  if (!(state instanceof Mapping)) {
    yield violation(`State '${id}' must be a mapping`, at);
    return;
  }
  const kind = kindOf(state);
  const [required, rules] = STATES[kind];
  yield* keyFindings(state, `${kind} state '${id}'`, { ...ANY_STATE, ...rules }, [...required, 'output', 'gates'], at);
  if (state.has('sample') && state.has('over'))
    yield violation(`State '${id}' may have 'sample' or 'over', but not both`, state.keyAt('over'));
  for (const [index, gate] of [state.get('gates')].flat().entries()) {
    if (gate instanceof Mapping) yield* gateFindings(gate, `gate ${index + 1} of '${id}'`);
  }
}

export function* shapeFindings(node: Mapping): Generator<Finding> {
  yield* keyFindings(node, 'the machine', MACHINE, ['machine', 'entry', 'budget', 'states']);
  for (const list of ['tools', 'hooks']) {
    for (const entry of [node.get(list)].flat()) {
      if (entry instanceof Mapping)
        yield* keyFindings(entry, `an entry of '${list}'`, { name: NAME, description: TEXT }, ['name']);
    }
  }
  const states = node.get('states');
  if (states instanceof Mapping) for (const [id, state] of states) yield* stateFindings(id, state, states.keyAt(id));
}
