// The transforms that both the build and the tests need.
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);

/** Compiles a nearley grammar. Its quoted symbols match a token's type. */
export const grammarPlugin = {
  name: 'nearley',
  transform(source, id) {
    if (!id.endsWith('.ne')) return null;
    const nearley = require('nearley');
    const parser = new nearley.Parser(
      nearley.Grammar.fromCompiled(require('nearley/lib/nearley-language-bootstrapped.js')),
    );
    const compiled = require('nearley/lib/compile.js')(parser.feed(`${source}\n`).results[0], {});
    const code = require('nearley/lib/generate.js').esmodule(compiled, 'grammar');
    return { code: code.replaceAll('{"literal":', '{"type":'), moduleType: 'js', map: null };
  },
};
