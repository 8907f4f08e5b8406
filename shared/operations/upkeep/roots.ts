// Everything of a table that the collector must keep. Work moves files from one root to another while they are being
// read, so each root is read before the one that it hands its files to.
import { tombstoneFilesIn, tombstonesKey } from '../../commit/upsert/tombstones.js';
import { mapConcurrent } from '../../core/concurrent.js';
import { InfraError, UsageError } from '../../core/errors.js';
import { DELIVERY_ORDER } from '../../core/lineage.js';
import { addressOf } from '../../core/location.js';
import { reachableFiles } from '../../iceberg/manifests/file-index.js';
import type { Context } from '../../ledger/context.js';
import { readInbox, readStaged, readWaiting } from '../../ledger/inbox.js';
import { getBody } from '../../ledger/items.js';
import { readLakeObject, REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { unlessGone } from '../../ledger/missing-objects.js';
import { readOpenRebuild } from '../../ledger/rebuild/records.js';
import { readProgress } from '../../ledger/rebuild/script.js';
import { shadowOf } from '../../ledger/rebuild/shadow.js';
import { keyText } from '../../ledger/table-state.js';
import type { Heartbeat } from '../../ledger/time-limit.js';
import { undoEntriesAfter, readUndoLog, readUnfinished, type UndoEntry } from '../../ledger/undo-log.js';
import { mirrorFiles } from '../../mirrors/roots.js';
import type { Table } from '../../table/catalog.js';
import { loadCurrentTable } from '../../table/change-table.js';

export interface Roots {
  /** Locations. */
  reachable: Set<string>;
  /** The undo entries that no rollback can need, by their log's location. */
  spentEntries: Map<string, UndoEntry>;
}

/** Any failed read fails the whole listing. */
export async function readRoots(ctx: Context, name: string, heartbeat: Heartbeat): Promise<Roots> {
  await heartbeat();
  const rebuilt = await rebuildFiles(ctx, name, heartbeat);
  const { table, ...roots } = await tableRoots(ctx, name, heartbeat);
  const mirrored = await mirrorFiles(ctx, table, readerOf(ctx, heartbeat));
  for (const location of [...rebuilt, ...mirrored]) roots.reachable.add(location);
  return roots;
}

function readerOf(ctx: Context, heartbeat: Heartbeat): (location: string) => Promise<Uint8Array> {
  return (location) => heartbeat().then(() => readLakeObject(ctx, location));
}

/** An open rebuild's shadow keeps its files in the table's folders, and hands them to the table at the swap. */
async function rebuildFiles(ctx: Context, name: string, heartbeat: Heartbeat): Promise<string[]> {
  const rebuild = await readOpenRebuild(ctx, name);
  if (!rebuild) return [];
  const shadow = shadowOf(ctx, rebuild);
  try {
    const { reachable } = await tableRoots(shadow, name, heartbeat);
    const progress = await readProgress(shadow, name);
    return [...reachable, ...(progress ? [progress.script] : [])];
  } catch (error) {
    if ((await readOpenRebuild(ctx, name))?.id !== rebuild.id) return [];
    // Its pointer can be seen to be gone a moment before the rest of the swap can.
    if (error instanceof UsageError)
      throw new InfraError('contention', `Other writers changed the table ${name} meanwhile. Try again.`);
    throw error;
  }
}

async function tableRoots(ctx: Context, name: string, heartbeat: Heartbeat): Promise<Roots & { table: Table }> {
  // The inbox and the waiting parts come first: a commit between the reads moves their files to the version that is read next.
  const staged = await stagedFiles(ctx, name, heartbeat);
  const table = await loadCurrentTable(ctx, name);
  const ledger = await ledgerFiles(ctx, table, heartbeat);
  const reachable = await reachableFiles(table, readerOf(ctx, heartbeat));
  for (const location of [...staged, ...ledger.locations]) reachable.add(location);
  return { table, reachable, spentEntries: new Map(ledger.spent.map((entry) => [entry.location, entry])) };
}

async function stagedFiles(ctx: Context, name: string, heartbeat: Heartbeat): Promise<string[]> {
  const rows = [...(await readInbox(ctx, name)), ...(await readWaiting(ctx, name))];
  const lists = await mapConcurrent(rows, REQUEST_CONCURRENCY, async (row) => {
    await heartbeat();
    // An erasure may have deleted it just as it was staged. Its commit then sends the file back.
    const staged = await unlessGone(ctx, addressOf(row.staged), () => readStaged(ctx, row));
    return [row.staged, ...(staged?.files ?? []).map(({ location }) => location)];
  });
  return lists.flat();
}

/**
 * Read after the pointer, since the oldest snapshot only moves forward and later entries are all kept. An unfinished
 * undo log passes its tombstones to the table state, and a commit passes those of the state to its own log.
 */
async function ledgerFiles(
  ctx: Context,
  { name, metadata }: Table,
  heartbeat: Heartbeat,
): Promise<{ locations: string[]; spent: UndoEntry[] }> {
  const unfinished = await readUnfinished(ctx, name);
  const stored = await getBody(ctx, tombstonesKey(name));
  const entries = await undoEntriesAfter(ctx, name, 0);
  // The oldest snapshot's own entry stays: a rollback to before the first snapshot undoes that one too.
  const oldest = metadata.snapshots.at(0)?.['sequence-number'] ?? 0;
  const needed = [...(unfinished ? [unfinished] : []), ...entries.filter(({ sequence }) => sequence >= oldest)];
  const undoLogs = needed.map(({ location }) => location);
  // Only upserts leave tombstones. A rollback can take a rebuilt table back to that mode.
  const hasUpserted = metadata.schemas.some(({ fields }) => fields.some((field) => field.name === DELIVERY_ORDER));
  const named = await mapConcurrent(hasUpserted ? undoLogs : [], REQUEST_CONCURRENCY, async (location) => {
    await heartbeat();
    return tombstonesInUndoLog(ctx, name, location);
  });
  return {
    locations: [...undoLogs, ...tombstonesIn(stored), ...named.flat()],
    spent: entries.filter(({ sequence }) => sequence < oldest),
  };
}

async function tombstonesInUndoLog(ctx: Context, name: string, location: string): Promise<string[]> {
  const edit = (await readUndoLog(ctx, location)).edits.find(
    ({ key }) => keyText(key) === keyText(tombstonesKey(name)),
  );
  return [edit?.before, edit?.after].flatMap(tombstonesIn);
}

function tombstonesIn(stored: unknown): string[] {
  return tombstoneFilesIn(stored).map(({ location }) => location);
}
