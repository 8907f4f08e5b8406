import type { ColumnBatch } from '../core/batch.js';
import type { DataFile } from '../core/data-file.js';
import type { Layout } from '../core/layout.js';
import { addressOf } from '../core/location.js';
import type { ByteSink } from '../core/ports/bytes.js';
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
  batches: AsyncIterable<ColumnBatch>,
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
