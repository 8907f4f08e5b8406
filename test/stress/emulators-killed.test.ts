import { fork } from 'node:child_process';
import { once } from 'node:events';
import { expect, it, onTestFinished, vi } from 'vitest';
import { connectLocal } from '../../apps/local/stack-file.js';
import { decodeEvent } from '../../shared/core/events.js';
import { freePort, startTestStack, temporaryFolder } from '../support/stack.js';

const contentOf = (key: string) => Buffer.alloc(200_000, key);

async function receiveAll(ctx, queue: string) {
  const messages = await ctx.queues.receive(queue, { max: 10, visibilitySeconds: 600, waitSeconds: 0 });
  return messages.length === 0 ? [] : [...messages.map(({ body }) => body), ...(await receiveAll(ctx, queue))];
}

/** Repeats the step until the stack dies, and notes each name whose step was acknowledged. */
async function untilKilled(prefix: string, acknowledged: string[], step: (name: string) => Promise<unknown>) {
  for (let n = 0; await step(`${prefix}-${n}`).catch(() => false); n++) acknowledged.push(`${prefix}-${n}`);
}

it('loses nothing acknowledged, and shows nothing partial, when killed under load', async () => {
  const [dir, port] = [temporaryFolder(), await freePort()];
  const [uploads, transactions] = [[], []];
  for (const round of [1, 2]) {
    const child = fork('test/support/stack-process.ts', [dir, String(port)], { execArgv: ['--import', 'tsx'] });
    onTestFinished(() => void child.kill('SIGKILL'));
    await once(child, 'message');
    const ctx = await connectLocal(dir);
    const { buckets, queues, retry } = ctx.settings;
    if (round === 1) {
      await ctx.queues.send(queues.ingest, ['undecodable']);
      for (let n = 0; n <= retry.maxReceives; n++) {
        await ctx.queues.receive(queues.ingest, { max: 1, visibilitySeconds: 0, waitSeconds: 0 });
      }
    }
    const upload = (key) => ctx.objects.put({ bucket: buckets.raw, key }, contentOf(key));
    const pair = (sk) =>
      ['left', 'right'].map(
        (pk) => ({ kind: 'put', table: 'ledger', item: { pk, sk, state: pk, arrival: sk } }) as const,
      );
    const load = [1, 2, 3].flatMap((worker) => [
      untilKilled(`${round}-${worker}`, uploads, upload),
      untilKilled(`${round}-${worker}`, transactions, (sk) => ctx.items.transact(pair(sk), sk)),
    ]);
    await vi.waitUntil(() => Math.min(uploads.length, transactions.length) > 20 * round, 60_000);
    child.kill('SIGKILL');
    await Promise.all([once(child, 'exit'), ...load]);
    await expect(connectLocal(dir)).rejects.toMatchObject({ code: 'no_stack' });
  }

  const { context: ctx, info, dispose } = await startTestStack({ dir, pollers: false });
  onTestFinished(dispose);
  const { objects } = await ctx.objects.list(info.buckets.raw, '');
  const keys = objects.map(({ key }) => key);
  expect(keys).toEqual(expect.arrayContaining(uploads));
  for (const object of objects) expect(contentOf(object.key).equals(await ctx.objects.get(object))).toBe(true);
  const announced = (await receiveAll(ctx, info.queues.ingest)).flatMap(decodeEvent);
  const versions = (await ctx.objects.listVersions(info.buckets.raw, '')).objects;
  const named = (all) => all.map(({ key, versionId }) => `${key} ${versionId}`).sort();
  expect(named(announced)).toEqual(named(versions));
  expect(versions.map(({ key }) => key)).toEqual(keys);
  expect(await receiveAll(ctx, info.queues.deadLetter)).toEqual(['undecodable']);

  const rows = async (query) => (await ctx.items.query({ table: 'ledger', ...query })).items.map(({ sk }) => sk);
  const left = await rows({ hash: 'left' });
  expect(left).toEqual(expect.arrayContaining(transactions));
  expect(await rows({ hash: 'right' })).toEqual(left);
  expect(await rows({ hash: 'right', index: 'by-state' })).toEqual(left);
});
