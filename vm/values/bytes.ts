import { type Data, isContainer, Opaque } from '../base/data.ts';
import { fromData, MlldError } from '../base/errors.ts';
import { compactJson, textOf } from './text.ts';
import { dataOf, type Value } from './value.ts';

/** The content of a binary file. It has no text, so that it cannot be garbled into a prompt or a command unnoticed. */
export class Bytes extends Opaque {
  constructor(
    readonly mediaType: string,
    readonly base64: string,
    readonly name: string,
  ) {
    super();
  }

  get typeName(): string {
    return 'bytes';
  }

  get size(): number {
    return Buffer.byteLength(this.base64, 'base64');
  }

  override toString(): never {
    throw new MlldError('TYPE', `${fromData(this.name)} is not UTF-8 text: it is ${this.mediaType}`, {
      hint: 'Give a picture or a PDF to a model in `attachments`, and give a command its .mx.path.',
    });
  }

  override toJSON(): unknown {
    return `<${this.mediaType}, ${this.size} bytes>`;
  }
}

function bytesIn(data: Data): Bytes | undefined {
  if (data instanceof Bytes) return data;
  return isContainer(data) ? Object.values(data).map(bytesIn).find(Boolean) : undefined;
}

/** The text of a value for a template, a prompt or a command, where a description must not stand in for bytes. */
export function wholeTextOf(value: Value, write = textOf): string {
  const text = write(value);
  const data = dataOf(value);
  // Looking for the end of a description is quicker than looking through the data.
  return isContainer(data) && text.includes(' bytes>"') ? String(bytesIn(data) ?? text) : text;
}

/** The text of a value, where a description will do for bytes. */
export function previewOf(value: Value): string {
  const data = dataOf(value);
  const hasBytes = Array.isArray(data) ? data.some((each) => each instanceof Bytes) : data instanceof Bytes;
  return hasBytes ? compactJson(data) : textOf(value);
}

/** Code is given bytes as `{ mediaType, base64, name }`. */
export const forCode = (data: Data): Data =>
  data instanceof Bytes ? { mediaType: data.mediaType, base64: data.base64, name: data.name } : data;
