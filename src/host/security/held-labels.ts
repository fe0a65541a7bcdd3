// mlld keeps a run's data in files of its own making. The ledger has their labels, so loading one is no way around them.
import { isProof } from '../../../vm/index.ts';
import { realPathOf } from '../../base/files.ts';
import { FileLabels } from './file-labels.ts';
import { Ledger } from './ledger.ts';
import { isWorthRecording } from './recording.ts';

export class HeldLabels {
  private readonly ledger: Ledger;
  private readonly held = new Set<string>();
  /** A run gives one list for as long as the labels are the same. */
  private latest: readonly string[] | undefined;

  /** With `warn`, a ledger that cannot be written is no error. */
  constructor(
    root: string,
    private readonly file: string,
    private readonly writer: string,
    private readonly warn?: (text: string) => void,
  ) {
    this.ledger = new Ledger(root);
  }

  /** Call it before the data is written. What vouches for one value says nothing of a file that holds many. */
  add(labels: readonly string[]): void {
    if (labels === this.latest) return;
    const added = labels.filter((label) => !this.held.has(label) && !isProof(label) && label !== 'trusted');
    if (isWorthRecording(added)) {
      this.recording(() => this.record({ taint: [...new Set(added)] }));
      for (const label of added) this.held.add(label);
    }
    this.latest = labels;
  }

  /** The file has been replaced, so it loses the labels of what it held before. */
  replaced(): void {
    this.recording(() => {
      if (new FileLabels(this.ledger).under([this.file]).every((label) => this.held.has(label))) return;
      const write = this.record({ mode: 'replace', taint: [...this.held] });
      this.ledger.append('write-done', { ...this.fields, write });
    });
  }

  private get fields(): object {
    return this.ledger.fieldsOf(realPathOf(this.file), true);
  }

  private record(fields: object): string {
    return this.ledger.append('write', { ...this.fields, changeType: 'modified', ...fields, writer: this.writer });
  }

  private recording(action: () => void): void {
    try {
      action();
    } catch (error) {
      if (!this.warn) throw error;
      this.warn(`warning: the labels of ${this.file} were not recorded. ${(error as Error).message}\n`);
    }
  }
}
