import { spawn } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { environmentIn, MLLD } from './command.ts';

export const jsonl = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');

export const numbered = (count) => jsonl(Array.from({ length: count }, (_, n) => ({ n })));

const linesOf = (text) => text.split('\n').slice(0, -1);

export const resultsOf = ({ stdout }) => linesOf(stdout).map((line) => JSON.parse(line));

export const linesIn = (folder, name) =>
  existsSync(join(folder, name)) ? linesOf(readFileSync(join(folder, name), 'utf8')) : [];

export const until = (condition) => vi.waitUntil(condition, { timeout: 40_000, interval: 20 });

/** Starts a program that is killed when the test ends. `stdout` and `stderr` grow as it prints. */
export function start(program, args, options) {
  const child = spawn(program, args, options);
  const running = { child, stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'])
    child[stream].setEncoding('utf8').on('data', (text) => (running[stream] += text));
  running.ended = new Promise((resolve) => child.on('close', (status) => resolve({ ...running, status })));
  running.kill = (signal = 'SIGKILL') => {
    child.kill(signal);
    return running.ended;
  };
  onTestFinished(() => running.kill());
  return running;
}

export const startMlld = (folder, args, env) =>
  start(process.execPath, [MLLD, ...args], { cwd: folder, env: environmentIn(folder, env) });

/** Notes each row in `began`, and holds row N for as long as the file `hold-N`, or `hold`, exists. */
export const HELD_SCRIPT = `
exe @work(n, folder) = node {
  const fs = require('fs');
  fs.appendFileSync(folder + '/began', n + '\\n');
  while (fs.existsSync(folder + '/hold-' + n) || fs.existsSync(folder + '/hold'))
    await new Promise((wake) => setTimeout(wake, 10));
  return n * 2;
}
show @work(@input.cli.n, @root)
`;

export const doubled = (count) =>
  Array.from({ length: count }, (_, index) => ({ index, ok: true, output: `${index * 2}\n` }));
