import type { Arguments, Flags } from '../cli/arguments.ts';
import type { Program } from '../modules/program.ts';
import type { ExecutionOptions } from '../run.ts';

export interface Job {
  args: Arguments;
  program: Program;
  /** The name that `mlld run` was given, if it was. */
  name?: string;
}

/** Something that flags add to a run. It is always loaded, so it loads the rest of itself only when it is needed. */
export interface RunFeature {
  flags: Flags;
  configure(options: ExecutionOptions, job: Job): ExecutionOptions | Promise<ExecutionOptions>;
}
