import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

export const SERVER = `node '${resolve('tests/support/mcp-server.mjs')}'`;

/** An `llm` function whose agent takes the steps in `config.steps`, and gives what it was told. */
export const AGENT_COMMAND = `cmd { node '${resolve('tests/support/mcp-agent.mjs')}' "@mx.llm.config" "@config.steps" }`;

/** A quicker agent, which writes each call straight to the socket. */
export const AGENT_CODE = `node(@path, @steps) {
  const { env } = JSON.parse(require('node:fs').readFileSync(path, 'utf8')).mcpServers.mlld_tools;
  const socket = require('node:net').connect(env.MLLD_FUNCTION_MCP_SOCKET);
  const replies = require('node:readline').createInterface({ input: socket })[Symbol.asyncIterator]();
  const told = [];
  for (const [name, args] of steps) {
    socket.write(JSON.stringify({ jsonrpc: '2.0', id: told.length, method: 'tools/call', params: { name, arguments: args } }) + '\\n');
    const { content, isError } = JSON.parse((await replies.next()).value).result;
    told.push((isError ? '!' : '') + content[0].text);
  }
  socket.end();
  return told;
}`;

export const agentNamed = (name = 'agent', labels = 'llm') => `exe ${labels} @${name}(prompt, config) = [
  let @path = @mx.llm.config
  let @steps = @config.steps
  => ${AGENT_CODE}
]
`;

/** What the servers that were given `NOTES=notes.jsonl` have noted. */
export function notesIn(folder) {
  const path = join(folder, 'notes.jsonl');
  const lines = existsSync(path) ? readFileSync(path, 'utf8').trim().split('\n') : [];
  const notes = lines.map((line) => JSON.parse(line));
  const all = (key) => notes.flatMap((note) => note[key] ?? []);
  return { pids: all('pid'), calls: all('called'), cancellations: all('cancelled').length };
}

export const NOTING = { NOTES: 'notes.jsonl' };
