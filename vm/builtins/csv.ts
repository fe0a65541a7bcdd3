// CSV as spreadsheets and people write it. Whatever could put a value under the wrong name is an error.
import type { Options } from 'csv-parse/sync';
import { fromData, messageOf } from '../errors.ts';
import { csvParse } from '../libraries.ts';
import type { Dict } from '../values/value.ts';
import { badData, refuseFence, withPlainLineEnds } from './data-text.ts';

const SEPARATORS = [',', ';', '\t', '|'];
/** Excel's way to name the separator. */
const SEPARATOR_LINE = /^"?sep=(.)"?$/im;
const HEADER_HINT = 'The first row must name the columns. Remove any title or notes above it.';

export const isBlank = (cell: string): boolean => cell.trim() === '';

/** The comma, unless the first row has more of another separator outside its quotes. */
function dialectOf(text: string): Options {
  const named = SEPARATOR_LINE.exec(text.slice(0, 10));
  if (named?.index === 0) return { delimiter: named[1], from_line: 2 };
  const header = (/(?:"[^"]*"|[^\n])+/.exec(text.trimStart())?.[0] ?? '').replace(/"[^"]*"/g, '""');
  const count = (separator: string): number => header.split(separator).length;
  const delimiter = SEPARATORS.reduce((best, each) => (count(each) > count(best) ? each : best));
  // A file that pads its header pads its values too. Otherwise spaces are data.
  return { delimiter, trim: delimiter !== '\t' && header.includes(`${delimiter} `) };
}

/** How to parse the file that begins with this text. */
export const csvOptions = (text: string): Options => ({
  ...dialectOf(text),
  bom: true,
  relax_column_count: true,
  relax_quotes: true,
});

type Fault = (cause: string, hint?: string) => Error;

/** The header row, which turns each row below it into an object. */
export class Header {
  private readonly names: string[];
  private readonly columns: number[];
  private readonly isNamed: Set<number>;

  /** R and pandas leave the first column, their row index, unnamed. It is kept if it `hasValuesFirst`. */
  constructor(
    cells: string[],
    hasValuesFirst: boolean,
    private readonly fault: Fault,
  ) {
    const names = cells.map((name) => name.trim());
    const repeated = names.find((name, column) => name !== '' && names.indexOf(name) < column);
    if (repeated !== undefined)
      throw fault(`two columns are called "${fromData(repeated)}"`, 'Give each its own name.');
    this.names = names;
    this.columns = names.flatMap((name, column) => (name !== '' || (column === 0 && hasValuesFirst) ? column : []));
    this.isNamed = new Set(this.columns);
  }

  recordOf(cells: string[], fault: Fault): Dict {
    const { names, columns, isNamed } = this;
    const width = columns[columns.length - 1] + 1;
    const stray = cells.findIndex((cell, column) => !isNamed.has(column) && !isBlank(cell));
    if (stray !== -1 && stray < names.length && cells.length === names.length) {
      throw this.fault(`column ${stray + 1} has values but no name`, HEADER_HINT);
    }
    if (stray !== -1 || cells.length < width) {
      const hint = `Quote any value that holds the separator, and give every column a cell. ${HEADER_HINT}`;
      const found = `${cells.length} ${cells.length === 1 ? 'cell' : 'cells'}`;
      throw fault(`this row has ${found}, but the header has ${width}`, hint);
    }
    return Object.fromEntries(columns.map((column) => [names[column], cells[column]]));
  }
}

class Table {
  readonly rows: string[][];
  private readonly text: string;
  private readonly options: Options;

  constructor(
    written: string,
    private readonly what: string,
  ) {
    refuseFence(written, what);
    this.text = withPlainLineEnds(written);
    this.options = csvOptions(this.text);
    try {
      this.rows = csvParse().parse(this.text, this.options);
    } catch (error) {
      const { code, records } = error as { code: string; records: number };
      const isUnclosed = code === 'CSV_QUOTE_NOT_CLOSED';
      throw this.fault(records, isUnclosed ? 'a quote is never closed' : fromData(messageOf(error)));
    }
  }

  /** A quoted cell may hold line ends, so a row's line is counted from the rows above it. */
  fault(row: number, cause: string, hint?: string): Error {
    const above = row === 0 ? [] : csvParse().parse(this.text, { ...this.options, to: row });
    const lines = above.reduce((sum, cells) => sum + cells.join().split('\n').length, 0);
    return badData(this.what, Number(this.options.from_line ?? 1) + lines, cause, hint);
  }
}

export const csvRows = (text: string, what: string): string[][] =>
  new Table(text, what).rows.filter((cells) => !cells.every(isBlank));

/** Objects keyed by the header row. Rows and unnamed columns that hold nothing are left out. */
export function csvRecords(text: string, what: string): Dict[] {
  const table = new Table(text, what);
  const { rows } = table;
  const headerRow = rows.findIndex((cells) => !cells.every(isBlank));
  if (headerRow === -1) return [];
  const hasValuesFirst = rows.some((cells) => !isBlank(cells[0]));
  const header = new Header(rows[headerRow], hasValuesFirst, table.fault.bind(table, headerRow));
  return rows.flatMap((cells, row) =>
    row <= headerRow || cells.every(isBlank) ? [] : [header.recordOf(cells, table.fault.bind(table, row))],
  );
}
