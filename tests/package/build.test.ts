import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'rolldown';
import semver from 'semver';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { Notices } from '../../scripts/notices.mjs';
import { patch } from '../../scripts/plugins.mjs';
import { manifest } from '../support/package.ts';
import { project } from '../support/project.ts';

const LICENSED = { 'node_modules/frog/LICENSE': 'Leap freely.' };

const withLibrary = (files = {}, fields = {}) =>
  project({
    'main.js': "export { sound } from 'frog';",
    'node_modules/frog/package.json': JSON.stringify({ name: 'frog', version: '1.0.0', ...fields }),
    'node_modules/frog/index.js': "export const sound = 'plop';",
    ...files,
  });

const bundle = (folder, plugin) => build({ input: join(folder, 'main.js'), plugins: [plugin], write: false });

async function noticesOf(folder) {
  const notices = new Notices();
  await bundle(folder, notices.plugin);
  notices.write(join(folder, 'NOTICES'), '>=20');
  return readFileSync(join(folder, 'NOTICES'), 'utf8');
}

test('the notices give the licence of a bundled package, or the build fails', async () => {
  expect(await noticesOf(withLibrary(LICENSED))).toContain('frog 1.0.0\n\nLeap freely.');
  expect(await noticesOf(withLibrary({}, { license: 'MIT', author: 'Basho' }))).toContain('Copyright (c) Basho');
  await expect(noticesOf(withLibrary())).rejects.toThrow('frog is in the bundle, but has no licence');
});

test('no bundled or installed package needs a later Node than is promised', async () => {
  await expect(noticesOf(withLibrary(LICENSED, { engines: { node: '>=22' } }))).rejects.toThrow('frog needs Node >=22');
  const locked = Object.entries(JSON.parse(readFileSync('package-lock.json', 'utf8')).packages);
  const tooNew = locked.filter(
    ([, { dev, optional, engines }]) =>
      !dev && !optional && !semver.subset(manifest.engines.node, engines?.node ?? '*'),
  );
  expect(tooNew).toEqual([]);
});

test('a patch fails if its text or its file is gone', async () => {
  const folder = withLibrary();
  const file = join(folder, 'node_modules/frog/index.js');
  expect((await bundle(folder, patch(file, 'plop', 'splash'))).output[0].code).toContain('splash');
  await expect(bundle(folder, patch(file, 'croak', 'splash'))).rejects.toThrow('nothing matches croak');
  const stray = patch(join(folder, 'moved.js'), 'plop', 'splash');
  await bundle(folder, stray);
  expect(stray.assertApplied).toThrow('that file is not in the bundle');
});

test('the bundler does not undo the rewriting of spreads', () => {
  const [core] = globSync('dist/core-*.cjs');
  expect(readFileSync(core, 'utf8').includes('{...null,')).toBe(true);
});
