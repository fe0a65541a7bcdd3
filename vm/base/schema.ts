// The one checker of the shape of data. It finds faults, and each of its users words them.
import { type Data, type Dict, getKey, isDict } from './data.ts';

type Key = string | number;

export interface Schema<Value = unknown> {
  /** Completes "… must be". */
  readonly expected: string;
  /** Whether there is nothing to refuse or to warn of. It allocates nothing, so that it can check many rows. */
  readonly fits: (value: unknown) => value is Value;
  /** Where to look for the fault, if the value is the right kind of container. */
  readonly partsOf?: (value: unknown) => [Key, Schema][] | undefined;
  /** What a fault in this place says, beyond the usual. */
  readonly fault?: Partial<Fault>;
}

export interface Fault {
  kind: 'wrong' | 'missing' | 'unknown';
  path: Key[];
  value: unknown;
  schema: Schema;
  isWarning?: boolean;
  /** An unknown key and the known ones, for "did you mean". */
  near?: { name: string; candidates: string[] };
}

export type Schemas = Readonly<Record<string, Schema>>;

export type Checked<Of> = Of extends Schema<infer Value> ? Value : never;

/** What becomes of a key that an object's schema does not name. */
export type Unknown = 'refuse' | 'warn' | 'keep';

type ValuesOf<Of> = { [Name in keyof Of]: Checked<Of[Name]> };

type Optionals<Of> = { [Name in keyof Of]: Schema<Checked<Of[Name]> | null | undefined> };

const rule = <Value>(expected: string, fits: (value: unknown) => boolean, partsOf?: Schema['partsOf']): Schema<Value> =>
  ({ expected, fits, partsOf }) as Schema<Value>;

/** The same test in other words. Any fault inside is then a fault of the whole. */
const called = <Value>(expected: string, { fits }: Schema<Value>): Schema<Value> => rule(expected, fits);

const text = rule<string>('text', (value) => typeof value === 'string');
const isObject = isDict as Schema<Dict>['fits'];

export const is = {
  rule,
  anything: rule<Data>('any value', () => true),
  text,
  name: rule<string>('a name', (value) => typeof value === 'string' && value !== ''),
  flag: rule<boolean>('true or false', (value) => typeof value === 'boolean'),
  object: rule<Dict>('an object', isObject),
  count: rule<number>('a whole number', (value) => Number.isInteger(value) && (value as number) >= 0),
  amount: rule<number>('a number of 0 or more', (value) => Number.isFinite(value) && (value as number) >= 0),
  texts: called('a list of texts', listOf(text)),
  textsByName: called('an object whose values are text', valuesOf(text)),
  atLeast: (least: number): Schema<number> =>
    rule(`a whole number of ${least} or more`, (value) => Number.isInteger(value) && (value as number) >= least),
  oneOf: <const Value>(choices: readonly Value[], expected = choices.join(' or ')): Schema<Value> =>
    rule(expected, (value) => choices.includes(value as Value)),
  called,
  optional: <Value>({ expected, fits, partsOf }: Schema<Value>): Schema<Value | null | undefined> =>
    rule(expected, (value) => value === undefined || value === null || fits(value), partsOf),
  /** Unlike `optional`, it does not take null for a value that was left out. */
  omissible: <Value>({ expected, fits, partsOf }: Schema<Value>): Schema<Value | undefined> =>
    rule(expected, (value) => value === undefined || fits(value), partsOf),
  optionals: <Of extends Schemas>(fields: Of, wrap?: (schema: Schema) => Schema): Optionals<Of> =>
    Object.fromEntries(Object.entries(fields).map(([key, each]) => [key, (wrap ?? is.optional)(each)])) as never,
  only: (keys: readonly string[]): Schema =>
    objectOf(Object.fromEntries(keys.map((key) => [key, is.anything])), 'refuse'),
  listOf,
  valuesOf,
  objectOf,
};

function listOf<Value>(item: Schema<Value>, expected = 'a list'): Schema<Value[]> {
  const fits = (value: unknown): boolean => Array.isArray(value) && value.every(item.fits);
  return rule(expected, fits, (value) => (Array.isArray(value) ? value.map((_, at) => [at, item]) : undefined));
}

/** An object with any keys. */
function valuesOf<Value>(item: Schema<Value>): Schema<Record<string, Value>> {
  const fits = (value: unknown): boolean => {
    if (!isObject(value)) return false;
    for (const key in value) if (!item.fits(value[key]) && Object.hasOwn(value, key)) return false;
    return true;
  };
  return rule('an object', fits, (value) =>
    isObject(value) ? Object.keys(value).map((key) => [key, item]) : undefined,
  );
}

/** A field is required unless its schema fits undefined. A list of fields describes a list. */
function objectOf<Of extends Schemas | readonly Schema[]>(fields: Of, unknown: Unknown): Schema<ValuesOf<Of>> {
  const [names, schemas] = [Object.keys(fields), Object.values<Schema>(fields)];
  const holds = (Array.isArray(fields) ? Array.isArray : isObject) as typeof isObject;
  let isAllOptional: boolean | undefined;
  const fits = (value: unknown): boolean => {
    if (!holds(value)) return false;
    if ((isAllOptional ??= schemas.every(({ fits }) => fits(undefined)))) {
      for (const key in value) {
        const at = names.indexOf(key);
        if (!(at === -1 ? unknown === 'keep' : schemas[at].fits(value[key])) && Object.hasOwn(value, key)) return false;
      }
      return true;
    }
    for (let at = 0; at < names.length; at++) if (!schemas[at].fits(getKey(value, names[at]))) return false;
    if (unknown === 'keep') return true;
    for (const key in value) if (!Object.hasOwn(fields, key) && Object.hasOwn(value, key)) return false;
    return true;
  };
  const partOf = (name: string): [Key, Schema] => {
    const fault = { kind: 'unknown', isWarning: unknown === 'warn', near: { name, candidates: names } } as const;
    return [name, schemas[names.indexOf(name)] ?? { ...rule('left out', () => unknown === 'keep'), fault }];
  };
  return rule(Array.isArray(fields) ? 'a list' : 'an object', fits, (value) =>
    holds(value) ? [...new Set([...Object.keys(value), ...names])].map(partOf) : undefined,
  );
}

/** In the order of the data, then what it lacks. Each is found only when it is asked for. */
export function* faultsOf(schema: Schema, value: unknown, path: Key[] = []): Generator<Fault> {
  if (schema.fits(value)) return;
  const parts = schema.partsOf?.(value);
  if (!parts) yield { kind: value === undefined ? 'missing' : 'wrong', path, value, schema, ...schema.fault };
  else for (const [key, part] of parts) yield* faultsOf(part, getKey(value as Dict, `${key}`), [...path, key]);
}

/** Throws the `refusal` of the first fault that is more than a warning. */
export function checked<Value>(
  schema: Schema<Value>,
  value: unknown,
  refusal: (fault: Fault) => Error,
  warn?: (fault: Fault) => void,
): Value {
  if (schema.fits(value)) return value;
  for (const fault of faultsOf(schema, value)) {
    if (!fault.isWarning) throw refusal(fault);
    warn?.(fault);
  }
  return value as Value;
}

export const pathText = (path: Key[]): string =>
  path.map((key, at) => (typeof key === 'number' ? `[${key}]` : at > 0 ? `.${key}` : key)).join('');

export const mustBe = ({ path, schema }: Fault): string => `${pathText(path)} must be ${schema.expected}`;

/** An object with at least these keys, or a list with at least these items. */
export const having = (fields: Schemas | Schema[]): Schema => is.objectOf(fields, 'keep');
