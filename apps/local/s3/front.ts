import type { IncomingMessage, ServerResponse } from 'node:http';
import { MB } from '../../../shared/core/limits.js';
import type { App, S3Store } from '../fauxqs.js';
import { etagMatches, sendObject, sendS3Error } from './download.js';
import { listInByteOrder, listVersionsXml } from './listing.js';
import type { ObjectFiles } from './object-files.js';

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
