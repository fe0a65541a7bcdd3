// Reads the statements of one source: tokens first, and then the tree that the grammar makes of them.
import type { MlldError } from '../../../vm/base/errors.ts';
import { isSyntaxError } from '../../errors.ts';
import type { Node } from '../ast.ts';
import { type Derivation, deriveByTable, follow } from './derivation.ts';
import { deriveInFull } from './earley.ts';
import { missingValue } from './mistakes.ts';
import type { Reader, Scanned, Suffix } from './reader.ts';
import { checkDepth } from './size.ts';
import type { TokenStream } from './token-stream.ts';
import { type Extent, tokenize } from './tokenizer.ts';

export class SourceReader implements Reader {
  readonly appended = new Set<string>();
  /** Where the line of each top-level statement begins, after the start of the file. */
  readonly starts = [0];
  depth = 0;
  tokens = 0;

  constructor(readonly source: string) {}

  parseStatement(at: number, extent: Extent): Scanned {
    try {
      const { node, end } = this.parse<Node>(tokenize(this, at, extent), 'Statement');
      return { node: checkDepth(node, end - at), end };
    } catch (error) {
      throw (isSyntaxError(error) && missingValue(this.source, at, error)) || error;
    }
  }

  /** The text at `at` is no statement. A reader that recovers gives the offset to go on from. */
  giveUp(error: MlldError, _at: number): number {
    throw error;
  }

  parseSuffix(at: number, isInText: boolean): Scanned<Suffix> {
    return this.parse(tokenize(this, at, 'brackets', isInText), 'TemplateSuffix');
  }

  parseObject(at: number): Scanned<Node<'object'>> {
    return this.parse(tokenize(this, at, 'brackets'), 'Braces');
  }

  parseLine(at: number): Scanned {
    return this.parse(tokenize(this, at, 'line'), 'Value');
  }

  protected derive(stream: TokenStream, start: string): Derivation {
    return deriveByTable(stream, start) ?? deriveInFull(stream, start);
  }

  private parse<Result>(stream: TokenStream, start: string): Scanned<Result> {
    return { node: follow(this.derive(stream, start), stream.tokens) as Result, end: stream.at };
  }
}
