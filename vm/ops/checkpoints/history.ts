// What a run remembers of its `llm` calls.
import { lineAndColumn } from '../../base/errors.ts';
import type { Prototype } from '../../bytecode/chunk.ts';
import type { Context } from '../../core/context.ts';
import type { Fiber } from '../../core/fiber.ts';
import { findFrame, placeOf } from '../../core/unwind.ts';
import type { Labelled } from '../../values/value.ts';
import type { CallDescription, StoredResult } from './effects.ts';
import { pathOf } from './identity.ts';

export type KeptResult = Omit<StoredResult, 'value'> & { value: Labelled };

export type Pass = [loop: Context | Repeats, number];

/** The calls of one function with the same arguments. */
export class Repeats {
  /** How many were not given another's result. */
  own = 0;
  /** How many there have been outside parallel loops, and in each lane of those. */
  private count = 0;
  private counts: Map<string, number> | undefined = undefined;
  /** The latest result, and the latest in each loop's present pass. */
  latest: KeptResult | undefined = undefined;
  private inPasses: WeakMap<object, [pass: number, KeptResult]> | undefined = undefined;

  countIn(lane: string): number {
    return lane === '' ? this.count : (this.counts?.get(lane) ?? 0);
  }

  setCount(lane: string, count: number): void {
    if (lane === '') this.count = count;
    else (this.counts ??= new Map()).set(lane, count);
  }

  inPass([loop, pass]: Pass): KeptResult | undefined {
    const found = this.inPasses?.get(loop);
    return found?.[0] === pass ? found[1] : undefined;
  }

  share(kept: KeptResult, pass: Pass | undefined): void {
    this.latest = kept;
    if (pass) (this.inPasses ??= new WeakMap()).set(pass[0], [pass[1], kept]);
  }
}

type Numbers = Pick<CallDescription, 'invocationSite' | 'invocationIndex' | 'invocationOrdinal' | 'executionOrder'>;

export class History {
  hasToldOfSharing = false;
  private readonly repeats = new Map<string, Repeats>();
  private readonly functions = new Map<string, { sites: string[]; calls: number }>();
  private readonly sites = new Map<Prototype, Map<number, string>>();
  private calls = 0;

  repeatsOf(key: string): Repeats {
    let repeats = this.repeats.get(key);
    if (!repeats) this.repeats.set(key, (repeats = new Repeats()));
    return repeats;
  }

  /** Numbers a call as it begins. Hits count too, so that the numbers are the same in a resumed run. */
  count(fiber: Fiber, fn: string): Numbers {
    const site = this.siteOf(fiber);
    const seen = this.functions.get(fn) ?? { sites: [], calls: 0 };
    this.functions.set(fn, seen);
    if (!seen.sites.includes(site)) seen.sites.push(site);
    return {
      invocationSite: site,
      invocationIndex: seen.sites.indexOf(site),
      invocationOrdinal: seen.calls++,
      executionOrder: this.calls++,
    };
  }

  private siteOf(fiber: Fiber): string {
    const frame = findFrame(fiber) ?? fiber.frame;
    const known = this.sites.get(frame.closure.prototype) ?? new Map<number, string>();
    if (!known.has(frame.pc)) {
      const { file, source, offset } = placeOf(frame);
      const { line, column } = lineAndColumn(source, offset);
      this.sites.set(frame.closure.prototype, known.set(frame.pc, `${pathOf(fiber, file)}#${line}:${column}`));
    }
    return known.get(frame.pc) as string;
  }
}
