// A short, seeded run of each fuzzer in tests/fuzz/ (`npm run fuzz` is the long one), and the faults that they have found.
import { spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { compile } from '../../compiler/index.ts';
import { decodeProgram } from '../../src/host/modules/program.ts';
import { encode } from '../../vm/bytecode/encoder.ts';
import { Op } from '../../vm/bytecode/layout.ts';
import { verify } from '../../vm/bytecode/verifier.ts';
import { run } from '../support/run.ts';
import { boundedFibers } from './bounds.ts';
import { observe } from './observe.ts';

const chunkOf = (text) => compile({ text, mode: 'strict' });

test.each([
  ['sources', 1000],
  ['bytecode', 400],
  ['programs', 100],
  ['replies', 1000],
  ['journals', 60],
])('the fuzzer of %s finds nothing in %i cases', (name, cases) => {
  const args = ['scripts/fuzz.mjs', '--only', name, '--seed', '1', '--cases', String(cases)];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  expect(status, stdout + stderr).toBe(0);
  expect(Number(/"ran":(\d+)/.exec(stdout)[1])).toBeGreaterThan(cases / 10);
});

test('a register outside its frame would be noticed', async () => {
  const trespassesOf = async (chunk) => {
    const trespasses = [];
    await observe(chunk, undefined, { Fiber: boundedFibers(trespasses) });
    return trespasses;
  };
  const chunk = chunkOf('exe @f(x) = @x + 1\nshow @f(1)');
  expect(await trespassesOf(chunk)).toEqual([]);
  const { entry, registers } = chunk.functions[1];
  chunk.code[entry + 1] = registers;
  expect((await trespassesOf(chunk))[0].message).toMatch(/written from outside/);
});

describe('a .mldc file is refused', () => {
  const conditionalLoop = ({ code }) => (code[code.indexOf(Op.JumpUnless) + 2] = 0);
  const distantCallee = ({ code }) => (code[code.indexOf(Op.GetGlobal) + 3] = 1000);

  test.each([
    ['with a list that is not one', (chunk) => (chunk.functions[0].labels = ''), 'a table has the wrong form'],
    ['with no source text', (chunk) => (chunk.source = true), 'a source is missing'],
    ['with a loop that counts for nothing', conditionalLoop, 'target operand'],
    ['with an argument whose callee is outside the frame', distantCallee, 'reg operand'],
    ['with a handler that goes back', (chunk) => (chunk.functions[0].handlers[0].target = 0), 'handler'],
    ['with an import that has no path', (_, { imports }) => imports.push(['key', { kind: 'data' }]), 'not made by'],
  ])('%s', async (_, damage, message) => {
    const [chunk, manifest] = [chunkOf('if @a [ show try @b ]'), { name: 'main.mld', imports: [] }];
    damage(chunk, manifest);
    await expect(decodeProgram(encode(manifest, [chunk]), 'main.mldc')).rejects.toThrow(message);
  });
});

test('a fiber that cannot even unwind ends its run, and not the process', async () => {
  const chunk = chunkOf('loop(30000) [ continue 1 ]\nshow try (!1).x');
  chunk.code.set([Op.Open, 3], chunk.code.lastIndexOf(Op.Enter));
  expect((await observe(chunk)).error.code).toBe('INTERNAL');
});

test('a retry that jumps to itself is stopped', async () => {
  const chunk = chunkOf('exe @again(x) = when [ * => retry ]\nshow "x" | @again');
  const retry = chunk.code.findIndex((word, pc) => word === Op.Retry && chunk.code[pc + 3] === Op.Jump);
  chunk.code[retry + 4] = retry;
  expect((await observe(chunk)).error.code).toBe('BAD_BYTECODE');
});

test('a jump back to the declaration of a hook is stopped before it fills the memory', async () => {
  const chunk = chunkOf('hook after op:for:iteration = [ show 1 ]\nvar @all = for @n in [5] => @n');
  chunk.code[chunk.code.indexOf(Op.Jump, chunk.code.indexOf(Op.Draft)) + 1] = 0;
  expect((await observe(chunk)).error.message).toBe('More than 5000 guards and hooks are in force');
});

test('code that cannot be reached may leave registers unused', () => {
  expect(() => verify(chunkOf('bail\nshow [@a, @b, @c, @d, @e, @f, @g, @h, @i]'))).not.toThrow();
});

test('a skip that was not given marks the later items, even from inside a choice', async () => {
  const { stdout } = await run(`
var secret @s = "b"
exe @unless(x) = when [ @x == "a" => skip; * => "kept" ]
var @kept = for @x in [@s, "y"] => 1 < 2 ? @unless(@x) : null
show @kept[1].mx.labels`);
  expect(stdout).toBe('["secret"]\n');
});
