import { expect, test } from 'vitest';
import { tagVersion } from '../../../shared/operations/history/tags.js';
import { expireTable, type ExpireOptions } from '../../../shared/operations/upkeep/expire.js';
import { DAY, stockLake } from './lake.js';

async function fourDays() {
  const lake = await stockLake([], 'retention: { snapshots: 2d }');
  for (const sku of 'abcd') {
    await lake.load(sku, `${sku},1`);
    lake.ctx.clock.advance(DAY);
  }
  const ids = async () => (await lake.snapshots()).map((snapshot) => snapshot['snapshot-id']);
  const expire = async (options?: ExpireOptions) =>
    (await expireTable(lake.ctx, 'stock', lake.deadline(), options)).expired;
  return { ...lake, all: await ids(), ids, expire };
}

test("drops what stopped being current before the contract's retention", async () => {
  const { all, ids, expire } = await fourDays();
  expect(await expire({ dryRun: true })).toEqual(all.slice(0, 2));
  expect(await ids()).toEqual(all);
  await expire();
  expect(await ids()).toEqual(all.slice(2));
});

test('keeps tagged snapshots, the last few and the current one whatever their age', async () => {
  const { ctx, all, ids, expire } = await fourDays();
  await tagVersion(ctx, 'stock', 'audit', { snapshot: all[0] });
  expect(await expire({ olderThan: Infinity, keepLast: 2 })).toEqual([all[1]]);
  await expire({ olderThan: Infinity });
  expect(await ids()).toEqual([all[0], all[3]]);
});

test('does nothing past the deadline', async () => {
  const { ctx, all, ids } = await fourDays();
  expect(await expireTable(ctx, 'stock', { at: ctx.clock.now() })).toEqual({ expired: [], finished: false });
  expect(await ids()).toEqual(all);
});
