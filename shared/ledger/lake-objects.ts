// The lake's small objects: metadata, manifests, contracts, undo logs. Each is written once under a unique name.
import { mapConcurrent } from '../core/concurrent.js';
import { MB } from '../core/limits.js';
import { addressOf, locationOf } from '../core/location.js';
import type { ObjectInfo } from '../core/ports/objects.js';
import type { Context } from './context.js';
import { decodeDocument } from './stored-json.js';

export interface LakeObject {
  location: string;
  body: Uint8Array;
}

/** Requests that one use case keeps under way at once. */
export const REQUEST_CONCURRENCY = 16;
/** What one S3 request deletes. */
export const DELETE_BATCH = 1000;

const CACHE_BYTES = 16 * MB;

/** These objects never change, so a warm process need not fetch again what it has read or written. */
const caches = new WeakMap<Context, { bodies: Map<string, Uint8Array>; bytes: number }>();

/** For a context that is made from another, and has the same lake. */
export function shareLakeCache(from: Context, to: Context): void {
  if (!caches.has(from)) caches.set(from, { bodies: new Map(), bytes: 0 });
  caches.set(to, caches.get(from)!);
}

export function lakeLocation(ctx: Context, key: string): string {
  return locationOf({ bucket: ctx.settings.buckets.lake, key });
}

export async function readLakeObject(ctx: Context, location: string): Promise<Uint8Array> {
  const body = caches.get(ctx)?.bodies.get(location) ?? (await ctx.objects.get(addressOf(location)));
  remember(ctx, { location, body });
  return body;
}

export async function readLakeDocument<T>(ctx: Context, location: string, newest?: number): Promise<T> {
  return decodeDocument<T>(await readLakeObject(ctx, location), location, newest);
}

export async function writeLakeObjects(ctx: Context, objects: readonly LakeObject[]): Promise<void> {
  await mapConcurrent(objects, REQUEST_CONCURRENCY, async (object) => {
    await ctx.objects.put(addressOf(object.location), object.body);
    remember(ctx, object);
  });
}

export async function* listLakeObjects(ctx: Context, prefix: string): AsyncGenerator<ObjectInfo> {
  let cursor: string | undefined;
  do {
    const page = await ctx.objects.list(ctx.settings.buckets.lake, prefix, { cursor });
    yield* page.objects;
    cursor = page.cursor;
  } while (cursor !== undefined);
}

/** A Map iterates in insertion order, so its first entry is the one used longest ago. */
function remember(ctx: Context, { location, body }: LakeObject): void {
  const cache = caches.get(ctx) ?? { bodies: new Map<string, Uint8Array>(), bytes: 0 };
  caches.set(ctx, cache);
  if (!cache.bodies.delete(location)) cache.bytes += body.length;
  cache.bodies.set(location, body);
  for (const [oldest, { length }] of cache.bodies) {
    if (cache.bytes <= CACHE_BYTES) break;
    cache.bodies.delete(oldest);
    cache.bytes -= length;
  }
}
