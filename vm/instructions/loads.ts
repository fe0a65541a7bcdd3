import { basename, dirname, resolve } from 'node:path';
import type { LoadSpec } from '../bytecode/operands.ts';
import { fromData, MlldError } from '../errors.ts';
import type { Fiber, Routine } from '../fiber.ts';
import { gate } from '../gate/gate.ts';
import type { Definition, FileContent } from '../host.ts';
import { entering } from '../labels/changes.ts';
import type { LabelId, LabelTable } from '../labels/table.ts';
import { listsNames, namesOf, selectDefinitions } from '../loading/definitions.ts';
import { fileOrigin, fileValue, folderLabel, relativePath } from '../loading/files.ts';
import { headingsOf, listsHeadings, retitle, selectSections } from '../loading/sections.ts';
import { locate, revealing } from '../unwind.ts';
import { arrayOf, covered } from '../values/containers.ts';
import { textOf } from '../values/text.ts';
import { Box, type Dict, dataOf, type Labelled, unlabelled, type Value } from '../values/value.ts';
import type { Instructions } from './instruction.ts';
import { projectRoot } from './names.ts';
import { printAside } from './output.ts';

interface File {
  root: string;
  path: string;
  content: FileContent;
}

const isGlob = (path: string): boolean => path.includes('*');

const locateFile = (fiber: Fiber, written: string): string =>
  written.startsWith('~/') ? written : resolve(fiber.module.folder, written);

/** An array that prints as its items, a blank line apart. */
function listOf(table: LabelTable, items: Labelled[]): Labelled {
  const { value, label } = arrayOf(table, items);
  const render = (): string => items.flatMap((item) => (item.value === null ? [] : textOf(item.value))).join('\n\n');
  return { value: Box.withOrigin(value, { render, display: render }), label };
}

function definitionValue(file: File, { name, code, type, line }: Definition, underGlob: boolean): Box {
  const { root, path, content } = file;
  const fields: Dict = { name, code, type, line, ...(underGlob && { file: path, relative: relativePath(root, path) }) };
  const facts = { ...fileOrigin(root, path, content).facts, name: () => name, type: () => type, line: () => line };
  return new Box(fields, code, { facts, display: () => code });
}

function namesValue({ root, path }: File, names: string[]): Dict {
  return { names, file: basename(path), relative: relativePath(root, path), absolute: path };
}

/** What one file adds to the result: under a glob, any number of items. */
function select(file: File, { selects }: LoadSpec, selector: string, underGlob: boolean): Value[] {
  const { root, path, content } = file;
  if (selects === 'all') return [fileValue(root, path, content)];
  const definitions = content.definitions ?? [];
  if (selects === 'sections' ? listsHeadings(selector) : listsNames(selector)) {
    const names = selects === 'sections' ? headingsOf(content.text, selector) : namesOf(definitions, selector);
    return !underGlob ? names : names.length > 0 ? [namesValue(file, names)] : [];
  }
  if (selects === 'definitions') {
    const found = selectDefinitions(definitions, selector).filter((each) => each !== null || !underGlob);
    return found.map((each) => each && definitionValue(file, each, underGlob));
  }
  try {
    return [new Box(selectSections(content.text, selector), undefined, fileOrigin(root, path, content))];
  } catch (error) {
    if (underGlob && error instanceof MlldError && error.code === 'SECTION_NOT_FOUND') return [];
    throw error;
  }
}

function* read(
  fiber: Fiber,
  paths: string[],
  spec: LoadSpec,
  selector: string,
  underGlob: boolean,
  labels: readonly string[],
): Routine<Labelled> {
  const { table } = fiber;
  const root = yield* projectRoot(fiber);
  const contents = yield* fiber.ask({ kind: 'read', paths, withDefinitions: spec.selects === 'definitions', labels });
  const folderLabels = new Map<string, LabelId>();
  let label = 0;
  // That a file has no match is a fact about its content.
  let unmatched = 0;
  const items = paths.flatMap((path, index) => {
    const folder = dirname(path);
    if (!folderLabels.has(folder)) folderLabels.set(folder, folderLabel(table, folder));
    label = table.join(folderLabels.get(folder) as LabelId, table.trail('source', path));
    const { labels: recorded, writers = [] } = contents[index];
    const restored = recorded?.length ? entering(fiber, recorded) : 0;
    label = table.join(label, restored);
    for (const writer of writers) label = table.join(label, table.trail('source', writer));
    try {
      const values = select({ root, path, content: contents[index] }, spec, selector, underGlob);
      if (values.length === 0) unmatched = table.join(unmatched, restored);
      return values.map((value) => ({ value, label }));
    } catch (error) {
      throw revealing(fiber, error, label);
    }
  });
  if (underGlob) return covered(table, unmatched, listOf(table, items));
  const isList = spec.selects === 'definitions' || (spec.selects === 'sections' && listsHeadings(selector));
  return isList ? covered(table, label, listOf(table, items)) : items[0];
}

function* load(fiber: Fiber, path: Labelled, selector: Labelled, spec: LoadSpec): Routine<Labelled> {
  const { table } = fiber;
  const written = textOf(path.value);
  const asked = table.join(path.label, selector.label);
  const labels = table.names(asked);
  const { paths, near, isFolder } = yield* fiber.ask({
    kind: 'find',
    path: locateFile(fiber, written),
    isGlob: isGlob(written),
    wantsNear: spec.ifMissing === 'fail',
    labels,
  });
  if (paths.length === 0 && !isGlob(written)) {
    if (spec.ifMissing === 'null') return { value: null, label: asked };
    const error = isFolder
      ? new MlldError('FILE_NOT_FOUND', `${fromData(written)} is a folder, not a file`, {
          hint: 'To load the files in a folder, use a glob: <folder/*.md>',
        })
      : new MlldError('FILE_NOT_FOUND', `File not found: ${fromData(written)}`, { near });
    if (spec.ifMissing === 'fail') throw error;
    yield* printAside(fiber, unlabelled(`warning: ${locate(fiber, error).safeMessage}`));
    return { value: '', label: asked };
  }
  const loaded = yield* gate(fiber, {
    kind: 'load',
    inputs: [path, selector],
    reach: () => ({ reads: paths }),
    perform: () => read(fiber, paths, spec, textOf(selector.value), isGlob(written), labels),
  });
  return covered(table, asked, loaded);
}

export const loads: Instructions = {
  Load: load,

  Retitle({ table }, section, title) {
    const text = retitle(textOf(section.value), textOf(title.value));
    const origin = section.value instanceof Box ? section.value.origin : undefined;
    return { value: new Box(text, undefined, origin), label: table.join(section.label, title.label) };
  },

  *Exists(fiber, { value, label }) {
    const written = typeof dataOf(value) === 'string' ? textOf(value) : '';
    const request = { kind: 'find', path: locateFile(fiber, written), isGlob: isGlob(written) } as const;
    const { paths, isFolder } = written === '' ? { paths: [], isFolder: false } : yield* fiber.ask(request);
    return { value: paths.length > 0 || isFolder === true, label: fiber.table.join(label, 0) };
  },
};
