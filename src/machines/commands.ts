import { isMachineArchive } from '../../vm/bytecode/mldc.ts';
import type { CommandEntry } from '../cli/command.ts';
import { readBytes, statOf } from '../host/files.ts';

/** For a machine, 1 means that it ran and halted. */
const CANNOT_START = 2;

export const MACHINE_COMMANDS: Readonly<Record<string, CommandEntry>> = {
  machine: {
    usage: 'machine FILE.mkl|NAME [--set KEY=VALUE …]',
    summary: 'Run a state machine; `mlld FILE.mkl` does the same',
    errorStatus: CANNOT_START,
    load: async () => (await import('./run-command.ts')).machine,
  },
  resume: {
    usage: 'resume CHECKPOINT [--set KEY=VALUE …]',
    summary: 'Go on with a suspended machine',
    errorStatus: CANNOT_START,
    load: async () => (await import('./run-command.ts')).resume,
  },
  machines: {
    usage: 'machines',
    summary: 'List the machines that can be run or called by name',
    load: async () => (await import('./inspection.ts')).machines,
  },
  graph: {
    usage: 'graph FILE.mkl|NAME [--run FILE]',
    summary: 'Print a machine as a Mermaid diagram',
    load: async () => (await import('./inspection.ts')).graph,
  },
};

/** A machine has flags of its own, so the file to run is looked for before any flag is read. */
export function namesMachine(words: string[]): boolean {
  const file = words[0]?.startsWith('-')
    ? words.find((word) => /^(?:-e|--eval)\b|\.(?:mldc?|md|mkl)$/i.test(word))
    : words[0];
  if (file === undefined || file.startsWith('-')) return false;
  if (!/\.mldc$/i.test(file)) return /\.mkl$/i.test(file);
  return statOf(file)?.isFile() === true && isMachineArchive(readBytes(file));
}
