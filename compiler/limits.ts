// What a script may not exceed. docs/limits.md lists these for users.

/** Characters in one file. The largest scripts are generated, and hold their data as literals. */
export const MAX_SOURCE_LENGTH = 8 * 1024 * 1024;

/** Words, marks and interpolations in one file. Each costs the parser a few microseconds and some memory. */
export const MAX_TOKENS = 2_000_000;

/** How deep brackets, blocks and templates may nest in a script. The compiler recurses on them. */
export const MAX_NESTING = 200;

/** How deep one statement's tree may be. A chain such as `a + b + c` or `else if` adds a level with each link. */
export const MAX_TREE_DEPTH = 500;

/** Tokens in a row with no separator or bracket. The parser takes quadratic time over some chains. */
export const MAX_TOKENS_IN_A_ROW = 8 * MAX_TREE_DEPTH;
