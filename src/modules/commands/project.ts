// What the module commands share: the project that they act on, and how they print.
import { MlldError } from '../../../vm/errors.ts';
import type { Arguments, Flags } from '../../cli/arguments.ts';
import type { Terminal } from '../../cli/terminal.ts';
import { findProjectRoot } from '../../host/files.ts';
import { Installer } from '../installer.ts';
import { type LockEntry, readLock } from '../lock-file.ts';

export const FORMAT_FLAG: Flags = {
  format: { value: 'FORMAT', choices: ['table', 'text', 'json'], help: 'table (the default) or json' },
};

export const installerHere = (writes = true): Installer =>
  new Installer(findProjectRoot(process.cwd()), process.env, writes);

export interface Locked {
  key: string;
  name: string;
  /** The version that the command line gave with it. */
  wanted?: string;
  entry: LockEntry;
}

/** The entries of the modules that are named, or all if none is. */
export function lockedModules(installer: Installer, references: string[] = []): Locked[] {
  const all = Array.from(readLock(installer.root), ([key, entry]) => ({
    key,
    name: key.replace(/(?<=.)@.*/, ''),
    entry,
  }));
  if (references.length === 0) return all;
  return references.flatMap((text) => {
    const { name, wanted } = installer.parse(text);
    const found = all.filter((each) => each.name === name);
    if (found.length > 0) return found.map((each) => (each === found[0] ? { ...each, wanted } : each));
    throw new MlldError('NOT_INSTALLED', `Module ${name} is not installed`, {
      near: { name, candidates: all.map((each) => each.name) },
      hint: 'mlld ls lists those that are.',
    });
  });
}

/** A registry's text must not steer the terminal. */
export const printable = (text: string): string => text.replace(/[\0-\x08\x0b-\x1f\x7f-\x9f]/g, '');

export const say = (terminal: Terminal, text: string): void => terminal.write('stdout', `${printable(text)}\n`);

export function columns(rows: string[][]): string {
  const widths = rows[0].map((_, index) => Math.max(...rows.map((row) => row[index].length)));
  const lineOf = (row: string[]): string => row.map((cell, index) => cell.padEnd(widths[index])).join('  ');
  return rows.map((row) => lineOf(row).trimEnd()).join('\n');
}

/** As JSON if that is asked for, and else as a table of these fields. */
export function sayRecords<Item extends object>(
  { flags }: Arguments,
  terminal: Terminal,
  items: Item[],
  fields: (keyof Item & string)[],
  ifNone: string,
): void {
  const rows = items.map((item) => fields.map((field) => String(item[field] ?? '-')));
  if (flags.get('format') === 'json') say(terminal, JSON.stringify(items, null, 2));
  else say(terminal, items.length > 0 ? columns([fields.map((field) => field.toUpperCase()), ...rows]) : ifNone);
}
