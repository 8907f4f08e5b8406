import type { Contract } from '../contract/model.js';
import { mapConcurrent } from '../core/concurrent.js';
import { moved, type Delivery } from '../core/delivery.js';
import { MAX_TRANSACTION_ITEMS } from '../core/ports/items.js';
import { quarantineReport } from '../core/report.js';
import { addColumns } from '../iceberg/evolution/evolve.js';
import { getDeliveries } from '../ledger/deliveries.js';
import { readStaged, type InboxRow, type Staged } from '../ledger/inbox.js';
import { REQUEST_CONCURRENCY } from '../ledger/lake-objects.js';
import { contentKey, latestKey, originOf } from '../ledger/loaded-deliveries.js';
import { compareOrders } from '../ledger/order.js';
import { quarantineFile } from '../ledger/quarantine.js';
import { activate, contractInForce, contractHashOf, readContractVersion } from '../table/contract-versions.js';
import type { TableTransaction } from '../table/transaction.js';
import { fullLoadKeyOf } from './modes/by-key.js';
import { scopeKeyOf } from './modes/by-scope.js';
import { REVALIDATE, decide, applyLoad, type ColumnCheck } from './modes/decide.js';
import { candidateOf, type Candidate, type Decision } from './modes/decision.js';
import { checkRowCountChange } from './modes/row-count-change.js';

/** A loaded delivery takes at least four of a transaction's items. */
export const MAX_COMMIT_DELIVERIES = Math.floor(MAX_TRANSACTION_ITEMS / 4) - 1;

interface Entry {
  row: InboxRow;
  delivery: Delivery;
  staged: Staged;
  candidate: Candidate;
}

/**
 * Adds staged deliveries to a transaction one at a time, oldest first, each seeing the effect of those before it. It
 * stops when the transaction is full; the first delivery always goes in.
 */
export async function planDeliveries(tx: TableTransaction, rows: InboxRow[], checkColumns: ColumnCheck): Promise<void> {
  const { ctx } = tx;
  const hash = contractHashOf(tx.metadata);
  const version = await readContractVersion(ctx, hash);
  for (const entry of await entriesOf(tx, rows, contractInForce(version))) {
    const { delivery, staged } = entry;
    const first = tx.settled().length === 0;
    const addsColumns = delivery.contract === hash && staged.newColumns.length > 0;
    if (addsColumns && !first) return;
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

/** Takes a delivery out of the inbox without looking at its files. */
export async function settleUnseen(
  tx: TableTransaction,
  row: InboxRow,
  change: (staged: Delivery) => Delivery,
): Promise<void> {
  const [delivery] = await stagedDeliveries(tx, [row]);
  tx.settle(row, change(delivery));
}

async function stagedDeliveries(
  { ctx }: TableTransaction,
  rows: InboxRow[],
): Promise<(Delivery & { sha256: string })[]> {
  const ids = rows.map((row) => row.delivery);
  const found = await getDeliveries(ctx, ids);
  return ids.map((id) => {
    const delivery = found.get(id);
    if (delivery?.state !== 'staged' || !delivery.sha256)
      throw new Error(`Delivery ${id} is in an inbox but not staged`);
    return { ...delivery, sha256: delivery.sha256 };
  });
}

async function entriesOf(tx: TableTransaction, rows: InboxRow[], contract: Contract): Promise<Entry[]> {
  const deliveries = await stagedDeliveries(tx, rows);
  const entries = await mapConcurrent(rows, REQUEST_CONCURRENCY, async (row, index) => {
    const [delivery, staged] = [deliveries[index], await readStaged(tx.ctx, row)];
    return { row, delivery, staged, candidate: candidateOf(contract, delivery, staged) };
  });
  const keys = entries.flatMap(({ candidate }) => [
    scopeKeyOf(candidate),
    contentKey(contract.dataset, candidate),
    latestKey(contract.dataset, originOf(candidate)),
    ...(contract.write.mode === 'upsert' ? [fullLoadKeyOf(candidate)] : []),
  ]);
  await tx.state.fetch(keys);
  return entries.sort(
    ({ candidate: a }, { candidate: b }) => compareOrders(a.order, b.order) || a.order.eventTime - b.order.eventTime,
  );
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
