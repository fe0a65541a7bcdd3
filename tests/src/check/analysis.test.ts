import { describe, expect, test } from 'vitest';
import { locatorOf } from '../../../src/check/analysis/places.ts';
import { analyze } from '../../../src/check/analyze.ts';

const analysisOf = (text, mode = 'strict') => analyze({ text, mode });

function placeIn(text, { start }) {
  const { line, column } = locatorOf(text)(start);
  return `${line}:${column}`;
}

const found = (text, mode) => analysisOf(text, mode).diagnostics.map((each) => `${placeIn(text, each)} ${each.code}`);

describe('what a file declares', () => {
  const text = `---
name: mail
---
import secret { @key as @token } from "./keys.mld"
needs { cmd: [git], node: [left-pad] }
var pii @name = "Ada"
exe net:w @send(to: string, string) = cmd { echo @to } with { description: "Sends" }
guard @quiet before pii = when [
  @mx.op.type == "run" => deny "No"
  * => allow
]
export { @send as @post }
`;
  const analysis = analysisOf(text);

  test('names, with their places, labels and parameters', () => {
    expect(analysis.diagnostics).toEqual([]);
    expect(
      analysis.declarations.map(
        (each) => `${each.kind} ${text.slice(each.start, each.end)} ${placeIn(text, each)} ${each.labels}`,
      ),
    ).toEqual([
      'import @token 4:25 secret',
      'var @name 6:9 pii',
      'exe @send 7:11 net:w',
      'parameter to 7:17 ',
      'parameter string 7:29 ',
      'guard @quiet 8:7 ',
    ]);
    expect(analysis.declarations[2]).toMatchObject({
      language: 'cmd',
      description: 'Sends',
      isExported: true,
      params: [{ name: 'to', type: 'string' }, { name: 'string' }],
    });
  });

  test('imports, exports, guards, needs and frontmatter', () => {
    expect(analysis).toMatchObject({
      imports: [{ from: './keys.mld', type: null, names: [{ name: 'key', alias: 'token' }] }],
      exports: [{ name: 'post', declaration: { name: 'send' } }],
      guards: [
        {
          name: 'quiet',
          timing: 'before',
          trigger: 'pii',
          arms: [
            { condition: '@mx.op.type == "run"', action: 'deny', reason: 'No' },
            { condition: '*', action: 'allow' },
          ],
        },
      ],
      needs: { cmd: ['git'], node: ['left-pad'] },
      frontmatter: { name: 'mail' },
    });
  });
});

test('each use leads to the declaration that is in scope there', () => {
  const text = `var @a = 1
exe @f(a) = [
  for @k, @b in @a [ let @c = \`@k @b\`; show @c ]
  => @later
]
var @later = @f(@a) | @upper
`;
  const uses = analysisOf(text).references.map(
    (each) =>
      `${text.slice(each.start, each.end)} ${each.declaration ? placeIn(text, each.declaration) : each.isBuiltin}`,
  );
  expect(uses).toEqual(['@a 2:8', '@k 3:7', '@b 3:11', '@c 3:26', '@later 6:5', '@f 2:5', '@a 1:5', '@upper true']);
});

describe('every syntax error is found, and none twice', () => {
  test.each([
    ['in separate statements', 'var @a = = 1\nshow @a\nvar = 2\nshow )', [1, 3, 4]],
    ['inside one block', 'exe @f() = [\n  let @a = = 1\n  let @b = 2\n  show @b @b\n  => @a\n]\nshow @f()', [2, 4]],
    ['after an open bracket', 'var @a = [1, 2\nvar @b = ]\nvar @c = 1 $', [1, 2, 3]],
    ['after an open string', 'show "one\nshow "two"\nvar @c = ', [1, 3]],
    ['after an open template', 'var @a = `one\nvar @b = `two`\nvar @c = ', [1, 3]],
    ['that only the emitter sees', 'if true [\n  var @a = 1\n  show @a with { nope: 1 }\n]\nrun ls', [2, 3, 5]],
    ['under a timeout', 'var @a = for parallel @n in [1] => once(@n) with { timeout: 20s }\nvar @b =', [1, 2]],
    ['in the frontmatter', '---\na: [\n---\nvar @a =', [3, 4]],
    ['among prose', 'Some words\nand more\nshow 1\nOthers', [1, 4]],
    ['but not in the template of a faulty statement', 'var @a b = `\nshow me\nif you can\n`\nshow @a', [1]],
    ['but not in its code', 'exe @f(a b) = js {\nfor (const x of a) {\n  b(x)\n}\n}\nshow @f(1)', [1]],
  ])('%s', (_, text, lines) => {
    expect(found(text).map((each) => each.replace(/:\d+/, ''))).toEqual(lines.map((line) => `${line} syntax`));
  });

  test('in Markdown', () => {
    const text = '# Title\n/var @a = = 1\nProse\n```mlld-run\nshow (\n```\n/show @a @a\n';
    expect(found(text, 'markdown').map((each) => each.split(':')[0])).toEqual(['2', '5', '7']);
  });

  test('up to a limit', () => expect(found('var @a = =\n'.repeat(500))).toHaveLength(100));

  test('a secret is not quoted', () => {
    expect(
      JSON.stringify(analysisOf('var secret @a = "x" hunter2\nvar secret @b = "@hunter2"').diagnostics),
    ).not.toContain('hunter2');
  });
});
