// An agent on the protocol's own client: mcp-agent.mjs CONFIG STEPS. It starts the server that CONFIG names, and takes
// each step, which is "list" or [tool, arguments]. It prints a JSON array of what it was told, an error beginning with "!".
import { readFileSync } from 'node:fs';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

const [config, steps] = process.argv.slice(2);
const client = new Client({ name: 'agent', version: '1' });
await client.connect(new StdioClientTransport(JSON.parse(readFileSync(config, 'utf8')).mcpServers.mlld_tools));

async function take(step) {
  if (step === 'list') return (await client.listTools()).tools;
  const { content, isError } = await client.callTool({ name: step[0], arguments: step[1] });
  return `${isError ? '!' : ''}${content[0].text}`;
}

const told = [];
for (const step of JSON.parse(steps)) told.push(await take(step));
await client.close();
console.log(JSON.stringify(told));
