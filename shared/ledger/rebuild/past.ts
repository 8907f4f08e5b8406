// A batch is formed from a listing of the raw zone, and its parts may since have been overwritten or deleted. So a
// rebuild commits in a context that shows the raw zone, and the parts that were waiting, as they were at the time.
import { compareText } from '../../core/column-type.js';
import { groupBy } from '../../core/group-by.js';
import type { ItemStore } from '../../core/ports/items.js';
import type { ObjectInfo, ObjectStore } from '../../core/ports/objects.js';
import type { Context } from '../context.js';
import { deliveryKey, objectIndexKey } from '../deliveries.js';
import { shareLakeCache } from '../lake-objects.js';
import type { Script, Version } from './script.js';

/** A script's versions, to be looked up. Each list is newest first. */
export interface VersionIndex {
  byId: Map<string, Version>;
  /** In key order. */
  byKey: Map<string, Version[]>;
  byObject: Map<string, Version[]>;
}

const indexes = new WeakMap<Script, VersionIndex>();

export function indexOf(script: Script): VersionIndex {
  if (!indexes.has(script)) {
    const lists = [...groupBy(script.versions.toReversed(), ({ key }) => key)].sort(([a], [b]) => compareText(a, b));
    indexes.set(script, {
      byId: new Map(script.versions.map((version) => [version.id, version])),
      byKey: new Map(lists),
      byObject: new Map(lists.map(([, versions]) => [objectIndexKey(versions[0]), versions])),
    });
  }
  return indexes.get(script)!;
}

export function asOf(shadow: Context, script: Script, time: number): Context {
  const index = indexOf(script);
  const past = { ...shadow, objects: pastObjects(shadow, index, time), items: pastItems(shadow.items, index, time) };
  shareLakeCache(shadow, past);
  return past;
}

function pastObjects({ objects, settings }: Context, { byKey }: VersionIndex, time: number): ObjectStore {
  const versionsOf = (key: string): ObjectInfo[] =>
    (byKey.get(key) ?? [])
      .filter((version) => version.time <= time)
      .map(({ bucket, versionId, etag, size, lastModified, deletedAt = Infinity }, position) => {
        const info = { bucket, key, versionId, etag, size, lastModified, isLatest: position === 0 && deletedAt > time };
        return deletedAt > time || versionId === undefined ? info : { ...info, deletedAt };
      })
      .filter(({ versionId, isLatest }) => isLatest || versionId !== undefined);
  const under = (prefix: string): ObjectInfo[] =>
    [...byKey.keys()].filter((key) => key.startsWith(prefix)).flatMap(versionsOf);
  const { raw } = settings.buckets;
  return {
    async head(ref) {
      if (ref.bucket !== raw || (ref.versionId ?? ref.etag) !== undefined) return objects.head(ref);
      return versionsOf(ref.key).find(({ isLatest }) => isLatest);
    },
    async list(bucket, prefix, options) {
      if (bucket !== raw) return objects.list(bucket, prefix, options);
      return { objects: under(prefix).flatMap((info) => (info.isLatest ? { ...info, versionId: undefined } : [])) };
    },
    async listVersions(bucket, prefix, options) {
      return bucket === raw ? { objects: under(prefix) } : objects.listVersions(bucket, prefix, options);
    },
    get: (...args) => objects.get(...args),
    stream: (ref) => objects.stream(ref),
    put: (...args) => objects.put(...args),
    putIf: (...args) => objects.putIf(...args),
    upload: (...args) => objects.upload(...args),
    copy: (...args) => objects.copy(...args),
    delete: (...args) => objects.delete(...args),
  };
}

/** The validators run ahead of the committer, so the shadow already has deliveries that are yet to come. */
function pastItems(items: ItemStore, { byId, byObject }: VersionIndex, time: number): ItemStore {
  return {
    async query(query) {
      if (query.index === 'by-object') {
        const ids = (byObject.get(query.hash) ?? []).filter((version) => version.time <= time).map(({ id }) => id);
        const found = ids.length === 0 ? [] : await items.getMany('ledger', ids.slice(0, query.limit).map(deliveryKey));
        return { items: found.sort((a, b) => ids.indexOf(String(a.sk)) - ids.indexOf(String(b.sk))) };
      }
      const page = await items.query(query);
      if (!query.hash.startsWith('waiting#')) return page;
      return { ...page, items: page.items.filter(({ sk }) => (byId.get(String(sk))?.time ?? 0) <= time) };
    },
    get: (...args) => items.get(...args),
    getMany: (...args) => items.getMany(...args),
    write: (write) => items.write(write),
    transact: (...args) => items.transact(...args),
  };
}
