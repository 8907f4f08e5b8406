import { createHash } from 'node:crypto';
import { closeSync, existsSync, fstatSync, openSync, readFileSync, readSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { damagedFile, recoverFolder, replaceFile } from './data-folder.js';
import type { S3Object, S3Store } from './fauxqs.js';

const LENGTH_BYTES = 4;
const FILE_NAME = /^[0-9a-f]{64}$/;

type Bodiless = Omit<S3Object, 'body'>;
type IsQueued = (key: string, quotedEtag: string) => boolean;
type Description = Omit<Bodiless, 'lastModified'> & { bucket: string; lastModified: string };

/**
 * Keeps each object in one file, so that one rename replaces all of it: the body, its description as JSON, and the
 * description's length. Files are named by a hash, so any key fits any file system.
 */
export class ObjectFiles {
  /** Names the object being written, from before it appears until its event has been queued. */
  private readonly unannounced: string;

  constructor(
    private readonly folder: string,
    private readonly store: S3Store,
  ) {
    this.unannounced = join(folder, 'unannounced.json');
  }

  /** Loads the stored objects into the store, and saves its changes from then on. */
  attach(isQueued: IsQueued): void {
    const { store } = this;
    for (const path of recoverFolder(this.folder, FILE_NAME)) {
      const { bucket, lastModified, ...rest } = readDescription(path);
      store.createBucket(bucket);
      store.restoreObject(bucket, { ...rest, lastModified: new Date(lastModified), body: Buffer.alloc(0) });
    }
    this.announceInterrupted(isQueued);
    const saveNothing = (): void => {};
    store.persistence = {
      upsertObject: (bucket, { body, ...object }) => this.save(bucket, object, [body]),
      deleteObject: (bucket, key) => rmSync(this.pathOf(bucket, key), { force: true }),
      readBody: (bucket, key) =>
        readFileSync(this.pathOf(bucket, key)).subarray(0, store.headObject(bucket, key).contentLength),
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

  /** The object's body starts at the file's first byte. */
  pathOf(bucket: string, key: string): string {
    return join(this.folder, createHash('sha256').update(`${bucket}/${key}`).digest('hex'));
  }

  /** Saves, shows and announces an object whose body is too large to pass through the store. */
  saveJoined(bucket: string, object: Bodiless, pieces: Iterable<Uint8Array>): S3Object {
    const stored = { ...object, body: Buffer.alloc(0) };
    this.save(bucket, object, pieces);
    this.store.restoreObject(bucket, stored);
    this.announce(bucket, object, 'ObjectCreated:CompleteMultipartUpload');
    return stored;
  }

  /** The event is queued in the same tick, before the upload is acknowledged. */
  private save(bucket: string, object: Bodiless, pieces: Iterable<Uint8Array>): void {
    if (this.store.getBucketNotificationConfiguration(bucket)) {
      replaceFile(this.unannounced, JSON.stringify({ bucket, key: object.key, etag: object.etag }));
      queueMicrotask(() => rmSync(this.unannounced, { force: true }));
    }
    replaceFile(this.pathOf(bucket, object.key), withDescription(pieces, JSON.stringify({ bucket, ...object })));
  }

  /** A second event would have another time, and so make a second delivery of one upload. */
  private announceInterrupted(isQueued: IsQueued): void {
    if (!existsSync(this.unannounced)) return;
    const { bucket, key, etag } = JSON.parse(readFileSync(this.unannounced, 'utf8')) as Description;
    const object = this.store.peekObject(bucket, key);
    if (object?.etag === etag && !isQueued(key, etag)) this.announce(bucket, object, 'ObjectCreated:Put');
    rmSync(this.unannounced);
  }

  private announce(bucket: string, { key, contentLength: size, etag: eTag }: Bodiless, eventName: string): void {
    const config = this.store.getBucketNotificationConfiguration(bucket);
    if (config) this.store.notificationDispatcher?.notify({ bucket, key, eventName, size, eTag }, config);
  }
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
