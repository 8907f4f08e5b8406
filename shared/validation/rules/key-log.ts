import type { Vector } from '../../core/batch.js';
import type { Scratch, ScratchFile } from '../../core/ports/bytes.js';
import { wordsOf } from '../../parquet/byte-buffer.js';
import { ENTRY_HEADER, entryLength, packEntries, unpackEntries } from './key-entries.js';

const PARTITION_BITS = 8;

interface Partition {
  held: WordBuffer;
  spilled: { start: number; end: number; wordCount: number }[];
}

/**
 * Records every row's key, and finds the repeats at the end. Keys are split by hash into partitions that spill to
 * scratch, so only one partition's distinct keys are ever in memory. A single table would grow with the file, and miss
 * the processor's cache on every row.
 */
export class KeyLog {
  private readonly partitions: Partition[];
  private readonly entry = new WordBuffer();
  private heldBytes = 0;
  private file: ScratchFile | undefined;

  constructor(
    private readonly scratch: Scratch,
    private readonly memoryBytes: number,
  ) {
    this.partitions = Array.from({ length: 1 << PARTITION_BITS }, () => ({ held: new WordBuffer(), spilled: [] }));
  }

  /** `skipped` has a flag for each row of the batch, whose first row has the number `firstRow` in the file. */
  async add(key: Vector[], skipped: Uint8Array, firstRow: number): Promise<void> {
    this.append(key, skipped, firstRow);
    if (this.heldBytes > this.memoryBytes) await this.spill();
  }

  async findRepeats(signal?: AbortSignal): Promise<Repeats> {
    const repeats = new Repeats();
    const keys = new DistinctKeys(repeats);
    for (const { held, spilled } of this.partitions) {
      signal?.throwIfAborted();
      keys.clear();
      for (const { start, end, wordCount } of spilled) {
        keys.addAll(unpackEntries(await (await this.openFile()).read(start, end), wordCount));
      }
      keys.addAll(held.words.subarray(0, held.length));
    }
    return repeats;
  }

  async discard(): Promise<void> {
    const { file } = this;
    this.file = undefined;
    await file?.discard();
  }

  private append(key: Vector[], skipped: Uint8Array, firstRow: number): void {
    const { entry, partitions } = this;
    const parts = key.map(keyPartOf);
    let wordCount = 0;
    for (let row = 0; row < skipped.length; row++) {
      if (skipped[row] === 1 || !writeEntry(entry, parts, row, (firstRow + row) | 0)) continue;
      partitions[hashEntry(entry.words, 0) >>> (32 - PARTITION_BITS)].held.append(entry.words, 0, entry.length);
      wordCount += entry.length;
    }
    this.heldBytes += wordCount * 4;
  }

  private async spill(): Promise<void> {
    const file = await this.openFile();
    const fairShare = this.heldBytes / this.partitions.length;
    for (const partition of this.partitions) {
      const { words, length } = partition.held;
      if (length === 0) continue;
      const packed = packEntries(words.subarray(0, length));
      partition.spilled.push({ start: file.size, end: file.size + packed.length, wordCount: length });
      await file.append(packed);
      // A key that many rows share swells its partition. Free such a buffer, or in time every partition could have one.
      if (words.byteLength > 4 * fairShare) partition.held = new WordBuffer();
      else partition.held.length = 0;
    }
    this.heldBytes = 0;
  }

  private async openFile(): Promise<ScratchFile> {
    return (this.file ??= await this.scratch.create());
  }
}

/** One column of a key. Text has a width of 0 and no words. */
interface KeyPart {
  vector: Vector;
  words: Int32Array;
  width: number;
}

const NO_WORDS = new Int32Array(0);

function keyPartOf(vector: Vector): KeyPart {
  switch (vector.storage) {
    case 'bytes':
      return { vector, words: NO_WORDS, width: 0 };
    case 'boolean':
      return { vector, words: Int32Array.from(vector.values), width: 1 };
    case 'float32':
    case 'float64':
      // Adding zero turns -0 into 0, so that equal numbers have equal bits.
      return { vector, words: wordsOf(Float64Array.from(vector.values).map((value) => value + 0)), width: 2 };
    default:
      return { vector, words: wordsOf(vector.values), width: { int32: 1, int64: 2, int128: 4 }[vector.storage] };
  }
}

/** Replaces the buffer's content with a row's entry. False when part of the key is null, which repeats nothing. */
function writeEntry(entry: WordBuffer, parts: KeyPart[], row: number, rowNumber: number): boolean {
  entry.length = ENTRY_HEADER;
  for (let index = 0; index < parts.length; index++) {
    const { vector, words, width } = parts[index];
    if (vector.valid !== undefined && vector.valid[row] === 0) return false;
    if (vector.storage !== 'bytes') {
      entry.append(words, row * width, width);
      continue;
    }
    // Binary may end in the byte that marks the end of text.
    if (vector.isBinary) entry.reserve(1)[entry.length++] = vector.ends[row] - vector.starts[row];
    appendText(entry, vector.data, vector.starts[row], vector.ends[row]);
  }
  entry.words[0] = rowNumber;
  entry.words[1] = entry.length - ENTRY_HEADER;
  return true;
}

/** The last word is filled with 0xFF, which UTF-8 never has. That marks the end of the text within a composite key. */
function appendText(entry: WordBuffer, data: Uint8Array, start: number, end: number): void {
  const words = entry.reserve(((end - start) >> 2) + 1);
  let to = entry.length;
  let at = start;
  for (; at + 4 <= end; at += 4)
    words[to++] = data[at] | (data[at + 1] << 8) | (data[at + 2] << 16) | (data[at + 3] << 24);
  let last = -1;
  for (let back = end - 1; back >= at; back--) last = (last << 8) | data[back];
  words[to] = last;
  entry.length = to + 1;
}

function hashEntry(words: Int32Array, at: number): number {
  let hash = 0;
  for (let index = at + ENTRY_HEADER, end = at + entryLength(words, at); index < end; index++) {
    hash = Math.imul(hash ^ words[index], 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  hash = Math.imul(hash, 0x85ebca6b);
  return hash ^ (hash >>> 16);
}

function haveSameKey(first: Int32Array, firstAt: number, second: Int32Array, secondAt: number): boolean {
  for (let index = 1, length = entryLength(first, firstAt); index < length; index++) {
    if (first[firstAt + index] !== second[secondAt + index]) return false;
  }
  return true;
}

const PAGE_BITS = 14;
const PAGE_MASK = (1 << PAGE_BITS) - 1;

/** Which rows share a key. Each such key has a group, from 1. Only stretches of the file with a repeat take memory. */
export class Repeats {
  groupCount = 0;
  private readonly pages: (Int32Array | undefined)[] = [];

  /** 0 for a row whose key no other row has. */
  groupOf(rowNumber: number): number {
    return this.pages[rowNumber >>> PAGE_BITS]?.[rowNumber & PAGE_MASK] ?? 0;
  }

  join(firstRow: number, laterRow: number): void {
    const group = this.groupOf(firstRow) || ++this.groupCount;
    this.assign(firstRow, group);
    this.assign(laterRow, group);
  }

  private assign(rowNumber: number, group: number): void {
    (this.pages[rowNumber >>> PAGE_BITS] ??= new Int32Array(PAGE_MASK + 1))[rowNumber & PAGE_MASK] = group;
  }
}

/** A hash table of the distinct keys of one partition. Keys are compared whole, so the answer is exact. */
class DistinctKeys {
  private readonly entries = new WordBuffer();
  /** Open addressing: where an entry starts, or -1. */
  private slots = new Int32Array(16).fill(-1);
  private count = 0;

  constructor(private readonly repeats: Repeats) {}

  clear(): void {
    this.slots.fill(-1);
    this.entries.length = this.count = 0;
  }

  addAll(words: Int32Array): void {
    for (let at = 0; at < words.length; at += entryLength(words, at)) {
      const slot = this.slotFor(words, at);
      if (this.slots[slot] >= 0) {
        this.repeats.join(this.entries.words[this.slots[slot]], words[at]);
        continue;
      }
      this.slots[slot] = this.entries.length;
      this.entries.append(words, at, entryLength(words, at));
      if (++this.count * 3 > this.slots.length) this.grow();
    }
  }

  /** The slot that holds this key, or the empty one where it belongs. */
  private slotFor(words: Int32Array, at: number): number {
    const { slots } = this;
    const mask = slots.length - 1;
    let slot = hashEntry(words, at) & mask;
    while (slots[slot] >= 0 && !haveSameKey(words, at, this.entries.words, slots[slot])) slot = (slot + 1) & mask;
    return slot;
  }

  private grow(): void {
    this.slots = new Int32Array(this.slots.length * 2).fill(-1);
    const { words, length } = this.entries;
    for (let at = 0; at < length; at += entryLength(words, at)) this.slots[this.slotFor(words, at)] = at;
  }
}

/** A growing list of 32-bit words. */
class WordBuffer {
  words = new Int32Array(16);
  length = 0;

  /** Makes room for `count` more words, and returns the array to write them in. */
  reserve(count: number): Int32Array {
    if (this.length + count > this.words.length) {
      const larger = new Int32Array(Math.ceil((this.length + count) * 1.5));
      larger.set(this.words);
      this.words = larger;
    }
    return this.words;
  }

  /** A loop, because keys are a few words long and `set` costs more than that to call. */
  append(from: Int32Array, start: number, count: number): void {
    const words = this.reserve(count);
    for (let index = 0, at = this.length; index < count; index++) words[at++] = from[start + index];
    this.length += count;
  }
}
