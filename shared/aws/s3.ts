import type { Readable } from 'node:stream';
import {
  CopyObjectCommand,
  DeleteObjectsCommand,
  GetObjectCommand,
  HeadObjectCommand,
  ListObjectsV2Command,
  ListObjectVersionsCommand,
  PutObjectCommand,
  S3Client,
  type ObjectVersion,
  type DeleteMarkerEntry,
} from '@aws-sdk/client-s3';
import { InfraError, ObjectGoneError } from '../core/errors.js';
import { groupBy } from '../core/group-by.js';
import { locationOf } from '../core/location.js';
import type { ByteSink } from '../core/ports/bytes.js';
import type {
  ListOptions,
  ObjectAddress,
  ObjectInfo,
  ObjectPage,
  ObjectRef,
  ObjectStore,
  PutCondition,
  UploadOptions,
} from '../core/ports/objects.js';
import {
  afterTimeout,
  batchesOf,
  caller,
  clientConfig,
  faultHeader,
  faultName,
  faultStatus,
  serviceFault,
  type Call,
  type ClientOptions,
} from './client.js';
import { noteRefusals } from './permissions.js';
import { uploadSink } from './s3-upload.js';

const DEFAULT_TIMEOUT_MS = 30_000;
/** S3 answers a copy at once, then holds the body open until up to 5 GB have been copied. */
const COPY_TIMEOUT_FACTOR = 5;
const MAX_DELETE_KEYS = 1000;
/** A missing bucket is not among these: that is a fault of the stack, and says nothing about the object. */
const MISSING = new Set<string | undefined>(['NoSuchKey', 'NoSuchVersion', 'NotFound']);
/** What a read, and a copy, of an object in an archive storage class are refused with. */
const ARCHIVED = new Set<string | undefined>(['InvalidObjectState', 'ObjectNotInActiveTierError']);
/** Recognised by its status, since the answer to a HEAD has no body with an error name. */
const PRECONDITION_FAILED = 412;
/** HTTP 409: another conditional write to the key is under way. */
const RACING_WRITE = 'ConditionalRequestConflict';

interface ByteRange {
  start: number;
  end: number;
}

export class S3Objects implements ObjectStore {
  private readonly client: S3Client;
  private readonly timeoutMs: number;
  private readonly call: Call;
  private readonly callSlowly: Call;

  constructor(options: ClientOptions) {
    this.timeoutMs = options.timeoutMs ?? DEFAULT_TIMEOUT_MS;
    this.call = caller('S3', options, this.timeoutMs);
    this.callSlowly = caller('S3', options, this.timeoutMs * COPY_TIMEOUT_FACTOR);
    this.client = new S3Client({
      ...clientConfig(options, this.timeoutMs),
      forcePathStyle: options.endpoint !== undefined,
      // The signature already covers each uploaded body's SHA-256, and TLS guards downloads.
      requestChecksumCalculation: 'WHEN_REQUIRED',
      responseChecksumValidation: 'WHEN_REQUIRED',
    });
    noteRefusals(this.client, 's3');
  }

  async head(ref: ObjectRef): Promise<ObjectInfo | undefined> {
    try {
      const command = new HeadObjectCommand(exactVersion(ref));
      const head = await this.call(`look up ${locationOf(ref)}`, (options) => this.client.send(command, options));
      return infoOf(ref.bucket, { ...head, Key: ref.key, Size: head.ContentLength });
    } catch (error) {
      if (isGone(error)) return undefined;
      throw error;
    }
  }

  async get(ref: ObjectRef, range?: ByteRange): Promise<Uint8Array> {
    // HTTP cannot ask for no bytes, and S3 answers a malformed range with the whole object.
    if (range && range.start >= range.end) return new Uint8Array();
    const { body, length } = await this.open(ref, range);
    const bytes = new Uint8Array(length);
    let filled = 0;
    for await (const chunk of this.chunksOf(ref, body, length)) {
      bytes.set(chunk, filled);
      filled += chunk.length;
    }
    return bytes;
  }

  async *stream(ref: ObjectRef): AsyncIterable<Uint8Array> {
    const { body, length } = await this.open(ref);
    yield* this.chunksOf(ref, body, length);
  }

  async put(address: ObjectAddress, body: Uint8Array): Promise<{ etag: string; versionId?: string }> {
    const command = new PutObjectCommand({ Bucket: address.bucket, Key: address.key, Body: body });
    const put = await this.call(`write ${locationOf(address)}`, (options) => this.client.send(command, options));
    return { etag: unquoted(put.ETag), ...versionOf(put.VersionId) };
  }

  async putIf(address: ObjectAddress, body: Uint8Array, condition: PutCondition): Promise<'written' | 'conflict'> {
    const header = condition === 'absent' ? { IfNoneMatch: '*' } : { IfMatch: `"${condition.etag}"` };
    const command = new PutObjectCommand({ Bucket: address.bucket, Key: address.key, Body: body, ...header });
    try {
      await this.call(`write ${locationOf(address)}`, (options) => this.client.send(command, options));
      return 'written';
    } catch (error) {
      if (isGone(error) || faultName(error) === RACING_WRITE) return 'conflict';
      throw error;
    }
  }

  upload(address: ObjectAddress, options: UploadOptions = {}): ByteSink {
    return uploadSink(this.client, this.callSlowly, address, options);
  }

  async copy(from: ObjectRef, to: ObjectAddress): Promise<void> {
    const path = [from.bucket, ...from.key.split('/')].map(encodeURIComponent).join('/');
    const command = new CopyObjectCommand({
      Bucket: to.bucket,
      Key: to.key,
      CopySource: from.versionId ? `${path}?versionId=${encodeURIComponent(from.versionId)}` : path,
      CopySourceIfMatch: exactVersion(from).IfMatch,
      // Copying the source's tags or annotations would need the rights to read and write those.
      TaggingDirective: 'REPLACE',
      AnnotationDirective: 'EXCLUDE',
    });
    const action = `copy ${locationOf(from)} to ${locationOf(to)}`;
    await orGone(
      from,
      this.callSlowly(action, (options) => this.client.send(command, options)),
    );
  }

  /** The cursor is the last key, since a continuation token is not promised to last. */
  async list(bucket: string, prefix: string, { cursor, limit }: ListOptions = {}): Promise<ObjectPage> {
    const request = { Bucket: bucket, Prefix: prefix, StartAfter: cursor, MaxKeys: limit };
    for (let token: string | undefined; ;) {
      const command = new ListObjectsV2Command({ ...request, ContinuationToken: token, EncodingType: 'url' });
      const page = await this.call(`list s3://${bucket}/${prefix}`, (options) => this.client.send(command, options));
      const objects = (page.Contents ?? []).map((object) =>
        infoOf(bucket, { ...object, Key: keyIn(page, object.Key) }),
      );
      if (!page.IsTruncated) return { objects };
      if (objects.length > 0) return { objects, cursor: objects[objects.length - 1].key };
      token = page.NextContinuationToken;
    }
  }

  async listVersions(bucket: string, prefix: string, { cursor, limit }: ListOptions = {}): Promise<ObjectPage> {
    const [key, versionId] = cursor ? (JSON.parse(cursor) as [string, string | null]) : [];
    const command = new ListObjectVersionsCommand({
      Bucket: bucket,
      Prefix: prefix,
      KeyMarker: key,
      VersionIdMarker: versionId || undefined,
      MaxKeys: limit,
      EncodingType: 'url',
    });
    const page = await this.call(`list s3://${bucket}/${prefix}`, (options) => this.client.send(command, options));
    const markers = groupBy(page.DeleteMarkers ?? [], ({ Key }) => Key);
    const objects = (page.Versions ?? [])
      .map((entry, at, all) => ({
        ...infoOf(bucket, { ...entry, Key: keyIn(page, entry.Key) }),
        isLatest: entry.IsLatest !== false,
        ...deletionOf(entry, all[at - 1], markers.get(entry.Key)),
      }))
      .filter(({ versionId, isLatest }) => isLatest || versionId !== undefined);
    if (!page.IsTruncated) return { objects };
    return { objects, cursor: JSON.stringify([keyIn(page, page.NextKeyMarker), page.NextVersionIdMarker]) };
  }

  async delete(bucket: string, keys: string[]): Promise<void> {
    for (const batch of batchesOf(keys, MAX_DELETE_KEYS)) {
      const Objects = batch.map((Key) => ({ Key }));
      const command = new DeleteObjectsCommand({ Bucket: bucket, Delete: { Objects, Quiet: true } });
      await this.call(`delete from s3://${bucket}`, async (options) => {
        const { Errors = [] } = await this.client.send(command, options);
        const [first, ...others] = Errors.filter((error) => error.Code !== 'NoSuchKey');
        if (first) throw new Error(`${first.Code} for ${first.Key}, and ${others.length} more keys failed`);
      });
    }
  }

  private open(ref: ObjectRef, range?: ByteRange): Promise<{ body: Readable; length: number }> {
    const Range = range && `bytes=${range.start}-${range.end - 1}`;
    const command = new GetObjectCommand({ ...exactVersion(ref), Range });
    const opening = this.call(`read ${locationOf(ref)}`, async (options) => {
      const { Body, ContentLength: length } = await this.client.send(command, options);
      const body = Body as Readable;
      if (length !== undefined && (!range || length === range.end - range.start)) return { body, length };
      body.destroy();
      throw new Error(`asked for ${Range ?? 'the whole object'}, and was offered ${length ?? 'uncounted'} bytes`);
    });
    return orGone(ref, opening);
  }

  /** The stall timer runs only while waiting for S3, so a slow consumer never trips it. */
  private async *chunksOf(ref: ObjectRef, body: Readable, length: number): AsyncIterable<Uint8Array> {
    const watch = (): (() => void) =>
      afterTimeout(this.timeoutMs, () => body.destroy(new Error(`timed out after ${this.timeoutMs} ms with no data`)));
    let received = 0;
    let stopWatching = watch();
    try {
      for await (const chunk of body as AsyncIterable<Buffer>) {
        stopWatching();
        received += chunk.length;
        yield chunk;
        stopWatching = watch();
      }
      if (received !== length) throw new Error('the body ended');
    } catch (error) {
      throw serviceFault('S3', `read ${locationOf(ref)} past byte ${received} of ${length}`, error);
    } finally {
      stopWatching();
    }
  }
}

function isGone(error: unknown): boolean {
  // A version that is a delete marker gives 405, not 404.
  if (faultHeader(error, 'x-amz-delete-marker') === 'true') return true;
  return MISSING.has(faultName(error)) || faultStatus(error) === PRECONDITION_FAILED;
}

async function orGone<T>(ref: ObjectRef, reading: Promise<T>): Promise<T> {
  try {
    return await reading;
  } catch (cause) {
    const version = ref.versionId ? ` (version ${ref.versionId})` : '';
    if (ARCHIVED.has(faultName(cause))) {
      const remedy = 'Restore it with "aws s3api restore-object", and try again once that has finished.';
      throw new InfraError('object_archived', `${locationOf(ref)}${version} is archived. ${remedy}`, { cause });
    }
    if (!isGone(cause)) throw cause;
    const fate = faultStatus(cause) === PRECONDITION_FAILED ? 'has been replaced' : 'does not exist';
    throw new ObjectGoneError(`${locationOf(ref)}${version} ${fate}.`, { cause });
  }
}

function exactVersion(ref: ObjectRef): { Bucket: string; Key: string; VersionId?: string; IfMatch?: string } {
  const IfMatch = ref.etag && !ref.versionId ? `"${ref.etag}"` : undefined;
  return { Bucket: ref.bucket, Key: ref.key, VersionId: ref.versionId, IfMatch };
}

/** XML cannot carry every key as it is, so listings ask for them encoded. A server that obeys says so. */
function keyIn(page: { EncodingType?: string }, key = ''): string {
  return page.EncodingType === 'url' ? decodeURIComponent(key.replaceAll('+', ' ')) : key;
}

function infoOf(bucket: string, object: Omit<ObjectVersion, 'StorageClass'>): ObjectInfo {
  return {
    bucket,
    key: object.Key!,
    ...versionOf(object.VersionId),
    etag: unquoted(object.ETag),
    size: object.Size!,
    // Listings can give milliseconds, and headers cannot.
    lastModified: Math.floor(object.LastModified!.getTime() / 1000) * 1000,
  };
}

function versionOf(versionId: string | undefined): { versionId?: string } {
  return versionId && versionId !== 'null' ? { versionId } : {};
}

function unquoted(etag = ''): string {
  return etag.replaceAll('"', '');
}

/** S3 lists delete markers apart from versions, so only their times, in whole seconds, say which version one follows. */
function deletionOf(
  version: ObjectVersion,
  before: ObjectVersion | undefined,
  markers: DeleteMarkerEntry[] = [],
): Pick<ObjectInfo, 'deletedAt'> {
  const secondOf = ({ LastModified }: ObjectVersion): number => Math.floor(Number(LastModified) / 1000) * 1000;
  const [from, to] = [secondOf(version), before && before.Key === version.Key ? secondOf(before) : Infinity];
  const times = version.IsLatest === false ? markers.map(secondOf).sort((a, b) => a - b) : [];
  const deletedAt = times.find((time) => time > from && time <= to) ?? times.find((time) => time === from);
  return deletedAt === undefined ? {} : { deletedAt };
}
