// A notice says that someone must be told of something. It is stored in the transaction that makes the thing true, so
// no crash can lose it, and the functions that store it never wait for a messaging service.
import type { Delivery } from '../core/delivery.js';
import { deleteItem, putItem, type LedgerKey, type LedgerWrite } from './items.js';

export type FileNotice = { kind: 'quarantined' | 'failed' } & Pick<
  Delivery,
  'key' | 'businessDate' | 'reason' | 'report' | 'lastErrorCode'
> & { delivery: string };

export interface Lateness {
  date: string;
  deadline: number;
  /** Whether some of the date is loaded, and in words what is not. */
  delivered?: boolean;
  absent?: string;
}

export type Notice = {
  /** Unique among the notices of its kind and dataset. */
  id: string;
  dataset?: string;
} & (
  | FileNotice
  | ({ kind: 'late'; held: number } & Lateness)
  | { kind: 'batch_overdue'; batch: string; name: string; waiting: number; since: number }
  | { kind: 'stalled'; summary: string; command: string; lastError?: string; lastErrorCode?: string }
  | { kind: 'events'; lastError: string }
  | { kind: 'late_part'; batch: string; keys: string[]; count: number }
  | { kind: 'mirror_stopped'; mirror: string; cause: string }
);

export const NOTICES = 'notices';

/** Where `lakegate smoke` works. Its bad file is meant, and it reports its own failures, so they give no notice. */
export const SMOKE = { dataset: 'lakegate_smoke', prefix: '_lakegate_smoke/' };

/** The notices that one digest may join. Their keys all start with it. */
export function topicOf({ kind, dataset = '' }: Notice): string {
  return `${kind} ${dataset} `;
}

function keyOf(notice: Notice): LedgerKey {
  return { pk: NOTICES, sk: topicOf(notice) + notice.id };
}

export function noticePut(notice: Notice): LedgerWrite {
  return putItem(keyOf(notice), notice);
}

export function noticeDelete(notice: Notice): LedgerWrite {
  return deleteItem(keyOf(notice));
}

/** What goes with the write that puts a delivery in its state: one notice, or none. */
export function noticeWrites(next: Delivery): LedgerWrite[] {
  const { id: delivery, state: kind, revision, dataset, key, businessDate, reason, report, lastErrorCode } = next;
  if (kind !== 'quarantined' && kind !== 'failed') return [];
  if (dataset === SMOKE.dataset && key.startsWith(SMOKE.prefix)) return [];
  const id = `${new Date(next.eventTime).toISOString()} ${delivery} ${revision}`;
  return [noticePut({ id, kind, dataset, delivery, key, businessDate, reason, report, lastErrorCode })];
}
