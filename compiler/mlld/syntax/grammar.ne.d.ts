import type { CompiledRules } from 'nearley';

/** The names that a parse may be of. Each has the state of its index. */
export const STARTS: string[];
/** The JSON of each state's row. */
export const ROWS: string[];

declare const grammar: CompiledRules;
export default grammar;
