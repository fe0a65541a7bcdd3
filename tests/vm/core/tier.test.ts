// The second tier changes nothing but speed. The language tests, the non-interference property and the fuzzers also run in it.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { tokenizer, tokTypes } from 'acorn';
import { describe, expect, test } from 'vitest';
import { compile } from '../../../compiler/index.ts';
import { framelessSourceOf } from '../../../vm/core/tier/frameless-writer.ts';
import { sourceOf } from '../../../vm/core/tier/writer.ts';
import { observeTier } from '../../fuzz/observe.ts';
import { project } from '../../support/project.ts';
import { run } from '../../support/run.ts';
import { FORMS, programOf } from '../gate/programs.ts';

const chunkOf = (text) => compile({ text, mode: 'strict' });
const numbers = (count) => JSON.stringify([...Array(count).keys()]);

const COUNT = `exe @count(n) = loop(endless) [
  let @next = (@input ?? 0) + 1
  when @next >= @n => done @next
  continue @next
]`;
const FIB = 'exe recursive @fib(n) = @n < 2 ? @n : @fib(@n - 1) + @fib(@n - 2)';

describe('both tiers give the same output, labels, ticks and report', () => {
  test.each([
    ['turns that end in a loop', `${COUNT}\nfor parallel(2) @n in [30000, 21000] [ show @count(@n) ]`],
    ['turns that end in a recursion', `${FIB}\nvar secret @n = 21\nvar @sum = @fib(@n)\nshow @sum`],
    ['a loop that never ends', 'loop(endless) [ continue 1 ]'],
    ['a recursion that is too deep', 'exe recursive @down(n) = @down(@n + 1)\nshow @down(0)'],
    [
      'an error inside calls, which quotes a secret',
      `var secret @key = "k"\nexe @inner(x) = @x == 7 ? @key.repeat(@key) : @x\nexe @outer(x) = @inner(@x)
      var @all = for @x in ${numbers(9)} => @outer(@x)`,
    ],
    [
      'errors that are caught, with registers that are read afterwards',
      `exe @half(x) = @x % 2 == 0 ? @x.nothing : @x
      exe @all() = [
        let @seen = []
        for @x in ${numbers(9)} [
          let @twice = @x * 2
          let @tried = try @half(@x)
          @seen += \`@twice @tried.ok\`
        ]
        => @seen
      ]
      show @all()`,
    ],
    [
      'effects inside calls inside loops',
      `exe @say(x) = [\nlet @y = @x + 1\nshow @y\n=> @y * 2\n]
      var @all = for @x in ${numbers(4)} => for @y in ${numbers(4)} => @x + @say(@y)`,
    ],
    [
      'signals from calls, and retries',
      `var secret @odd = 1
      exe @keep(x) = when [ @x % 2 == @odd => skip; @x > 6 => done; * => @x ]
      exe @third(x) = when [ @mx.try < 3 => retry; * => \`@x on @mx.try\` ]
      exe @same(x) = @x
      var @kept = for @x in ${numbers(9)} => @keep(@x)
      var @tried = for @x in @kept => @same(@x) | @same | @third`,
    ],
    [
      'retries that a labelled test decides, from a call inside the stage, in turns that end inside them',
      `var secret @every = 3
      exe @again(x) = when [ @x % @every == 0 && @mx.try < 3 => retry \`no @x\`; * => @x ]
      exe @inner(x) = @again(@x)
      exe @hinted(x) = @mx.try > 1 ? @x + @mx.hint.length * 3 : @x
      var @direct = for @x in ${numbers(3000)} => @hinted(@x) | @again
      var @nested = for @x in ${numbers(3000)} => @hinted(@x) | @inner
      var @spent = for @x in ${numbers(5)} => try (@hinted(@x) | @again | @again)`,
    ],
    [
      'keys that objects inherit, and fields whose labels change from pass to pass',
      `var secret @key = "k"
      var @odd = @parse('{"constructor": 1, "__proto__": 2, "a": 3}')
      exe @read(x, name) = [@x[@name], @x.a, @x.constructor, @x.toString, @x.length]
      exe @make(x) = { a: @x % 3 == 0 ? @key : @x, b: [@x], __proto__: @x }
      exe @pair(x) = { a: @x % 3 == 0 ? @key : @x, b: @x > 4 ? { c: @key } : null }
      var @names = ["a", "constructor", "__proto__", "toString", "length", 0, null]
      var @read1 = for @x in [@odd, { a: 1 }, { a: @key }, [1]] => for @name in @names => @read(@x, @name)
      var @made = for @x in ${numbers(9)} => [@make(@x), @pair(@x), @pair(@x).a, @pair(@x).b]
      var @groups = (for @x in ${numbers(9)} => @pair(@x)).groupBy("a")`,
    ],
    [
      'a builtin that a script goes on to define, and functions that are fields',
      `exe @loud(x) = @upper(@x)
      exe @pad(x, y) = \`@x @y\`
      var @kit = { pad: @pad }
      var @before = for @x in ${numbers(5)} => @loud(@kit.pad("a"))
      exe @upper(x) = "mine"
      var @after = for @x in ${numbers(5)} => @loud(@kit.pad("a", @x, "spare"))`,
    ],
    [
      'functions that turn out to need a frame, or are given too few arguments',
      `var secret @key = 4
      exe @rare(x, y) = when [ @x == 5 => [...[@x], @y]; @x == @key => @x.nothing.more; * => { x: @x, y: [@y] } ]
      exe @middle(x) = @x > @key ? @rare(@x) : @rare(@x, \`@x\` | @upper)
      exe @outer(x) = [\nlet @before = @x + 1\nlet @got = try @middle(@x)\n=> [@before, @got]\n]
      var @all = for @x in ${numbers(9)} => @outer(@x)`,
    ],
    [
      'guards that read their arguments, in turns that end inside them',
      `var @banned = [12000]
      exe @isBanned(x) = @banned.includes(@x)
      guard before op:named:send = when [ @isBanned(@mx.args.x) => deny "no"; @input[1] == "" => deny "empty"; * => allow ]
      guard before secret = when [ @input == "other" => deny "that one"; * => allow ]
      guard after secret = when [ @output == "7:k" => allow "seven"; * => allow ]
      var secret @key = "k"
      exe @send(x, key) = \`@x:@key\`
      loop(endless) [
        let @sent = @send(@mx.loop.iteration, @key)
        if @mx.loop.iteration % 1000 == 7 [ show @sent ]
      ]`,
    ],
    [
      'guards that keep all of @mx.args, list the calls, or are remembered',
      `guard before op:named:send = [
        let @args = @mx.args
        let @x = @args.x
        => when [ @args.names.length + @x > 7 => deny \`after @mx.tools.calls.length\`; * => allow ]
      ]
      guard before secret = when [ @mx.op.labels.includes("net:w") => deny "no"; * => allow ]
      var secret @key = "k"
      exe @send(x, key) = @x
      exe @keep(x, key) = @x
      var @kept = for @x in ${numbers(9)} => @keep(@x, @x > 4 ? @key : 0)
      var @all = for @x in ${numbers(9)} => try @send(@x, @key)`,
    ],
    [
      'a policy that labels what a guarded call gives, and later refuses it',
      `policy @p = { labels: { apply: { "pii+draft": [{ add: "held" }] }, rules: { secret: { deny: ["draft"] } } } }
      guard before op:named:write = when [ @mx.args.x < 0 => deny "no"; * => allow ]
      var pii @name = "Ada"
      var secret @key = 8
      exe draft @write(x) = @x > 4 ? @name : "nobody"
      var @all = for @x in ${numbers(9)} => @write(@x)
      show @write(@key)`,
    ],
    [
      'lists that are too long to compile',
      `exe @wide(x) = [${'@x, '.repeat(70)}1]
      exe @many(${Array.from({ length: 70 }, (_, at) => `p${at}`)}) = @p0
      show for @x in ${numbers(5)} => @wide(@x).length + @many(${'@x, '.repeat(69)}1) + @many(@x)`,
    ],
    ['hooks on loops', `hook before op:for:iteration = [ show "pass" ]\nfor @x in ${numbers(4)} [ show @x ]`],
    [
      'a function that is too long to compile whole',
      `exe @long(x) = [\nlet @sum = 0\n${'@sum += @x > 1 ? @x : 1\n'.repeat(200)}=> @sum\n]
      show for @x in ${numbers(4)} => @long(@x)`,
    ],
  ])('%s', async (_, text) => {
    const chunk = chunkOf(text);
    const interpreted = await observeTier(chunk, Number.POSITIVE_INFINITY);
    expect(interpreted.report ?? '').not.toMatch(/internal error/);
    for (const hotAfter of [1, 3]) expect(await observeTier(chunk, hotAfter)).toEqual(interpreted);
  });
});

test('only what is hot is compiled', async () => {
  const compiledBy = async (passes) => (await run(`${COUNT}\nshow @count(${passes})`)).module.compiled.size;
  expect([await compiledBy(10), await compiledBy(1000)]).toEqual([0, 1]);
});

test('everyday functions and guards are called without a frame', async () => {
  const { module } = await run(`
guard @inside before op:named:row = when [ !@mx.args.user.mail.endsWith(".org") => deny "outside"; * => allow ]
exe @tag(user) = @user.tags.length > 0 && @user.tags.includes("a") ? @upper(@user.tags[0]) : @user.missing
exe @row(user) = { who: @user.mail.split("@")[0], tags: [@tag(@user)], at: @mx.for.index }
exe @copy(user) = { ...@user }
var @rows = for @x in ${numbers(500)} => @copy(@row({ mail: \`@x@@a.org\`, tags: ["a"] }))`);
  const isFrameless = (name) => typeof module.cell(name).value.frameless === 'function';
  expect(['inside', 'tag', 'row', 'copy'].map(isFrameless)).toEqual([true, true, true, false]);
});

test('compiled recursion does not fill the JavaScript stack', async () => {
  const source = 'exe recursive @down(n) = @n == 0 ? 0 : 1 + @down(@n - 1)\nshow @down(40000)';
  expect((await run(source, { recursionDepth: 50_000 })).stdout).toBe('40000\n');
});

test('a timeout stops a compiled loop', async () => {
  const { error } = await run(`${COUNT}\nshow @count(9000000000000) with { timeout: 50ms }`);
  expect(error.code).toBe('TIMEOUT');
});

test('the interpreter runs alone where code may not be made from text', () => {
  const args = ['--disallow-code-generation-from-strings', resolve('dist/mlld.cjs'), 'main.mld'];
  const cwd = project({ 'main.mld': `${COUNT}\n${FIB}\nshow @count(1000) + @fib(15)` });
  expect(spawnSync(process.execPath, args, { cwd, encoding: 'utf8' })).toMatchObject({ stdout: '1610\n', stderr: '' });
});

test('nothing of a script but integers gets into compiled code', () => {
  const everything = FORMS.map((form) => ({ form, picks: [0, 1, 2, 3] }));
  const chunk = chunkOf(programOf(everything, true).source('a'));
  const wordsOf = ({ code, functions }) => {
    const words = new Set();
    for (const prototype of functions) {
      for (const { type, value } of tokenizer(
        sourceOf(code, prototype, prototype.entry) + framelessSourceOf(code, prototype),
        { ecmaVersion: 'latest' },
      )) {
        expect([tokTypes.backQuote, tokTypes.regexp]).not.toContain(type);
        if (type === tokTypes.num) expect(Number.isInteger(value)).toBe(true);
        if (type === tokTypes.name || type === tokTypes.string) words.add(value.replace(/\d+$/, ''));
      }
    }
    return words;
  };
  const vocabulary = new Set(
    ['steps.ts', 'tier/writer.ts', 'tier/frameless-writer.ts'].flatMap((file) =>
      readFileSync(`vm/core/${file}`, 'utf8').match(/[a-z_]+/gi),
    ),
  ).add('');
  const hostile = chunkOf(
    'exe @zebra(yak) = { "walrus`${1}": `emu @yak.ibex.gnu("\\"+okapi+\\"", 1.5)` }\nshow @zebra(/newt/)',
  );
  for (const each of [chunk, hostile]) expect([...wordsOf(each)].filter((word) => !vocabulary.has(word))).toEqual([]);
  expect(wordsOf(chunk).size).toBeGreaterThan(80);
});
