// The life of an imported server, through the built command.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { environmentIn, MLLD, mlld } from '../support/command.ts';
import { isRunning, NOTING, notesIn, SERVER } from '../support/mcp.ts';
import { project } from '../support/project.ts';

const importing = (command = SERVER) => `import tools from mcp "${command}" as @s with { name: "test" }\n`;

/** However the run ends, none of its servers outlives it. */
function outcomeOf(source, env = {}, files = {}) {
  const folder = project({ 'main.mld': source, ...files });
  const result = mlld(folder, ['main.mld'], { env: { ...NOTING, ...env } });
  expect(notesIn(folder).pids.filter(isRunning)).toEqual([]);
  return { ...result, ...notesIn(folder), folder };
}

test('a server that ignores the end of its input and SIGTERM, behind a wrapper, is ended with the run', () => {
  const { status, stdout, pids } = outcomeOf(
    `${importing('sh wrap.sh')}show @s.echo("a")`,
    {},
    { 'wrap.sh': `${SERVER} stubborn\ntrue` },
  );
  expect({ status, stdout, started: pids.length }).toEqual({ status: 0, stdout: 'echo a\n', started: 1 });
});

test('a process that leaves the group of a server, and holds its pipes, does not hold up the run', () => {
  const leaver = `const child = require('node:child_process').spawn('sleep', ['100'], { detached: true, stdio: 'inherit' });
child.unref();
require('node:fs').writeFileSync('escaped', String(child.pid));`;
  const { stdout, folder } = outcomeOf(
    `${importing('sh wrap.sh')}show @s.echo("a")`,
    {},
    { 'escape.cjs': leaver, 'wrap.sh': `node escape.cjs\nexec ${SERVER}` },
  );
  const pid = Number(readFileSync(join(folder, 'escaped'), 'utf8'));
  expect({ stdout, isStillThere: isRunning(pid) }).toEqual({ stdout: 'echo a\n', isStillThere: true });
  process.kill(pid);
});

test('a signal ends the servers too', async () => {
  const folder = project({ 'main.mld': `${importing(`${SERVER} stubborn`)}@s.hang()` });
  const child = spawn(process.execPath, [MLLD, 'main.mld'], { cwd: folder, env: environmentIn(folder, NOTING) });
  await vi.waitFor(() => expect(notesIn(folder).calls).toEqual(['hang']), { timeout: 30_000 });
  child.kill('SIGTERM');
  expect(await once(child, 'exit')).toEqual([143, null]);
  expect(notesIn(folder).pids.filter(isRunning)).toEqual([]);
});

test.each([
  ['no-such-program --flag', {}, "The MCP server 'test' could not be started (no-such-program: command not found)"],
  ["sh -c 'echo no token >&2; exit 2'", {}, "The MCP server 'test' exited with status 2 while starting: no token"],
  ['sleep 60', { MLLD_MCP_IMPORT_STARTUP_TIMEOUT_MS: '200' }, 'gave no answer for 200ms while starting'],
  [`${SERVER} endless`, {}, 'its list of tools has more than 1000 pages'],
  ['./missing.mld', {}, 'File not found: ./missing.mld'],
  ['sleep 60', { MLLD_MCP_IMPORT_STARTUP_TIMEOUT_MS: 'soon' }, 'must be a whole number'],
])('starting %s with %j fails clearly', (command, env, message) => {
  const { status, stderr } = outcomeOf(importing(command), env);
  expect(stderr).toContain(message);
  expect(stderr).toContain('main.mld:1:');
  expect(status).toBe(1);
});

test('a server that dies in a call is reported, and is started afresh for the next', () => {
  const source = `${importing()}show @s.count()
show (try @s.crash("a bone")).error.message
show @s.count()
show (try @s.huge()).error.message
var secret @key = "hunter2"
var @said = @s.echo(@key)
@s.crash("hunter2")`;
  const { status, stdout, stderr, pids } = outcomeOf(source);
  expect(stdout).toMatch(
    /^1\nThe MCP server 'test' exited with status 3 in a call of 'crash': choked on a bone\n1\n.*maximum size/,
  );
  expect(stderr.split('\n')[0]).toMatch(/in a call of 'crash'$/);
  expect({ status, started: pids.length }).toEqual({ status: 1, started: 3 });
});

test("a call that hangs is cancelled at the script's timeout, or else at the usual one", () => {
  const source = `${importing()}show (try @s.hang() with { timeout: 1s }).error.message\nshow @s.count()\n@s.hang()`;
  const { stdout, stderr, cancellations } = outcomeOf(source, { MLLD_MCP_IMPORT_CALL_TIMEOUT_MS: '800' });
  expect(stdout).toBe('Timed out after 1000ms\n1\n');
  expect(stderr).toContain("gave no answer for 800ms in a call of 'hang'");
  expect(cancellations).toBe(2);
});

test('an idle server is stopped, and started again when it is needed', () => {
  const source = `${importing()}run cmd { sleep 0.2 }\nshow @s.echo("a")`;
  const { stdout, pids } = outcomeOf(source, { MLLD_MCP_IMPORT_IDLE_TIMEOUT_MS: '20' });
  expect({ stdout, started: pids.length }).toEqual({ stdout: 'echo a\n', started: 2 });
});

test('a run has a limit on its servers', () => {
  const { stderr } = outcomeOf(`${importing()}var tools @t = mcp "${SERVER} other"`, {
    MLLD_MCP_IMPORT_MAX_CONCURRENT: '1',
  });
  expect(stderr).toContain('A run can have at most 1 MCP servers at once');
});

test('a module that imports its own tools is stopped', () => {
  const { status, stderr } = outcomeOf('import tools from mcp "./main.mld" as @s', { MLLD_MCP_DEPTH: '3' });
  expect(stderr).toContain('import each other more than 4 deep');
  expect(status).toBe(1);
});

test('a recorded run is replayed without the server, unless its calls change', () => {
  const source = `${importing()}show (for parallel @x in ["a", "b"] => @s.echo(@x)).join()\nshow (try @s.fail("x")).error.message`;
  const folder = project({ 'main.mld': source });
  const recorded = mlld(folder, ['main.mld', '--record', 'run.jsonl'], { env: NOTING });
  expect(recorded).toEqual({
    status: 0,
    stdout: "echo a,echo b\nThe MCP tool 'fail' failed: no luck with x\n",
    stderr: '',
  });
  expect(mlld(folder, ['main.mld', '--replay', 'run.jsonl'], { env: NOTING })).toEqual(recorded);
  expect(notesIn(folder).pids).toHaveLength(1);
  writeFileSync(join(folder, 'main.mld'), readFileSync(join(folder, 'main.mld'), 'utf8').replace('"b"', '"c"'));
  expect(mlld(folder, ['main.mld', '--replay', 'run.jsonl']).stderr).toContain(
    'this is a call of an MCP tool, but not the one recorded',
  );
});
