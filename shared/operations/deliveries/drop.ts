import { isInFlight, type Delivery } from '../../core/delivery.js';
import { InfraError } from '../../core/errors.js';
import type { Context } from '../../ledger/context.js';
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
