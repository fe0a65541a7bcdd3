import { durability } from '../jobs/durability.ts';
import { streaming } from '../jobs/streaming.ts';
import { Execution, type ExecutionOptions } from '../run.ts';
import type { Command } from './command.ts';
import { COMMANDS } from './commands.ts';
import { compilerFor, loadScript, SCRIPT_FLAGS } from './script.ts';

const SIGNALS = { SIGHUP: 1, SIGINT: 2, SIGTERM: 15 };

/** Each wraps the Host and the `onEnd` of those before it, so the last is outermost. */
const FEATURES = [streaming, durability];

export const runScript: Command = {
  takesPayload: true,
  flags: {
    ...SCRIPT_FLAGS,
    'error-behavior': {
      value: 'HOW',
      choices: ['halt', 'continue'],
      help: 'halt (the default) or continue when a command fails',
    },
    ...Object.assign({}, ...FEATURES.map(({ flags }) => flags)),
    version: { short: 'V', help: 'Show the version' },
  },

  async run(args, terminal) {
    const program = await loadScript(args, Object.keys(COMMANDS));
    let stop: (status: number) => void;
    const stopped = new Promise<number>((resolve, reject) => {
      stop = resolve;
      terminal.onFailure = reject;
    });
    const catchSignals = (): void => {
      for (const [signal, number] of Object.entries(SIGNALS)) process.on(signal, () => stop(128 + number));
    };
    let options: ExecutionOptions = {
      env: process.env,
      compiler: compilerFor(args),
      input: { channel: 'cli', payload: args.payload },
      continueOnError: args.flags.get('error-behavior') === 'continue',
      hasStdin: true,
      print: ({ stream, text }) => terminal.write(stream, text),
      // Until there is something to clear up, a signal's default action is the right one.
      onFirstChild: catchSignals,
    };
    for (const feature of FEATURES) options = await feature.configure(options, { args, program });
    if (options.onEnd) catchSignals();
    const execution = new Execution(program, options);
    let status: number | undefined;
    try {
      status = await Promise.race([stopped, execution.start().then(() => 0)]);
      return status;
    } finally {
      execution.run.cancel();
      await execution.host.endChildren();
      await options.onEnd?.(status === 0);
    }
  },
};
