import { expect } from 'vitest';
import { run } from '../support/run.ts';

/** The standard output of a script that must succeed. */
export async function outputOf(source, options) {
  const { stdout, stderr, error } = await run(source, options);
  expect(error, stderr).toBeUndefined();
  return stdout;
}

/** The report of a script that must fail. */
export async function refusalOf(source, options) {
  const { stdout, stderr, error } = await run(source, options);
  expect(error, `it printed: ${stdout}`).toBeDefined();
  expect(error.code, stderr).not.toBe('INTERNAL');
  return stderr;
}
