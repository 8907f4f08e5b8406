import { describe, expect, it } from 'vitest';
import { runQuery } from '../../../apps/cli/sql/query.js';
import { addressOf } from '../../../shared/core/location.js';
import { readLakeDocument } from '../../../shared/ledger/lake-objects.js';
import { diffContract } from '../../../shared/operations/contracts/apply.js';
import { eraseRows } from '../../../shared/operations/erasure/erase.js';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { unloadDelivery } from '../../../shared/operations/history/unload.js';
import { verify } from '../../../shared/operations/verify/verify.js';
import { loadTable } from '../../../shared/table/catalog.js';
import { contractHashOf, contractLocation } from '../../../shared/table/contract-versions.js';
import { describeTable, tableHistory } from '../../../shared/table/read/describe.js';
import { diffTable } from '../../../shared/table/read/diff.js';
import { OPERATOR } from '../../support/memory/lake.js';
import { rebuild } from '../../support/memory/rebuild.js';
import { placesWith } from '../../support/stored-text.js';
import { afterFirstUpload, stockLake } from '../upkeep/lake.js';
import { stock } from './stock.js';

const UPSERT = 'write: { mode: upsert, key: [sku], deletes: merge_on_read }';
const COPYING = 'write: { mode: upsert, key: [sku] }';
const ROWS = Array.from({ length: 20 }, (_, n) => `K${n + 10},${n}`);
const changed = (...rows: string[]) =>
  [...ROWS.filter((row) => !rows.some((other) => other.startsWith(row.slice(0, 4)))), ...rows].sort();

/** One file of twenty rows, and then an upsert of each of these. */
async function upserted(...rows: string[]) {
  const lake = await stockLake([], UPSERT);
  await lake.load('all', ...ROWS);
  for (const [at, row] of rows.entries()) await lake.load(`change${at}`, row);
  const deleted = async () => (await lake.files()).flatMap(({ deletes }) => deletes?.rowCount ?? []);
  const ids = (await lake.snapshots()).map((snapshot) => snapshot['snapshot-id']);
  return { ...lake, deleted, ids, differences: async () => (await verify({ ...lake.ctx })).differences };
}

describe('merge_on_read', () => {
  it('leaves a data file where it is with one delete file, which every reader applies', async () => {
    const lake = await upserted('K11,100', 'K12,200');
    const { ctx, ids } = lake;
    expect((await lake.files()).map(({ rowCount }) => rowCount)).toEqual([20, 1, 1]);
    expect(await lake.deleted()).toEqual([2]);
    expect(await lake.rows()).toEqual(changed('K11,100', 'K12,200'));
    expect(await lake.rows({ snapshot: ids[1] })).toEqual(changed('K11,100'));
    expect(await lake.rows({ where: 'qty < 3' })).toEqual(['K10,0']);
    expect((await describeTable(ctx, 'stock')).rows).toBe(20);
    expect((await tableHistory(ctx, 'stock'))[0]).toMatchObject({ added: { rows: 1 }, removed: { rows: 1 } });
    const counted = await runQuery(ctx, 'select count(*), sum(qty) from stock', {}, async ({ chunks }) => {
      for await (const [row] of chunks) return row.join();
    });
    expect(counted).toBe('20,487');
    const changes = [];
    for await (const { change, row } of (await diffTable(ctx, 'stock', { from: { snapshot: ids[1] } })).rows) {
      changes.push(`${change} ${row}`);
    }
    expect(changes).toEqual(['removed K12,2', 'added K12,200']);
    const withoutQty = stock(UPSERT).replace(/.*qty.*\n/, '');
    expect((await diffContract(ctx, { name: 'c.yml', text: withoutQty })).changes).toMatchObject([{ values: 20 }]);
    expect(await lake.differences()).toEqual([]);
  });

  it('rewrites a file that has lost more than half of its rows', async () => {
    const lake = await upserted('K29,0');
    await lake.load('most', ...ROWS.slice(0, 10).map((row) => `${row}0`));
    expect([await lake.deleted(), (await lake.rows()).length]).toEqual([[], 20]);
  });

  it('serves corrections and unloads of a compacted file', async () => {
    const lake = await stockLake(ROWS.slice(0, 6), 'write: { resend: replace, deletes: merge_on_read }');
    const last = await lake.load('last', 'K99,1');
    await lake.compact();
    const [{ location }] = await lake.files();
    await lake.load('f1', 'K11,100');
    await unloadDelivery(lake.ctx, 'stock', last.id, OPERATOR);
    expect((await lake.files())[0]).toMatchObject({ location, deletes: { rowCount: 2 } });
    expect(await lake.rows()).toEqual(changed('K11,100').slice(0, 6));
    expect((await verify(lake.ctx)).differences).toEqual([]);
  });

  it('has compaction fold in deletes from a tenth of a file, or all once the contract no longer asks for them', async () => {
    const lake = await upserted('K11,100');
    const fold = async () => (await lake.compact({ targetBytes: 1 })).filesRewritten;
    expect(await fold()).toBe(0);
    await lake.load('second', 'K12,200');
    expect([await fold(), await lake.deleted()]).toEqual([1, []]);
    await lake.load('third', 'K13,300');
    await lake.apply(stock(COPYING));
    expect([await fold(), await lake.deleted()]).toEqual([1, []]);
    await lake.expireAll();
    await lake.collectFully();
    expect(await lake.coldRows()).toEqual(changed('K11,100', 'K12,200', 'K13,300'));
    expect(await lake.keys('data/')).toHaveLength(4);
  });

  it('carries over to a compacted file what was deleted during the compaction', async () => {
    const lake = await upserted('K11,100', 'K20,100');
    const racing = afterFirstUpload(lake.ctx, () => lake.load('racing', 'K10,7', 'K15,7', 'K29,7'));
    expect(await lake.compact({}, racing)).toMatchObject({ filesRewritten: 3, filesAbandoned: 0 });
    expect(await lake.deleted()).toEqual([3]);
    expect(await lake.rows()).toEqual(changed('K11,100', 'K20,100', 'K10,7', 'K15,7', 'K29,7'));
  });

  it('abandons a compaction when a rollback has brought rows back', async () => {
    const lake = await upserted('K11,100', 'K12,100');
    const racing = afterFirstUpload(lake.ctx, () => rollBack(lake.ctx, 'stock', { snapshot: lake.ids[1] }, OPERATOR));
    expect(await lake.compact({ targetBytes: 1 }, racing)).toMatchObject({ filesAbandoned: 1 });
    expect(await lake.rows()).toEqual(changed('K11,100'));
  });

  it('erases rows from every version, and the bytes of those that no version shows', async () => {
    const lake = await upserted('K12,987654321', 'K25,100');
    await lake.compact();
    await lake.load('later', 'K12,5', 'K28,5');
    await lake.expireAll();
    await lake.load('last', 'K13,6');
    const [older] = await lake.snapshots();
    const erase = (where: string) => eraseRows(lake.ctx, 'stock', { ...OPERATOR, where, now: true });
    expect(await placesWith(['987654321'], lake.ctx)).not.toEqual([]);
    expect((await erase('qty = 987654321')).rows).toMatchObject({ current: 0, anyVersion: 0 });
    expect(await placesWith(['987654321'], lake.ctx)).toEqual([]);
    expect((await erase("sku in ('K10', 'K13')")).rows).toMatchObject({ current: 2, anyVersion: 3 });
    const expected = changed('K12,5', 'K25,100', 'K28,5').filter((row) => !/^K1[03]/.test(row));
    expect(await lake.coldRows()).toEqual(expected);
    expect(await lake.coldRows({ snapshot: older['snapshot-id'] })).toEqual(expected);
    expect([(await describeTable(lake.ctx, 'stock')).rows, await lake.differences()]).toEqual([18, []]);
  });

  it('lets verify name a delete file that is damaged or gone', async () => {
    const lake = await upserted('K11,100');
    const [{ deletes }] = await lake.files();
    const { bucket, key } = addressOf(deletes.location);
    await lake.put(key);
    expect(await lake.differences()).toContainEqual(
      expect.objectContaining({ code: 'damaged_file', object: deletes.location }),
    );
    await lake.ctx.objects.delete(bucket, [key]);
    expect(await lake.differences()).toContainEqual(
      expect.objectContaining({ code: 'missing_file', object: deletes.location }),
    );
  });

  it('stores its contract so that a release which reads only version 1 refuses the table', async () => {
    const readAsRelease1 = async (rules: string) => {
      const { ctx } = await stockLake([], rules);
      const { metadata } = await loadTable(ctx, 'stock');
      return readLakeDocument(ctx, contractLocation(ctx, contractHashOf(metadata)), 1);
    };
    await expect(readAsRelease1(UPSERT)).rejects.toMatchObject({ code: 'newer_format' });
    expect(await readAsRelease1(COPYING)).toMatchObject({ format_version: 1 });
  });

  it.each(['delta', 'hudi'])('never meets a %s mirror', async (mirror) => {
    const lake = await upserted('K11,100');
    const publishing = (write: string) => lake.apply(stock(`${write}\npublish: [${mirror}]`));
    await expect(publishing(UPSERT)).rejects.toThrow(`line 6: merge_on_read cannot be published to ${mirror}`);
    await expect(publishing(COPYING)).rejects.toThrow(`The table's 1 delete file cannot be published to ${mirror}`);
    const { changes } = await lake.apply(stock(COPYING));
    expect(changes).toMatchObject([{ key: 'write.deletes', from: 'merge_on_read' }]);
    await lake.compact();
    await publishing(COPYING);
    const back = (snapshot: number) => rollBack(lake.ctx, 'stock', { snapshot }, OPERATOR);
    await expect(back(lake.ids[1])).rejects.toThrow(`That version's delete files cannot be published to ${mirror}`);
    expect((await back(lake.ids[0])).rows).toBe(20);
  });

  it('refuses to swap in some dates under a mirror if other dates have got delete files since', async () => {
    const dated = (rest: string) => stock(rest, { dated: true });
    const lake = await stockLake();
    await lake.apply(dated('write: { deletes: merge_on_read }'));
    for (const day of [1, 2]) await lake.load(`2026-10-0${day}`, `K${day},1`, `L${day},1`);
    await lake.compact();
    await lake.load('2026-10-03', 'K3,1');
    let isCorrected = false;
    const meanwhile = async () => (isCorrected ||= !!(await lake.load('2026-10-01', 'K1,2')));
    const range = { from: '2026-10-03', meanwhile };
    await expect(rebuild(lake, 'stock', dated('publish: [delta]'), range)).rejects.toThrow('cannot be swapped');
  });
});
