import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { mlld } from './support/command.ts';
import { project } from './support/project.ts';

test('review-prompt.mld puts the files of a folder into a prompt', () => {
  const { status, stdout, stderr } = mlld(project(), [resolve('examples/review-prompt.mld')]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  const names = readFileSync('vm/labels/names.ts', 'utf8');
  expect(stdout).toContain(`## names.ts (${names.split('\n').length - 1} lines)`);
  expect(stdout).toContain(names.split('\n')[0]);
});

test('review-prompt.mld refuses a folder with nothing to review', () => {
  const result = mlld(project(), [resolve('examples/review-prompt.mld'), '--folder', 'nowhere']);
  expect(result).toEqual({ status: 1, stdout: '', stderr: expect.stringContaining('No TypeScript files in nowhere') });
});

test('standup.mld gives recent commits to `claude -p` as one argument', () => {
  const folder = project({ 'bin/claude': '#!/bin/sh\nprintf "%s arguments, %s: %s" "$#" "$1" "$2"\n' });
  chmodSync(join(folder, 'bin/claude'), 0o755);
  const subject = 'Quote "this"; $(and) `that`';
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.test', '-c', 'commit.gpgsign=false'];
  execFileSync('git', ['init', '-q'], { cwd: folder });
  execFileSync('git', [...identity, 'commit', '-q', '--allow-empty', '-m', subject], { cwd: folder });
  const env = { PATH: join(folder, 'bin') + delimiter + process.env.PATH };
  const { stdout, stderr } = mlld(folder, [resolve('examples/standup.mld'), '--repo', folder], { env });
  expect(stderr).toBe('');
  expect(stdout).toMatch(/^2 arguments, -p: Summarise/);
  expect(stdout).toContain(subject);
});
