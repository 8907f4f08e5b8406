import { createReadStream, openSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream';
import { MB } from '../../../shared/core/limits.js';
import type { App, S3Store } from './fauxqs.js';
import { listInByteOrder, listVersionsXml, xmlFields } from './s3-listing.js';
import type { ObjectFiles, Version } from './s3-objects.js';

/** fauxqs holds one request's body in memory, and Node writes at most 2 GiB in one call. */
const MAX_BODY_BYTES = 2047 * MB;
const MAX_KEY_BYTES = 1024;
/** fauxqs would take each of these for a plain read, write or delete of the object or bucket. */
const UNSUPPORTED = [
  ...['acl', 'tagging', 'retention', 'legal-hold', 'restore', 'select', 'renameObject'],
  ...['versioning', 'policy', 'cors', 'encryption', 'object-lock'],
];
/** fauxqs would parse a body of these types as a request to SQS or SNS, even in an upload. */
const API_CONTENT_TYPE = /x-www-form-urlencoded|x-amz-json/;

/** Stands between a bucket's name, which cannot contain it, and a version id. */
const AT_VERSION = '@';

interface S3Request {
  raw: IncomingMessage;
  body: unknown;
  bucket: string;
  key: string;
  query: Record<string, string | undefined>;
}

type Refusal = [status: number, code: string, message: string];

const NO_SUCH_VERSION: Refusal = [404, 'NoSuchVersion', 'The object has no such version.'];

/** Answers the S3 requests that fauxqs gets wrong, and lets the others through to it. */
export function addS3Front(app: App, store: S3Store, files: ObjectFiles): void {
  listInByteOrder(store);
  app.removeContentTypeParser('*');
  app.addContentTypeParser('*', { parseAs: 'buffer', bodyLimit: MAX_BODY_BYTES }, (_request, body, done) =>
    done(null, body),
  );
  app.addHook('onRequest', ({ method, headers }, _reply, done) => {
    const type = headers['content-type'];
    if (method === 'PUT' && (!type || API_CONTENT_TYPE.test(type))) headers['content-type'] = 'binary/octet-stream';
    done();
  });
  app.addHook('preHandler', ({ raw, body, params, query }, reply, done) => {
    const { bucket, '*': key = '' } = params as { bucket?: string; '*'?: string };
    if (bucket === undefined || !store.hasBucket(bucket)) return done();
    if (answer({ raw, body, bucket, key, query: query as S3Request['query'] }, reply.raw, files)) reply.hijack();
    done();
  });
  // This runs in the same tick as the write, so the latest version is the one that the request made.
  app.addHook('onSend', ({ method, params, query }, reply, payload, done) => {
    const { bucket = '', '*': key = '' } = params as { bucket?: string; '*'?: string };
    const { uploads, uploadId } = query as S3Request['query'];
    const madeVersion = method === 'POST' ? uploads === undefined : uploadId === undefined;
    const latest = reply.statusCode < 300 && madeVersion && files.isVersioned(bucket) && files.find(bucket, key);
    if (latest) reply.headers(versionHeaders(latest));
    done(null, payload);
  });
  const getCurrent = store.getObject.bind(store);
  store.getObject = (name, key) => {
    const [bucket, versionId] = name.split(AT_VERSION);
    const version = versionId && files.find(bucket, key, versionId);
    return version ? { ...version, body: files.bodyOf(version) } : getCurrent(name, key);
  };
}

function answer(request: S3Request, response: ServerResponse, files: ObjectFiles): boolean {
  const { raw, bucket, key, query } = request;
  const version = files.find(bucket, key, query.versionId);
  const refusal = refusalOf(request, files) ?? pointAtCopySource(raw, files);
  if (refusal) {
    sendS3Error(response, ...refusal);
  } else if (raw.method === 'GET' && key === '' && 'versions' in query) {
    response.writeHead(200, { 'content-type': 'application/xml' }).end(listVersionsXml(files, bucket, query));
  } else if (version && (raw.method === 'GET' || raw.method === 'HEAD') && !asksAboutParts(query)) {
    for (const [name, value] of Object.entries(versionHeaders(version))) response.setHeader(name, value);
    if (!version.isDeleteMarker) sendObject(raw, response, version, files.pathOf(version));
    else if (query.versionId === undefined) sendS3Error(response, 404, 'NoSuchKey', 'The object has been deleted.');
    else sendS3Error(response, 405, 'MethodNotAllowed', 'That version is a delete marker.');
  } else {
    return false;
  }
  return true;
}

function refusalOf({ raw, body, bucket, key, query }: S3Request, files: ObjectFiles): Refusal | undefined {
  const feature = UNSUPPORTED.find((name) => name in query);
  if (feature) return [501, 'NotImplemented', `The local stack does not support S3's "${feature}".`];
  if (Buffer.byteLength(key) > MAX_KEY_BYTES) return [400, 'KeyTooLongError', 'A key has at most 1,024 bytes.'];
  const deletesVersion =
    raw.method === 'DELETE' ? 'versionId' in query : 'delete' in query && String(body).includes('<VersionId>');
  if (deletesVersion && files.isVersioned(bucket)) {
    return [403, 'AccessDenied', 'The raw bucket keeps every version. Delete the key without a version id.'];
  }
  if (query.versionId === undefined) return undefined;
  const version = files.find(bucket, key, query.versionId);
  if (!version) return NO_SUCH_VERSION;
  if (asksAboutParts(query) && version !== files.find(bucket, key)) {
    return [501, 'NotImplemented', 'The local stack gives parts and attributes of the latest version only.'];
  }
  return undefined;
}

function asksAboutParts(query: S3Request['query']): boolean {
  return ['attributes', 'partNumber', 'uploadId'].some((name) => name in query);
}

/** Checks the source of a copy. fauxqs would take its version id for part of the key, so that moves to the bucket's name. */
function pointAtCopySource({ headers }: IncomingMessage, files: ObjectFiles): Refusal | undefined {
  const { 'x-amz-copy-source': source, 'x-amz-copy-source-if-match': etag } = headers;
  if (typeof source !== 'string') return undefined;
  const [path, versionId] = source.split('?versionId=').map(decodeURIComponent) as [string, string?];
  const [bucket, ...names] = path.replace(/^\//, '').split('/');
  const version = files.find(bucket, names.join('/'), versionId);
  if (!version || version.isDeleteMarker) return versionId === undefined ? undefined : NO_SUCH_VERSION;
  if (typeof etag === 'string' && !etagMatches(etag, version)) {
    return [412, 'PreconditionFailed', 'The source has another ETag.'];
  }
  if (versionId)
    headers['x-amz-copy-source'] = encodeURIComponent([bucket + AT_VERSION + versionId, ...names].join('/'));
  return undefined;
}

function versionHeaders({ versionId, isDeleteMarker }: Version): Record<string, string> {
  return {
    ...(versionId && { 'x-amz-version-id': versionId }),
    ...(isDeleteMarker && { 'x-amz-delete-marker': 'true' }),
  };
}

function sendS3Error(response: ServerResponse, status: number, Code: string, Message: string): void {
  response
    .writeHead(status, { 'content-type': 'application/xml' })
    .end(`<Error>${xmlFields({ Code, Message })}</Error>`);
}

function etagMatches(condition: string, object: Version): boolean {
  return condition === '*' || condition.replaceAll('"', '') === object.etag.replaceAll('"', '');
}

/** GetObject and HeadObject. fauxqs would read the whole file for each range, and ignore If-Match on a HEAD. */
function sendObject(request: IncomingMessage, response: ServerResponse, object: Version, path: string): void {
  const { 'if-match': ifMatch, 'if-none-match': ifNoneMatch } = request.headers;
  if (ifMatch && !etagMatches(ifMatch, object)) {
    return sendS3Error(response, 412, 'PreconditionFailed', 'The object has another ETag.');
  }
  if (ifNoneMatch && etagMatches(ifNoneMatch, object)) return void response.writeHead(304).end();
  const size = object.contentLength;
  const range = parseRange(request.headers.range, size);
  const { start, end } = range ?? { start: 0, end: size };
  if (range && start >= end) return sendS3Error(response, 416, 'InvalidRange', `The object has ${size} bytes.`);
  // Opened in the tick in which the object was looked up, so a later upload cannot change what is sent.
  const fd = request.method === 'GET' && size > 0 ? openSync(path, 'r') : undefined;
  response.writeHead(range ? 206 : 200, {
    ...headersOf(object),
    'content-length': end - start,
    ...(range && { 'content-range': `bytes ${start}-${end - 1}/${size}` }),
  });
  if (fd === undefined) return void response.end();
  // A failure destroys the response, which is how the client learns of it.
  pipeline(createReadStream(path, { fd, start, end: end - 1, highWaterMark: MB }), response, () => {});
}

function headersOf(object: Version): Record<string, string> {
  const metadata = Object.entries(object.metadata).map(([name, value]) => [`x-amz-meta-${name}`, value] as const);
  return {
    etag: object.etag,
    'last-modified': object.lastModified.toUTCString(),
    'accept-ranges': 'bytes',
    'content-type': object.contentType,
    ...(object.contentEncoding && { 'content-encoding': object.contentEncoding }),
    ...Object.fromEntries(metadata),
  };
}

/** As [start, end). Like S3, this ignores a header that it cannot read. */
function parseRange(header: string | undefined, size: number): { start: number; end: number } | undefined {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/.exec(header ?? '') ?? [];
  if (first) return { start: Number(first), end: last ? Math.min(Number(last) + 1, size) : size };
  return last ? { start: Math.max(size - Number(last), 0), end: size } : undefined;
}
