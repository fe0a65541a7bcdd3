import type { CommandEntry } from '../cli/command.ts';

export const PROJECT_COMMANDS: Readonly<Record<string, CommandEntry>> = {
  init: {
    usage: 'init',
    summary: 'Make the current folder an mlld project',
    load: async () => (await import('./init.ts')).init,
  },
  setup: {
    usage: 'setup',
    summary: 'Configure a project by answering questions, or check its configuration',
    load: async () => (await import('./setup.ts')).setup,
  },
  alias: {
    usage: 'alias [--name NAME --path FOLDER]',
    summary: 'Let imports call a folder @NAME/, or list the prefixes',
    load: async () => (await import('./alias.ts')).alias,
  },
  vars: {
    usage: 'vars list|allow|remove|clear [NAME…]',
    summary: 'Choose the environment variables that scripts may import',
    load: async () => (await import('./vars.ts')).vars,
  },
  module: {
    usage: 'module [library|app|command|skill|environment] [NAME]',
    aliases: ['mod'],
    summary: 'Start a new module: one file, or with a type a folder',
    load: async () => (await import('./new-module.ts')).newModule,
  },
  publish: {
    usage: 'publish [FILE|FOLDER]',
    summary: 'Publish a module to the registry, or to a private repository',
    load: async () => (await import('../publishing/command.ts')).publish,
  },
  auth: {
    usage: 'auth login|status|logout',
    summary: 'Log in to GitHub, for publishing and private modules',
    load: async () => (await import('../publishing/auth.ts')).auth,
  },
};
