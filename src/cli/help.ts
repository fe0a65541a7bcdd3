import type { Flags } from './arguments.ts';
import type { CommandEntry } from './command.ts';
import { COMMANDS } from './commands.ts';

function table(rows: string[][]): string {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`).join('\n');
}

function flagTable(flags: Flags): string {
  return table(
    Object.entries(flags).map(([name, { short, aliases, value, optional, help }]) => [
      `${short ? `-${short},` : '   '} --${name} ${optional ? `[${value}]` : (value ?? '')}`,
      aliases ? `${help} (also --${aliases.join(', --')})` : help,
    ]),
  );
}

export function helpFor(entry: CommandEntry | undefined, flags: Flags): string {
  if (entry) return `${entry.summary}\n\nUsage: mlld ${entry.usage}\n\nOptions:\n${flagTable(flags)}\n`;
  const usages = [
    ['mlld FILE [--name value …]', 'Run a .mld, .mld.md or .mldc file; other flags become @input.cli'],
    ['mlld -e CODE', 'Run some code'],
    ['mlldx …', 'The same as mlld --ephemeral …'],
    ...Object.values(COMMANDS).map(({ usage, summary }) => [`mlld ${usage}`, summary]),
  ];
  return `mlld runs scripts that orchestrate language models.\n\nUsage:\n${table(usages)}\n\nOptions:\n${flagTable(flags)}\n`;
}
