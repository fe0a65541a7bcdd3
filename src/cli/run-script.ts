import { Execution } from '../run.ts';
import type { Command } from './command.ts';
import { COMMANDS } from './commands.ts';
import { compilerFor, loadScript, SCRIPT_FLAGS } from './script.ts';

const SIGNALS = { SIGHUP: 1, SIGINT: 2, SIGTERM: 15 };

export const runScript: Command = {
  takesPayload: true,
  flags: {
    ...SCRIPT_FLAGS,
    'error-behavior': {
      value: 'HOW',
      choices: ['halt', 'continue'],
      help: 'halt (the default) or continue when a command fails',
    },
    version: { short: 'V', help: 'Show the version' },
  },

  async run(args, terminal) {
    const program = await loadScript(args, Object.keys(COMMANDS));
    let stop: (status: number) => void;
    const stopped = new Promise<number>((resolve, reject) => {
      stop = resolve;
      terminal.onFailure = reject;
    });
    const execution = new Execution(program, {
      env: process.env,
      compiler: compilerFor(args),
      input: { channel: 'cli', payload: args.payload },
      continueOnError: args.flags.get('error-behavior') === 'continue',
      hasStdin: true,
      print: ({ stream, text }) => terminal.write(stream, text),
      // Until there are children to end, a signal's default action is the right one.
      onFirstChild() {
        for (const [signal, number] of Object.entries(SIGNALS)) process.on(signal, () => stop(128 + number));
      },
    });
    try {
      return await Promise.race([stopped, execution.start().then(() => 0)]);
    } finally {
      execution.run.cancel();
      await execution.host.endChildren();
    }
  },
};
