// The checkpoints of one script, in version 2: a file of JSON lines that a run only adds to.
//
//   {"version":2,…}                              the manifest. The last one counts
//   {"key":"sha256:HEX","lane":…,"turn":…,…}     a call and its result. The last one for a key, lane and turn counts
//   {"key":"sha256:HEX","lane":…,"turn":…}       that call has been dropped
//
// Any other line is damaged, and is skipped. A call's line is parsed only when its key is asked for.
import { readFileSync } from 'node:fs';
import type { CallId, Json, StoredCall, StoredResult } from '../../../vm/index.ts';
import { fileError, jsonIfSound, ownPath, removeOwn, statOf } from '../../base/files.ts';
import { Appender, writeDurably } from './durable.ts';
import { checkVersion, FORMAT_VERSION, type Manifest } from './manifest.ts';

export interface CallRecord extends CallId, StoredCall {
  /** When it ended. */
  ts: string;
  durationMs: number;
}

export interface Entry extends CallRecord {
  /** The function's name and its arguments, or null if they are secret. */
  request: Json;
  result: StoredResult;
}

const NEWLINE = 0x0a;
const KEY_START = '{"key":"'.length;
const KEY_END = KEY_START + 'sha256:'.length + 64;
/** What follows the key. It tells a line that a later one has replaced, which then need not be parsed. */
const OCCURRENCE = /^","lane":"[^"]*","turn":\d+(?=[,}])/;
const HEAD_BYTES = KEY_END + 80;
const MANIFEST_START = '{"version":';
/** A file is rewritten when it is opened with this many lines for each call, and is not small. */
const MAX_LINES_FOR_A_CALL = 4;
const FEW_LINES = 200;

export const nameOfCall = ({ key, lane, turn }: CallId): string => `${key} ${lane} ${turn}`;

export class CallLog {
  manifest: Manifest | undefined;
  private bytes = Buffer.alloc(0);
  private manifestAt = 0;
  /** By key, where its lines begin in `bytes`. A run that resumes nothing needs few, so they are found on demand. */
  private readonly starts = new Map<string, number[]>();
  private indexed = { bytes: 0, lines: 0 };
  private appender: Appender | undefined;

  /** No link is followed out of `bound`. */
  constructor(
    private readonly bound: string,
    readonly file: string,
  ) {}

  get exists(): boolean {
    return statOf(this.file) !== undefined;
  }

  /** Takes in the file as it is now. */
  read(): this {
    try {
      this.bytes = statOf(this.file)?.isFile() ? readFileSync(this.file) : Buffer.alloc(0);
    } catch (error) {
      throw fileError('read', this.file, error);
    }
    this.starts.clear();
    this.indexed = { bytes: 0, lines: 0 };
    for (let end = this.bytes.length; end > 0; end = this.manifestAt - 1) {
      this.manifestAt = this.bytes.lastIndexOf(`\n${MANIFEST_START}`, end - 1) + 1;
      const manifest =
        this.headAt(this.manifestAt).startsWith(MANIFEST_START) && this.lineAt<Manifest>(this.manifestAt);
      if (!manifest) continue;
      this.manifest = checkVersion(this.file, manifest);
      break;
    }
    return this;
  }

  has(key: string): boolean {
    return this.index(key).has(key);
  }

  /** In the order that the calls began. */
  entriesOf(key: string): Entry[] {
    const entries = new Map<string, Entry>();
    const settled = new Set<string>();
    for (const start of this.index().get(key)?.toReversed() ?? []) {
      const name = OCCURRENCE.exec(this.bytes.toString('latin1', start + KEY_END, start + HEAD_BYTES))?.[0];
      const entry = name !== undefined && settled.has(name) ? undefined : this.lineAt<Entry>(start);
      if (entry && name !== undefined) settled.add(name);
      if (entry && !entries.has(nameOfCall(entry))) entries.set(nameOfCall(entry), entry);
    }
    return [...entries.values()]
      .filter((entry) => entry.result?.value?.labels && typeof entry.fn === 'string')
      .sort((a, b) => a.executionOrder - b.executionOrder);
  }

  get entries(): Entry[] {
    return [...this.index().keys()].flatMap((key) => this.entriesOf(key));
  }

  /** Leaves out the lines that later ones have replaced, if they are most of it. */
  tidy(): void {
    // What follows the last manifest is the work of one run, which replaces little of its own.
    if (this.bytes.length <= (this.bytes.length - this.manifestAt) * MAX_LINES_FOR_A_CALL) return;
    const keys = this.index().size;
    if (this.indexed.lines < FEW_LINES + keys * MAX_LINES_FOR_A_CALL) return;
    const { entries } = this;
    if (this.indexed.lines > entries.length * 2) this.rewrite(entries);
  }

  rewrite(entries: Entry[], manifest = this.manifest): void {
    const lines = [{ version: FORMAT_VERSION, ...manifest }, ...entries].map((line) => `${JSON.stringify(line)}\n`);
    writeDurably(ownPath(this.bound, this.file), lines.join(''));
    this.read();
  }

  get writer(): Appender {
    return (this.appender ??= new Appender(ownPath(this.bound, this.file)));
  }

  remove(): void {
    removeOwn(this.bound, this.file);
  }

  /** Goes on through the lines, to the end or until `wanted` is among their keys. */
  private index(wanted = ''): Map<string, number[]> {
    const { starts, indexed } = this;
    for (; indexed.bytes < this.bytes.length && !starts.has(wanted); indexed.bytes = this.endOf(indexed.bytes) + 1) {
      const key = this.headAt(indexed.bytes).slice(KEY_START);
      if (key.startsWith('sha256:') && !starts.get(key)?.push(indexed.bytes)) starts.set(key, [indexed.bytes]);
      indexed.lines++;
    }
    return starts;
  }

  private headAt(start: number): string {
    return this.bytes.toString('latin1', start, start + KEY_END);
  }

  private endOf(start: number): number {
    const end = this.bytes.indexOf(NEWLINE, start);
    return end === -1 ? this.bytes.length : end;
  }

  private lineAt<Line>(start: number): Line | undefined {
    return jsonIfSound<Line>(this.bytes.toString('utf8', start, this.endOf(start)));
  }
}
