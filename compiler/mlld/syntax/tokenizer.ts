// The token layer: turns one statement into tokens whose grammar has exactly one parse.
import { MILLISECONDS_IN } from '../../../vm/bytecode/operands.ts';
import { syntaxError } from '../../errors.ts';
import { literal, node, numeral } from '../ast.ts';
import { scanCommand } from './commands.ts';
import { type Lexeme, lexemeAt } from './lexer.ts';
import { scanMark } from './marks.ts';
import { foreignComment, unclosed, unknownCharacter } from './mistakes.ts';
import { matchAt, type Reader } from './reader.ts';
import { type Quote, scanTemplate } from './templates.ts';
import { TokenStream } from './token-stream.ts';
import { scanPackageName, scanWord } from './words.ts';

/** A line that ends in one of these cannot be complete. */
const UNFINISHED = new Set('OPERATOR = += => | || ? : , ; BLOCK ARMS in with'.split(' '));

const BLANK = /(?:\s|(?:>>|<<).*)*/y;
const BLANK_IN_BRACKETS = /(?:\s|(?:>>|<<|#).*)*/y;
const STAGE = String.raw`(?:@[A-Za-z_]|\{|\||(?:cmd|js|node|sh|py|show|log|output|append|while|stream)\b)`;
const CONTINUATION = new RegExp(
  String.raw`\|\|?\s*${STAGE}(?!.*\|[ \t]*$)|else\s*(?:\[|if\s)|using\s+(?:creds:|auth:|@)|with\s*\{|=>\s*\|`,
  'my',
);
/** At the margin, `=> word` is the script's own result. */
const RESULT_RECORD = /=>[ \t]*record[ \t]+[@(]|(?<=[ \t])=>[ \t]*[A-Za-z_][\w-]*[ \t]*(?:$|with\b)/my;
/** These could also begin a line of prose. */
const WEAK_CONTINUATION = /&&|\|\||\?|\.[A-Za-z_]/y;
const FOREIGN_COMMENT = /\/[/*]/y;
const WORD_OR_NAME = /[\w@]/y;
const BODY = /\[|=>/y;
const CLOSES_ITEM = /[\],]/y;
const REFERENCE_PATH = /@[\w-]+[/@.][^\s]*/y;
const FEEDS_COMMAND = /\s*\|\s*(?:cmd\b|\{)/y;
const QUOTED = /"((?:\\.|[^"\\\n])*)"/y;

function goesOnAt(stream: TokenStream, next: number, isProseAround: boolean): boolean {
  const { source, frame, last } = stream;
  const { kind, opener } = stream.bracket;
  if (kind !== 'statement' && kind !== 'block' && kind !== 'arms' && kind !== 'undecided') return true;
  if (next < source.length && (last === opener || UNFINISHED.has(last?.type ?? ''))) return true;
  if (frame.kind === 'header' && matchAt(BODY, source, next)) return true;
  if (kind === 'arms' && source.startsWith('=>', next)) return true;
  if (kind === 'undecided' && matchAt(CLOSES_ITEM, source, next)) return true;
  if (matchAt(CONTINUATION, source, next)) return true;
  if (kind === 'statement' && frame.keyword === 'exe' && matchAt(RESULT_RECORD, source, next)) return true;
  if (kind === 'statement' && isProseAround && !/^\n[ \t]+$/.test(source.slice(stream.at, next))) return false;
  if (source[next] === ':' && source[next + 1] !== ':') return frame.openTernaries > 0;
  return matchAt(WEAK_CONTINUATION, source, next) !== null;
}

/** Gives false if the line end finishes the statement. */
function scanLineEnd(stream: TokenStream, isProseAround: boolean): boolean {
  const isOutermost = stream.bracket.kind === 'statement';
  const next =
    stream.at + (matchAt(isOutermost ? BLANK : BLANK_IN_BRACKETS, stream.source, stream.at) as string[])[0].length;
  if (!goesOnAt(stream, next, isProseAround)) {
    if (isOutermost) return false;
    while (stream.frame.kind === 'header') stream.close();
    stream.endItem();
    stream.decide('block');
    stream.emit(';', 0);
  }
  stream.at = next;
  return true;
}

function scanVariable(stream: TokenStream, { text, at }: Lexeme): void {
  const { frame, source, last } = stream;
  const path = frame.isPlain && frame.kind === 'statement' && matchAt(REFERENCE_PATH, source, at)?.[0];
  if (path) stream.emit('REFERENCE', path.length, path);
  else if (last?.type === 'VAR' && stream.touchesLast) {
    const suffix = node('variable', { at }, { name: text.slice(1) });
    stream.tokens.pop();
    stream.at = last.at;
    stream.emitNode({ node: node('composed', last, { prefix: String(last.value), suffix }), end: at + text.length });
  } else stream.emit('VAR', text.length, text.slice(1));
}

function scanQuoted(stream: TokenStream, quote: Quote): void {
  const { reader, source, at } = stream;
  const quoted = stream.last?.type === 'run' && matchAt(QUOTED, source, at);
  if (!quoted || matchAt(FEEDS_COMMAND, source, at + quoted[0].length)) {
    stream.emitNode(scanTemplate(reader, at, quote));
    // Text straight after the closing mark shows that mark to be the opener of a later template.
    if (matchAt(WORD_OR_NAME, source, stream.at) && source.slice(at, stream.at).includes('\n')) {
      throw syntaxError(`this ${quote === '`' ? 'template' : 'string'} is never closed`, at, `Close it with ${quote}`);
    }
    return;
  }
  // `run "…"` is a command, in which an escaped quote is a quote.
  const unescaped = `${source.slice(0, at + 1)}${quoted[1].replaceAll('\\"', '"')}\0`;
  const command = scanCommand(Object.assign(Object.create(reader), { source: unescaped }), at, true, '\0');
  stream.emitNode({ node: command.node, end: at + quoted[0].length });
}

function scanLexeme(stream: TokenStream, lexeme: Lexeme): void {
  const { type, text, at } = lexeme;
  if (type === 'space') stream.at += text.length;
  else if (stream.frame.isPlain && scanPackageName(stream)) return;
  else if (type === 'comment' && (text[0] !== '#' || !stream.touchesLast)) stream.at += text.length;
  else if (type === 'variable') scanVariable(stream, lexeme);
  else if (type === 'field') stream.emit('FIELD', text.length, text.slice(1));
  else if (type === 'word') scanWord(stream, text);
  else if (text === '/' && matchAt(FOREIGN_COMMENT, stream.source, at)) throw foreignComment(at);
  else if (type === 'mark') scanMark(stream, text);
  else if (type === 'number') {
    const amount = Number.parseFloat(text);
    if (!Number.isFinite(amount)) throw syntaxError('this number is too large', at);
    const unit = /[a-z]+$/.exec(text)?.[0];
    stream.emitNode({
      node: unit ? literal(lexeme, amount * MILLISECONDS_IN[unit]) : numeral(lexeme, text),
      end: at + text.length,
    });
  } else if (text === '"' || text === "'" || text === '`') scanQuoted(stream, text);
  else if (stream.isInText && stream.source.startsWith('\\"', at))
    stream.emitNode(scanTemplate(stream.reader, at, '\\"'));
  else throw unknownCharacter(stream.source, at);
}

export type Extent = 'statement' | 'statementInProse' | 'line' | 'brackets';

/** Tokenizes from `at` to the end of the statement, of the line, or of the brackets that open there. */
export function tokenize(reader: Reader, at: number, extent: Extent, isInText = false): TokenStream {
  const stream = new TokenStream(reader, at, isInText);
  // The brackets belong to the reference before them.
  if (extent === 'brackets') stream.emit('VAR', 0, '');
  for (let lexeme = lexemeAt(reader.source, at); lexeme; lexeme = lexemeAt(reader.source, stream.at)) {
    stream.at = lexeme.at;
    if (lexeme.type !== 'newline') scanLexeme(stream, lexeme);
    else if (extent === 'line' && stream.bracket.kind === 'statement') break;
    else if (!scanLineEnd(stream, extent === 'statementInProse')) break;
    if (extent === 'brackets' && stream.frames.length === 1) break;
  }
  if (stream.bracket.kind !== 'statement') stream.unclosed = unclosed(stream.bracket.opener);
  stream.closeActions();
  reader.depth -= stream.frames.length;
  return stream;
}
