import { readLogin } from './login.ts';

/** What reads a private repository. */
export const githubToken = (env: NodeJS.ProcessEnv): string | undefined =>
  readLogin(env)?.token ?? (env.MLLD_GITHUB_TOKEN || env.GITHUB_TOKEN || undefined);
