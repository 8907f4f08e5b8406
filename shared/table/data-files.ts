import type { ColumnBatch } from '../core/batch.js';
import { DELETE_PATH, DELETE_POSITION, type DataFile, type DeleteFile } from '../core/data-file.js';
import type { Layout } from '../core/layout.js';
import { addressOf } from '../core/location.js';
import type { ByteSink } from '../core/ports/bytes.js';
import { constantVector, vectorOf } from '../core/vectors.js';
import { TableWriter } from '../iceberg/writer/table-writer.js';
import type { Context } from '../ledger/context.js';
import { lakeLocation } from '../ledger/lake-objects.js';

interface Destination {
  dataset: string;
  folder?: 'data' | 'tombstones';
}

/** A new Parquet file of a table. Its name is unique, so no attempt can touch another's files. */
export function openDataFile(
  ctx: Context,
  { dataset, folder = 'data' }: Destination,
): { location: string; sink: ByteSink } {
  const location = lakeLocation(ctx, `${dataset}/${folder}/${ctx.ids.uuid()}.parquet`);
  return { location, sink: ctx.objects.upload(addressOf(location)) };
}

/** Writes rows that a table has already accepted, so the limit on a delivery's partitions does not apply. */
export async function writeDataFiles(
  ctx: Context,
  destination: Destination & { layout: Layout; targetFileBytes?: number; heartbeat?: () => Promise<void> },
  batches: AsyncIterable<ColumnBatch> | Iterable<ColumnBatch>,
): Promise<DataFile[]> {
  const { layout, targetFileBytes, heartbeat } = destination;
  const openFile = (): ReturnType<typeof openDataFile> => openDataFile(ctx, destination);
  const writer = new TableWriter(layout, { openFile, targetFileBytes, scratch: ctx.scratch, maxPartitions: Infinity });
  try {
    for await (const batch of batches) {
      await heartbeat?.();
      if (batch.rowCount > 0) await writer.write(batch);
    }
    return await writer.close();
  } catch (error) {
    await writer.abort();
    throw error;
  }
}

/** A delete file that removes these rows, which ascend, from a data file. Undefined if there are none. */
export async function writeDeletes(
  ctx: Context,
  dataset: string,
  { location, specId, partition }: DataFile,
  rows: Iterable<number>,
): Promise<DeleteFile | undefined> {
  const layout = { fields: [DELETE_PATH, DELETE_POSITION], lastColumnId: 0, specId, partitionFields: [] };
  const files = await writeDataFiles(ctx, { dataset, layout, targetFileBytes: Infinity }, deleteRows(location, rows));
  return files.map((file) => ({ ...file, partition, columns: [], referencedFile: location })).at(0);
}

const DELETES_PER_BATCH = 8192;

/** The rows of a delete file. The last batch may be empty. */
export function* deleteRows(location: string, rows: Iterable<number>): Iterable<ColumnBatch> {
  const batchOf = (positions: number[]): ColumnBatch => ({
    rowCount: positions.length,
    columns: [constantVector(DELETE_PATH.type, location, positions.length), vectorOf(DELETE_POSITION.type, positions)],
  });
  const waiting: number[] = [];
  for (const row of rows) if (waiting.push(row) === DELETES_PER_BATCH) yield batchOf(waiting.splice(0));
  yield batchOf(waiting);
}
