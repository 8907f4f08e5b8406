// What Lakegate is compared with: an ordinary job that overwrites a day's folder of Parquet files. It is given every
// advantage that S3 offers. A file appears whole or not at all, and the old files go in a single request.
import { Readable } from 'node:stream';
import { parseContract } from '../../../shared/contract/parse.js';
import type { ColumnBatch } from '../../../shared/core/batch.js';
import { locationOf } from '../../../shared/core/location.js';
import type { ByteSink } from '../../../shared/core/ports/bytes.js';
import type { ObjectInfo } from '../../../shared/core/ports/objects.js';
import { createTable } from '../../../shared/iceberg/evolution/evolve.js';
import { layoutOf } from '../../../shared/iceberg/metadata.js';
import { convertFile } from '../../../shared/ingest/convert.js';
import type { Context } from '../../../shared/ledger/context.js';
import { listLakeObjects } from '../../../shared/ledger/lake-objects.js';
import { readDataFile } from '../../../shared/parquet/read/file-reader.js';
import { fieldNamed } from '../../../shared/table/read/columns.js';
import { lakeFile } from '../../../shared/table/read/lake-file.js';
import { DAY, salesContract, totalOf, type SalesFile } from './sales.js';

export const FOLDER_JOBS = ['write_then_delete', 'delete_then_write'] as const;

export type FolderJob = (typeof FOLDER_JOBS)[number];

export type FolderMoment = 'half_written' | 'written' | 'finished';

interface Folder {
  name: string;
  job: FolderJob;
}

const CONTRACT = parseContract(salesContract('folder'), 'folder.yaml');
const LAYOUT = layoutOf(createTable(CONTRACT, { location: 's3://folder/table', uuid: 'folder', now: 0 }));

/** Takes the folder's job as far as `moment`, and leaves it there. */
export async function runFolderJob(ctx: Context, folder: Folder, file: SalesFile, moment: FolderMoment): Promise<void> {
  for await (const reached of overwriteDay(ctx, folder, file)) if (reached === moment) return;
}

/** As any engine reads a folder: it lists the files, and reads them all. */
export async function folderTotal(ctx: Context, folder: Folder): Promise<bigint> {
  const files = (await listDay(ctx, folder)).map((object) => ({ location: locationOf(object), bytes: object.size }));
  async function* amounts(): AsyncIterable<ColumnBatch> {
    for (const file of files) yield* readDataFile(lakeFile(ctx, file), [fieldNamed(LAYOUT.fields, 'amount')]);
  }
  return totalOf(amounts());
}

async function* overwriteDay(ctx: Context, folder: Folder, file: SalesFile): AsyncGenerator<FolderMoment> {
  const bucket = ctx.settings.buckets.lake;
  const parts = await parquetParts(ctx, file);
  const oldKeys = (await listDay(ctx, folder)).map(({ key }) => key);
  if (folder.job === 'delete_then_write') await ctx.objects.delete(bucket, oldKeys);
  for (const [index, part] of parts.entries()) {
    if (index === parts.length / 2) yield 'half_written';
    await ctx.objects.put({ bucket, key: `${dayPrefix(folder)}part-${index}-${ctx.ids.uuid()}.parquet` }, part);
  }
  yield 'written';
  if (folder.job === 'write_then_delete') await ctx.objects.delete(bucket, oldKeys);
  yield 'finished';
}

/** From Lakegate's own writer, so that the two differ only in how they publish. */
async function parquetParts({ scratch, settings }: Context, { name, content }: SalesFile): Promise<Uint8Array[]> {
  const parts: Uint8Array[] = [];
  const openFile = (): { location: string; sink: ByteSink } => {
    const chunks: Uint8Array[] = [];
    const sink: ByteSink = {
      write: (bytes) => Promise.resolve(void chunks.push(Buffer.from(bytes))),
      close: () => Promise.resolve(void parts.push(Buffer.concat(chunks))),
      abort: () => Promise.resolve(),
    };
    return { location: name, sink };
  };
  await convertFile(
    { name, size: content.length, stream: () => Readable.from([content]) },
    { contract: CONTRACT, layout: LAYOUT, deliveryId: name, limits: settings.limits, scratch, openFile },
  );
  return parts;
}

async function listDay(ctx: Context, folder: Folder): Promise<ObjectInfo[]> {
  const objects: ObjectInfo[] = [];
  for await (const object of listLakeObjects(ctx, dayPrefix(folder))) objects.push(object);
  return objects;
}

function dayPrefix({ name, job }: Folder): string {
  return `folders/${name}/${job}/order_date=${DAY}/`;
}
