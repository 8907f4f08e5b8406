import { Server, type IncomingMessage, type ServerResponse } from 'node:http';
import { isMainThread } from 'node:worker_threads';
import { refuseForeign } from '../../shared/runtime/loopback.js';

// Loaded into the serverless-offline process, whose invoke API would otherwise answer any web page.

type Emit = (this: Server, event: string, ...args: unknown[]) => boolean;

if (isMainThread) {
  const servers = Server.prototype as { emit: Emit };
  const emit = servers.emit;
  servers.emit = function (event, ...args) {
    const isRequest = event === 'request' || event === 'checkContinue';
    if (isRequest && refuseForeign(args[0] as IncomingMessage, args[1] as ServerResponse)) return true;
    return emit.call(this, event, ...args);
  };
  // The channel closes however the stack's process ends, so this one is never left holding its port.
  process.on('disconnect', () => process.exit());
}
