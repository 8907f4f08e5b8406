import type { Contract } from '../contract/model.js';
import { mapConcurrent } from '../core/concurrent.js';
import { moved, type Delivery } from '../core/delivery.js';
import { MAX_TRANSACTION_ITEMS } from '../core/ports/items.js';
import { quarantineReport } from '../core/report.js';
import { addColumns } from '../iceberg/evolution/evolve.js';
import type { Context } from '../ledger/context.js';
import { getDeliveries } from '../ledger/deliveries.js';
import { readInbox, readIntact, type InboxRow, type Staged } from '../ledger/inbox.js';
import { REQUEST_CONCURRENCY } from '../ledger/lake-objects.js';
import { contentKey, latestKey, originOf } from '../ledger/loaded-deliveries.js';
import { compareOrders } from '../ledger/order.js';
import { quarantineFile } from '../ledger/quarantine.js';
import { activate, contractInForce, contractHashOf, readContractVersion } from '../table/contract-versions.js';
import type { TableTransaction } from '../table/transaction.js';
import { fullLoadKeyOf } from './modes/by-key.js';
import { scopeKeyOf } from './modes/by-scope.js';
import { REVALIDATE, decide, applyLoad, RESTAGE, type ColumnCheck } from './modes/decide.js';
import { candidateOf, type Candidate, type Decision } from './modes/decision.js';
import { checkRowCountChange } from './modes/row-count-change.js';

/** A loaded delivery takes at least four of a transaction's items. */
export const MAX_COMMIT_DELIVERIES = Math.floor(MAX_TRANSACTION_ITEMS / 4) - 1;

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
export async function readInboxFiles(ctx: Context, dataset: string): Promise<InboxFile[]> {
  const rows = await readInbox(ctx, dataset, MAX_COMMIT_DELIVERIES);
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
 * stops when the transaction is full or the time `until` has come; the first delivery always goes in. With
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
  const documents = await mapConcurrent(files, REQUEST_CONCURRENCY, ({ row }) => readIntact(ctx, row));
  const lost = files.filter((_, index) => !documents[index]);
  for (const { row, delivery } of lost) tx.settle(row, moved(delivery, RESTAGE, ctx.clock.now()));
  if (lost.length > 0) return;
  const entries = await entriesOf(tx, files, documents as Staged[], contractInForce(version));
  for (const entry of keepOrder ? entries : entries.sort(oldestFirst)) {
    const { delivery, staged } = entry;
    const first = tx.settled().length === 0;
    const addsColumns = delivery.contract === hash && staged.newColumns.length > 0;
    if (!first && (addsColumns || ctx.clock.now() >= until)) return;
    const undo = tx.checkpoint();
    const decision: Decision =
      delivery.contract === hash ? await judge(tx, entry, checkColumns) : { kind: 'skip', move: REVALIDATE };
    // The delivery and its inbox row, and for a quarantined one its notice.
    const settling = decision.kind === 'quarantine' ? 3 : 2;
    if (!first && tx.itemCount() + settling > MAX_TRANSACTION_ITEMS) return undo();
    if (addsColumns && decision.kind === 'load') {
      tx.activate(activate(ctx, addColumns(tx.metadata, staged.newColumns), version));
    }
    await carryOut(tx, entry, decision);
    if (addsColumns) return;
  }
}

async function entriesOf(
  tx: TableTransaction,
  files: InboxFile[],
  documents: Staged[],
  contract: Contract,
): Promise<Entry[]> {
  const entries = files.map((file, index) => {
    const staged = documents[index];
    return { ...file, staged, candidate: candidateOf(contract, file.delivery, staged) };
  });
  const keys = entries.flatMap(({ candidate }) => [
    scopeKeyOf(candidate),
    contentKey(contract.dataset, candidate),
    latestKey(contract.dataset, originOf(candidate)),
    ...(contract.write.mode === 'upsert' ? [fullLoadKeyOf(candidate)] : []),
  ]);
  await tx.state.fetch(keys);
  return entries;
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

async function carryOut(
  tx: TableTransaction,
  { row, delivery, staged, candidate }: Entry,
  decision: Decision,
): Promise<void> {
  const { ctx } = tx;
  switch (decision.kind) {
    case 'skip':
      return tx.settle(row, moved(delivery, decision.move, ctx.clock.now()));
    case 'quarantine': {
      const report = quarantineReport(delivery.key, decision.problem, staged.report);
      const { evidence, move } = await quarantineFile(ctx, delivery, report);
      return tx.settle(row, moved({ ...delivery, ...evidence }, move, ctx.clock.now()));
    }
    case 'load':
      await applyLoad(tx, candidate, decision);
      return tx.settle(row, moved(delivery, { state: 'loaded', reason: decision.note }, ctx.clock.now()), true);
  }
}
