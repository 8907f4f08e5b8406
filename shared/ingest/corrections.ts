// A quarantined file is often put right by another that the vendor sends later, under the same key or a new one.
import type { Contract } from '../contract/model.js';
import { wasCorrected } from '../core/delivery-actions.js';
import { moved, type Delivery } from '../core/delivery.js';
import { shortId } from '../core/wording.js';
import type { Context } from '../ledger/context.js';
import { getDelivery, updateDelivery } from '../ledger/deliveries.js';
import { deliveriesOfObject, pageDeliveries, MAX_PAGE_SIZE } from '../ledger/delivery-lists.js';
import { originOf } from '../ledger/loaded-deliveries.js';
import { findObject } from '../ledger/missing-objects.js';
import { readContractVersion } from '../table/contract-versions.js';

export interface Correction {
  id: string;
  key: string;
  /** What a person should know before a retry or a release. It holds a vendor's key. */
  warning: string;
}

/** How many of a key's latest deliveries are looked at. */
const RECENT_VERSIONS = 20;

function isLater(a: Delivery, b: Delivery): boolean {
  return ((a.lastModified ?? a.eventTime) - (b.lastModified ?? b.eventTime) || a.eventTime - b.eventTime) > 0;
}

/**
 * LastModified has whole seconds, and an event that the sweep sent again has no better time. So within one second, the
 * later version is the one that the key holds.
 */
async function laterVersion(ctx: Context, versions: Delivery[], old: Delivery): Promise<Delivery | undefined> {
  const later = versions.find(({ lastModified = 0 }) => lastModified > (old.lastModified ?? Infinity));
  const tied = versions.filter(({ lastModified }) => lastModified === old.lastModified);
  if (later || tied.length === 0) return later;
  const current = await findObject(ctx, { bucket: old.bucket, key: old.key });
  return tied.find(({ versionId, etag }) => versionId === current?.versionId && etag === current?.etag);
}

/** Where a vendor reuses one name for new rows, a later version does not make up for an earlier one. */
function correctsByKey({ write }: Contract, { businessDate }: Delivery): boolean {
  return write.resend !== 'append' && (write.mode !== 'upsert' || businessDate !== undefined);
}

/**
 * Closes the quarantined versions of a key that a later one has corrected. Call it when a delivery has loaded or been
 * quarantined, since either may come first. A batch closes its own.
 */
export async function closeCorrected(ctx: Context, delivery: Delivery): Promise<void> {
  const others = (await deliveriesOfObject(ctx, delivery, RECENT_VERSIONS)).filter(
    ({ id, dataset }) => id !== delivery.id && (dataset ?? delivery.dataset) === delivery.dataset,
  );
  const versions = [delivery, ...others].filter(({ batch }) => !batch);
  const loaded = versions.filter(({ state }) => state === 'loaded');
  for (const old of versions.filter(({ state }) => state === 'quarantined')) {
    const indexed = await laterVersion(ctx, loaded, old);
    const correction = indexed && (await getDelivery(ctx, indexed.id));
    if (correction?.state !== 'loaded' || correction.contract === undefined) continue;
    if (!correctsByKey((await readContractVersion(ctx, correction.contract)).contract, correction)) continue;
    const message = 'A later file with the same key has loaded, so this one is no longer needed.';
    const move = { state: 'superseded', reason: { code: 'corrected', message, delivery: correction.id } } as const;
    await updateDelivery(ctx, old.id, (current) =>
      current?.state === 'quarantined' ? moved(current, move, ctx.clock.now()) : undefined,
    );
  }
}

/**
 * The loaded file that most looks like this one's correction: it came later, from the same source, and is of the same
 * business date or, with no date, has this one's name at the start of its own. Only a person can tell for sure.
 */
export async function findCorrection(ctx: Context, held: Delivery): Promise<Correction | undefined> {
  const { dataset, businessDate, key } = held;
  const mayBeLoaded = held.state === 'quarantined' || held.state === 'discarded' || wasCorrected(held);
  if (dataset === undefined || !mayBeLoaded) return undefined;
  const filter = { dataset, businessDate, states: ['loaded'] as const, limit: MAX_PAGE_SIZE };
  const stem = key.replace(/\.[^/]*$/, '');
  const [likeliest] = (await pageDeliveries(ctx, filter)).deliveries
    .filter((other) => isLater(other, held) && originOf(other) === originOf(held))
    .filter((other) => businessDate !== undefined || other.key.startsWith(stem))
    .sort((a, b) => sharedLength(b.key, key) - sharedLength(a.key, key));
  if (!likeliest) return undefined;
  const warning =
    `${likeliest.key} (${shortId(likeliest.id)}) came later${businessDate === undefined ? '' : `, for ${businessDate} too,`} ` +
    `and has loaded. If it is the correction of ${key}, loading that as well could count its rows twice: discard it instead.`;
  return { id: likeliest.id, key: likeliest.key, warning };
}

function sharedLength(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}
