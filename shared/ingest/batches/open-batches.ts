// Sorts a table's waiting parts into batches. It reads only the ledger, so it is cheap enough for `status`.
import { findCount } from '../../contract/key-templates.js';
import { sourceOfKey, folderOf, isMarkerKey } from '../../contract/keys.js';
import type { Source } from '../../contract/model.js';
import { compareText } from '../../core/column-type.js';
import { mapConcurrent } from '../../core/concurrent.js';
import { groupBy } from '../../core/group-by.js';
import type { Context } from '../../ledger/context.js';
import type { Dataset } from '../../ledger/datasets.js';
import { readWaiting, readStaged, type WaitingRow } from '../../ledger/inbox.js';
import type { LedgerKey } from '../../ledger/items.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { batchKey, type FormedBatch } from '../../ledger/loaded-deliveries.js';
import { TableState } from '../../ledger/table-state.js';

/** A batch that has parts waiting. */
export interface OpenBatch {
  dataset: string;
  /** The folder, the manifest's key, or the parts' key with `{n}` for their number. */
  name: string;
  /**
   * How it is completed. `unlisted`: the parts in one folder that no waiting manifest lists. `stray`: parts of a source
   * that no longer has batches.
   */
  kind: 'marker' | 'manifest' | 'count' | 'quiet' | 'unlisted' | 'stray';
  source?: Source;
  rows: WaitingRow[];
  /** When the first of those arrived, and when the batch comes to need a person. */
  since: number;
  overdueAt: number;
}

type Placed = Pick<OpenBatch, 'name' | 'kind' | 'source'> & { row: WaitingRow };

/** Oldest first. */
export async function openBatches(ctx: Context, dataset: Dataset): Promise<OpenBatch[]> {
  const bySource = groupBy(await readWaiting(ctx, dataset.name), ({ key }) => sourceOfKey(dataset, key));
  const placed: Placed[][] = [];
  for (const [source, rows] of bySource) placed.push(await place(ctx, source, rows));
  const groups = groupBy(placed.flat(), ({ source, kind, name }) => JSON.stringify([source?.name, kind, name]));
  const batches = [...groups.values()].map((group): OpenBatch => {
    const [{ name, kind, source }] = group;
    const rows = group.map(({ row }) => row);
    const since = rows.reduce((first, { eventTime }) => Math.min(first, eventTime), Infinity);
    const { overdueMs = 0, settleMs = 0 } = source?.batch ?? {};
    return { dataset: dataset.name, name, kind, source, rows, since, overdueAt: since + overdueMs + settleMs };
  });
  return batches.sort((a, b) => a.since - b.since || compareText(a.name, b.name));
}

async function place(ctx: Context, source: Source | undefined, rows: WaitingRow[]): Promise<Placed[]> {
  if (!source?.batch) return rows.map((row) => ({ row, kind: 'stray', name: folderOf(row.key) }));
  const { complete, manifest, count } = source.batch;
  if (complete !== undefined) return placeByMarker(ctx, source, rows);
  if (manifest !== undefined) return placeByManifest(ctx, source, rows);
  return rows.map((row) => {
    if (count === undefined) return { row, source, kind: 'quiet', name: folderOf(row.key) };
    const found = findCount(count, row.key);
    return found ? { row, source, kind: 'count', name: found.batch } : { row, kind: 'stray', name: folderOf(row.key) };
  });
}

/**
 * A part belongs to the outermost marker above it that is waiting, since some jobs put one in every partition as well.
 * With none, it is a late part of the batch that was last formed above it, or else the first of its own folder's.
 */
async function placeByMarker(ctx: Context, source: Source, rows: WaitingRow[]): Promise<Placed[]> {
  const marked = new Set(rows.filter(({ key }) => isMarkerKey(source, key)).map(({ key }) => folderOf(key)));
  const unmarked = rows
    .map(({ key }) => foldersAbove(key))
    .filter((folders) => !folders.some((each) => marked.has(each)));
  const state = new TableState(ctx);
  const keyOf = (folder: string): LedgerKey => batchKey(rows[0].dataset, folder);
  const folders = [...new Set(unmarked.flat())];
  await state.fetch(folders.map(keyOf));
  const formedAt = new Map<string, number>();
  for (const folder of folders) {
    const formed = await state.get<FormedBatch>(keyOf(folder));
    if (formed) formedAt.set(folder, formed.at);
  }
  return rows.map((row) => {
    const above = foldersAbove(row.key);
    const formed = above.filter((folder) => formedAt.has(folder)).sort((a, b) => formedAt.get(a)! - formedAt.get(b)!);
    return {
      row,
      source,
      kind: 'marker',
      name: above.find((folder) => marked.has(folder)) ?? formed.at(-1) ?? folderOf(row.key),
    };
  });
}

/** Outermost first. */
function foldersAbove(key: string): string[] {
  return ['', ...[...key.matchAll(/\//g)].map(({ index }) => key.slice(0, index + 1))];
}

/** A part that two manifests list is in both batches. */
async function placeByManifest(ctx: Context, source: Source, rows: WaitingRow[]): Promise<Placed[]> {
  const manifests = rows.filter(({ key }) => isMarkerKey(source, key));
  const listings = await mapConcurrent(manifests, REQUEST_CONCURRENCY, async (row) => {
    const { listed = [] } = await readStaged(ctx, row);
    return [row, ...listed].map(({ key }) => ({ key, manifest: row.key }));
  });
  const listedIn = groupBy(listings.flat(), ({ key }) => key);
  return rows.flatMap((row): Placed[] => {
    const names = new Set(listedIn.get(row.key)?.map(({ manifest }) => manifest));
    if (names.size === 0) return [{ row, source, kind: 'unlisted', name: folderOf(row.key) }];
    return [...names].map((name) => ({ row, source, kind: 'manifest', name }));
  });
}
