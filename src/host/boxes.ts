import type { Host } from '../../vm/host.ts';

export const withBoxes = (host: Host, _root: () => string): Host => host;
