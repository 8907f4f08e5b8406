import { gzipSync } from 'node:zlib';
import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2 } from 'aws-lambda';
import { catalogError, type HttpHandler, type HttpResponse } from '../api/http.js';
import { MB } from '../core/limits.js';

type GatewayHandler = (event: APIGatewayProxyEventV2) => Promise<APIGatewayProxyStructuredResultV2>;

/** Lambda returns at most 6 MB. Base64 adds a third, and the headers need a little. */
const MAX_BODY_BYTES = 4.4 * MB;
const COMPRESS_FROM_BYTES = 16_384;

/** Serves an HTTP API's events, in payload format 2.0. */
export function gatewayHandler(handlerOf: () => HttpHandler): GatewayHandler {
  return async ({ requestContext, rawPath, rawQueryString, headers }) => {
    const query = new URLSearchParams(rawQueryString);
    const response = await handlerOf()({ method: requestContext.http.method, path: rawPath, query, headers });
    const sent = withinLimit(acceptsGzip(headers['accept-encoding']) ? compressed(response) : response);
    const body = sent.body && { body: Buffer.from(sent.body).toString('base64'), isBase64Encoded: true };
    return { statusCode: sent.status, headers: sent.headers, ...body };
  };
}

function acceptsGzip(accepted = ''): boolean {
  return accepted.split(',').some((coding) => /^\s*gzip\s*(?:$|;\s*q=(?!0(?:\.0*)?\s*$))/i.test(coding));
}

function compressed(response: HttpResponse): HttpResponse {
  const { status, headers, body } = response;
  if (!body || body.length < COMPRESS_FROM_BYTES) return response;
  return { status, headers: { ...headers, 'content-encoding': 'gzip', vary: 'accept-encoding' }, body: gzipSync(body) };
}

/** Past the limit, Lambda would fail the invocation and the caller would learn nothing. */
function withinLimit(response: HttpResponse): HttpResponse {
  const bytes = response.body?.length ?? 0;
  if (bytes <= MAX_BODY_BYTES) return response;
  return catalogError(
    'InternalServerError',
    `The answer has ${(bytes / MB).toFixed(1)} MB, more than Lambda can return. Send "Accept-Encoding: gzip", ` +
      "or shorten the table's history with: lakegate table expire",
  );
}
