// A limit on the size of the stack's files stands in for a full disk: a write stops part-way, and then fails.
import { fork, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { connectLocal } from '../../apps/local/stack-file.js';
import { decodeEvent } from '../../shared/core/events.js';
import { freePort, startTestStack, temporaryFolder } from '../support/stack.js';

const hasPrlimit = spawnSync('prlimit', ['--version']).status === 0;
const RECEIVE = { max: 10, visibilitySeconds: 0, waitSeconds: 0 };

it.runIf(hasPrlimit)('acknowledges only what it can keep while the disk is full, and goes on afterwards', async () => {
  const dir = temporaryFolder();
  const child = fork('test/support/stack-process.ts', [dir, String(await freePort())], {
    execArgv: ['--import', 'tsx'],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  await once(child, 'message');
  const limitFiles = (bytes) =>
    expect(spawnSync('prlimit', [`--pid=${child.pid}`, `--fsize=${bytes}:`]).status).toBe(0);
  const ctx = await connectLocal(dir);
  const { buckets, queues, retry } = ctx.settings;
  const write = (sk: string, size = 10) =>
    ctx.items.write({ kind: 'put', table: 'ledger', item: { pk: 'p', sk, text: 'x'.repeat(size) } });
  const upload = (key: string, size = 1) => ctx.objects.put({ bucket: buckets.raw, key }, Buffer.alloc(size));

  await write('before');
  await ctx.queues.send(queues.ingest, ['poison']);
  for (let n = 0; n < retry.maxReceives; n++) await ctx.queues.receive(queues.ingest, RECEIVE);
  limitFiles(20_000);
  await expect.soft(write('torn', 30_000)).rejects.toThrow(/free some space/);
  await expect.soft(upload('too large', 30_000)).rejects.toThrow();
  // Room for a small object, but not for its event.
  limitFiles(380);
  await expect.soft(upload('unannounced')).rejects.toThrow();
  limitFiles(10);
  await expect.soft(ctx.queues.send(queues.wakeUp, ['unsent'])).rejects.toThrow();
  await expect.soft(write('refused')).rejects.toThrow(/free some space/);
  await expect.soft(startTestStack({ dir })).rejects.toMatchObject({ code: 'stack_running' });
  // This moves the poison message to the dead-letter queue, which cannot be written.
  await ctx.queues.receive(queues.ingest, RECEIVE).catch(() => {});
  expect.soft(readdirSync(dir, { recursive: true }).filter((name) => name.endsWith('.draft'))).toEqual([]);

  limitFiles('unlimited');
  expect([await write('after-1'), await write('after-2')]).toEqual(['written', 'written']);
  await upload('after');
  child.kill('SIGKILL');
  await once(child, 'exit');

  const { context, info, dispose } = await startTestStack({ dir, pollers: false });
  onTestFinished(dispose);
  const { items } = await context.items.query({ table: 'ledger', hash: 'p' });
  expect.soft(items.map(({ sk }) => sk)).toEqual(['after-1', 'after-2', 'before']);
  expect.soft((await context.objects.listVersions(buckets.raw, '')).objects).toMatchObject([{ key: 'after' }]);
  const bodies = (await context.queues.receive(info.queues.ingest, RECEIVE)).map(({ body }) => body);
  expect(bodies.map((body) => (body === 'poison' ? body : decodeEvent(body)[0].key)).sort()).toEqual([
    'after',
    'poison',
  ]);
  expect(readdirSync(join(dir, 'queues'))).toHaveLength(2);
});
