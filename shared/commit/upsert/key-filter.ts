// Nearly all of a table's keys are not among an upsert's. This tells most of them by a hash of their bytes, with no
// JavaScript value made for any.
import { SLOT_BYTES, type BytesVector, type Vector } from '../../core/batch.js';

/** About one other key in this many passes. */
const BITS_PER_KEY = 1024;
const MAX_HASH_BITS = 26;
const MULTIPLIER = 0x9e3779b1 | 0;

/** A Bloom filter with one hash function. The key columns have no nulls, and the same types in every call. */
export class KeyFilter {
  private readonly bits: Int32Array;
  private readonly shift: number;

  constructor(keyCount: number) {
    const hashBits = Math.min(MAX_HASH_BITS, Math.ceil(Math.log2((keyCount + 1) * BITS_PER_KEY)));
    this.bits = new Int32Array(2 ** hashBits / 32);
    this.shift = 32 - hashBits;
  }

  add(keys: Vector[], rowCount: number): void {
    for (const hash of hashRows(keys, rowCount)) this.bits[(hash >>> this.shift) >>> 5] |= 1 << (hash >>> this.shift);
  }

  /** The rows whose keys may have been added, in order. */
  candidates(keys: Vector[], rowCount: number): number[] {
    const { bits, shift } = this;
    const hashes = hashRows(keys, rowCount);
    const rows: number[] = [];
    for (let row = 0; row < rowCount; row++) {
      const bit = hashes[row] >>> shift;
      if (bits[bit >>> 5] & (1 << bit)) rows.push(row);
    }
    return rows;
  }
}

function hashRows(keys: Vector[], rowCount: number): Int32Array {
  const hashes = new Int32Array(rowCount);
  for (const vector of keys) {
    if (vector.storage === 'bytes') mixText(hashes, vector);
    else if (vector.storage === 'boolean') mixWords(hashes, Int32Array.from(vector.values), 1);
    else {
      const width = SLOT_BYTES[vector.storage] / 4;
      mixWords(hashes, new Int32Array(vector.values.buffer, vector.values.byteOffset, rowCount * width), width);
    }
  }
  return hashes;
}

/** The high bits are the best, so they are turned round before more is mixed in. */
function mix(hash: number, word: number): number {
  return Math.imul(((hash << 13) | (hash >>> 19)) ^ word, MULTIPLIER);
}

function mixWords(hashes: Int32Array, words: Int32Array, width: number): void {
  const rowCount = hashes.length;
  for (let word = 0; word < width; word++) {
    for (let row = 0; row < rowCount; row++) hashes[row] = mix(hashes[row], words[row * width + word]);
  }
}

function mixText(hashes: Int32Array, { data, starts, ends }: BytesVector): void {
  for (let row = 0; row < hashes.length; row++) {
    let hash = hashes[row];
    for (let at = starts[row], end = ends[row]; at < end; at++) hash = mix(hash, data[at]);
    hashes[row] = hash;
  }
}
