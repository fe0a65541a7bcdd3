// `<path # section>`, `<path { definitions }>` and `<path as "template">`.
import { syntaxError } from '../../errors.ts';
import { type Node, node } from '../ast.ts';
import { endOfLine, matchAt, type Reader, type Scanned } from './reader.ts';
import { type Quote, STYLES, scanRange, scanTemplate } from './templates.ts';

/** In a template, angle brackets load only what looks like a path, and not a tag, a comparison or an address. */
export function isLoadInText(text: string): boolean {
  const content = /^<([^<>]*)>/.exec(text)?.[1];
  if (content === undefined || /^[\s!?=]|^\/[\w.:-]+$|^[\w:.-]+\s+[\w:-]+=|#|\s$/.test(content)) return false;
  return /[.*@]/.test(content.replace(/\\[.*@]|@@/g, ''));
}

const QUOTED_PATH = /\s*(["'])(.*?)\1/y;
const PATH_END = /\s+#|\s+\{|\s+as\s+["'`:]|>|\n|$/g;
const SELECTOR = /\s+#((?:"[^"\n]*"|(?!\s+as\s+["'`:])[^>\n])*)|\s+\{([^}]*)\}/y;
const RENAME = /\s+as\s+(?=(:::?|["'`]))/y;
const CLOSE = /[ \t]*>/y;

function scanPath(reader: Reader, start: number): Scanned {
  const { source } = reader;
  const quoted = matchAt(QUOTED_PATH, source, start);
  if (quoted) {
    const end = start + quoted[0].length;
    const style = quoted[1] === '"' ? STYLES.path : { escapes: '' };
    return { node: scanRange(reader, end - 1 - quoted[2].length, end - 1, style), end };
  }
  const end = (matchAt(PATH_END, source, start) as RegExpExecArray).index;
  const written = source.slice(start, end);
  const first = end - written.trimStart().length;
  return { node: scanRange(reader, first, first + written.trim().length, STYLES.path), end };
}

/** No definition's name holds an `@`, so an unknown variable among the selectors is a mistake and not text. */
function withStrictNames(selectors: Node): Node {
  if (selectors.kind !== 'template') return selectors;
  return { ...selectors, parts: selectors.parts.map((part) => (part.kind === 'reference' ? part.value : part)) };
}

export function scanLoad(reader: Reader, at: number, inTemplate = false): Scanned {
  const { source } = reader;
  const path = scanPath(reader, at + 1);
  const load = node('load', { at }, { path: path.node, inTemplate });
  let { end } = path;
  const selector = matchAt(SELECTOR, source, end);
  if (selector) {
    const [text, sections, definitions] = selector;
    end += text.length;
    if (sections === undefined)
      load.definitions = withStrictNames(scanRange(reader, end - 1 - definitions.length, end - 1, STYLES.path));
    else load.sections = scanRange(reader, end - sections.length, end, STYLES.path);
  }
  let value: Node = load;
  const rename = matchAt(RENAME, source, end);
  if (rename) {
    const template = scanTemplate(reader, end + rename[0].length, rename[1] as Quote);
    value = node('rename', load, { value: load, template: template.node });
    end = template.end;
  }
  const close = matchAt(CLOSE, source, end);
  if (close) return { node: value, end: end + close[0].length };
  const isComparison = /^<[\s=]/.test(source.slice(at, endOfLine(source, at)));
  throw syntaxError(isComparison ? "'<' has nothing on its left to compare" : 'this file load has no closing >', at);
}
