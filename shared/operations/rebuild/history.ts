// The table's history as a rebuild needs it: every object version that the new contract takes, and what operators did.
import { baseFolderOf } from '../../contract/keys.js';
import { sourcesOf, type Contract } from '../../contract/model.js';
import type { Arrival } from '../../core/arrival.js';
import { compareText } from '../../core/column-type.js';
import { mapConcurrent } from '../../core/concurrent.js';
import { arrivalOf, deliveryIdOf, isInFlight, OBJECT_GONE, type Delivery } from '../../core/delivery.js';
import { groupBy } from '../../core/group-by.js';
import { UsageError } from '../../core/errors.js';
import { addressOf } from '../../core/location.js';
import type { ObjectInfo } from '../../core/ports/objects.js';
import type { Problem } from '../../core/report.js';
import { routesOf } from '../../ingest/route.js';
import type { Context } from '../../ledger/context.js';
import { listDatasets, type Dataset } from '../../ledger/datasets.js';
import { getDeliveries } from '../../ledger/deliveries.js';
import { listDeliveries } from '../../ledger/delivery-lists.js';
import { readWaiting } from '../../ledger/inbox.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { deliveryIdsOf, LoadedDeliveries } from '../../ledger/loaded-deliveries.js';
import { findObject } from '../../ledger/missing-objects.js';
import { matchToLedger, versionsUnder, type RawObject } from '../../ledger/raw-zone.js';
import type { Seed } from '../../ledger/rebuild/messages.js';
import { isInRange, type Rebuild } from '../../ledger/rebuild/records.js';
import type { Role, Version } from '../../ledger/rebuild/script.js';
import { TableState } from '../../ledger/table-state.js';
import type { Heartbeat } from '../../ledger/time-limit.js';
import { PATIENCE_MS } from '../sweep/nudges.js';
import { deleteTogether, deletionTime, type Vanished } from './deletions.js';
import { partialRefusal } from './open.js';
import { dateUnder, isClosed, leftOut, wasReleasedWithBatch } from './operators.js';

export interface History {
  /** Oldest first. */
  versions: Version[];
  /** The real ledger's, by id. A version that it has never heard of has none. */
  deliveries: Map<string, Delivery>;
  /** The table's deliveries whose keys the new contract does not take. */
  dropped: Delivery[];
  /** By key, why some of those would be quarantined if they came now: no contract takes them, or two do. */
  unroutable: Map<string, Problem>;
  /** Set if the raw zone has a key that the new contract and another dataset's would both take, and do not share. */
  rivalry?: Problem;
  /** When the reading began. */
  readAt: number;
}

interface Found {
  arrival: Arrival;
  delivery?: Delivery;
  /** Undefined if the raw zone does not list it. */
  info?: ObjectInfo;
  /** Its place in the listing, where a key's versions are newest first. */
  place?: number;
}

/** `also` are deliveries to be read in any case, since an index can be late with them. */
export async function readHistory(
  ctx: Context,
  rebuild: Rebuild,
  contract: Contract,
  { also = [], heartbeat }: { also?: string[]; heartbeat?: Heartbeat } = {},
): Promise<History> {
  const readAt = ctx.clock.now();
  const { dataset } = rebuild;
  const before = await listDatasets(ctx);
  const after = before.map((each) =>
    each.name === dataset ? { ...each, source: contract.source, sources: contract.sources } : each,
  );
  const stored = await versionsUnder(ctx, sourcesOf(contract).map(baseFolderOf), heartbeat);
  const infos = stored.filter(({ key }) => takes(after, dataset, key));
  const listed = (await matchToLedger(ctx, infos, dataset)).map((object) =>
    isOwedElsewhere(object, dataset, before, after)
      ? { ...object, arrival: { ...object.arrival, sharedWith: dataset }, delivery: undefined }
      : object,
  );
  await heartbeat?.();
  const deliveries = await getDeliveries(ctx, [
    ...also,
    ...listed.flatMap(({ delivery }) => delivery?.id ?? []),
    ...(await listDeliveries(ctx, { dataset })).map(({ id }) => id),
    ...(await new LoadedDeliveries(new TableState(ctx), dataset).list()).flatMap(deliveryIdsOf),
    ...(await readWaiting(ctx, dataset)).map(({ delivery }) => delivery),
  ]);
  await heartbeat?.();
  for (const [id, { dataset: own = dataset }] of deliveries) if (own !== dataset) deliveries.delete(id);
  const found = pairUp(
    dataset,
    listed,
    [...deliveries.values()].filter(({ key }) => takes(after, dataset, key)),
  );
  const isWanted = rangeTest(rebuild, contract, found);
  const out = leftOut(deliveries, contract);
  const versions = await mapConcurrent(found.filter(isWanted), REQUEST_CONCURRENCY, async (one) => {
    const { arrival, delivery, info } = one;
    // The event of an object with no delivery may be on its way, unless the table has never taken its key.
    const isExpected = arrival.sharedWith === undefined && takes(before, dataset, arrival.key);
    const mayGetOtherId =
      arrival.versionId === undefined && arrival.sharedWith === undefined && arrival.eventTime > readAt - PATIENCE_MS;
    let role: Role = 'read';
    if (delivery ? isInFlight(delivery.state) : isExpected || mayGetOtherId) role = 'pending';
    else if (delivery && out.has(delivery.id)) role = 'left_out';
    else if (!info && !(delivery?.copy !== undefined && (await findObject(ctx, addressOf(delivery.copy)))))
      role = 'gone';
    return { ...one, role };
  });
  const dropped = [...deliveries.values()].filter(
    ({ id, key, state, businessDate }) =>
      !takes(after, dataset, key) &&
      !out.has(id) &&
      !isInFlight(state) &&
      state !== 'ignored' &&
      (!rebuild.range || isInRange(rebuild.range, businessDate)),
  );
  if (versions.length === 0) assertNotIdle(rebuild, dropped);
  const unroutable = new Map(dropped.flatMap(({ key }) => problemsOf(after, key).map((problem) => [key, problem])));
  const own = after.filter(({ name }) => name === dataset);
  const rivalry = stored
    .flatMap(({ key }) => (infos.length < stored.length && takes(own, dataset, key) ? problemsOf(after, key) : []))
    .at(0);
  return { versions: inOrder(dataset, versions), deliveries, dropped, unroutable, rivalry, readAt };
}

/** A rebuild with no file to read comes from a slip in `source.match` or in the dates. */
function assertNotIdle({ dataset, range }: Rebuild, dropped: Delivery[]): void {
  if (range && dropped.length === 0) throw partialRefusal(dataset, ['None of its files is of those dates.']);
  const loaded = dropped.find(({ state }) => state === 'loaded');
  if (range || !loaded) return;
  throw new UsageError(
    'unsafe_change',
    `${dataset} cannot be rebuilt: it would be left empty, since the contract takes no key of the raw zone, not even ` +
      `${loaded.key}. Check its source.match and source.ignore, and that no other contract matches the same keys.`,
  );
}

/** Why a key would go to no dataset, unless it is ignored. */
function problemsOf(datasets: Dataset[], key: string): Problem[] {
  return routesOf(datasets, key).flatMap((route) =>
    route.kind === 'quarantine' && !route.dataset ? route.problem : [],
  );
}

/**
 * An object's first delivery is what brings it to the other datasets that share it. If they have yet to get it, the
 * rebuild leaves that delivery alone and makes a further one.
 */
function isOwedElsewhere(
  { arrival: { key, sharedWith }, delivery }: RawObject,
  dataset: string,
  before: Dataset[],
  after: Dataset[],
): boolean {
  const isUnrouted = delivery
    ? delivery.dataset === undefined && delivery.state !== 'discarded'
    : !takes(before, dataset, key);
  return sharedWith === undefined && isUnrouted && routesOf(after, key).length > 1;
}

function takes(datasets: Dataset[], dataset: string, key: string): boolean {
  return routesOf(datasets, key).some((route) => route.kind !== 'ignore' && route.dataset?.name === dataset);
}

/** Each delivery with the version that the raw zone lists for it, and each listed version that has no delivery. */
function pairUp(dataset: string, listed: (Found & { info: ObjectInfo })[], deliveries: Delivery[]): Found[] {
  // Without a version id, any upload of the same bytes under that key will do.
  const nameOf = ({ key, versionId, etag }: Arrival | ObjectInfo): string => JSON.stringify([key, versionId ?? etag]);
  const places = new Map(listed.map(({ info }, place) => [nameOf(info), place]));
  const own = new Set(deliveries.filter((each) => each.dataset === dataset).map(nameOf));
  const known = deliveries
    // An object that came to this table by a further delivery must not come by its first as well.
    .filter((delivery) => delivery.dataset === dataset || !own.has(nameOf(delivery)))
    .map((delivery): Found => {
      const place = places.get(nameOf(delivery));
      return { arrival: arrivalOf(delivery), delivery, place, info: listed[place ?? -1]?.info };
    });
  const byPlace = groupBy(known, ({ place }) => place);
  const unheard = listed.flatMap(({ arrival, delivery, info }, place) => {
    const isHeard =
      delivery !== undefined ||
      byPlace.get(place)?.some((each) => info.versionId !== undefined || each.arrival.eventTime >= info.lastModified);
    return isHeard ? [] : [{ arrival, info, place }];
  });
  return [...known, ...unheard];
}

/** Which versions a rebuild of some dates takes. It refuses a file or a batch that lies on both sides of the range. */
function rangeTest({ dataset, range }: Rebuild, contract: Contract, all: Found[]): (found: Found) => boolean {
  if (!range) return () => true;
  const dateOf = ({ arrival: { key }, delivery }: Found): string | undefined =>
    dateUnder(contract, { key, businessDate: delivery?.businessDate });
  const isWanted = (found: Found): boolean => isInRange(range, dateOf(found));
  for (const found of all) {
    const { key, businessDate } = found.delivery ?? {};
    if (businessDate === undefined || isInRange(range, businessDate) === isWanted(found)) continue;
    throw partialRefusal(dataset, [`${key} was dated ${businessDate}, and would be dated ${dateOf(found)}.`]);
  }
  for (const [name, members] of groupBy(all, ({ delivery }) => delivery?.batch?.name)) {
    if (name === undefined || members.every(isWanted) || !members.some(isWanted)) continue;
    throw partialRefusal(dataset, [`Some files of the batch ${name} are of those dates, and some are not.`]);
  }
  return isWanted;
}

function inOrder(dataset: string, all: (Found & { role: Role })[]): Version[] {
  const vanished: Vanished[] = [];
  const versions = [...groupBy(all, ({ arrival }) => arrival.key).values()].flatMap((ofKey) => {
    const modified = ({ arrival, delivery, info }: Found): number =>
      delivery?.lastModified ?? (arrival.versionId === undefined ? undefined : info?.lastModified) ?? arrival.eventTime;
    const isListed = ofKey.every(({ arrival, place }) => arrival.versionId !== undefined && place !== undefined);
    ofKey.sort((a, b) => (isListed ? b.place! - a.place! : a.arrival.eventTime - b.arrival.eventTime));
    // An event that was lost and sent again has only the whole second, which can lie before the version that it follows.
    let time = 0;
    const ordered = ofKey.map((found, at): Version => {
      const { arrival, role } = found;
      time = Math.max(time, arrival.eventTime);
      const deletedAt = deletionTime(found, time, at === ofKey.length - 1);
      const lastModified = Math.floor(modified(found) / 1000) * 1000;
      return {
        ...arrival,
        id: deliveryIdOf(arrival),
        role,
        time,
        lastModified,
        deletedAt,
        seed: seedOf(dataset, found, role),
      };
    });
    const last = ordered[ordered.length - 1];
    if (last.deletedAt !== undefined && ofKey.at(-1)?.info?.deletedAt === undefined)
      vanished.push({ since: ordered[0].time, last });
    return ordered;
  });
  deleteTogether(vanished);
  return versions.sort((a, b) => a.time - b.time || compareText(a.key, b.key));
}

function seedOf(dataset: string, { delivery }: Found, role: Role): Seed {
  const { released, copy, lastModified, state, reason, batch } = delivery ?? {};
  const start = { generation: 1, dataset, lastModified };
  if (role === 'left_out') {
    // A batch that changes has its superseded and duplicate parts checked again, and these must stay out.
    const closed = state === 'superseded' || state === 'duplicate' ? 'rolled_back' : state;
    const timeline = delivery!.timeline.map(({ at, state }) => ({ at, state }));
    // A part that only a later run closed must still hold up its own run, which would otherwise load without it.
    const wasInBatch = !batch?.judged && reason?.code !== 'not_in_batch';
    return {
      ...start,
      state: isClosed(delivery!) ? 'discarded' : closed,
      timeline,
      batch: wasInBatch ? batch : undefined,
    };
  }
  if (role === 'gone') {
    return { ...start, state: 'discarded', reason: { code: OBJECT_GONE, message: 'The raw zone no longer has it.' } };
  }
  return {
    ...start,
    released,
    copy,
    batch: delivery && wasReleasedWithBatch(delivery) ? { name: '', judged: 'released' } : undefined,
  };
}
