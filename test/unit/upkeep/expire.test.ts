import { expect, test } from 'vitest';
import { revertContract } from '../../../shared/operations/contracts/apply.js';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { tagVersion } from '../../../shared/operations/history/tags.js';
import { expireTable, type ExpireOptions } from '../../../shared/operations/upkeep/expire.js';
import { loadTable } from '../../../shared/table/catalog.js';
import { memoryLake, OPERATOR, type MemoryLake } from '../../support/memory/lake.js';
import { rebuild } from '../../support/memory/rebuild.js';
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

/** One optional column for each letter. */
const lettered = (letters: string) =>
  JSON.stringify({ dataset: 't', columns: [...letters].map((name) => ({ name, type: 'int', may_be_absent: true })) });

async function schemasAfterExpiry({ ctx, deadline }: MemoryLake, options?: ExpireOptions) {
  await expireTable(ctx, 't', deadline(), options);
  const { schemas } = (await loadTable(ctx, 't')).metadata;
  return schemas.map(({ fields }) => fields.flatMap(({ name }) => (name.length === 1 ? name : [])).join(''));
}

test('drops unused schemas, but not those of a snapshot or the last with a dropped column', async () => {
  const lake = await memoryLake(lettered('a'));
  await lake.apply(lettered('ab'));
  const { snapshotId } = await lake.deliver('t/1.csv', 'a,b\n1,2\n');
  for (const letters of ['abc', 'abcd', 'acd', 'acde']) await lake.apply(lettered(letters));
  await lake.deliver('t/2.csv', 'a\n3\n');
  expect(await schemasAfterExpiry(lake)).toEqual(['ab', 'abcd', 'acde']);
  expect(await lake.rows({ snapshot: snapshotId })).toEqual(['1,2']);
  expect(await schemasAfterExpiry(lake, { olderThan: Infinity })).toEqual(['abcd', 'acde']);
  await revertContract(lake.ctx, 't', { to: 2 });
  expect(await lake.rows()).toEqual(['1,2', '3,']);
});

test('keeps the schema that a rollback past a rebuild restores', async () => {
  const lake = await memoryLake(lettered('a'));
  const { snapshotId } = await lake.deliver('t/1.csv', 'a\n1\n');
  for (const letters of ['ab', 'abc']) await lake.apply(lettered(letters));
  await rebuild(lake, 't', lettered('abcd'));
  expect(await schemasAfterExpiry(lake)).toEqual(['a', 'abc', 'abcd']);
  await rollBack(lake.ctx, 't', { snapshot: snapshotId }, OPERATOR);
  expect(await lake.rows()).toEqual(['1,,']);
});
