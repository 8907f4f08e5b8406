import { expect, it, vi } from 'vitest';
import { commitDeliveries } from '../../../shared/commit/commit.js';
import { PackedStats } from '../../../shared/core/data-file.js';
import { InfraError } from '../../../shared/core/errors.js';
import { addressOf } from '../../../shared/core/location.js';
import { inboxPut, readInbox } from '../../../shared/ledger/inbox.js';
import { Lease } from '../../../shared/ledger/lease.js';
import { outboxPuts, readOutbox } from '../../../shared/ledger/outbox.js';
import { decodeDocument } from '../../../shared/ledger/stored-json.js';
import { readUnfinished, undoEntriesAfter } from '../../../shared/ledger/undo-log.js';
import { newColumnProblem } from '../../../shared/mirrors/refusals.js';
import { holdDelivery } from '../../../shared/operations/deliveries/hold.js';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { verify } from '../../../shared/operations/verify/verify.js';
import { loadTable } from '../../../shared/table/catalog.js';
import { changeTable } from '../../../shared/table/change-table.js';
import { memoryLake, OPERATOR, patched, tableRows, type MemoryLake } from '../../support/memory/lake.js';
import { csv, stock } from './stock.js';

/** Two files are then too many for the swap. */
const SMALL = { transactionItems: 7 };

async function backlog(count: number, commit = {}, contract = stock(), keyOf = (n: number) => `stock/${n}.csv`) {
  const lake = await memoryLake(contract, { settings: { commit } });
  const uploads = [];
  for (let n = 0; n < count; n++) uploads.push(await lake.upload(keyOf(n), csv(`K${n},1`)));
  await lake.stage(...uploads);
  return { lake, uploads };
}

async function filesByCommit({ ctx }: MemoryLake) {
  return (await loadTable(ctx, 'stock')).metadata.snapshots.map(({ summary }) => Number(summary['added-data-files']));
}

/** Its swap lands, and nothing after it. */
function cutShort({ ctx }: MemoryLake) {
  let calls = 0;
  return patched(ctx, 'items', 'transact', (real, writes, token) =>
    calls++ === 0 ? real(writes, token) : Promise.reject(new InfraError('dynamodb_failed', 'Down')),
  );
}

it('makes one snapshot of more files than a transaction holds, with an event for each, and rolls it back', async () => {
  const { lake, uploads } = await backlog(60);
  await lake.commit();
  const { snapshotId } = await lake.delivery(uploads[59]);
  expect(await filesByCommit(lake)).toEqual([60]);
  expect([await readInbox(lake.ctx, 'stock'), lake.ctx.queues.messages('wake-up')]).toEqual([[], []]);
  const events = (await readOutbox(lake.ctx, 'stock', 10)).flatMap(({ events }) => events);
  expect(events.filter(({ type }) => type === 'Delivery Loaded')).toHaveLength(60);
  expect((await verify(lake.ctx)).differences).toEqual([]);
  await rollBack(lake.ctx, 'stock', { before: snapshotId }, OPERATOR);
  expect([new Set(await lake.states(...uploads)), await lake.rows()]).toEqual([new Set(['rolled_back']), []]);
});

it.each([
  ['files', { files: 2 }, true, [2, 2, 1]],
  ['statistics', { stagedBytes: 1 }, true, [1, 1, 1, 1, 1]],
  ['statistics, whose size the rows of release 1 lack', { stagedBytes: 1 }, false, [1, 1, 1, 1, 1]],
])('ends a commit that is full of %s', async (_, limits, hasSizes, sizes) => {
  const { lake } = await backlog(5, limits);
  for (const row of hasSizes ? [] : await readInbox(lake.ctx, 'stock'))
    await lake.ctx.items.write(inboxPut({ ...row, stagedBytes: undefined }));
  await lake.commit();
  expect(await filesByCommit(lake)).toEqual(sizes);
});

it.each([
  ['stores', stock('source: { fields: "store_{store}." }'), (n) => `stock/store_${n}.csv`],
  ['partitions', stock('write: { mode: replace_partitions, partition_by: [sku] }'), undefined],
  [
    'dates',
    stock('write: { mode: replace_date }\nchecks: { max_row_count_change: 1 }', { dated: true }),
    (n) => `stock/2026-09-${n + 10}.csv`,
  ],
])('waits for no request of the ledger file by file, with many %s', async (_, contract, keyOf) => {
  const waits = async (count: number) => {
    const { lake } = await backlog(count, {}, contract, keyOf);
    let [rounds, open] = [0, 0];
    const timed = async (real, ...args) => {
      if (open++ === 0) rounds++;
      await new Promise(setImmediate);
      open--;
      return real(...args);
    };
    await lake.commit(patched(patched(lake.ctx, 'items', 'query', timed), 'items', 'getMany', timed));
    expect(await filesByCommit(lake)).toEqual([count]);
    return rounds;
  };
  expect(await waits(10)).toBeLessThanOrEqual((await waits(3)) + 1);
});

it('reads fewer files after a commit whose time went on reading them', async () => {
  const { lake, uploads } = await backlog(50);
  const slow = patched(lake.ctx, 'objects', 'head', (real, ref) => (lake.ctx.clock.advance(2000), real(ref)));
  await commitDeliveries(slow, 'stock', [uploads[49].id], { lastStart: Infinity, checkColumns: newColumnProblem });
  expect(await filesByCommit(lake)).toEqual([1, 24, 25]);
});

it("does not unpack a wide file's statistics once for each column that the table has dropped", async () => {
  const wide = (count: number) => {
    const others = Array.from({ length: count }, (_, n) => `  - { name: c${n}, type: int, may_be_absent: true }\n`);
    return stock(`${others.join('')}write: { mode: upsert, key: [sku] }`);
  };
  const lookUps = async (dropped: number) => {
    const lake = await memoryLake(wide(40 + dropped));
    await lake.apply(wide(40));
    const get = vi.spyOn(PackedStats.prototype, 'get');
    expect((await lake.deliver('stock/1.csv', csv('A,1'))).state).toBe('loaded');
    const { length } = get.mock.calls;
    get.mockRestore();
    return length;
  };
  expect(await lookUps(30)).toBe(await lookUps(1));
});

it('keeps the wake-ups of a commit that died after its swap, and the next committer finishes it', async () => {
  const { lake, uploads } = await backlog(3, SMALL, stock('write: { resend: replace }'), (n) => `stock/${n % 2}.csv`);
  await lake.commit(cutShort(lake));
  expect([await lake.rows(), await lake.states(...uploads)]).toEqual([['K1,1', 'K2,1'], Array(3).fill('staged')]);
  await lake.settle();
  expect(await lake.states(...uploads)).toEqual(['superseded', 'loaded', 'loaded']);
  const { timeline, lastError } = await lake.delivery(uploads[0]);
  expect([timeline.slice(-2).map(({ state }) => state), lastError]).toEqual([['loaded', 'superseded'], undefined]);
  expect([await filesByCommit(lake), (await verify(lake.ctx)).differences]).toEqual([[2], []]);
});

it('keeps out a file that is held before the swap, and refuses to hold one after it', async () => {
  const { lake, uploads } = await backlog(4, SMALL);
  const hold = ({ id }) => holdDelivery(lake.ctx, id, OPERATOR);
  let calls = 0;
  const racing = patched(lake.ctx, 'items', 'transact', async (real, writes, token) => {
    if (++calls === 1) await hold(uploads[0]);
    if (calls === 3) await expect(hold(uploads[1])).rejects.toMatchObject({ code: 'wrong_state' });
    return real(writes, token);
  });
  await lake.commit(racing);
  expect(await lake.states(...uploads)).toEqual(['quarantined', 'loaded', 'loaded', 'loaded']);
  expect([await lake.rows(), lake.ctx.queues.messages('wake-up')]).toEqual([['K1,1', 'K2,1', 'K3,1'], []]);
});

it('does not load the files of an inbox row that was already gone when it was read', async () => {
  const { lake } = await backlog(2, SMALL);
  const stale = await lake.ctx.items.query({ table: 'ledger', hash: 'inbox#stock' });
  await lake.apply(stock().replace('type: int', 'type: int, max: 5'));
  await lake.commit();
  while (await lake.validate());
  const fresh = (await readInbox(lake.ctx, 'stock')).map(({ staged }) => addressOf(staged));
  const expected = await Promise.all(
    fresh.map(async (address) => JSON.parse(`${await lake.ctx.objects.get(address)}`).files[0].location),
  );
  const pages = [stale];
  await lake.commit(
    patched(lake.ctx, 'items', 'query', (real, query) => (query.hash === 'inbox#stock' && pages.pop()) || real(query)),
  );
  const read: string[] = [];
  await tableRows(
    patched(lake.ctx, 'objects', 'get', (real, ref, range) => (read.push(ref.key), real(ref, range))),
    'stock',
  );
  expect(new Set(read.filter((key) => key.includes('/data/')))).toEqual(
    new Set(expected.map((each) => addressOf(each).key)),
  );
});

it('goes back to large commits once the files that a crashed one can have held are through', async () => {
  const { lake } = await backlog(7, { files: 3 });
  await (await Lease.take(lake.ctx, 'stock'))!.abandon();
  await lake.commit();
  expect(await filesByCommit(lake)).toEqual([1, 1, 1, 3, 1]);
});

it('refuses before the swap a step that DynamoDB would never take', async () => {
  const { lake } = await backlog(0, SMALL);
  const change = changeTable(lake.ctx, 'stock', ({ state }) =>
    state.set({ pk: 'slot#stock', sk: 'a' }, 'x'.repeat(410_000)),
  );
  await expect(change).rejects.toMatchObject({ code: 'invalid_write' });
  expect(await readUnfinished(lake.ctx, 'stock')).toBeUndefined();
});

it('writes an undo log that release 1 refuses, since it would leave the inbox rows', async () => {
  const { lake } = await backlog(2, SMALL);
  await lake.commit();
  const [{ location }] = await undoEntriesAfter(lake.ctx, 'stock', 0);
  const bytes = await lake.ctx.objects.get(addressOf(location));
  expect(() => decodeDocument(bytes, location, 1)).toThrow('format version 2');
});

it('spreads the events of 500 long keys over items that DynamoDB takes, in order', async () => {
  const { lake } = await backlog(0);
  const events = Array.from({ length: 500 }, (_, n) => ({
    type: 'Delivery Loaded' as const,
    time: 1,
    detail: { id: `${n}`, dataset: 'stock', key: '"'.repeat(1024) },
  }));
  await lake.ctx.items.transact(outboxPuts('stock', 1, events), 'token');
  expect((await readOutbox(lake.ctx, 'stock', 100)).flatMap((item) => item.events)).toEqual(events);
});
