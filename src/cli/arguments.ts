import { MlldError } from '../../vm/errors.ts';
import { type Dict, setKey } from '../../vm/values/value.ts';

export interface Flag {
  short?: string;
  /** Names its value in the help. A flag without one is a switch. */
  value?: string;
  choices?: readonly string[];
  help: string;
}

export type Flags = Readonly<Record<string, Flag>>;

export interface Arguments {
  positionals: string[];
  /** By long name. A switch has the value ''. */
  flags: Map<string, string>;
  /** The flags that are the script's own. */
  payload: Dict;
}

export const usageError = (message: string, near?: { name: string; candidates: string[] }): MlldError =>
  new MlldError('USAGE', message, { near, hint: 'See mlld --help' });

const isFlag = (word: string | undefined): boolean => word !== undefined && /^--?[A-Za-z]/.test(word);

const camelCase = (name: string): string => name.replace(/-(\w)/g, (_, letter) => letter.toUpperCase());

/** Where `takesPayload`, an unknown flag after the script is the script's input, and so is any flag after `--`. */
export function parseArguments(words: string[], known: Flags, takesPayload = false): Arguments {
  const parsed: Arguments = { positionals: [], flags: new Map(), payload: {} };
  let isOurs = true;
  for (let at = 0; at < words.length; at++) {
    const word = words[at];
    if (word === '--' || !isFlag(word)) {
      if (word === '--') isOurs = false;
      else parsed.positionals.push(word);
      continue;
    }
    const [, dashes, name, attached] = /^(--?)([^=]*)(?:=(.*))?/s.exec(word) as string[];
    const long = isOurs
      ? Object.keys(known).find((each) => name === (dashes === '--' ? each : known[each].short))
      : undefined;
    if (long) {
      const { value: placeholder, choices } = known[long];
      const value = placeholder ? (attached ?? words[++at]) : '';
      if (value === undefined) throw usageError(`--${long} needs a value: ${placeholder}`);
      if (choices && !choices.includes(value))
        throw usageError(`--${long} must be ${choices.join(' or ')}, not '${value}'`);
      parsed.flags.set(long, value);
    } else if (takesPayload && (parsed.positionals.length > 0 || parsed.flags.has('eval'))) {
      const next = words[at + 1];
      const value = attached ?? (next === undefined || next === '--' || isFlag(next) ? true : words[++at]);
      for (const key of [name, camelCase(name)]) setKey(parsed.payload, key, value);
    } else {
      throw usageError(`Unknown option: ${dashes}${name}`, {
        name: `--${name}`,
        candidates: Object.keys(known).map((each) => `--${each}`),
      });
    }
  }
  return parsed;
}
