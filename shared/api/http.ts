import { InfraError, UsageError } from '../core/errors.js';

// HTTP as plain data, so that one handler serves both API Gateway and the local stack.

export interface HttpRequest {
  /** In upper case. */
  method: string;
  /** Still percent-encoded. */
  path: string;
  query: URLSearchParams;
  /** Names are in lower case. */
  headers: Record<string, string | undefined>;
}

export interface HttpResponse {
  status: number;
  headers?: Record<string, string>;
  body?: Uint8Array;
}

/** Answers every request, failures included, and never rejects. */
export type HttpHandler = (request: HttpRequest) => Promise<HttpResponse>;

export function jsonResponse(value: unknown, status = 200): HttpResponse {
  return { status, headers: { 'content-type': 'application/json' }, body: Buffer.from(JSON.stringify(value)) };
}

/** Clients choose their own exception by the status and by this name. */
const STATUSES = {
  BadRequestException: 400,
  ForbiddenException: 403,
  NotFoundException: 404,
  NoSuchNamespaceException: 404,
  NoSuchTableException: 404,
  InternalServerError: 500,
  ServiceUnavailableException: 503,
};

/** The specification's IcebergErrorResponse. */
export function catalogError(type: keyof typeof STATUSES, message: string): HttpResponse {
  const code = STATUSES[type];
  return jsonResponse({ error: { message, type, code } }, code);
}

/** A fault's own message can name roles and resources, so it goes to the log and not to the caller. */
export function faultResponse(error: unknown): HttpResponse {
  if (error instanceof UsageError) return catalogError('InternalServerError', error.message);
  return error instanceof InfraError
    ? catalogError('ServiceUnavailableException', 'The catalog could not reach its storage. Try again.')
    : catalogError('InternalServerError', "The catalog failed. The cause is in the api function's log.");
}
