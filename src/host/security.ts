import type { Host } from '../../vm/host.ts';

export const withSecurity = (host: Host, _root: () => string, _env: NodeJS.ProcessEnv): Host => host;
