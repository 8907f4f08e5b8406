import { expect, it, onTestFinished, vi } from 'vitest';
import { decodeEvent } from '../../../shared/core/events.js';
import { beginAttempt } from '../../../shared/ingest/attempt.js';
import { routesOf } from '../../../shared/ingest/route.js';
import { listDatasets } from '../../../shared/ledger/datasets.js';
import { listDeliveries } from '../../../shared/ledger/delivery-lists.js';
import { Lease } from '../../../shared/ledger/lease.js';
import { awaitDeliveries } from '../../../shared/operations/deliveries/drop.js';
import { applyTable, csvOf, WAIT } from '../../e2e/harness.js';
import { startTestStack } from '../../support/stack.js';

async function started(options = {}) {
  const stack = await startTestStack({ pollers: false, ...options });
  onTestFinished(stack.dispose);
  return stack;
}

it('frees the lease of the last run, with no sign of a crash', async () => {
  const { context, stop, dir, port } = await started();
  await applyTable(context, 'stock');
  await Lease.take(context, 'stock');
  expect(await Lease.take(context, 'stock')).toBeUndefined();
  await stop();
  const restarted = await started({ dir, port });
  expect((await Lease.take(restarted.context, 'stock'))?.followsCrash).toBe(false);
});

it('holds nothing against a file whose every attempt ended with the stack', async () => {
  let stack = await started();
  const { dir, port, info } = stack;
  await applyTable(stack.context, 'stock');
  await stack.context.objects.put({ bucket: info.buckets.raw, key: 'stock/a.csv' }, Buffer.from(csvOf([1])));
  for (let run = 0; run <= info.retry.maxReceives; run++) {
    const ctx = stack.context;
    const [{ body }] = await ctx.queues.receive(info.queues.ingest, { max: 1, visibilitySeconds: 600, waitSeconds: 0 });
    const route = routesOf(await listDatasets(ctx), 'stock/a.csv')[0];
    await beginAttempt(ctx, decodeEvent(body)[0], route, { at: Date.now() - 1 });
    await stack.stop();
    stack = await started({ dir, port, pollers: run === info.retry.maxReceives });
  }
  const [{ id }] = await listDeliveries(stack.context);
  expect(await awaitDeliveries(stack.context, [id], WAIT)).toMatchObject([
    { state: 'loaded', crashes: 0, attempts: 7 },
  ]);
});

it('runs no scheduled function when schedules are off', async () => {
  const start = async (schedules: boolean) => {
    const invoke = vi.fn(async () => {});
    const startRunner = async () => ({ invoke, stop: async () => {} });
    await started({ pollers: true, schedules, scheduleSeconds: { sweep: 0.01 }, startRunner });
    return invoke;
  };
  const [off, on] = [await start(false), await start(true)];
  await vi.waitFor(() => expect(on).toHaveBeenCalledWith('sweep', expect.anything()), 10_000);
  expect(off).not.toHaveBeenCalled();
});
