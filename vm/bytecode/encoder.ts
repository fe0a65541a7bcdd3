import { pack } from 'msgpackr/pack';
import type { Chunk, Constant } from './chunk.ts';
import { checksum, FORMAT_VERSION, HEADER_BYTES, MAGIC, type Unit } from './mldc.ts';

const bytesOf = (words: Int32Array): Buffer => Buffer.from(words.buffer, words.byteOffset, words.byteLength);

/** Writes the format described in mldc.ts. It is apart from the reader so that a cached run never loads it. */
export function encode(manifest: Constant, chunks: readonly Chunk[]): Buffer {
  const units = chunks.map(
    ({ source, code, positions, ...tables }): Unit => [
      JSON.stringify(source),
      JSON.stringify(tables),
      bytesOf(code),
      bytesOf(positions),
    ],
  );
  const body = pack([JSON.stringify(manifest), units]);
  const header = Buffer.alloc(HEADER_BYTES, MAGIC);
  header.writeUInt32LE(FORMAT_VERSION, 4);
  header.writeUInt32LE(checksum(body), 8);
  return Buffer.concat([header, body]);
}
