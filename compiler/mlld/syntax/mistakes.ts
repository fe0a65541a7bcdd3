// Says what is wrong with text that does not parse, in the terms of whoever most likely wrote it.
import type { MlldError } from '../../../vm/errors.ts';
import { syntaxError } from '../../errors.ts';
import { endOfLine } from './reader.ts';
import type { Token, TokenStream } from './token-stream.ts';

const COMMENT_HINT = 'Did you mean >>? mlld uses >> and << for line comments.';

const BRACKETS: Readonly<Record<string, [what: string, close: string]>> = {
  BLOCK: ['block', ']'],
  ARMS: ['list of arms', ']'],
  '{': ['object', '}'],
  '(': ['parenthesis', ')'],
  ARGS: ['argument list', ')'],
  CAP: ['parenthesis', ')'],
};

export function unclosed({ type, at }: Token): MlldError {
  const [what, close] = BRACKETS[type] ?? ['bracket', ']'];
  return syntaxError(`this ${what} is never closed`, at, `Close it with ${close}`);
}

export function unknownCharacter(source: string, at: number): MlldError {
  const char = String.fromCodePoint(source.codePointAt(at) as number);
  const hints: Record<string, string> = {
    $: 'Variables begin with @, and a template is `Hello @name`.',
    '@': 'A name must follow the @ directly.',
    '&': 'Write && for "and".',
    '.': 'A field name must follow the dot directly. A number needs a digit before its dot.',
    '“': 'Use straight quotes.',
    '‘': 'Use straight quotes.',
  };
  return syntaxError(`unexpected character '${char}'`, at, hints[char]);
}

const LINE_MISTAKES: [pattern: RegExp, message: string, hint: string][] = [
  [/^(?:\/\/|\/\*|--|;;|#|<!--)/, 'this is not a comment in mlld', COMMENT_HINT],
  [/^let\b/, "'let' is for block-scoped variables", "At file level, use 'var'."],
  [/^const\b/, "mlld has no 'const'", 'Write: var @name = value'],
  [/^(?:async\s+)?(?:function|def)\b/, "functions are declared with 'exe'", 'Write: exe @name(a, b) = …'],
  [/^(?:console\.log|print|echo)\b/, "printing is done with 'show'", 'Write: show `Hello @name`'],
  [/^return\b/, "mlld has no 'return'", 'Write: => value'],
  [/^@[\w-]+\s*\+=/, '+= can only be used inside a block', 'Put it in a for, if or function block.'],
  [
    /^@[\w-]+\s*=[^=]/,
    'a name cannot be assigned again',
    'Declare a new one with var @name = value, or use += in a block.',
  ],
  [/^else\b/, "this 'else' has no 'if' before it", 'Write: if @test [ … ] else [ … ]'],
  [/^\]/, 'this ] closes nothing', 'Remove it, or check the brackets above.'],
];

/** A line of a strict file that is not a statement. */
export function notAStatement(source: string, at: number, keywords: ReadonlySet<string>): MlldError {
  const line = source.slice(at, endOfLine(source, at));
  const [, message, hint] =
    LINE_MISTAKES.find(([pattern]) => pattern.test(line) || pattern.test(line.replace(/^\/(?=\w)/, ''))) ?? [];
  if (message) return syntaxError(message, at, hint);
  const error = syntaxError('Text content not allowed in strict mode (.mld). Use .mld.md for prose.', at);
  const word = /^\/?([a-z]+) +[@"`]/i.exec(line)?.[1];
  if (word) error.details.near = { name: word, candidates: [...keywords] };
  return error;
}

interface Situation {
  /** The token that does not fit, or none at the end of the statement, and the two before it. */
  token?: Token;
  before?: Token;
  earlier?: Token;
  /** The source from that token on, and its line up to the token. */
  rest: string;
  lineBefore: string;
  /** The innermost bracket open there. */
  inside?: Token;
}

type Diagnosis = [message: string, hint?: string];

const startsValue = (token?: Token): boolean => ['NODE', 'VAR', 'WORD'].includes(token?.type ?? '');

const RULES: ((situation: Situation) => Diagnosis | false | undefined)[] = [
  ({ rest, lineBefore }) =>
    (/^\/[/*]/.test(rest) || (rest[0] === '/' && lineBefore.endsWith('/'))) && [
      'this is not a comment in mlld',
      COMMENT_HINT,
    ],
  ({ rest }) => /^\/[a-z]+\s/.test(rest) && ['only a top-level statement takes a leading /', 'Remove the slash.'],
  ({ rest, lineBefore }) => rest[0] === '=' && /[=!]=$/.test(lineBefore) && ['mlld has no === or !==', 'Use == and !='],
  ({ token, lineBefore }) => {
    const [, keyword, name] = /\b(var|let|exe|for)\s+\(?([\w-]+)\s*(?:\([^)]*\)?)?\s*$/.exec(lineBefore) ?? [];
    const missing =
      keyword && name !== 'parallel'
        ? name
        : token?.type === 'WORD' && /\b(?:let|for)\s+$/.test(lineBefore) && token.value;
    return Boolean(missing) && [`the name '${missing}' needs an @`, `Write @${missing}`];
  },
  ({ token, inside, before }) =>
    inside?.type === 'ARMS' &&
    (before === inside || before?.type === ';') &&
    /^[a-z]+$|^RETURN$/.test(token?.type ?? '') && [
      'when … [ is ambiguous: it opens a list of `condition => action` arms, not a block',
      'For a block, write `if @test [ … ]` or `when @test => [ … ]`.',
    ],
  ({ token, inside }) =>
    inside?.type === 'ARMS' &&
    [';', ']'].includes(token?.type ?? '') && ['this arm has no =>', 'Write: condition => action'],
  ({ token, inside }) =>
    token?.type === ',' &&
    (inside?.type === 'BLOCK' || inside?.type === 'ARMS') && [
      'statements are not separated by commas',
      'Use a new line or a semicolon.',
    ],
  ({ token, lineBefore }) =>
    token?.type === '{' &&
    /^\s*\/?(?:\]\s*)?(?:if|for|when|loop|else)\b/.test(lineBefore) && [
      'blocks use square brackets',
      'Write: if @test [ … ]',
    ],
  ({ token, lineBefore }) =>
    token?.type === '+=' &&
    /\bvar\s/.test(lineBefore) && ['+= is not valid in a var', 'Use `@name += value` inside a block.'],
  ({ token, before }) =>
    token?.type === '+=' &&
    (before?.type === 'FIELD' || before?.type === ']') && [
      '+= changes a variable, not a field or an item',
      'Merge instead: @object += { field: value }',
    ],
  ({ token, before, earlier }) =>
    token?.type === '=' &&
    before?.type === 'VAR' &&
    ['if', 'when'].includes(earlier?.type ?? '') && ["'=' does not compare", 'Use =='],
  ({ token, before }) =>
    token?.type === '=' &&
    ['VAR', 'FIELD'].includes(before?.type ?? '') && [
      'a name cannot be assigned again',
      'Use `let @name = value` for a new one, or += to add to it.',
    ],
  ({ token, lineBefore }) =>
    (token?.type === 'OPTIONAL' || token?.type === '=') &&
    /\bexe\s[^=]*\([^)]*$/.test(lineBefore) && [
      'parameters have no optional marks or defaults',
      'Every parameter is optional. In the body, write: @name ?? "default"',
    ],
  ({ token, lineBefore }) =>
    token?.type === '=>' &&
    /\.(?:map|filter|forEach|find|reduce|some|every)\(/.test(lineBefore) && [
      'mlld has no arrow functions, and arrays have no .map or .filter',
      'Write: for @item in @items when @item.ok => @item.name',
    ],
  ({ before, earlier, inside }) =>
    inside?.type === '{' &&
    earlier === inside &&
    before?.type === 'WORD' && [
      'this is neither an object nor a command',
      'Use cmd { … } for a command, or { key: value } for an object.',
    ],
  ({ token, earlier }) =>
    startsValue(token) &&
    earlier?.type === 'show' && [
      'show accepts only a single argument',
      'Combine values with a template: show `@first @second`',
    ],
  ({ before }) => before?.type === 'WORD' && before.value === 'return' && ["mlld has no 'return'", 'Write: => value'],
  ({ before }) =>
    before?.type === 'WORD' && before.value === 'const' && ["mlld has no 'const'", 'Write: let @name = value'],
  ({ token }) =>
    token?.type === 'WORD' &&
    ['and', 'or', 'of'].includes(String(token.value)) && [
      `unexpected '${token.value}'`,
      `Use ${{ and: '&&', or: '||', of: 'in' }[String(token.value)]}`,
    ],
  ({ token, inside }) =>
    startsValue(token) && ['[', '{', 'ARGS'].includes(inside?.type ?? '') && ['a comma is missing before this'],
];

const OPENERS = ['BLOCK', 'ARMS', 'INDEX', 'STAGES', '[', '{', '(', 'ARGS', 'CAP'];

function innermostBracket(tokens: Token[]): Token | undefined {
  const open: Token[] = [];
  for (const token of tokens) {
    if (OPENERS.includes(token.type)) open.push(token);
    else if ([']', ')', '}'].includes(token.type)) open.pop();
  }
  return open.at(-1);
}

function whatIsMissing({ before, lineBefore }: Situation, source: string): Diagnosis {
  const keyword = /^\s*\/?(\w+)/.exec(lineBefore)?.[1] ?? '';
  const forms: Record<string, string> = {
    var: 'var @name = value',
    exe: 'exe @name(a, b) = body',
    if: 'if @test [ … ]',
    for: 'for @item in @items => action',
    when: 'when @test => action',
    loop: 'loop(10) [ … ]',
    import: 'import { @name } from "./file.mld"',
    output: 'output @value to "file.txt"',
    append: 'append @value to "file.jsonl"',
  };
  const last = before && source.slice(before.at, before.end).split('\n')[0].slice(0, 30);
  return [
    `the statement is not complete${last ? ` after '${last}'` : ''}`,
    Object.hasOwn(forms, keyword) ? `The form is: ${forms[keyword]}` : undefined,
  ];
}

/** The token at `index` does not fit the grammar, or the tokens ran out. */
export function unexpectedToken({ tokens, source, at: end, unclosed: neverClosed }: TokenStream, index: number): Error {
  const token: Token | undefined = tokens[index];
  const at = token?.at ?? tokens.at(-1)?.end ?? end;
  const inside = innermostBracket(tokens.slice(0, index));
  const lineBefore = source.slice(source.lastIndexOf('\n', at - 1) + 1, at);
  // A line that starts in column one has most likely left a bracket behind.
  if (neverClosed && inside && (lineBefore.trim() === '' || token === undefined)) return neverClosed;
  const situation = {
    token,
    before: tokens[index - 1],
    earlier: tokens[index - 2],
    rest: source.slice(at, at + 40),
    lineBefore,
    inside,
  };
  for (const rule of RULES) {
    const diagnosis = rule(situation);
    if (diagnosis) return syntaxError(diagnosis[0], at, diagnosis[1]);
  }
  const [message, hint] = whatIsMissing(situation, source);
  if (!token || token.end === token.at) return syntaxError(message, at, hint);
  const isLiteral = token.type === 'NODE';
  return syntaxError(isLiteral ? 'unexpected value' : `unexpected '${source.slice(at, token.end)}'`, at, hint);
}
