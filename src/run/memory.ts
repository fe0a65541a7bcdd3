// V8 aborts a process whose heap is full, with no way to catch it. This stops a run shortly before, in good order.
import { MlldError } from '../../vm/index.ts';

/** A script that ends sooner is never looked at. */
const INTERVAL_MS = 100;
/** A heap this small is not worth loading node:v8 for, which takes several milliseconds. */
const SMALL_BYTES = 32 * 2 ** 20;
/** Nor is one of this size, unless an option has set the limit. V8's own is at least 256 MB. */
const MODEST_BYTES = 96 * 2 ** 20;
/** The part of the heap that only new objects may use. */
const NURSERY_BYTES = 48 * 2 ** 20;
/** Setting a flag of V8's spoils the code caches, so that waits until this share of the heap is used. */
const LARGE = 0.5;
/** Past the first share of the heap it collects garbage, and gives up if that leaves more than the second. */
const SUSPECT = 0.88;
const FULL = 0.8;

function collectGarbage({ setFlagsFromString }: typeof import('node:v8')): void {
  setFlagsFromString('--expose-gc');
  const collect: () => void = require('node:vm').runInNewContext('gc');
  setFlagsFromString('--no-expose-gc');
  collect();
}

/** `spare` is room that must be left whatever the share, for what may be taken before the next look. */
export function shortage(spare = 0): MlldError | undefined {
  const v8: typeof import('node:v8') = require('node:v8');
  const room = v8.getHeapStatistics().heap_size_limit - NURSERY_BYTES;
  const isPast = (share: number): boolean =>
    v8.getHeapStatistics().used_heap_size > Math.min(room * share, room - spare);
  if (!isPast(LARGE)) return undefined;
  // Otherwise V8 gives up first, whenever a few collections in a row free little.
  v8.setFlagsFromString('--no-detect-ineffective-gcs-near-heap-limit');
  if (!isPast(SUSPECT)) return undefined;
  collectGarbage(v8);
  if (!isPast(FULL)) return undefined;
  return new MlldError('LIMIT', `The script has run out of memory (${Math.round(room / 2 ** 20)} MB)`, {
    hint: 'Look for a value that grows without end, or allow more, as in MLLD_HEAP=8g.',
  });
}

/** Gives a function that ends the watch. */
export function watchMemory(onShortage: (error: MlldError) => void): () => void {
  const look = (): void => {
    const unwatched = /(?:space|heap)[-_]size/.test(`${process.execArgv} ${process.env.NODE_OPTIONS}`)
      ? SMALL_BYTES
      : MODEST_BYTES;
    const error = process.memoryUsage().heapUsed >= unwatched && shortage();
    if (error) onShortage(error);
  };
  let timer: NodeJS.Timeout | undefined;
  // The first timer costs a millisecond, which a script that ends in one turn need not pay.
  const start = setImmediate(() => (timer = setInterval(look, INTERVAL_MS).unref()));
  return () => {
    clearImmediate(start);
    clearInterval(timer);
  };
}
