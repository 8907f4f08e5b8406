import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { MB } from '../../../shared/core/limits.js';
import { replaceFile } from './data-folder.js';
import type { Fauxqs } from './fauxqs.js';
import type { ObjectFiles } from './s3-objects.js';

const MIN_PART_BYTES = 5 * MB;

interface Part {
  md5: string;
  size: number;
}

/**
 * Keeps the parts of uploads in `folder`. fauxqs would hold them in memory and join them into one buffer, which costs
 * twice the object's size and cannot be written past 2 GiB.
 */
export function keepPartsOnDisk({ s3Store: store, S3Error }: Fauxqs, files: ObjectFiles, folder: string): void {
  // An upload that an earlier run left unfinished was never acknowledged, so its parts can go.
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  const uploads = new Map<string, Map<number, Part>>();
  const pathOf = (uploadId: string, partNumber: number): string => join(folder, `${uploadId}-${partNumber}`);
  const partsOf = (uploadId: string): Map<number, Part> => {
    if (!store.getMultipartUpload(uploadId)) throw new S3Error('NoSuchUpload', 'The upload does not exist.', 404);
    return uploads.get(uploadId) ?? new Map<number, Part>();
  };

  store.uploadPart = (uploadId, partNumber, body, checksumValue) => {
    const parts = partsOf(uploadId);
    const md5 = createHash('md5').update(body).digest('hex');
    replaceFile(pathOf(uploadId, partNumber), [body]);
    uploads.set(uploadId, parts.set(partNumber, { md5, size: body.length }));
    return { etag: `"${md5}"`, checksumValue };
  };

  const forgetUpload = store.abortMultipartUpload.bind(store);
  store.abortMultipartUpload = (uploadId) => {
    for (const partNumber of partsOf(uploadId).keys()) rmSync(pathOf(uploadId, partNumber));
    uploads.delete(uploadId);
    forgetUpload(uploadId);
  };

  store.completeMultipartUpload = (uploadId, named) => {
    const uploaded = partsOf(uploadId);
    const refusal = refusalOf(named, uploaded);
    if (refusal) throw new S3Error(refusal, 'The list of parts does not make an object.', 400);
    const { bucket, key, contentType, contentEncoding, metadata } = store.getMultipartUpload(uploadId)!;
    const content = contentOf(named.map(({ partNumber }) => uploaded.get(partNumber)!));
    const object = { key, contentType, contentEncoding, metadata, ...content, lastModified: new Date() };
    const saved = files.save(bucket, object, readEach(named.map(({ partNumber }) => pathOf(uploadId, partNumber))));
    store.abortMultipartUpload(uploadId);
    return saved;
  };
}

/** S3's error code for a list of parts that it would not accept. */
function refusalOf(named: { partNumber: number; etag: string }[], uploaded: Map<number, Part>): string | undefined {
  if (named.length === 0) return 'MalformedXML';
  for (const [index, { partNumber, etag }] of named.entries()) {
    const part = uploaded.get(partNumber);
    if (index > 0 && partNumber <= named[index - 1].partNumber) return 'InvalidPartOrder';
    if (part?.md5 !== etag.replaceAll('"', '')) return 'InvalidPart';
    if (index < named.length - 1 && part.size < MIN_PART_BYTES) return 'EntityTooSmall';
  }
  return undefined;
}

function contentOf(parts: Part[]): { etag: string; contentLength: number } {
  const digests = Buffer.from(parts.map((part) => part.md5).join(''), 'hex');
  return {
    etag: `"${createHash('md5').update(digests).digest('hex')}-${parts.length}"`,
    contentLength: parts.reduce((sum, part) => sum + part.size, 0),
  };
}

function* readEach(paths: string[]): Iterable<Uint8Array> {
  for (const path of paths) yield readFileSync(path);
}
