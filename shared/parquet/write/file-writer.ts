import { storageOf, type BytesVector, type ColumnBatch, type Vector } from '../../core/batch.js';
import { isNestedType, type Field } from '../../core/column-type.js';
import type { ColumnStats, FileStats } from '../../core/data-file.js';
import { MB } from '../../core/limits.js';
import type { ByteSink } from '../../core/ports/bytes.js';
import { inWorkspace } from '../../core/workspace.js';
import { ByteBuffer } from '../byte-buffer.js';
import { slicesOf, type Slice } from '../slices.js';
import { Chunk, columnOf, type Column } from './chunk.js';
import { describeChunk, describeRowGroup, encodeFooter, type ColumnChunk, type RowGroup } from './footer.js';
import { pieceOf } from './piece.js';
import { Shredder } from './shredder.js';
import { columnStatsOf, emptySummary, mergeSummaries, type Summary } from './statistics.js';

export interface WriterOptions {
  /** A row group ends once it holds this much memory, which is about its size before any encoding. */
  rowGroupBytes?: number;
  /** A page ends once its values take this much, before compression. */
  pageBytes?: number;
  /** The ids of fields whose last dictionary did not pay. Files of like data share one set, and give up sooner. */
  failedDictionaries?: Set<number>;
}

const MAGIC = Buffer.from('PAR1');
const ROW_GROUP_BYTES = 32 * MB;
/** With many columns a row group has few rows, too few for dictionaries to pay, unless it may be larger. */
const WIDE_ROW_GROUP_BYTES = 56 * MB;
const WIDE_COLUMNS = 64;
const ROW_GROUP_ROWS = 256 * 1024;
const MAX_PAGE_BYTES = 256 * 1024;
/** Shared by all columns, each of which has a page open in a reader. */
const OPEN_PAGES_BYTES = 8 * MB;
const SINK_WRITE_BYTES = MB;
/** What the objects that describe a piece take. */
const PIECE_BYTES = 256;
const MAX_SPARE_OUTPUTS = 2;

/** Passed from file to file, or a table of many partitions would keep the garbage collector busy with them. */
const spareOutputs: ByteBuffer[] = [];

/** Writes batches as one Parquet file, holding one row group in memory. After a failure, call `abort`. */
export class ParquetFileWriter {
  /** For each field, what takes its values. */
  private readonly takers: (Column | Shredder)[];
  /** The leaves. */
  private readonly columns: Column[];
  private readonly summaries: Summary[];
  private readonly rowGroups: RowGroup[] = [];
  private readonly rowGroupBytes: number;
  private readonly pageBytes: number;
  private readonly failedDictionaries: Set<number>;
  private readonly arena = new Arena();
  private unsent = spareOutputs.pop() ?? new ByteBuffer();
  private offset = MAGIC.length;
  private rowCount = 0;
  private groupRowCount = 0;
  /** The last row group's size in the file, for each byte that it held. */
  private shrinkage = 1;

  constructor(
    private readonly fields: Field[],
    private readonly sink: ByteSink,
    options: WriterOptions = {},
  ) {
    this.takers = fields.map((field) => (isNestedType(field.type) ? new Shredder(field) : columnOf(field)));
    this.columns = this.takers.flatMap((taker) => (taker instanceof Shredder ? taker.columns : taker));
    const width = this.columns.length;
    this.pageBytes = options.pageBytes ?? Math.min(MAX_PAGE_BYTES, OPEN_PAGES_BYTES / width);
    this.rowGroupBytes = options.rowGroupBytes ?? (width < WIDE_COLUMNS ? ROW_GROUP_BYTES : WIDE_ROW_GROUP_BYTES);
    this.failedDictionaries = options.failedDictionaries ?? new Set();
    this.summaries = this.columns.map(emptySummary);
    this.unsent.append(MAGIC);
  }

  /** About the size that the file would have if it were closed now. Until a row group has ended, it errs high. */
  get estimatedBytes(): number {
    return this.offset + this.arena.size * this.shrinkage;
  }

  async write(batch: ColumnBatch): Promise<void> {
    for (const slice of slicesOf(batch)) await this.writeSlice(batch, slice);
  }

  /** For a caller that has already cut the batch with `slicesOf`. */
  async writeSlice(batch: ColumnBatch, slice: Slice): Promise<void> {
    const { fields, columns, arena } = this;
    if (batch.columns.length !== fields.length) {
      throw new Error(`Expected a batch of ${fields.length} columns, but got ${batch.columns.length}`);
    }
    // One workspace for all columns, which then share a copy of the text.
    inWorkspace(() => batch.columns.forEach((vector, index) => this.append(index, vector, slice)));
    this.groupRowCount += slice.to - slice.from;
    const memory = arena.size + columns.length * columns[0].pieces.length * PIECE_BYTES;
    if (this.groupRowCount >= ROW_GROUP_ROWS || memory >= this.rowGroupBytes) await this.endRowGroup();
  }

  /** Ends the open row group, if it has rows. `estimatedBytes` is then exact but for the footer. */
  async endRowGroup(): Promise<void> {
    if (this.groupRowCount === 0) return;
    const start = this.offset;
    const chunks: ColumnChunk[] = [];
    for (const [index, column] of this.columns.entries()) {
      const chunk = new Chunk(column, this.pageBytes, this.failedDictionaries);
      const chunkStart = this.offset;
      for (const bytes of chunk.encode()) {
        this.emit(bytes);
        if (this.unsent.length >= SINK_WRITE_BYTES) await this.send();
      }
      chunks.push(describeChunk(chunk, chunkStart));
      this.summaries[index] = mergeSummaries(this.summaries[index], chunk.summary);
    }
    this.rowGroups.push(describeRowGroup(chunks, this.groupRowCount));
    this.shrinkage = (this.offset - start) / Math.max(1, this.arena.size);
    this.rowCount += this.groupRowCount;
    this.dropRows();
  }

  async close(): Promise<FileStats> {
    await this.endRowGroup();
    this.emit(encodeFooter(this.fields, this.rowGroups));
    this.emit(MAGIC);
    await this.send();
    if (spareOutputs.length < MAX_SPARE_OUTPUTS && this.unsent.bytes.length <= 4 * SINK_WRITE_BYTES)
      spareOutputs.push(this.unsent);
    this.unsent = new ByteBuffer();
    await this.sink.close();
    return {
      rowCount: this.rowCount,
      bytes: this.offset,
      splitOffsets: this.rowGroups.map((group) => Number(group.file_offset)),
      columns: this.columnStats(),
    };
  }

  /** The arena is left to the garbage collector, since a write that is still under way may be reading it. */
  async abort(): Promise<void> {
    await this.sink.abort();
  }

  private columnStats(): ColumnStats[] {
    const { rowCount, summaries } = this;
    const leaves = this.columns.map(({ field }, index) => {
      const stats = columnStatsOf(field, summaries[index]);
      if (summaries[index].entryCount !== rowCount) stats.valueCount = summaries[index].entryCount;
      return stats;
    });
    return [
      ...leaves,
      ...this.takers.flatMap((taker) => (taker instanceof Shredder ? taker.groupStats(rowCount) : [])),
    ];
  }

  private append(index: number, vector: Vector, slice: Slice): void {
    const { name, type, required } = this.fields[index];
    const taker = this.takers[index];
    if (vector.storage !== storageOf(type))
      throw new Error(`Column ${name} is ${type.kind}, but got ${vector.storage}`);
    if (taker instanceof Shredder) return taker.append(vector as BytesVector, slice, this.arena.keep);
    const piece = pieceOf(taker.valueSize, vector, slice, this.arena.keep);
    if (piece.valid && required) throw new Error(`Column ${name} is required, but got a null`);
    taker.pieces.push(piece);
  }

  private dropRows(): void {
    for (const column of this.columns) column.pieces = [];
    this.arena.clear();
    this.groupRowCount = 0;
  }

  /** Gathers pages into few writes: a small file is a single one. */
  private emit(bytes: Uint8Array): void {
    this.unsent.append(bytes);
    this.offset += bytes.length;
  }

  private async send(): Promise<void> {
    await this.sink.write(this.unsent.contents());
    this.unsent.length = 0;
  }
}

const BLOCK_BYTES = 4 * MB;
const MAX_SPARE_BLOCKS = 16;

/** Reused by all writers, because the garbage collector would not free a row group's memory before the next one's. */
const spareBlocks: Uint8Array[] = [];

/** Holds copies of byte strings, and frees them all at once. */
export class Arena {
  size = 0;
  private readonly blocks: Uint8Array[] = [];
  private free: Uint8Array = new Uint8Array(0);

  /** The copy is valid until `clear`. */
  readonly keep = (bytes: Uint8Array): Uint8Array => {
    this.size += bytes.length;
    if (bytes.length > BLOCK_BYTES) return new Uint8Array(bytes);
    if (bytes.length > this.free.length)
      this.blocks.push((this.free = spareBlocks.pop() ?? new Uint8Array(BLOCK_BYTES)));
    const copy = this.free.subarray(0, bytes.length);
    copy.set(bytes);
    this.free = this.free.subarray(bytes.length);
    return copy;
  };

  clear(): void {
    spareBlocks.push(...this.blocks.splice(0).slice(0, MAX_SPARE_BLOCKS - spareBlocks.length));
    this.free = new Uint8Array(0);
    this.size = 0;
  }
}
