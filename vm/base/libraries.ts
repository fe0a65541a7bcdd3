// Libraries that few scripts need. The build puts each in a file of its own, loaded on first use.

function once<Library>(load: () => Library): () => Library {
  let library: Library | undefined;
  return () => (library ??= load());
}

/**
 * A part of the VM that is a piece of the bundle of its own, written `onFirstUse(() => import(PATH))`.
 * The build makes that import immediate, as the VM waits only on its Host.
 */
export const onFirstUse = <Part>(load: () => Promise<Part>): (() => Part) => once(load as () => Part);

export const acorn = once((): typeof import('acorn') => require('acorn'));
export const csvParse = once((): typeof import('csv-parse/sync') => require('csv-parse/sync'));
export const grayMatter = once((): typeof import('gray-matter') => require('gray-matter'));
export const jsYaml = once((): typeof import('js-yaml') => require('js-yaml'));
export const json5 = once((): typeof import('json5') => require('json5'));
export const jsonRepair = once((): typeof import('jsonrepair') => require('jsonrepair'));
export const picomatch = once((): typeof import('picomatch') => require('picomatch'));
export const semver = once((): typeof import('semver') => require('semver'));
export const tinyglobby = once((): typeof import('tinyglobby') => require('tinyglobby'));
export const yaml = once((): typeof import('yaml') => require('yaml'));
