// The write modes in which a delivery competes for one slot: its key, its business date, or the whole table.
import type { Contract } from '../contract/model.js';
import type { Delivery } from '../core/delivery.js';
import type { LedgerKey } from '../ledger/items.js';
import { slotKey, type Holding, type Slot } from '../ledger/loaded-deliveries.js';
import { highestOrder, isBelow, orderAgainst, type Order } from '../ledger/order.js';
import type { Revision } from '../table/transaction.js';
import {
  claimSlot,
  duplicateOf,
  holdingOf,
  isEmpty,
  supersededBy,
  undeclaredResend,
  type Candidate,
  type Decision,
} from './decision.js';

export function slotKeyOf({ dataset, write }: Contract, delivery: Delivery): LedgerKey {
  if (write.mode === 'replace_table') return slotKey(dataset, 'table');
  if (write.mode === 'replace_date') return slotKey(dataset, 'date', delivery.businessDate);
  return slotKey(dataset, 'key', delivery.key);
}

/** Judges a delivery, and records the result in the revision's marks. */
export async function decideBySlot(revision: Revision, candidate: Candidate): Promise<Decision> {
  const { delivery, contract, staged } = candidate;
  const key = slotKeyOf(contract, delivery);
  const slot = await revision.marks.get<Slot>(key);
  const occupants = await occupantsOf(revision, candidate, slot);
  const highest = highestOrder([slot?.order, ...occupants.map(({ order }) => order)]);
  const order = await orderAgainst(revision.ctx, delivery, highest);

  if (!delivery.released && occupants.length === 1 && isRepeatOf(occupants[0], candidate)) {
    await claimSlot(revision, key, order);
    return duplicateOf(occupants[0]);
  }
  if (isBelow(order, highest) && losesWhenLate(contract, order, occupants[0])) {
    return { kind: 'skip', move: supersededBy(occupants[0]) };
  }
  const { mode, resend } = contract.write;
  // A correction with no rows has none to double, and withdraws its key's rows whoever else has sent an empty file.
  const withdraws = resend === 'replace' && isEmpty(candidate);
  const original = withdraws && occupants.length > 0 ? undefined : await originalElsewhere(revision, candidate);
  if (original && withdraws) await claimSlot(revision, key, order);
  if (original) return duplicateOf(original);
  if (mode === 'append' && resend === undefined && occupants.length > 0) return undeclaredResend(occupants[0], '');

  const replaces = mode === 'upsert' || (mode === 'append' && resend === 'append') ? [] : occupants;
  for (const occupant of replaces) await revision.retire(occupant, supersededBy(delivery));
  const holding = holdingOf(candidate, order, staged.files);
  await revision.holdings.add(holding);
  await claimSlot(revision, key, order, holding);
  return { kind: 'load', order, files: staged.files, replaces };
}

/** A date or a table has several occupants only when the contract has just changed over from `append`. */
async function occupantsOf({ holdings }: Revision, candidate: Candidate, slot: Slot | undefined): Promise<Holding[]> {
  const { mode } = candidate.contract.write;
  if (mode === 'replace_table') return holdings.list();
  if (mode === 'replace_date') return holdings.list(candidate.delivery.businessDate);
  const live = await holdings.find(slot?.live);
  return live ? [live] : [];
}

/** Under one key the date cannot differ, unless the contract changed how it is read. */
function isRepeatOf(occupant: Holding, { delivery }: Candidate): boolean {
  const sameDay = occupant.businessDate === delivery.businessDate || occupant.key === delivery.key;
  return occupant.sha256 === delivery.sha256 && sameDay;
}

function losesWhenLate({ write }: Contract, order: Order, occupant: Holding | undefined): boolean {
  // Rows keep their own order, so a late upsert is applied. But a repeat raised only the slot's order and not its
  // rows', so a delivery from between the two would wrongly win.
  if (write.mode === 'upsert') return !isBelow(order, occupant?.order);
  if (write.mode !== 'append') return true;
  // While the contract has not said that a re-send is a correction, the older file may hold rows of its own.
  return write.resend === 'replace' || (write.resend === undefined && occupant === undefined);
}

/** A loaded delivery with the same bytes and business date, which is not the one that this would replace. */
async function originalElsewhere(revision: Revision, candidate: Candidate): Promise<Holding | undefined> {
  const { delivery, contract } = candidate;
  const { mode } = contract.write;
  if (delivery.released || mode === 'replace_date' || mode === 'replace_table') return undefined;
  // An upsert's earlier versions of a key stay loaded, and going back to one that has rows is a change.
  const mayGoBack = mode === 'upsert' && !isEmpty(candidate);
  return (await revision.holdings.withContent(delivery)).find(({ key }) => !mayGoBack || key !== delivery.key);
}
