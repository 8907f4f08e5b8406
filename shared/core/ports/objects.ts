import type { ByteSink } from './bytes.js';

export interface ObjectAddress {
  bucket: string;
  key: string;
}

/** One exact version: by version id where the bucket has them, else by ETag (If-Match). With neither, the current. */
export interface ObjectRef extends ObjectAddress {
  versionId?: string;
  /** Without quotes. */
  etag?: string;
}

export interface ObjectInfo extends ObjectAddress {
  /** Undefined in an unversioned bucket. */
  versionId?: string;
  etag: string;
  size: number;
  /** Epoch milliseconds, in whole seconds. */
  lastModified: number;
  /** Only from `listVersions`: false once the key has been overwritten or deleted. */
  isLatest?: boolean;
  /** Only from `listVersions`: when the key was deleted while it held this version, if the page shows that. */
  deletedAt?: number;
}

export interface ObjectPage {
  objects: ObjectInfo[];
  /** Pass it back for the next page. It stays usable across processes. Undefined on the last page. */
  cursor?: string;
}

export type PutCondition = 'absent' | { etag: string };

export interface UploadOptions {
  /** Sends a checksum with each request, as a bucket with Object Lock requires. */
  checksum?: boolean;
  /** The size to expect. Without it, an object can have at most 78 GB: S3's 10,000 parts, of 8 MB each. */
  size?: number;
}

export interface ListOptions {
  cursor?: string;
  limit?: number;
}

/**
 * S3. Reads see the latest write, and an object appears whole or not at all. Reading a missing object or version
 * throws ObjectGoneError. Every other fault, a short or broken body included, throws InfraError.
 */
export interface ObjectStore {
  /** Undefined when the object or version is gone. */
  head(ref: ObjectRef): Promise<ObjectInfo | undefined>;
  /** The whole object, or the bytes in [start, end). */
  get(ref: ObjectRef, range?: { start: number; end: number }): Promise<Uint8Array>;
  /** Ends normally only after every byte that the response announced. */
  stream(ref: ObjectRef): AsyncIterable<Uint8Array>;
  put(address: ObjectAddress, body: Uint8Array): Promise<{ etag: string; versionId?: string }>;
  /**
   * Writes only if the key is free, or still has that ETag. `conflict` does not say who won: a rival's write may yet
   * fail, and a retry of a write that had landed meets its own object. So the caller reads the key to learn.
   */
  putIf(address: ObjectAddress, body: Uint8Array, condition: PutCondition): Promise<'written' | 'conflict'>;
  /** One request for a small object, and parts for a large one. It holds a bounded number of parts in memory. */
  upload(address: ObjectAddress, options?: UploadOptions): ByteSink;
  /** On the server, up to 5 GB. */
  copy(from: ObjectRef, to: ObjectAddress): Promise<void>;
  /** Current objects, in key order. Version ids are not given. */
  list(bucket: string, prefix: string, options?: ListOptions): Promise<ObjectPage>;
  /**
   * Every version, in key order and then newest first, without delete markers. An object from before versioning was
   * turned on has no version id to be read by, so it is listed only while it is the latest.
   */
  listVersions(bucket: string, prefix: string, options?: ListOptions): Promise<ObjectPage>;
  /**
   * Any number of keys. A versioned bucket gets delete markers, and keeps the versions.
   * A missing key is no error; a key that could not be deleted is.
   */
  delete(bucket: string, keys: string[]): Promise<void>;
}
