// Modules that are still being written. They stand in for the published ones of the same name.
import { join, resolve } from 'node:path';
import { parseFrontmatter } from '../../vm/bytecode/frontmatter.ts';
import { isDict } from '../../vm/values/value.ts';
import { expandHome } from '../host/files.ts';
import type { Config } from './config.ts';
import { type FileTree, isModuleFile } from './resolve.ts';

export const developmentFolder = (root: string, config: Config): string =>
  resolve(root, expandHome(config['dev.localModulesPath'] ?? 'llm/modules'));

/** The file whose frontmatter has this author and name. The author `local` stands for any. */
export function findInDevelopment(tree: FileTree, folder: string, author: string, name: string): string | undefined {
  const isIt = (file: string): boolean => {
    const path = join(folder, file);
    if (!isModuleFile(file) || tree.kindOf(path) !== 'file') return false;
    try {
      const own = parseFrontmatter(tree.readText(path), `Bad frontmatter in ${path}`);
      return isDict(own) && own.name === name && ['local', String(own.author).toLowerCase()].includes(author);
    } catch (error) {
      // Another module's slip must not stop this import.
      if (file.split('.')[0] === name) throw error;
      return false;
    }
  };
  const file = tree.namesIn(folder).find(isIt);
  return file && join(folder, file);
}
