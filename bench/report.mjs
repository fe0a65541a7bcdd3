// Results as lines of a table, which is printed as they come.
const COLUMNS = [-21, 10, -11, 11, 6, 8, 9, 9];

const row = (cells) =>
  cells
    .map((cell, index) => (COLUMNS[index] < 0 ? cell.padEnd(-COLUMNS[index]) : cell.padStart(COLUMNS[index])))
    .join('  ')
    .trimEnd();

export const figure = (number) => (number >= 100 ? number.toFixed(0) : number.toPrecision(3));

export const heading = (isComparing) =>
  row(['Benchmark', 'Size', 'Contender', 'Median ms', '±', '× node', 'Peak MiB', isComparing ? 'Change' : '']);

const find = (results, { benchmark, size }, contender) =>
  results.find(
    (each) => each.benchmark === benchmark && each.size === size && each.contender === contender && !each.failure,
  );

/** Undefined if Node has no figure for that benchmark. */
export function ratioToNode(result, results) {
  const node = find(results, result, 'node');
  return node && result.medianMs / node.medianMs;
}

function change(result, saved) {
  const before = find(saved, result, result.contender);
  if (!before) return 'new';
  const percent = (result.medianMs / before.medianMs - 1) * 100;
  return `${percent < 0 ? '' : '+'}${percent.toFixed(1)}%`;
}

export function line(result, results, saved) {
  const { benchmark, size, contender, failure, medianMs, deviationMs, peakMiB } = result;
  const names = [benchmark, size.toLocaleString('en'), contender];
  if (failure) return row([...names, `FAILED: ${failure}`]);
  const ratio = ratioToNode(result, results);
  return row([
    ...names,
    figure(medianMs),
    `${((deviationMs / medianMs) * 100).toFixed(1)}%`,
    ratio ? figure(ratio) : '',
    peakMiB?.toFixed(1) ?? '',
    saved ? change(result, saved) : '',
  ]);
}
