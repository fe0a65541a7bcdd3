import type { CommandEntry } from '../../cli/command.ts';

export const MODULE_COMMANDS: Readonly<Record<string, CommandEntry>> = {
  install: {
    usage: 'install [MODULE…]',
    aliases: ['i'],
    summary: "Download, check and lock modules; by default, the project's",
    load: async () => (await import('./install.ts')).install,
  },
  update: {
    usage: 'update [MODULE…]',
    summary: 'Move locked modules to the newest version that they allow',
    load: async () => (await import('./install.ts')).update,
  },
  outdated: {
    usage: 'outdated [MODULE…]',
    summary: 'Compare locked modules with the registry',
    load: async () => (await import('./locked.ts')).outdated,
  },
  ls: {
    usage: 'ls',
    aliases: ['list'],
    summary: 'List locked modules, and whether each is cached',
    load: async () => (await import('./locked.ts')).ls,
  },
  clean: {
    usage: 'clean MODULE…|--all',
    aliases: ['uninstall'],
    summary: 'Remove modules from the lock file and the cache',
    load: async () => (await import('./locked.ts')).clean,
  },
  info: {
    usage: 'info MODULE',
    summary: 'Show what the registry says of a module',
    load: async () => (await import('./about.ts')).info,
  },
  docs: {
    usage: 'docs MODULE',
    summary: "Print a module's documentation",
    load: async () => (await import('./about.ts')).docs,
  },
};
