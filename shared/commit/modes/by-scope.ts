// The write modes in which a delivery competes for one replace scope: its key, its business date, or the whole table.
import type { Contract } from '../../contract/model.js';
import type { LedgerKey } from '../../ledger/items.js';
import { scopeKey, type LoadedDelivery, type ReplaceScope } from '../../ledger/loaded-deliveries.js';
import { highestOrder, isBelow, orderAgainst, type Order } from '../../ledger/order.js';
import type { TableTransaction } from '../../table/transaction.js';
import {
  claimScope,
  duplicateOf,
  loadedDeliveryOf,
  supersededBy,
  undeclaredResend,
  scopeNameOf,
  undeclaredBatch,
  isInScopeOf,
  isSameOrigin,
  type Candidate,
  type Decision,
} from './decision.js';

export function scopeKeyOf(candidate: Candidate): LedgerKey {
  const { dataset, write } = candidate.contract;
  const within = scopeNameOf(candidate.contract, candidate);
  if (write.mode === 'replace_table') return scopeKey(dataset, 'table', within);
  if (write.mode === 'replace_date') return scopeKey(dataset, 'date', (candidate.businessDate ?? '') + within);
  // A batch's parts may fall in several dates and scopes. A file's key already says which are its own.
  return scopeKey(dataset, 'key', candidate.key + (candidate.parts ? (candidate.businessDate ?? '') + within : ''));
}

/** Judges a delivery, and records the result in the table state. */
export async function decideByScope(tx: TableTransaction, candidate: Candidate): Promise<Decision> {
  const { contract, files } = candidate;
  const { mode, resend } = contract.write;
  const key = scopeKeyOf(candidate);
  const scope = await tx.state.get<ReplaceScope>(key);
  const occupants = await occupantsOf(tx, candidate, scope);
  const unbatched = undeclaredBatch(candidate, occupants);
  if (unbatched) return unbatched;
  const highest = highestOrder([scope?.order, ...occupants.map(({ order }) => order)]);
  const order = await orderAgainst(tx.ctx, candidate, highest);
  if (occupants.length === 1 && isRepeatOf(occupants[0], candidate)) {
    await claimScope(tx, key, order);
    return duplicateOf(occupants[0]);
  }
  if (isBelow(order, highest) && losesWhenLate(contract, order, occupants[0])) {
    return { kind: 'skip', move: supersededBy(occupants[0]) };
  }
  // A correction with no rows has none to double, and withdraws its key's rows whoever else has sent an empty file.
  const withdraws = resend === 'replace' && candidate.rows === 0;
  const original = withdraws && occupants.length > 0 ? undefined : await originalElsewhere(tx, candidate);
  if (original && withdraws) await claimScope(tx, key, order);
  if (original) return duplicateOf(original);
  if (mode === 'append' && resend === undefined && occupants.length > 0) return undeclaredResend(occupants[0], '');

  const replaces = mode === 'upsert' || (mode === 'append' && resend === 'append') ? [] : occupants;
  for (const occupant of replaces) await tx.retire(occupant, supersededBy(candidate));
  const entry = loadedDeliveryOf(candidate, order);
  await tx.loaded.add(entry);
  await claimScope(tx, key, order, entry);
  return { kind: 'load', order, files, replaces };
}

/** A date or a table has several occupants in one scope only when the contract has just changed. */
async function occupantsOf(
  { loaded }: TableTransaction,
  candidate: Candidate,
  scope: ReplaceScope | undefined,
): Promise<LoadedDelivery[]> {
  const { mode } = candidate.contract.write;
  if (mode === 'replace_table' || mode === 'replace_date') {
    const listed = await loaded.list(mode === 'replace_date' ? candidate.businessDate : undefined);
    return listed.filter((entry) => isInScopeOf(candidate, entry));
  }
  const live = await loaded.find(scope?.live);
  return live ? [live] : [];
}

/** A file's key counts as its day, since only a change of contract can date it differently. A batch's name does not. */
export function isRepeatOf(occupant: LoadedDelivery, candidate: Candidate): boolean {
  const isSameDay =
    occupant.businessDate === candidate.businessDate || (!candidate.parts && occupant.key === candidate.key);
  return !candidate.released && occupant.sha256 === candidate.sha256 && isSameDay && isSameOrigin(candidate, occupant);
}

function losesWhenLate({ write }: Contract, order: Order, occupant: LoadedDelivery | undefined): boolean {
  // Each row records its order, so a late upsert can still be applied. But a repeat raised only the scope's order and
  // not its rows', so a delivery from between the two would wrongly win.
  if (write.mode === 'upsert') return !isBelow(order, occupant?.order);
  if (write.mode !== 'append') return true;
  // While the contract has not said that a re-send is a correction, the older file may hold rows of its own.
  return write.resend === 'replace' || (write.resend === undefined && occupant === undefined);
}

/** A loaded delivery with the same bytes, date, source and fields, which is not the one that this would replace. */
async function originalElsewhere(tx: TableTransaction, candidate: Candidate): Promise<LoadedDelivery | undefined> {
  const { mode } = candidate.contract.write;
  if (candidate.released || mode === 'replace_date' || mode === 'replace_table') return undefined;
  // An upsert's earlier versions of a key stay loaded, and going back to one that has rows is a change.
  const mayGoBack = mode === 'upsert' && candidate.rows > 0;
  const twins = await tx.loaded.withContent(candidate);
  return twins.find((twin) => isSameOrigin(candidate, twin) && (!mayGoBack || twin.key !== candidate.key));
}
