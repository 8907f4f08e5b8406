import { expect, it } from 'vitest';
import { encodeArrival } from '../../../shared/core/events.js';
import { resolveQuarantined, showDelivery } from '../../../shared/operations/deliveries/quarantine.js';
import { memoryLake, OPERATOR } from '../../support/memory/lake.js';
import { csv, stock } from './stock.js';

const DATED = stock('', { dated: true });
const [BAD, GOOD] = [csv('K1,x'), csv('K1,1')];

it('names a correction that loaded under another name, on the file and before a retry or a release', async () => {
  const lake = await memoryLake(DATED);
  await lake.deliver('stock/2026-10-07-early.csv', csv('K0,1'));
  const bad = await lake.deliver('stock/2026-10-07-north.csv', BAD);
  await lake.deliver('stock/2026-10-08-north.csv', csv('K2,1'));
  expect((await showDelivery(lake.ctx, bad.id)).correction).toBeUndefined();
  const { id, key } = await lake.deliver('stock/2026-10-07-north_v2.csv', GOOD);
  await lake.deliver('stock/2026-10-07-south.csv', csv('K3,1'));
  const correction = { id, key, warning: expect.stringContaining('twice') };
  expect(await showDelivery(lake.ctx, bad.id)).toMatchObject({ delivery: { state: 'quarantined' }, correction });
  for (const action of ['retry', 'release'] as const) {
    expect(await resolveQuarantined(lake.ctx, action, bad.id, { ...OPERATOR, dryRun: true })).toMatchObject({
      correction,
    });
  }
});

it('goes by the name where there is no business date', async () => {
  const lake = await memoryLake(stock());
  const bad = await lake.deliver('stock/north.csv', BAD);
  await lake.deliver('stock/south.csv', csv('K3,1'));
  expect((await showDelivery(lake.ctx, bad.id)).correction).toBeUndefined();
  const { id } = await lake.deliver('stock/north-fixed.csv', GOOD);
  expect((await showDelivery(lake.ctx, bad.id)).correction?.id).toBe(id);
});

it.each([
  ['in order', [0, 1]],
  ['in reverse', [1, 0]],
])('closes a file once its key has been corrected, %s, and still lets it be discarded', async (_, order) => {
  const lake = await memoryLake(DATED);
  const uploads = [await lake.upload('stock/2026-10-07.csv', BAD), await lake.upload('stock/2026-10-07.csv', GOOD)];
  await lake.process(...order.map((at) => uploads[at]));
  const reason = { code: 'corrected', delivery: uploads[1].id };
  expect(await lake.delivery(uploads[0])).toMatchObject({ state: 'superseded', reason });
  const discarded = await resolveQuarantined(lake.ctx, 'discard', uploads[0].id, OPERATOR);
  expect(discarded).toMatchObject({ changed: true, delivery: { state: 'discarded' } });
});

it.each([
  ['the bad file is the later one', DATED, [GOOD, BAD]],
  ['the vendor reuses the name for new rows', stock('write: { resend: append }'), [BAD, GOOD]],
  ['each file of that name has other changes', stock('write: { mode: upsert, key: [sku] }'), [BAD, GOOD]],
])('leaves it in the quarantine when %s', async (_, contract, files) => {
  const lake = await memoryLake(contract);
  const deliveries = [];
  for (const file of files) deliveries.push(await lake.deliver('stock/2026-10-07.csv', file));
  expect((await lake.states(...deliveries)).sort()).toEqual(['loaded', 'quarantined']);
});

it.each([
  [
    [BAD, GOOD],
    ['superseded', 'loaded'],
  ],
  [
    [GOOD, BAD],
    ['loaded', 'quarantined'],
  ],
])('goes by what the key holds within one second, and not by the events', async (files, states) => {
  const lake = await memoryLake(DATED);
  const first = await lake.upload('stock/2026-10-07.csv', files[0], { afterMs: 100 });
  const second = await lake.upload('stock/2026-10-07.csv', files[1], { afterMs: 100 });
  await lake.process(first, { body: encodeArrival({ ...second.arrival, eventTime: first.arrival.eventTime - 100 }) });
  expect(await lake.states(first, second)).toEqual(states);
});
