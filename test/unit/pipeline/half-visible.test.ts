import { expect, it } from 'vitest';
import type { Context } from '../../../shared/ledger/context.js';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { unloadDelivery } from '../../../shared/operations/history/unload.js';
import { verify } from '../../../shared/operations/verify/verify.js';
import { memoryLake, OPERATOR, patched, type MemoryLake } from '../../support/memory/lake.js';
import { csv, stock } from './stock.js';

/**
 * Through `writer`, the items that match stay unseen after their transaction. They show when `reader` first waits, or
 * just before it writes: the worst moment, since what it has read is then wrong and its write is not refused.
 */
function halfVisible({ ctx }: MemoryLake, late: RegExp) {
  const pending: (() => void)[] = [];
  const finish = () => pending.splice(0).forEach((show) => show());
  const writer = patched(ctx, 'items', 'transact', (_, writes, token) => {
    finish();
    return ctx.items.transactInSteps(writes, token, (show, { pk, identifier }) =>
      late.test(`${pk ?? identifier}`) ? pending.push(show) : show(),
    );
  });
  const reader: Context = {
    ...patched(ctx, 'items', 'transact', (real, writes, token) => (finish(), real(writes, token))),
    clock: { now: () => ctx.clock.now(), sleep: async (ms) => (finish(), ctx.clock.advance(ms)) },
  };
  return { writer, reader, pending };
}

it('loads the same bytes once, though the record of the first cannot be seen yet', async () => {
  const lake = await memoryLake(stock());
  const { writer, reader, pending } = halfVisible(lake, /^holdings#/);
  const uploads = [await lake.upload('stock/a.csv', csv('K1,1')), await lake.upload('stock/b.csv', csv('K1,1'))];
  await lake.stage(uploads[1]);
  await lake.commit(writer);
  expect(pending).toHaveLength(1);
  await lake.stage(uploads[0]);
  await lake.settle(reader);
  expect(await lake.rows()).toEqual(['K1,1']);
});

it.each([/^journal#/, /^holdings#/, /^delivery#/])('rolls a commit back whole while %s lags', async (late) => {
  const lake = await memoryLake(stock());
  const { writer, reader } = halfVisible(lake, late);
  const { snapshotId } = await lake.deliver('stock/a.csv', csv('K1,1'));
  const upload = await lake.upload('stock/b.csv', csv('K2,2'));
  await lake.stage(upload);
  await lake.commit(writer);
  await rollBack(reader, 'stock', { snapshot: snapshotId }, OPERATOR);
  expect([await lake.states(upload), await lake.rows()]).toEqual([['rolled_back'], ['K1,1']]);
});

it('does not conclude that there is nothing to unload from a commit whose pointer lags', async () => {
  const lake = await memoryLake(stock());
  const { writer, reader } = halfVisible(lake, /^(lake\.|holdings#)/);
  const upload = await lake.upload('stock/a.csv', csv('K1,1'));
  await lake.stage(upload);
  await lake.commit(writer);
  expect((await unloadDelivery(reader, 'stock', upload.id, OPERATOR)).changed).toBe(true);
  expect(await lake.rows()).toEqual([]);
});

it('lets a row wait whose delivery is not yet staged, and blames no file', async () => {
  const lake = await memoryLake(stock());
  const { writer, pending } = halfVisible(lake, /^delivery#/);
  const uploads = [await lake.upload('stock/a.csv', csv('K1,1')), await lake.upload('stock/b.csv', csv('K2,2'))];
  await lake.stage(uploads[0]);
  await lake.announce(uploads[1]);
  await lake.validate(writer);
  const [, ...later] = lake.ctx.queues.messages('wake-up');
  later[0].visibleAt = lake.ctx.clock.now() + 5000;
  await lake.commit();
  expect(await lake.states(...uploads)).toEqual(['loaded', 'validating']);
  pending[0]();
  await lake.settle();
  expect(await lake.rows()).toEqual(['K1,1', 'K2,2']);
});

it('finishes a large batch from its undo log, though the note that it is unfinished lags', async () => {
  const lake = await memoryLake(stock('source: { batch: { complete: _SUCCESS, settle: 1s } }'));
  const uploads = [];
  for (let n = 0; n < 55; n++) uploads.push(await lake.upload(`stock/d/${n}.csv`, csv(`K${n},1`)));
  await lake.stage(...uploads, await lake.upload('stock/d/_SUCCESS', ''));
  lake.ctx.clock.advance(5000);
  const { writer, reader } = halfVisible(lake, /^table#/);
  await lake.commit({ ...writer, clock: reader.clock });
  expect(new Set(await lake.states(...uploads))).toEqual(new Set(['loaded']));
  expect((await verify(reader)).differences).toEqual([]);
});
