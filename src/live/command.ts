// `mlld live --stdio`.
import { refuseStrays } from '../cli/actions.ts';
import { usageError } from '../cli/arguments.ts';
import type { Command } from '../cli/command.ts';
import { heapFlag } from '../jobs/heap.ts';
import { onSignals } from '../jobs/runner.ts';
import { linesOf } from './lines.ts';
import { Server } from './server.ts';

/** A request that is piped in gets this long to finish after the input has ended. */
const END_OF_INPUT_GRACE_MS = 500;

function nodeFlagsFor(flags: Map<string, string>): string[] {
  const [heap, snapshots] = [flags.get('mlld-heap'), flags.get('heap-snapshot-near-limit')];
  if (snapshots !== undefined && !/^\d+$/.test(snapshots))
    throw usageError('--heap-snapshot-near-limit must be a whole number');
  return [
    ...(heap === undefined ? [] : [heapFlag(heap, '--mlld-heap')]),
    ...(snapshots === undefined ? [] : [`--heapsnapshot-near-heap-limit=${snapshots}`]),
  ];
}

async function serveInput(server: Server): Promise<void> {
  for await (const line of linesOf(process.stdin)) if (line !== '') server.receive(line);
}

export const live: Command = {
  flags: {
    stdio: { help: 'Read requests from standard input, and answer on standard output' },
    'mlld-heap': { value: 'SIZE', help: 'The most memory that scripts may use, such as 512m or 8g' },
    'heap-snapshot-near-limit': { value: 'N', help: 'Write up to N heap snapshots as that memory runs out' },
  },

  async run({ flags, positionals }) {
    refuseStrays(positionals);
    if (!flags.has('stdio')) throw usageError('mlld live needs --stdio');
    // Writes are queued, as a client may send a great deal before it reads anything.
    const { stdout } = process;
    const server = new Server((line) => stdout.write(`${line}\n`), nodeFlagsFor(flags));
    const { status, graceMs } = await new Promise<{ status: number; graceMs: number }>((resolve, reject) => {
      onSignals((status) => resolve({ status, graceMs: 0 }));
      stdout.on('error', () => resolve({ status: 0, graceMs: 0 }));
      serveInput(server).then(() => resolve({ status: 0, graceMs: END_OF_INPUT_GRACE_MS }), reject);
    });
    process.stdin.destroy();
    await server.close(graceMs);
    await new Promise((resolve) => stdout.write('', resolve));
    return status;
  },
};
