// The upsert mode, in which a delivery of a `full` source is the whole table and others change single keys.
import type { LedgerKey } from '../../ledger/items.js';
import { scopeKey, deliveryIdsOf, type ReplaceScope, type LoadedDelivery } from '../../ledger/loaded-deliveries.js';
import { orderAgainst, isBelow, orderText, type Order } from '../../ledger/order.js';
import type { TableTransaction } from '../../table/transaction.js';
import { decideByScope, scopeKeyOf, isRepeatOf } from './by-scope.js';
import {
  scopeNameOf,
  undeclaredBatch,
  supersededBy,
  isInScopeOf,
  claimScope,
  duplicateOf,
  loadedDeliveryOf,
  type Candidate,
  type Decision,
} from './decision.js';

/** Its occupant is the latest full delivery. */
export function fullLoadKeyOf(candidate: Candidate): LedgerKey {
  return scopeKey(candidate.contract.dataset, 'table', scopeNameOf(candidate.contract, candidate));
}

/** Judges a delivery, and records the result in the table state. */
export async function decideUpsert(tx: TableTransaction, candidate: Candidate): Promise<Decision> {
  const scope = await tx.state.get<ReplaceScope>(fullLoadKeyOf(candidate));
  if (!scope && !candidate.isFull) return decideByScope(tx, candidate);
  const lastFull = await tx.loaded.find(scope?.live);
  const unbatched = candidate.isFull && undeclaredBatch(candidate, [lastFull]);
  if (unbatched) return unbatched;
  const ownScope = await tx.state.get<ReplaceScope>(scopeKeyOf(candidate));
  const order = await orderAgainst(tx.ctx, candidate, ownScope?.order);
  if (!isBelow(order, scope?.order)) {
    return candidate.isFull ? decideFull(tx, candidate, order, lastFull) : decideByScope(tx, candidate);
  }
  // It is older than the full load. Only `order_by` could let a row of it win, and it may bring back no key.
  if (candidate.contract.write.orderBy === undefined || !isBelow(order, lastFull?.order)) {
    return { kind: 'skip', move: supersededBy(lastFull) };
  }
  const decision = await decideByScope(tx, candidate);
  return decision.kind === 'load' ? { ...decision, unmatched: { drop: 'incoming' } } : decision;
}

async function decideFull(
  tx: TableTransaction,
  candidate: Candidate,
  order: Order,
  lastFull: LoadedDelivery | undefined,
): Promise<Decision> {
  const keys = [scopeKeyOf(candidate), fullLoadKeyOf(candidate)];
  const loaded = await tx.loaded.list();
  const outside = loaded.filter((entry) => !isInScopeOf(candidate, entry));
  // Once changes have come since, the same bytes say that those are undone.
  const isUnchanged =
    lastFull && loaded.every((entry) => !isBelow(lastFull.order, entry.order) || outside.includes(entry));
  if (isUnchanged && isRepeatOf(lastFull, candidate)) {
    for (const key of keys) await claimScope(tx, key, order);
    return duplicateOf(lastFull);
  }
  // None of its rows will be left. Parts that still counted as loaded would be missing if their batch was formed again.
  if (lastFull?.parts && candidate.contract.write.orderBy === undefined) {
    await tx.retire(lastFull, supersededBy(candidate));
  }
  const entry = loadedDeliveryOf(candidate, order);
  await tx.loaded.add(entry);
  for (const key of keys) await claimScope(tx, key, order, entry);
  // The kept parts are not applied again, so a key of theirs that has changed since would be taken for one that it lacks.
  const since = candidate.kept?.isLastFull ? loaded.filter(({ key }) => key !== candidate.key) : [];
  const staying = [...outside, ...since];
  const spared = {
    ids: new Set([...staying.flatMap(deliveryIdsOf), ...(candidate.kept?.ids ?? [])]),
    orders: new Set(staying.map((other) => orderText(other.order))),
  };
  return { kind: 'load', order, files: candidate.files, replaces: [], unmatched: { drop: 'older', spared } };
}
