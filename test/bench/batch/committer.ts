// The commit function in a process of its own, so that its memory is not the services'. It reaches them through its parent.
import { wakeUpConsumer } from '../../../shared/commit/consume.js';
import type { Context } from '../../../shared/ledger/context.js';
import { newColumnProblem } from '../../../shared/mirrors/refusals.js';
import { memoryContext } from '../../support/memory/context.js';

const TIMEOUT_MS = 900_000;

const own = memoryContext({ seed: process.pid });
const replies = new Map<number, (value: unknown) => void>();
let calls = 0;

function call(port: string, method: string, ...args: unknown[]) {
  return new Promise((resolve) => {
    replies.set(++calls, resolve);
    process.send!({ id: calls, port, method, args });
  });
}

function upload(address: unknown) {
  const chunks: Buffer[] = [];
  return {
    write: async (bytes: Uint8Array) => void chunks.push(Buffer.from(bytes)),
    close: () => call('objects', 'put', address, Buffer.concat(chunks)),
    abort: async () => {},
  };
}

const remote = (port: string) =>
  new Proxy({}, { get: (_, method: string) => (method === 'upload' ? upload : call.bind(undefined, port, method)) });
const ctx = { ...own, objects: remote('objects'), items: remote('items'), queues: remote('queues') } as Context;
ctx.log = { ...own.log, error: console.error };

process.on('message', async ({ id, value, messages, now }) => {
  if (!messages) {
    replies.get(id)!(value);
    return void replies.delete(id);
  }
  own.clock.advance(now - own.clock.now());
  const outcomes = await wakeUpConsumer(newColumnProblem)(ctx, messages, { at: now + TIMEOUT_MS });
  process.send!({ outcomes, peakMb: (process.resourceUsage().maxRSS * 1024) / 1e6 });
});
