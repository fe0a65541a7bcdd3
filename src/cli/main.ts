import { toMlldError } from '../../vm/errors.ts';
import { VERSION } from '../installation.ts';
import { parseArguments } from './arguments.ts';
import { COMMON_FLAGS } from './command.ts';
import { COMMANDS } from './commands.ts';
import { runScript } from './run-script.ts';
import { PIPE_CLOSED, Terminal } from './terminal.ts';

async function dispatch(words: string[], terminal: Terminal): Promise<number> {
  const entry = Object.hasOwn(COMMANDS, words[0]) ? COMMANDS[words[0]] : undefined;
  const command = entry ? await entry.load() : runScript;
  const flags = { ...command.flags, ...COMMON_FLAGS };
  const args = parseArguments(words.slice(entry ? 1 : 0), flags, command.takesPayload);
  if (args.flags.has('version')) terminal.write('stdout', `mlld version ${VERSION}\n`);
  else if (args.flags.has('help') || words.length === 0)
    terminal.write('stdout', (await import('./help.ts')).helpFor(entry, flags));
  else return (await command.run(args, terminal)) ?? 0;
  return 0;
}

async function report(thrown: unknown, words: string[], terminal: Terminal): Promise<number> {
  const error = toMlldError(thrown);
  // Whoever was reading has all that they wanted.
  if (error.code === PIPE_CLOSED) return 0;
  const { formatError } = await import('../diagnostics.ts');
  const colour = require('node:tty').isatty(2) && !process.env.NO_COLOR;
  const debug = words.includes('--debug') || words.includes('-d');
  terminal.write('stderr', formatError(error, { cwd: process.cwd(), colour, debug }));
  return 1;
}

/** Runs a command line, and gives its exit status. */
export async function main(words: string[]): Promise<number> {
  const terminal = new Terminal();
  try {
    const status = await dispatch(words, terminal);
    terminal.flush();
    return status;
  } catch (thrown) {
    // If the report cannot be written either, the status must still say that the run failed.
    return report(thrown, words, terminal).catch(() => 1);
  }
}
