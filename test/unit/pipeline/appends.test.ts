// New files that share a commit with a correction, as a reader of `append` snapshots finds them.
import { expect, it } from 'vitest';
import { eraseRows } from '../../../shared/operations/erasure/erase.js';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { tagVersion } from '../../../shared/operations/history/tags.js';
import { compactTable } from '../../../shared/operations/upkeep/compact.js';
import { expireTable } from '../../../shared/operations/upkeep/expire.js';
import { verify } from '../../../shared/operations/verify/verify.js';
import { loadTable } from '../../../shared/table/catalog.js';
import { withCauses } from '../../../shared/table/read/causes.js';
import { tableHistory } from '../../../shared/table/read/describe.js';
import { LakeReader } from '../../faults/audits/lake-reader.js';
import { memoryLake, OPERATOR } from '../../support/memory/lake.js';
import { csv, stock } from './stock.js';

async function lakeWith(rules: string, settings = {}) {
  const lake = await memoryLake(stock(`write: { ${rules} }`, { dated: true }), { settings });
  await lake.ctx.secrets.set('hash-key', 'a key that is long enough to hash with');
  const snapshots = async () => (await loadTable(lake.ctx, 'stock')).metadata.snapshots;
  return {
    ...lake,
    snapshots,
    /** Each file is a day of October and its rows. Gives what an incremental reader gets from each new snapshot. */
    async commitTogether(...files: [number, ...string[]][]) {
      const { length } = await snapshots();
      const uploads = [];
      for (const [day, ...rows] of files) uploads.push(await lake.upload(`stock/2026-10-0${day}.csv`, csv(...rows)));
      await lake.stage(...uploads);
      await lake.settle();
      const reader = new LakeReader(lake.ctx.objects);
      const made = (await snapshots()).slice(length);
      const appended = await Promise.all(made.map((snapshot) => reader.appendedRows(snapshot)));
      const ids = made.map((snapshot) => snapshot['snapshot-id']);
      return { uploads, ids, appended: appended.map((rows) => rows.map(({ sku }) => sku).sort()) };
    },
  };
}

it.each([
  'resend: replace',
  'resend: replace, deletes: merge_on_read',
  'mode: replace_date',
  'mode: replace_partitions, partition_by: [qty]',
])('new files follow the corrections in an append, under %s', async (rules) => {
  const lake = await lakeWith(rules);
  await lake.commitTogether([2, 'old,2'], [3, 'stays,3', 'too,3']);
  await compactTable(lake.ctx, 'stock', lake.deadline());
  // The 4th is added and corrected in this commit, so it is new to readers. The 2nd is corrected twice.
  const { ids, appended } = await lake.commitTogether([1, 'a,1'], [2, 'x,2'], [2, 'b,2'], [4, 'y,4'], [4, 'd,4']);
  expect(appended).toEqual([[], ['a', 'd']]);
  expect(await lake.rows({ snapshot: ids[0] })).toEqual(['b,2', 'stays,3', 'too,3']);
  expect(await lake.rows()).toEqual(['a,1', 'b,2', 'd,4', 'stays,3', 'too,3']);
  expect((await verify(lake.ctx)).differences).toEqual([]);
});

it('a commit of only new files or only corrections makes one snapshot', async () => {
  const lake = await lakeWith('resend: replace');
  expect((await lake.commitTogether([1, 'x,1'], [1, 'a,1'], [2, 'b,2'])).appended).toEqual([['a', 'b']]);
  expect((await lake.commitTogether([1, 'c,1'], [2, 'd,2'])).appended).toEqual([[]]);
});

it.each([{}, { commit: { transactionItems: 7 } }])('both snapshots count as one version, with %j', async (settings) => {
  const lake = await lakeWith('resend: replace', settings);
  const { ctx } = lake;
  const [before] = (await lake.commitTogether([1, 'old,1'])).ids;
  const { uploads, ids } = await lake.commitTogether([1, 'a,1'], [2, 'b,2']);
  const [first, last] = ids;
  for (const upload of uploads) expect((await lake.delivery(upload)).snapshotId).toBe(last);
  expect(await lake.rows({ asOf: (await lake.snapshots())[1]['timestamp-ms'] })).toEqual(['old,1']);
  const history = await tableHistory(ctx, 'stock');
  const causeOf = async (at: number) => (await withCauses(ctx, 'stock', [history[at]], history))[0].cause;
  expect(await causeOf(0)).toMatchObject({ title: 'Load', loaded: [{ delivery: uploads[1].id }], removed: [] });
  expect(await causeOf(1)).toMatchObject({ title: 'Replacement', loaded: [{ delivery: uploads[0].id }] });
  const refusal = { code: 'intermediate_snapshot', message: expect.stringMatching(`${last}.* or ${before}`) };
  await expect(rollBack(ctx, 'stock', { snapshot: first }, OPERATOR)).rejects.toMatchObject(refusal);
  await expect(tagVersion(ctx, 'stock', 'half', { snapshot: first })).rejects.toMatchObject(refusal);

  for (const id of ids) {
    await rollBack(ctx, 'stock', { before: id }, OPERATOR);
    expect([await lake.rows(), await lake.states(...uploads)]).toEqual([['old,1'], ['rolled_back', 'rolled_back']]);
    await rollBack(ctx, 'stock', { snapshot: last }, OPERATOR);
    expect(await lake.states(...uploads)).toEqual(['loaded', 'loaded']);
  }
  await tagVersion(ctx, 'stock', 'whole', { snapshot: last });
  const expire = () => expireTable(ctx, 'stock', lake.deadline(), { olderThan: Infinity });
  await expire();
  expect((await lake.snapshots()).map((snapshot) => snapshot['snapshot-id']).slice(0, -1)).toEqual(ids);
  expect((await verify(ctx)).differences).toEqual([]);
});

it('an erasure reaches both snapshots, and the counts that a rollback restores', async () => {
  const lake = await lakeWith('resend: replace');
  await lake.commitTogether([1, 'gone,1', 'old,1']);
  const { ids } = await lake.commitTogether([1, 'a,1'], [2, 'b,2', 'gone,2']);
  await eraseRows(lake.ctx, 'stock', { ...OPERATOR, where: "sku = 'gone'" });
  expect(await lake.rows({ snapshot: ids[1] })).toEqual(['a,1', 'b,2']);
  await rollBack(lake.ctx, 'stock', { before: ids[1] }, OPERATOR);
  expect((await verify(lake.ctx)).differences).toEqual([]);
  await lake.commitTogether([1, 'c,1']);
  expect(await lake.rows()).toEqual(['c,1']);
  await expireTable(lake.ctx, 'stock', lake.deadline(), { olderThan: Infinity });
  expect(await lake.snapshots()).toHaveLength(1);
});
