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
