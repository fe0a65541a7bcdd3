import type { Random } from './random.ts';

export interface Case {
  /** The input, for a person who has to find out what went wrong. */
  description: string;
  /** Throws if there is a fault. Otherwise it gives a word for what became of the input. */
  check(): Promise<string>;
}

/** `scratch` is a folder for the fuzzer's own files. */
export type Fuzzer = (random: Random, scratch: string) => Case;
