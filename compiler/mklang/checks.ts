// The errors and warnings of a machine whose shape is right.
import { END, MKLANG_VERSIONS } from '../../vm/bytecode/machines.ts';
import { type Finding, finding } from './finding.ts';
import { type Machine, mappingsIn, pathsIn, type State, textIn } from './machine.ts';

/** A budget should leave room for this many repairs beyond the shortest route. */
const HEADROOM = 2;

const error = finding('error');
const warning = finding('warning');

/** For each state that can be reached, and for END, how many states run before it on the shortest route. */
function distancesOf({ entry, states }: Machine): Map<string, number> {
  const distances = new Map([[entry, 0]]);
  for (const [id, distance] of distances) {
    for (const { to } of states.get(id)?.gates ?? [])
      if (to !== null && !distances.has(to)) distances.set(to, distance + 1);
  }
  return distances;
}

function* routeFindings(machine: Machine): Generator<Finding> {
  const { node, entry, states, budget } = machine;
  const candidates = [...states.keys(), END];
  const unknown = (key: string, name: string, at: number): Finding =>
    error('unknown-state', `'${key}' names '${name}', which is not a state`, at, { near: { name, candidates } });
  const broken = [...states.values()]
    .flatMap(({ gates }) => gates)
    .flatMap(({ to, node }) =>
      to === null || to === END || states.has(to) ? [] : unknown('to', to, node.valueAt('to')),
    );
  if (!states.has(entry)) broken.unshift(unknown('entry', entry, node.valueAt('entry')));
  yield* broken;
  if (broken.length > 0) return;

  const distances = distancesOf(machine);
  const shortest = distances.get(END);
  const route = `the shortest route to ${END} has ${shortest} state${shortest === 1 ? '' : 's'}`;
  if (shortest === undefined) yield error('no-end', `No route leads from '${entry}' to ${END}`, node.valueAt('entry'));
  else if (budget < shortest)
    yield error(
      'budget-infeasible',
      `budget-infeasible: the budget is ${budget}, and ${route}`,
      node.valueAt('budget'),
    );
  else if (budget < shortest + HEADROOM) {
    const message = `A budget of ${budget} leaves little room for a repair or a loop, as ${route}`;
    yield warning('budget-tight', message, node.valueAt('budget'));
  }
  for (const { id, at } of states.values())
    if (!distances.has(id)) yield warning('unreachable-state', `No route leads to state '${id}'`, at);
}

function* versionFindings({ node, version, states }: Machine, isStrict: boolean): Generator<Finding> {
  if (version === null) return;
  if (!MKLANG_VERSIONS.includes(version)) {
    const message = `version-unsupported: mklang "${version}" is not one of ${MKLANG_VERSIONS.join(', ')}`;
    yield (isStrict ? error : warning)('version-unsupported', message, node.valueAt('mklang'));
    return;
  }
  for (const state of states.values()) {
    const features = [
      [state.node, 'parse', state.node.get('parse') === 'json' ? '0.4' : '0.3'] as const,
      [state.node, 'max_visits', '0.4'] as const,
      ...state.gates.flatMap((gate) => ['ask', 'reply_to'].map((key) => [gate.node, key, '0.4'] as const)),
    ];
    for (const [owner, key, since] of features) {
      const message = `This '${key}' needs mklang ${since}, and the machine declares ${version}`;
      if (owner.has(key) && version < since) yield warning('feature-version', message, owner.keyAt(key));
    }
  }
}

function* stateFindings(machine: Machine, state: State): Generator<Finding> {
  const { id, at, node, kind, target, gates, maxVisits, over } = state;
  const isUndeclared = (list: string, name: string): boolean => {
    const declared = mappingsIn(machine.node, list).map((entry) => textIn(entry, 'name'));
    return declared.length > 0 && !declared.includes(name);
  };
  if (over !== null && pathsIn(over).length === 0) {
    const hint = 'Write: over: "{{items}}"';
    yield warning('over-placeholder', `'over' of '${id}' has no placeholder, so it halts`, node.valueAt('over'), {
      hint,
    });
  }
  if (!gates.some(({ via }) => via === 'otherwise')) {
    yield warning('no-otherwise', `State '${id}' has no 'otherwise' gate, so it halts if no gate is true`, at);
  }
  if (kind === 'tool' && isUndeclared('tools', target))
    yield warning('undeclared-tool', `Tool '${target}' is not in the list of tools`, node.valueAt('tool'));
  for (const { hook, repairs, to, node: gate } of gates) {
    if (hook !== null && isUndeclared('hooks', hook))
      yield warning('undeclared-hook', `Hook '${hook}' is not in the list of hooks`, gate.valueAt('hook'));
    if (repairs !== null && to === id && maxVisits !== null && maxVisits <= repairs) {
      const message = `State '${id}' halts at max_visits: ${maxVisits} before it can use repair: ${repairs}`;
      yield warning('repair-ceiling', message, gate.keyAt('repair'));
    }
  }
}

export function* staticFindings(machine: Machine, isStrict = false): Generator<Finding> {
  const { node, states, result } = machine;
  yield* routeFindings(machine);
  yield* versionFindings(machine, isStrict);
  if (result !== null && ![...states.values()].some(({ output }) => output === result))
    yield warning('result-unwritten', `The result '${result}' is no state's output`, node.valueAt('result'));
  for (const state of states.values()) yield* stateFindings(machine, state);
}

export function* callFindings({ states }: Machine, names: string[]): Generator<Finding> {
  for (const { kind, target, node } of states.values()) {
    if (kind !== 'call' || names.includes(target)) continue;
    const near = { name: target, candidates: names };
    yield error('unknown-machine', `There is no machine named '${target}'`, node.valueAt('call'), { near });
  }
}
