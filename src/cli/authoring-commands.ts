import type { CommandEntry } from './command.ts';

export const AUTHORING_COMMANDS: Readonly<Record<string, CommandEntry>> = {
  howto: {
    usage: 'howto [TOPIC | grep TEXT]',
    aliases: ['ht'],
    summary: 'Read or search the manual',
    load: async () => (await import('../manual/howto.ts')).howto,
  },
  quickstart: {
    usage: 'quickstart',
    aliases: ['qs'],
    summary: 'Print a short introduction, written for a model',
    load: async () => (await import('../manual/howto.ts')).quickstart,
  },
  validate: {
    usage: 'validate FILE|FOLDER…',
    aliases: ['analyze'],
    summary: 'Find mistakes, and where labels can flow, without running anything',
    load: async () => (await import('../validate/command.ts')).validate,
  },
  skill: {
    usage: 'skill install|status|uninstall [@AUTHOR/NAME]',
    summary: 'Teach the coding agents on this machine to write mlld',
    load: async () => (await import('../agents/skill.ts')).skill,
  },
  plugin: {
    usage: 'plugin install|status|uninstall',
    summary: 'Manage the mlld plugin of Claude Code',
    load: async () => (await import('../agents/plugin.ts')).plugin,
  },
  'language-server': {
    usage: 'language-server',
    aliases: ['lsp'],
    summary: 'Serve diagnostics, completion and navigation to an editor',
    load: async () => (await import('../editor/server.ts')).languageServer,
  },
  'mcp-dev': {
    usage: 'mcp-dev',
    summary: 'Serve tools that check mlld to a coding agent, over MCP',
    load: async () => (await import('../editor/dev-tools.ts')).mcpDev,
  },
  test: {
    usage: 'test [FILE|FOLDER|PATTERN…]',
    summary: 'Run *.test.mld files, or the cases of mklang machines',
    load: async () => (await import('../testing/command.ts')).test,
  },
};
