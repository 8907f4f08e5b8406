import { describe, expect, test } from 'vitest';
import { formatDeliveries } from '../../../apps/cli/terminal/deliveries.js';
import { parseContract } from '../../../shared/contract/parse.js';
import { InfraError } from '../../../shared/core/errors.js';
import { alertText, type Alert } from '../../../shared/core/ports/alerts.js';
import { absentFrom, counted, dateKey, emptyRecord } from '../../../shared/ledger/dates/date-record.js';
import { syncMirrors } from '../../../shared/mirrors/sync.js';
import { sendAlerts } from '../../../shared/operations/alerts/alerts.js';
import { showBatch } from '../../../shared/operations/deliveries/batches.js';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { unloadDelivery } from '../../../shared/operations/history/unload.js';
import { dismissDates } from '../../../shared/operations/status/dismiss.js';
import { readStatus } from '../../../shared/operations/status/status.js';
import { waitForDate } from '../../../shared/operations/status/wait.js';
import { verify } from '../../../shared/operations/verify/verify.js';
import { OPERATOR, patched } from '../../support/memory/lake.js';
import { contractOf, csv, DATED, feed } from '../feeds/feed.js';

const [HOUR, DAY_MS] = [3_600_000, 86_400_000];
const STORES = `source: { ${DATED}, fields: 'store={store}.' }`;
const DAILY = "expect: { by: '09:00' }";
const each = (...stores: string[]) => `expect: { by: '09:00', each: { store: ${JSON.stringify(stores)} } }`;
const TODAY = '2026-10-08';

/** The lake is created on 2026-10-08, at 06:00 UTC. */
async function watched(contract: string) {
  const lake = await feed(contract);
  const sent: Alert[] = [];
  const metrics: Record<string, number> = {};
  const ctx = Object.assign(lake.ctx, {
    alerting: { channels: [{ name: 'test', send: async (alert: Alert) => void sent.push(alert) }] },
    metrics: { record: (values) => void Object.assign(metrics, values) },
  });
  const sync = () => syncMirrors(ctx, 'sales', lake.deadline());
  const status = (options = {}) => sync().then(() => readStatus(ctx, options));
  return {
    ...lake,
    metrics,
    sync,
    status,
    store: (store: string, content = csv(1, 1), date = TODAY) =>
      lake.deliver(`sales/dt=${date}/store=${store}.csv`, content),
    day: async (to = TODAY) => (await status({ to, days: 1 })).datasets[0].days[0],
    needs: async (options = {}) => (await status(options)).attention.map(({ kind, date }) => `${kind} ${date}`),
    async alerts(afterMs = 60_000) {
      ctx.clock.advance(afterMs);
      await sendAlerts(ctx, lake.deadline());
      return sent.splice(0);
    },
  };
}

describe('a date that expects several stores', () => {
  test('with one of four by the deadline is partial and then late, naming three', async () => {
    const lake = await watched(contractOf(STORES, each('017', '042', '101', '230')));
    await lake.store('042');
    const absent = { each: { store: ['017', '101', '230'] } };
    expect(await lake.day()).toMatchObject({
      state: 'partial',
      delivered: true,
      complete: false,
      partial: false,
      absent,
    });
    expect(await lake.needs()).toEqual([]);
    const summary = `${TODAY} is not complete. It was due on ${TODAY} at 09:00 UTC. Absent: store 017, 101, 230.`;
    expect(await lake.alerts(3 * HOUR)).toMatchObject([{ kind: 'late', lines: [summary] }]);
    expect((await lake.status()).attention).toMatchObject([{ kind: 'late', summary, absent }]);
    for (const store of ['017', '101', '230']) await lake.store(store);
    expect(await lake.day()).toMatchObject({ state: 'loaded', complete: true, absent: undefined, files: 4 });
    expect([await lake.alerts(), await lake.needs(), lake.metrics.LateFeeds]).toEqual([[], [], 0]);
  });

  const thousand = Array.from({ length: 1000 }, (_, at) => String(at).padStart(4, '0'));

  test('is counted exactly, though it has more deliveries than status reads', async () => {
    const source = `source: { ${DATED}, fields: 'store={store}.', batch: { complete: _SUCCESS } }`;
    const lake = await watched(contractOf(source, each(...thousand)));
    const parts = thousand.slice(0, 201).map((store) => [`store=${store}.csv`, csv(1, 1)]);
    await lake.send({ ...Object.fromEntries(parts), _SUCCESS: '' }, `sales/dt=${TODAY}/`);
    const absent = { each: { store: thousand.slice(201) } };
    expect(await lake.day()).toMatchObject({ state: 'partial', files: 1, rows: 201, partial: false, absent });
    expect((await lake.alerts(3 * HOUR))[0].lines[0]).toMatch(/Absent: store 0201, .*0210 and 789 more\.$/);
  }, 60_000);

  test('has a record that fits a ledger item, whatever else comes', () => {
    const contract = parseContract(contractOf(STORES, each(...thousand)), 'c.yaml');
    const strays = Array.from({ length: 20_000 }, (_, at) => `${at}`.padEnd(30, 'x'));
    const part = (store) => ({ date: TODAY, name: store, isPart: true, facts: { store }, rows: 1, rejected: 0 });
    const record = counted(emptyRecord(TODAY), contract, [...strays, ...thousand].map(part), 1);
    expect(JSON.stringify(record).length).toBeLessThan(200_000);
    expect(absentFrom(record, contract)).toBeUndefined();
    expect(absentFrom(counted(record, contract, [part('0500')], -1), contract)).toEqual({ each: { store: ['0500'] } });
  });

  test('is late again after an unload or a rollback, however long ago it was', async () => {
    const lake = await watched(contractOf(STORES, "expect: { by: '09:00', days: [thu], files: 2 }"));
    const [first, second] = [await lake.store('a'), await lake.store('b')];
    lake.ctx.clock.advance(6 * DAY_MS);
    expect([await lake.alerts(), await lake.needs({ days: 1 })]).toEqual([[], []]);
    await unloadDelivery(lake.ctx, 'sales', first.id, OPERATOR);
    expect((await lake.status({ days: 1 })).attention).toMatchObject([{ date: TODAY, absent: { files: 1 } }]);
    await rollBack(lake.ctx, 'sales', { snapshot: second.snapshotId }, OPERATOR);
    expect(await lake.needs({ days: 1 })).toEqual([]);
    await rollBack(lake.ctx, 'sales', { before: first.snapshotId }, OPERATOR);
    expect(await lake.needs({ days: 1 })).toEqual([`missing ${TODAY}`]);
  });
});

test('wait ends once the date is complete and mirrored, and otherwise says what is absent', async () => {
  const lake = await watched(contractOf(STORES, each('a', 'b')));
  const wait = (timeoutMs: number, ctx = lake.ctx) => waitForDate(ctx, 'sales', TODAY, timeoutMs);
  await lake.store('a');
  const start = lake.ctx.clock.now();
  expect(await wait(60_000)).toMatchObject({ complete: false, absent: { each: { store: ['b'] } } });
  expect(lake.ctx.clock.now() - start).toBeCloseTo(60_000, -1);
  await lake.store('b');
  expect(await wait(0)).toMatchObject({ complete: false, mirrorsBehind: true });
  const clock = { now: () => lake.ctx.clock.now(), sleep: lake.sync };
  const complete = { complete: true, files: 2, rows: { loaded: 2, rejected: 0 } };
  expect(await wait(60_000, { ...lake.ctx, clock })).toMatchObject(complete);
  await lake.ctx.items.write({ kind: 'delete', table: 'ledger', key: dateKey('sales', TODAY) });
  expect(await wait(0), 'as release 1 left it').toMatchObject(complete);
  await expect(waitForDate(lake.ctx, 'sails', TODAY, 0)).rejects.toMatchObject({ code: 'unknown_table' });
});

test('a day with a waiting batch is not simply loaded, and an overdue batch is told of once', async () => {
  const lake = await watched(contractOf(`source: { ${DATED}, batch: { complete: _SUCCESS } }`));
  const folder = `sales/dt=${TODAY}/`;
  await lake.send({ 'am/part-0.csv': csv(1, 1), 'am/part-1.csv': csv(2, 1), 'am/_SUCCESS': '' }, folder);
  await lake.send({ 'pm/part-0.csv': csv(3, 1) }, folder);
  expect(await lake.day()).toMatchObject({ state: 'waiting', waiting: 1, files: 1, rows: 2 });
  expect([await lake.needs(), await lake.alerts(), (await verify(lake.ctx)).differences]).toEqual([[], [], []]);
  const command = `batch show ${(await showBatch(lake.ctx, `${folder}pm/`)).id.slice(0, 8)}`;
  const overdue = { kind: 'batch_overdue', command };
  expect((await lake.alerts(7 * HOUR)).filter(({ kind }) => kind !== 'stalled')).toMatchObject([overdue]);
  expect(await lake.alerts(HOUR)).toEqual([]);
  expect((await lake.status()).attention).toContainEqual(expect.objectContaining(overdue));
  expect((await verify(lake.ctx)).differences).toMatchObject([{ code: 'overdue_batch', object: `${folder}pm/` }]);
  await lake.send({ 'pm/_SUCCESS': '' }, folder);
  expect([await lake.day(), await lake.needs()]).toMatchObject([{ state: 'loaded', files: 2 }, []]);
});

describe('what needs a person', () => {
  const day = (offset: number) => new Date(Date.parse(TODAY) + offset * DAY_MS).toISOString().slice(0, 10);

  test('does not depend on the days on show, and a date that will never come can be dismissed', async () => {
    const lake = await watched(contractOf(STORES, DAILY));
    lake.ctx.clock.advance(9 * DAY_MS);
    for (let offset = 1; offset < 9; offset++) await lake.store('a', csv(1, 1), day(offset));
    for (const view of [{}, { days: 1 }, { to: '2026-01-01' }])
      expect(await lake.needs(view)).toEqual([`missing ${TODAY}`]);
    expect([await lake.alerts(), lake.metrics.LateFeeds, await lake.needs()]).toEqual([[], 1, [`missing ${TODAY}`]]);
    const dismiss = (date: string, note?: string) => dismissDates(lake.ctx, 'sales', { date }, { ...OPERATOR, note });
    await expect(dismiss(TODAY)).rejects.toMatchObject({ code: 'reason_needed' });
    await expect(dismiss(day(1), 'why')).rejects.toMatchObject({ code: 'nothing_to_dismiss' });
    await dismiss(TODAY, 'closed');
    expect([await lake.needs(), await lake.alerts(), lake.metrics.LateFeeds]).toEqual([[], [], 0]);
    expect(await lake.day()).toMatchObject({ state: 'dismissed', complete: false, dismissed: { note: 'closed' } });
    await unloadDelivery(lake.ctx, 'sales', (await lake.store('a')).id, OPERATOR);
    expect(await lake.needs()).toEqual([`missing ${TODAY}`]);
  });

  test('costs no more after years, once the alert function has looked', async () => {
    const lake = await watched(contractOf(STORES, DAILY));
    lake.ctx.clock.advance(700 * DAY_MS);
    await dismissDates(lake.ctx, 'sales', { date: day(1), to: day(350) }, { ...OPERATOR, note: 'closed' });
    await dismissDates(lake.ctx, 'sales', { date: day(351), to: day(699) }, { ...OPERATOR, note: 'closed' });
    expect((await lake.status()).attention.map(({ summary }) => summary)).toEqual([
      expect.stringContaining(TODAY),
      expect.stringContaining('Not every past date has been checked'),
    ]);
    await lake.alerts();
    await lake.alerts();
    let keys = 0;
    const counting = patched(
      lake.ctx,
      'items',
      'getMany',
      (real, table, wanted) => ((keys += wanted.length), real(table, wanted)),
    );
    expect((await readStatus(counting)).attention).toMatchObject([{ kind: 'missing', date: TODAY }]);
    expect(keys).toBeLessThan(30);
  });

  test('includes a file that is never committed, which is told of once and measured', async () => {
    const lake = await watched(contractOf(STORES));
    const upload = await lake.upload(`sales/dt=${TODAY}/store=a.csv`, csv(1, 1));
    await lake.stage(upload);
    expect([await lake.alerts(), await lake.needs(), lake.metrics.OldestFileAge]).toEqual([[], [], 60]);
    const stalled = { kind: 'stalled', command: `deliveries show ${upload.id.slice(0, 8)}` };
    expect(await lake.alerts(HOUR)).toMatchObject([stalled]);
    expect([await lake.alerts(HOUR), lake.metrics.OldestFileAge]).toEqual([[], 7260]);
    expect((await lake.status()).attention).toMatchObject([stalled]);
    await lake.settle();
    expect([await lake.alerts(), await lake.needs(), lake.metrics.OldestFileAge]).toEqual([[], [], 0]);
  });

  test('includes events that cannot be sent', async () => {
    const lake = await watched(contractOf(STORES));
    await lake.store('a');
    const events = { send: () => Promise.reject(new InfraError('eventbridge_failed', 'It is down.')) };
    await expect(syncMirrors({ ...lake.ctx, events }, 'sales', lake.deadline())).rejects.toThrow('It is down.');
    expect((await readStatus(lake.ctx)).attention).toMatchObject([
      { kind: 'events', summary: expect.stringContaining('It is down') },
    ]);
    expect((await lake.alerts(HOUR)).map(alertText)).toEqual([expect.stringContaining('It is down.')]);
    expect([await lake.alerts(HOUR), await lake.needs()]).toEqual([[], []]);
  });
});

test('a load with rejected rows shows both counts', async () => {
  const lake = await watched(contractOf(STORES, 'checks: { max_rejected_share: 0.5 }'));
  const delivery = await lake.store('a', `${csv(1, 1, 1)}x,1\n`);
  expect(await lake.day()).toMatchObject({ state: 'loaded', rows: 2, rejected: 1 });
  expect(formatDeliveries([delivery])).toMatch(/LOADED +REJECTED +NOTE\n.* loaded +2 +1 +rows rejected/);
});
