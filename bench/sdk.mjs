// One run through the built SDK: of a compiled program, and of the same script by its path and by its text.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const embedding =
  (source) =>
  async (_, n, { folder }) => {
    const { compile, execute, processMlld } = await import('../dist/index.mjs');
    const filePath = join(folder, 'main.mld');
    writeFileSync(filePath, source);
    const program = await compile(source, { filePath });
    const answer = ({ output }) => output;
    return [
      { name: 'mlld', run: () => program.run({ n }), answer },
      { name: 'execute', run: () => execute(filePath, { n }), answer },
      { name: 'processMlld', run: () => processMlld(source, { filePath, payload: { n } }) },
    ];
  };
