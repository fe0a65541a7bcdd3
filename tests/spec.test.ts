// Runs the examples in spec/ and docs/. A script is followed by an `output` block (all of standard output), an `error`
// block (it fails, and the report holds this text), a `stderr` block (all of standard error), or several of these.
// A block under a line like "`data.json`:" is a file of that name for the rest of the page, or the script's own name.

import { readFileSync } from 'node:fs';
import { parse } from 'node:path';
import { globSync } from 'tinyglobby';
import { describe, expect, test } from 'vitest';
import { run } from './support/run.ts';

const BLOCK = /(?:^`(?<name>[^`\s]+)`:\n+)?^(?<fence>`{3,})(?<language>[^`\n]*)\n(?<text>[\s\S]*?)^\k<fence>$/gm;
const EXPECTATIONS = ['output', 'error', 'stderr'];

function blocksOf(page) {
  const blocks = [];
  for (const { groups, index } of page.matchAll(BLOCK)) {
    const { name, language, text } = groups;
    const line = page.slice(0, index).split('\n').length;
    const script = blocks.at(-1);
    if (!EXPECTATIONS.includes(language)) blocks.push({ name, text, line, isMlld: /^mlld\b/.test(language) });
    else if (!script || script.expected?.[language] !== undefined)
      throw new Error(`line ${line}: no script for this ${language}`);
    else script.expected = { ...script.expected, [language]: text };
  }
  return blocks;
}

/** Every block that must be run: all mlld, except for a named file that another block uses. */
function examplesOf(page) {
  const blocks = blocksOf(page);
  const isUsed = (file) => {
    const mention = file.name.split('/')[0];
    return blocks.some((block) => block !== file && block.text.includes(parse(mention).name));
  };
  const examples = [];
  const files = {};
  for (const block of blocks) {
    if (block.expected || (block.isMlld && !(block.name && isUsed(block))))
      examples.push({ ...block, files: { ...files } });
    if (block.name) files[block.name] = block.text;
  }
  return examples;
}

async function check({ name, text, files, expected }) {
  if (!expected) throw new Error('this example has no `output` or `error` block after it');
  const { stdout, stderr, error } = await run(text, { name, files });
  if (expected.error === undefined) expect(error, stderr).toBeUndefined();
  else {
    expect(expected.error.trim()).not.toBe('');
    expect(error, 'the script should fail').toBeDefined();
    expect(stderr).toContain(expected.error.trimEnd());
  }
  expect(stdout).toBe(expected.output ?? '');
  if (expected.stderr !== undefined) expect(stderr).toBe(expected.stderr);
}

describe('the example runner', () => {
  const fenced = (language, text) => `\`\`\`${language}\n${text}\n\`\`\`\n\n`;
  const checkPage = (...parts) => check(examplesOf(parts.join('')).at(-1));

  test('gives a script its files and its name', () =>
    checkPage(
      '`a.txt`:\n\n',
      fenced('text', 'A'),
      '`b.mld.md`:\n\n',
      fenced('md', 'Prose\n/show <a.txt>.trim()'),
      fenced('output', 'Prose\nA'),
    ));

  test.each([
    ['no expectation', [fenced('mlld', 'show 1')]],
    ['a name, but no expectation or user', ['`lib.mld`:\n\n', fenced('mlld', 'show 1')]],
    ['other output', [fenced('mlld', 'show 1'), fenced('output', '2')]],
    ['an error that does not happen', [fenced('mlld', 'var @a = 1'), fenced('error', 'boom')]],
    ['another error', [fenced('mlld', 'bail "bang"'), fenced('error', 'boom')]],
  ])('fails an example with %s', (_, parts) => expect(checkPage(...parts)).rejects.toThrow());
});

for (const path of globSync('{spec,docs}/**/*.md').sort()) {
  for (const example of examplesOf(readFileSync(path, 'utf8'))) test(`${path}:${example.line}`, () => check(example));
}
