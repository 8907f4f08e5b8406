// Lists and cleans a table's Hudi folder.
import { addressOf } from '../../core/location.js';
import type { ObjectAddress, ObjectInfo } from '../../core/ports/objects.js';
import { lakeLocation, listLakeObjects } from '../../ledger/lake-objects.js';
import { readIfPresent, type Run } from '../common/mirror.js';
import {
  baseFileName,
  hudiBasePath,
  instantFile,
  parseInstantFile,
  TIMELINE_FOLDER,
  type HudiCommit,
  type Instant,
} from './format.js';

type StoredInstant = Instant & Pick<ObjectInfo, 'key' | 'lastModified'>;

const MAX_CLEANED_PER_RUN = 100;

export function hudiLocation({ ctx, table }: Run): string {
  return hudiBasePath(lakeLocation(ctx, table));
}

export function hudiAddress(run: Run, path: string): ObjectAddress {
  return addressOf(`${hudiLocation(run)}/${path}`);
}

/** The size of each file, by its path below the base path. */
export async function listHudiFiles(run: Run): Promise<Map<string, number>> {
  const { key: base } = hudiAddress(run, '');
  const paths = new Map<string, number>();
  for await (const { key, size } of listLakeObjects(run.ctx, base)) paths.set(key.slice(base.length), size);
  return paths;
}

/** Oldest first. */
export async function readTimeline(run: Run): Promise<StoredInstant[]> {
  const { key: base } = hudiAddress(run, '');
  const instants: StoredInstant[] = [];
  for await (const { key, lastModified } of listLakeObjects(run.ctx, `${base}${TIMELINE_FOLDER}/`)) {
    const instant = parseInstantFile(key.slice(base.length));
    if (instant) instants.push({ ...instant, key, lastModified });
  }
  return instants;
}

/**
 * Deletes the copies that were replaced a grace period ago, and then their instants. Readers take a file from before
 * the first instant as committed, and one whose instant is missing later on as not. So instants go strictly oldest
 * first, each after the copies that it hides, and only once its successor is so old that no late run can write it again.
 */
export async function cleanHudi(run: Run): Promise<void> {
  const { clock, settings } = run.ctx;
  const olderThan = clock.now() - settings.graceMs;
  const isOld = (instant: StoredInstant | undefined): boolean =>
    instant !== undefined && instant.lastModified < olderThan;
  const timeline = await readTimeline(run);
  for (const [index, instant] of timeline.slice(0, MAX_CLEANED_PER_RUN).entries()) {
    if (!isOld(instant)) return;
    const fileIds = await replacedBy(run, instant);
    // An empty slice must outlast the copy that it hides.
    await deleteFiles(
      run,
      fileIds.map((fileId) => baseFileName(fileId)),
    );
    await deleteFiles(
      run,
      fileIds.map((fileId) => baseFileName(fileId, instant.time)),
    );
    if (!isOld(timeline[index + 1])) return;
    await deleteFiles(run, [instantFile(instant)]);
  }
}

/** With no grace period. Instants and empty slices hold no values, so they stay. */
export async function deleteAllReplaced(run: Run): Promise<void> {
  for (const instant of await readTimeline(run))
    await deleteFiles(
      run,
      (await replacedBy(run, instant)).map((fileId) => baseFileName(fileId)),
    );
}

/** The ids of the file groups that an instant replaces. */
export async function replacedBy({ ctx }: Run, { action, key }: StoredInstant): Promise<string[]> {
  const bytes = action === 'replacecommit' && (await readIfPresent(ctx, lakeLocation(ctx, key)));
  if (!bytes) return [];
  return (JSON.parse(new TextDecoder().decode(bytes)) as HudiCommit).partitionToReplaceFileIds?.[''] ?? [];
}

async function deleteFiles(run: Run, paths: string[]): Promise<void> {
  if (paths.length === 0) return;
  const { objects, settings } = run.ctx;
  await run.heartbeat();
  await objects.delete(
    settings.buckets.lake,
    paths.map((path) => hudiAddress(run, path).key),
  );
}
