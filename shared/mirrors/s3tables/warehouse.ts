// The files of a table's copy in S3 Tables. S3 cannot copy into a warehouse, so their bytes pass through this process.
import { mapConcurrent } from '../../core/concurrent.js';
import { DELETE_PATH, DELETE_POSITION, type DataFile, type DeleteFile } from '../../core/data-file.js';
import { digest } from '../../core/digest.js';
import { DAY_MS } from '../../core/durations.js';
import { InfraError, ObjectGoneError } from '../../core/errors.js';
import { addressOf } from '../../core/location.js';
import type { ByteSink } from '../../core/ports/bytes.js';
import { readLakeObject, REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { ParquetFileWriter } from '../../parquet/write/file-writer.js';
import { deleteRows } from '../../table/data-files.js';
import { readDeletes } from '../../table/read/lake-file.js';
import type { Run } from '../common/mirror.js';
import type { Step } from '../common/records.js';

/** Each holds a few parts in memory, and one function serves ten tables at once. */
const UPLOADS_AT_ONCE = 4;

/** By default the service deletes a file that no snapshot has once it is three days old. */
const REUSE_MS = 2 * DAY_MS;

/** The live copies of a table's data files, each with the copy of its deletes. */
export class Copies {
  private readonly bySource: Map<string, DataFile>;

  constructor(readonly files: DataFile[] = []) {
    this.bySource = new Map(files.map((file) => [/([0-9a-f]+)-\d+\.parquet$/.exec(file.location)![1], file]));
  }

  of({ location }: DataFile): DataFile | undefined {
    return this.bySource.get(digest(location));
  }
}

interface Upload {
  /** Its size is filled in once it is there. */
  copy: DataFile;
  write: (sink: ByteSink) => Promise<number>;
}

/**
 * Gives the copy of each file, and writes those that neither `live` nor an earlier run of this step has. A copy is named
 * for its step, so a file that comes back never takes the name of one that the service is about to delete.
 */
export async function copyFiles(
  run: Run,
  { warehouse, step, live }: { warehouse: string; step: Step; live: Copies },
  files: DataFile[],
): Promise<DataFile[]> {
  const series = step.position + Math.floor(Math.max(0, run.ctx.clock.now() - step.position) / REUSE_MS) * REUSE_MS;
  const uploads: Upload[] = [];
  const copies = files.map((file) => {
    const known = live.of(file);
    const location = known?.location ?? `${warehouse}/data/${digest(file.location)}-${series}.parquet`;
    const copy: DataFile = { ...file, location, deletes: undefined };
    if (!known) uploads.push({ copy, write: (sink) => streamFile(run, file, sink) });
    if (!file.deletes) return copy;
    const stem = `${location.replace(/\.parquet$/, '')}-deletes-${digest(file.deletes.location)}`;
    if (known?.deletes?.location.startsWith(stem)) return { ...copy, deletes: known.deletes };
    const deletes = {
      ...file.deletes,
      location: `${stem}-${series}.parquet`,
      referencedFile: location,
      splitOffsets: [],
    };
    uploads.push({ copy: deletes, write: (sink) => rewriteDeletes(run, file, deletes, sink) });
    return Object.assign(copy, { deletes });
  });
  const absent = await mapConcurrent(uploads, REQUEST_CONCURRENCY, async (upload) =>
    (await findCopy(run, upload.copy)) ? [] : [upload],
  );
  await mapConcurrent(absent.flat(), UPLOADS_AT_ONCE, (upload) => send(run, upload));
  return copies;
}

/** An object appears whole or not at all, so one that is there is the copy. */
async function findCopy({ ctx, heartbeat }: Run, copy: DataFile): Promise<boolean> {
  await heartbeat();
  const info = await ctx.objects.head(addressOf(copy.location));
  if (info) copy.bytes = info.size;
  return info !== undefined;
}

async function send({ ctx, heartbeat }: Run, { copy, write }: Upload): Promise<void> {
  await heartbeat();
  const sink = ctx.objects.upload(addressOf(copy.location), { size: copy.bytes });
  try {
    copy.bytes = await write(sink);
  } catch (error) {
    await sink.abort();
    throw error;
  }
}

async function streamFile({ ctx, heartbeat }: Run, { location, bytes }: DataFile, sink: ByteSink): Promise<number> {
  let sent = 0;
  for await (const chunk of ctx.objects.stream(addressOf(location))) {
    await heartbeat();
    await sink.write(chunk);
    sent += chunk.length;
  }
  if (sent !== bytes) {
    const message = `${location} has ${sent} bytes, and its manifest says ${bytes}. Run: lakegate verify`;
    throw new InfraError('damaged_file', message);
  }
  await sink.close();
  return sent;
}

/** A delete file names its data file in every row, so its copy must name that file's copy. */
async function rewriteDeletes({ ctx }: Run, file: DataFile, copy: DeleteFile, sink: ByteSink): Promise<number> {
  const rows = await readDeletes(ctx, file.deletes!, file.rowCount);
  const writer = new ParquetFileWriter([DELETE_PATH, DELETE_POSITION], sink);
  for (const batch of deleteRows(copy.referencedFile, rows)) if (batch.rowCount > 0) await writer.write(batch);
  return (await writer.close()).bytes;
}

/** A metadata file or a manifest. The service may have deleted it since its name was read, so the next run may do better. */
export async function readWarehouseObject({ ctx, heartbeat }: Run, location: string): Promise<Uint8Array> {
  await heartbeat();
  try {
    return await readLakeObject(ctx, location);
  } catch (cause) {
    if (!(cause instanceof ObjectGoneError)) throw cause;
    throw new InfraError('copy_gone', `${location} is gone from S3 Tables.`, { cause });
  }
}
