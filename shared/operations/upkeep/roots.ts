// Everything of a table that the collector must keep. Work moves files from one root to another while they are being
// read, so each root is read before the one that it hands its files to.
import { tombstoneFilesIn, tombstonesKey } from '../../commit/upsert/tombstones.js';
import { mapConcurrent } from '../../core/concurrent.js';
import { reachableFiles } from '../../iceberg/manifests/file-index.js';
import type { Context } from '../../ledger/context.js';
import { readInbox, readStaged } from '../../ledger/inbox.js';
import { getBody } from '../../ledger/items.js';
import { readLakeObject, REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { markId } from '../../ledger/table-state.js';
import { journalEntriesAfter, readJournal, readUnfinished, type JournalEntry } from '../../ledger/undo-log.js';
import { mirrorFiles } from '../../mirrors/roots.js';
import { loadTable, type Table } from '../../table/catalog.js';
import { editionHashOf, readEdition } from '../../table/contract-versions.js';

export interface Roots {
  /** Locations. */
  reachable: Set<string>;
  /** The journal entries that no rollback can need, by their journal's location. */
  spentEntries: Map<string, JournalEntry>;
}

type Pulse = () => Promise<void>;

/** Any failed read fails the whole listing. */
export async function readRoots(ctx: Context, name: string, pulse: Pulse): Promise<Roots> {
  await pulse();
  // The inbox comes first: a commit between the two reads moves its files to the version that is read next.
  const staged = await stagedFiles(ctx, name, pulse);
  const table = await loadTable(ctx, name);
  const ledger = await ledgerFiles(ctx, table, pulse);
  const read = (location: string): Promise<Uint8Array> => pulse().then(() => readLakeObject(ctx, location));
  const reachable = await reachableFiles(table, read);
  const mirrored = await mirrorFiles(ctx, table, read);
  for (const location of [...staged, ...ledger.locations, ...mirrored]) reachable.add(location);
  return { reachable, spentEntries: new Map(ledger.spent.map((entry) => [entry.location, entry])) };
}

async function stagedFiles(ctx: Context, name: string, pulse: Pulse): Promise<string[]> {
  const lists = await mapConcurrent(await readInbox(ctx, name), REQUEST_CONCURRENCY, async (row) => {
    await pulse();
    return [row.staged, ...(await readStaged(ctx, row)).files.map(({ location }) => location)];
  });
  return lists.flat();
}

/**
 * Read after the pointer, since the oldest snapshot only moves forward and later entries are all kept. An unfinished
 * journal hands its tombstones to the mark, and a commit hands the mark's to its journal entry.
 */
async function ledgerFiles(
  ctx: Context,
  { name, metadata }: Table,
  pulse: Pulse,
): Promise<{ locations: string[]; spent: JournalEntry[] }> {
  const unfinished = await readUnfinished(ctx, name);
  const mark = await getBody(ctx, tombstonesKey(name));
  const entries = await journalEntriesAfter(ctx, name, 0);
  // The oldest snapshot's own entry stays: a rollback to before the first snapshot undoes that one too.
  const oldest = metadata.snapshots.at(0)?.['sequence-number'] ?? 0;
  const needed = [...(unfinished ? [unfinished] : []), ...entries.filter(({ sequence }) => sequence >= oldest)];
  const journals = needed.map(({ location }) => location);
  // Only upserts leave tombstones, and a table that has held data cannot leave that mode.
  const { mode } = (await readEdition(ctx, editionHashOf(metadata))).contract.write;
  const named = await mapConcurrent(mode === 'upsert' ? journals : [], REQUEST_CONCURRENCY, async (location) => {
    await pulse();
    return tombstonesInJournal(ctx, name, location);
  });
  return {
    locations: [...journals, ...tombstonesIn(mark), ...named.flat()],
    spent: entries.filter(({ sequence }) => sequence < oldest),
  };
}

async function tombstonesInJournal(ctx: Context, name: string, location: string): Promise<string[]> {
  const edit = (await readJournal(ctx, location)).edits.find(({ key }) => markId(key) === markId(tombstonesKey(name)));
  return [edit?.before, edit?.after].flatMap(tombstonesIn);
}

function tombstonesIn(mark: unknown): string[] {
  return tombstoneFilesIn(mark).map(({ location }) => location);
}
