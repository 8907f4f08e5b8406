// What the write modes share: the delivery being judged, the possible verdicts, and the reasons given for them.
import type { Contract } from '../contract/model.js';
import { rowCountOf, type DataFile } from '../core/data-file.js';
import type { Delivery, Move, Reason } from '../core/delivery.js';
import type { Problem } from '../core/report.js';
import type { Staged } from '../ledger/inbox.js';
import type { LedgerKey } from '../ledger/items.js';
import type { LoadedDelivery, LoadedRef, ReplaceScope } from '../ledger/loaded-deliveries.js';
import { isBelow, type Order } from '../ledger/order.js';
import type { TableTransaction } from '../table/transaction.js';

export interface Candidate {
  delivery: Delivery & LoadedRef;
  staged: Staged;
  contract: Contract;
}

export interface Load {
  kind: 'load';
  order: Order;
  files: DataFile[];
  /** Deliveries whose remaining rows all go. */
  replaces: LoadedDelivery[];
  /** Partitions whose rows all go, by `partitionName`. */
  clears?: Set<string>;
  note?: Reason;
}

export type Decision = Load | { kind: 'skip'; move: Move } | { kind: 'quarantine'; problem: Problem };

export function duplicateOf(original: LoadedDelivery): Decision {
  const message = `The same bytes were already loaded from ${original.key}.`;
  return { kind: 'skip', move: { state: 'duplicate', reason: { code: 'duplicate', message, delivery: original.id } } };
}

export function supersededBy(newer: { id: string; key: string } | undefined): Move {
  const message = newer
    ? `The newer delivery of ${newer.key} takes its place.`
    : 'A newer delivery has taken its place.';
  return { state: 'superseded', reason: { code: 'superseded', message, delivery: newer?.id } };
}

export function undeclaredResend(earlier: LoadedDelivery, consequence: string): Decision {
  const message =
    `Different bytes were already loaded under this key (delivery ${earlier.id})${consequence}, and the contract does ` +
    'not say what a re-send means. Set write.resend to replace if this is a correction, or to append if the vendor ' +
    'reuses one name for new rows. Then retry.';
  return { kind: 'quarantine', problem: { code: 'undeclared_resend', message } };
}

export function isEmpty({ staged }: Candidate): boolean {
  return staged.report.rows_accepted === 0;
}

export function loadedDeliveryOf({ delivery, staged }: Candidate, order: Order, files: DataFile[]): LoadedDelivery {
  const { id, sha256, businessDate, key } = delivery;
  return { id, sha256, businessDate, key, order, rows: staged.report.rows_accepted, liveRows: rowCountOf(files) };
}

/** Makes `live` the scope's occupant, or without it only raises the scope's order. An older delivery does neither. */
export async function claimScope(
  tx: TableTransaction,
  key: LedgerKey,
  order: Order,
  live?: ReplaceScope['live'],
): Promise<void> {
  const scope = await tx.state.get<ReplaceScope>(key);
  if (isBelow(order, scope?.order)) return;
  const ref = live && { id: live.id, sha256: live.sha256, businessDate: live.businessDate, rows: live.rows };
  await tx.state.set(key, { order, live: ref ?? scope?.live } satisfies ReplaceScope);
}
