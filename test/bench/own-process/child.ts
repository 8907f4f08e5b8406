// One of the functions in a process of its own, so that its memory is not the services'. It reaches them through its parent.
import { readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { ObjectGoneError } from '../../../shared/core/errors.js';
import type { Context } from '../../../shared/ledger/context.js';
import { collectingBuffers } from '../../../shared/runtime/buffer-collection.js';
import { diskScratch } from '../../../shared/runtime/scratch.js';
import { memoryContext } from '../../support/memory/context.js';

const TIMEOUT_MS = 900_000;

/** Each loads only its own code, as its bundle would. */
const JOBS = {
  async commit(messages, deadline) {
    const { wakeUpConsumer } = await import('../../../shared/commit/consume.js');
    const { newColumnProblem } = await import('../../../shared/mirrors/refusals.js');
    return wakeUpConsumer(newColumnProblem)(ctx, messages, deadline);
  },
  validate: async (messages, deadline) =>
    (await import('../../../shared/ingest/consume.js')).consumeArrivals(ctx, messages, deadline),
  mirror: async (messages, deadline) =>
    (await import('../../../shared/mirrors/consume.js')).consumeMirrorRequests(ctx, messages, deadline),
  maintain: async (_, deadline) =>
    (await import('../../../shared/operations/upkeep/maintain.js')).maintain(ctx, deadline),
  verify: async () => (await import('../../../shared/operations/verify/verify.js')).verify(ctx),
};

export type Job = keyof typeof JOBS;

const own = memoryContext({ seed: process.pid });
const replies = new Map<number, (value: unknown) => void>();
const atStart = process.cpuUsage();
let calls = 0;

function call(port: string, method: string, ...args: unknown[]) {
  return new Promise((resolve) => {
    replies.set(++calls, resolve);
    process.send!({ id: calls, port, method, args });
  });
}

const STREAMS = {
  upload(address: unknown) {
    const chunks: Buffer[] = [];
    return {
      write: async (bytes: Uint8Array) => void chunks.push(Buffer.from(bytes)),
      close: () => call('objects', 'put', address, Buffer.concat(chunks.splice(0))),
      abort: async () => {},
    };
  },
  async *stream(ref: unknown) {
    yield await call('objects', 'get', ref);
  },
};

const remote = (port: string) =>
  new Proxy({}, { get: (_, method: string) => STREAMS[method] ?? call.bind(undefined, port, method) });
const ctx = { ...own, objects: remote('objects'), items: remote('items'), queues: remote('queues') } as Context;
ctx.log = { ...own.log, error: console.error };
ctx.scratch = diskScratch(tmpdir());

/** On Linux, `maxRSS` starts from what the parent had when it forked, which is all that the services store. */
function peakKilobytes() {
  if (process.platform !== 'linux') return process.resourceUsage().maxRSS;
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))![1]);
}

process.on('message', async ({ id, value, gone, job, messages, now }) => {
  if (!job) {
    replies.get(id)!(gone ? Promise.reject(new ObjectGoneError(gone)) : value);
    return void replies.delete(id);
  }
  own.clock.advance(now - own.clock.now());
  const result = await collectingBuffers(() => JOBS[job](messages, { at: now + TIMEOUT_MS }));
  const { user, system } = process.cpuUsage(atStart);
  process.send!({
    result,
    usage: { peakMb: (peakKilobytes() * 1024) / 1e6, cpuSeconds: (user + system) / 1e6 },
  });
});
