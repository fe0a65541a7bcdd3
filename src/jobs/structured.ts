// What `--structured` reports of a run.
import type { Request } from '../../vm/host.ts';
import { isMarker, isProof } from '../../vm/labels/names.ts';
import { formatError } from '../diagnostics.ts';
import type { Ending } from '../run.ts';

export const REDACTED = '[REDACTED]';

export const unlessSecret = <T>(labels: readonly string[], value: T): T | string =>
  labels.includes('secret') ? REDACTED : value;

const securityOf = (names: readonly string[]) => ({
  labels: names.filter((name) => !isMarker(name)),
  taint: names.filter((name) => !isProof(name)),
});

export class Transcript {
  private output = '';
  private readonly effects: object[] = [];
  private readonly stateWrites: object[] = [];
  private readonly denials: object[] = [];

  /** Takes note of a request that has been carried out. */
  add(request: Request): void {
    switch (request.kind) {
      case 'print': {
        const { stream, text, labels } = request;
        const content = labels.includes('secret') ? `${REDACTED}\n` : text;
        if (stream === 'stdout') this.output += content;
        if (text === '') return;
        this.effects.push({ type: stream === 'stdout' ? 'both' : 'stderr', content, security: securityOf(labels) });
        return;
      }
      case 'write': {
        const { path, text, append, labels } = request;
        this.effects.push({
          type: 'file',
          path: unlessSecret(labels, path),
          mode: append ? 'append' : 'write',
          content: unlessSecret(labels, text),
          security: securityOf(labels),
        });
        return;
      }
      case 'state': {
        const { path, value, labels } = request;
        this.stateWrites.push({
          path: unlessSecret(labels, path),
          // A copy, as the script may go on to grow the value in place.
          value: unlessSecret(labels, JSON.parse(JSON.stringify(value ?? null))),
          operation: 'set',
          index: this.stateWrites.length,
          timestamp: new Date().toISOString(),
          security: securityOf(labels),
        });
        return;
      }
      case 'audit':
        if (request.event === 'denial') this.denials.push(request.fields);
    }
  }

  toText({ module, error }: Ending = {}): string {
    const { output, effects, stateWrites, denials } = this;
    const exports = module?.chunk.exports?.map(([name]) => name) ?? module?.definedCells.map(({ name }) => name) ?? [];
    // The diagnostic, as only it knows when a message could quote a secret.
    const failure = error && { code: error.code, message: formatError(error, { cwd: process.cwd() }).trimEnd() };
    return `${JSON.stringify({ output, effects, exports, stateWrites, denials, error: failure }, null, 2)}\n`;
  }
}
