import type { ColumnBatch } from '../../core/batch.js';
import type { Field } from '../../core/column-type.js';
import { mapConcurrent } from '../../core/concurrent.js';
import type { DataFile } from '../../core/data-file.js';
import { addressOf } from '../../core/location.js';
import type { RandomAccess } from '../../core/ports/bytes.js';
import { ALWAYS, type Predicate } from '../../iceberg/predicate.js';
import { mightMatchStats } from '../../iceberg/pruning.js';
import { typesOf } from '../../iceberg/schema.js';
import type { Context } from '../../ledger/context.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { readDataFile } from '../../parquet/read/file-reader.js';
import { SMALL_FILE_BYTES } from '../../parquet/read/ranges.js';

type StoredFile = Pick<DataFile, 'location' | 'bytes'>;

/** A data file by byte range. Manifests give its size, so no request is spent on that. */
export function lakeFile(ctx: Context, { location, bytes }: StoredFile): RandomAccess {
  const address = addressOf(location);
  return {
    size: bytes,
    read: async (start, end) => (start < end ? ctx.objects.get(address, { start, end }) : new Uint8Array()),
  };
}

/**
 * One file's rows, as `fields`. With `skipUnless`, row groups in which no row can pass are left out; the rows of the
 * others all come, so a caller that rewrites the file must not give one.
 */
export function readFileBatches(
  ctx: Context,
  file: StoredFile,
  fields: Field[],
  skipUnless: Predicate = ALWAYS,
): AsyncIterable<ColumnBatch> {
  return readRowGroups(lakeFile(ctx, file), fields, skipUnless);
}

/** The same for many files, in order. Small ones are fetched side by side, since their cost is all in the waiting. */
export async function* readFilesBatches(
  ctx: Context,
  files: StoredFile[],
  fields: Field[],
  skipUnless: Predicate = ALWAYS,
): AsyncIterable<ColumnBatch> {
  for (let at = 0; at < files.length; at += REQUEST_CONCURRENCY) {
    const wave = files.slice(at, at + REQUEST_CONCURRENCY).map((file) => lakeFile(ctx, file));
    for (const file of await mapConcurrent(wave, REQUEST_CONCURRENCY, fetchIfSmall)) {
      yield* readRowGroups(file, fields, skipUnless);
    }
  }
}

async function fetchIfSmall(file: RandomAccess): Promise<RandomAccess> {
  if (file.size > SMALL_FILE_BYTES) return file;
  const bytes = await file.read(0, file.size);
  return { size: file.size, read: (start, end) => Promise.resolve(bytes.subarray(start, end)) };
}

function readRowGroups(file: RandomAccess, fields: Field[], skipUnless: Predicate): AsyncIterable<ColumnBatch> {
  const types = typesOf(fields);
  return readDataFile(file, fields, {
    keepRowGroup: (stats, rowCount) => mightMatchStats(skipUnless, types, stats, rowCount),
  });
}
