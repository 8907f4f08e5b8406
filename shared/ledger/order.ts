import type { Arrival } from '../core/arrival.js';
import { compareText } from '../core/column-type.js';
import type { Delivery } from '../core/delivery.js';
import type { Context } from './context.js';
import { findObject } from './missing-objects.js';

/** A delivery's place among the others: by business date, then LastModified, then key. */
export interface Order {
  /** Those three, as text that sorts. */
  base: string;
  /** LastModified has whole seconds, so two versions of one key can tie. The rank records who won. */
  rank: number;
  /** The version id, or the ETag in an unversioned bucket. */
  version: string;
  eventTime: number;
}

/** Leaves room below for a loser of a tie, and above for a run of winners. */
const FIRST_RANK = 5000;

/** Business date and LastModified, as text that sorts. */
export function positionOf({
  businessDate = '-',
  lastModified,
  eventTime,
}: Pick<Delivery, 'businessDate' | 'lastModified' | 'eventTime'>): string {
  return `${businessDate} ${new Date(lastModified ?? eventTime).toISOString()}`;
}

/** Sorts as the deliveries do. Upsert tables keep it in each row. */
export function orderText({ base, rank }: Order): string {
  return `${base} ${String(rank).padStart(4, '0')}`;
}

export function compareOrders(a: Order, b: Order): number {
  return compareText(orderText(a), orderText(b));
}

export function highestOrder(orders: (Order | undefined)[]): Order | undefined {
  return orders
    .filter((order) => order !== undefined)
    .sort(compareOrders)
    .at(-1);
}

export function isBelow(order: Order, highest: Order | undefined): boolean {
  return highest !== undefined && compareOrders(order, highest) < 0;
}

/** The order of a delivery before any tie is settled. */
export function orderOf(delivery: Omit<Arrival, 'bucket' | 'size'> & Parameters<typeof positionOf>[0]): Order {
  const { key, versionId, etag, eventTime } = delivery;
  return { base: `${positionOf(delivery)} ${key}`, rank: FIRST_RANK, version: versionId ?? etag, eventTime };
}

/**
 * On a tie with `rival`, the version that the key now holds wins. If it holds neither, the later event does. A batch
 * always wins, since it ties only with an earlier listing of itself.
 */
export async function orderAgainst(
  ctx: Context,
  { order, key, parts }: { order: Order; key: string; parts?: string[] },
  rival: Order | undefined,
): Promise<Order> {
  if (order.base !== rival?.base) return order;
  if (parts) return { ...order, rank: rival.rank + 1 };
  const head = await findObject(ctx, { bucket: ctx.settings.buckets.raw, key });
  const current = head?.versionId ?? head?.etag;
  const wins = current === order.version || (current !== rival.version && order.eventTime >= rival.eventTime);
  return { ...order, rank: wins ? rival.rank + 1 : FIRST_RANK - 1 };
}
