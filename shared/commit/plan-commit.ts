import { mapConcurrent } from '../core/concurrent.js';
import { moved, type Delivery, type Move } from '../core/delivery.js';
import { MAX_TRANSACTION_ITEMS } from '../core/ports/items.js';
import { heldReport } from '../core/report.js';
import { addColumns } from '../iceberg/evolution/evolve.js';
import { getDeliveries } from '../ledger/deliveries.js';
import { readStaged, type InboxRow } from '../ledger/inbox.js';
import { REQUEST_CONCURRENCY } from '../ledger/lake-objects.js';
import { contentKey, latestKey } from '../ledger/loaded-deliveries.js';
import { compareOrders, orderOf } from '../ledger/order.js';
import { holdFile } from '../ledger/quarantine.js';
import { newColumnProblem } from '../mirrors/refusals.js';
import { activate, contractInForce, editionHashOf, readEdition, type Edition } from '../table/contract-versions.js';
import type { Revision } from '../table/transaction.js';
import { applyLoad } from './apply-load.js';
import { decideByPartition } from './decide-partitions.js';
import { decideBySlot, slotKeyOf } from './decide-scope.js';
import type { Candidate, Decision } from './decision.js';
import { checkRowCountChange } from './row-count-change.js';

/** A loaded delivery takes at least four of a transaction's items. */
export const MAX_FOLDED = Math.floor(MAX_TRANSACTION_ITEMS / 4) - 1;

export const CONTRACT_CHANGED = 'contract_changed';

const REVALIDATE: Move = {
  state: 'validating',
  reason: {
    code: CONTRACT_CHANGED,
    message: 'The contract changed after the file was checked, so it is checked again.',
  },
};

interface Entry extends Candidate {
  row: InboxRow;
}

/**
 * Folds staged deliveries into a revision one at a time, oldest first, each seeing the effect of those before it. It
 * stops when the transaction is full; the first delivery always goes in.
 */
export async function foldInbox(revision: Revision, rows: InboxRow[]): Promise<void> {
  const { ctx } = revision;
  const hash = editionHashOf(revision.metadata);
  const edition = await readEdition(ctx, hash);
  for (const entry of await entriesOf(revision, rows, edition)) {
    const first = revision.settlements.size === 0;
    const addsColumns = entry.delivery.contract === hash && entry.staged.newColumns.length > 0;
    if (addsColumns && !first) return;
    const undo = revision.checkpoint();
    const decision: Decision =
      entry.delivery.contract === hash ? await decide(revision, entry) : { kind: 'skip', move: REVALIDATE };
    // The delivery and its inbox row, and for a held one its notice.
    const settling = decision.kind === 'hold' ? 3 : 2;
    if (!first && revision.itemCount() + settling > MAX_TRANSACTION_ITEMS) return undo();
    if (addsColumns && decision.kind === 'load') {
      revision.activate(activate(ctx, addColumns(revision.metadata, entry.staged.newColumns), edition));
    }
    await carryOut(revision, entry, decision);
    if (addsColumns) return;
  }
}

/** Takes a delivery out of the inbox without looking at its files. */
export async function settleUnseen(
  revision: Revision,
  row: InboxRow,
  change: (staged: Delivery) => Delivery,
): Promise<void> {
  const [delivery] = await stagedDeliveries(revision, [row]);
  revision.settlements.set(delivery.id, { row, delivery: change(delivery), loaded: false });
}

async function stagedDeliveries({ ctx }: Revision, rows: InboxRow[]): Promise<Candidate['delivery'][]> {
  const ids = rows.map((row) => row.delivery);
  const found = await getDeliveries(ctx, ids);
  return ids.map((id) => {
    const delivery = found.get(id);
    if (delivery?.state !== 'staged' || !delivery.sha256)
      throw new Error(`Delivery ${id} is in an inbox but not staged`);
    return { ...delivery, sha256: delivery.sha256 };
  });
}

async function entriesOf(revision: Revision, rows: InboxRow[], edition: Edition): Promise<Entry[]> {
  const contract = contractInForce(edition);
  const deliveries = await stagedDeliveries(revision, rows);
  const entries = await mapConcurrent(rows, REQUEST_CONCURRENCY, async (row, index) => {
    return { row, contract, delivery: deliveries[index], staged: await readStaged(revision.ctx, row) };
  });
  const keys = deliveries.flatMap((delivery) => [
    slotKeyOf(contract, delivery),
    contentKey(contract.dataset, delivery),
  ]);
  await revision.marks.fetch([latestKey(contract.dataset), ...keys]);
  return entries.sort(
    ({ delivery: a }, { delivery: b }) => compareOrders(orderOf(a), orderOf(b)) || a.eventTime - b.eventTime,
  );
}

/** Leaves the marks as they should be after the decision. */
async function decide(revision: Revision, candidate: Candidate): Promise<Decision> {
  // The baseline is taken first, since loading may retire it.
  const { problem: rowCountProblem, note } = await checkRowCountChange(revision.holdings, candidate);
  const problem = (await newColumnProblem(revision, candidate)) ?? rowCountProblem;
  const undo = revision.checkpoint();
  const decideInMode = candidate.contract.write.mode === 'replace_partitions' ? decideByPartition : decideBySlot;
  const decision = await decideInMode(revision, candidate);
  if (decision.kind !== 'load') return decision;
  if (!problem) return { ...decision, note: decision.note ?? note };
  undo();
  return { kind: 'hold', problem };
}

async function carryOut(revision: Revision, entry: Entry, decision: Decision): Promise<void> {
  const { ctx } = revision;
  const { row, delivery, staged } = entry;
  // A rival has loaded it since the inbox was read. DynamoDB would refuse the transaction, which names it twice.
  if (revision.moves.some(({ id }) => id === delivery.id)) {
    throw new Error(`Delivery ${delivery.id} is in an inbox but already loaded`);
  }
  const settle = (settled: Delivery): void =>
    void revision.settlements.set(delivery.id, { row, delivery: settled, loaded: decision.kind === 'load' });
  switch (decision.kind) {
    case 'skip':
      return settle(moved(delivery, decision.move, ctx.clock.now()));
    case 'hold': {
      const quarantine = await holdFile(ctx, delivery, heldReport(delivery.key, decision.problem, staged.report));
      return settle(quarantine(delivery));
    }
    case 'load':
      await applyLoad(revision, entry.contract, decision);
      return settle(moved(delivery, { state: 'loaded', reason: decision.note }, ctx.clock.now()));
  }
}
