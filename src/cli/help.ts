import type { Flags } from './arguments.ts';
import type { CommandEntry } from './command.ts';
import { COMMANDS } from './commands.ts';
import { table } from './table.ts';

/** A command that is in none of these is listed last. */
const GROUPS: Readonly<Record<string, string>> = {
  Running: 'run batch worker checkpoint compile disasm',
  'State machines': 'machine resume machines graph',
  Writing: 'quickstart howto validate test language-server',
  Projects: 'init setup alias vars',
  Modules: 'install update outdated ls info docs clean module publish auth',
  Security: 'audit verify keychain',
  Serving: 'mcp live',
  'Coding agents': 'skill plugin mcp-dev',
};

const SCRIPT_USAGES = [
  ['mlld FILE [--name value …]', 'Run a script; flags that mlld does not know become @input.cli'],
  ['mlld -e CODE', 'Run some code'],
  ['mlldx …', 'The same as mlld --ephemeral …'],
  ['mlld COMMAND --help', 'Show the options of a command'],
];

function flagTable(flags: Flags): string {
  return table(
    Object.entries(flags).map(([name, { short, aliases, value, optional, help }]) => [
      `${short ? `-${short},` : '   '} --${name} ${optional ? `[${value}]` : (value ?? '')}`,
      aliases ? `${help} (also --${aliases.join(', --')})` : help,
    ]),
  );
}

function commandTables(): string[] {
  const names = Object.keys(COMMANDS);
  const groups = Object.entries(GROUPS).map(([title, members]) => ({
    title,
    members: members.split(' ').filter((name) => names.includes(name)),
  }));
  const others = names.filter((name) => !groups.some(({ members }) => members.includes(name)));
  const width = Math.max(...names.map((name) => name.length));
  return [...groups, { title: 'Other commands', members: others }].flatMap(({ title, members }) => {
    const rows = members.map((name) => [name, COMMANDS[name].summary]);
    return rows.length > 0 ? `${title}:\n${table(rows, width)}` : [];
  });
}

export function helpFor(entry: CommandEntry | undefined, flags: Flags): string {
  const also = entry?.aliases ? `\nAlso:  ${entry.aliases.map((name) => `mlld ${name}`).join(', ')}` : '';
  const paragraphs = entry
    ? [entry.summary, `Usage: mlld ${entry.usage}${also}`, `Options:\n${flagTable(flags)}`]
    : [
        'mlld runs scripts that orchestrate language models.',
        `Usage:\n${table(SCRIPT_USAGES)}`,
        ...commandTables(),
        `Options of a script:\n${flagTable(flags)}`,
      ];
  return `${paragraphs.join('\n\n')}\n`;
}
