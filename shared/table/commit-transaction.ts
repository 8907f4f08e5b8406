import { InfraError } from '../core/errors.js';
import { MAX_TRANSACTION_ITEMS, type WriteOutcome } from '../core/ports/items.js';
import { currentSnapshot, type Snapshot } from '../iceberg/metadata.js';
import { nextVersion } from '../iceberg/version.js';
import type { Context } from '../ledger/context.js';
import { deliveryWrite } from '../ledger/deliveries.js';
import { inboxDelete } from '../ledger/inbox.js';
import { transact, type LedgerWrite } from '../ledger/items.js';
import { writeLakeObjects, type LakeObject } from '../ledger/lake-objects.js';
import { noticeWrites } from '../ledger/notices.js';
import {
  journalEntryWrite,
  journalObject,
  readJournal,
  stepCount,
  stepWrites,
  unfinishedWrite,
  type Unfinished,
} from '../ledger/undo-log.js';
import { pointerSwap, type Table } from './catalog.js';
import type { Revision } from './transaction.js';

interface Publication {
  outcome: WriteOutcome;
  snapshot?: Snapshot;
  /** The ledger changes did not fit in the transaction, and the table is paused until they are applied. */
  unfinished?: boolean;
}

/** The collector takes an unreferenced file to be garbage after the grace period, so no writer may be that slow. */
export function assertWithinGrace(ctx: Context, startedAt: number): void {
  if (ctx.clock.now() - startedAt < ctx.settings.graceMs / 2) return;
  throw new InfraError(
    'too_slow',
    'The work took so long that its files may have been collected. It must start again.',
  );
}

/** Writes a revision's files under new names, then makes it all visible in one transaction. */
export async function publish(revision: Revision): Promise<Publication> {
  const { ctx, table } = revision;
  const version = await nextTableVersion(revision);
  const ledger = await ledgerChanges(revision, version.snapshot);
  if (version.location === table.location && ledger.writes.length === 0) return { outcome: 'written' };
  await writeLakeObjects(ctx, [...revision.objects, ...version.objects, ...ledger.objects]);
  assertWithinGrace(ctx, revision.startedAt);
  const outcome = await transact(ctx, [pointerSwap(ctx, table, version.location), ...ledger.writes]);
  return { outcome, snapshot: version.snapshot, unfinished: ledger.unfinished };
}

/** Applies the next part of an unfinished journal. Any process may, since each part swaps the pointer. */
export async function publishNextPart(
  ctx: Context,
  table: Table,
  { location, done }: Unfinished,
): Promise<WriteOutcome> {
  const journal = await readJournal(ctx, location);
  const end = done + MAX_TRANSACTION_ITEMS - 2;
  const progress = unfinishedWrite(table.name, end < stepCount(journal) ? { location, done: end } : undefined);
  const steps = await stepWrites(ctx, journal, done, end);
  return transact(ctx, [pointerSwap(ctx, table, table.location), progress, ...steps]);
}

async function nextTableVersion(
  revision: Revision,
): Promise<{ location: string; objects: LakeObject[]; snapshot?: Snapshot }> {
  const { ctx, table } = revision;
  const stamp = { now: ctx.clock.now(), ids: ctx.ids };
  const drafted = revision.snapshot && (await revision.draft.finish({ ...stamp, ...revision.snapshot }));
  const metadata = drafted?.metadata ?? revision.metadata;
  if (metadata === table.metadata) return { location: table.location, objects: [] };
  const { location, body } = nextVersion(table, metadata, stamp);
  const objects = [...(drafted?.objects ?? []), { location, body }];
  return { location, objects, snapshot: drafted && currentSnapshot(metadata) };
}

async function ledgerChanges(
  revision: Revision,
  snapshot: Snapshot | undefined,
): Promise<{ writes: LedgerWrite[]; objects: LakeObject[]; unfinished: boolean }> {
  const { ctx, table } = revision;
  const journal = { edits: revision.marks.edits(), moves: revision.moves };
  const writes = [...revision.writes];
  for (const { row, delivery, loaded } of revision.settlements.values()) {
    writes.push(deliveryWrite(loaded ? { ...delivery, snapshotId: snapshot?.['snapshot-id'] } : delivery));
    writes.push(inboxDelete(row), ...noticeWrites(delivery));
  }
  const unfinished = revision.itemCount() > MAX_TRANSACTION_ITEMS;
  const undoable = snapshot !== undefined && stepCount(journal) > 0;
  if (!unfinished) writes.push(...(await stepWrites(ctx, journal, 0, stepCount(journal))));
  if (!unfinished && !undoable) return { writes, objects: [], unfinished };
  const object = journalObject(ctx, table.name, journal);
  const { location } = object;
  if (unfinished) writes.push(unfinishedWrite(table.name, { location, done: 0 }));
  if (undoable) writes.push(journalEntryWrite(table.name, { sequence: snapshot['sequence-number'], location }));
  return { writes, objects: [object], unfinished };
}
