import { suggestionFor } from '../../diagnostics.ts';
import type { Analysis, Diagnostic, Reference } from '../analysis.ts';
import type { Outline } from '../outline.ts';
import type { Tree } from '../tree.ts';

export interface Subject {
  analysis: Analysis;
  tree: Tree;
  outline: Outline;
  /** By where they start. */
  references: ReadonlyMap<number, Reference>;
  /** Names that may be defined in a way that cannot be seen. */
  doubtful: ReadonlySet<string>;
}

export type Check = (subject: Subject) => Diagnostic[];

export function didYouMean(name: string, candidates: readonly string[], mark = ''): string | undefined {
  const suggestion = suggestionFor(name, candidates);
  return suggestion && `Did you mean ${mark}${suggestion}?`;
}
