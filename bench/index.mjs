// The benchmark harness. docs/performance.md gives its options and its method.
import { mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { parseArgs } from 'node:util';
import { chart } from './chart.mjs';
import { closeWorkers } from './in-process.mjs';
import { measure } from './measure.mjs';
import { heading, line } from './report.mjs';
import { SUITE } from './suite.mjs';

const OPTIONS = {
  quick: { type: 'boolean' },
  peer: { type: 'string', multiple: true, default: [] },
  save: { type: 'string' },
  compare: { type: 'string' },
  chart: { type: 'string' },
};

function benchmarksMatching(filters) {
  const unknown = filters.find((filter) => !SUITE.some(({ name }) => name.includes(filter)));
  if (unknown)
    throw new Error(`No benchmark matches '${unknown}'. They are: ${SUITE.map(({ name }) => name).join(', ')}`);
  return SUITE.filter(({ name }) => filters.length === 0 || filters.some((filter) => name.includes(filter)));
}

function readSaved(file) {
  try {
    const { results } = JSON.parse(readFileSync(file, 'utf8'));
    if (!Array.isArray(results)) throw new Error('it was not written by --save');
    return results;
  } catch (error) {
    throw new Error(`Cannot compare with ${file}: ${error.message}`);
  }
}

function write(file, text) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(`${file}.partial`, text);
  renameSync(`${file}.partial`, file);
}

async function* resultsOf({ name, contenders, workload, ...sizes }, { quick, peer }) {
  const size = quick ? sizes.quickSize : sizes.size;
  const folder = mkdtempSync(join(tmpdir(), 'mlld-bench-'));
  try {
    for (const contender of await contenders(workload, size, { folder, peers: peer })) {
      const figures = await measure(contender, contender.expected ?? workload.answer(size), quick);
      yield { benchmark: name, size, contender: contender.name, ...figures };
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}

async function main() {
  const { values: options, positionals } = parseArgs({ options: OPTIONS, allowPositionals: true });
  const benchmarks = benchmarksMatching(positionals);
  const saved = options.compare && readSaved(options.compare);
  const machine = `Node ${process.versions.node}, ${process.platform} ${process.arch}, ${availableParallelism()} × ${cpus()[0]?.model}`;
  console.log(`${machine}\n\n${heading(saved)}`);
  const results = [];
  for (const benchmark of benchmarks) {
    for await (const result of resultsOf(benchmark, options)) {
      results.push(result);
      console.log(line(result, results, saved));
    }
  }
  const run = { machine, date: new Date().toISOString(), peers: options.peer, results };
  if (options.save) write(options.save, `${JSON.stringify(run, null, 2)}\n`);
  if (options.chart) write(options.chart, chart(run));
  const failures = results.filter(({ failure }) => failure).length;
  if (failures > 0) throw new Error(`${failures} of ${results.length} contenders failed`);
}

try {
  await main();
} catch (error) {
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
} finally {
  await closeWorkers();
}
