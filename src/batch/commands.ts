import type { CommandEntry } from '../cli/command.ts';

export const BATCH_COMMANDS: Readonly<Record<string, CommandEntry>> = {};
