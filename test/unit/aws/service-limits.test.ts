import { expect, it } from 'vitest';
import { moved, newDelivery } from '../../../shared/core/delivery.js';
import { deliveryWrite } from '../../../shared/ledger/deliveries.js';
import { transact } from '../../../shared/ledger/items.js';
import { backoffSeconds } from '../../../shared/ledger/messages.js';
import { listDeadLetters } from '../../../shared/operations/deliveries/dead-letters.js';
import { memoryContext } from '../../support/memory/context.js';
import { memoryLake, patched } from '../../support/memory/lake.js';

it.each(['x', '😀', '\x01'])('fits a full transaction of the wordiest deliveries, written in %j', async (char) => {
  const ctx = memoryContext();
  const text = char.repeat(5000);
  const key = char.repeat(1024 / Buffer.byteLength(char));
  let delivery = newDelivery({ bucket: 'b'.repeat(63), key, etag: 'e', size: 1, eventTime: 0 }, 0);
  for (let at = 1; at <= 60; at++) {
    const move = { state: 'quarantined', reason: { code: 'code', message: text }, actor: text, note: text } as const;
    delivery = moved({ ...delivery, lastError: text.slice(0, 1000) }, move, at);
  }
  const writes = Array.from({ length: 100 }, (_, index) => deliveryWrite({ ...delivery, id: `id${index}` }));
  expect(await transact(ctx, writes)).toBe('written');
  expect([delivery.timeline[0].at, delivery.timeline.at(-1).at]).toEqual([0, 60]);
  expect(delivery.reason.message.startsWith(char.repeat(500))).toBe(true);
});

it('loads a file with the longest key into the dataset with the longest name', async () => {
  const dataset = 'd'.repeat(128);
  const lake = await memoryLake(`{ dataset: ${dataset}, columns: [{ name: a, type: int }] }`);
  const key = (end: string) => `${dataset}/${'é'.repeat(445)}${end}`;
  expect(Buffer.byteLength(key('1.csv'))).toBe(1024);
  expect((await lake.deliver(key('1.csv'), 'a\n1\n')).state).toBe('loaded');
  const held = await lake.deliver(key('2.csv'), 'a\nx\n');
  expect(held.state).toBe('quarantined');
  expect(Buffer.byteLength(held.copy)).toBeLessThan(1024);
});

it('never backs off for longer than SQS hides a message', () => {
  const ctx = memoryContext();
  ctx.settings.retry.baseSeconds = 3600;
  const seconds = [1, 2, 6].map((receiveCount) => backoffSeconds(ctx, { receiveCount }));
  expect(seconds).toEqual([3600, 7200, 11 * 3600]);
});

it('finds a dead letter that the count and the short polls miss', async () => {
  const ctx = memoryContext();
  await ctx.queues.send(ctx.settings.queues.deadLetter, ['not an event']);
  const lagging = patched(ctx, 'queues', 'depth', async () => ({ visible: 0, inFlight: 0 }));
  const sampling = patched(lagging, 'queues', 'receive', async (real, queue, options) =>
    options.waitSeconds === 0 ? [] : real(queue, options),
  );
  expect(await listDeadLetters(sampling)).toMatchObject([{ body: 'not an event' }]);
});
