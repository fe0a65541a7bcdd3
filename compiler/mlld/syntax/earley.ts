// nearley's parser, which follows every reading at once. It takes the few statements that the table cannot.
import nearley from 'nearley';
import { MlldError } from '../../../vm/base/errors.ts';
import { type Derivation, mistakeAt, REDUCTIONS, type Reduction } from './derivation.ts';
import rules from './grammar.ne';
import type { Token, TokenStream } from './token-stream.ts';

class Branch {
  constructor(
    readonly reduction: Reduction,
    readonly parts: (Branch | Token)[],
  ) {}
}

/** It only notes each rule that it uses. The rule's own code runs later, and only if the whole parse needs it. */
function notingGrammar(): nearley.Grammar {
  const grammar = nearley.Grammar.fromCompiled(rules);
  for (const [at, rule] of grammar.rules.entries())
    if (!REDUCTIONS[at].isIdle) rule.postprocess = (parts) => new Branch(REDUCTIONS[at], parts);
  return grammar;
}

let grammar: nearley.Grammar | undefined;

class Parser extends nearley.Parser {
  /** nearley's own message is long, slow to build, and never shown. */
  reportError(): string {
    return '';
  }
}

/** Without recursion, as a list is as deep as it is long. */
function flatten(root: Branch | Token): Derivation {
  const steps: Derivation = [];
  for (const pending = [root]; pending.length > 0; ) {
    const part = pending.pop();
    steps.push(part instanceof Branch ? part.reduction : null);
    if (part instanceof Branch) pending.push(...part.parts);
  }
  return steps.reverse();
}

export function deriveInFull(stream: TokenStream, start: string): Derivation {
  const { tokens } = stream;
  let next = 0;
  const lexer = { next: () => tokens[next++], reset() {}, save() {} } as unknown as nearley.Lexer;
  const parser = new Parser(Object.assign(Object.create((grammar ??= notingGrammar())), { start }), { lexer });
  try {
    parser.feed('');
  } catch (error) {
    if (!(error instanceof Error && 'token' in error)) throw error;
    throw mistakeAt(stream, next - 1);
  }
  if (parser.results.length === 0) throw mistakeAt(stream, tokens.length);
  if (parser.results.length > 1) {
    throw new MlldError('INTERNAL', `the grammar has ${parser.results.length} parses at offset ${tokens[0].at}`);
  }
  return flatten(parser.results[0]);
}
