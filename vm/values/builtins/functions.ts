// Builtin functions and transformers. The caller joins the labels of the arguments into the result.

import { type Data, type Dict, isContainer, isDict, typeOf } from '../../base/data.ts';
import { onFirstUse } from '../../base/libraries.ts';
import { writable } from '../../base/size.ts';
import { describeSource } from '../metadata.ts';
import { counted, displayOf, indentedJson, parseIfContainer, textOf } from '../text.ts';
import { Callable, dataOf, type Origin, type Value, Wrapper } from '../value.ts';
import { parseCsv, parseJson, parseLooseJson, parseYaml } from './parsers.ts';

const writers = onFirstUse(() => import('./writers.ts'));

const markdown = onFirstUse(() => import('./markdown.ts'));

export class Builtin extends Callable {
  readonly params = ['input'];

  constructor(
    readonly name: string,
    readonly apply: (input: Value, option?: Value) => Value,
    override readonly members?: Dict,
  ) {
    super();
  }
}

const PARSED: Origin = { render: indentedJson };

function parsed(data: Data): Value {
  if (data === null) return new Wrapper(null, 'null');
  return isContainer(data) ? new Wrapper(data, undefined, PARSED) : data;
}

type Parse = (text: string, what: string) => Data;

function parseInput(input: Value, format: string, parse: Parse): Data {
  const file = typeof input === 'object' && describeSource(input);
  return parse(textOf(input), `${format} parsing failed${file ? ` in ${file}` : ''}`);
}

const parser = (name: string, format: string, parse: Parse): Builtin =>
  new Builtin(name, (input) => parsed(parseInput(input, format, parse)));

/** Data that is already structured has nothing left to parse. */
const jsonParser = (name: string, format: string, parse: Parse, members?: Dict): Builtin =>
  new Builtin(
    name,
    (input) => parsed(isContainer(dataOf(input)) ? dataOf(input) : parseInput(input, format, parse)),
    members,
  );

const onText = (name: string, change: (text: string) => string): Builtin =>
  new Builtin(name, (input) => parseIfContainer(change(textOf(input))));

const structured = (input: Value): Data => {
  const data = dataOf(input);
  return typeof data === 'string' ? dataOf(parseIfContainer(data)) : data;
};

function nonEmptyLines(text: string): string[] {
  return text
    .split(/[\r\n]/)
    .map((line) => line.trim())
    .filter((line) => line !== '');
}

function sorted(input: Value): Value {
  const data = structured(input);
  const byText = ([a]: [string, Data], [b]: [string, Data]): number => Number(a > b) - Number(a < b);
  if (isDict(data)) return Object.fromEntries(Object.entries(data).sort(byText));
  if (!Array.isArray(data))
    return textOf(input)
      .replace(/\r?\n$/, '')
      .split(/\r?\n/)
      .sort()
      .join('\n');
  const pairs = data.map((item): [string, Data] => [textOf(item), item]);
  return pairs.sort(byText).map(([, item]) => item);
}

function typeInfo(input: Value): string {
  const data = dataOf(input);
  if (Array.isArray(data)) return `array (${counted(data.length, 'item')})`;
  if (isDict(data)) return `object (${counted(Object.keys(data).length, 'property', 'properties')})`;
  return typeof data === 'string' ? 'simple-text' : typeOf(data);
}

const prose = onFirstUse(() => import('./json-in-prose.ts'));
const typed = onFirstUse(() => import('./typed-reply.ts'));

const PARSERS: Dict = {
  loose: jsonParser('parse.loose', 'JSON', parseLooseJson),
  strict: jsonParser('parse.strict', 'Strict JSON', parseJson),
  llm: jsonParser('parse.llm', 'JSON', (text, what) => prose().parseJsonInProse(text, what)),
  typed: new Builtin('parse.typed', (input, shape) => parsed(typed().parseTyped(input, shape))),
  fromlist: parser('parse.fromlist', 'List', nonEmptyLines),
  csv: parser('parse.csv', 'CSV', (text, what) => parseCsv(text, true, what)),
  yaml: parser('parse.yaml', 'YAML', parseYaml),
};

const keep = (input: Value): Value => Wrapper.withOrigin(input, { kept: true });

const FUNCTIONS = [
  jsonParser('parse', 'JSON', parseLooseJson, PARSERS),
  jsonParser('json', 'JSON', parseLooseJson, PARSERS),
  onText('upper', (text) => text.toUpperCase()),
  onText('lower', (text) => text.toLowerCase()),
  onText('trim', (text) => text.trim()),
  new Builtin('md', (input) => markdown().formatMarkdown(displayOf(input))),
  new Builtin('pretty', (input) => (isContainer(structured(input)) ? parsed(structured(input)) : input)),
  new Builtin('sort', sorted),
  new Builtin('csv', (input) => writers().toCsv(writable(structured(input)), writers().asSpreadsheetText), {
    raw: new Builtin('csv.raw', (input) => writers().toCsv(writable(structured(input)), (text) => text)),
  }),
  new Builtin('xml', (input) => writers().toXml(writable(structured(input), 2))),
  new Builtin('typeof', typeOf),
  new Builtin('typeInfo', typeInfo),
  new Builtin('keep', keep),
  new Builtin('keepStructured', keep),
];

export const BUILTIN_NAMES: readonly string[] = FUNCTIONS.map(({ name }) => name);

export const BUILTINS: ReadonlyMap<string, Builtin> = new Map(
  FUNCTIONS.flatMap((builtin) => [[builtin.name, builtin] as const, [builtin.name.toUpperCase(), builtin] as const]),
);
