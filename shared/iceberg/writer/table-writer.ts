import { storageOf, type ColumnBatch } from '../../core/batch.js';
import type { Value } from '../../core/column-type.js';
import type { DataFile } from '../../core/data-file.js';
import { BadFileError } from '../../core/errors.js';
import type { Layout } from '../../core/layout.js';
import { limitSetting, MB } from '../../core/limits.js';
import type { Scratch, ByteSink } from '../../core/ports/bytes.js';
import { ParquetFileWriter } from '../../parquet/write/file-writer.js';
import { slicesOf, type Slice } from '../../parquet/slices.js';
import { packStats } from '../data-file-json.js';
import { PartitionBuffer } from './partition-buffer.js';
import { Partitioner } from './partitioner.js';

interface TableWriterOptions {
  openFile: OpenFile;
  scratch: Scratch;
  maxPartitions: number;
  targetFileBytes?: number;
  /** How much of the rows that wait for their partition's turn is held in memory. The rest goes to scratch. */
  bufferBytes?: number;
  /** Once the rows in scratch take this much, they are written out, and later rows go to further files. */
  scratchBytes?: number;
}

export const TARGET_FILE_BYTES = 128 * MB;
const BUFFER_BYTES = 16 * MB;
/** Of Lambda's 10 GB, this leaves 7 for the keys of `unique` columns, or for a copy of an archive. */
export const SCRATCH_BYTES = 3 * 1024 * MB;

/**
 * Writes batches as data files, one per partition until it reaches the target size. Rows go straight to a file for as
 * long as all are in one partition. From then on they are buffered, until the end or until scratch is full, and then written
 * one partition after another, so a single file is being encoded at any time. After a failure, call `abort`.
 */
export class TableWriter {
  private readonly partitioner: Partitioner;
  private readonly files: DataFiles;
  private buffer: PartitionBuffer | undefined;

  constructor(
    private readonly layout: Layout,
    private readonly options: TableWriterOptions,
  ) {
    this.partitioner = new Partitioner(layout);
    this.files = new DataFiles(layout, options.openFile, options.targetFileBytes ?? TARGET_FILE_BYTES);
  }

  /** The batch has the layout's fields, in order. */
  async write(batch: ColumnBatch): Promise<void> {
    const { partitions } = this.partitioner;
    for (const slice of slicesOf(batch)) {
      const assigned = this.partitioner.assign(batch, slice);
      if (partitions.length > this.options.maxPartitions) throw this.tooManyPartitions();
      if (partitions.length === 1) await this.files.write(partitions[0], batch, slice);
      else await (this.buffer ??= this.createBuffer()).add(batch, slice, assigned, partitions.length);
      if (this.buffer && this.buffer.scratchBytes >= (this.options.scratchBytes ?? SCRATCH_BYTES)) await this.empty();
    }
  }

  async close(): Promise<DataFile[]> {
    await this.empty();
    return this.files.close();
  }

  /** Never throws. Files that were already closed stay, unreferenced, for the garbage collector. */
  async abort(): Promise<void> {
    await Promise.allSettled([this.files.abort(), this.discardBuffer()]);
  }

  private async empty(): Promise<void> {
    const { buffer } = this;
    if (!buffer) return;
    const { partitions } = this.partitioner;
    // Partition 0 comes first, so its buffered rows go on in the file that is still open.
    for (const [number, partition] of partitions.entries()) {
      for await (const batch of buffer.read(number, partitions.length)) {
        for (const slice of slicesOf(batch)) await this.files.write(partition, batch, slice);
      }
      await this.files.endFile();
    }
    await this.discardBuffer();
  }

  private createBuffer(): PartitionBuffer {
    const storages = this.layout.fields.map(({ type }) => storageOf(type));
    return new PartitionBuffer(storages, this.options.scratch, this.options.bufferBytes ?? BUFFER_BYTES);
  }

  private async discardBuffer(): Promise<void> {
    const { buffer } = this;
    this.buffer = undefined;
    await buffer?.discard();
  }

  private tooManyPartitions(): BadFileError {
    const names = this.layout.partitionFields.map(({ name }) => name).join(', ');
    return new BadFileError(
      'too_many_partitions',
      `The file's rows fall in more than ${this.options.maxPartitions} partitions of ${names}. Make write.partition_by ` +
        `coarser in the contract, split the file, or raise ${limitSetting('maxPartitions')}.`,
    );
  }
}

export type OpenFile = () => { location: string; sink: ByteSink };

interface OpenDataFile {
  location: string;
  partition: Value[];
  writer: ParquetFileWriter;
}

/** Closing a small file is all waiting, so several are closed at once. A large one holds too much memory for that. */
const MAX_CLOSING_FILES = 8;
const SMALL_FILE_BYTES = 2 * MB;
const NEARLY = 0.9;

/** Writes data files one after another, and starts a new one when the current one reaches the target size. */
class DataFiles {
  private current: OpenDataFile | undefined;
  private readonly finished: DataFile[] = [];
  private started = 0;
  private readonly failedDictionaries = new Set<number>();
  /** These never reject: a failure is kept, and thrown by the next call that can. */
  private readonly closing = new Set<Promise<void>>();
  private failure: { error: unknown } | undefined;

  constructor(
    private readonly layout: Layout,
    private readonly openFile: OpenFile,
    private readonly targetBytes: number,
  ) {}

  /** Call `endFile` before going on to another partition. */
  async write(partition: Value[], batch: ColumnBatch, slice: Slice): Promise<void> {
    this.throwFailure();
    const { writer } = (this.current ??= this.open(partition));
    await writer.writeSlice(batch, slice);
    if (writer.estimatedBytes < this.targetBytes) return;
    // Only encoding tells the true size, and a file that falls well short of the target goes on.
    await writer.endRowGroup();
    if (writer.estimatedBytes >= this.targetBytes * NEARLY) await this.endFile();
  }

  async endFile(): Promise<void> {
    const file = this.current;
    if (!file) return;
    this.current = undefined;
    const isSmall = file.writer.estimatedBytes < SMALL_FILE_BYTES;
    const closed: Promise<void> = this.closeFile(file, this.started++).then(() => void this.closing.delete(closed));
    this.closing.add(closed);
    if (!isSmall) await closed;
    else if (this.closing.size >= MAX_CLOSING_FILES) await Promise.race(this.closing);
    this.throwFailure();
  }

  /** In the order that they were written. */
  async close(): Promise<DataFile[]> {
    await this.endFile();
    await Promise.all(this.closing);
    this.throwFailure();
    return this.finished;
  }

  async abort(): Promise<void> {
    const file = this.current;
    this.current = undefined;
    await Promise.all([file?.writer.abort(), ...this.closing]);
  }

  private open(partition: Value[]): OpenDataFile {
    const { location, sink } = this.openFile();
    const writer = new ParquetFileWriter(this.layout.fields, sink, { failedDictionaries: this.failedDictionaries });
    return { location, partition, writer };
  }

  private async closeFile({ location, partition, writer }: OpenDataFile, position: number): Promise<void> {
    try {
      const { columns, ...stats } = await writer.close();
      this.finished[position] = {
        ...stats,
        columns: packStats(columns),
        location,
        specId: this.layout.specId,
        partition,
      };
    } catch (error) {
      this.failure ??= { error };
      await writer.abort();
    }
  }

  private throwFailure(): void {
    if (this.failure) throw this.failure.error;
  }
}
