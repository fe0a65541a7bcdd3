// The line between the host and one worker: a message port, and a short cut through shared memory.
// A port costs several times what a short call does, so a side that is about to wait opens its mailbox instead.
import { type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import type { Wire } from '../../../vm/host.ts';

import { Waiter } from './waiter.ts';

/** The words at the head of a mailbox. STATE is CLOSED, TAKEN, or the number, from 1, of the message it is open for. */
const SENT = 0;
const STATE = 1;
const LENGTH = 2;
const HEAD_BYTES = 12;
const CLOSED = 0;
const TAKEN = -1;

const MAILBOX_BYTES = 64 * 1024;
/** A character is at most three bytes. */
const MAX_CHARACTERS = (MAILBOX_BYTES - HEAD_BYTES) / 3;
/** Message numbers go round, and stay positive. */
const NUMBERS = 2 ** 30 - 1;

export const newMailbox = (): SharedArrayBuffer => new SharedArrayBuffer(MAILBOX_BYTES);

/** The mailbox holds JSON, which has no undefined, NaN, infinity or negative zero. */
export function survivesJson(wire: Wire): boolean {
  if (!('scalar' in wire)) return true;
  const { scalar } = wire;
  return typeof scalar === 'number' ? Number.isFinite(scalar) && !Object.is(scalar, -0) : scalar !== undefined;
}

export class Line<Out, In> {
  private readonly inHead: Int32Array;
  private readonly inBody: Buffer;
  private readonly outHead: Int32Array;
  private readonly outBody: Buffer;
  private sent = 0;
  private received = 0;
  private readonly waiter = new Waiter();

  constructor(
    private readonly port: MessagePort,
    inbox: SharedArrayBuffer,
    outbox: SharedArrayBuffer,
    onMessage: (message: In) => void,
  ) {
    [this.inHead, this.inBody] = [new Int32Array(inbox), Buffer.from(inbox, HEAD_BYTES)];
    [this.outHead, this.outBody] = [new Int32Array(outbox), Buffer.from(outbox, HEAD_BYTES)];
    port.on('message', (message: In) => onMessage(this.counted(message)));
  }

  /** It takes the mailbox only if that is open for this very message, so messages keep their order. */
  send(message: Out, isJson = false): void {
    const { outHead, sent } = this;
    const text = isJson ? JSON.stringify(message) : undefined;
    const fits = text !== undefined && text.length <= MAX_CHARACTERS;
    if (fits && Atomics.compareExchange(outHead, STATE, sent + 1, TAKEN) === sent + 1) {
      outHead[LENGTH] = this.outBody.write(text);
    } else this.port.postMessage(message);
    this.sent = (sent + 1) & NUMBERS;
    Atomics.store(outHead, SENT, this.sent);
    Atomics.notify(outHead, SENT);
  }

  /** Opens the mailbox. `linger` must follow before this thread returns to its event loop. */
  expect(): void {
    Atomics.store(this.inHead, STATE, this.received + 1);
  }

  /** Closes the mailbox, and gives the next message if it has come. First it may wait for a millisecond at most. */
  linger(waits = true): In | undefined {
    const { inHead, received } = this;
    if (waits) this.waiter.whileEqual(inHead, SENT, received);
    if (Atomics.exchange(inHead, STATE, CLOSED) !== TAKEN) {
      const posted = receiveMessageOnPort(this.port);
      return posted && this.counted(posted.message);
    }
    // The sender may still be writing.
    while (Atomics.load(inHead, SENT) === received) Atomics.wait(inHead, SENT, received);
    return this.counted(JSON.parse(this.inBody.toString('utf8', 0, inHead[LENGTH])));
  }

  private counted(message: In): In {
    this.received = (this.received + 1) & NUMBERS;
    return message;
  }
}
