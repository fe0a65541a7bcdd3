// The ledger of an ephemeral run: the project's own, which it only reads, followed by lines that it keeps in memory.
import { Ledger, type LedgerSize } from './ledger.ts';

export class MemoryLedger extends Ledger {
  override readonly unsaved = new Map<string, Buffer>();
  private readonly stored: Ledger;
  /** The size of the stored ledger at the start. The tail follows on from there. */
  private readonly base: number;
  private followed: number;
  /** It begins with a line end, in case the stored ledger ends in a torn line. */
  private tail = Buffer.from('\n');
  private length = 1;

  constructor(root: string) {
    super(root);
    this.stored = new Ledger(root);
    this.base = this.followed = this.stored.stat()?.size ?? 0;
  }

  override stat(): LedgerSize {
    this.follow();
    return { size: this.base + this.length, mtimeMs: 0 };
  }

  override bytesAt(start: number, length: number): Buffer {
    const { base } = this;
    const stored = start < base ? [this.stored.bytesAt(start, Math.min(length, base - start))] : [];
    const [from, to] = [start, start + length].map((offset) => Math.min(Math.max(offset - base, 0), this.length));
    return Buffer.concat([...stored, this.tail.subarray(from, to)]);
  }

  protected override addLine(line: string): void {
    this.follow();
    this.keep(line);
  }

  /** Takes in what other runs have recorded meanwhile. */
  private follow(): void {
    this.followed = this.stored.scan(this.followed, this.stored.stat()?.size ?? 0, (event) => {
      if (event) this.keep(`${JSON.stringify(event)}\n`);
    });
  }

  private keep(line: string): void {
    const needed = this.length + Buffer.byteLength(line);
    if (needed > this.tail.length) this.tail = Buffer.concat([this.tail], needed * 2);
    this.length += this.tail.write(line, this.length);
  }
}
