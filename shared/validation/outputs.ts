import type { ColumnBatch } from '../core/batch.js';
import type { NewColumn } from '../core/layout.js';
import type { ByteSink } from '../core/ports/bytes.js';
import type { RejectedRecord } from './report/rejections.js';
import { RejectsWriter } from './report/rejects-file.js';

/** Where accepted rows go. `lines` holds each row's line in the file. */
export interface RowOutput<T> {
  write(batch: ColumnBatch, lines: Float64Array): Promise<void>;
  close(): Promise<T>;
  abort(): Promise<void>;
}

export interface OutputOpeners<T> {
  /** Batches hold the stored columns, `withAdded` the new ones. Called again, after abort, on a later pass. */
  openOutput(newColumns: NewColumn[]): RowOutput<T>;
  /** Called only once a row is rejected, and again after abort. Takes JSON Lines, and is closed under either verdict. */
  openRejects?(): ByteSink;
  /** Whether all but the first rejected rows are packed into blocks, which only Lakegate reads. */
  packsRejects?: boolean;
}

/** The accepted and the rejected rows of one pass. Each output opens with its first row. */
export class Outputs<T> {
  private rows: RowOutput<T> | undefined;
  private rejects: RejectsWriter | undefined;
  private takesRows = true;
  private takesRejects = true;

  constructor(
    private readonly openers: OutputOpeners<T>,
    /** Turns checked rows into those that are stored. */
    private readonly protect?: (batch: ColumnBatch) => ColumnBatch,
  ) {}

  get hasRows(): boolean {
    return this.rows !== undefined;
  }

  async writeRows(batch: ColumnBatch, lines: Float64Array, newColumns: NewColumn[]): Promise<void> {
    if (!this.takesRows || batch.rowCount === 0) return;
    this.rows ??= this.openers.openOutput(newColumns);
    await this.rows.write(this.protect?.(batch) ?? batch, lines);
  }

  async writeReject(record: RejectedRecord): Promise<void> {
    const { openers } = this;
    if (!this.takesRejects || !openers.openRejects) return;
    this.rejects ??= new RejectsWriter(openers.openRejects(), openers.packsRejects ?? false);
    await this.rejects.write(record.toRow());
  }

  async closeRows(newColumns: NewColumn[]): Promise<T> {
    if (!this.takesRows) throw new Error('A file was accepted after its rows had been dropped');
    this.rows ??= this.openers.openOutput(newColumns);
    return this.rows.close();
  }

  async closeRejects(): Promise<void> {
    await this.rejects?.close();
    this.rejects = undefined;
  }

  /** For a file that is sure to be quarantined: converting the rest of it would be wasted. */
  async abortRows(): Promise<void> {
    const { rows } = this;
    this.rows = undefined;
    this.takesRows = false;
    await rows?.abort();
  }

  async abort(): Promise<void> {
    const { rejects } = this;
    this.rejects = undefined;
    this.takesRejects = false;
    await Promise.allSettled([this.abortRows(), rejects?.abort()]);
  }
}
