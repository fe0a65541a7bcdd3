// A chunk holds its script's frontmatter and a loaded file has its own, so the compiler and the VM share this reader.
import { badData, causeInYaml, refuseRunawayAliases, withPlainLineEnds } from '../builtins/data-text.ts';
import { messageOf } from '../errors.ts';
import { grayMatter, jsYaml } from '../libraries.ts';
import type { Constant } from './chunk.ts';

const FRONTMATTER = /^---[ \t]*\n(?:[\s\S]*?\n)??---[ \t]*(?:\n|$)/;
/** Without a key after it, a lone `---` is a horizontal rule. */
const UNCLOSED = /^---[ \t]*\n[\w-]+:/;

/** The YAML mapping between the leading `---` lines, or null. Dates stay text, and no other engine can be asked for. */
export function parseFrontmatter(written: string, what: string): Constant {
  const text = withPlainLineEnds(written);
  const block = FRONTMATTER.exec(text)?.[0];
  if (block === undefined) {
    if (UNCLOSED.test(text)) throw badData(what, 1, 'it is never closed', 'End it with a line of ---');
    return null;
  }
  const { safeLoad, CORE_SCHEMA } = jsYaml();
  const engines = { yaml: (matter: string) => safeLoad(matter, { schema: CORE_SCHEMA }) as object };
  let data: Constant;
  try {
    // Passing options also turns off gray-matter's cache.
    data = grayMatter()(block, { engines }).data;
  } catch (error) {
    const { mark, reason } = error as { mark?: { line: number }; reason?: string };
    throw badData(what, (mark?.line ?? 0) + 1, causeInYaml(reason ?? messageOf(error)));
  }
  refuseRunawayAliases(data, block, what);
  return typeof data === 'object' && !Array.isArray(data) ? data : null;
}
