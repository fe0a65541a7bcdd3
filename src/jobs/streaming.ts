import type { RunFeature } from './feature.ts';

export const streaming: RunFeature = { flags: {}, configure: (options) => options };
