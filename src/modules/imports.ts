// Answers one run's imports. A script that imports only files loads nothing beyond this.
import { basename, dirname, resolve } from 'node:path';
import type { Reply, Request } from '../../vm/host.ts';
import { isReference } from '../../vm/loading/import-types.ts';
import { isUrl } from '../../vm/loading/network.ts';
import { expandHome } from '../host/files.ts';
import { builtFile } from '../installation.ts';
import type { Compiler } from './cache.ts';
import { FileImporter } from './file-importer.ts';
import { DISK, type SlowTree } from './file-tree.ts';
import type { Resolver } from './resolver.ts';
import { SHIPPED, STANDARD_MACHINES } from './shipped.ts';
import { readSource } from './sources.ts';

export interface ImportOptions {
  env: NodeJS.ProcessEnv;
  compiler: Compiler;
  /** Nothing that is downloaded is stored, and the lock file is only read. */
  ephemeral?: boolean;
  /** Where local files are, if not on the disk. */
  tree?: SlowTree;
}

export class Imports {
  private loadingResolver: Promise<Resolver> | undefined;

  constructor(
    private readonly root: string,
    private readonly options: ImportOptions,
  ) {}

  async import(request: Request<'import'>): Promise<Reply<'import'>> {
    const { specifier, from } = request;
    const { compiler, tree = DISK } = this.options;
    if (SHIPPED.includes(specifier)) {
      const file = builtFile(`../library/${basename(specifier)}.mld`);
      return { kind: 'module', path: specifier, chunk: await compiler(readSource(file), file) };
    }
    if (request.spec.type === 'machine' || specifier.startsWith(STANDARD_MACHINES)) {
      const { catalogueOf, machineNamed } = await import('../machines/catalogue.ts');
      const catalogue = catalogueOf(dirname(from), this.root, this.options.env);
      const { path, source, machine, origin } = machineNamed(specifier.replace(STANDARD_MACHINES, ''), catalogue);
      // Like a shipped module, a standard machine is not a file that a policy has to allow.
      const known = origin === 'standard' ? STANDARD_MACHINES + machine.name : path;
      return { kind: 'module', path: known, chunk: await compiler(source, path) };
    }
    const target = expandHome(specifier.replace(/^@(?:root|base)(?=\/)/, () => this.root));
    const isElsewhere = (place: string): boolean => isUrl(place) || isReference(place);
    if (isElsewhere(target) || (isElsewhere(from) && !target.startsWith('/')))
      return (await this.resolver()).import(request);
    return new FileImporter(tree, compiler).import(resolve(dirname(from), target), request);
  }

  resolver(): Promise<Resolver> {
    this.loadingResolver ??= import('./resolver.ts').then(({ Resolver }) => new Resolver(this.root, this.options));
    return this.loadingResolver;
  }
}
