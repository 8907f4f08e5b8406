// The versions that the raw zone has under a batch's keys, each with its delivery.
import { compareText } from '../../core/column-type.js';
import { mapConcurrent } from '../../core/concurrent.js';
import type { Delivery } from '../../core/delivery.js';
import { groupBy } from '../../core/group-by.js';
import type { ObjectInfo } from '../../core/ports/objects.js';
import type { Context } from '../../ledger/context.js';
import { getDeliveries } from '../../ledger/deliveries.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { matchToLedger, type RawObject } from '../../ledger/raw-zone.js';
import type { OpenBatch } from './open-batches.js';

/** One version of an object, and its delivery to the batch's dataset if the ledger has heard of it. */
export interface Member {
  key: string;
  /** Undefined in a bucket without versions. */
  versionId?: string;
  size: number;
  etag: string;
  lastModified: number;
  /** When it had arrived, as exactly as is known. */
  time: number;
  /** The key now holds this version: it has been neither overwritten nor deleted. */
  isCurrent: boolean;
  /** When it was deleted, if a delete marker hides it. */
  deletedAt?: number;
  delivery?: Delivery;
}

/** Each key's versions, newest first. */
export type Versions = Map<string, Member[]>;

/** The latest that it can have arrived. A time in whole seconds may have been cut short. */
export function lastMoment({ time }: Pick<Member, 'time'>): number {
  return time % 1000 === 0 ? time + 999 : time;
}

/** Whether a batch has already been committed with it, whatever became of it there. */
export function isSettled({ delivery }: Member): boolean {
  return (
    delivery !== undefined && (delivery.state === 'loaded' || (delivery.batch !== undefined && !delivery.batch.judged))
  );
}

/** A bucket without versions forgets an overwritten part, so the waiting deliveries are added to what it lists. */
export async function listVersions(
  ctx: Context,
  batch: OpenBatch,
  prefixes: string[],
  isOurs: (key: string) => boolean,
): Promise<Versions> {
  const list = async (method: 'list' | 'listVersions'): Promise<ObjectInfo[]> => {
    const outermost = prefixes.filter(
      (prefix) => !prefixes.some((other) => other !== prefix && prefix.startsWith(other)),
    );
    const lists = await mapConcurrent(outermost, REQUEST_CONCURRENCY, async (prefix) => {
      const found: ObjectInfo[] = [];
      let cursor: string | undefined;
      do {
        const page = await ctx.objects[method](ctx.settings.buckets.raw, prefix, { cursor });
        found.push(...page.objects.filter(({ key }) => isOurs(key)));
        cursor = page.cursor;
      } while (cursor !== undefined);
      return found;
    });
    return lists.flat();
  };
  const infos = await list('listVersions');
  const current = new Map((await list('list')).map((info) => [info.key, info]));
  const matched = await upToDate(ctx, await matchToLedger(ctx, infos, batch.dataset));
  const listedIds = new Set(matched.map(({ delivery }) => delivery?.id));
  const unlistedIds = batch.rows.map((row) => row.delivery).filter((id) => !listedIds.has(id));
  const forgotten = groupBy((await getDeliveries(ctx, unlistedIds)).values(), ({ key }) => key);
  const versions = groupBy(matched, ({ info }) => info.key);
  const keys = [...new Set([...versions.keys(), ...current.keys(), ...forgotten.keys()])].sort(compareText);
  return new Map(
    keys.map((key) => [key, versionsOfKey(versions.get(key) ?? [], current.get(key), forgotten.get(key) ?? [])]),
  );
}

/** Without a version id a delivery is found through an index, whose copy of it may be out of date. */
async function upToDate(ctx: Context, matched: RawObject[]): Promise<RawObject[]> {
  const ids = matched.flatMap(({ info, delivery }) => (info.versionId === undefined && delivery ? delivery.id : []));
  const current = await getDeliveries(ctx, ids);
  return matched.map((object) => ({ ...object, delivery: current.get(object.delivery?.id ?? '') ?? object.delivery }));
}

/**
 * The event's time is the more exact. But without a version id, a late event is read as whichever upload of the same
 * bytes the key then holds, and every marker has the same bytes. S3 may round LastModified up to the next second.
 */
function arrivalTime(
  { versionId, lastModified }: Pick<ObjectInfo, 'versionId' | 'lastModified'>,
  delivery: Delivery | undefined,
): number {
  const eventTime = delivery?.eventTime ?? lastModified;
  return versionId === undefined && eventTime < lastModified - 1000 ? lastModified : eventTime;
}

function versionsOfKey(listed: RawObject[], current: ObjectInfo | undefined, forgotten: Delivery[]): Member[] {
  const isUpload = (info: ObjectInfo, { etag, lastModified }: Delivery): boolean =>
    etag === info.etag && lastModified === info.lastModified;
  const members = listed.map(({ info, delivery }, index): Member => {
    // Without a version id it was looked up in an index, which lags.
    const known =
      delivery ?? (info.versionId === undefined ? forgotten.find((each) => isUpload(info, each)) : undefined);
    const isCurrent = index === 0 && current?.etag === info.etag && current.lastModified === info.lastModified;
    return { ...info, time: arrivalTime(info, known), isCurrent, delivery: known };
  });
  // It came between the two listings.
  if (current && !members.at(0)?.isCurrent)
    members.unshift({ ...current, time: current.lastModified, isCurrent: true });
  const rest = forgotten.filter((delivery) => !members.some((member) => member.delivery === delivery));
  for (const delivery of rest.sort((a, b) => b.eventTime - a.eventTime)) {
    const { key, size, etag, versionId, eventTime, lastModified = eventTime } = delivery;
    const time = arrivalTime({ versionId, lastModified }, delivery);
    members.push({ key, size, etag, lastModified, time, isCurrent: false, delivery });
  }
  return members;
}
