// A segment is rows of one partition as bytes in scratch. Only the process that wrote it reads it, so it has no format
// version. It should be smaller than the rows were as CSV, even when it has one row of 2,000 columns.
//
// After the header comes a bit for each column, set if it has nulls. Then each column has its flags if so, its packed
// slots or ranges, and its text.
import { SLOT_BYTES, type BytesVector, type ColumnBatch, type Storage, type Vector } from '../../core/batch.js';
import { hasNulls, loadFlags } from '../../core/kernel-cells.js';
import { kernels, type Address } from '../../core/kernels.js';
import { bytesAt, copyIn, inWorkspace, reserve, reserveFilled, wordsAt } from '../../core/workspace.js';
import { viewOf, wordsOf, type ByteBuffer } from '../../parquet/byte-buffer.js';
import type { Slice } from '../../parquet/slices.js';
import { fixedVectorOver, slotsOf } from '../../parquet/slots.js';
import { compressedRoom, PageCompressor } from '../../parquet/write/compressor.js';
import { uncompressSnappy } from '../../parquet/snappy.js';

export interface SegmentHeader {
  partition: number;
  byteLength: number;
  rowCount: number;
}

export const SEGMENT_HEADER_BYTES = 12;

/** As kernels/core/packing.ts numbers them. */
const KINDS = { boolean: 0, int32: 1, int64: 2, float32: 3, float64: 4, int128: 5 };

/** Short values gain too little from Snappy to be worth its time. */
const LONG_TEXT_BYTES = 16;
const MIN_COMPRESSED_BYTES = 1024;

export function segmentHeader(bytes: Uint8Array): SegmentHeader {
  const view = viewOf(bytes);
  return { partition: view.getInt32(0, true), byteLength: view.getInt32(4, true), rowCount: view.getInt32(8, true) };
}

/** The slice must have rows, and its text must lie in their order, as a pool's does. */
export function appendSegment(out: ByteBuffer, partition: number, { columns }: ColumnBatch, slice: Slice): void {
  const start = out.length;
  out.appendRepeated(0, SEGMENT_HEADER_BYTES + Math.ceil(columns.length / 8));
  columns.forEach((vector, index) => {
    const isNullable = inWorkspace(() => appendColumn(out, vector, slice));
    if (isNullable) out.bytes[start + SEGMENT_HEADER_BYTES + (index >> 3)] |= 1 << (index & 7);
  });
  const header = viewOf(out.bytes.subarray(start));
  [partition, out.length - start, slice.to - slice.from].forEach((word, at) => header.setInt32(4 * at, word, true));
}

/** Returns whether the slice has nulls. */
function appendColumn(out: ByteBuffer, vector: Vector, { from, to }: Slice): boolean {
  const count = to - from;
  const isNullable = vector.valid !== undefined && hasNulls(vector.valid.subarray(from, to));
  const flags = loadFlags(vector.valid, from, to);
  // Room for flags, for the widest slots, and for the headers of their blocks.
  const start = reserve(18 * count + 128);
  let end = isNullable ? kernels.packSlots(flags, KINDS.boolean, reserveFilled(count, 1), count, start) : start;
  if (vector.storage === 'bytes') {
    const [starts, ends] = [copyIn(vector.starts.subarray(from, to)), copyIn(vector.ends.subarray(from, to))];
    out.append(bytesAt(start, kernels.packRanges(starts, ends, flags, count, end)));
    appendText(out, vector.data.subarray(vector.starts[from], vector.ends[to - 1]), count);
    return isNullable;
  }
  const slots = copyIn(slotsOf(vector, from, to));
  end = kernels.packSlots(slots, KINDS[vector.storage], flags, count, end);
  if (vector.storage === 'int128') end = kernels.packSlots(slots + 8, KINDS.int128, flags, count, end);
  out.append(bytesAt(start, end));
  return isNullable;
}

function isCompressed(textBytes: number, rowCount: number): boolean {
  return textBytes >= Math.max(MIN_COMPRESSED_BYTES, LONG_TEXT_BYTES * rowCount);
}

/** As it is, or as a Snappy stream after its length. */
function appendText(out: ByteBuffer, text: Uint8Array, rowCount: number): void {
  if (!isCompressed(text.length, rowCount)) return out.append(text);
  const start = copyIn(text);
  const stream = reserve(4 + compressedRoom(text.length));
  const end = new PageCompressor().compress(undefined, { start, end: start + text.length }, stream + 4);
  wordsAt(stream, 1)[0] = end - stream - 4;
  out.append(bytesAt(stream, end));
}

/** The batch lies in `segment` and in `room`, which is emptied first. */
export function decodeSegment(segment: Uint8Array, storages: Storage[], room: ByteBuffer): ColumnBatch {
  const { rowCount } = segmentHeader(segment);
  room.length = 0;
  // For flags, slots or two offsets, and padding. With that much, `room` never moves.
  room.reserve(storages.reduce((sum, storage) => sum + (storage === 'int128' ? 17 : 9) * rowCount + 24, 0));
  return inWorkspace(() => {
    const reader = new ColumnReader(segment, rowCount, storages.length, room);
    return { rowCount, columns: storages.map((storage, index) => reader.read(storage, index)) };
  });
}

/** Reads a segment's columns in turn, within one `inWorkspace`. */
class ColumnReader {
  private readonly origin: Address;
  private readonly ones: Address;
  private readonly flags: Address;
  private readonly slots: Address;
  private readonly ends: Address;
  private at: Address;

  constructor(
    private readonly segment: Uint8Array,
    private readonly rowCount: number,
    columnCount: number,
    private readonly room: ByteBuffer,
  ) {
    this.origin = copyIn(segment);
    this.ones = reserveFilled(rowCount, 1);
    this.flags = reserve(rowCount);
    this.slots = reserve(SLOT_BYTES.int128 * rowCount);
    this.ends = reserve(4 * rowCount);
    this.at = this.origin + SEGMENT_HEADER_BYTES + Math.ceil(columnCount / 8);
  }

  read(storage: Storage, index: number): Vector {
    const { rowCount, slots } = this;
    const isNullable = (this.segment[SEGMENT_HEADER_BYTES + (index >> 3)] & (1 << (index & 7))) !== 0;
    if (isNullable) this.at = kernels.unpackSlots(this.at, KINDS.boolean, this.ones, rowCount, this.flags);
    const flags = isNullable ? this.flags : this.ones;
    const valid = isNullable ? this.keep(flags, rowCount) : undefined;
    if (storage === 'bytes') return this.readText(flags, valid);
    this.at = kernels.unpackSlots(this.at, KINDS[storage], flags, rowCount, slots);
    if (storage === 'int128') this.at = kernels.unpackSlots(this.at, KINDS.int128, flags, rowCount, slots + 8);
    return fixedVectorOver(storage, this.keep(slots, SLOT_BYTES[storage] * rowCount), valid);
  }

  private readText(flags: Address, valid: Uint8Array | undefined): BytesVector {
    const { rowCount, segment } = this;
    const from = kernels.unpackRanges(this.at, flags, rowCount, this.slots, this.ends) - this.origin;
    const [starts, ends] = [wordsOf(this.keep(this.slots, 4 * rowCount)), wordsOf(this.keep(this.ends, 4 * rowCount))];
    const size = ends[rowCount - 1];
    const isPlain = !isCompressed(size, rowCount);
    const to = from + (isPlain ? size : 4 + viewOf(segment).getInt32(from, true));
    this.at = this.origin + to;
    const data = isPlain ? segment.subarray(from, to) : uncompressSnappy(segment.subarray(from + 4, to), size);
    return { storage: 'bytes', valid, data, starts, ends };
  }

  /** A copy in `room`, aligned for any slot. */
  private keep(from: Address, size: number): Uint8Array {
    const { room } = this;
    const copy = room.bytes.subarray(room.length, room.length + size);
    copy.set(bytesAt(from, from + size));
    room.length += (size + 7) & ~7;
    return copy;
  }
}
