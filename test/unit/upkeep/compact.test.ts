import { expect, test } from 'vitest';
import { unloadDelivery } from '../../../shared/operations/history/unload.js';
import { compactTable } from '../../../shared/operations/upkeep/compact.js';
import { OPERATOR } from '../../support/memory/lake.js';
import { stock } from '../pipeline/stock.js';
import { afterFirstUpload, CORRECTED, DAY, stockLake } from './lake.js';

const BY_SKU = 'write: { resend: replace, partition_by: [sku] }';
const PAIRS = ['a,1', 'a,2', 'b,3', 'b,4'];

test('merges each partition in one snapshot, and then finds nothing to do', async () => {
  const lake = await stockLake([...PAIRS, 'c,5'], BY_SKU);
  const before = await lake.rows({ lineage: true });
  expect(await lake.compact()).toMatchObject({ filesRewritten: 4, filesWritten: 2, finished: true });
  expect((await lake.files()).map(({ partition }) => partition).sort()).toEqual([['a'], ['b'], ['c']]);
  expect(await lake.rows({ lineage: true })).toEqual(before);
  expect(await lake.compact()).toMatchObject({ filesRewritten: 0, manifestsSaved: 0 });
  expect((await lake.snapshots()).slice(5).map(({ summary }) => summary.operation)).toEqual(['replace']);
});

test('merges manifests even when no data file needs it', async () => {
  const lake = await stockLake(['a,1', 'b,2', 'c,3'], BY_SKU);
  expect(await lake.compact()).toMatchObject({ filesRewritten: 0, manifestsSaved: 2 });
  expect(await lake.coldRows()).toEqual(['a,1', 'b,2', 'c,3']);
});

test('a dry run counts, and writes nothing', async () => {
  const lake = await stockLake(PAIRS, BY_SKU);
  const keys = await lake.keys();
  expect(await lake.compact({ dryRun: true })).toMatchObject({ filesRewritten: 4, filesWritten: 2, manifestsSaved: 3 });
  expect(await lake.keys()).toEqual(keys);
  await expect(lake.compact({ targetBytes: 0 })).rejects.toMatchObject({ code: 'invalid_target' });
});

test('after compaction, corrections and unloads remove exactly their own rows, and A, B, A ends at A', async () => {
  const lake = await stockLake(['a,1', 'a,1000']);
  const twin = await lake.load('twin', 'a,1', 'z,9');
  for (const row of ['a,2', 'a,1']) {
    await lake.compact();
    expect(await lake.files()).toHaveLength(1);
    expect((await lake.load('f0', row)).state).toBe('loaded');
    expect(await lake.rows()).toEqual([row, 'a,1', 'a,1000', 'z,9'].sort());
  }
  await lake.compact();
  await unloadDelivery(lake.ctx, 'stock', twin.id, OPERATOR);
  expect(await lake.rows()).toEqual(['a,1', 'a,1000']);
});

test('a merge whose input is corrected meanwhile is abandoned, and the others go in', async () => {
  const lake = await stockLake(PAIRS, BY_SKU);
  const racing = afterFirstUpload(lake.ctx, () => lake.load('f0', 'a,7'));
  expect(await lake.compact({}, racing)).toMatchObject({ filesRewritten: 2, filesAbandoned: 2 });
  expect(await lake.rows()).toEqual(['a,2', 'a,7', 'b,3', 'b,4']);
});

test('a load meanwhile does not stop it', async () => {
  const lake = await stockLake(PAIRS);
  const racing = afterFirstUpload(lake.ctx, () => lake.load('new', 'c,5'));
  expect(await lake.compact({}, racing)).toMatchObject({ filesRewritten: 4, filesAbandoned: 0 });
  expect(await lake.rows()).toEqual([...PAIRS, 'c,5']);
});

test('of two compactions at once, one is abandoned', async () => {
  const lake = await stockLake(PAIRS);
  const racing = afterFirstUpload(lake.ctx, () => lake.compact());
  expect(await lake.compact({}, racing)).toMatchObject({ filesRewritten: 0, filesAbandoned: 4 });
  expect(await lake.rows()).toEqual(PAIRS);
});

test.each([stock(BY_SKU), stock(CORRECTED).replace('int', 'long')])('a new layout abandons it %#', async (contract) => {
  const lake = await stockLake(PAIRS);
  const racing = afterFirstUpload(lake.ctx, () => lake.apply(contract));
  expect(await lake.compact({}, racing)).toMatchObject({ filesRewritten: 0, filesAbandoned: 4 });
  expect(await lake.rows({ where: 'qty > 2' })).toEqual(['b,3', 'b,4']);
});

test('files written half a grace period ago are not committed', async () => {
  const lake = await stockLake(PAIRS);
  const slow = afterFirstUpload(lake.ctx, () => lake.ctx.clock.advance(DAY / 2));
  const unhurried = compactTable(slow, 'stock', { at: Infinity });
  await expect(unhurried).rejects.toMatchObject({ code: 'too_slow' });
  expect(await lake.files()).toHaveLength(4);
});

test('small files of an older partitioning move to the current one, once', async () => {
  const lake = await stockLake(PAIRS);
  await lake.apply(stock(BY_SKU));
  expect(await lake.compact()).toMatchObject({ filesRewritten: 4, filesWritten: 2 });
  expect((await lake.files()).map(({ partition }) => partition)).toEqual([['a'], ['b']]);
  expect((await lake.compact()).filesRewritten).toBe(0);
  expect(await lake.rows()).toEqual(PAIRS);
});

test('near the deadline it commits what is merged, and the next run goes on', async () => {
  const lake = await stockLake(PAIRS, BY_SKU);
  const slow = afterFirstUpload(lake.ctx, () => lake.ctx.clock.advance(280_000));
  expect(await lake.compact({}, slow)).toMatchObject({ filesRewritten: 2, finished: false });
  expect(await lake.compact()).toMatchObject({ filesRewritten: 2, finished: true });
  expect(await lake.rows()).toEqual(PAIRS);
});
