// `mlld setup`. Every question is asked before anything is written.
import { resolve } from 'node:path';
import { MlldError, messageOf } from '../../vm/errors.ts';
import { chosen, refuseStrays } from '../cli/actions.ts';
import { usageError } from '../cli/arguments.ts';
import type { Command } from '../cli/command.ts';
import { Questions } from '../cli/questions.ts';
import type { Terminal } from '../cli/terminal.ts';
import { expandHome, findProjectRoot, statOf } from '../host/files.ts';
import { configFile, userConfigFolder } from '../modules/config.ts';
import { readLock } from '../modules/lock-file.ts';
import { readLogin } from '../modules/registry/login.ts';
import { github, repositoryIn } from '../publishing/github.ts';
import { PRIVATE_FOLDER } from '../publishing/private.ts';
import { initialise, MODULE_FOLDER, makeFolder } from './init.ts';
import {
  addPrefix,
  type ListedPrefix,
  listedPrefixes,
  localPrefix,
  type PrefixEntry,
  prefixEntry,
  prefixNamed,
  storedFolder,
} from './prefix-entries.ts';

type Interview = (questions: Questions, root: string) => Promise<PrefixEntry | undefined>;

function repositoryNamed(answer: string): string {
  const name = /^[\w-]+\/[\w.-]+$/.test(answer) ? answer : repositoryIn(answer);
  if (name) return name;
  throw new MlldError('USAGE', 'A repository is written owner/name, or as its address on GitHub');
}

const RESOLVERS: Readonly<Record<string, Interview>> = {
  async local(questions, root) {
    const prefix = await questions.ask('Prefix for imports', { otherwise: '@local/', read: prefixNamed });
    const otherwise = root === process.cwd() ? MODULE_FOLDER : resolve(root, MODULE_FOLDER);
    return localPrefix(
      prefix,
      await questions.ask('Folder of the modules', { otherwise, read: (typed) => storedFolder(typed, root) }),
    );
  },

  async github(questions) {
    const repository = await questions.ask('Repository, as owner/name', { read: repositoryNamed });
    const prefix = await questions.ask('Prefix for imports', {
      otherwise: `@${repository.split('/')[0]}/`,
      read: prefixNamed,
    });
    const branch = await questions.ask('Branch', { otherwise: 'main', read: String });
    const basePath = await questions.ask('Folder of the modules in it', { otherwise: PRIVATE_FOLDER, read: String });
    return prefixEntry(prefix, 'GITHUB', { repository, branch, basePath });
  },
};

const INTERVIEWS: Readonly<Record<string, Interview>> = { basic: async () => undefined, ...RESOLVERS };

const MENU = `  basic   Only a project, as mlld init makes
  local   Also a prefix for a folder of modules
  github  Also a prefix for the modules of a GitHub repository, which may be private
`;

/** What stops imports through a prefix from working, as far as can be told without naming a module. */
async function faultOf({ resolver, config }: ListedPrefix, folder: string): Promise<string | undefined> {
  if (resolver === 'LOCAL')
    return statOf(resolve(folder, expandHome(config.basePath ?? '.')))?.isDirectory()
      ? undefined
      : 'there is no such folder';
  if (resolver !== 'GITHUB') return undefined;
  const token = config.token ?? readLogin(process.env)?.token;
  const path = `/repos/${config.repository}${config.branch ? `/branches/${encodeURIComponent(config.branch)}` : ''}`;
  const missing = `GitHub shows no such repository or branch${token ? '' : '. If it is private, run mlld auth login'}`;
  return github(token)
    .find(path)
    .then((found) => (found ? undefined : missing), messageOf);
}

async function check(root: string, terminal: Terminal): Promise<number> {
  if (!statOf(configFile(root)))
    throw new MlldError('CONFIG', `There is no mlld-config.json in ${root}`, { hint: 'Run mlld init' });
  const prefixes = [root, userConfigFolder(process.env)].flatMap((folder) =>
    listedPrefixes(folder).map((each) => ({ folder, each })),
  );
  readLock(root);
  terminal.write('stdout', `✓ ${configFile(root)}\n`);
  let status = 0;
  for (const { folder, each } of prefixes) {
    const fault = await faultOf(each, folder);
    terminal.write('stdout', `${fault ? '✗' : '✓'} ${each.prefix} is ${each.target}${fault ? `: ${fault}` : ''}\n`);
    if (fault) status = 1;
  }
  return status;
}

export const setup: Command = {
  flags: {
    basic: { help: 'Only make a project, as mlld init does' },
    local: { help: 'Add a prefix for a folder of modules' },
    github: { help: 'Add a prefix for the modules of a GitHub repository' },
    'add-resolver': { help: 'Ask which of those two to add' },
    check: { help: 'Check the configuration, and that each folder and repository in it can be reached' },
  },

  async run({ positionals, flags }, terminal) {
    refuseStrays(positionals);
    const [mode, other] = Object.keys(setup.flags).filter((name) => flags.has(name));
    if (other) throw usageError(`Cannot combine --${mode} with --${other}`);
    const root = findProjectRoot(process.cwd());
    if (mode === 'check') return check(root, terminal);

    const questions = new Questions(terminal);
    const choose = (prompt: string, choices: Readonly<Record<string, Interview>>): Promise<Interview> =>
      questions.ask(prompt, {
        otherwise: Object.keys(choices)[0],
        read: (word) => chosen('The choices are', choices, word.toLowerCase()),
      });
    if (mode === undefined) terminal.write('stderr', `Setting up ${root}\n${MENU}`);
    const interview =
      INTERVIEWS[mode] ??
      (await (mode ? choose('Add local or github', RESOLVERS) : choose('What to set up', INTERVIEWS)));
    const entry = await interview(questions, root);

    if (!statOf(configFile(root))) terminal.write('stdout', await initialise(root));
    else if (!entry) terminal.write('stdout', `${configFile(root)} already exists, and was left alone.\n`);
    if (entry?.resolver === 'LOCAL') makeFolder(resolve(root, String(entry.config.basePath)));
    if (entry) terminal.write('stdout', await addPrefix(root, entry));
    if (entry?.resolver === 'GITHUB' && !readLogin(process.env))
      terminal.write('stdout', 'If the repository is private, run: mlld auth login\n');
    return 0;
  },
};
