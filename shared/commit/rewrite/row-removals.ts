import type { Field } from '../../core/column-type.js';
import type { DataFile } from '../../core/data-file.js';
import { RowMask } from '../../core/row-mask.js';
import type { Predicate } from '../../iceberg/predicate.js';
import { readStoredBatches, type StoredBatch } from '../../table/read/lake-file.js';
import type { TableTransaction } from '../../table/transaction.js';

/** A file that loses some of its rows. */
export interface Loss {
  file: DataFile;
  /** With those that its delete file had removed before. */
  rows: RowMask;
  /** Of the first change that takes one of them. */
  turn: number;
}

/** Gathers the rows that a transaction removes, by file, so that each file is written once however many changes touch it. */
export class RowRemovals {
  /** By location. */
  readonly losses = new Map<string, Loss>();
  /** The files that go whole, unread. */
  readonly dropped: DataFile[] = [];
  private readonly deleted = new Map<string, RowMask>();

  constructor(private readonly tx: TableTransaction) {}

  /** Reads files for a search. Only rows that were read here can be removed, and the caller must skip the deleted ones. */
  async *search(files: DataFile[], fields: Field[], skipUnless?: Predicate): AsyncIterable<StoredBatch> {
    for await (const batch of readStoredBatches(this.tx.ctx, files, fields, skipUnless)) {
      await this.tx.heartbeat();
      if (batch.deleted) this.deleted.set(batch.file.location, batch.deleted);
      yield batch;
    }
  }

  remove(file: DataFile, row: number, turn: number): void {
    const { location, rowCount } = file;
    let loss = this.losses.get(location);
    if (!loss)
      this.losses.set(location, (loss = { file, rows: this.deleted.get(location) ?? new RowMask(rowCount), turn }));
    loss.rows.add(row);
    loss.turn = Math.min(loss.turn, turn);
  }

  /** These files as they are stored, with all the rows that are gone as `deleted`. One with deletes must have lost a row. */
  async *remains(files: DataFile[], fields: Field[]): AsyncIterable<StoredBatch> {
    const bare = files.map((file) => ({ ...file, deletes: undefined }));
    for await (const batch of readStoredBatches(this.tx.ctx, bare, fields)) {
      yield { ...batch, deleted: this.losses.get(batch.file.location)?.rows };
    }
  }
}
