// Matches what the raw zone holds to the ledger.
import type { Arrival } from '../core/arrival.js';
import { mapConcurrent } from '../core/concurrent.js';
import { deliveryIdOf, arrivalOf, OBJECT_GONE, type Delivery } from '../core/delivery.js';
import type { ObjectInfo } from '../core/ports/objects.js';
import type { Context } from './context.js';
import { getDeliveries } from './deliveries.js';
import { deliveriesOfObject } from './delivery-lists.js';
import { REQUEST_CONCURRENCY } from './lake-objects.js';
import type { Heartbeat } from './time-limit.js';

export interface RawObject {
  info: ObjectInfo;
  /** Undefined when the ledger has not heard of it. */
  delivery: Delivery | undefined;
  /** Stands in for its event. */
  arrival: Arrival;
}

export interface RawPage {
  objects: RawObject[];
  /** Where the next page starts. Undefined after the last. */
  cursor?: string;
}

/** How many of a key's latest deliveries are looked at. EventBridge gives times in whole seconds, so some can tie, as do those of a shared object. */
const MAX_TIED = 25;

/** Every object version under a prefix, in key order. */
export async function* rawPages(ctx: Context, prefix: string, from?: string): AsyncGenerator<RawPage> {
  let cursor = from;
  do {
    const page = await ctx.objects.listVersions(ctx.settings.buckets.raw, prefix, { cursor });
    cursor = page.cursor;
    yield { objects: await matchToLedger(ctx, page.objects), cursor };
  } while (cursor !== undefined);
}

/** Every object version under any of these prefixes, once. A key's versions are newest first. */
export async function versionsUnder(ctx: Context, prefixes: string[], heartbeat?: Heartbeat): Promise<ObjectInfo[]> {
  const found: ObjectInfo[] = [];
  for (const prefix of new Set(prefixes)) {
    if (prefixes.some((other) => other !== prefix && prefix.startsWith(other))) continue;
    let cursor: string | undefined;
    do {
      await heartbeat?.();
      const page = await ctx.objects.listVersions(ctx.settings.buckets.raw, prefix, { cursor });
      found.push(...page.objects);
      cursor = page.cursor;
    } while (cursor !== undefined);
  }
  return found;
}

/** With `dataset`, an object that several datasets share is matched to its delivery there. */
export async function matchToLedger(ctx: Context, infos: ObjectInfo[], dataset?: string): Promise<RawObject[]> {
  const versioned = infos.filter(({ versionId }) => versionId !== undefined);
  const known = await getDeliveries(
    ctx,
    versioned.map((info) => deliveryIdOf(arrivalAt(info, info.lastModified))),
  );
  const found = await mapConcurrent(infos, REQUEST_CONCURRENCY, async (info) => {
    if (info.versionId === undefined) return matchUnversioned(ctx, info);
    const arrival = arrivalAt(info, info.lastModified);
    return { info, arrival, delivery: known.get(deliveryIdOf(arrival)) };
  });
  const shareOf = ({ delivery }: RawObject): Arrival | undefined =>
    delivery && dataset !== undefined && (delivery.dataset ?? dataset) !== dataset
      ? { ...arrivalOf(delivery), sharedWith: dataset }
      : undefined;
  const shares = await getDeliveries(ctx, found.flatMap((object) => shareOf(object) ?? []).map(deliveryIdOf));
  return found.map((object) => {
    const arrival = shareOf(object);
    return arrival ? { info: object.info, arrival, delivery: shares.get(deliveryIdOf(arrival)) } : object;
  });
}

/**
 * A listing lacks the event time that such a delivery's id is made from. The object is accounted for if its key's latest
 * delivery is of these bytes and this upload. A wrong "no" costs only a delivery that ends as a duplicate.
 */
async function matchUnversioned(ctx: Context, info: ObjectInfo): Promise<RawObject> {
  const recent = (await deliveriesOfObject(ctx, info, MAX_TIED)).filter(({ sharedWith }) => sharedWith === undefined);
  const latestTime = recent.at(0)?.eventTime ?? 0;
  const tied = recent.filter(({ eventTime }) => eventTime === latestTime);
  // Of several events with one time, any may be the last, but not one that another has displaced.
  const latest = tied.length === 1 ? tied : tied.filter(({ state }) => state !== 'superseded');
  const delivery = latest.find(
    ({ etag, reason, lastModified, eventTime }) =>
      etag === info.etag && reason?.code !== OBJECT_GONE && (lastModified ?? eventTime) >= info.lastModified,
  );
  return { info, delivery, arrival: arrivalAt(info, Math.max(info.lastModified, latestTime + 1)) };
}

function arrivalAt({ bucket, key, versionId, etag, size }: ObjectInfo, eventTime: number): Arrival {
  return { bucket, key, versionId, etag, size, eventTime };
}
