import { MAX_TRAIL_SOURCES } from '../../base/limits.ts';
import type { Layout } from '../objects.ts';
import { isProof, isTrail, type TrailKind, trailEntry } from './names.ts';
import { type LabelSet, LabelSets } from './sets.ts';

/**
 * Names a pair of ordered sets: the labels on a value as a whole, and those plus everything inside it.
 * 0 is no labels. An id is negative if the two sets differ or hold a proof, as only then does a join change it.
 */
export type LabelId = number;

interface Entry {
  whole: LabelSet;
  all: LabelSet;
  /** `all` without its trail. */
  names?: readonly string[];
  sources?: readonly string[];
}

const JOIN = 1;
const COVER = 2;
const CONTAIN = 3;
const WHOLE = 4;
const INHERIT = 5;
const WITHOUT = 6;

/** V8 is quick to make a typed array of up to 64 bytes, and a short run needs no more. */
const FIRST_CACHE_SLOTS = 4;
const CACHE_SLOTS = 512;
const MISSES_BEFORE_GROWING = 32;
const MAX_IDS = 2 ** 24;
const MAX_SETS = 2 ** 26;

/** The label sets of one run, interned, with every way of combining them memoised. */
export class LabelTable {
  /** By the keys of an object literal, the labels that it last gave. */
  readonly layouts = new Map<readonly string[], Layout>();
  private readonly sets = new LabelSets();
  private readonly entries: Entry[] = [{ whole: this.sets.empty, all: this.sets.empty }];
  private readonly ids = new Map<number, LabelId>([[0, 0]]);
  private readonly singles = new Map<string, LabelId>();
  private readonly memo = new Map<number, LabelId>();
  /** The latest memo hits as (rule, a, b, result): several times faster than the Map. */
  private cache = new Int32Array(FIRST_CACHE_SLOTS * 4);
  private misses = 0;
  private readonly sources = new Set<string>();

  of(names: readonly string[]): LabelId {
    const known = names.length === 1 ? this.singles.get(names[0]) : undefined;
    if (known !== undefined) return known;
    const set = this.sets.of(names);
    const id = this.intern(set, set);
    if (names.length === 1) this.singles.set(names[0], id);
    return id;
  }

  trail(kind: TrailKind, text: string): LabelId {
    if (kind === 'source' && !this.sources.has(text)) {
      if (this.sources.size >= MAX_TRAIL_SOURCES) return 0;
      this.sources.add(text);
    }
    return this.of([trailEntry(kind, text)]);
  }

  /** The labels of something computed from two values: all of both, and no proofs. */
  join(a: LabelId, b: LabelId): LabelId {
    if (a === b || b === 0) {
      if (a >= 0) return a;
    } else if (a === 0 && b > 0) return b;
    return this.recall(JOIN, a, b);
  }

  /** Puts `outer` on a value as a whole. The value keeps its proofs, and its elements stay distinct. */
  cover(outer: LabelId, id: LabelId): LabelId {
    if (outer === 0) return id;
    return outer > 0 && (outer === id || id === 0) ? outer : this.recall(COVER, outer, id);
  }

  /** As `cover`, for what a call or an operation takes from its inputs: their trust says nothing of what it gives. */
  inherit(inputs: LabelId, id: LabelId = 0): LabelId {
    return inputs === 0 ? id : this.recall(INHERIT, inputs, id);
  }

  /** The labels of a container once it holds `element`. */
  contain(container: LabelId, element: LabelId): LabelId {
    return element === 0 ? container : this.recall(CONTAIN, container, element);
  }

  /** Only what is on the value as a whole. */
  whole(id: LabelId): LabelId {
    return id >= 0 ? id : this.recall(WHOLE, id, 0);
  }

  /** The labels of an element that has `own`, as it is read from its container. */
  within(container: LabelId, own: LabelId): LabelId {
    return this.cover(this.whole(container), own);
  }

  /** Applies `change` to both sets. */
  rewrite(id: LabelId, change: (names: readonly string[]) => readonly string[]): LabelId {
    const { whole, all } = this.entry(id);
    return this.intern(this.sets.of(change(whole.names())), this.sets.of(change(all.names())));
  }

  without(id: LabelId, names: readonly string[]): LabelId {
    let rest = id;
    for (const name of names) if (this.has(rest, name)) rest = this.recall(WITHOUT, rest, this.of([name]));
    return rest;
  }

  /** Every label on or inside the value, markers included, in the order they were gained. */
  names(id: LabelId): readonly string[] {
    const entry = this.entry(id);
    entry.names ??= entry.all.names().filter((name) => !isTrail(name));
    return entry.names;
  }

  has(id: LabelId, name: string): boolean {
    return id !== 0 && this.entries[Math.abs(id)].all.has(name);
  }

  trailOf(id: LabelId, kind: TrailKind): string[] {
    const prefix = trailEntry(kind, '');
    const entries = this.entry(id).all.trail.filter((name) => name.startsWith(prefix));
    return entries.map((name) => name.slice(prefix.length));
  }

  /** Where the value came from, as it may be told outside the script: a secret's sources could reveal it. */
  sourcesOf(id: LabelId): readonly string[] {
    const entry = this.entry(id);
    entry.sources ??= this.has(id, 'secret') ? [] : this.trailOf(id, 'source');
    return entry.sources;
  }

  get size(): number {
    return this.entries.length;
  }

  private entry(id: LabelId): Entry {
    return this.entries[Math.abs(id)];
  }

  private recall(rule: number, a: LabelId, b: LabelId): LabelId {
    const { cache } = this;
    const slot = ((Math.imul(a, 37) + Math.imul(b, 5) + rule) << 2) & (cache.length - 1);
    if (cache[slot] !== rule || cache[slot + 1] !== a || cache[slot + 2] !== b) this.fill(slot, rule, a, b);
    return cache[slot + 3];
  }

  private fill(slot: number, rule: number, a: LabelId, b: LabelId): void {
    const key = (Math.abs(a) * MAX_IDS + Math.abs(b)) * 8 + rule;
    let id = this.memo.get(key);
    if (id === undefined) {
      id = this.combine(rule, this.entry(a), this.entry(b));
      this.memo.set(key, id);
    }
    this.cache[slot] = rule;
    this.cache[slot + 1] = a;
    this.cache[slot + 2] = b;
    this.cache[slot + 3] = id;
    if (++this.misses === MISSES_BEFORE_GROWING) this.cache = new Int32Array(CACHE_SLOTS * 4);
  }

  private combine(rule: number, a: Entry, b: Entry): LabelId {
    const { sets } = this;
    if (rule === WHOLE) return this.intern(a.whole, a.whole);
    if (rule === CONTAIN) return this.intern(a.whole, sets.union(a.all, this.withoutProofs(b.all)));
    if (rule === WITHOUT) {
      const isDropped = (name: string): boolean => b.all.has(name);
      return this.intern(sets.without(a.whole, isDropped), sets.without(a.all, isDropped));
    }
    const losesTrust = rule === INHERIT && a.all.has('trusted');
    const outer = losesTrust ? sets.without(a.all, (name) => name === 'trusted') : a.all;
    const all = sets.union(outer, b.all);
    if (rule !== JOIN) return this.intern(b.whole === b.all ? all : sets.union(outer, b.whole), all);
    const joined = this.withoutProofs(all);
    return this.intern(joined, joined);
  }

  private withoutProofs(set: LabelSet): LabelSet {
    return set.hasProof ? this.sets.without(set, isProof) : set;
  }

  private intern(whole: LabelSet, all: LabelSet): LabelId {
    const isUniform = whole === all || (whole.size === all.size && whole.names().every((name) => all.has(name)));
    const key = isUniform ? all.id : -(whole.id * MAX_SETS + all.id) - 1;
    let id = this.ids.get(key);
    if (id === undefined) {
      id = isUniform && !all.hasProof ? this.entries.length : -this.entries.length;
      this.entries.push({ whole: isUniform ? all : whole, all });
      this.ids.set(key, id);
    }
    return id;
  }
}
