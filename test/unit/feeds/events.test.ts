import { describe, expect, test } from 'vitest';
import { InfraError } from '../../../shared/core/errors.js';
import { datesPartition } from '../../../shared/ledger/dates/date-record.js';
import { readOutbox } from '../../../shared/ledger/outbox.js';
import { consumeMirrorRequests } from '../../../shared/mirrors/consume.js';
import { syncMirrors } from '../../../shared/mirrors/sync.js';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { unloadDelivery } from '../../../shared/operations/history/unload.js';
import { loadTable } from '../../../shared/table/catalog.js';
import { WITNESS_LIFE_MS } from '../../../shared/table/witnesses.js';
import { OPERATOR, patched } from '../../support/memory/lake.js';
import { contractOf, csv, DATED, DAY, feed } from './feed.js';

const STORES = `source: { ${DATED}, fields: 'store={store}.' }`;
const KEYED = '{ name: id, type: int, required: true }';
const each = (...stores: string[]) => `expect: { by: '09:00', each: { store: [${stores}] } }`;

async function eventful(contract: string) {
  const lake = await feed(contract);
  return {
    ...lake,
    store: (store: string, content: string, date = '07') =>
      lake.deliver(`sales/dt=2026-10-${date}/store=${store}.csv`, content),
    /** Those since the last call, as "type day rows". */
    async events() {
      await syncMirrors(lake.ctx, 'sales', lake.deadline());
      return lake.ctx.events.sent.splice(0).map(({ type, detail }) => {
        const short = `${type.split(' ')[1]} ${String(detail.business_date).slice(8)} ${detail.rows_loaded}`;
        return detail.complete === false ? `${short} incomplete` : short;
      });
    },
  };
}

describe.each([
  'mode: append, resend: replace',
  'mode: replace_date, scope: [store]',
  'mode: replace_table, scope: [store]',
  'mode: replace_partitions, scope: [store], partition_by: [id], resend: replace',
  'mode: upsert, key: [id]',
])('%s', (write) => {
  test('a date is complete with its last store, and restated by a correction and a rollback', async () => {
    const lake = await eventful(contractOf(STORES, `write: { ${write} }\n${each('a', 'b')}`, KEYED));
    await lake.store('a', csv(1, 10));
    const { snapshotId } = await lake.store('a', csv(1, 11));
    expect(await lake.events()).toEqual(['Loaded 07 1', 'Loaded 07 1']);
    const extra = Number(write.includes('upsert'));
    await lake.store('b', csv(5, 10, 20));
    expect(await lake.events()).toEqual(['Loaded 07 2', `Complete 07 ${3 + extra}`]);
    await lake.store('b', csv(5, 10, 20));
    expect(await lake.events()).toEqual([]);
    const corrected = await lake.store('b', csv(5, 10, 20, 30));
    expect(await lake.events()).toEqual(['Loaded 07 3', `Restated 07 ${4 + 3 * extra}`]);
    await rollBack(lake.ctx, 'sales', { snapshot: snapshotId }, OPERATOR);
    expect(await lake.events()).toEqual([`Restated 07 ${1 + extra} incomplete`]);
    expect((await rollBack(lake.ctx, 'sales', { snapshot: snapshotId }, OPERATOR)).changed).toBe(false);
    await rollBack(lake.ctx, 'sales', { snapshot: corrected.snapshotId }, OPERATOR);
    expect(await lake.events()).toEqual([`Complete 07 ${4 + 3 * extra}`]);
  });
});

test('an unload restates its date, and the detail says so', async () => {
  const lake = await eventful(contractOf(STORES, `checks: { max_rejected_share: 0.5 }\n${each('a')}`));
  const { id, snapshotId } = await lake.store('a', `${csv(1, 10, 20)}x,1\n`);
  const unloaded = await unloadDelivery(lake.ctx, 'sales', id, OPERATOR);
  await syncMirrors(lake.ctx, 'sales', lake.deadline());
  const about = { id: expect.any(String), dataset: 'sales', business_date: '2026-10-07' };
  const loaded = { ...about, snapshot_id: String(snapshotId), rows_loaded: 2, rows_rejected: 1 };
  expect(lake.ctx.events.sent.map(({ detail }) => detail)).toEqual([
    { ...loaded, delivery_id: id, key: `${DAY}store=a.csv`, fields: { store: 'a' } },
    { ...loaded, cause: 'delivery', complete: true, files: 1 },
    {
      ...about,
      snapshot_id: String(unloaded.snapshotId),
      ...{ cause: 'unload', complete: false, files: 0, rows_loaded: 0, rows_rejected: 0 },
    },
  ]);
});

test("a later date's file leaves an earlier date complete, whichever comes first", async () => {
  const lake = await eventful(contractOf(STORES, `write: { mode: replace_table, scope: [store] }\n${each('a', 'b')}`));
  await lake.store('a', csv(1, 1), '06');
  await lake.store('a', csv(1, 2), '07');
  await lake.store('b', csv(2, 2), '07');
  await lake.store('b', csv(2, 1), '06');
  expect(await lake.events()).toEqual(['Loaded 06 1', 'Loaded 07 1', 'Loaded 07 1', 'Complete 07 2', 'Complete 06 2']);
});

test('an unchanged full copy completes the day on which it arrives', async () => {
  const lake = await eventful(contractOf('', 'write: { mode: replace_table }'));
  await lake.deliver('sales/all.csv', csv(1, 1));
  lake.ctx.clock.advance(86_400_000);
  await lake.deliver('sales/all.csv', csv(1, 1));
  expect(await lake.events()).toEqual(['Loaded 08 1', 'Complete 08 1', 'Complete 09 1']);
});

test('expect.files counts a key that is sent again once, and a batch as one file', async () => {
  const rule = "expect: { by: '09:00', files: 2 }";
  const keyed = await eventful(contractOf(STORES, `write: { mode: upsert, key: [id] }\n${rule}`, KEYED));
  for (const [store, amount] of [
    ['a', 1],
    ['a', 2],
    ['b', 3],
  ] as const)
    await keyed.store(store, csv(1, amount));
  expect(await keyed.events()).toEqual(['Loaded 07 1', 'Loaded 07 1', 'Loaded 07 1', 'Complete 07 3']);
  const batched = await eventful(contractOf(`source: { ${DATED}, batch: { complete: _SUCCESS } }`, rule));
  await batched.send({ 'am/part-0.csv': csv(1, 1), 'am/part-1.csv': csv(2, 1), 'am/_SUCCESS': '' });
  expect(await batched.events()).toEqual(['Loaded 07 2']);
  await batched.send({ 'am/part-2.csv': csv(3, 1) });
  expect(await batched.events()).toEqual(['Loaded 07 1']);
  await batched.send({ 'pm/part-0.csv': csv(4, 1), 'pm/_SUCCESS': '' });
  expect(await batched.events()).toEqual(['Loaded 07 1', 'Complete 07 4']);
});

test.each(['mode: append, resend: replace', 'mode: replace_date, scope: [store]'])(
  'a batch of several dates and stores is loaded once, and counts for each (%s)',
  async (write) => {
    const source = `source: { ${DATED}, fields: 'store={store}.', batch: { complete: _SUCCESS } }`;
    const lake = await eventful(contractOf(source, `write: { ${write} }\n${each('a', 'b')}`));
    const names = ['05/store=a', '05/store=b', '06/store=a', '07/store=a', '07/store=b'].map(
      (n) => `dt=2026-10-${n}.csv`,
    );
    await lake.send({ ...Object.fromEntries(names.map((name, at) => [name, csv(at, 1)])), _SUCCESS: '' }, 'sales/');
    expect(await lake.events()).toEqual(['Loaded 07 5', 'Complete 05 2', 'Complete 07 2']);
    await lake.remove(names, 'sales/');
    await lake.send({ [names[3]]: csv(3, 2), [names[4]]: csv(4, 2, 2), _SUCCESS: '' }, 'sales/');
    expect(await lake.events()).toEqual(['Loaded 07 3', 'Restated 07 3']);
  },
);

test('a store that closes completes the dates that lacked it, and one that opens leaves old dates alone', async () => {
  const lake = await eventful(contractOf(STORES, each('a', 'b')));
  await lake.store('a', csv(1, 1), '08');
  await lake.apply(contractOf(STORES, each('a')));
  expect(await lake.events()).toEqual(['Loaded 08 1', 'Complete 08 1']);
  lake.ctx.clock.advance(3 * 86_400_000);
  await lake.store('a', csv(2, 1), '11');
  await lake.apply(contractOf(STORES, each('a', 'c')));
  await lake.store('x', csv(3, 1), '08');
  await lake.store('c', csv(4, 1), '11');
  expect((await lake.events()).slice(2)).toEqual(['Loaded 08 1', 'Restated 08 2', 'Loaded 11 1', 'Complete 11 2']);
});

test('files that were loaded before the contract named their field, or before dates had records, count', async () => {
  const lake = await eventful(contractOf(`source: { ${DATED} }`));
  await lake.store('a', csv(1, 1), '08');
  const old = await lake.store('a', csv(2, 1), '01');
  await lake.ctx.items.write({
    kind: 'delete',
    table: 'ledger',
    key: { pk: datesPartition('sales'), sk: '2026-10-01' },
  });
  // The pointer would otherwise wait for the record that its commit wrote.
  lake.ctx.clock.advance(WITNESS_LIFE_MS);
  await lake.events();
  await unloadDelivery(lake.ctx, 'sales', old.id, OPERATOR);
  await lake.apply(contractOf(STORES, each('a', 'b')));
  await lake.store('b', csv(3, 1), '08');
  expect(await lake.events()).toEqual(['Restated 01 0 incomplete', 'Loaded 08 1', 'Complete 08 2']);
});

test('events wait for a mirror that fails, and not for one that has stopped', async () => {
  const lake = await eventful(contractOf(STORES, 'publish: [delta]'));
  await lake.store('a', csv(1, 1));
  const noDelta = patched(lake.ctx, 'objects', 'putIf', (real, address, ...rest) =>
    address.key.includes('_delta_log') ? Promise.reject(new InfraError('s3_failed', 'No')) : real(address, ...rest),
  );
  await syncMirrors(noDelta, 'sales', lake.deadline());
  expect(lake.ctx.events.sent).toEqual([]);
  expect(await lake.events()).toEqual(['Loaded 07 1', 'Complete 07 1']);
  await lake.ctx.objects.put(
    { bucket: 'lake', key: `sales/_delta_log/${'1'.padStart(20, '0')}.json` },
    Buffer.from('{}'),
  );
  await lake.store('b', csv(2, 1));
  expect(await syncMirrors(lake.ctx, 'sales', lake.deadline())).toContainEqual({ mirror: 'delta', state: 'stopped' });
  expect(await lake.events()).toEqual(['Loaded 07 1', 'Restated 07 2']);
});

test('a bus that fails gets the same events again', async () => {
  const { ctx, store, deadline } = await eventful(contractOf(STORES));
  await store('a', csv(1, 1));
  const send = (events) => ctx.events.send(events).then(() => Promise.reject(new InfraError('down', 'It is down')));
  const requests = await ctx.queues.receive(ctx.settings.queues.mirror, { max: 1, visibilitySeconds: 60 });
  expect(await consumeMirrorRequests({ ...ctx, events: { send } }, requests, deadline())).toEqual(['returned']);
  expect(await readOutbox(ctx, 'sales', 10)).toMatchObject([{ lastError: 'It is down' }]);
  expect(await consumeMirrorRequests(ctx, requests, deadline())).toEqual(['done']);
  expect(ctx.events.sent.slice(2)).toEqual(ctx.events.sent.slice(0, 2));
  expect(await readOutbox(ctx, 'sales', 10)).toEqual([]);
});

test.each([1, 23])('23 files of %i dates share one commit', async (dates) => {
  const lake = await eventful(contractOf(`source: { ${DATED} }`));
  const files = Array.from({ length: 23 }, (_, at) => [
    `dt=2026-09-${String(1 + (at % dates)).padStart(2, '0')}/${at}.csv`,
    csv(at, 1),
  ]);
  await lake.send(Object.fromEntries(files), 'sales/');
  expect((await loadTable(lake.ctx, 'sales')).metadata.snapshots).toHaveLength(1);
  expect(await lake.events()).toHaveLength(23 + dates);
});
