/** How deep brackets, blocks and templates may nest in a script. The compiler recurses on them. */
export const MAX_NESTING = 200;
