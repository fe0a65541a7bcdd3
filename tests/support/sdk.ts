import { spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { project } from './project.ts';

const BUILT = resolve('dist/index.cjs');

export const sdk: typeof import('../../src/index.ts') = createRequire(import.meta.url)(BUILT);

/** A project with this script in it. Gives the script's path. */
export const scriptWith = (source, files = {}) =>
  join(project({ 'mlld-config.json': '{}', 'main.mld': source, ...files }), 'main.mld');

/** Runs an async function in a process of its own, which must end by itself, and gives what it returns. */
export function inProcessOfItsOwn(main, nodeFlags = []) {
  const code = `(${main})(() => require(${JSON.stringify(BUILT)})).then((result) => console.log(JSON.stringify(result)))`;
  const options = { cwd: project({ 'mlld-config.json': '{}' }), encoding: 'utf8', timeout: 25_000 };
  const { status, stdout, stderr } = spawnSync(process.execPath, [...nodeFlags, '-e', code], options);
  if (status !== 0) throw new Error(`It ended with status ${status}: ${stderr}`);
  return JSON.parse(stdout);
}
