// Shared memory that holds one flat list at a time. Scalars go as they are, which is several times cheaper than JSON.

export type Field = undefined | null | boolean | number | string | object;

const MAX_FIELDS = 64;
const CONTROL_WORDS = 2;
const TAGS_AT = 64;
const NUMBERS_AT = TAGS_AT + MAX_FIELDS + 8;
const TEXT_AT = NUMBERS_AT + 8 * MAX_FIELDS;
const BYTES = 128 * 1024;

/** The first four tags are places in this list. */
const CONSTANTS = [undefined, null, false, true];
const NUMBER = 4;
const STRING = 5;
const OBJECT = 6;
const END = 7;

export const newMailbox = (): SharedArrayBuffer => new SharedArrayBuffer(BYTES);

export class Mailbox {
  /** For whoever uses it to say whose turn it is. */
  readonly control: Int32Array;
  private readonly tags: Uint8Array;
  /** A number, or the place where a text ends. */
  private readonly numbers: Float64Array;
  private readonly text: Buffer;

  constructor(memory: SharedArrayBuffer) {
    this.control = new Int32Array(memory, 0, CONTROL_WORDS);
    this.tags = new Uint8Array(memory, TAGS_AT, MAX_FIELDS + 1);
    this.numbers = new Float64Array(memory, NUMBERS_AT, MAX_FIELDS);
    this.text = Buffer.from(memory, TEXT_AT);
  }

  /** False if the fields do not fit. An object goes as JSON. */
  write(fields: Field[]): boolean {
    const { tags, numbers } = this;
    if (fields.length > MAX_FIELDS) return false;
    for (let index = 0, end = 0; index < fields.length; index++) {
      const field = fields[index];
      if (typeof field === 'number') {
        tags[index] = NUMBER;
        numbers[index] = field;
      } else if (field === undefined || field === null || typeof field === 'boolean') {
        tags[index] = field === undefined ? 0 : field === null ? 1 : field ? 3 : 2;
      } else {
        const text = typeof field === 'string' ? field : JSON.stringify(field);
        if (end + 2 * text.length > this.text.length) return false;
        // UTF-16 keeps half a surrogate pair too.
        if (text !== '') end += this.text.write(text, end, 'utf16le');
        tags[index] = typeof field === 'string' ? STRING : OBJECT;
        numbers[index] = end;
      }
    }
    tags[fields.length] = END;
    return true;
  }

  read(): Field[] {
    const { tags, numbers } = this;
    const fields: Field[] = [];
    for (let index = 0, start = 0; tags[index] !== END; index++) {
      const tag = tags[index];
      if (tag <= NUMBER) fields.push(tag === NUMBER ? numbers[index] : CONSTANTS[tag]);
      else {
        const end = numbers[index];
        const text = end === start ? '' : this.text.toString('utf16le', start, end);
        fields.push(tag === STRING ? text : JSON.parse(text));
        start = end;
      }
    }
    return fields;
  }
}
