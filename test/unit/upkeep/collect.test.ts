import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { InfraError } from '../../../shared/core/errors.js';
import type { ObjectRef } from '../../../shared/core/ports/objects.js';
import type { Context } from '../../../shared/ledger/context.js';
import { undoEntriesAfter, undoLogObject, unfinishedWrite } from '../../../shared/ledger/undo-log.js';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { tagVersion } from '../../../shared/operations/history/tags.js';
import { readRoots } from '../../../shared/operations/upkeep/roots.js';
import { OPERATOR, patched } from '../../support/memory/lake.js';
import { csv } from '../pipeline/stock.js';
import { DAY, stockLake } from './lake.js';

const UPSERT = 'write: { mode: upsert, key: [sku], delete_when: { column: qty, equals: "0" } }';

test('keeps what retained and tagged snapshots and staged deliveries need, and deletes the rest', async () => {
  const lake = await stockLake(['a,1']);
  await tagVersion(lake.ctx, 'stock', 'audit');
  await lake.load('f0', 'a,2');
  const [doomed] = await lake.files();
  await lake.load('f0', 'a,3');
  await lake.stage(await lake.upload('stock/waiting.csv', csv('b,1')));
  await lake.expireAll();
  await lake.collectFully();
  expect(await lake.exists(doomed.location)).toBe(false);
  expect(await lake.keys('data/')).toHaveLength(3);
  expect(await lake.keys('staged/')).toHaveLength(1);
  expect(await lake.keys('metadata/snap-')).toHaveLength(2);
  await lake.settle({ ...lake.ctx });
  expect(await lake.coldRows()).toEqual(['a,3', 'b,1']);
  expect(await lake.coldRows({ tag: 'audit' })).toEqual(['a,1']);
});

test('deletes only after two scans a grace period apart, and never in a dry run', async () => {
  const lake = await stockLake();
  await lake.put('stock/data/orphan');
  lake.ctx.clock.advance(10 * DAY);
  await lake.collect(lake.ctx, { dryRun: true });
  lake.ctx.clock.advance(DAY);
  expect(await lake.collect()).toMatchObject({ filesDeleted: 0, filesWaiting: 1 });
  lake.ctx.clock.advance(DAY - 1);
  expect(await lake.collect()).toMatchObject({ filesDeleted: 0, filesWaiting: 1 });
  lake.ctx.clock.advance(1);
  const deletion = { filesDeleted: 1, bytesDeleted: 1, filesWaiting: 0, finished: true };
  expect(await lake.collect(lake.ctx, { dryRun: true })).toMatchObject(deletion);
  expect(await lake.keys('data/')).toHaveLength(1);
  expect(await lake.collect()).toMatchObject(deletion);
  expect(await lake.keys('data/')).toEqual([]);
  expect(await lake.collect()).toMatchObject({ filesDeleted: 0, filesWaiting: 0 });
});

test('leaves other folders, other tables and the version hint alone', async () => {
  const lake = await stockLake();
  const keys = ['stock/metadata/version-hint.text', 'stock/_delta_log/0.json', 'stock/database', 'stock2/data/x'];
  for (const key of keys) await lake.put(key);
  expect((await lake.collectFully()).filesDeleted).toBe(0);
  for (const key of keys) expect(await lake.exists(`s3://lake/${key}`)).toBe(true);
});

test('a file that was live between two scans gets a whole grace period for its readers', async () => {
  const lake = await stockLake();
  const scanning = patched(lake.ctx, 'items', 'transact', async (transact, writes, token) => {
    await lake.collect();
    return transact(writes, token);
  });
  await lake.announce(await lake.upload('stock/f0.csv', csv('a,1')));
  await lake.validate(scanning);
  await lake.settle();
  const [{ location }] = await lake.files();
  lake.ctx.clock.advance(DAY);
  await lake.load('f0', 'a,2');
  await lake.expireAll();
  await lake.collect();
  expect(await lake.exists(location)).toBe(true);
  lake.ctx.clock.advance(DAY);
  await lake.collect();
  expect(await lake.exists(location)).toBe(false);
});

test('a file that a rollback restores between two scans stays', async () => {
  const lake = await stockLake(['a,1']);
  const { snapshotId } = await lake.load('f0', 'a,2');
  lake.ctx.clock.advance(DAY);
  await lake.collect();
  await rollBack(lake.ctx, 'stock', { before: snapshotId }, OPERATOR);
  await lake.expireAll();
  await lake.collectFully();
  expect(await lake.coldRows()).toEqual(['a,1']);
  expect(await lake.keys('data/')).toHaveLength(1);
});

test('a candidate that has become reachable is spared', async () => {
  const lake = await stockLake(['a,1']);
  const candidates = (await lake.keys('data/')).map((key) => [key.slice('stock/'.length), 1, 0]);
  const body = gzipSync(JSON.stringify({ format_version: 1, candidates }));
  await lake.ctx.objects.put({ bucket: 'lake', key: 'stock/upkeep/candidates.json.gz' }, body);
  expect((await lake.collect()).filesDeleted).toBe(0);
});

test('a damaged list of candidates is begun again, and one from a newer release is refused', async () => {
  const lake = await stockLake(['a,1']);
  const key = 'stock/upkeep/candidates.json.gz';
  await lake.put(key);
  expect((await lake.collectFully()).filesDeleted).toBe(1);
  await lake.ctx.objects.put({ bucket: 'lake', key }, gzipSync('{"format_version":2}'));
  await expect(lake.collect()).rejects.toMatchObject({ code: 'newer_format' });
});

test('a commit between any two reads of the roots cannot hide a staged file', async () => {
  for (const method of ['get', 'query'] as const) {
    const lake = await stockLake();
    await lake.stage(await lake.upload('stock/f0.csv', csv('a,1')));
    const racing = patched(lake.ctx, 'items', method, async (read, ...args) => {
      const answer = await Reflect.apply(read, undefined, args);
      await lake.settle();
      return answer;
    });
    const { reachable } = await readRoots(racing, 'stock', async () => {});
    expect(reachable).toContain((await lake.files())[0].location);
  }
});

test.each(['staged/', 'journal/', '.metadata.json', 'snap-', '-m0.avro'])(
  'a failed read of %s aborts',
  async (part) => {
    const lake = await stockLake(['a,1', 'a,0', 'b,1'], UPSERT);
    await lake.stage(await lake.upload('stock/waiting.csv', csv('c,1')));
    lake.ctx.clock.advance(DAY);
    expect((await lake.collect()).filesWaiting).toBeGreaterThan(0);
    lake.ctx.clock.advance(DAY);
    const keys = await lake.keys();
    const failing = patched(lake.ctx, 'objects', 'get', (get, ref: ObjectRef) =>
      ref.key.includes(part) ? Promise.reject(new InfraError('s3_failed', 'S3 is down')) : get(ref),
    );
    await expect(lake.collect(failing)).rejects.toThrow('S3 is down');
    expect(await lake.keys()).toEqual(keys);
  },
);

test('keeps the journals that a rollback can need, and prunes the others', async () => {
  const lake = await stockLake(['a,1', 'b,2']);
  await lake.collectFully();
  const [first] = await lake.snapshots();
  const emptied = await rollBack({ ...lake.ctx }, 'stock', { before: first['snapshot-id'] }, OPERATOR);
  expect(emptied.rolledBack).toHaveLength(2);
  await lake.expireAll();
  expect((await lake.collectFully()).journalEntriesPruned).toBe(2);
  expect(await undoEntriesAfter(lake.ctx, 'stock', 0)).toMatchObject([{ sequence: 3 }]);
  expect(await lake.keys('journal/')).toHaveLength(1);
});

test('keeps an unfinished journal', async () => {
  const lake = await stockLake();
  const { location } = undoLogObject(lake.ctx, 'stock', { edits: [], moves: [] });
  await lake.put(location.slice('s3://lake/'.length));
  await lake.ctx.items.write(unfinishedWrite('stock', { location, done: 0 }));
  await lake.collectFully();
  expect(await lake.exists(location)).toBe(true);
});

test.each(['the mark', 'a journal'])('keeps the tombstones that only %s names', async (holder) => {
  const lake = await stockLake([], UPSERT);
  const late = await lake.upload('stock/late.csv', csv('a,5'));
  await lake.load('deletion', 'a,0');
  await lake.load('other', 'b,1');
  await lake.expireAll();
  const revival = holder === 'a journal' ? await lake.load('revival', 'a,7') : undefined;
  await lake.collectFully();
  if (revival) await rollBack({ ...lake.ctx }, 'stock', { before: revival.snapshotId }, OPERATOR);
  await lake.process(late);
  expect(await lake.states(late)).toEqual(['loaded']);
  expect(await lake.coldRows()).toEqual(['b,1']);
});

test('runs that each have time for one request still get through a long listing and its deletions', async () => {
  const lake = await stockLake();
  for (let n = 0; n < 2500; n++) await lake.put(`stock/data/${n}`);
  const slowly = (ctx: Context, method: 'list' | 'delete') =>
    patched(ctx, 'objects', method, (real, ...args) => {
      lake.ctx.clock.advance(280_000);
      return Reflect.apply(real, undefined, args);
    });
  const slow = slowly(slowly(lake.ctx, 'list'), 'delete');
  lake.ctx.clock.advance(DAY);
  for (const filesWaiting of [1000, 2000, 2500]) {
    expect(await lake.collect(slow)).toMatchObject({ filesWaiting, finished: false });
  }
  lake.ctx.clock.advance(DAY);
  for (const filesDeleted of [1000, 1000, 500]) expect(await lake.collect(slow)).toMatchObject({ filesDeleted });
  expect(await lake.keys('data/')).toEqual([]);
});
