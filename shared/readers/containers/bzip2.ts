import bzip2 from 'unbzip2-stream/lib/bzip2.js';
import { BadFileError } from '../../core/errors.js';
import { MB } from '../../core/limits.js';
import { TextBuffer } from '../../core/text-buffer.js';
import { ByteQueue } from '../byte-queue.js';

const BLOCK_UNIT = 100_000;
const FIRST_LOOKAHEAD = 64 * 1024;
/** More than the largest block, at twenty bits for each of its 900,000 symbols. */
const MAX_LOOKAHEAD = 4 * MB;

class OutOfInput extends Error {}

/**
 * Every stream of a bzip2 file, with each block's checksum verified. The library's own stream unpacks all the input
 * that it has at once, which for a small file can be gigabytes. So its decoder is called here, one block at a time.
 */
export async function* bunzip2(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const input = new ByteQueue(chunks);
  let lookahead = FIRST_LOOKAHEAD;
  let usedBits = 0;

  /** A block does not give its length, so it is decoded again from more input if it runs out. */
  async function decode<T>(step: (bits: BitReader) => T): Promise<T> {
    for (; ; lookahead *= 2) {
      const bytes = await input.peek(lookahead);
      const place = { bit: usedBits };
      try {
        const result = step(bitReader(bytes, place));
        await input.take(place.bit >> 3);
        usedBits = place.bit & 7;
        return result;
      } catch (error) {
        if (!(error instanceof OutOfInput)) throw damaged('its data is not valid, or fails its checksum');
        if (bytes.length < lookahead || lookahead >= MAX_LOOKAHEAD) throw damaged('unexpected end of file');
      }
    }
  }

  try {
    let work = new Int32Array(0);
    while ((await input.peek(1)).length > 0) {
      const size = BLOCK_UNIT * (await decode((bits) => bzip2.header(bits)));
      if (work.length < size) work = new Int32Array(size);
      for (let checksum: number | null = 0; checksum !== null;) {
        const [block, before]: [TextBuffer, number] = [new TextBuffer(), checksum];
        checksum = await decode((bits) => bzip2.decompress(bits, (byte) => block.byte(byte), work, size, before));
        if (block.length > 0) yield block.bytes.subarray(0, block.length);
      }
    }
  } finally {
    await input.close();
  }
}

/** Gives the next `count` bits, the first as the highest. For null, it moves on to a whole byte. */
type BitReader = (count: number | null) => number;

function bitReader(bytes: Uint8Array, place: { bit: number }): BitReader {
  return (count) => {
    if (count === null) return (place.bit = (place.bit + 7) & ~7);
    const end = place.bit + count;
    if (end > 8 * bytes.length) throw new OutOfInput();
    let value = 0;
    for (let bit = place.bit; bit < end; bit++) value = (value << 1) | ((bytes[bit >> 3] >> (~bit & 7)) & 1);
    place.bit = end;
    return value;
  };
}

function damaged(reason: string): BadFileError {
  return new BadFileError(
    'bad_bzip2',
    `The bzip2 file is damaged or cut short (${reason}). Ask for it to be sent again.`,
  );
}
