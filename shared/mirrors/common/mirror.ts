// What the mirrors have in common.
import type { DataFile } from '../../core/data-file.js';
import { UsageError } from '../../core/errors.js';
import { addressOf } from '../../core/location.js';
import { FileIndex } from '../../iceberg/manifests/file-index.js';
import { currentSnapshot, parseMetadata, type TableMetadata } from '../../iceberg/metadata.js';
import type { TableVersion } from '../../iceberg/version.js';
import type { Context } from '../../ledger/context.js';
import { DELETE_BATCH, listLakeObjects, readLakeObject } from '../../ledger/lake-objects.js';
import { unlessGone } from '../../ledger/missing-objects.js';
import type { Table } from '../../table/catalog.js';
import { contractHashOf, readContractVersion } from '../../table/contract-versions.js';
import type { MirrorName, Step } from './records.js';

export interface Run {
  ctx: Context;
  table: string;
  /** Awaited before each write. It throws when time is up, or when what the run has read is too old to act on. */
  heartbeat: () => Promise<void>;
}

export type Place = Pick<Step, 'position' | 'over' | 'name'>;

export interface Flaw {
  /** A file's location. */
  object?: string;
  /** A sentence. */
  fault: string;
}

/**
 * Any number of runs may make any of these calls at once, or die in one, or make it late. `check` and `advanceTo` throw
 * ForeignHeadError when the mirror shows something else than they were told.
 */
export interface Mirror {
  /** Of what it writes. A release raises it to mend what earlier ones wrote, in a step whose head has a lower one. */
  format?: number;
  /** Whether this head must be mended, even if the table has not changed since. */
  needsMending?(head: Step, table: Table): boolean;
  /** False on a stack that lacks its service. */
  isAvailable?(ctx: Context): boolean;
  /** Makes sure that the mirror shows its head, or with none that it does not exist. */
  check(run: Run, head: Step | undefined): Promise<void>;
  /** Takes the mirror from `head` to `step` in one visible change, unless it is there already. */
  advanceTo(run: Run, head: Step | undefined, step: Step): Promise<void>;
  /** By default, the position after the head's. */
  nextPlace?(run: Run, head: Step | undefined): Place | Promise<Place>;
  /** Where to write over whatever the mirror shows. A mirror without it is removed and built again. */
  takeOver?(run: Run): Promise<Place>;
  /** For a mirror that holds copies: how they differ from the files of its head. */
  audit?(run: Run, head: Step): Promise<Flaw[]>;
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

/** The live files of a step's version, without their statistics. */
export async function filesAt(run: Run, step: Step): Promise<DataFile[]> {
  const { metadata } = await readVersion(run.ctx, step);
  return fileIndexOf(run, metadata).liveFiles(currentSnapshot(metadata), undefined, { bare: true });
}

/** Now, unless this clock is behind the one that gave the last position. */
export function timeAfter({ ctx }: Run, position = 0): number {
  return Math.max(ctx.clock.now(), position + 1);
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
