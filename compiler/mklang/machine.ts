// A machine as the checks and the emitter see it. Reading is forgiving: shape.ts says what is wrong with a document.
import { END, type GateSpec, type Tier } from '../../vm/bytecode/machines.ts';
import { Mapping } from './yaml.ts';

export interface Gate extends GateSpec {
  node: Mapping;
}

export interface State {
  id: string;
  at: number;
  node: Mapping;
  kind: 'generative' | 'call' | 'tool';
  /** The tool's or the called machine's name. */
  target: string;
  prompt: string;
  input: Mapping;
  output: string;
  sample: number | null;
  over: string | null;
  tier: Tier;
  maxVisits: number | null;
  gates: Gate[];
}

export interface Machine {
  name: string;
  node: Mapping;
  version: string | null;
  entry: string;
  budget: number;
  result: string | null;
  context: Mapping;
  states: Map<string, State>;
}

export function textIn(node: Mapping, key: string): string | null {
  const value = node.get(key);
  return typeof value === 'string' ? value : null;
}

function numberIn(node: Mapping, key: string): number | null {
  const value = node.get(key);
  return typeof value === 'number' ? value : null;
}

export function mappingIn(node: Mapping, key: string): Mapping {
  const value = node.get(key);
  return value instanceof Mapping ? value : new Mapping(node.at);
}

export function mappingsIn(node: Mapping, key: string): Mapping[] {
  const value = node.get(key);
  return Array.isArray(value) ? value.filter((item) => item instanceof Mapping) : [];
}

function gateOf(node: Mapping, index: number): Gate {
  const when = textIn(node, 'when') ?? '';
  const repairs = numberIn(node, 'repair');
  const policy = node.get('fail') ? 'fail' : node.get('escalate') ? 'escalate' : repairs === null ? 'ok' : 'repair';
  const isCatchAll = when.trim().toLowerCase() === 'otherwise';
  const hook = isCatchAll ? null : textIn(node, 'hook');
  return {
    node,
    index,
    when,
    via: isCatchAll ? 'otherwise' : hook === null ? 'llm' : 'hook',
    hook,
    policy,
    to: policy === 'fail' ? null : (textIn(node, 'to') ?? END),
    repairs: policy === 'repair' ? repairs : null,
    ask: textIn(node, 'ask'),
    replyTo: textIn(node, 'reply_to'),
  };
}

export const kindOf = (node: Mapping): State['kind'] =>
  node.has('tool') ? 'tool' : node.has('call') ? 'call' : 'generative';

function stateOf(states: Mapping, id: string, defaultTier: string): State {
  const node = mappingIn(states, id);
  const kind = kindOf(node);
  return {
    id,
    at: states.keyAt(id),
    node,
    kind,
    target: textIn(node, kind) ?? '',
    prompt: textIn(node, 'prompt') ?? '',
    input: mappingIn(node, 'input'),
    output: textIn(node, 'output') ?? '',
    sample: numberIn(node, 'sample'),
    over: textIn(node, 'over'),
    tier: (textIn(node, 'tier') ?? defaultTier) as Tier,
    maxVisits: numberIn(node, 'max_visits'),
    gates: mappingsIn(node, 'gates').map(gateOf),
  };
}

export function machineOf(node: Mapping): Machine {
  const states = mappingIn(node, 'states');
  const defaultTier = textIn(node, 'default_tier') ?? 'balanced';
  return {
    name: textIn(node, 'machine') ?? '',
    node,
    version: textIn(node, 'mklang'),
    entry: textIn(node, 'entry') ?? '',
    budget: numberIn(node, 'budget') ?? 0,
    result: textIn(node, 'result'),
    context: mappingIn(node, 'context'),
    states: new Map(Array.from(states.keys(), (id) => [id, stateOf(states, id, defaultTier)])),
  };
}

export const fansOut = ({ sample, over }: State): boolean => sample !== null || over !== null;

/** No gate after it can fire. */
export const isFinal = ({ via, policy }: Gate): boolean => via === 'otherwise' && policy !== 'repair';

/** Text and paths in turn, beginning and ending with text. */
export const partsOf = (template: string): string[] => template.split(/\{\{\s*([\p{L}\p{N}_.]+)\s*\}\}/u);

export const pathsIn = (template: string): string[] => partsOf(template).filter((_, index) => index % 2 === 1);
