import { type Data, isDict, setKey } from '../../base/data.ts';
import { MlldError, type Place } from '../../base/errors.ts';
import { onFirstUse } from '../../base/libraries.ts';
import type { Credential } from '../../core/host.ts';
import type { Budget } from '../../ops/models/account.ts';
import { dataOf, type Value, Wrapper } from '../../values/value.ts';
import { covers, type Fragment } from './fragment.ts';

const dialects = onFirstUse(() => import('./dialects.ts'));

/** Why a policy refuses an operation. */
export interface Objection {
  reason: string;
  rule: string;
  fragment: Fragment;
  /** What would make the operation legitimate. */
  hint: string;
  /** The label at fault. */
  label?: string;
  /** No privileged guard can excuse it. */
  isLocked?: boolean;
  /** It does not apply to the other arguments of a function that proves its control arguments. */
  isForControlArgs?: boolean;
}

/** For display only: what is enforced is each fragment as it was written. */
function merged(first: Data, second: Data): Data {
  if (Array.isArray(first) && Array.isArray(second)) return [...new Set([...first, ...second])];
  if (!isDict(first) || !isDict(second)) return second;
  const both = { ...first };
  for (const [key, data] of Object.entries(second))
    setKey(both, key, Object.hasOwn(first, key) ? merged(first[key], data) : data);
  return both;
}

/** The value of a `policy` name. It reads as an object, and remembers the fragments that it was made from. */
export class PolicyValue extends Wrapper {
  readonly fragmentsOfPart: (readonly Fragment[])[];
  readonly fragments: readonly Fragment[];

  constructor(parts: Value[], name: string, place: Place) {
    super(parts.map(dataOf).reduce(merged, {}));
    this.fragmentsOfPart = parts.map((part) =>
      part instanceof PolicyValue ? part.fragments : [dialects().readFragment(dataOf(part), name, place)],
    );
    this.fragments = this.fragmentsOfPart.flat();
  }
}

/** The fragments in force. They are never merged: an operation must satisfy them all. */
export class Policy {
  readonly isStrict: boolean;
  readonly checksUrls: boolean;
  readonly hasAuthorizations: boolean;
  readonly credentials = new Map<string, Credential>();
  /** The variables that hold credentials, which no child gets unless it uses that credential. */
  readonly sealedVariables: string[] = [];
  readonly budgets: Budget[];

  constructor(
    readonly fragments: readonly Fragment[] = [],
    readonly configs: Data = {},
    /** Earlier policies that hold as they were, so that nothing added since can loosen them. */
    private readonly ceilings: readonly Policy[] = [],
  ) {
    this.isStrict = fragments.some(({ isStrict }) => isStrict);
    this.checksUrls = fragments.some(({ checksUrls }) => checksUrls);
    this.hasAuthorizations = fragments.some(({ authorizations }) => authorizations);
    this.budgets = fragments.flatMap(({ budget }) => budget ?? []);
    for (const credential of fragments.flatMap(({ credentials }) => credentials)) {
      const { name, from, as } = credential;
      this.credentials.set(name, credential);
      this.sealedVariables.push(from.startsWith('env:') ? from.slice('env:'.length) : as);
    }
  }

  get isActive(): boolean {
    return this.fragments.length > 0;
  }

  get isImposed(): boolean {
    return this.fragments.some(({ isImposed }) => isImposed);
  }

  get unlabeled(): string | undefined {
    return this.fragments.some(({ unlabeled }) => unlabeled === 'untrusted') ? 'untrusted' : this.latest('unlabeled');
  }

  /** An operation must satisfy each of these by itself. */
  get layers(): Policy[] {
    return [this, ...this.ceilings];
  }

  /** The same policy, which from here on can only be tightened. */
  get capped(): Policy {
    return this.isActive ? new Policy(this.fragments, this.configs, this.layers) : this;
  }

  /** False if no authorization can concern a call with these labels, so that it may take the fast way. */
  mayAuthorize(labels: readonly string[]): boolean {
    const bare = (name: string): string => name.toLowerCase().replace(/^op:named:|[^a-z\d]/g, '');
    const listed = this.fragments.flatMap(({ authorizations: each }) =>
      each ? [...each.deny, ...Object.keys(dataOf(each.allow?.value) ?? {})] : [],
    );
    const isListed = (label: string): boolean =>
      listed.some((name) => typeof name !== 'string' || bare(name) === bare(label));
    return this.hasAuthorizations && labels.some((label) => covers('tool:w', label) || isListed(label));
  }

  latest<Key extends keyof Fragment>(key: Key): Fragment[Key] | undefined {
    return this.fragments.findLast((fragment) => fragment[key] !== undefined)?.[key];
  }

  with({ fragments, data }: Pick<PolicyValue, 'fragments' | 'data'>): Policy {
    const ceilings = this.fragments.some(({ isLocked }) => isLocked) ? this.layers : this.ceilings;
    return new Policy([...new Set([...this.fragments, ...fragments])], merged(this.configs, data), ceilings);
  }

  /** With a policy that the code under it can neither loosen nor excuse itself from. */
  imposing({ fragments, data }: PolicyValue): Policy {
    return this.with({
      fragments: fragments.map((fragment) => ({ ...fragment, isLocked: true, isImposed: true })),
      data,
    });
  }

  replacedBy(value: PolicyValue): Policy {
    const locked = this.fragments.find(({ isLocked, rules }) => isLocked || rules.some((rule) => rule.isLocked));
    if (locked)
      throw new MlldError('POLICY_INVALID', `Policy ${locked.name} is locked and cannot be replaced`, { fatal: true });
    if (this.ceilings.length > 0)
      throw new MlldError('POLICY_INVALID', 'A policy cannot be replaced inside a box', { fatal: true });
    return new Policy().with(value);
  }

  /** `@mx.policy` */
  get view(): Data {
    const names = [...new Set(this.fragments.map(({ name }) => name))];
    const active = names.map((name) => {
      const own = this.fragments.filter((fragment) => fragment.name === name);
      return { name, locked: own.some(({ isLocked }) => isLocked), source: own[0].place.file };
    });
    return this.isActive ? { configs: this.configs, activePolicies: names, active } : null;
  }
}
