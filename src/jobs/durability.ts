import type { RunFeature } from './feature.ts';

export const durability: RunFeature = { flags: {}, configure: (options) => options };
