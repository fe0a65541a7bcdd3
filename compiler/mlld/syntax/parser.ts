// Runs the grammar over one statement's tokens. Each statement gets a parser of its own, which is faster and smaller.
import nearley from 'nearley';
import { MlldError } from '../../../vm/errors.ts';
import { isSyntaxError } from '../../errors.ts';
import type { Node } from '../ast.ts';
import rules from './grammar.ne';
import { Lookahead } from './lookahead.ts';
import { unexpectedToken } from './mistakes.ts';
import type { Reader, Scanned, Suffix } from './reader.ts';
import { checkDepth } from './size.ts';
import type { Token, TokenStream } from './token-stream.ts';
import { type Extent, tokenize } from './tokenizer.ts';

const grammar = nearley.Grammar.fromCompiled(rules);
const lookahead = new Lookahead(grammar);

class Parser extends nearley.Parser {
  /** nearley's own message is long, slow to build, and never shown. */
  reportError(): string {
    return '';
  }
}

function parse<Result>(stream: TokenStream, start: string): Scanned<Result> {
  const { tokens } = stream;
  let next = 0;
  const view = Object.assign(Object.create(grammar), { start, byName: lookahead.rulesBefore(tokens[0]?.type) });
  const lexer = {
    next(): Token | undefined {
      view.byName = lookahead.rulesBefore(tokens[next + 1]?.type);
      return tokens[next++];
    },
    reset() {},
    save() {},
  };
  const parser = new Parser(view, { lexer: lexer as unknown as nearley.Lexer });
  try {
    parser.feed('');
  } catch (error) {
    if (isSyntaxError(error) || !(error instanceof Error && 'token' in error)) throw error;
    throw unexpectedToken(stream, next - 1);
  }
  if (parser.results.length === 0) throw stream.unclosed ?? unexpectedToken(stream, tokens.length);
  if (parser.results.length > 1) {
    throw new MlldError('INTERNAL', `the grammar has ${parser.results.length} parses at offset ${tokens[0].at}`);
  }
  return { node: parser.results[0], end: stream.at };
}

export class SourceReader implements Reader {
  readonly appended = new Set<string>();
  depth = 0;
  tokens = 0;

  constructor(readonly source: string) {}

  parseStatement(at: number, extent: Extent): Scanned {
    const { node, end } = parse<Node>(tokenize(this, at, extent), 'Statement');
    return { node: checkDepth(node, end - at), end };
  }

  /** The text at `at` is no statement. A reader that recovers gives the offset to go on from. */
  giveUp(error: MlldError, _at: number): number {
    throw error;
  }

  parseSuffix(at: number): Scanned<Suffix> {
    return parse(tokenize(this, at, 'brackets'), 'TemplateSuffix');
  }

  parseLine(at: number): Scanned {
    return parse(tokenize(this, at, 'line'), 'Value');
  }
}
