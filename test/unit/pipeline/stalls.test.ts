import { describe, expect, it } from 'vitest';
import { wakeUpConsumer } from '../../../shared/commit/consume.js';
import { InfraError } from '../../../shared/core/errors.js';
import type { Context } from '../../../shared/ledger/context.js';
import { newColumnProblem } from '../../../shared/mirrors/refusals.js';
import { holdDelivery } from '../../../shared/operations/deliveries/hold.js';
import { resolveQuarantined } from '../../../shared/operations/deliveries/quarantine.js';
import { stalledWork } from '../../../shared/operations/sweep/stalled.js';
import { sweep } from '../../../shared/operations/sweep/sweep.js';
import { verify } from '../../../shared/operations/verify/verify.js';
import { memoryLake, OPERATOR, patched, tableRows, type MemoryLake } from '../../support/memory/lake.js';
import { csv, stock } from './stock.js';

const MINUTE = 60_000;
const UPSERT = stock('write: { mode: upsert, key: [sku] }');
const BATCHED = stock('source: { batch: { complete: _SUCCESS, settle: 1s } }');

async function stageFiles(lake: MemoryLake, count: number) {
  const uploads = [];
  for (let n = 0; n < count; n++) uploads.push(await lake.upload(`stock/${n}.csv`, csv(`K${n},1`)));
  await lake.stage(...uploads);
  return uploads;
}

async function stageBatch(lake: MemoryLake) {
  const uploads = [await lake.upload('stock/d/part-0.csv', csv('K1,1')), await lake.upload('stock/d/_SUCCESS', '')];
  await lake.stage(...uploads);
  lake.ctx.clock.advance(5000);
  return uploads;
}

const refuse = () => Promise.reject(new InfraError('s3_failed', 'Access Denied'));
const refusingWrites = (ctx: Context) => patched(patched(ctx, 'objects', 'put', refuse), 'objects', 'copy', refuse);

async function failCommits(lake: MemoryLake, times: number, through = refusingWrites(lake.ctx)) {
  for (let round = 0; round < times; round++, lake.ctx.clock.advance(40_000)) await lake.commit(through);
}

/** Invokes the committer as Lambda does, with five minutes each time. Writing a data file takes `msFor` its rows. */
async function commitSlowly(lake: MemoryLake, msFor: (bytes: Buffer) => number) {
  const { ctx } = lake;
  for (let run = 0; run < 20 && ctx.queues.messages('wake-up').length > 0; run++, ctx.clock.advance(MINUTE)) {
    const [{ at }, controller] = [lake.deadline(), new AbortController()];
    const slow = patched(ctx, 'objects', 'upload', (real, address) => {
      const sink = real(address);
      const close = async () => {
        await sink.close();
        ctx.clock.advance(msFor(ctx.objects.peek(address)));
        if (ctx.clock.now() >= at) controller.abort(new InfraError('out_of_time', 'Gave up, near the timeout.'));
        controller.signal.throwIfAborted();
      };
      return { ...sink, close };
    });
    const messages = await ctx.queues.receive('wake-up', { max: 10, visibilitySeconds: 1800 });
    const outcomes = await wakeUpConsumer(newColumnProblem)(slow, messages, { at, signal: controller.signal });
    for (const [index, { receipt }] of messages.entries()) {
      if (outcomes[index] === 'done') await ctx.queues.delete('wake-up', receipt);
    }
  }
}

describe('a slow commit', () => {
  it('takes what fits its time, and wastes no work', async () => {
    // Each file has a partition of its own, or all would share one write.
    const lake = await memoryLake(UPSERT.replace('[sku]', '[sku], partition_by: [sku]'));
    await stageFiles(lake, 12);
    let written = 0;
    await commitSlowly(lake, () => (written++, 40_000));
    expect(await lake.rows()).toHaveLength(12);
    expect(written).toBe(12);
  });

  it('goes on with all its files when fewer would take as long', async () => {
    const lake = await memoryLake(UPSERT.replace('[sku]', '[sku], partition_by: [qty]'));
    for (const n of [0, 1, 2])
      await lake.stage(await lake.upload(`stock/${n}.csv`, csv(`A${n},1`, `B${n},2`, `C${n},3`)));
    let written = 0;
    await commitSlowly(lake, () => (written++, 70_000));
    expect([(await lake.rows()).length, written]).toEqual([9, 3]);
  });

  it('falls back to one file, and fails only the one that cannot be done in time', async () => {
    const lake = await memoryLake(UPSERT);
    const uploads = await stageFiles(lake, 3);
    await commitSlowly(lake, (bytes) => (bytes.includes(uploads[1].id) ? 6 * MINUTE : 0));
    expect(await lake.states(...uploads)).toEqual(['loaded', 'failed', 'loaded']);
    expect((await lake.delivery(uploads[1])).reason?.message).toContain(`lakegate load ${uploads[1].id}`);
  });

  it("does not delay another table's", async () => {
    const lake = await memoryLake(stock());
    await lake.apply(stock().replace('dataset: stock', 'dataset: other'));
    await lake.stage(await lake.upload('stock/a.csv', csv('K1,1')), await lake.upload('other/a.csv', csv('K2,2')));
    let seenMeanwhile: string[] | undefined;
    await lake.commit(
      patched(lake.ctx, 'objects', 'put', async (real, address, body) => {
        for (let turn = 0; address.key.startsWith('stock/') && turn < 50 && !seenMeanwhile?.length; turn++) {
          await new Promise(setImmediate);
          seenMeanwhile = await tableRows(lake.ctx, 'other');
        }
        return real(address, body);
      }),
    );
    expect(seenMeanwhile).toEqual(['K2,2']);
  });
});

describe('a commit that keeps failing', () => {
  it('shows its error on the delivery, is a stall, and leaves no trace once mended', async () => {
    const lake = await memoryLake(stock());
    const [upload] = await stageFiles(lake, 1);
    await failCommits(lake, 2);
    expect(await lake.delivery(upload)).toMatchObject({ state: 'staged', lastError: 'Access Denied' });
    expect((await stalledWork(lake.ctx)).stalls).toEqual([]);
    await failCommits(lake, 1);
    expect(await stalledWork(lake.ctx)).toMatchObject({
      stalls: [{ kind: 'staged', dataset: 'stock', delivery: upload.id, lastError: 'Access Denied' }],
      oldestInFlightMs: 120_000,
    });
    await lake.settle();
    expect((await lake.delivery(upload)).lastError).toBeUndefined();
    expect(await stalledWork(lake.ctx)).toEqual({ stalls: [], oldestInFlightMs: 0 });
  });

  it('names the file at fault, and the table goes on once that is held', async () => {
    const lake = await memoryLake(stock());
    const uploads = await stageFiles(lake, 3);
    const isAtFault = (write) => write.item?.sk === uploads[1].id && write.item.state === 'loaded';
    const failing = patched(lake.ctx, 'items', 'transact', (real, writes, token) =>
      writes.some(isAtFault) ? refuse() : real(writes, token),
    );
    await failCommits(lake, 4, failing);
    expect((await stalledWork(lake.ctx)).stalls).toMatchObject([{ delivery: uploads[1].id }]);
    await holdDelivery(lake.ctx, uploads[1].id, OPERATOR);
    await lake.settle(failing);
    expect(await lake.states(...uploads)).toEqual(['loaded', 'quarantined', 'loaded']);
  });

  it('is a stall for a batch too', async () => {
    const lake = await memoryLake(BATCHED);
    const [, marker] = await stageBatch(lake);
    await failCommits(lake, 3);
    expect((await stalledWork(lake.ctx)).stalls).toMatchObject([{ kind: 'batch', key: 'stock/d/' }]);
    expect((await lake.delivery(marker)).lastError).toBe('Access Denied');
    await lake.settle();
    expect((await stalledWork(lake.ctx)).stalls).toEqual([]);
  });

  it.each([
    ['files, and commits that fail', stock(), true],
    ['files, and no committer', stock(), false],
    ['a batch, and commits that fail', BATCHED, true],
    ['a batch, and no committer', BATCHED, false],
  ])('gets few wake-ups from three hours of sweeps, with %s', async (_, contract, isRunning) => {
    const lake = await memoryLake(contract);
    const uploads = await (contract === BATCHED ? stageBatch(lake) : stageFiles(lake, 3));
    for (let run = 0; run < 36; run++, lake.ctx.clock.advance(5 * MINUTE)) {
      await sweep(lake.ctx, lake.deadline());
      if (isRunning) await lake.commit(refusingWrites(lake.ctx));
    }
    expect(lake.ctx.queues.messages('wake-up').length).toBeLessThanOrEqual(uploads.length + 4);
    expect((await stalledWork(lake.ctx, 'stock')).stalls).toHaveLength(1);
    await lake.settle();
    expect((await lake.delivery(uploads[0])).state).toBe('loaded');
  });
});

describe('hold', () => {
  it.each([
    ['staged', stock()],
    ['waiting', BATCHED],
  ])('moves a %s delivery to quarantine while S3 refuses writes, and a retry loads it', async (state, contract) => {
    const lake = await memoryLake(contract);
    const [{ id }] = await (state === 'staged' ? stageFiles(lake, 1) : stageBatch(lake));
    const hold = (options = {}) => holdDelivery(refusingWrites(lake.ctx), id, { ...OPERATOR, note: 'why', ...options });
    expect(await hold({ dryRun: true })).toMatchObject({ changed: true, delivery: { state } });
    expect((await hold()).delivery.timeline.at(-1)).toMatchObject({ state: 'quarantined', ...OPERATOR, note: 'why' });
    expect((await hold()).changed).toBe(false);
    await lake.settle();
    expect(await lake.rows()).toEqual([]);
    await resolveQuarantined(lake.ctx, 'retry', id, OPERATOR);
    await lake.settle();
    expect(await lake.rows()).toHaveLength(1);
    expect((await verify(lake.ctx)).differences).toEqual([]);
    await expect(hold()).rejects.toMatchObject({ code: 'wrong_state' });
  });

  it.each([
    ['staged', stock()],
    ['waiting', BATCHED],
  ])('keeps the rows of a %s delivery out of a commit that is under way', async (state, contract) => {
    const lake = await memoryLake(contract);
    const [{ id }] = await (state === 'staged' ? stageFiles(lake, 1) : stageBatch(lake));
    await lake.commit(
      patched(lake.ctx, 'objects', 'put', async (real, address, body) => {
        await holdDelivery(lake.ctx, id, OPERATOR);
        return real(address, body);
      }),
    );
    expect([await lake.states({ id }), await lake.rows()]).toEqual([['quarantined'], []]);
  });
});

it('counts a backfilled file from when work on it began, and not from its arrival', async () => {
  const lake = await memoryLake(stock());
  const upload = await lake.upload('stock/a.csv', csv('K1,1'));
  lake.ctx.clock.advance(600 * MINUTE);
  await lake.stage(upload);
  expect(await stalledWork(lake.ctx)).toEqual({ stalls: [], oldestInFlightMs: 0 });
});
