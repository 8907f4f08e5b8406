import { expect, onTestFinished, test } from 'vitest';
import { stackOver } from '../../../apps/library/operations.js';
import { parseContract } from '../../../apps/library/contract.js';
import { createFauxqs } from '../../../apps/local/emulators/fauxqs.js';
import { keepLatest } from '../../../apps/local/emulators/sqs.js';
import { startTestStack } from '../../support/stack.js';

test('a program waits for a date, and the events queue has what EventBridge would deliver', async () => {
  const { context, info, dispose } = await startTestStack();
  onTestFinished(dispose);
  const stack = stackOver(context);
  const source = "source: { business_date: '{yyyy}-{MM}-{dd}', fields: '_{store}.csv' }";
  const rest = "columns: [{ name: id, type: int }]\nexpect: { by: '06:00', each: { store: [a, b] } }";
  await stack.applyContract(parseContract(`dataset: sales\n${source}\n${rest}`));
  const drop = (store) =>
    stack.drop({ name: `2026-10-07_${store}.csv`, bytes: Buffer.from('id\n1\n') }, { dataset: 'sales' });
  const wait = (timeoutSeconds) => stack.wait('sales', { date: '2026-10-07', timeoutSeconds });
  await drop('a');
  expect(await wait(0)).toMatchObject({ complete: false, absent: { each: { store: ['b'] } } });
  expect((await Promise.all([wait(50), drop('b')]))[0]).toMatchObject({ complete: true, files: 2 });

  const events = [];
  while (events.length < 3) {
    const messages = await context.queues.receive(info.queues.events, {
      max: 10,
      visibilitySeconds: 60,
      waitSeconds: 1,
    });
    events.push(...messages.map(({ body }) => JSON.parse(body)));
  }
  expect(events.sort((a, b) => a['detail-type'].localeCompare(b['detail-type']))).toMatchObject(
    ['Date Complete', 'Delivery Loaded', 'Delivery Loaded'].map((type) => ({
      source: 'lakegate',
      'detail-type': type,
      detail: { stage: 'local', dataset: 'sales', business_date: '2026-10-07' },
    })),
  );
}, 60_000);

test('a bounded queue drops its oldest messages, and their files', async () => {
  const { sqsStore, createMessage } = await createFauxqs('us-east-1');
  onTestFinished(() => sqsStore.shutdown());
  const queue = sqsStore.createQueue('events', 'http://127.0.0.1/0/events', 'arn', {});
  const deleted = [];
  queue.persistence = { insertMessage() {}, deleteMessage: (id) => deleted.push(id) };
  keepLatest(queue, 3);
  const messages = ['1', '2', '3', '4'].map((body) => createMessage(body));
  for (const message of messages) queue.enqueue(message);
  expect([queue.messages.map(({ body }) => body), deleted]).toEqual([['2', '3', '4'], [messages[0].messageId]]);
});
