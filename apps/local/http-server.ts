import { createServer, type IncomingMessage } from 'node:http';
import type { HttpHandler, HttpRequest } from '../../shared/api/http.js';
import { closeServer, listenOnLoopback, refuseForeign } from './loopback.js';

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
