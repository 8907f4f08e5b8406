// What the four mirrors have in common.
import type { DataFile } from '../../core/data-file.js';
import { UsageError } from '../../core/errors.js';
import { addressOf } from '../../core/location.js';
import { FileIndex } from '../../iceberg/manifests/file-index.js';
import { currentSnapshot, parseMetadata, type TableMetadata } from '../../iceberg/metadata.js';
import type { TableVersion } from '../../iceberg/version.js';
import type { Context } from '../../ledger/context.js';
import { DELETE_BATCH, listLakeObjects, readLakeObject } from '../../ledger/lake-objects.js';
import { unlessGone } from '../../ledger/missing-objects.js';
import { contractHashOf, readContractVersion } from '../../table/contract-versions.js';
import type { MirrorName, Step } from './records.js';

export interface Run {
  ctx: Context;
  table: string;
  /** Awaited before each write. It throws when time is up, or when what the run has read is too old to act on. */
  heartbeat: () => Promise<void>;
}

/**
 * Any number of runs may make any of these calls at once, or die in one, or make it late. `check` and `advanceTo` throw
 * ForeignHeadError when the mirror shows something else than they were told.
 */
export interface Mirror {
  /** Makes sure that the mirror shows its head, or with none that it does not exist. */
  check(run: Run, head: Step | undefined): Promise<void>;
  /** Takes the mirror from `head` to `step` in one visible change, unless it is there already. */
  advanceTo(run: Run, head: Step | undefined, step: Step): Promise<void>;
  /** By default, one more than the head's. */
  nextPosition?(head: Step | undefined, now: number): number;
  /** Where to write over whatever the mirror shows. A mirror without it is removed and built again. */
  takeOver?(run: Run): Promise<Pick<Step, 'position' | 'over'>>;
  /** Deletes what no reader has needed for a while. */
  tidy?(run: Run, head: Step, metadata: TableMetadata): Promise<void>;
  /** After an erasure: deletes what tells of the rows of versions before the head. Without `isNow`, data files may wait for `tidy`. */
  forget?(run: Run, head: Step, isNow: boolean): Promise<void>;
  /** For a run that was overtaken at this step: takes back what it has written, if `forget` had deleted that. */
  withdraw?(run: Run, step: Step): Promise<void>;
  remove(run: Run): Promise<void>;
}

export class ForeignHeadError extends UsageError {
  constructor(message: string) {
    super('foreign_head', message);
  }
}

export async function enabledMirrors(ctx: Context, metadata: TableMetadata): Promise<MirrorName[]> {
  return ['hint', ...(await readContractVersion(ctx, contractHashOf(metadata))).contract.publish];
}

export async function readVersion(ctx: Context, { location }: Step): Promise<TableVersion> {
  return { location, metadata: parseMetadata(await readLakeObject(ctx, location)) };
}

export function fileIndexOf({ ctx, heartbeat }: Run, metadata: TableMetadata): FileIndex {
  return new FileIndex(metadata, (location) => heartbeat().then(() => readLakeObject(ctx, location)));
}

/** Reads only the manifests that differ. The collector keeps a head's, even once its snapshot has expired. */
export function filesChanged(
  index: FileIndex,
  from: TableMetadata | undefined,
  to: TableMetadata,
): Promise<{ added: DataFile[]; removed: DataFile[] }> {
  return index.changedFiles(from && currentSnapshot(from), currentSnapshot(to));
}

/** Never from the cache: another writer may have changed it. */
export function readIfPresent(ctx: Context, location: string): Promise<Uint8Array | undefined> {
  const address = addressOf(location);
  return unlessGone(ctx, address, () => ctx.objects.get(address));
}

export async function deleteFolder({ ctx, heartbeat }: Run, prefix: string): Promise<void> {
  const keys: string[] = [];
  const flush = (): Promise<void> =>
    heartbeat().then(() => ctx.objects.delete(ctx.settings.buckets.lake, keys.splice(0)));
  for await (const { key } of listLakeObjects(ctx, prefix)) {
    if (keys.push(key) === DELETE_BATCH) await flush();
  }
  if (keys.length > 0) await flush();
}
