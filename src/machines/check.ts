// A machine's findings, for `mlld validate` and the editor.
import { dirname } from 'node:path';
import { checkMachine } from '../../compiler/mklang/index.ts';
import type { Finding } from '../../compiler/mklang/machine.ts';
import { didYouMean } from '../diagnostics.ts';
import { findProjectRoot } from '../host/files.ts';
import { catalogueOf } from './catalogue.ts';

/** `path` says which machines the text can call. Offsets count in the text as it is given. */
export function checkMachineText(text: string, path: string, isStrict = false): Omit<Finding, 'near'>[] {
  const catalogue = catalogueOf(dirname(path), findProjectRoot(dirname(path)), process.env);
  const machines = new Map(Array.from(catalogue, ([name, { machine }]) => [name, machine]));
  return checkMachine(text, { isStrict, machines }).map(({ near, ...finding }) => {
    const hint = near && didYouMean(near.name, near.candidates);
    return hint ? { ...finding, hint } : finding;
  });
}
