// S3 can answer 404 for an object that it has, as it may for 15 minutes after versioning is turned on. So where a missing
// object would decide something for good, a listing is asked as well.
import { InfraError, ObjectGoneError } from '../core/errors.js';
import { locationOf } from '../core/location.js';
import type { ObjectInfo, ObjectRef } from '../core/ports/objects.js';
import type { Context } from './context.js';

/** Undefined only if S3 neither shows nor lists it. */
export async function findObject(ctx: Context, ref: ObjectRef): Promise<ObjectInfo | undefined> {
  return (await ctx.objects.head(ref)) ?? findListed(ctx, ref);
}

/** What `read` gives, or undefined if the object is really gone. A 404 for one that is listed is a fault of S3's. */
export async function unlessGone<T>(ctx: Context, ref: ObjectRef, read: () => Promise<T>): Promise<T | undefined> {
  for (let isListed = false; ; isListed = true) {
    try {
      return await read();
    } catch (cause) {
      if (!(cause instanceof ObjectGoneError)) throw cause;
      if (isListed)
        throw new InfraError('s3_failed', `S3 lists ${locationOf(ref)}, and answers 404 for it.`, { cause });
      if (!(await findListed(ctx, ref))) return undefined;
    }
  }
}

/** A key sorts before all that it is a prefix of, so its versions come first. */
async function findListed(ctx: Context, { bucket, key, versionId, etag }: ObjectRef): Promise<ObjectInfo | undefined> {
  const method = bucket === ctx.settings.buckets.raw ? 'listVersions' : 'list';
  const isIt = (info: ObjectInfo): boolean =>
    versionId === undefined
      ? info.isLatest !== false && (etag ?? info.etag) === info.etag
      : info.versionId === versionId;
  let cursor: string | undefined;
  do {
    const page = await ctx.objects[method](bucket, key, { cursor, limit: 100 });
    const own = page.objects.filter((info) => info.key === key);
    if (own.some(isIt) || own.length < page.objects.length) return own.find(isIt);
    cursor = page.cursor;
  } while (cursor !== undefined);
  return undefined;
}
