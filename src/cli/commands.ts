import { BATCH_COMMANDS } from '../batch/commands.ts';
import { JOB_COMMANDS } from '../jobs/commands.ts';
import { MACHINE_COMMANDS } from '../machines/commands.ts';
import { MODULE_COMMANDS } from '../modules/commands/index.ts';
import { PROJECT_COMMANDS } from '../project/commands.ts';
import { AUTHORING_COMMANDS } from './authoring-commands.ts';
import type { CommandEntry } from './command.ts';
import { SECURITY_COMMANDS } from './security/commands.ts';

/** The subcommands. Each is loaded only when it is used. */
export const COMMANDS: Readonly<Record<string, CommandEntry>> = {
  ...JOB_COMMANDS,
  ...BATCH_COMMANDS,
  ...MODULE_COMMANDS,
  ...MACHINE_COMMANDS,
  ...SECURITY_COMMANDS,
  ...AUTHORING_COMMANDS,
  ...PROJECT_COMMANDS,
  checkpoint: {
    usage: 'checkpoint list|inspect|clean SCRIPT',
    summary: "Show or delete the stored results of a script's llm calls",
    load: async () => (await import('../checkpoints/command.ts')).checkpoint,
  },
  mcp: {
    usage: 'mcp [PATH…]',
    aliases: ['serve'],
    summary: 'Serve the functions of modules as MCP tools',
    load: async () => (await import('../mcp/command.ts')).mcp,
  },
  compile: {
    usage: 'compile FILE [-o FILE.mldc]',
    summary: 'Compile a script, with the files that it imports, to bytecode',
    load: async () => (await import('./bytecode.ts')).compile,
  },
  disasm: {
    usage: 'disasm FILE',
    summary: "List a script's bytecode",
    load: async () => (await import('./bytecode.ts')).disasm,
  },
};

export const commandNamed = (word: string): CommandEntry | undefined =>
  Object.hasOwn(COMMANDS, word)
    ? COMMANDS[word]
    : Object.values(COMMANDS).find(({ aliases }) => aliases?.includes(word));
