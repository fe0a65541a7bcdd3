import type { CommandEntry } from '../command.ts';

export const SECURITY_COMMANDS: Readonly<Record<string, CommandEntry>> = {};
