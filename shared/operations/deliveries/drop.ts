import { matchesSource, isMarkerKey, isIgnoredKey, baseFolderOf } from '../../contract/keys.js';
import { sourcesOf } from '../../contract/model.js';
import { mapConcurrent } from '../../core/concurrent.js';
import { isInFlight, deliveryIdOf, type Delivery } from '../../core/delivery.js';
import { InfraError, UsageError } from '../../core/errors.js';
import { routesOf } from '../../ingest/route.js';
import type { Context } from '../../ledger/context.js';
import { listDatasets } from '../../ledger/datasets.js';
import { getDeliveries } from '../../ledger/deliveries.js';
import { deliveriesOfObject } from '../../ledger/delivery-lists.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { willBatchMove } from './batches.js';

/** An upload, with what is needed to tell its delivery from the others under its key. */
export interface Drop {
  key: string;
  etag?: string;
  versionId?: string;
  earlier: string[];
}

interface WaitOptions {
  timeoutMs: number;
}

const MAX_KEY_BYTES = 1024;
/** How many of a key's latest deliveries are looked at. */
const RECENT = 20;
const FIRST_POLL_MS = 20;
const MAX_POLL_MS = 500;

/** Uploads to the raw zone, as a vendor would. */
export async function dropFile(
  ctx: Context,
  key: string,
  content: AsyncIterable<Uint8Array>,
  size?: number,
): Promise<Drop> {
  const address = { bucket: ctx.settings.buckets.raw, key };
  const earlier = (await deliveriesOfObject(ctx, address, RECENT)).map(({ id }) => id);
  const sink = ctx.objects.upload(address, { checksum: true, size });
  try {
    for await (const chunk of content) await sink.write(chunk);
    await sink.close();
  } catch (error) {
    await sink.abort();
    throw error;
  }
  const stored = await ctx.objects.head(address);
  return { key, etag: stored?.etag, versionId: stored?.versionId, earlier };
}

/** The drop's delivery, once the pipeline has done what it can with it. */
export async function awaitDrop(ctx: Context, drop: Drop, options: WaitOptions): Promise<Delivery> {
  return (await awaitDrops(ctx, [drop], options))[0];
}

/** The same for several. An object that datasets share gives a delivery for each of them. */
export async function awaitDrops(ctx: Context, drops: Drop[], options: WaitOptions): Promise<Delivery[]> {
  const until = ctx.clock.now() + options.timeoutMs;
  const firsts = await mapConcurrent(drops, REQUEST_CONCURRENCY, (drop) => {
    const isOurs = ({ id, etag, versionId, sharedWith }: Delivery): boolean =>
      !drop.earlier.includes(id) && etag === drop.etag && versionId === drop.versionId && sharedWith === undefined;
    return poll(ctx, drop.key, options, until, async () => {
      const recent = await deliveriesOfObject(ctx, { bucket: ctx.settings.buckets.raw, key: drop.key }, RECENT);
      return recent.find((delivery) => isOurs(delivery) && !isInFlight(delivery.state));
    });
  });
  const datasets = await listDatasets(ctx);
  const ids = firsts.flatMap((first) => {
    const others = routesOf(datasets, first.key).flatMap(({ dataset }) =>
      dataset && dataset.name !== first.dataset ? dataset.name : [],
    );
    return [first.id, ...others.map((sharedWith) => deliveryIdOf({ ...first, sharedWith }))];
  });
  return awaitDeliveries(ctx, [...(await getDeliveries(ctx, ids)).keys()].sort(inOrderOf(ids)), options, until);
}

function inOrderOf(ids: string[]): (a: string, b: string) => number {
  const places = new Map(ids.map((id, place) => [id, place]));
  return (a, b) => places.get(a)! - places.get(b)!;
}

/**
 * The same deliveries, once the pipeline has finished with all of them. A part is given as `waiting` when its batch
 * needs more from the vendor or an operator, or more quiet time than is left.
 */
export function awaitDeliveries(
  ctx: Context,
  ids: readonly string[],
  options: WaitOptions,
  until = ctx.clock.now() + options.timeoutMs,
): Promise<Delivery[]> {
  const read = async (): Promise<Delivery[]> => {
    const found = await getDeliveries(ctx, ids);
    return ids.flatMap((id) => found.get(id) ?? []).filter(({ state }) => !isInFlight(state));
  };
  return poll(
    ctx,
    ids.length === 1 ? `Delivery ${ids[0]}` : `One of ${ids.length} deliveries`,
    options,
    until,
    async () => {
      const settled = await read();
      const waiting = settled.filter(({ state }) => state === 'waiting');
      if (settled.length < ids.length) return undefined;
      if (waiting.length === 0) return settled;
      if (await willBatchMove(ctx, waiting, until)) return undefined;
      // Its batch may have loaded since they were read.
      const again = await read();
      return again.every(({ revision }, at) => revision === settled[at].revision) && again.length === ids.length
        ? again
        : undefined;
    },
  );
}

async function poll<T>(
  ctx: Context,
  what: string,
  { timeoutMs }: WaitOptions,
  until: number,
  look: () => Promise<T | undefined>,
): Promise<T> {
  for (let pause = FIRST_POLL_MS; ; pause = Math.min(pause * 1.2, MAX_POLL_MS)) {
    const found = await look();
    if (found !== undefined) return found;
    if (ctx.clock.now() >= until) {
      const message = `${what} has no verdict after ${timeoutMs / 1000} s. It is not lost; follow it with: lakegate deliveries list`;
      throw new InfraError('wait_timeout', message);
    }
    await ctx.clock.sleep(pause);
  }
}

/**
 * Each file goes in the folder that its dataset's glob starts with, under its name. A name that has folders of its own
 * is the whole key if a source takes it as it is.
 */
export async function keysIn(ctx: Context, dataset: string, names: string[]): Promise<string[]> {
  const datasets = await listDatasets(ctx);
  const found = datasets.find(({ name }) => name === dataset);
  if (!found) {
    const known = datasets.length > 0 ? `The datasets are: ${datasets.map(({ name }) => name).join(', ')}. ` : '';
    const remedy = 'Add it with "lakegate contract apply", or upload to any key with --key.';
    throw new UsageError('unknown_dataset', `No dataset is named "${dataset}". ${known}${remedy}`);
  }
  const sources = sourcesOf(found);
  const isTaken = (key: string): boolean =>
    sources.some((source) => matchesSource(source, key) || isMarkerKey(source, key));
  const strayIn = (folder: string): string | undefined => {
    const isBeside = (name: string): boolean => names.length > 1 && isIgnoredKey(name);
    return names
      .filter((name) => !isBeside(name))
      .map((name) => folder + name)
      .find((key) => !isTaken(key));
  };
  const folders = [...new Set(sources.map(baseFolderOf))];
  const fitting =
    names.every((name) => name.includes('/')) && strayIn('') === undefined
      ? ['']
      : folders.filter((folder) => strayIn(folder) === undefined);
  if (fitting.length === 1) return names.map((name) => fitting[0] + name);
  const globs = sources.map(({ match }) => match).join(' or ');
  const message =
    fitting.length === 0
      ? `The dataset ${dataset} takes keys that match ${globs}, and ${strayIn(folders[0])} does not. Give one with --key.`
      : `The dataset ${dataset} has several sources. Say which sent this, as in --key ${fitting[0]}`;
  throw new UsageError('key_not_matched', message);
}

/** In the order in which a vendor would send them: markers and manifests after the parts. */
export async function markersLast<T extends { key: string }>(ctx: Context, files: T[]): Promise<T[]> {
  const sources = (await listDatasets(ctx)).flatMap(sourcesOf);
  const isMarker = ({ key }: T): boolean => sources.some((source) => isMarkerKey(source, key));
  return [...files.filter((file) => !isMarker(file)), ...files.filter(isMarker)];
}

export function checkKeys(keys: string[]): void {
  const repeated = keys.toSorted().find((key, index, sorted) => key === sorted[index - 1]);
  if (repeated !== undefined) {
    const remedy = 'Drop them one at a time, or give files with different names a --key that ends with /.';
    throw new UsageError('repeated_key', `Several files would be uploaded as ${repeated}. ${remedy}`);
  }
  if (keys.some((key) => Buffer.byteLength(key) > MAX_KEY_BYTES)) {
    throw new UsageError('key_too_long', `S3 allows a key ${MAX_KEY_BYTES} bytes at most. Give a shorter --key.`);
  }
}
