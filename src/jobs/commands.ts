import type { CommandEntry } from '../cli/command.ts';

export const JOB_COMMANDS: Readonly<Record<string, CommandEntry>> = {
  run: {
    usage: 'run [NAME] [--name value …]',
    summary: "Run one of the project's scripts by name, or list them",
    load: async () => (await import('./named-scripts.ts')).run,
  },
  live: {
    usage: 'live --stdio',
    summary: 'Run scripts for another program, by lines of JSON',
    load: async () => (await import('../live/command.ts')).live,
  },
};
