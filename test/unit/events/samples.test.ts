import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { sweepHandler } from '../../../functions/sweep.js';
import { validateHandler } from '../../../functions/validate.js';
import { decodeEvent } from '../../../shared/core/events.js';
import { listDeliveries } from '../../../shared/ledger/delivery-lists.js';
import { applyContract } from '../../../shared/operations/contracts/apply.js';
import { memoryContext } from '../../support/memory/context.js';

const BUCKETS = { raw: 'lakegate-raw', quarantine: 'quarantine', lake: 'lake' };
const CONTRACT = 'dataset: people\ncolumns: [{ name: id, type: int }, { name: name, type: string }]';
const CONTENT = 'id,name\n1,Ada\n2,Grace\n';
const invocation = { getRemainingTimeInMillis: () => 60_000 };

/** The deliveries that each sample gives. */
const SAMPLES = {
  'eventbridge-created.json': [{ key: 'people/a+b.csv', state: 'staged' }],
  'eventbridge-deleted.json': [],
  'eventbridge-encoded-key.json': [{ key: 'people/day=1 final.csv', state: 'staged' }],
  's3-delete.json': [],
  's3-encoded-key.json': [{ key: 'people/Müller & Co +1.csv', state: 'staged' }],
  's3-folder-marker.json': [{ key: 'people/archive/', state: 'ignored' }],
  's3-put.json': [{ key: 'people/plain.csv', state: 'staged' }],
  's3-test-event.json': [],
  'sns-notification.json': [{ key: 'people/via sns.csv', state: 'staged' }],
  'sqs-batch.json': [{ key: 'people/batched.csv', state: 'staged' }],
};

const sample = (name: string) => readFileSync(`events/${name}`, 'utf8');
const [record] = JSON.parse(sample('sqs-batch.json')).Records;

async function stackHolding(objects: { key: string }[]) {
  const ctx = memoryContext({ versioned: false, settings: { buckets: BUCKETS } });
  await applyContract(ctx, { name: 'people.yaml', text: CONTRACT });
  for (const { key } of objects) {
    await ctx.objects.put({ bucket: BUCKETS.raw, key }, Buffer.from(key.endsWith('/') ? '' : CONTENT));
  }
  return ctx;
}

it('replays every sample', () => {
  expect([...Object.keys(SAMPLES), 'schedule.json'].sort()).toEqual(readdirSync('events').sort());
});

it.each(Object.entries(SAMPLES))('%s', async (name, deliveries) => {
  const ctx = await stackHolding(deliveries);
  const Records = [name.startsWith('sqs-') ? record : { ...record, body: sample(name) }];
  expect(await validateHandler(() => ctx)({ Records }, invocation)).toEqual({ batchItemFailures: [] });
  expect(await listDeliveries(ctx)).toMatchObject(deliveries);
});

it('schedule.json', async () => {
  const ctx = await stackHolding([{ key: 'people/lost.csv' }]);
  const queued = () => ctx.queues.messages(ctx.settings.queues.ingest);
  queued().pop();
  ctx.clock.advance(3_600_000);
  await sweepHandler(() => ctx)(JSON.parse(sample('schedule.json')), invocation);
  expect(queued().flatMap(({ body }) => decodeEvent(body))).toMatchObject([{ key: 'people/lost.csv' }]);
});

it('fails only the undecodable message of a batch', async () => {
  const ctx = await stackHolding(SAMPLES['sqs-batch.json']);
  const Records = [{ ...record, messageId: 'poison', body: '<xml/>' }, record];
  const { batchItemFailures } = await validateHandler(() => ctx)({ Records }, invocation);
  expect(batchItemFailures).toEqual([{ itemIdentifier: 'poison' }]);
  expect(await listDeliveries(ctx)).toMatchObject(SAMPLES['sqs-batch.json']);
});
