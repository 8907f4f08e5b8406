import { createHash } from 'node:crypto';
import { compareText } from '../../../shared/core/column-type.js';
import { InfraError, ObjectGoneError } from '../../../shared/core/errors.js';
import type { ByteSink } from '../../../shared/core/ports/bytes.js';
import type {
  ListOptions,
  ObjectAddress,
  ObjectInfo,
  ObjectRef,
  ObjectStore,
  PutCondition,
} from '../../../shared/core/ports/objects.js';
import type { Clock } from '../../../shared/core/ports/system.js';
import { chunksOf } from '../bytes.js';

interface Version {
  info: ObjectInfo;
  body: Buffer;
  /** A delete marker lies over it. */
  isDeleted?: boolean;
  deletedAt?: number;
}

export const isWarehouse = (bucket: string) => bucket.endsWith('--table-s3');

function refuseWarehouse(bucket: string) {
  if (isWarehouse(bucket)) throw new Error('A warehouse of S3 Tables allows no copy, listing or deletion');
}

export class MemoryObjects implements ObjectStore {
  /** By bucket and key, newest first. */
  private buckets = new Map<string, Map<string, Version[]>>();
  private versionCount = 0;
  /** Called for each new object, as a bucket notification would be. */
  onCreated: (info: ObjectInfo) => void = () => {};
  onDeleted: (address: ObjectAddress) => void = () => {};

  constructor(
    private clock: Clock,
    private versionedBuckets: string[] = [],
  ) {}

  /** The stored bytes themselves, at once. */
  peek(ref: ObjectRef) {
    return this.find(ref)?.body;
  }

  async head(ref: ObjectRef) {
    const found = this.find(ref);
    return found && { ...found.info };
  }

  async get(ref: ObjectRef, range?: { start: number; end: number }) {
    const body = this.bodyOf(ref);
    if (range && range.end > body.length) throw new InfraError('s3_failed', `${ref.key} ends before byte ${range.end}`);
    return Buffer.from(body.subarray(range?.start, range?.end));
  }

  async *stream(ref: ObjectRef) {
    yield* chunksOf(this.bodyOf(ref), 1 << 16);
  }

  async put({ bucket, key }: ObjectAddress, bytes: Uint8Array) {
    const body = Buffer.from(bytes);
    const versionId = this.versionedBuckets.includes(bucket) ? `v${++this.versionCount}` : undefined;
    const etag = createHash('md5').update(body).digest('hex');
    const lastModified = Math.floor(this.clock.now() / 1000) * 1000;
    const info = { bucket, key, versionId, etag, size: body.length, lastModified };
    const older = versionId ? (this.bucket(bucket).get(key) ?? []) : [];
    this.bucket(bucket).set(key, [{ info, body }, ...older]);
    this.onCreated(info);
    return { etag, versionId };
  }

  async putIf(address: ObjectAddress, bytes: Uint8Array, condition: PutCondition) {
    const etag = this.find(address)?.info.etag;
    if (etag !== (condition === 'absent' ? undefined : condition.etag)) return 'conflict' as const;
    await this.put(address, bytes);
    return 'written' as const;
  }

  upload(address: ObjectAddress): ByteSink {
    const parts: Buffer[] = [];
    return {
      write: async (bytes) => void parts.push(Buffer.from(bytes)),
      close: async () => void (await this.put(address, Buffer.concat(parts))),
      abort: async () => void parts.splice(0),
    };
  }

  async copy(from: ObjectRef, to: ObjectAddress) {
    refuseWarehouse(to.bucket);
    await this.put(to, this.bodyOf(from));
  }

  async list(bucket: string, prefix: string, options?: ListOptions) {
    return this.page(bucket, prefix, options, ([newest]) =>
      newest.isDeleted ? [] : [{ ...newest.info, versionId: undefined }],
    );
  }

  async listVersions(bucket: string, prefix: string, options?: ListOptions) {
    return this.page(bucket, prefix, options, (versions) =>
      versions.map(({ info, isDeleted, deletedAt }, at) => ({
        ...info,
        isLatest: at === 0 && !isDeleted,
        ...(isDeleted && { deletedAt }),
      })),
    );
  }

  /** What S3 Tables does to a warehouse. */
  deleteAsOwner(bucket: string, isDue: (info: ObjectInfo) => boolean) {
    for (const [key, [{ info }]] of this.bucket(bucket)) if (isDue(info)) this.bucket(bucket).delete(key);
  }

  async delete(bucket: string, keys: string[]) {
    refuseWarehouse(bucket);
    for (const key of keys) {
      const latest = this.find({ bucket, key });
      if (!latest) continue;
      if (latest.info.versionId === undefined) this.bucket(bucket).delete(key);
      else Object.assign(latest, { isDeleted: true, deletedAt: Math.floor(this.clock.now() / 1000) * 1000 });
      this.onDeleted({ bucket, key });
    }
  }

  private page(bucket: string, prefix: string, options: ListOptions = {}, pick: (all: Version[]) => ObjectInfo[]) {
    refuseWarehouse(bucket);
    const { cursor, limit = 1000 } = options;
    const [afterKey, afterCount] = cursor ? JSON.parse(cursor) : ['', 0];
    const entries = [...this.bucket(bucket)]
      .filter(([key]) => key.startsWith(prefix) && compareText(key, afterKey) >= 0)
      .sort(([a], [b]) => compareText(a, b))
      // Versions are numbered from the oldest, so that a new one does not move a cursor.
      .flatMap(([, versions]) => pick(versions).map((info, index, all) => ({ info, age: all.length - index })))
      .filter(({ info, age }) => info.key !== afterKey || age < afterCount);
    const last = entries.length > limit ? entries[limit - 1] : undefined;
    const objects = entries.slice(0, limit).map(({ info }) => info);
    return { objects, cursor: last && JSON.stringify([last.info.key, last.age]) };
  }

  private bucket(name: string) {
    if (!this.buckets.has(name)) this.buckets.set(name, new Map());
    return this.buckets.get(name)!;
  }

  private find({ bucket, key, versionId, etag }: ObjectRef) {
    const versions = this.bucket(bucket).get(key) ?? [];
    if (versionId !== undefined) return versions.find(({ info }) => info.versionId === versionId);
    if (versions[0]?.isDeleted) return undefined;
    return etag === undefined || versions[0]?.info.etag === etag ? versions[0] : undefined;
  }

  private bodyOf(ref: ObjectRef) {
    const found = this.find(ref);
    if (!found) throw new ObjectGoneError(`s3://${ref.bucket}/${ref.key} is gone`);
    return found.body;
  }
}
