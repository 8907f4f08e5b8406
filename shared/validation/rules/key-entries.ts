// An entry of the key log is a run of words: the row's number in the file, the key's length in words, then the key.
// In scratch, entries are packed, or those of a narrow file would be larger than the file.
import { constants, deflateRawSync, inflateRawSync } from 'node:zlib';

export const ENTRY_HEADER = 2;

/** Up to this many zeros at the end of a key, which are the high bytes of a number, are counted and not stored. */
const ZERO_BITS = 3;
const MAX_ZEROS = (1 << ZERO_BITS) - 1;

export function entryLength(words: Int32Array, at: number): number {
  return ENTRY_HEADER + words[at + 1];
}

/** Each becomes two varints, the step from the last row and the key's size, and the key. Huffman codes do the rest. */
export function packEntries(words: Int32Array): Uint8Array {
  const bytes = new Uint8Array(words.buffer, words.byteOffset, words.byteLength);
  const out = new Uint8Array(2 * bytes.length);
  let length = 0;
  for (let at = 0, row = 0; at < words.length; row = words[at], at += entryLength(words, at)) {
    const start = 4 * (at + ENTRY_HEADER);
    const end = start + 4 * words[at + 1];
    let zeros = 0;
    while (zeros < MAX_ZEROS && end - zeros > start && bytes[end - zeros - 1] === 0) zeros++;
    length = writeVarint(out, length, words[at] - row);
    length = writeVarint(out, length, (words[at + 1] << ZERO_BITS) | zeros);
    for (let from = start; from < end - zeros; from++) out[length++] = bytes[from];
  }
  return deflateRawSync(out.subarray(0, length), { strategy: constants.Z_HUFFMAN_ONLY });
}

export function unpackEntries(packed: Uint8Array, wordCount: number): Int32Array {
  const input = inflateRawSync(packed, { chunkSize: Math.max(constants.Z_MIN_CHUNK, 4 * wordCount) });
  const words = new Int32Array(wordCount);
  const bytes = new Uint8Array(words.buffer);
  let next = 0;
  const readVarint = (): number => {
    let value = 0;
    for (let shift = 0, byte = 0x80; byte >= 0x80; shift += 7) value |= ((byte = input[next++]) & 0x7f) << shift;
    return value;
  };
  for (let at = 0, row = 0; at < wordCount; at += entryLength(words, at)) {
    words[at] = row = (row + readVarint()) | 0;
    const size = readVarint();
    words[at + 1] = size >>> ZERO_BITS;
    const end = 4 * (at + entryLength(words, at)) - (size & MAX_ZEROS);
    for (let to = 4 * (at + ENTRY_HEADER); to < end; to++) bytes[to] = input[next++];
  }
  return words;
}

/** Of the value's low 32 bits. Returns where it ends. */
function writeVarint(out: Uint8Array, at: number, value: number): number {
  let rest = value >>> 0;
  for (; rest >= 0x80; rest >>>= 7) out[at++] = rest | 0x80;
  out[at] = rest;
  return at + 1;
}
