import { describe, expect, it } from 'vitest';
import { InfraError } from '../../../shared/core/errors.js';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { tagVersion, untagVersion } from '../../../shared/operations/history/tags.js';
import { traceRows } from '../../../shared/operations/history/trace.js';
import { unloadDelivery } from '../../../shared/operations/history/unload.js';
import { memoryLake, OPERATOR, patched } from '../../support/memory/lake.js';
import { csv, stock } from './stock.js';

describe('rollback', () => {
  async function corrected() {
    const lake = await memoryLake(stock('write: { resend: replace }'));
    const good = await lake.deliver('stock/a.csv', csv('K1,1'));
    const bad = await lake.upload('stock/a.csv', csv('K1,999'));
    await lake.process(bad);
    return { lake, good, bad };
  }

  it('restores the rows and the ledger, and keeps the history', async () => {
    const { lake, good, bad } = await corrected();
    const result = await rollBack(lake.ctx, 'stock', { snapshot: good.snapshotId }, OPERATOR);
    expect(result).toMatchObject({ rolledBack: [bad.id], reloaded: [good.id], rows: 1 });
    expect(await lake.rows()).toEqual(['K1,1']);
    expect(await lake.states(good, bad)).toEqual(['loaded', 'rolled_back']);
    expect(await lake.rows({ snapshot: (await lake.delivery(bad)).snapshotId })).toEqual(['K1,999']);
    expect((await rollBack(lake.ctx, 'stock', { snapshot: good.snapshotId }, OPERATOR)).changed).toBe(false);
  });

  it('is not undone by a repeated event, but a fresh re-send loads', async () => {
    const { lake, good, bad } = await corrected();
    await rollBack(lake.ctx, 'stock', { snapshot: good.snapshotId }, OPERATOR);
    await lake.process(bad);
    expect(await lake.rows()).toEqual(['K1,1']);
    await lake.deliver('stock/a.csv', csv('K1,999'));
    expect(await lake.rows()).toEqual(['K1,999']);
  });

  it('can be rolled back, or go back to before the first load', async () => {
    const { lake, good, bad } = await corrected();
    const { snapshotId } = await rollBack(lake.ctx, 'stock', { before: good.snapshotId }, OPERATOR);
    expect(await lake.rows()).toEqual([]);
    await rollBack(lake.ctx, 'stock', { before: snapshotId }, OPERATOR);
    expect(await lake.rows()).toEqual(['K1,999']);
    expect(await lake.states(good, bad)).toEqual(['superseded', 'loaded']);
  });

  it('changes nothing in a dry run', async () => {
    const { lake, good, bad } = await corrected();
    const result = await rollBack(lake.ctx, 'stock', { snapshot: good.snapshotId }, { ...OPERATOR, dryRun: true });
    expect(result.rolledBack).toEqual([bad.id]);
    expect(await lake.rows()).toEqual(['K1,999']);
  });

  it('is finished by the next commit when it dies part-way', async () => {
    const lake = await memoryLake(stock());
    const first = await lake.deliver('stock/first.csv', csv('K,0'));
    const uploads = [];
    for (let n = 0; n < 80; n++) uploads.push(await lake.upload(`stock/${n}.csv`, csv(`K${n},1`)));
    await lake.stage(...uploads);
    await lake.settle();
    let transactions = 0;
    const dying = patched(lake.ctx, 'items', 'transact', (real, writes, token) =>
      ++transactions > 2 ? Promise.reject(new InfraError('down', 'down')) : real(writes, token),
    );
    await expect(rollBack(dying, 'stock', { snapshot: first.snapshotId }, OPERATOR)).rejects.toThrow('down');
    expect(await lake.rows()).toEqual(['K,0']);
    expect((await lake.deliver('stock/79.csv', csv('K79,1'))).state).toBe('loaded');
    expect(new Set(await lake.states(...uploads))).toEqual(new Set(['rolled_back']));
  });

  it("takes an upsert's tombstones back too", async () => {
    const lake = await memoryLake(
      stock('write: { mode: upsert, key: [sku], delete_when: { column: qty, equals: 0 } }'),
    );
    const late = await lake.upload('stock/1.csv', csv('K1,1'));
    const deletion = await lake.deliver('stock/2.csv', csv('K1,0'));
    await rollBack(lake.ctx, 'stock', { before: deletion.snapshotId }, OPERATOR);
    await lake.process(late);
    expect(await lake.rows()).toEqual(['K1,1']);
  });
});

describe('unload', () => {
  it('removes one delivery and frees its hash', async () => {
    const lake = await memoryLake(stock());
    const first = await lake.deliver('stock/a.csv', csv('K1,1', 'K2,1'));
    await lake.deliver('stock/b.csv', csv('K3,1'));
    expect(await unloadDelivery(lake.ctx, 'stock', first.id, OPERATOR)).toMatchObject({ changed: true, rows: 2 });
    expect(await unloadDelivery(lake.ctx, 'stock', first.id, OPERATOR)).toMatchObject({ changed: false });
    expect(await lake.rows()).toEqual(['K3,1']);
    expect((await lake.delivery(first)).timeline.at(-1)).toMatchObject({ state: 'unloaded', actor: 'tester' });
    expect((await lake.deliver('stock/c.csv', csv('K1,1', 'K2,1'))).state).toBe('loaded');
  });

  it.each(['mode: replace_table', 'mode: upsert, key: [sku]'])('points to rollback with %s', async (write) => {
    const lake = await memoryLake(stock(`write: { ${write} }`));
    const { id, snapshotId } = await lake.deliver('stock/a.csv', csv('K1,1'));
    await expect(unloadDelivery(lake.ctx, 'stock', id, OPERATOR)).rejects.toThrow(
      `rollback stock --before ${snapshotId}`,
    );
  });
});

it('a tag pins a version until it is removed', async () => {
  const lake = await memoryLake(stock('write: { mode: replace_table }'));
  await lake.deliver('stock/a.csv', csv('K1,1'));
  await tagVersion(lake.ctx, 'stock', 'audit');
  await lake.deliver('stock/b.csv', csv('K1,2'));
  expect(await lake.rows({ tag: 'audit' })).toEqual(['K1,1']);
  await untagVersion(lake.ctx, 'stock', 'audit');
  await expect(lake.rows({ tag: 'audit' })).rejects.toThrow('no tag');
});

it('trace leads from a row to its file and line', async () => {
  const lake = await memoryLake(stock());
  await lake.deliver('stock/a.csv', csv('K1,1'));
  await lake.deliver('stock/b.csv', csv('K2,1', 'K3,7', 'K4,7'));
  expect(await traceRows(lake.ctx, 'stock', { where: 'qty = 7', limit: 1 })).toMatchObject({
    rows: [{ line: 3, delivery: { key: 'stock/b.csv' } }],
    truncated: true,
  });
});
