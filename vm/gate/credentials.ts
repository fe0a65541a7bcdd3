// What a child is given besides its own values: variables that the script set, and sealed credentials.
import { MlldError } from '../base/errors.ts';
import { NO_OPTIONS } from '../core/context.ts';
import type { Fiber } from '../core/fiber.ts';
import type { Credential, Environment } from '../core/host.ts';
import { framesOf } from '../core/unwind.ts';
import { readKey } from '../values/access.ts';
import { compactTextOf, textOf } from '../values/text.ts';
import { dataOf, type Labelled } from '../values/value.ts';
import { SecurityScope } from './scope.ts';

export interface Provisions {
  variables: [name: string, Labelled][];
  credentials: Credential[];
  /** The variables that it must not inherit. */
  sealed: string[];
}

/** A policy's credential comes first, then the `auth` of the outermost caller that has one. */
export function credentialNamed(fiber: Fiber, name: string): Credential {
  const { credentials } = SecurityScope.of(fiber).policy;
  const declared = framesOf(fiber)
    .map(({ closure }) => closure.module.credentials)
    .reverse();
  const found = [credentials, ...declared].find((each) => each.has(name))?.get(name);
  if (found) return found;
  throw new MlldError('CREDENTIAL', `There is no credential named '${name}'`, {
    near: { name, candidates: [credentials, ...declared].flatMap((each) => [...each.keys()]) },
    hint: `Declare it in a policy: credentials: { ${name}: { from: "env:NAME", as: "NAME" } }`,
  });
}

export const sealedVariablesOf = ({ context: { scope } }: Fiber): string[] =>
  scope instanceof SecurityScope ? scope.policy.sealedVariables : [];

export const NO_PROVISIONS: Provisions = { variables: [], credentials: [], sealed: [] };

export function provisionsOf(fiber: Fiber): Provisions {
  const { table, run, context } = fiber;
  if (context.options === NO_OPTIONS && context.scope.watches === 0 && run.environment.size === 0) return NO_PROVISIONS;
  const { using, auth, verifying } = context.options;
  const sealed = sealedVariablesOf(fiber);
  if (!using && !auth && !verifying && run.environment.size + sealed.length === 0) return NO_PROVISIONS;
  const variables = [...run.environment];
  const names = auth ? [dataOf(auth.value)].flat().map(textOf) : [];
  if (using) {
    const [credential, as, value] = ['credential', 'as', 'value'].map((key) => readKey(table, using, key));
    if (credential.value === null) variables.push([textOf(as.value), value]);
    else names.push(textOf(credential.value));
  }
  if (verifying) variables.push(['MLLD_VERIFY_VARS', verifying]);
  return { variables, credentials: names.map((name) => credentialNamed(fiber, name)), sealed };
}

/** The credential that a request uses for this key. Without one, it may take the key from the environment unless that is sealed. */
export function credentialAs(fiber: Fiber, variable: string, readsEnvironment = true): Credential | undefined {
  const { credentials, sealed } = provisionsOf(fiber);
  const credential = credentials.find(({ as }) => as === variable);
  if (credential || !readsEnvironment || !sealed.includes(variable)) return credential;
  throw new MlldError('CREDENTIAL', `A policy seals ${variable}, and this call does not use its credential`, {
    hint: `Add \`using auth:NAME\` to the call, for a credential with as: "${variable}".`,
  });
}

/** The variables' values, as they came through the gate, start at `first` in `inputs`. */
export function environmentOf(
  variables: Provisions['variables'],
  sealed: string[],
  inputs: Labelled[],
  first: number,
): Environment {
  if (variables.length + sealed.length === 0) return {};
  return Object.fromEntries([
    ...sealed.map((name) => [name, null]),
    ...variables.map(([name], at) => [name, compactTextOf(inputs[first + at].value)]),
  ]);
}
