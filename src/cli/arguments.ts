import { MlldError } from '../../vm/errors.ts';
import { type Dict, setKey } from '../../vm/values/value.ts';

export interface Flag {
  short?: string;
  /** Names its value in the help. A flag without one is a switch. */
  value?: string;
  /** The value may be left out, and is then ''. Before the script is named, only `--flag=VALUE` gives one. */
  optional?: boolean;
  choices?: readonly string[];
  help: string;
}

export type Flags = Readonly<Record<string, Flag>>;

export interface Arguments {
  positionals: string[];
  /** By long name, the last value given. A switch has the value ''. */
  flags: Map<string, string>;
  /** Every value given, for the flags that may be repeated. */
  lists: Map<string, string[]>;
  /** The flags that are the script's own. */
  payload: Dict;
}

export const usageError = (message: string, near?: { name: string; candidates: string[] }): MlldError =>
  new MlldError('USAGE', message, { near, hint: 'See mlld --help' });

const isFlag = (word: string): boolean => /^--?[A-Za-z]/.test(word);

const isValue = (word: string | undefined): boolean => word !== undefined && word !== '--' && !isFlag(word);

const camelCase = (name: string): string => name.replace(/-(\w)/g, (_, letter) => letter.toUpperCase());

/** Where `takesPayload`, an unknown flag after the script is the script's input, and so is any flag after `--`. */
export function parseArguments(words: string[], known: Flags, takesPayload = false): Arguments {
  const parsed: Arguments = { positionals: [], flags: new Map(), lists: new Map(), payload: {} };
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
    const isAfterScript = parsed.positionals.length > 0 || parsed.flags.has('eval');
    const hasValue = attached !== undefined || isValue(words[at + 1]);
    if (long) {
      const { value: placeholder, optional, choices } = known[long];
      if (!placeholder && attached !== undefined) throw usageError(`--${long} takes no value`);
      const isBare = !placeholder || (optional && !(isAfterScript && hasValue));
      const value = attached ?? (isBare ? '' : words[++at]);
      if (value === undefined) throw usageError(`--${long} needs a value: ${placeholder}`);
      if (choices && !choices.includes(value))
        throw usageError(`--${long} must be ${choices.join(' or ')}, not '${value}'`);
      parsed.flags.set(long, value);
      parsed.lists.set(long, [...(parsed.lists.get(long) ?? []), value]);
    } else if (takesPayload && isAfterScript) {
      const value = hasValue ? (attached ?? words[++at]) : true;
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
