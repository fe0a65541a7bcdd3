// The table is only a quicker way to what nearley's parser finds.
import { expect, test } from 'vitest';
import { deriveByTable } from '../../compiler/mlld/syntax/derivation.ts';
import { parseDocument } from '../../compiler/mlld/syntax/document.ts';
import { deriveInFull } from '../../compiler/mlld/syntax/earley.ts';
import { SourceReader } from '../../compiler/mlld/syntax/parser.ts';
import { CORPUS } from '../fuzz/corpus.ts';
import { run } from '../support/run.ts';

const STREAMS = [];

class Collector extends SourceReader {
  derive(stream, start) {
    STREAMS.push({ stream, start });
    return super.derive(stream, start);
  }
}

for (const { text, mode } of CORPUS.filter(({ mode }) => mode === 'strict' || mode === 'markdown')) {
  try {
    parseDocument(text, mode === 'strict', new Collector(text));
  } catch (error) {
    if (error.code !== 'SYNTAX') throw error;
  }
}

function outcomeOf(derive, { stream, start }) {
  try {
    return derive(stream, start)
      ?.map((step) => step && `${step.name} ${step.length}`)
      .join();
  } catch (error) {
    return `${error.code} ${error.message} at ${error.trace[0]?.offset}`;
  }
}

/** Gives how many of them the table could not tell. */
function compare(streams) {
  let unsettled = 0;
  for (const each of streams) {
    const quick = outcomeOf(deriveByTable, each);
    if (quick === undefined) unsettled++;
    else expect(quick).toBe(outcomeOf(deriveInFull, each));
  }
  return unsettled;
}

test('each statement of the tests and the manual has one parse, and the table finds nearly all', () => {
  expect(STREAMS.length).toBeGreaterThan(1000);
  expect(compare(STREAMS)).toBeLessThan(STREAMS.length / 200);
});

test('both find the same fault where a token is left out', () => {
  const damaged = STREAMS.map(({ stream, start }, index) => {
    const tokens = stream.tokens.toSpliced(index % stream.tokens.length, 1);
    return { stream: Object.create(stream, { tokens: { value: tokens } }), start };
  });
  expect(compare(damaged)).toBeLessThan(STREAMS.length / 100);
});

test('a statement that the table cannot tell still runs', async () => {
  const source = 'var @x = box [ => "in" ] with { timeout: 5s }\nshow @x';
  const reader = new Collector(source);
  parseDocument(source, true, reader);
  expect(outcomeOf(deriveByTable, STREAMS.at(-2))).toBeUndefined();
  expect((await run(source)).stdout).toBe('in\n');
});
