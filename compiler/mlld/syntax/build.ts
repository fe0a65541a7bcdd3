// The grammar's actions that are more than one line.
import { type Arm, type Entry, type ImportedName, ITEM, literal, type Node, node } from '../ast.ts';
import type { Suffix } from './reader.ts';
import type { Token } from './token-stream.ts';

type Place = { at: number };

/** A list grows by linking, so that no rule changes or copies what it is given. */
interface Link<Item> {
  item: Item;
  before?: Link<Item>;
}

export function link<Item>(parts: unknown[]): Link<Item> {
  return { item: parts[parts.length - 1] as Item, before: parts.length > 1 ? (parts[0] as Link<Item>) : undefined };
}

export function listed<Item>(last: Link<Item> | null): Item[] {
  const items: Item[] = [];
  for (let each = last ?? undefined; each; each = each.before) items.push(each.item);
  return items.reverse();
}

/** Loosest first. */
const PRECEDENCE = [
  ['??'],
  ['||'],
  ['&&'],
  ['==', '!=', '~=', '!~=', '~', '<', '<=', '>', '>='],
  ['+', '-'],
  ['*', '/', '%'],
];

const precedenceOf = (operator: string): number => PRECEDENCE.findIndex((level) => level.includes(operator));

const isStreamed = (value: Node): boolean => value.kind === 'with' && value.at < value.value.at;

export function binary(left: Node, token: Token, right: Node): Node {
  const operator = String(token.value);
  if (operator === '||' && isStreamed(right)) {
    // `stream @a() || stream @b()` is a parallel group.
    if (isStreamed(left)) return node('pipeline', left, { stages: [[left, right]] });
    if (left.kind === 'pipeline') return { ...left, stages: [[...left.stages[0], right]] };
  }
  if (left.kind === 'binary' && precedenceOf(left.operator) < precedenceOf(operator)) {
    return { ...left, right: binary(left.right, token, right) };
  }
  return node('binary', token, { operator, left, right });
}

export const projection = (place: Place, target: Node): Node =>
  node('project', place, { target, path: node('variable', place, { name: ITEM }) });

/** After `[*]`, fields and indexes are read from each item, until a method takes the whole array. */
export function withSuffix(target: Node, suffix: Suffix): Node {
  if (target.kind !== 'project') return suffix(target);
  const path = withSuffix(target.path, suffix);
  if (path.kind === 'optional') return target;
  if (path.kind !== 'call') return { ...target, path };
  if (target.path.kind !== 'field') return suffix(target);
  return suffix({ ...target.path, target: { ...target, path: target.path.target } });
}

/** In `[?size > 1]`, a word is a field of the item. */
export function onItem(test: Node): Node {
  if (test.kind === 'word')
    return node('field', test, { target: node('variable', test, { name: ITEM }), name: test.name });
  if (test.kind === 'field' || test.kind === 'index' || test.kind === 'call')
    return { ...test, target: onItem(test.target) };
  if (test.kind === 'not' || test.kind === 'group') return { ...test, value: onItem(test.value) };
  if (test.kind !== 'binary') return test;
  const left = onItem(test.left);
  if (test.operator !== '~')
    return { ...test, left, right: precedenceOf(test.operator) < 3 ? onItem(test.right) : test.right };
  return node('call', test, { target: node('field', test, { target: left, name: 'includes' }), args: [test.right] });
}

export const bareText = (value: Node): Node => (value.kind === 'word' ? literal(value, value.name) : value);

export function itemOf(item: Node): Entry {
  if (item.kind === 'spread') return { value: item.value };
  const key = literal(item, null);
  return item.kind === 'optional' && item.value.kind !== 'load'
    ? { key, value: item.value, isOptional: true }
    : { key, value: item };
}

export function piped(value: Node, stages: Node[][]): Node {
  if (value.kind === 'pipeline') return { ...value, stages: [...value.stages, ...stages] };
  return node('pipeline', value, { source: value, stages });
}

export function paced(value: Node, [cap, pace]: Node[]): Node {
  return value.kind === 'pipeline' ? { ...value, cap, pace } : value;
}

export const keyOf = ({ key }: Entry): unknown => (key?.kind === 'literal' ? key.value : undefined);

const isOnError = (entry: Entry): boolean => keyOf(entry) === 'onError';

/** Takes `onError` out of the `with` that ends this text, if it is there. */
function splitOnError(value: Node): [rest: Node, onError?: Node] {
  if (value.kind === 'with' && value.options.some(isOnError)) {
    const options = value.options.filter((entry) => !isOnError(entry));
    return [options.length > 0 ? { ...value, options } : value.value, value.options.findLast(isOnError)?.value];
  }
  if (value.kind === 'for' && value.isArrow) {
    const [action, onError] = splitOnError(value.action);
    return [{ ...value, action }, onError];
  }
  if (!['show', 'try', 'relabel'].includes(value.kind) || !('value' in value) || !value.value) return [value];
  const [inner, onError] = splitOnError(value.value as Node);
  return [{ ...value, value: inner } as Node, onError];
}

/** A `with` after the source or after an arrow's action is read as theirs, but its `onError` is the loop's. */
export function loopOf(loop: Node<'for'>): Node {
  if (!loop.parallel) return loop;
  const [source, early] = splitOnError(loop.source);
  const [action, late] = splitOnError(loop.action);
  return { ...loop, source, action, onError: late ?? early };
}

/** The options that describe a pipeline go to it; the rest stay with the value. */
export function withOptions(value: Node, object: Node<'object'> | null): Node {
  if (value.kind === 'for' && value.parallel && object?.entries.some(isOnError)) {
    const entries = object.entries.filter((entry) => !isOnError(entry));
    const loop = { ...value, onError: object.entries.findLast(isOnError)?.value };
    return withOptions(loop, { ...object, entries });
  }
  const option = (name: string): Node | undefined => object?.entries.find((entry) => keyOf(entry) === name)?.value;
  const options =
    object?.entries.filter((entry) => !['pipeline', 'format', 'parallel', 'delay'].includes(keyOf(entry) as string)) ??
    [];
  const listed = option('pipeline');
  let result = options.length > 0 ? node('with', value, { value, options }) : value;
  if (listed?.kind === 'pipeline') result = piped(result, listed.stages);
  const pipeline = result.kind === 'with' ? result.value : result;
  if (pipeline.kind !== 'pipeline') return result;
  const { cap, pace, format } = pipeline;
  const tuned = {
    ...pipeline,
    cap: option('parallel') ?? cap,
    pace: option('delay') ?? pace,
    format: option('format') ?? format,
  };
  return result.kind === 'with' ? { ...result, value: tuned } : tuned;
}

export const streamed = (place: Place, value: Node): Node =>
  node('with', place, { value, options: [{ key: literal(place, 'stream'), value: literal(place, true) }] });

export function write(token: Token, value: Node | null, target: Node, format?: Token | null): Node {
  const fields = { value: value ?? undefined, target, format: format?.value as string | undefined };
  return node('output', token, { ...fields, isAppend: token.type === 'append' });
}

/** In `for … when [ arms ]`, an item that no arm matches is left out. */
export function filtering(place: Place, arms: Arm[]): Node {
  const last = arms.at(-1)?.pattern;
  const skip = { pattern: literal(place, true), action: node('signal', place, { signal: 'skip' }) };
  return node('when', place, { arms: last?.kind === 'marker' ? arms : [...arms, skip] });
}

export const whole = ({ at, value }: Token): ImportedName => ({ name: null, alias: String(value), at });

export function importOf([token, written, form, options]: [
  Token,
  { name: string; args: Node[] | null; at: number }[],
  Node<'import'>,
  Node<'object'> | null,
]): Node {
  // With no `from` before it, `node` is read among the types and labels.
  if (written.at(-1)?.name === 'node' && !form.via)
    return importOf([token, written.slice(0, -1), { ...form, via: 'node' }, options]);
  const words = written.map(({ name }) => name);
  const qualified = written.flatMap(({ args, ...word }) => (args ? { ...word, args } : []));
  return node('import', token, { ...form, words, qualified, options: options?.entries });
}

export const written = ({ type, value }: Token): string => (type === 'VAR' ? `@${value}` : String(value));

/** A `with` on a guard's action belongs to the action, not to its value. */
export function verdict(token: Token, value: Node | null): Node {
  if (value?.kind !== 'with') return node('verdict', token, { action: token.type, value: value ?? undefined });
  const options = node('object', value, { entries: value.options });
  return node('verdict', token, { action: token.type, value: value.value, options });
}

export function gitOption(key: Token, token: Token): Entry {
  const name = String(token.value);
  const value =
    token.type === 'NODE'
      ? (token.value as Node)
      : token.type === 'VAR'
        ? node('variable', token, { name })
        : literal(token, name);
  return { key: literal(key, String(key.value)), value };
}

export function gitFiles(token: Token, target: Node, url: Node, options: Entry[]): Node {
  const value = node('object', url, { entries: [{ key: literal(url, 'url'), value: url }, ...options] });
  return node('file', token, { form: 'git', target, value });
}

export const first = ([part]: unknown[]): unknown => part;
