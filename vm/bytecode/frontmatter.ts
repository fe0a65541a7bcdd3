// A chunk holds its script's frontmatter and a loaded file has its own, so the compiler and the VM share this reader.
import { fromData, MlldError, messageOf } from '../errors.ts';
import { grayMatter, jsYaml } from '../libraries.ts';
import type { Constant } from './chunk.ts';

/** The YAML mapping between the leading `---` lines, or null. Dates stay text, and no other engine can be asked for. */
export function parseFrontmatter(text: string, what: string): Constant {
  if (!/^---[ \t]*\r?\n/.test(text)) return null;
  const { safeLoad, CORE_SCHEMA } = jsYaml();
  const engines = { yaml: (matter: string) => safeLoad(matter, { schema: CORE_SCHEMA }) as object };
  try {
    // Passing options also turns off gray-matter's cache.
    const { data } = grayMatter()(text, { engines });
    return typeof data === 'object' && !Array.isArray(data) ? data : null;
  } catch (error) {
    const { mark, reason } = error as { mark?: { line: number }; reason?: string };
    const line = (mark?.line ?? 0) + 1;
    const message = `${what} at line ${line}: ${fromData(reason ?? messageOf(error))}`;
    throw new MlldError('PARSE_DATA', message);
  }
}
