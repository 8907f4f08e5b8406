import { mapConcurrent } from '../core/concurrent.js';
import type { Delivery } from '../core/delivery.js';
import { quarantineReport } from '../core/report.js';
import { commitLimitsOf } from '../core/settings.js';
import { addColumns } from '../iceberg/evolution/evolve.js';
import type { Context } from '../ledger/context.js';
import { getDeliveries } from '../ledger/deliveries.js';
import { readInbox, readIntact, stagedBytesOf, type InboxRow, type Staged } from '../ledger/inbox.js';
import { REQUEST_CONCURRENCY } from '../ledger/lake-objects.js';
import { compareOrders } from '../ledger/order.js';
import { quarantineFile } from '../ledger/quarantine.js';
import { activate, contractInForce, contractHashOf, readContractVersion } from '../table/contract-versions.js';
import type { TableTransaction } from '../table/transaction.js';
import { REVALIDATE, decide, RESTAGE, type ColumnCheck } from './modes/decide.js';
import { candidateOf, type Candidate, type Decision } from './modes/decision.js';
import { FileChanges } from './modes/file-changes.js';
import { checkRowCountChange } from './modes/row-count-change.js';
import { readAhead } from './read-ahead.js';

/** Each file takes two requests to S3, which is most of a large commit's time. The SDK keeps 50 connections. */
const STAGED_AT_ONCE = 48;

/** An inbox row and its delivery. */
export interface InboxFile {
  row: InboxRow;
  delivery: Delivery & { sha256: string };
}

interface Entry extends InboxFile {
  staged: Staged;
  candidate: Candidate;
}

/** The first files of the table's inbox. A row can be seen a moment before its delivery is `staged`, and then waits. */
export async function readInboxFiles(ctx: Context, dataset: string, limit: number): Promise<InboxFile[]> {
  const rows = await readInbox(ctx, dataset, limit);
  const found = await getDeliveries(
    ctx,
    rows.map((row) => row.delivery),
  );
  return rows.flatMap((row) => {
    const delivery = found.get(row.delivery);
    if (delivery?.state !== 'staged' || !delivery.sha256) return [];
    return [{ row, delivery: { ...delivery, sha256: delivery.sha256 } }];
  });
}

/**
 * Adds staged deliveries to a transaction one at a time, oldest first, each seeing the effect of those before it. It
 * takes as many as fit in memory, and stops when the time `until` has come; the first delivery always goes in. With
 * `keepOrder` they go as they are given.
 */
export async function planDeliveries(
  tx: TableTransaction,
  files: InboxFile[],
  checkColumns: ColumnCheck,
  { until = Infinity, keepOrder = false } = {},
): Promise<void> {
  const { ctx } = tx;
  const hash = contractHashOf(tx.metadata);
  const version = await readContractVersion(ctx, hash);
  for (const file of files) if (file.delivery.contract !== hash) tx.settle(file, REVALIDATE);
  const taken = await withinMemory(
    ctx,
    files.filter(({ delivery }) => delivery.contract === hash),
  );
  const documents = await mapConcurrent(taken, STAGED_AT_ONCE, async ({ row }) => {
    await tx.heartbeat();
    return readIntact(ctx, row);
  });
  const lost = taken.filter((_, index) => !documents[index]);
  for (const file of lost) tx.settle(file, RESTAGE);
  if (lost.length > 0) return;
  const contract = contractInForce(version);
  const entries = taken.map((file, index): Entry => {
    const staged = documents[index]!;
    return { ...file, staged, candidate: candidateOf(contract, file.delivery, staged) };
  });
  await readAhead(
    tx,
    contract,
    entries.map(({ candidate }) => candidate),
  );
  if (!keepOrder) entries.sort(oldestFirst);
  const plan = async (changes: FileChanges): Promise<FileChanges> => {
    for (const [index, entry] of entries.entries()) {
      const { newColumns } = entry.staged;
      if (index > 0 && (newColumns.length > 0 || !changes.hasRoomFor(entry.candidate))) break;
      await tx.heartbeat();
      const decision = await judge(tx, entry, checkColumns);
      if (newColumns.length > 0 && decision.kind === 'load') {
        tx.activate(activate(ctx, addColumns(tx.metadata, newColumns), version));
      }
      if (decision.kind === 'load') changes.load(entry.candidate, decision);
      await carryOut(tx, entry, decision);
      if (newColumns.length > 0) break;
    }
    return changes;
  };
  const undo = tx.checkpoint();
  const fewer = await (await plan(new FileChanges(tx, contract, { until }))).applyBy(until);
  if (!fewer) return;
  undo();
  await (await plan(fewer)).apply();
}

/** A commit holds the statistics of every data file that it adds, so their documents' size stands for its memory. */
async function withinMemory(ctx: Context, files: InboxFile[]): Promise<InboxFile[]> {
  const sizes = await mapConcurrent(files, REQUEST_CONCURRENCY, ({ row }) => stagedBytesOf(ctx, row));
  let room = commitLimitsOf(ctx.settings).stagedBytes;
  return files.filter((_, index) => (room -= sizes[index]) >= 0 || index === 0);
}

function oldestFirst({ candidate: a }: Entry, { candidate: b }: Entry): number {
  return compareOrders(a.order, b.order) || a.order.eventTime - b.order.eventTime;
}

async function judge(tx: TableTransaction, { candidate, staged }: Entry, checkColumns: ColumnCheck): Promise<Decision> {
  // The baseline is taken first, since loading may retire it.
  const { problem, note } = await checkRowCountChange(tx.loaded, candidate);
  return decide(tx, candidate, {
    problem: (await checkColumns(tx, candidate.contract, staged.newColumns)) ?? problem,
    note,
  });
}

async function carryOut(tx: TableTransaction, entry: Entry, decision: Decision): Promise<void> {
  const { delivery, staged } = entry;
  switch (decision.kind) {
    case 'skip':
      return tx.settle(entry, decision.move);
    case 'quarantine': {
      const report = quarantineReport(delivery.key, decision.problem, staged.report);
      const { evidence, move } = await quarantineFile(tx.ctx, delivery, report);
      return tx.settle(entry, move, evidence);
    }
    case 'load':
      return tx.settle(entry, { state: 'loaded', reason: decision.note });
  }
}
