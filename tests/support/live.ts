import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { onTestFinished, vi } from 'vitest';
import { environmentIn, MLLD } from './command.ts';
import { project } from './project.ts';

/** A client of the built `mlld live`, in a fresh project. */
export function live(files = {}, args = ['live', '--stdio']) {
  const folder = project({ 'mlld-config.json': '{}', ...files });
  const child = spawn(process.execPath, [MLLD, ...args], { cwd: folder, env: environmentIn(folder) });
  const closed = once(child, 'close');
  const lines = [];
  let stderr = '';
  let nextId = 0;
  createInterface({ input: child.stdout }).on('line', (line) => lines.push(line));
  child.stderr.on('data', (text) => (stderr += text));
  onTestFinished(async () => {
    child.kill();
    await closed;
  });

  const send = (message) => child.stdin.write(`${typeof message === 'string' ? message : JSON.stringify(message)}\n`);
  const unread = () => lines.map((line) => JSON.parse(line));

  /** Waits for the first message that fits, and takes it. */
  async function take(fits) {
    await vi.waitUntil(() => unread().some(fits), { timeout: 20_000, interval: 10 });
    return JSON.parse(lines.splice(unread().findIndex(fits), 1)[0]);
  }

  const reply = (id) => take((message) => message.id === id);
  const event = async (type) => (await take((message) => message.event?.type === type)).event;

  function start(method, params) {
    send({ method, id: nextId, params });
    return nextId++;
  }

  const call = (method, params) => reply(start(method, params));
  return { folder, child, closed, send, unread, take, reply, event, start, call, stderr: () => stderr };
}
