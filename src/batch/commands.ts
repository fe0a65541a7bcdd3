import type { CommandEntry } from '../cli/command.ts';

export const BATCH_COMMANDS: Readonly<Record<string, CommandEntry>> = {
  batch: {
    usage: 'batch FILE --inputs ROWS',
    summary: 'Run a script once for each row of a JSONL or CSV file',
    load: async () => (await import('./batch-command.ts')).batch,
  },
  worker: {
    usage: 'worker --queue URL',
    summary: 'Run the rows that `mlld batch --queue` sends',
    load: async () => (await import('./worker-command.ts')).worker,
  },
};
