import picomatch from 'picomatch';
import { matchesSource } from '../../contract/keys.js';
import { isInFlight, type Delivery } from '../../core/delivery.js';
import { InfraError, UsageError } from '../../core/errors.js';
import type { Context } from '../../ledger/context.js';
import { listDatasets } from '../../ledger/datasets.js';
import { getDeliveries } from '../../ledger/deliveries.js';
import { deliveriesOfObject } from '../../ledger/delivery-lists.js';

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

/** The drop's delivery, once the pipeline has finished with it. */
export function awaitDrop(ctx: Context, drop: Drop, options: WaitOptions): Promise<Delivery> {
  const isOurs = ({ id, etag, versionId }: Delivery): boolean =>
    !drop.earlier.includes(id) && etag === drop.etag && versionId === drop.versionId;
  return poll(ctx, drop.key, options, async () => {
    const recent = await deliveriesOfObject(ctx, { bucket: ctx.settings.buckets.raw, key: drop.key }, RECENT);
    return recent.find((delivery) => isOurs(delivery) && !isInFlight(delivery.state));
  });
}

/** The same deliveries, once the pipeline has finished with all of them. */
export function awaitDeliveries(ctx: Context, ids: readonly string[], options: WaitOptions): Promise<Delivery[]> {
  return poll(ctx, ids.length === 1 ? `Delivery ${ids[0]}` : `One of ${ids.length} deliveries`, options, async () => {
    const found = await getDeliveries(ctx, ids);
    const settled = ids.flatMap((id) => found.get(id) ?? []).filter(({ state }) => !isInFlight(state));
    return settled.length === ids.length ? settled : undefined;
  });
}

async function poll<T>(
  ctx: Context,
  what: string,
  { timeoutMs }: WaitOptions,
  look: () => Promise<T | undefined>,
): Promise<T> {
  const until = ctx.clock.now() + timeoutMs;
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

const MAX_KEY_BYTES = 1024;

/** Each file goes in the folder that its dataset's glob starts with. */
export async function keysIn(ctx: Context, dataset: string, names: string[]): Promise<string[]> {
  const datasets = await listDatasets(ctx);
  const source = datasets.find(({ name }) => name === dataset)?.source;
  if (!source) {
    const known = datasets.length > 0 ? `The datasets are: ${datasets.map(({ name }) => name).join(', ')}. ` : '';
    const remedy = 'Add it with "lakegate contract apply", or upload to any key with --key.';
    throw new UsageError('unknown_dataset', `No dataset is named "${dataset}". ${known}${remedy}`);
  }
  const { base, isGlob } = picomatch.scan(source.match);
  const folder = isGlob ? base : base.slice(0, Math.max(base.lastIndexOf('/'), 0));
  const keys = names.map((name) => (folder === '' ? name : `${folder}/${name}`));
  const stray = keys.find((key) => !matchesSource(source, key));
  if (stray === undefined) return keys;
  const message = `The dataset ${dataset} takes keys that match ${source.match}, and ${stray} does not. Give one with --key.`;
  throw new UsageError('key_not_matched', message);
}

export function checkKeys(keys: string[]): void {
  const repeated = keys.find((key, index) => keys.indexOf(key) < index);
  if (repeated !== undefined) {
    const remedy = 'Drop them one at a time, or give files with different names a --key that ends with /.';
    throw new UsageError('repeated_key', `Several files would be uploaded as ${repeated}. ${remedy}`);
  }
  if (keys.some((key) => Buffer.byteLength(key) > MAX_KEY_BYTES)) {
    throw new UsageError('key_too_long', `S3 allows a key ${MAX_KEY_BYTES} bytes at most. Give a shorter --key.`);
  }
}
