import { MlldError } from '../../vm/errors.ts';

export const refusal = (message: string, hint?: string): MlldError => new MlldError('PUBLISH', message, { hint });
