import { once } from 'node:events';
import { createServer, request, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import type { HttpHandler, HttpRequest } from '../api/http.js';
import { messageOf, UsageError } from '../core/errors.js';

export const LOOPBACK = '127.0.0.1';

/** Answers with the stack's run id. No bucket can be named like this. */
export const IDENTITY_PATH = '/_lakegate';

/** A bucket may stand before `localhost`, as in S3's virtual-hosted style. */
const LOCAL_HOST = /^(127\.0\.0\.1|([a-z0-9-]+\.)*localhost)(:\d+)?$/i;

/**
 * The emulators ask for no credentials, so a web page must not reach them: not from its own origin, and not through a
 * name that it has pointed at loopback. Answers 403 and returns true for such a request.
 */
export function refuseForeign({ headers }: IncomingMessage, response: ServerResponse): boolean {
  const { host = '', origin } = headers;
  if (LOCAL_HOST.test(host) && (origin === undefined || origin === `http://${host}`)) return false;
  response.writeHead(403, { 'content-type': 'text/plain', connection: 'close' });
  response.end('The local stack refuses requests with a foreign Host or Origin. Address it as 127.0.0.1.\n');
  return true;
}

export async function listenOnLoopback(server: Server, port: number): Promise<void> {
  // Closing an idle connection races with the client's next request on it.
  server.keepAliveTimeout = 0;
  try {
    await once(server.listen(port, LOOPBACK), 'listening');
  } catch (cause) {
    const taken = (cause as NodeJS.ErrnoException).code === 'EADDRINUSE';
    const problem = taken ? 'is already in use. Stop what holds it, or choose' : `failed: ${messageOf(cause)}. Choose`;
    throw new UsageError('port_taken', `Port ${port} on ${LOOPBACK} ${problem} other ports with --port.`, { cause });
  }
}

export async function closeServer(server: Server): Promise<void> {
  const closed = new Promise((resolve) => server.close(resolve));
  server.closeAllConnections();
  await closed;
}

export async function requireFreePort(port: number): Promise<void> {
  const server = createServer();
  await listenOnLoopback(server, port);
  await closeServer(server);
}

/** Unlike `fetch`, this waits as long as it is told to, and keeps no connection open afterwards. */
export async function requestLocal(
  url: string,
  { body, signal }: { body?: string; signal: AbortSignal },
): Promise<{ response: IncomingMessage; body: string }> {
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    request(url, { method: body === undefined ? 'GET' : 'POST', agent: false, signal }, resolve)
      .on('error', reject)
      .end(body);
  });
  return { response, body: await text(response) };
}

/** Serves a handler at one of the stack's endpoints, to this machine's own programs only. Returns what stops it. */
export async function serveHttp(endpoint: string, handler: HttpHandler): Promise<() => Promise<void>> {
  const server = createServer((request, response) => {
    if (refuseForeign(request, response)) return;
    void handler(requestOf(request)).then(({ status, headers, body }) => response.writeHead(status, headers).end(body));
  });
  await listenOnLoopback(server, Number(new URL(endpoint).port));
  return () => closeServer(server);
}

function requestOf({ method = 'GET', url = '/', headers }: IncomingMessage): HttpRequest {
  const [path, ...query] = url.split('?');
  const joined = Object.entries(headers).map(([name, value]) => [name, value?.toString()] as const);
  return { method, path, query: new URLSearchParams(query.join('?')), headers: Object.fromEntries(joined) };
}
