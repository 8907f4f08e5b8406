import { createServer, request as forward } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { closeServer, listenOnLoopback } from '../../shared/runtime/loopback.js';
import { freePort } from './stack.js';

/** A proxy to a local S3 that breaks off, half way, every download of a path in `broken`. */
export async function startFaultyS3(target: string) {
  const broken = new Set<string>();
  const server = createServer((request, response) => {
    const { method, headers } = request;
    const url = new URL(request.url, target);
    const upstream = forward(url, { method, headers }, async (answer) => {
      response.writeHead(answer.statusCode, answer.headers);
      if (method !== 'GET' || !broken.has(url.pathname)) return void answer.pipe(response);
      const body = await buffer(answer);
      response.write(body.subarray(0, body.length >> 1), () => response.destroy());
    });
    request.pipe(upstream).on('error', () => response.destroy());
  });
  const port = await freePort();
  await listenOnLoopback(server, port);
  return { endpoint: `http://127.0.0.1:${port}`, broken, stop: () => closeServer(server) };
}
