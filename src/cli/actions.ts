// The words after a command's name.
import { usageError } from './arguments.ts';

/** The entry of `choices` that a word names. `what` begins the complaint if there is none, as in "mlld vars takes". */
export function chosen<T>(what: string, choices: Readonly<Record<string, T>>, word = ''): T {
  if (Object.hasOwn(choices, word)) return choices[word];
  const candidates = Object.keys(choices);
  const list = `${candidates.slice(0, -1).join(', ')} or ${candidates.at(-1)}`;
  throw usageError(`${what} ${list}${word && `, not '${word}'`}`, { name: word, candidates });
}

export function refuseStrays([stray]: string[]): void {
  if (stray !== undefined) throw usageError(`Unknown option: ${stray}`);
}
