import type { CommandEntry } from './command.ts';

/** The subcommands. Each is loaded only when it is used. */
export const COMMANDS: Readonly<Record<string, CommandEntry>> = {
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
