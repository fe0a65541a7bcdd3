// An MCP server on the protocol's own library, which lists its tools two to a page. It notes its pid and calls in $NOTES.
import { appendFileSync } from 'node:fs';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';

const [mode] = process.argv.slice(2);
const PAGE = 2;

const note = (fact) => process.env.NOTES && appendFileSync(process.env.NOTES, `${JSON.stringify(fact)}\n`);
const text = (...texts) => ({ content: texts.map((each) => ({ type: 'text', text: each })) });
const takes = (types = {}, required = Object.keys(types)) => ({
  type: 'object',
  properties: Object.fromEntries(Object.entries(types).map(([name, type]) => [name, { type }])),
  required,
});

let count = 0;

const TOOLS = {
  echo: [takes({ text: 'string' }), (args) => text(`echo ${args.text}`)],
  create_issue: [
    takes({ labels: 'array', title: 'string', draft: 'boolean', body: 'string', size: 'integer' }, ['title', 'body']),
    (args) => text(JSON.stringify(args)),
  ],
  count: [takes(), () => text(String(++count))],
  variable: [takes({ name: 'string' }), ({ name }) => text(process.env[name] ?? 'unset')],
  where: [takes(), () => text(process.cwd())],
  blocks: [
    takes(),
    () => ({ content: [...text('one ', 'two').content, { type: 'image', data: 'AA==', mimeType: 'image/png' }] }),
  ],
  structured: [takes(), () => ({ content: [], structuredContent: { answer: 42 } })],
  huge: [takes(), () => text('x'.repeat(11 * 1024 * 1024))],
  fail: [takes({ text: 'string' }), (args) => ({ ...text(`no luck with ${args.text}`), isError: true })],
  hang: [
    takes(),
    (_, { signal }) => new Promise(() => signal.addEventListener('abort', () => note({ cancelled: true }))),
  ],
  crash: [
    takes({ text: 'string' }),
    (args) => new Promise(() => process.stderr.write(`choked on ${args.text}`, () => process.exit(3))),
  ],
  ...(mode === 'clash' && { 'create-issue': [takes(), () => text('the other one')] }),
};

const server = new Server({ name: 'test', version: '1' }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
  const all = Object.entries(TOOLS).map(([name, [inputSchema]]) => ({
    name,
    description: `The ${name} tool`,
    inputSchema,
  }));
  const start = Number(params?.cursor ?? 0);
  const nextCursor = mode === 'endless' ? '1' : start + PAGE < all.length ? String(start + PAGE) : undefined;
  return { tools: all.slice(start, start + PAGE), nextCursor };
});
server.setRequestHandler(CallToolRequestSchema, ({ params }, extra) => {
  note({ called: params.name });
  return TOOLS[params.name][1](params.arguments, extra);
});

note({ pid: process.pid });
if (mode === 'stubborn') {
  process.on('SIGTERM', () => {});
  setInterval(() => {}, 1000);
}
await server.connect(new StdioServerTransport());
