import { expect, test } from 'vitest';
import { InfraError } from '../../../shared/core/errors.js';
import type { ObjectRef } from '../../../shared/core/ports/objects.js';
import { maintain, maintainOrFail } from '../../../shared/operations/upkeep/maintain.js';
import { scanTable } from '../../../shared/table/read/scan.js';
import { patched } from '../../support/memory/lake.js';
import { csv, stock } from '../pipeline/stock.js';
import { stockLake } from './lake.js';

const OTHERS = ['north', 'south', 'west'];

/** The stock table has two small files in each of ten partitions. The others have two each. */
async function fourTables() {
  const lake = await stockLake([], 'write: { partition_by: [sku] }');
  for (const qty of [1, 2]) await lake.load(`f${qty}`, ...[...'abcdefghij'].map((sku) => `${sku},${qty}`));
  for (const name of OTHERS) {
    await lake.apply(stock().replace('stock', name));
    for (const qty of [1, 2]) await lake.deliver(`${name}/${qty}.csv`, csv(`a,${qty}`));
  }
  const fileCounts = () => Promise.all(OTHERS.map(async (name) => (await scanTable(lake.ctx, name)).files.length));
  const whenStockIsRead = (act: () => void) =>
    patched(lake.ctx, 'objects', 'get', async (get, ref: ObjectRef, range) => {
      if (ref.key.startsWith('stock/data/')) act();
      return get(ref, range);
    });
  return { ...lake, fileCounts, whenStockIsRead };
}

test('a failing chore stops no other', async () => {
  const lake = await fourTables();
  const failing = lake.whenStockIsRead(() => {
    throw new InfraError('s3_failed', 'S3 is down');
  });
  const outcomes = await maintain(failing, lake.deadline());
  expect(outcomes).toHaveLength(12);
  expect(outcomes.filter(({ state }) => state !== 'done')).toEqual([
    { table: 'stock', chore: 'compact', state: 'failed', error: 'S3 is down' },
  ]);
  expect(await lake.fileCounts()).toEqual([1, 1, 1]);
  await expect(maintainOrFail(failing, lake.deadline())).rejects.toThrow('compact stock: S3 is down');
});

test('a table with too much to do gets the time that the others leave, and finishes in a later run', async () => {
  const lake = await fourTables();
  const slow = lake.whenStockIsRead(() => lake.ctx.clock.advance(10_000));

  const outcomes = await maintain(slow, { at: lake.ctx.clock.now() + 150_000 });
  expect(outcomes.filter(({ state }) => state !== 'done')).toEqual([
    { table: 'stock', chore: 'compact', state: 'unfinished' },
  ]);
  expect(await lake.fileCounts()).toEqual([1, 1, 1]);
  expect((await lake.files()).length).toBeLessThan(20);
  await maintain(lake.ctx, lake.deadline());
  expect(await lake.files()).toHaveLength(10);
});

test('a dry run changes nothing', async () => {
  const lake = await fourTables();
  const keys = await lake.keys();
  await maintain(lake.ctx, lake.deadline(), { dryRun: true });
  expect(await lake.keys()).toEqual(keys);
});
