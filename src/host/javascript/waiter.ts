// Waking a sleeping thread costs far more than a short call, so a thread spins for its answer while that pays.
import { availableParallelism } from 'node:os';

/** About a millisecond, which gives the system time to move two threads that share a core apart. */
const SPINS = 100_000;

/** A spin that fails costs as much as this many that succeed have saved. */
const COST_OF_A_MISS = 24;
const FULL_CREDIT = 10 * COST_OF_A_MISS;

const FIRST_REST = 256;
const LONGEST_REST = 16_384;

/** Gives the spins that were left. On its own, as V8 optimises it mid-loop and would throw that away at any code after it. */
function spin(words: Int32Array, index: number, value: number): number {
  let left = SPINS;
  while (left > 0 && Atomics.load(words, index) === value) left--;
  return left;
}

export class Waiter {
  private credit = FULL_CREDIT;
  /** How many more waits to sleep through, because the cores are busy or the calls are long. */
  private rest = availableParallelism() > 1 ? 0 : Number.POSITIVE_INFINITY;
  private nextRest = FIRST_REST;

  /** Gives up after about a millisecond. */
  whileEqual(words: Int32Array, index: number, value: number): void {
    if (this.rest > 0) {
      this.rest--;
      Atomics.wait(words, index, value, 1);
      return;
    }
    this.credit = spin(words, index, value) > 0 ? Math.min(this.credit + 1, FULL_CREDIT) : this.credit - COST_OF_A_MISS;
    if (this.credit > 0) return;
    this.credit = FULL_CREDIT;
    this.rest = this.nextRest;
    this.nextRest = Math.min(this.nextRest * 2, LONGEST_REST);
  }
}
