import { getKey, isDict, Opaque } from '../base/data.ts';
import type { LabelChange } from '../bytecode/operands.ts';
import { type Labelled, Signal, unlabelled, type Value } from '../values/value.ts';
import { Setting } from './policy/setting.ts';

/** What a guard decides. */
export class Verdict extends Opaque {
  /** `value` is the replacement, the reason, the hint or the box; its value is undefined if there is none. */
  constructor(
    readonly action: string,
    readonly value: Labelled,
    readonly options: Value = null,
    readonly optionsLabel = 0,
  ) {
    super();
  }

  get typeName(): string {
    return 'verdict';
  }

  /** What `allow with { addLabels, removeLabels }` asks for. */
  get change(): LabelChange | undefined {
    const list = (key: string): string[] => new Setting(this.option(key) ?? [], key).texts();
    if (this.options === null) return undefined;
    const [add, remove] = [list('addLabels'), list('removeLabels')];
    return add.length + remove.length > 0 ? { add, remove, bless: false, clear: false } : undefined;
  }

  option(key: string): Value {
    return isDict(this.options) ? getKey(this.options, key) : undefined;
  }

  /** A guard that gives nothing abstains, and one that gives a plain value allows that value. */
  static from(result: Labelled): Verdict | undefined {
    const { value, label } = result;
    if (value instanceof Verdict)
      return value.value.value === undefined || value.action !== 'allow'
        ? value
        : new Verdict('allow', { value: value.value.value, label }, value.options, value.optionsLabel);
    if (value instanceof Signal) return new Verdict(value.kind, { value: value.value, label });
    return value === null || value === undefined ? undefined : new Verdict('allow', result);
  }
}

export const PLAIN_ALLOW = unlabelled(new Verdict('allow', unlabelled(undefined)));

/** It lets the operation by as it is, or abstains. */
export const isPlainAllow = (verdict: Verdict | undefined): boolean =>
  !verdict || (verdict.action === 'allow' && verdict.value.value === undefined && verdict.options === null);
