import { expect, it } from 'vitest';
import { eraseRows } from '../../../shared/operations/erasure/erase.js';
import { memoryLake, OPERATOR } from '../../support/memory/lake.js';
import { rebuild } from '../../support/memory/rebuild.js';
import { csv, stock } from '../pipeline/stock.js';

it("erases at once from a table whose staged folder still has a rebuild's script", async () => {
  const lake = await memoryLake(stock());
  await lake.deliver('stock/a.csv', csv('ann-lee,1', 'bob-roy,2'));
  await rebuild(lake, 'stock', stock());
  await eraseRows(lake.ctx, 'stock', { ...OPERATOR, where: "sku = 'ann-lee'", now: true });
  expect(await lake.rows()).toEqual(['bob-roy,2']);
  expect((await lake.ctx.objects.list('lake', 'stock/staged/', {})).objects).toEqual([]);
});
