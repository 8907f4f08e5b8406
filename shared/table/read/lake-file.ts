// Reads a table's Parquet files. Every reader gets its rows here, and so honours a file's deletes.
import type { ColumnBatch } from '../../core/batch.js';
import type { Field } from '../../core/column-type.js';
import { mapConcurrent } from '../../core/concurrent.js';
import { DELETE_POSITION, type DataFile, type DeleteFile } from '../../core/data-file.js';
import { addressOf } from '../../core/location.js';
import type { RandomAccess } from '../../core/ports/bytes.js';
import { RowMask } from '../../core/row-mask.js';
import { takeRows, valueAt } from '../../core/vectors.js';
import { ALWAYS, type Predicate } from '../../iceberg/predicate.js';
import { mightMatchStats } from '../../iceberg/pruning.js';
import { typesOf } from '../../iceberg/schema.js';
import type { Context } from '../../ledger/context.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { readDataFile } from '../../parquet/read/file-reader.js';
import { SMALL_FILE_BYTES } from '../../parquet/read/ranges.js';

/** Consecutive rows of a file as it stores them, the deleted ones too. */
export interface StoredBatch extends ColumnBatch {
  file: DataFile;
  /** The position of its first row in the file. */
  first: number;
  /** The rows of the whole file that its delete file removes. */
  deleted: RowMask | undefined;
}

/** A data file by byte range. Manifests give its size, so no request is spent on that. */
export function lakeFile(ctx: Context, { location, bytes }: Pick<DataFile, 'location' | 'bytes'>): RandomAccess {
  const address = addressOf(location);
  return {
    size: bytes,
    read: async (start, end) => (start < end ? ctx.objects.get(address, { start, end }) : new Uint8Array()),
  };
}

/**
 * The rows of some files in order, as `fields`, without the deleted ones. With `skipUnless`, row groups in which no row
 * can pass are left out; the rows of the others all come, so a caller that rewrites the files must not give one.
 */
export async function* readFilesBatches(
  ctx: Context,
  files: DataFile[],
  fields: Field[],
  skipUnless: Predicate = ALWAYS,
): AsyncIterable<ColumnBatch> {
  for await (const stored of readStoredBatches(ctx, files, fields, skipUnless)) {
    const batch = withoutRows(stored, stored.deleted);
    if (batch.rowCount > 0) yield batch;
  }
}

/** The same for one file. */
export function readFileBatches(
  ctx: Context,
  file: DataFile,
  fields: Field[],
  skipUnless: Predicate = ALWAYS,
): AsyncIterable<ColumnBatch> {
  return readFilesBatches(ctx, [file], fields, skipUnless);
}

/** For a caller that needs the rows' positions. Small files are fetched side by side, since their cost is all in the waiting. */
export async function* readStoredBatches(
  ctx: Context,
  files: DataFile[],
  fields: Field[],
  skipUnless: Predicate = ALWAYS,
): AsyncIterable<StoredBatch> {
  const types = typesOf(fields);
  for (let at = 0; at < files.length; at += REQUEST_CONCURRENCY) {
    const wave = await mapConcurrent(files.slice(at, at + REQUEST_CONCURRENCY), REQUEST_CONCURRENCY, async (file) => ({
      file,
      content: await fetchIfSmall(lakeFile(ctx, file)),
      deleted: file.deletes && (await readDeletes(ctx, file.deletes, file.rowCount)),
    }));
    for (const { file, content, deleted } of wave) {
      let first = 0;
      const batches = readDataFile(content, fields, {
        keepRowGroup(stats, rowCount) {
          const isKept = mightMatchStats(skipUnless, types, stats, rowCount);
          if (!isKept) first += rowCount;
          return isKept;
        },
      });
      for await (const { rowCount, columns } of batches) {
        yield { rowCount, columns, file, first, deleted };
        first += rowCount;
      }
    }
  }
}

export function withoutRows({ rowCount, columns, first }: StoredBatch, rows: RowMask | undefined): ColumnBatch {
  const kept = rows?.others(first, rowCount);
  return kept && kept.length < rowCount ? takeRows({ rowCount, columns }, kept) : { rowCount, columns };
}

/** `rowCount` is that of the data file. */
export async function readDeletes(ctx: Context, deletes: DeleteFile, rowCount: number): Promise<RowMask> {
  const deleted = new RowMask(rowCount);
  for await (const batch of readDataFile(lakeFile(ctx, deletes), [DELETE_POSITION])) {
    for (let row = 0; row < batch.rowCount; row++) {
      const position = Number(valueAt(batch.columns[0], row) ?? -1);
      if (position >= 0 && position < rowCount) deleted.add(position);
    }
  }
  if (deleted.size === deletes.rowCount) return deleted;
  throw new Error(`${deletes.location} deletes ${deleted.size} rows, and its manifest says ${deletes.rowCount}`);
}

async function fetchIfSmall(file: RandomAccess): Promise<RandomAccess> {
  if (file.size > SMALL_FILE_BYTES) return file;
  const bytes = await file.read(0, file.size);
  return { size: file.size, read: (start, end) => Promise.resolve(bytes.subarray(start, end)) };
}
