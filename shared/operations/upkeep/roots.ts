// Everything of a table that the collector must keep. Work moves files from one root to another while they are being
// read, so each root is read before the one that it hands its files to.
import { tombstoneFilesIn, tombstonesKey } from '../../commit/upsert/tombstones.js';
import { mapConcurrent } from '../../core/concurrent.js';
import { reachableFiles } from '../../iceberg/manifests/file-index.js';
import type { Context } from '../../ledger/context.js';
import { readInbox, readStaged, readWaiting } from '../../ledger/inbox.js';
import { getBody } from '../../ledger/items.js';
import { readLakeObject, REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { keyText } from '../../ledger/table-state.js';
import type { Heartbeat } from '../../ledger/time-limit.js';
import { undoEntriesAfter, readUndoLog, readUnfinished, type UndoEntry } from '../../ledger/undo-log.js';
import { mirrorFiles } from '../../mirrors/roots.js';
import type { Table } from '../../table/catalog.js';
import { loadCurrentTable } from '../../table/change-table.js';
import { contractHashOf, readContractVersion } from '../../table/contract-versions.js';

export interface Roots {
  /** Locations. */
  reachable: Set<string>;
  /** The undo entries that no rollback can need, by their log's location. */
  spentEntries: Map<string, UndoEntry>;
}

/** Any failed read fails the whole listing. */
export async function readRoots(ctx: Context, name: string, heartbeat: Heartbeat): Promise<Roots> {
  await heartbeat();
  // The inbox and the waiting parts come first: a commit between the reads moves their files to the version that is read next.
  const staged = await stagedFiles(ctx, name, heartbeat);
  const table = await loadCurrentTable(ctx, name);
  const ledger = await ledgerFiles(ctx, table, heartbeat);
  const read = (location: string): Promise<Uint8Array> => heartbeat().then(() => readLakeObject(ctx, location));
  const reachable = await reachableFiles(table, read);
  const mirrored = await mirrorFiles(ctx, table, read);
  for (const location of [...staged, ...ledger.locations, ...mirrored]) reachable.add(location);
  return { reachable, spentEntries: new Map(ledger.spent.map((entry) => [entry.location, entry])) };
}

async function stagedFiles(ctx: Context, name: string, heartbeat: Heartbeat): Promise<string[]> {
  const rows = [...(await readInbox(ctx, name)), ...(await readWaiting(ctx, name))];
  const lists = await mapConcurrent(rows, REQUEST_CONCURRENCY, async (row) => {
    await heartbeat();
    return [row.staged, ...(await readStaged(ctx, row)).files.map(({ location }) => location)];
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
  // Only upserts leave tombstones, and a table that has held data cannot leave that mode.
  const { mode } = (await readContractVersion(ctx, contractHashOf(metadata))).contract.write;
  const named = await mapConcurrent(mode === 'upsert' ? undoLogs : [], REQUEST_CONCURRENCY, async (location) => {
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
