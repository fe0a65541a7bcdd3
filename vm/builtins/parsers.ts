// Text in the common data formats, read into data. A failure names the line.
import { fromData, lineAndColumn, MlldError, messageOf } from '../errors.ts';
import { csvParse, json5, yaml } from '../libraries.ts';
import type { Data } from '../values/value.ts';

function failure(what: string, line: number | undefined, cause: string, hint?: string): MlldError {
  return new MlldError('PARSE_DATA', `${what}${line ? ` at line ${line}` : ''}: ${fromData(cause)}`, { hint });
}

/** V8 gives a position for some faults only. JSON5, which accepts more, gives a line for the others. */
function lineOfJsonFault(text: string, message: string): number | undefined {
  const position = /position (\d+)/.exec(message)?.[1];
  if (position !== undefined) return lineAndColumn(text, Number(position)).line;
  try {
    json5().parse(text);
    return undefined;
  } catch (error) {
    return (error as { lineNumber?: number }).lineNumber;
  }
}

export function parseJson(text: string, what: string, line?: number): Data {
  try {
    return JSON.parse(text);
  } catch (error) {
    const message = messageOf(error);
    throw failure(what, line ?? lineOfJsonFault(text, message), message.replace(/ (in JSON )?at position.*/s, ''));
  }
}

export function parseJsonLines(text: string, what: string): Data[] {
  const rows: Data[] = [];
  const lines = text.split('\n');
  for (let index = 0; index < lines.length; index++) {
    if (lines[index].trim() !== '') rows.push(parseJson(lines[index], what, index + 1));
  }
  return rows;
}

export function parseLooseJson(text: string): Data {
  try {
    return JSON.parse(text);
  } catch {
    // Strict JSON is the common case, and far faster to read.
  }
  try {
    return json5().parse(text);
  } catch (error) {
    const hint = /```|^[^{[]+[{[]/.test(text.trim())
      ? 'The input has markdown code fences or prose around it. Use @parse.llm to find the JSON inside.'
      : undefined;
    const cause = messageOf(error).replace(/^JSON5: | at \d+:\d+$/g, '');
    throw failure('JSON parsing failed', (error as { lineNumber?: number }).lineNumber, cause, hint);
  }
}

/** Finds the JSON in a model's reply: in a fence, else from the first bracket to the last. */
export function parseJsonInProse(text: string): Data {
  const between = (open: string, close: string): string => text.slice(text.indexOf(open), text.lastIndexOf(close) + 1);
  const spans = [between('{', '}'), between('[', ']')];
  // An array of objects holds the first brace inside it.
  if (spans[1].includes(spans[0])) spans.reverse();
  const fenced = [/```json\s*([\s\S]*?)```/i, /```\w*\s*([\s\S]*?)```/].map((fence) => fence.exec(text)?.[1] ?? '');
  for (const candidate of [...fenced, ...spans]) {
    if (!/^\s*[{[]/.test(candidate) || !/[:,]/.test(candidate)) continue;
    try {
      return parseLooseJson(candidate);
    } catch {
      // The next candidate may be the one.
    }
  }
  return null;
}

/** Gives objects keyed by the header row, or every row as an array. */
export function parseCsv(text: string, hasHeader: boolean): Data[] {
  try {
    return csvParse().parse(text, { bom: true, columns: hasHeader, skip_empty_lines: true }) as Data[];
  } catch (error) {
    throw failure('CSV parsing failed', (error as { lines?: number }).lines, messageOf(error));
  }
}

export function parseYaml(text: string): Data {
  try {
    return yaml().parse(text, { merge: true, logLevel: 'error' }) ?? null;
  } catch (error) {
    const line = (error as { linePos?: { line: number }[] }).linePos?.[0].line;
    throw failure('YAML parsing failed', line, messageOf(error).replace(/ at line \d+.*/s, ''));
  }
}
