import { createReadStream, openSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream';
import { MB } from '../../../shared/core/limits.js';
import type { S3Object } from '../fauxqs.js';
import { xmlFields } from './listing.js';

export function sendS3Error(response: ServerResponse, status: number, Code: string, Message: string): void {
  response
    .writeHead(status, { 'content-type': 'application/xml' })
    .end(`<Error>${xmlFields({ Code, Message })}</Error>`);
}

export function etagMatches(condition: string, object: S3Object): boolean {
  return condition === '*' || condition.replaceAll('"', '') === object.etag.replaceAll('"', '');
}

/** GetObject and HeadObject. fauxqs would read the whole file for each range, and ignore If-Match on a HEAD. */
export function sendObject(request: IncomingMessage, response: ServerResponse, object: S3Object, path: string): void {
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
