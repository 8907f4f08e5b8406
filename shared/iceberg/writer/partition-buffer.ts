import type { ColumnBatch, Storage, BytesVector, Vector } from '../../core/batch.js';
import { MB } from '../../core/limits.js';
import type { Scratch, ScratchFile } from '../../core/ports/bytes.js';
import { ByteBuffer, alignTo8, viewOf, wordsOf } from '../../parquet/byte-buffer.js';
import { cutVector, type Slice } from '../../parquet/slices.js';
import { fixedVectorOver, SLOT_BYTES, slotsOf } from '../../parquet/slots.js';
import { RowPool, type SortedRows } from './row-pool.js';

/** One sorted run of the external sort: a full pool in the scratch file, as segments in order of partition. */
interface Run {
  /** Where the bytes that follow `ahead` start. */
  position: number;
  end: number;
  ahead: Uint8Array;
}

const SEGMENT_ROWS = 16 * 1024;
const SCRATCH_WRITE_BYTES = MB;
/** Shared by all runs. */
const READ_AHEAD_BYTES = 8 * MB;
const MAX_READ_AHEAD_BYTES = 32 * 1024;
const NOTHING = new Uint8Array(0);

/**
 * Takes rows of any partitions and gives them back a partition at a time, in their order: an external sort. Whenever
 * the pool is full it is written to scratch as a run, and at the end all runs are read forwards side by side.
 */
export class PartitionBuffer {
  private readonly pool: RowPool;
  private readonly runs: Run[] = [];
  /** Gathers segments for writing, and later holds the one that was read last. */
  private readonly transit = new ByteBuffer();
  private file: ScratchFile | undefined;
  private rest: SortedRows | undefined;

  constructor(
    private readonly storages: Storage[],
    private readonly scratch: Scratch,
    private readonly poolBytes: number,
  ) {
    this.pool = new RowPool(storages);
  }

  async add(batch: ColumnBatch, slice: Slice, partitions: Int32Array, partitionCount: number): Promise<void> {
    this.pool.add(batch, slice, partitions);
    if (this.pool.memoryBytes >= this.poolBytes) await this.spill(partitionCount);
  }

  /** Must be called for each partition in ascending order, after the last `add`. */
  async *read(partition: number, partitionCount: number): AsyncIterable<ColumnBatch> {
    for (const run of this.runs) {
      while (await this.startsWith(run, partition)) yield decodeSegment(await this.takeSegment(run), this.storages);
    }
    this.rest ??= this.pool.drain(partitionCount);
    const slice = this.rest.slices[partition];
    yield {
      rowCount: slice.to - slice.from,
      columns: this.rest.batch.columns.map((vector) => cutVector(vector, slice)),
    };
  }

  async discard(): Promise<void> {
    await this.file?.discard();
  }

  private async spill(partitionCount: number): Promise<void> {
    const file = (this.file ??= await this.scratch.create());
    const position = file.size;
    const { batch, slices } = this.pool.drain(partitionCount);
    for (const [partition, rows] of slices.entries()) {
      for (const slice of segmentsOf(rows)) {
        appendSegment(this.transit, partition, batch, slice);
        if (this.transit.length >= SCRATCH_WRITE_BYTES) await this.flush(file);
      }
    }
    await this.flush(file);
    this.runs.push({ position, end: file.size, ahead: NOTHING });
  }

  private async flush(file: ScratchFile): Promise<void> {
    if (this.transit.length > 0) await file.append(this.transit.contents());
    this.transit.length = 0;
  }

  private async startsWith(run: Run, partition: number): Promise<boolean> {
    if (run.ahead.length === 0 && run.position === run.end) return false;
    if (run.ahead.length < SEGMENT_HEADER_BYTES) run.ahead = (await this.readOn(run, SEGMENT_HEADER_BYTES)).slice();
    return segmentHeader(run.ahead).partition === partition;
  }

  /** Valid until the next is taken. */
  private async takeSegment(run: Run): Promise<Uint8Array> {
    const { byteLength } = segmentHeader(run.ahead);
    const { ahead } = run;
    const bytes = ahead.length >= byteLength ? ahead : await this.readOn(run, byteLength);
    run.ahead = bytes === ahead ? bytes.subarray(byteLength) : bytes.slice(byteLength);
    return bytes.subarray(0, byteLength);
  }

  /**
   * At least `needed` bytes from the start of `ahead`, which is read again: that is simpler than joining the two. The
   * result is valid until the next read.
   */
  private async readOn(run: Run, needed: number): Promise<Uint8Array> {
    if (!this.file) return NOTHING;
    const start = run.position - run.ahead.length;
    const share = Math.min(MAX_READ_AHEAD_BYTES, Math.floor(READ_AHEAD_BYTES / this.runs.length));
    run.position = Math.min(run.end, start + needed + Math.max(SEGMENT_HEADER_BYTES, share));
    this.transit.reserve(run.position - start);
    const bytes = await this.file.read(start, run.position, this.transit.bytes);
    const { buffer, byteOffset, length } = bytes;
    return byteOffset % 8 === 0 ? new Uint8Array(buffer, byteOffset, length) : new Uint8Array(bytes);
  }
}

function* segmentsOf({ from, to }: Slice): Iterable<Slice> {
  for (let at = from; at < to; at += SEGMENT_ROWS) yield { from: at, to: Math.min(to, at + SEGMENT_ROWS) };
}

// A segment is rows of one partition as bytes. Only the process that wrote it reads it, so it has no format version.
// After the header, each column has two words (whether it has nulls; the size of its text), then its arrays. Every
// part starts at a multiple of 8, so reading copies nothing.

const SEGMENT_HEADER_BYTES = 16;
const COLUMN_HEADER_BYTES = 8;

function segmentHeader(bytes: Uint8Array): { partition: number; byteLength: number; rowCount: number } {
  const [partition, byteLength, rowCount] = wordsOf(bytes.subarray(0, SEGMENT_HEADER_BYTES));
  return { partition, byteLength, rowCount };
}

/** The slice must have rows, and its text must lie in their order, as a pool's does. */
function appendSegment(out: ByteBuffer, partition: number, batch: ColumnBatch, slice: Slice): void {
  const start = claim(out, SEGMENT_HEADER_BYTES);
  for (const vector of batch.columns) appendColumn(out, vector, slice);
  out.words.set([partition, out.length - start, slice.to - slice.from], start / 4);
}

function decodeSegment(segment: Uint8Array, storages: Storage[]): ColumnBatch {
  const { rowCount } = segmentHeader(segment);
  const view = viewOf(segment);
  let at = SEGMENT_HEADER_BYTES;
  const next = (size: number): Uint8Array => {
    const start = at;
    at += alignTo8(size);
    return segment.subarray(start, start + size);
  };
  const columns = storages.map((storage): Vector => {
    const hasNulls = view.getInt32(at, true) === 1;
    const textBytes = view.getInt32(at + 4, true);
    at += COLUMN_HEADER_BYTES;
    const valid = hasNulls ? next(rowCount) : undefined;
    if (storage !== 'bytes') return fixedVectorOver(storage, next(rowCount * SLOT_BYTES[storage]), valid);
    const starts = wordsOf(next(rowCount * 4));
    const ends = wordsOf(next(rowCount * 4));
    return { storage, valid, data: next(textBytes), starts, ends };
  });
  return { rowCount, columns };
}

function appendColumn(out: ByteBuffer, vector: Vector, slice: Slice): void {
  const { from, to } = slice;
  const textBytes = vector.storage === 'bytes' ? vector.ends[to - 1] - vector.starts[from] : 0;
  const header = claim(out, COLUMN_HEADER_BYTES) / 4;
  out.words[header] = vector.valid ? 1 : 0;
  out.words[header + 1] = textBytes;
  if (vector.valid) appendPadded(out, vector.valid.subarray(from, to));
  if (vector.storage === 'bytes') appendText(out, vector, slice);
  else appendPadded(out, slotsOf(vector, from, to));
}

function appendText(out: ByteBuffer, { data, starts, ends }: BytesVector, { from, to }: Slice): void {
  const startsAt = claim(out, (to - from) * 4) / 4 - from;
  const endsAt = claim(out, (to - from) * 4) / 4 - from;
  const { words } = out;
  const base = starts[from];
  for (let row = from; row < to; row++) {
    words[startsAt + row] = starts[row] - base;
    words[endsAt + row] = ends[row] - base;
  }
  appendPadded(out, data.subarray(base, ends[to - 1]));
}

function appendPadded(out: ByteBuffer, bytes: Uint8Array): void {
  const at = claim(out, bytes.length);
  out.bytes.set(bytes, at);
}

/** Returns where the new room starts. */
function claim(out: ByteBuffer, size: number): number {
  const at = out.length;
  out.reserve(alignTo8(size));
  out.length += alignTo8(size);
  return at;
}
