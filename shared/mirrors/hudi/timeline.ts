// Lists and cleans a table's Hudi folder.
import { addressOf } from '../../core/location.js';
import type { ObjectAddress, ObjectInfo } from '../../core/ports/objects.js';
import { lakeLocation, listLakeObjects } from '../../ledger/lake-objects.js';
import { readIfPresent, type Run } from '../common/mirror.js';
import { baseFileName, hudiBasePath, parseInstantFile, TIMELINE_FOLDER, type HudiCommit } from './format.js';

type StoredInstant = NonNullable<ReturnType<typeof parseInstantFile>> & Pick<ObjectInfo, 'key' | 'lastModified'>;

const MAX_CLEANED_PER_RUN = 100;

export function hudiLocation({ ctx, table }: Run): string {
  return hudiBasePath(lakeLocation(ctx, table));
}

export function hudiAddress(run: Run, path: string): ObjectAddress {
  return addressOf(`${hudiLocation(run)}/${path}`);
}

/** Paths below the base path. */
export async function listHudiFiles(run: Run): Promise<Set<string>> {
  const { key: base } = hudiAddress(run, '');
  const paths = new Set<string>();
  for await (const { key } of listLakeObjects(run.ctx, base)) paths.add(key.slice(base.length));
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
  const { objects, clock, settings } = run.ctx;
  const olderThan = clock.now() - settings.graceMs;
  const isOld = (instant: StoredInstant | undefined): boolean =>
    instant !== undefined && instant.lastModified < olderThan;
  const timeline = await readTimeline(run);
  for (const [index, instant] of timeline.slice(0, MAX_CLEANED_PER_RUN).entries()) {
    if (!isOld(instant)) return;
    if (instant.action === 'replacecommit') await deleteReplaced(run, instant);
    if (!isOld(timeline[index + 1])) return;
    await run.heartbeat();
    await objects.delete(settings.buckets.lake, [instant.key]);
  }
}

/** With no grace period. Instants hold no values, so they stay. */
export async function deleteAllReplaced(run: Run): Promise<void> {
  for (const instant of await readTimeline(run))
    if (instant.action === 'replacecommit') await deleteReplaced(run, instant);
}

async function deleteReplaced(run: Run, { key }: StoredInstant): Promise<void> {
  const { ctx } = run;
  const bytes = await readIfPresent(ctx, lakeLocation(ctx, key));
  if (!bytes) return;
  const fileIds = (JSON.parse(new TextDecoder().decode(bytes)) as HudiCommit).partitionToReplaceFileIds?.[''] ?? [];
  await run.heartbeat();
  await ctx.objects.delete(
    ctx.settings.buckets.lake,
    fileIds.map((fileId) => hudiAddress(run, baseFileName(fileId)).key),
  );
}
