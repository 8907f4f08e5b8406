import type { Delivery, DeliveryState } from '../core/delivery.js';
import { digest } from '../core/digest.js';
import { InfraError, UsageError } from '../core/errors.js';
import type { Item } from '../core/ports/items.js';
import type { MetricValues } from '../core/ports/metrics.js';
import type { ObjectAddress } from '../core/ports/objects.js';
import type { Context } from './context.js';
import { backOff, bodyOf, getBody, putItem, queryBodies, transact, type LedgerKey, type LedgerWrite } from './items.js';
import { noticeWrites } from './notices.js';

const MIN_ID_PREFIX = 4;
const MAX_CONFLICTS = 10;

/** The hash key spreads the load, and leaves the id in the range key, where a prefix of it can be looked up. */
export function deliveryKey(id: string): LedgerKey {
  return { pk: `delivery#${id.slice(0, 2)}`, sk: id };
}

export function objectIndexKey({ bucket, key }: ObjectAddress): string {
  return digest(bucket, key);
}

export function arrivalIndexKey({ eventTime, id }: Delivery): string {
  return `${new Date(eventTime).toISOString()} ${id}`;
}

export function datedIndexKey(delivery: Delivery): string {
  const arrival = arrivalIndexKey(delivery);
  return `${delivery.businessDate ?? arrival.slice(0, 10)} ${arrival}`;
}

function indexAttributes(delivery: Delivery): Item {
  const { state, dataset } = delivery;
  const dated = dataset === undefined ? undefined : { dataset, dated_arrival: datedIndexKey(delivery) };
  return { state, arrival: arrivalIndexKey(delivery), object: objectIndexKey(delivery), ...dated };
}

/** Stores a delivery, provided that nobody has written it since it was read. */
export function deliveryWrite(delivery: Delivery): LedgerWrite {
  const revision = delivery.revision + 1;
  const condition = delivery.revision === 0 ? 'absent' : { revision: delivery.revision };
  return putItem(deliveryKey(delivery.id), { ...delivery, revision }, condition, {
    revision,
    ...indexAttributes(delivery),
  });
}

export function getDelivery(ctx: Context, id: string): Promise<Delivery | undefined> {
  return getBody<Delivery>(ctx, deliveryKey(id));
}

export async function getDeliveries(ctx: Context, ids: Iterable<string>): Promise<Map<string, Delivery>> {
  const keys = [...new Set(ids)].map(deliveryKey);
  const items = keys.length === 0 ? [] : await ctx.items.getMany('ledger', keys);
  return new Map(items.map((item) => [String(item.sk), bodyOf<Delivery>(item)]));
}

/** By its id, or by a prefix that only one id has. */
export async function findDelivery(ctx: Context, prefix: string): Promise<Delivery> {
  if (prefix.length < MIN_ID_PREFIX) {
    throw new UsageError('short_id', `"${prefix}" is too short: give at least ${MIN_ID_PREFIX} characters of the id.`);
  }
  const { pk, sk } = deliveryKey(prefix.toLowerCase());
  const found = await queryBodies<Delivery>(ctx, { hash: pk, range: { prefix: sk }, limit: 2 });
  if (found.length === 1) return found[0];
  throw found.length === 0
    ? new UsageError('unknown_delivery', `No delivery has the id "${prefix}". See: lakegate deliveries list`)
    : new UsageError('ambiguous_id', `Several deliveries have ids that start with "${prefix}". Give more of the id.`);
}

/**
 * Reads a delivery, asks `change` for its next form, and stores that; on a lost race it starts again. `change` returns
 * undefined to leave it alone. `alongside` joins the same transaction. Gives the delivery as it then stands.
 */
export async function updateDelivery(
  ctx: Context,
  id: string,
  change: (current: Delivery | undefined) => Delivery | undefined,
  alongside: LedgerWrite[] = [],
): Promise<Delivery> {
  for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
    const current = await getDelivery(ctx, id);
    const next = change(current);
    if (!next) {
      if (!current) throw new Error(`The ledger has no delivery ${id}`);
      return current;
    }
    const write = deliveryWrite(next);
    const hasMoved = next.state !== current?.state;
    const others = [...alongside, ...(hasMoved ? noticeWrites(next) : [])];
    const outcome = others.length === 0 ? await ctx.items.write(write) : await transact(ctx, [write, ...others]);
    if (outcome === 'written' && hasMoved) measureOutcome(ctx, next);
    if (outcome === 'written') return { ...next, revision: next.revision + 1 };
    await backOff(ctx, conflicts);
  }
  throw new InfraError('contention', `Delivery ${id} kept changing while it was being updated. Try again.`);
}

const OUTCOMES: Partial<Record<DeliveryState, keyof MetricValues>> = {
  loaded: 'FilesLoaded',
  quarantined: 'FilesQuarantined',
  failed: 'FilesFailed',
  duplicate: 'FilesDuplicate',
  superseded: 'FilesSuperseded',
  ignored: 'FilesIgnored',
};

/** Call once a delivery has been stored in a new state. */
export function measureOutcome(ctx: Context, { id, dataset, state, rows, eventTime }: Delivery): void {
  const outcome = OUTCOMES[state];
  if (outcome === undefined) return;
  const values: MetricValues = { [outcome]: 1 };
  if (state === 'loaded' || state === 'quarantined') values.RowsRejected = rows?.rejected;
  if (state === 'loaded') {
    values.RowsLoaded = rows?.accepted;
    values.ArrivalToLoad = Math.max(0, ctx.clock.now() - eventTime);
  }
  ctx.metrics?.record(values, { dataset, delivery: id });
}

/** Call once a commit has moved a delivery. */
export function reportSettled(ctx: Context, delivery: Delivery, snapshot: number | undefined): void {
  const { id, dataset, key, state, reason } = delivery;
  measureOutcome(ctx, delivery);
  ctx.log.info('Settled', { delivery: id, dataset, key, state, reason: reason?.code, snapshot });
}
