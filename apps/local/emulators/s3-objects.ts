import { createHash, randomBytes } from 'node:crypto';
import { closeSync, existsSync, fstatSync, openSync, readFileSync, readSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { compareText } from '../../../shared/core/column-type.js';
import { damagedFile, recoverFolder, replaceFile } from './data-folder.js';
import type { S3Object, S3Store } from './fauxqs.js';

const LENGTH_BYTES = 4;
const FILE_NAME = /^[0-9a-f]{64}$/;
/** A version id starts with a counter, so that ids sort in the order of their uploads. */
const COUNTER_DIGITS = 12;
const NO_BODY = Buffer.alloc(0);

/** S3's name for the version of an object that was stored without versioning. */
const NULL_VERSION = 'null';

export interface Version extends Omit<S3Object, 'body'> {
  bucket: string;
  versionId?: string;
  isDeleteMarker?: boolean;
}

/** The bucket that keeps every version, and where its events go. */
export interface VersionedBucket {
  name: string;
  announce(version: Version): void;
  isAnnounced(version: Version): boolean;
}

type Description = Omit<Version, 'lastModified'> & { lastModified: string };

/**
 * Keeps each version in one file, so that one rename stores all of it: the body, its description as JSON, and the
 * description's length. Files are named by a hash, so any key fits any file system. fauxqs has no versions, so its
 * store is shown only the current objects.
 */
export class ObjectFiles {
  /** By bucket and key, newest first. */
  private readonly buckets = new Map<string, Map<string, Version[]>>();
  private counter = 0;
  /** Names the version being written, from before it appears until its event has been queued. */
  private readonly unannounced: string;

  constructor(
    private readonly folder: string,
    private readonly store: S3Store,
    private readonly versioned: VersionedBucket,
  ) {
    this.unannounced = join(folder, 'unannounced.json');
  }

  /** Loads the stored objects into the store, and saves its changes from then on. */
  attach(): void {
    const { store } = this;
    const stored = recoverFolder(this.folder, FILE_NAME).map(readDescription);
    for (const description of stored.sort((a, b) => compareText(a.versionId ?? '', b.versionId ?? ''))) {
      store.createBucket(description.bucket);
      this.show({ ...description, lastModified: new Date(description.lastModified) });
    }
    this.announceInterrupted();

    // The marker is saved first, so that a full disk leaves the object as it was.
    const forget = store.deleteObject.bind(store);
    store.deleteObject = (bucket, key) => {
      if (this.isVersioned(bucket)) return void this.save(bucket, deleteMarker(key), []);
      rmSync(this.pathOf({ bucket, key }), { force: true });
      this.keysOf(bucket).delete(key);
      forget(bucket, key);
    };
    const saveNothing = (): void => {};
    store.persistence = {
      upsertObject: (bucket, { body, ...object }) => void this.save(bucket, object, [body]),
      readBody: (bucket, key) => this.bodyOf(this.find(bucket, key)!),
      deleteObject: saveNothing,
      // Buckets and their settings are made anew at each start, and an unfinished upload was never acknowledged.
      insertBucket: saveNothing,
      deleteBucket: saveNothing,
      saveBucketLifecycleConfiguration: saveNothing,
      deleteBucketLifecycleConfiguration: saveNothing,
      saveBucketNotificationConfiguration: saveNothing,
      insertMultipartUpload: saveNothing,
      deleteMultipartUpload: saveNothing,
    } satisfies Partial<S3Store['persistence']> as unknown as S3Store['persistence'];
  }

  isVersioned(bucket: string): boolean {
    return bucket === this.versioned.name;
  }

  /** Each key's versions, newest first. */
  keysOf(bucket: string): Map<string, Version[]> {
    if (!this.buckets.has(bucket)) this.buckets.set(bucket, new Map());
    return this.buckets.get(bucket)!;
  }

  /** By default the latest, which may be a delete marker. */
  find(bucket: string, key: string, versionId?: string): Version | undefined {
    const versions = this.keysOf(bucket).get(key) ?? [];
    return versionId === undefined ? versions[0] : versions.find((one) => idOf(one) === versionId);
  }

  /** The body starts at the file's first byte. */
  pathOf({ bucket, key, versionId }: Pick<Version, 'bucket' | 'key' | 'versionId'>): string {
    const name = `${bucket}${versionId === undefined ? '' : `?${versionId}`}/${key}`;
    return join(this.folder, createHash('sha256').update(name).digest('hex'));
  }

  bodyOf(version: Version): Buffer {
    return readFileSync(this.pathOf(version)).subarray(0, version.contentLength);
  }

  /** Stores a version and queues its event, or throws and does neither. */
  save(bucket: string, object: Omit<Version, 'bucket'>, pieces: Iterable<Uint8Array>): S3Object {
    const version = { ...object, bucket, versionId: this.isVersioned(bucket) ? this.nextVersionId() : undefined };
    const path = this.pathOf(version);
    const content = withDescription(pieces, JSON.stringify(version));
    if (!this.isVersioned(bucket) || version.isDeleteMarker) {
      replaceFile(path, content);
      return this.show(version);
    }
    try {
      replaceFile(this.unannounced, JSON.stringify(version));
      replaceFile(path, content);
      this.versioned.announce(version);
    } catch (error) {
      rmSync(path, { force: true });
      throw error;
    } finally {
      rmSync(this.unannounced, { force: true });
    }
    return this.show(version);
  }

  private show(version: Version): S3Object {
    const { bucket, key, versionId } = version;
    const older = versionId === undefined ? [] : (this.keysOf(bucket).get(key) ?? []);
    this.keysOf(bucket).set(key, [version, ...older]);
    if (versionId !== undefined) this.counter = parseInt(versionId.slice(0, COUNTER_DIGITS), 16);
    const object = { ...version, body: NO_BODY };
    if (version.isDeleteMarker) this.currentObjects(bucket).delete(key);
    else this.store.restoreObject(bucket, object);
    return object;
  }

  private currentObjects(bucket: string): Map<string, S3Object> {
    return (this.store as unknown as { buckets: Map<string, Map<string, S3Object>> }).buckets.get(bucket)!;
  }

  /** The random end keeps an id from being used twice after a damaged file has been moved out of the folder. */
  private nextVersionId(): string {
    return (this.counter + 1).toString(16).padStart(COUNTER_DIGITS, '0') + randomBytes(6).toString('hex');
  }

  /** Queues the event of an upload that a kill cut short, unless it is there already. */
  private announceInterrupted(): void {
    if (!existsSync(this.unannounced)) return;
    const { bucket, key, etag, versionId } = JSON.parse(readFileSync(this.unannounced, 'utf8')) as Description;
    const version = this.find(bucket, key, versionId);
    if (version?.etag === etag && !this.versioned.isAnnounced(version)) this.versioned.announce(version);
    rmSync(this.unannounced);
  }
}

export function idOf({ versionId }: Version): string {
  return versionId ?? NULL_VERSION;
}

function deleteMarker(key: string): Omit<Version, 'bucket'> {
  const empty = { etag: '', contentType: '', contentLength: 0, metadata: {} };
  return { key, isDeleteMarker: true, lastModified: new Date(), ...empty };
}

function* withDescription(pieces: Iterable<Uint8Array>, json: string): Iterable<Uint8Array> {
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeUInt32LE(Buffer.byteLength(json));
  yield* pieces;
  yield Buffer.concat([Buffer.from(json), length]);
}

function readDescription(path: string): Description {
  const file = openSync(path, 'r');
  const readBefore = (end: number, length: number): Buffer => {
    if (length > end) throw new Error('it is cut short');
    const bytes = Buffer.alloc(length);
    readSync(file, bytes, 0, length, end - length);
    return bytes;
  };
  try {
    const { size } = fstatSync(file);
    const length = readBefore(size, LENGTH_BYTES).readUInt32LE();
    return JSON.parse(readBefore(size - LENGTH_BYTES, length).toString()) as Description;
  } catch (cause) {
    throw damagedFile(path, cause);
  } finally {
    closeSync(file);
  }
}
