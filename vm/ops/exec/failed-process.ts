// What becomes of a child that exits with a status other than 0.

import { fromData, MlldError } from '../../base/errors.ts';
import { inTheReference } from '../../bytecode/dialects.ts';
import type { Fiber, Routine } from '../../core/fiber.ts';
import type { ProcessResult } from '../../core/host.ts';
import { framesOf, locate } from '../../core/unwind.ts';
import { printAside } from '../../gate/printing.ts';
import type { LabelId } from '../../values/labels/table.ts';
import { isTruthy } from '../../values/operators.ts';

/** How much of each of a failed child's outputs goes into the message. */
const MAX_TAIL = 2000;

const MISSING_FILE = /no such file|cannot find|can't open|does not exist|not found|ENOENT/i;

export interface Child {
  /** What a message calls it. */
  title: string;
  /** The folder that it ran in, unless the script chose that. */
  usualFolder?: string;
  /** Whether the dialect 2.1 would have given it other words. */
  isLoose?(): boolean;
}

const tailOf = (text: string): string => text.trim().slice(-MAX_TAIL);

/** Model programs give their reason on standard output. */
function messageOf({ title }: Child, { stdout, stderr, exitCode }: ProcessResult): string {
  const [reason, output] = [stderr, stdout].map(tailOf).filter(Boolean).map(fromData);
  const said = (reason ? `: ${reason}` : '') + (output ? `\nIts standard output: ${output}` : '');
  return `Command execution failed: ${title} exited with status ${exitCode}${said}`;
}

/** The likeliest way in which the other dialect would have done otherwise. */
function hintFor(fiber: Fiber, { usualFolder, isLoose }: Child, { stderr, exitCode }: ProcessResult): string {
  const { context, run } = fiber;
  if (context.isAgentContained && exitCode === 127 && framesOf(fiber).some(({ closure }) => closure.isLlm))
    return 'A box with agents: "host" runs the commands of llm functions outside it, as one of the dialect 2.1 does.';
  const isElsewhere = context.box === undefined && usualFolder !== undefined && usualFolder !== run.projectFolder;
  if (isElsewhere && exitCode !== 127 && MISSING_FILE.test(stderr))
    return `It ran in ${usualFolder}. With "commandFolder": "root" in mlld-config.json, as in the dialect 2.1, it would run in ${run.projectFolder}.`;
  if (isLoose?.()) return inTheReference('an unquoted value is split into words, and an empty one is left out');
  return `To go on, use try or with { ok: true }. ${inTheReference('a failed command only warns')}`;
}

function isTried(fiber: Fiber): boolean {
  for (const frame of framesOf(fiber)) if (frame.handlerFor((catches) => catches === 'error')) return true;
  return false;
}

/** Throws, or else gives the text that stands for its output. */
export function* textOfFailure(fiber: Fiber, child: Child, result: ProcessResult, label: LabelId): Routine<string> {
  const { stdout, stderr, exitCode, inBlock } = result;
  const { carriesOn } = fiber.module.dialect;
  const text = stdout.trimEnd();
  if (isTruthy(fiber.context.options.ok?.value)) return text || (carriesOn ? stderr.trimEnd() : '');
  const goesOn = fiber.run.options.continueOnError ?? (carriesOn && !isTried(fiber));
  const hint = carriesOn ? undefined : hintFor(fiber, child, result);
  const message = messageOf(child, goesOn ? { ...result, stdout: stderr.trim() ? '' : stdout } : result);
  const error = new MlldError('COMMAND_FAILED', message, { exitCode, inBlock, hint });
  error.label = label;
  if (!goesOn) throw error;
  yield* printAside(fiber, { value: `warning: ${locate(fiber, error).safeMessage}`, label: error.secret ? 0 : label });
  return text || stderr.trimEnd();
}
