import type { ColumnBatch, Storage } from '../../core/batch.js';
import { MB } from '../../core/limits.js';
import type { Scratch, ScratchFile } from '../../core/ports/bytes.js';
import { ByteBuffer } from '../../parquet/byte-buffer.js';
import { cutVector, type Slice } from '../../parquet/slices.js';
import { RowPool, type SortedRows } from './row-pool.js';
import { appendSegment, decodeSegment, SEGMENT_HEADER_BYTES, segmentHeader } from './segment.js';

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
  private readonly decoded = new ByteBuffer();
  private file: ScratchFile | undefined;
  private rest: SortedRows | undefined;

  constructor(
    private readonly storages: Storage[],
    private readonly scratch: Scratch,
    private readonly poolBytes: number,
  ) {
    this.pool = new RowPool(storages);
  }

  get scratchBytes(): number {
    return this.file?.size ?? 0;
  }

  async add(batch: ColumnBatch, slice: Slice, partitions: Int32Array, partitionCount: number): Promise<void> {
    this.pool.add(batch, slice, partitions);
    if (this.pool.memoryBytes >= this.poolBytes) await this.spill(partitionCount);
  }

  /** Must be called for each partition in ascending order, after the last `add`. */
  async *read(partition: number, partitionCount: number): AsyncIterable<ColumnBatch> {
    for (const run of this.runs) {
      while (await this.startsWith(run, partition))
        yield decodeSegment(await this.takeSegment(run), this.storages, this.decoded);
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
    return this.file.read(start, run.position, this.transit.bytes);
  }
}

function* segmentsOf({ from, to }: Slice): Iterable<Slice> {
  for (let at = from; at < to; at += SEGMENT_ROWS) yield { from: at, to: Math.min(to, at + SEGMENT_ROWS) };
}
