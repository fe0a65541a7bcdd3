// Reads YAML 1.1 into a tree that keeps the order of keys and where each was written.
import { type Document, isAlias, isMap, isScalar, isSeq, type Node, parseDocument, type Scalar } from 'yaml';
import { syntaxError } from '../errors.ts';
import { MAX_NESTING, MAX_SOURCE_LENGTH } from '../limits.ts';

/** A number that a JavaScript number would print differently: a whole float, or a very large integer. */
export class Numeral {
  constructor(readonly text: string) {}
}

export type Yaml = null | boolean | number | string | Numeral | Yaml[] | Mapping;

interface Span {
  keyAt: number;
  at: number;
  /** Where the value ends, if it is an unquoted scalar. */
  plainEnd?: number;
}

export class Mapping extends Map<string, Yaml> {
  readonly spans = new Map<string, Span>();

  constructor(readonly at = 0) {
    super();
  }

  keyAt(key: string): number {
    return this.spans.get(key)?.keyAt ?? this.at;
  }

  valueAt(key: string): number {
    return this.spans.get(key)?.at ?? this.at;
  }
}

/** Aliases of aliases can make a few lines stand for billions of values. */
const MAX_VALUES = 1_000_000;

const TOO_DEEP = `The YAML is nested more than ${MAX_NESTING} deep`;

const NULL = /^(?:~|null|Null|NULL|)$/;
const TRUE = /^(?:yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(?:no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const INTEGER = /^([-+]?)(0|[1-9][\d_]*|0[0-7][0-7_]*|0b[01][01_]*|0x[\da-fA-F][\da-fA-F_]*)$/;
const FLOAT = /^(?:[-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)(?:[eE][-+]\d+)?$/;

/** The library's own 1.1 schema would make booleans of `y` and `n`, and dates of dates. */
function resolvePlain(text: string): Yaml {
  if (NULL.test(text)) return null;
  if (TRUE.test(text) || FALSE.test(text)) return TRUE.test(text);
  const [, sign, digits] = INTEGER.exec(text) ?? [];
  if (digits) {
    const integer = BigInt(digits.replaceAll('_', '').replace(/^0(?=\d)/, '0o')) * (sign === '-' ? -1n : 1n);
    return Number.isSafeInteger(Number(integer)) ? Number(integer) : new Numeral(String(integer));
  }
  const float = FLOAT.test(text) ? Number(text.replaceAll('_', '')) : Number.NaN;
  if (!Number.isFinite(float)) return text;
  return Number.isSafeInteger(float) ? new Numeral(`${float}.0`) : float;
}

const isPlain = (node: unknown): node is Scalar => isScalar(node) && node.type === 'PLAIN';

const startOf = (node: unknown): number | undefined => (node as Node | null)?.range?.[0];

class Reader {
  private values = 0;
  /** The library searches the whole document for an anchor, each time that it is asked. */
  private readonly targets = new Map<unknown, unknown>();

  constructor(private readonly document: Document) {}

  read(node: unknown, depth: number): Yaml {
    const at = startOf(node) ?? 0;
    if (++this.values > MAX_VALUES) throw syntaxError(`The YAML has more than ${MAX_VALUES} values`, at);
    if (depth > MAX_NESTING) throw syntaxError(TOO_DEEP, at);
    if (isAlias(node)) {
      const target = this.targets.get(node) ?? node.resolve(this.document);
      this.targets.set(node, target);
      if (!target) throw syntaxError(`There is no anchor &${node.source} before this alias`, at);
      return this.read(target, depth + 1);
    }
    if (isSeq(node)) return node.items.map((item) => this.read(item, depth + 1));
    if (isScalar(node)) {
      const text = String(node.value ?? '');
      return (node.tag ? /:(?:int|float|bool|null)$/.test(node.tag) : isPlain(node)) ? resolvePlain(text) : text;
    }
    if (!isMap(node)) return null;
    const mapping = new Mapping(at);
    for (const { key, value } of node.items) {
      const keyAt = startOf(key) ?? at;
      if (!isScalar(key)) {
        throw syntaxError('A key must be text', keyAt, 'A value that begins with {{ needs quotes around it.');
      }
      const name = String(key.value ?? '');
      const read = this.read(value, depth + 1);
      if (name === '<<' && isPlain(key)) {
        merge(mapping, read, keyAt);
        continue;
      }
      mapping.set(name, read);
      mapping.spans.set(name, {
        keyAt,
        at: startOf(value) ?? keyAt,
        plainEnd: isPlain(value) ? value.range?.[1] : undefined,
      });
    }
    return mapping;
  }
}

function merge(mapping: Mapping, sources: Yaml, at: number): void {
  for (const source of [sources].flat()) {
    if (!(source instanceof Mapping)) throw syntaxError('<< merges a mapping, or a list of mappings', at);
    for (const [key, value] of source) {
      if (mapping.has(key)) continue;
      mapping.set(key, value);
      mapping.spans.set(key, source.spans.get(key) as Span);
    }
  }
}

/** The causes that the parser's own words do not name. */
function hintAt(text: string, offset: number): string | undefined {
  const [line] = text.slice(text.lastIndexOf('\n', offset - 1) + 1).split('\n', 1);
  if (line.includes('\u00a0')) return 'This line has a no-break space. Type an ordinary one.';
  if (line.startsWith('```')) return 'Remove the ``` lines.';
  return /: +\{\{/.test(line) ? 'Put quotes around a value that begins with {{.' : undefined;
}

/** Throws a syntax error unless the text is one YAML mapping. `what` names it in that error. */
export function readMapping(text: string, what: string): Mapping {
  if (text.length > MAX_SOURCE_LENGTH)
    throw syntaxError(`This file has ${text.length} characters, and the limit is ${MAX_SOURCE_LENGTH}`, 0);
  const document = parseDocument(text, { schema: 'failsafe', prettyErrors: false });
  const [error] = document.errors;
  if (error?.code === 'MULTIPLE_DOCS') throw syntaxError(`${what} is one YAML document`, error.pos[0]);
  if (error?.code === 'RESOURCE_EXHAUSTION') throw syntaxError(TOO_DEEP, error.pos[0]);
  if (error) throw syntaxError(`Invalid YAML: ${error.message}`, error.pos[0], hintAt(text, error.pos[0]));
  const root = new Reader(document).read(document.contents, 0);
  if (root instanceof Mapping) return root;
  throw syntaxError(`${what} is a YAML mapping of keys to values`, startOf(document.contents) ?? 0);
}

export function jsonOf(value: Yaml): string {
  if (value instanceof Numeral) return value.text;
  if (Array.isArray(value)) return `[${value.map(jsonOf).join(',')}]`;
  if (!(value instanceof Mapping)) return JSON.stringify(value);
  return `{${Array.from(value, ([key, item]) => `${JSON.stringify(key)}:${jsonOf(item)}`).join(',')}}`;
}
