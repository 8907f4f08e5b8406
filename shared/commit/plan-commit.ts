import type { Contract } from '../contract/model.js';
import { mapConcurrent } from '../core/concurrent.js';
import { partitionName } from '../core/data-file.js';
import { moved, type Delivery, type Move } from '../core/delivery.js';
import type { NewColumn } from '../core/layout.js';
import { MAX_TRANSACTION_ITEMS } from '../core/ports/items.js';
import { quarantineReport, type Problem } from '../core/report.js';
import { addColumns } from '../iceberg/evolution/evolve.js';
import { getDeliveries } from '../ledger/deliveries.js';
import { readStaged, type InboxRow } from '../ledger/inbox.js';
import { REQUEST_CONCURRENCY } from '../ledger/lake-objects.js';
import { contentKey, latestKey } from '../ledger/loaded-deliveries.js';
import { compareOrders, orderOf, orderText } from '../ledger/order.js';
import { quarantineFile } from '../ledger/quarantine.js';
import {
  activate,
  contractInForce,
  contractHashOf,
  readContractVersion,
  type ContractVersion,
} from '../table/contract-versions.js';
import type { TableTransaction } from '../table/transaction.js';
import { decideByPartition } from './decide-partitions.js';
import { decideByScope, scopeKeyOf } from './decide-scope.js';
import type { Candidate, Decision, Load } from './decision.js';
import { removeRowsOf } from './remove-rows.js';
import { checkRowCountChange } from './row-count-change.js';
import { mergeUpsert } from './upsert/merge.js';

/** A loaded delivery takes at least four of a transaction's items. */
export const MAX_COMMIT_DELIVERIES = Math.floor(MAX_TRANSACTION_ITEMS / 4) - 1;

export const CONTRACT_CHANGED = 'contract_changed';

const REVALIDATE: Move = {
  state: 'validating',
  reason: {
    code: CONTRACT_CHANGED,
    message: 'The contract changed after the file was checked, so it is checked again.',
  },
};

/** Says why the columns that a file brings cannot be added. The mirrors supply it, since it is they that would misread. */
export type ColumnCheck = (
  tx: TableTransaction,
  contract: Contract,
  added: NewColumn[],
) => Promise<Problem | undefined>;

interface Entry extends Candidate {
  row: InboxRow;
}

/**
 * Adds staged deliveries to a transaction one at a time, oldest first, each seeing the effect of those before it. It
 * stops when the transaction is full; the first delivery always goes in.
 */
export async function planDeliveries(tx: TableTransaction, rows: InboxRow[], checkColumns: ColumnCheck): Promise<void> {
  const { ctx } = tx;
  const hash = contractHashOf(tx.metadata);
  const version = await readContractVersion(ctx, hash);
  for (const entry of await entriesOf(tx, rows, version)) {
    const first = tx.settled().length === 0;
    const addsColumns = entry.delivery.contract === hash && entry.staged.newColumns.length > 0;
    if (addsColumns && !first) return;
    const undo = tx.checkpoint();
    const decision: Decision =
      entry.delivery.contract === hash ? await decide(tx, entry, checkColumns) : { kind: 'skip', move: REVALIDATE };
    // The delivery and its inbox row, and for a quarantined one its notice.
    const settling = decision.kind === 'quarantine' ? 3 : 2;
    if (!first && tx.itemCount() + settling > MAX_TRANSACTION_ITEMS) return undo();
    if (addsColumns && decision.kind === 'load') {
      tx.activate(activate(ctx, addColumns(tx.metadata, entry.staged.newColumns), version));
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

async function stagedDeliveries({ ctx }: TableTransaction, rows: InboxRow[]): Promise<Candidate['delivery'][]> {
  const ids = rows.map((row) => row.delivery);
  const found = await getDeliveries(ctx, ids);
  return ids.map((id) => {
    const delivery = found.get(id);
    if (delivery?.state !== 'staged' || !delivery.sha256)
      throw new Error(`Delivery ${id} is in an inbox but not staged`);
    return { ...delivery, sha256: delivery.sha256 };
  });
}

async function entriesOf(tx: TableTransaction, rows: InboxRow[], version: ContractVersion): Promise<Entry[]> {
  const contract = contractInForce(version);
  const deliveries = await stagedDeliveries(tx, rows);
  const entries = await mapConcurrent(rows, REQUEST_CONCURRENCY, async (row, index) => {
    return { row, contract, delivery: deliveries[index], staged: await readStaged(tx.ctx, row) };
  });
  const keys = deliveries.flatMap((delivery) => [
    scopeKeyOf(contract, delivery),
    contentKey(contract.dataset, delivery),
  ]);
  await tx.state.fetch([latestKey(contract.dataset), ...keys]);
  return entries.sort(
    ({ delivery: a }, { delivery: b }) => compareOrders(orderOf(a), orderOf(b)) || a.eventTime - b.eventTime,
  );
}

/** Leaves the table state as they should be after the decision. */
async function decide(tx: TableTransaction, candidate: Candidate, checkColumns: ColumnCheck): Promise<Decision> {
  // The baseline is taken first, since loading may retire it.
  const { problem: rowCountProblem, note } = await checkRowCountChange(tx.loaded, candidate);
  const problem = (await checkColumns(tx, candidate.contract, candidate.staged.newColumns)) ?? rowCountProblem;
  const undo = tx.checkpoint();
  const decideInMode = candidate.contract.write.mode === 'replace_partitions' ? decideByPartition : decideByScope;
  const decision = await decideInMode(tx, candidate);
  if (decision.kind !== 'load') return decision;
  if (!problem) return { ...decision, note: decision.note ?? note };
  undo();
  return { kind: 'quarantine', problem };
}

async function carryOut(tx: TableTransaction, entry: Entry, decision: Decision): Promise<void> {
  const { ctx } = tx;
  const { row, delivery, staged } = entry;
  const settle = (settled: Delivery): void => tx.settle(row, settled, decision.kind === 'load');
  switch (decision.kind) {
    case 'skip':
      return settle(moved(delivery, decision.move, ctx.clock.now()));
    case 'quarantine': {
      const report = quarantineReport(delivery.key, decision.problem, staged.report);
      const { evidence, move } = await quarantineFile(ctx, delivery, report);
      return settle(moved({ ...delivery, ...evidence }, move, ctx.clock.now()));
    }
    case 'load':
      await applyLoad(tx, entry.contract, decision);
      return settle(moved(delivery, { state: 'loaded', reason: decision.note }, ctx.clock.now()));
  }
}

/** Changes the draft's files as a decision to load demands. */
async function applyLoad(tx: TableTransaction, contract: Contract, load: Load): Promise<void> {
  const { draft } = tx;
  tx.makeSnapshot();
  if (contract.write.mode === 'upsert')
    return mergeUpsert(tx, contract, { files: load.files, order: orderText(load.order) });
  if (contract.write.mode === 'replace_table') draft.remove(await draft.liveFiles());
  else await removeRowsOf(tx, load.replaces);
  const { clears } = load;
  if (clears?.size) draft.remove((await draft.liveFiles()).filter((file) => clears.has(partitionName(file))));
  draft.add(load.files);
}
