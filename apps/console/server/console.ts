import { randomBytes } from 'node:crypto';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { messageOf } from '../../../shared/core/errors.js';
import type { Context } from '../../../shared/ledger/context.js';
import { closeServer, listenOnLoopback, refuseForeign } from '../../../shared/runtime/loopback.js';
import type { Session } from '../api.js';
import { SECURITY_HEADERS } from './guards.js';
import { refusalOf, send } from './reply.js';
import { route } from './routes.js';

interface ConsoleOptions extends Omit<Session, 'token'> {
  port: number;
}

/** Serves the web console on loopback. Returns what stops it. */
export async function serveConsole(ctx: Context, { port, ...about }: ConsoleOptions): Promise<() => Promise<void>> {
  const session = { ...about, token: randomBytes(32).toString('base64url') };

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    for (const [name, value] of Object.entries(SECURITY_HEADERS)) response.setHeader(name, value);
    if (refuseForeign(request, response)) return;
    const reply = await route(ctx, session, request).catch((error: unknown) => refusalOf(error, ctx.log));
    await send(response, reply);
  }

  // A large upload takes as long as it takes.
  const server = createServer({ requestTimeout: 0 }, (request, response) => {
    answer(request, response).catch((error: unknown) => {
      ctx.log.warn('An answer of the console broke off', { error: messageOf(error) });
      response.destroy();
    });
  });
  await listenOnLoopback(server, port);
  return () => closeServer(server);
}
