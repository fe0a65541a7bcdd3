import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ASK, job } from '../../support/checkpoints.ts';
import { environmentIn, MLLD, mlld } from '../../support/command.ts';
import { run } from '../../support/run.ts';

const CACHE = '.llm/checkpoints/job';
const LOG = `${CACHE}/calls-${createHash('sha256').update('job').digest('hex').slice(0, 16)}.jsonl`;

describe('within one run', () => {
  const output = async (source) => {
    const { stdout, stderr, error } = await run(source);
    expect(error, stderr).toBeUndefined();
    return stdout.trimEnd().split('\n');
  };

  test.each(['@q | cmd { tee -a calls }', 'run `@q` | cmd { tee -a calls } with { timeout: 30s }'])(
    'a command that is given its prompt on standard input is kept: %s',
    async (body) => {
      const source = `exe llm @ask(q) = ${body}\nshow @ask("a")\nshow @ask("a")\nshow cmd { cat calls }`;
      expect(await output(source)).toEqual(['a', 'a', 'a']);
    },
  );

  test('identical calls run once, and nothing is stored without the command line', async () => {
    const { stdout, folder } = await run(`${ASK}show @ask("a")\nshow @ask("b")\nshow @ask("a")`);
    expect(stdout).toBe('a-1\nb-2\na-1\n');
    expect(existsSync(join(folder, '.llm'))).toBe(false);
  });

  test('a hit has the labels that the policy derives now, and those of whatever chose the function', async () => {
    const source = `policy @p = { defaults: { rules: ["untrusted-llms-get-influenced"] } }
${ASK}var untrusted @u = "a"
var secret @pin = "1"
var @chosen = @pin == "1" ? @ask : null
show @ask("a")
show \`@ask(@u) @ask(@u).mx.influenced @chosen("a").mx.labels\``;
    expect(await output(source)).toEqual(['a-1', 'a-1 true ["llm","secret"]']);
  });

  test('a body written in mlld runs every time', async () => {
    const source = `${ASK}exe llm @both(q) = [\n show "body"\n => @ask(@q)\n]\nvar @a = @both("a")\nvar @b = @both("a")\nshow @b`;
    expect(await output(source)).toEqual(['body', 'body', 'a-1']);
  });

  test('a retry asks again, and its answer is the one that is then shared, from any depth', async () => {
    const source = `${ASK}exe @inner(q) = @ask(@q) | @trim
exe @judge(n) = when [
  @n != "a-3" => retry
  * => @n
]
show @inner("a") | @judge
show @ask("a")`;
    expect(await output(source)).toEqual(['a-3', 'a-3']);
  });

  test.each(['ask', 'outer'])("so does a guard's retry of @%s", async (name) => {
    const source = `${ASK}exe @outer(q) = [ => @ask(@q) ]
guard after op:named:${name} = when [
  @output == "a-1" => retry "again"
  * => allow
]
show @outer("a")
show @ask("a")`;
    expect(await output(source)).toEqual(['a-2', 'a-2']);
  });

  test('functions of one name in two modules, and different standard input, are different calls', async () => {
    const source = `import { @ask as @theirs } from "./other.mld"
exe llm @ask(q) = cmd { cat }
show @ask("q") with { stdin: "one" }
show @ask("q") with { stdin: "two" }
show @theirs("q") with { stdin: "two" }`;
    const { stdout } = await run(source, { files: { 'other.mld': 'exe llm @ask(q) = cmd { echo theirs }' } });
    expect(stdout).toBe('one\ntwo\ntheirs\n');
  });

  test.each([
    ['checkpoint "a"\ncheckpoint "a"', 'Duplicate checkpoint "a"'],
    ['var @n = "a"\ncheckpoint "a"\ncheckpoint "@n"', 'Duplicate checkpoint "a"'],
    ['checkpoint "a" with { resume: "often" }', 'resume must be auto, manual or never, not often'],
    ['checkpoint "a" with { ttl: "soon" }', 'ttl expects a duration'],
    ['var secret @n = "a"\ncheckpoint "@n"', 'cannot be secret'],
  ])('%j is an error', async (source, message) => {
    expect((await run(source)).stderr).toContain(message);
  });
});

describe('between runs', () => {
  const TWO = `${ASK}show @ask("a")\nshow @ask("b")\n`;

  test('by default, earlier results are used only with --resume', () => {
    const { go } = job(TWO);
    expect(go()).toMatchObject({ stdout: 'a-1\nb-2\n', stderr: '' });
    expect(go('--resume')).toEqual({ status: 0, stdout: 'a-1\nb-2\n', stderr: '', asked: [] });
    const again = go();
    expect(again.stdout).toBe('a-3\nb-4\n');
    expect(again.stderr).toMatch(/^note: .*--resume.*\n$/);
    expect(go('--resume').stdout).toBe('a-3\nb-4\n');
  });

  test('resume: auto uses them unasked, until --fresh or --new', () => {
    const { go } = job(`resume: auto\n${TWO}`);
    expect([[], [], ['--fresh'], ['--new']].map((flags) => go(...flags).asked.length)).toEqual([2, 0, 2, 2]);
  });

  test('resume: never keeps nothing without --resume', () => {
    const { go, path } = job(`resume: never\n${ASK}show @ask("a")\nshow @ask("a")`);
    expect(go().asked).toEqual(['a', 'a']);
    expect(existsSync(path(CACHE))).toBe(false);
    expect([go('--resume').asked, go('--resume').asked]).toEqual([['a'], []]);
  });

  test('--no-checkpoint neither reads nor writes, and excludes the other flags', () => {
    const { go } = job(`resume: auto\n${TWO}`);
    go();
    expect(go('--no-checkpoint').stdout).toBe('a-3\nb-4\n');
    expect(go().stdout).toBe('a-1\nb-2\n');
    for (const flags of [['--resume'], ['--fresh'], ['--fork', 'x']])
      expect(go('--no-checkpoint', ...flags)).toMatchObject({
        status: 1,
        stderr: expect.stringContaining('Cannot combine'),
      });
  });

  test('ttl and complete decide automatic hits, and --resume overrides them', () => {
    const { go } = job(`${ASK}checkpoint "brief" with { resume: auto, ttl: 1ms }
show @ask("brief")
checkpoint "lasting" with { resume: auto, ttl: 2h }
show @ask("lasting")
checkpoint "unfinished" with { resume: auto, complete: @done }
show @ask("unfinished")
var @done = false
checkpoint "finished" with { resume: auto, complete: @last }
var @last = @ask("finished")`);
    expect(go()).toMatchObject({ status: 0, stderr: '' });
    expect(go().asked).toEqual(['brief', 'unfinished']);
    expect(go('--resume').asked).toEqual([]);
  });

  test('a failed or denied call is not stored', () => {
    const { go, command } = job(`exe llm @fails() = sh { echo partial; exit 3 }
${ASK}guard after op:named:ask = when [ * => deny "no" ]
show @fails()
show @ask("a")`);
    expect(go('--error-behavior', 'continue')).toMatchObject({ status: 1, stdout: 'partial\n', asked: ['a'] });
    expect(command('checkpoint', 'list', 'job').stdout).toContain('Total: 0');
  });

  test('hooks see the hit and the key, which is a hash of the name and the sorted arguments', () => {
    const { go } = job(`exe llm @ask(q, options) = cmd { echo hi }
hook after op:named:ask = [ show "@mx.checkpoint.hit @mx.checkpoint.key" ]
var @answer = @ask("p", { b: 1, a: [2] })`);
    const key = `sha256:${createHash('sha256').update('{"args":["p",{"a":[2],"b":1}],"fn":"ask"}').digest('hex')}`;
    expect([go().stdout, go('--resume').stdout]).toEqual([`false ${key}\n`, `true ${key}\n`]);
  });

  test('a hit has the same data, text, metadata and labels, element by element', () => {
    const { go } = job(`var pii @name = "Ada"
exe llm, untrusted @ask(q) = sh { echo "$q" >> calls; echo '{ "n":  1.0, "$type": "undefined" }' }
exe llm @odd() = js { return -Infinity }
exe llm @shaped() = sh { echo shaped >> calls; echo plain }
guard privileged @shape after op:named:shaped = when [ * => allow { who: @name, what: @output } ]
var @answer = @ask(@name)
var @parts = @shaped()
show \`@answer @answer.n @answer.mx.exitCode @answer.mx.taint @answer.mx.tools @odd()\`
show @answer
show \`@parts.who.mx.labels @parts.what.mx.labels @parts.mx.labels @parts.what.mx.exitCode\``);
    const first = go();
    expect(first.stdout).toContain('{ "n":  1.0, "$type": "undefined" } 1 0 ["pii","llm","untrusted"');
    expect(go('--resume')).toEqual({ ...first, asked: [] });
  });

  test('a hit takes the labels that its arguments and its function have now', () => {
    const source = (labels, own) =>
      `exe llm${own} @ask(q) = cmd { echo hi }\nvar ${labels} @q = "a"\nshow \`@ask(@q).mx.labels\``;
    const { go, edit } = job(source('pii', ''));
    go();
    edit(source('secret', ', untrusted'));
    expect(JSON.parse(go('--resume').stdout).sort()).toEqual(['llm', 'pii', 'secret', 'untrusted']);
  });

  test("a hit makes the call's changes to a box, and leaves its other files alone", () => {
    const source = (note) => `exe llm @work() = sh { echo made > made.txt; rm old.txt; echo done }
hook after op:named:work = [ show @mx.checkpoint.hit ]
var @ws = box [
  file "old.txt" = "old"
  file "note.txt" = "${note}"
  let @status = @work()
]
show <@ws/made.txt>
show <@ws/note.txt>
show @exists("@ws/old.txt")`;
    const { go, edit } = job(source('first'));
    expect(go().stdout).toBe('false\nmade\nfirst\nfalse\n');
    edit(source('second'));
    expect(go('--resume').stdout).toBe('true\nmade\nsecond\nfalse\n');
  });

  test('--fork reads another script first, and writes only its own', () => {
    const { go, command, path } = job(TWO, { 'next.mld': `${ASK}show @ask("a")\nshow @ask("c")` });
    go();
    const index = readFileSync(path(LOG), 'utf8');
    expect(command('next.mld', '--fork', 'job')).toMatchObject({ stdout: 'a-1\nc-3\n', asked: ['c'] });
    expect(command('next.mld', '--fork', 'job', '--resume', '@ask').asked).toEqual(['a', 'c']);
    expect(readFileSync(path(LOG), 'utf8')).toBe(index);
    expect(JSON.parse(command('checkpoint', 'inspect', 'next').stdout).manifest.forkedFrom).toBe('job');
    expect(go('--fork', 'nobody')).toMatchObject({
      status: 1,
      asked: [],
      stderr: expect.stringContaining('no checkpoints'),
    });
  });
});

describe('--resume FROM', () => {
  const STAGES = `${ASK}exe llm @other() = sh { echo other >> calls }
show @ask("first")
checkpoint "read"
for @file in ["docs/a", "src/b", "test/c"] => @ask(@file)
when true => checkpoint "review"
var @o = @other()
when false => checkpoint "unreached"
checkpoint "write"
show @ask("last")`;

  test.each([
    ['review', ['other', 'last']],
    ['w', ['last']],
    ['unreached', ['last']],
    ['@other', ['other']],
    ['@ask', ['first', 'docs/a', 'src/b', 'test/c', 'last']],
    ['@ask:1', ['docs/a', 'src/b', 'test/c']],
    ['@ask("src/")', ['src/b', 'test/c', 'last']],
    ['@ask:1("src/")', ['src/b', 'test/c']],
  ])('%s', (target, asked) => {
    const { go } = job(STAGES);
    go();
    expect(go('--resume', target)).toMatchObject({ status: 0, stderr: '', asked });
  });

  test('a target that names nothing drops nothing', () => {
    const { go } = job(STAGES);
    go();
    for (const [target, message] of [
      ['re', 'Ambiguous checkpoint match'],
      ['x', 'Unknown checkpoint'],
      ['@aks', 'no such function'],
      ['@ask(', 'Cannot resume from'],
    ])
      expect(go('--resume', target)).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining(message) });
    expect(go('--resume', '@ask("none")')).toMatchObject({
      asked: [],
      stderr: expect.stringContaining('no stored call'),
    });
  });

  test('a checkpoint may be added after the run', () => {
    const { go, edit } = job(`${ASK}show @ask("a")\nshow @ask("b")`);
    go();
    edit(`${ASK}show @ask("a")\ncheckpoint "second"\nshow @ask("b")`);
    expect(go('--resume', 'second').stdout).toBe('a-1\nb-3\n');
  });
});

describe('the files', () => {
  test('mlld checkpoint lists, inspects and cleans them', () => {
    const { go, command, path } = job(`${ASK}checkpoint "only"\nshow @ask("a\\nb")`);
    go();
    expect(command('checkpoint', 'list', 'job.mld').stdout).toMatch(
      /^Checkpoint entries for job:\n- ask \| a b \| sha256:\w{64}\nTotal: 1\n$/,
    );
    expect(JSON.parse(command('checkpoint', 'inspect', 'job').stdout)).toMatchObject({
      manifest: { version: 2, scriptName: 'job', totalCached: 1, namedCheckpoints: { only: 0 } },
      records: [{ fn: 'ask', argsPreview: 'a\nb', invocationSite: 'job.mld#3:6', checkpoint: 'only' }],
    });
    for (const name of ['..', '../..', '.']) command('checkpoint', 'clean', name);
    expect(existsSync(path(CACHE))).toBe(true);
    expect(command('checkpoint', 'clean', 'job').status).toBe(0);
    expect(existsSync(path(CACHE))).toBe(false);
    expect(command('checkpoint', 'lsit', 'job')).toMatchObject({ status: 1, stderr: expect.stringContaining('lsit') });
  });

  test('are private, and list no secret', () => {
    const { go, command, path } = job(`${ASK}var secret @key = "hunter2"\nvar @answer = @ask(@key)`);
    go();
    for (const name of ['', ...readdirSync(path(CACHE), { recursive: true })])
      expect(statSync(path(`${CACHE}/${name}`)).mode & 0o077, name).toBe(0);
    expect(command('checkpoint', 'list', 'job').stdout).toContain('- ask | [REDACTED] |');
    expect(command('checkpoint', 'inspect', 'job').stdout).not.toContain('hunter2');
  });

  test('that cannot be written only cause a warning', () => {
    const { go } = job(`${ASK}show @ask("a")\nshow @ask("b")`, { '.llm/checkpoints': 'a file' });
    expect(go()).toMatchObject({
      status: 0,
      stdout: 'a-1\nb-2\n',
      stderr: expect.stringMatching(/^warning: checkpoints: .*\n$/),
    });
  });

  test('that are damaged cost only the calls that they held', () => {
    const { go, edit, path } = job(`${ASK}show @ask("a")\nshow @ask("b")`);
    go();
    writeFileSync(path(LOG), readFileSync(path(LOG), 'utf8').slice(0, -20));
    edit(`${ASK}show @ask("c")\nshow @ask("a")\nshow @ask("b")`);
    expect(go('--resume')).toMatchObject({ asked: ['c', 'b'], stderr: '' });
    expect(go('--resume')).toMatchObject({ asked: [], stderr: '' });
  });

  test('have the last manifest that is sound', () => {
    const named = (scriptName) => JSON.stringify({ version: 2, scriptName });
    for (const lines of [[named('last')], [named('first'), named('last')], ['', named('last'), '{}']]) {
      const { command } = job('', { [LOG]: [...lines, named('torn').slice(0, -3)].join('\n') });
      expect(JSON.parse(command('checkpoint', 'inspect', 'job').stdout).manifest.scriptName).toBe('last');
    }
  });

  test('are spoken of only if they could have answered a call, wherever in them it is', () => {
    const { go, edit } = job(`${ASK}show @ask("a")\nshow @ask("b")`);
    go();
    edit(`${ASK}show @ask("c")`);
    expect(go().stderr).toBe('');
    edit(`${ASK}show @ask("c")\nshow @ask("a")`);
    expect(go()).toMatchObject({
      asked: ['c', 'a'],
      stderr: expect.stringMatching(/^note: an earlier run left .*\n$/),
    });
  });

  test('of a later release are left as they are', () => {
    const manifest = '{"version":3}\n';
    const { go, path } = job(`${ASK}show @ask("a")`, { [LOG]: manifest });
    expect(go('--resume')).toMatchObject({ status: 1, asked: [], stderr: expect.stringContaining('format version 3') });
    expect(go()).toMatchObject({ status: 0, stderr: expect.stringContaining('format version 3') });
    expect(readFileSync(path(LOG), 'utf8')).toBe(manifest);
  });

  test.each([1, 2])('of version %i still open', (version) => {
    const sample = `tests/formats/checkpoints-v${version}`;
    const { go, path } = job(readFileSync(`${sample}/job.mld`, 'utf8'));
    cpSync(`${sample}/job`, path(CACHE), { recursive: true });
    expect(go()).toEqual({ status: 0, stdout: readFileSync(`${sample}/output.txt`, 'utf8'), stderr: '', asked: [] });
  });
});

describe('after SIGKILL', () => {
  const ITEMS = 24;
  // `seen` is appended to only once the script has the result.
  const source = (loop) => `exe llm @ask(n) = sh { echo "$n" >> calls; echo "$n:$$" }
${loop} @n in ${JSON.stringify([...Array(ITEMS).keys()])} [
  let @answer = @ask(@n)
  append @answer to "seen"
  log @answer
]`;

  test.each(['for', 'for parallel(4)'])('a %s never pays again for a result that it has seen', async (loop) => {
    const { folder, path, go, calls } = job(source(loop));
    const seen = () => (existsSync(path('seen')) ? readFileSync(path('seen'), 'utf8').match(/.+/g) : []);
    let kills = 0;
    // Each run is killed a little further on, and at another moment of a call.
    for (let round = 0; round < 12; round++) {
      const child = spawn(process.execPath, [MLLD, 'job.mld', '--resume'], { cwd: folder, env: environmentIn(folder) });
      let lines = 0;
      child.stderr.on('data', (chunk) => {
        lines += String(chunk).split('\n').length - 1;
        if (lines > round * 1.5) setTimeout(() => child.kill('SIGKILL'), round % 6);
      });
      const [, signal] = await once(child, 'close');
      if (signal === 'SIGKILL') kills++;
    }
    expect(kills).toBeGreaterThan(0);
    expect(go('--resume').status).toBe(0);
    // A call that was made again would have answered with another process's number.
    expect(new Set(seen()).size).toBe(ITEMS);
    expect(new Set(calls()).size).toBe(ITEMS);
    expect(go('--resume').asked).toEqual([]);
  });

  test('at each step of storing a result, the folder still opens', () => {
    // Kills the process just before its Nth change to the folder.
    const killer = `const fs = require('node:fs');
let steps = 0;
for (const name of ['mkdirSync', 'fsyncSync', 'fdatasyncSync', 'writeFileSync']) {
  const real = fs[name];
  fs[name] = (...args) => (++steps === Number(process.env.STEP) && process.kill(process.pid, 'SIGKILL'), real(...args));
}`;
    const { folder, path, go } = job(`${ASK}log @ask("a")\nlog @ask("b")`, { 'killer.cjs': killer });
    let step = 0;
    for (let status = null; status === null; ) {
      for (const name of ['.llm', 'calls']) rmSync(path(name), { recursive: true, force: true });
      const env = { STEP: String(++step), NODE_OPTIONS: `--require ${path('killer.cjs')}` };
      const killed = mlld(folder, ['job.mld', '--no-cache'], { env });
      const resumed = go('--resume');
      expect(resumed.stderr, `step ${step}`).toMatch(/^a-\d\nb-\d\n$/);
      expect(resumed.stderr.startsWith(killed.stderr), `step ${step}`).toBe(true);
      status = killed.status;
    }
    expect(step).toBeGreaterThan(10);
  });
});

test('a script that loads a stored result as a file gets its labels', () => {
  const { go, command } = job(`${ASK}var secret @question = "why"\nvar @answer = @ask(@question)`);
  go();
  const { stdout } = command('-e', `var @stored = <${LOG}>\nshow @stored[0].mx.labels.includes("secret")`);
  expect(stdout).toBe('true\n');
});
