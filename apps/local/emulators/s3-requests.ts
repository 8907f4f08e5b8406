import { createReadStream, openSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream';
import { MB } from '../../../shared/core/limits.js';
import type { App, S3Object, S3Store } from './fauxqs.js';
import { listInByteOrder, listVersionsXml, xmlFields } from './s3-listing.js';
import type { ObjectFiles } from './s3-objects.js';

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

interface S3Request {
  raw: IncomingMessage;
  bucket: string;
  key: string;
  query: Record<string, string | undefined>;
}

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
  app.addHook('preHandler', (request, reply, done) => {
    const { bucket, '*': key = '' } = request.params as { bucket?: string; '*'?: string };
    if (bucket === undefined || !store.hasBucket(bucket)) return done();
    const s3 = { raw: request.raw, bucket, key, query: request.query as S3Request['query'] };
    if (answer(s3, reply.raw, store, files)) reply.hijack();
    done();
  });
}

function answer(request: S3Request, response: ServerResponse, store: S3Store, files: ObjectFiles): boolean {
  const { raw, bucket, key, query } = request;
  const refusal = refusalOf(request, store);
  const object = store.peekObject(bucket, key);
  if (refusal) {
    sendS3Error(response, ...refusal);
  } else if (raw.method === 'GET' && key === '' && 'versions' in query) {
    response.writeHead(200, { 'content-type': 'application/xml' }).end(listVersionsXml(store, bucket, query));
  } else if (object && (raw.method === 'GET' || raw.method === 'HEAD') && !asksAboutParts(query)) {
    sendObject(raw, response, object, files.pathOf(bucket, key));
  } else {
    return false;
  }
  return true;
}

function refusalOf({ raw, key, query }: S3Request, store: S3Store): [number, string, string] | undefined {
  const feature = UNSUPPORTED.find((name) => name in query);
  if (feature) return [501, 'NotImplemented', `The local stack does not support S3's "${feature}".`];
  if (Buffer.byteLength(key) > MAX_KEY_BYTES) return [400, 'KeyTooLongError', 'A key has at most 1,024 bytes.'];
  if ((query.versionId ?? 'null') !== 'null') return [404, 'NoSuchVersion', 'Local buckets keep no versions.'];
  if (copySourceHasChanged(raw, store)) return [412, 'PreconditionFailed', 'The source has another ETag.'];
  return undefined;
}

function asksAboutParts(query: S3Request['query']): boolean {
  return ['attributes', 'partNumber', 'uploadId'].some((name) => name in query);
}

function copySourceHasChanged({ headers }: IncomingMessage, store: S3Store): boolean {
  const { 'x-amz-copy-source': source, 'x-amz-copy-source-if-match': etag } = headers;
  if (typeof source !== 'string' || typeof etag !== 'string') return false;
  const [bucket, ...path] = decodeURIComponent(source).replace(/^\//, '').split('/');
  const object = store.peekObject(bucket, path.join('/'));
  return object !== undefined && !etagMatches(etag, object);
}

function sendS3Error(response: ServerResponse, status: number, Code: string, Message: string): void {
  response
    .writeHead(status, { 'content-type': 'application/xml' })
    .end(`<Error>${xmlFields({ Code, Message })}</Error>`);
}

function etagMatches(condition: string, object: S3Object): boolean {
  return condition === '*' || condition.replaceAll('"', '') === object.etag.replaceAll('"', '');
}

/** GetObject and HeadObject. fauxqs would read the whole file for each range, and ignore If-Match on a HEAD. */
function sendObject(request: IncomingMessage, response: ServerResponse, object: S3Object, path: string): void {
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

function headersOf(object: S3Object): Record<string, string> {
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
