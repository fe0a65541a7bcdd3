import type { CommandEntry } from '../command.ts';

export const SECURITY_COMMANDS: Readonly<Record<string, CommandEntry>> = {
  audit: {
    usage: 'audit',
    summary: "Print and filter the project's ledger of security events",
    load: async () => (await import('./audit.ts')).audit,
  },
  verify: {
    usage: 'verify [NAME…]',
    summary: 'Check and print signed text; by default, the names in MLLD_VERIFY_VARS',
    load: async () => (await import('./verify.ts')).verify,
  },
  keychain: {
    usage: 'keychain add|get|list|rm|import',
    summary: 'Manage credentials: add NAME, get NAME, list, rm NAME, import FILE',
    load: async () => (await import('./keychain.ts')).keychain,
  },
};
