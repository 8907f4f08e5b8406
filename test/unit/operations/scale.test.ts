import { beforeAll, expect, test } from 'vitest';
import { DELIVERY_STATES, newDelivery } from '../../../shared/core/delivery.js';
import { encodeArrival } from '../../../shared/core/events.js';
import { TABLE_SCHEMAS, type Item, type Query } from '../../../shared/core/ports/items.js';
import type { Context } from '../../../shared/ledger/context.js';
import { deliveryWrite } from '../../../shared/ledger/deliveries.js';
import { listDeliveries, pageDeliveries, type DeliveryFilter } from '../../../shared/ledger/delivery-lists.js';
import { replayDeadLetters, surveyDeadLetters } from '../../../shared/operations/deliveries/dead-letters.js';
import { readStatus } from '../../../shared/operations/status/status.js';
import { memoryLake, OPERATOR, patched } from '../../support/memory/lake.js';
import { stock } from '../pipeline/stock.js';

const COUNT = 100_000;
const DAYS = 10;

/** Index partitions, newest first. The memory store would look at every item for each query. */
const partitions = new Map<string, Item[]>();
let ctx: Context;
let cost = { requests: 0, items: 0 };

function queryIndex({ index, hash, range, limit = Infinity, cursor }: Query) {
  const { range: key } = TABLE_SCHEMAS.ledger.indexes[index!];
  const { from = '', to = '~' } = (range ?? {}) as { from: string; to: string };
  const items: Item[] = [];
  for (const item of partitions.get(`${index} ${hash}`) ?? []) {
    if (item[key] > to || (cursor && item[key] >= cursor[key])) continue;
    if (item[key] < from || items.push(item) === limit) break;
  }
  return { items, cursor: items.length === limit ? { [key]: String(items.at(-1)![key]) } : undefined };
}

beforeAll(async () => {
  const lake = await memoryLake(stock('expect: { by: "09:00" }', { dated: true }));
  for (let at = 0; at < COUNT; at++) {
    const eventTime = lake.ctx.clock.now() - Math.floor((at / COUNT) * DAYS * 86_400_000);
    const delivery = {
      ...newDelivery({ bucket: 'raw', key: `stock/${at}.csv`, etag: 'e', size: 1, eventTime }, eventTime),
      state: (['quarantined', 'failed'] as const)[at % 10] ?? 'loaded',
      dataset: 'stock',
      businessDate: new Date(eventTime).toISOString().slice(0, 10),
      rules: [at === 2500 ? 'rare' : 'min'],
    };
    const { item } = deliveryWrite(delivery) as { item: Item };
    for (const name of [`by-state ${item.state}`, 'by-dataset stock']) {
      (partitions.get(name) ?? partitions.set(name, []).get(name)!).push(item);
    }
    if (item.state === 'failed' && at < 1000) await lake.ctx.items.write({ kind: 'put', table: 'ledger', item });
  }
  const counted = async <T>(answer: T | Promise<T>, size: (answer: T) => number) => {
    cost.requests++;
    const items = size(await answer);
    cost.items += items;
    return answer;
  };
  const { items } = lake.ctx;
  ctx = {
    ...lake.ctx,
    items: {
      get: (table, key) => counted(items.get(table, key), () => 1),
      getMany: (table, keys) => counted(items.getMany(table, keys), () => keys.length),
      query: (query) => counted(query.index ? queryIndex(query) : items.query(query), (page) => page.items.length),
      write: () => Promise.reject(new Error('A read wrote')),
      transact: () => Promise.reject(new Error('A read wrote')),
    },
  };
}, 60_000);

async function measured<T>(read: () => Promise<T>) {
  cost = { requests: 0, items: 0 };
  return { result: await read(), ...cost };
}

test('status reads a fixed amount for each day, and says that its counts are lower bounds', async () => {
  const { result, requests, items } = await measured(() => readStatus(ctx));
  expect(requests).toBeLessThanOrEqual(25);
  expect(items).toBeLessThanOrEqual(1824);
  expect(result.quarantined).toEqual({ count: 200, more: true });
  expect(result.datasets[0].days.map(({ delivered, partial }) => delivered && partial)).toEqual(Array(7).fill(true));
});

test.each<[DeliveryFilter, number, number, number]>([
  [{}, 50, DELIVERY_STATES.length, 153],
  [{ dataset: 'stock' }, 50, 1, 51],
  [{ states: ['quarantined'] }, 50, 1, 51],
  [{ businessDate: '2026-10-01' }, 50, 2, 52],
  [{ states: ['quarantined'], dataset: 'stock', businessDate: '2026-10-01' }, 50, 4, 651],
  [{ states: ['quarantined'], dataset: 'other' }, 0, 6, 1051],
  [{ rule: 'none' }, 0, 6 * DELIVERY_STATES.length, 3153],
  [{ search: '/99999.' }, 0, 6 * DELIVERY_STATES.length, 3153],
  [{ dataset: 'stock', order: 'arrival' }, 50, 1 + DELIVERY_STATES.length, 353],
])('a page of %j is bounded', async (filter, found, maxRequests, maxItems) => {
  const { result, requests, items } = await measured(() => pageDeliveries(ctx, filter));
  expect(result.deliveries).toHaveLength(found);
  expect(result.cursor).toBeDefined();
  expect(requests).toBeLessThanOrEqual(maxRequests);
  expect(items).toBeLessThanOrEqual(maxItems);
});

test('pages join up with no gap or repeat, and go on past an empty one', async () => {
  const keys = (await listDeliveries(ctx, { limit: 450 })).map(({ key }) => key).reverse();
  expect(keys).toEqual(Array.from({ length: 450 }, (_, at) => `stock/${at}.csv`));
  expect((await pageDeliveries(ctx, { dataset: 'stock', rule: 'rare' })).deliveries).toEqual([]);
  expect(await listDeliveries(ctx, { dataset: 'stock', rule: 'rare', limit: 1 })).toMatchObject([
    { key: 'stock/2500.csv' },
  ]);
  await expect(pageDeliveries(ctx, {}, 'nonsense')).rejects.toMatchObject({ code: 'bad_cursor' });
});

test('a list of dead letters is bounded, in the ledger and in the queue, and hides none', async () => {
  const fromLedger = await measured(() => surveyDeadLetters(ctx, 50));
  expect(fromLedger).toMatchObject({ requests: 2, items: 103, result: { more: true, letters: { length: 50 } } });
  const queue = ctx.settings.queues.deadLetter;
  await ctx.queues.send(queue, Array(500).fill('junk'));
  let receives = 0;
  const counting = patched(ctx, 'queues', 'receive', (real, ...args) => (receives++, real(...args)));
  expect(await surveyDeadLetters(counting, 50)).toMatchObject({ more: true, letters: { length: 50 } });
  expect(receives).toBe(0);
  // SQS's count can lag behind the queue.
  const lagging = patched(counting, 'queues', 'depth', () => Promise.resolve({ visible: 0, inFlight: 0 }));
  expect((await surveyDeadLetters(lagging, 50)).letters).toEqual(fromLedger.result.letters);
  expect([receives, await ctx.queues.depth(queue)]).toEqual([6, { visible: 500, inFlight: 0 }]);
});

test('a slow replay keeps its messages from another reader until it has deleted them', async () => {
  const { ctx } = await memoryLake(stock());
  const { deadLetter, ingest } = ctx.settings.queues;
  const event = encodeArrival({ bucket: 'raw', key: 'stock/a.csv', etag: 'e', size: 1, eventTime: 0 });
  await ctx.queues.send(deadLetter, Array(150).fill(event));
  const start = ctx.clock.now();
  const onProgress = () => void ctx.queues.receive(deadLetter, { max: 10, visibilitySeconds: 1000 });
  await replayDeadLetters(ctx, 'all', { ...OPERATOR, ratePerSecond: 1, onProgress });
  expect(ctx.clock.now() - start).toBe(150_000);
  expect([deadLetter, ingest].map((queue) => ctx.queues.messages(queue).length)).toEqual([0, 150]);
});
