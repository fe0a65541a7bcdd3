import { spawnSync } from 'node:child_process';
import { join, resolve } from 'node:path';

export const MLLD = resolve('dist/mlld.cjs');

/** An environment whose home and cache are inside the test's own folder. */
export const environmentIn = (folder, env = {}) => ({
  ...process.env,
  HOME: join(folder, '.home'),
  MLLD_CACHE_DIR: join(folder, '.cache'),
  PYENV_ROOT: process.env.PYENV_ROOT ?? join(process.env.HOME ?? '', '.pyenv'),
  ...env,
});

/** Runs the built command in a folder. */
export function mlld(folder, args, { env, input = '' } = {}) {
  const options = { cwd: folder, env: environmentIn(folder, env), input, encoding: 'utf8', maxBuffer: 2 ** 28 };
  const { status, stdout, stderr } = spawnSync(process.execPath, [MLLD, ...args], options);
  return { status, stdout, stderr };
}
