import type { CommandEntry } from '../cli/command.ts';

export const JOB_COMMANDS: Readonly<Record<string, CommandEntry>> = {};
