import { afterAll, beforeAll, expect, it } from 'vitest';
import { addressOf } from '../../shared/core/location.js';
import type { Context } from '../../shared/ledger/context.js';
import { listDeliveries } from '../../shared/ledger/delivery-lists.js';
import { applyContract } from '../../shared/operations/contracts/apply.js';
import { discardDeadLetters } from '../../shared/operations/deliveries/dead-letters.js';
import { awaitDeliveries } from '../../shared/operations/deliveries/drop.js';
import { resolveQuarantined, showDelivery } from '../../shared/operations/deliveries/quarantine.js';
import { reconcile } from '../../shared/operations/sweep/reconcile.js';
import { verify } from '../../shared/operations/verify/verify.js';
import { scanTable } from '../../shared/table/read/scan.js';
import { applyTable, csvOf, deliver, idsIn, WAIT } from '../e2e/harness.js';
import { OPERATOR } from '../support/memory/lake.js';
import { runFunctions, withFunctionsInTurn } from './peers/in-turn.js';
import { startMoto } from './peers/moto.js';

let moto;
let ctx: Context;

const upload = (key: string, ids: number[]) =>
  ctx.objects.put({ bucket: ctx.settings.buckets.raw, key }, Buffer.from(csvOf(ids)));

function applyCorrectable(dataset: string) {
  const columns = '[{ name: id, type: int }, { name: name, type: string }]';
  const text = `dataset: ${dataset}\ncolumns: ${columns}\nwrite: { resend: replace }\n`;
  return applyContract(ctx, { name: `${dataset}.yaml`, text });
}

async function statesByVersion(dataset: string) {
  return Object.fromEntries((await listDeliveries(ctx, { dataset })).map(({ versionId, state }) => [versionId, state]));
}

/** Takes the bucket's notifications off the queue, unprocessed. */
async function takeEvents() {
  const { ingest } = ctx.settings.queues;
  const messages = await ctx.queues.receive(ingest, { max: 10, visibilitySeconds: 60, waitSeconds: 0 });
  for (const { receipt } of messages) await ctx.queues.delete(ingest, receipt);
  return messages.map(({ body }) => body);
}

beforeAll(async () => {
  moto = await startMoto();
  ctx = withFunctionsInTurn(moto.context);
});
afterAll(() => moto?.dispose());

it("acknowledges the bucket's test event, and records nothing", async () => {
  const { ingest, deadLetter } = ctx.settings.queues;
  expect((await ctx.queues.depth(ingest)).visible).toBe(1);
  await runFunctions(moto.context);
  for (const queue of [ingest, deadLetter]) expect(await ctx.queues.depth(queue)).toEqual({ visible: 0, inFlight: 0 });
  expect(await listDeliveries(ctx, {})).toEqual([]);
});

it('loads a file, and calls the same bytes a duplicate under another key or as a new version', async () => {
  await applyTable(ctx, 'loads');
  const first = await deliver(ctx, 'loads/März +1 100%.csv', csvOf([1, 2, 3]));
  expect(first).toMatchObject({ state: 'loaded', versionId: expect.any(String), rows: { accepted: 3 } });
  for (const key of ['loads/again.csv', first.key]) {
    const again = await deliver(ctx, key, csvOf([1, 2, 3]));
    expect(again).toMatchObject({ state: 'duplicate', reason: { delivery: first.id } });
  }
  expect(await idsIn(ctx, 'loads')).toEqual([1, 2, 3]);
});

it('replaces a loaded version with its correction, and keeps the old snapshot', async () => {
  await applyCorrectable('fixed');
  const first = await deliver(ctx, 'fixed/a.csv', csvOf([1, 2]));
  const second = await deliver(ctx, 'fixed/a.csv', csvOf([2, 3, 4]));
  expect(await statesByVersion('fixed')).toEqual({ [first.versionId]: 'superseded', [second.versionId]: 'loaded' });
  expect(await idsIn(ctx, 'fixed')).toEqual([2, 3, 4]);
  const { snapshot } = await scanTable(ctx, 'fixed', { snapshot: first.snapshotId });
  expect(snapshot.summary['total-records']).toBe('2');
});

it.each(['in order', 'reversed'])('reads each of two waiting versions, with their events %s', async (order) => {
  const dataset = order.replace(' ', '_');
  await applyCorrectable(dataset);
  const [first, second] = [await upload(`${dataset}/a.csv`, [1]), await upload(`${dataset}/a.csv`, [2, 3])];
  const events = await takeEvents();
  for (const event of order === 'reversed' ? [...events.toReversed(), ...events] : [...events, ...events]) {
    await ctx.queues.send(ctx.settings.queues.ingest, [event]);
    await runFunctions(moto.context);
  }
  const deliveries = await listDeliveries(ctx, { dataset });
  expect(Object.fromEntries(deliveries.map(({ versionId, state, rows }) => [versionId, [state, rows?.read]]))).toEqual({
    [first.versionId]: ['superseded', 1],
    [second.versionId]: ['loaded', 2],
  });
  expect(await idsIn(ctx, dataset)).toEqual([2, 3]);
});

it('quarantines a bad version with a copy, and loads it on retry although its key was deleted', async () => {
  await applyTable(ctx, 'held');
  const content = csvOf([1, 3_000_000_000]);
  const { id } = await deliver(ctx, 'held/a.csv', content);
  const { delivery, report } = await showDelivery(ctx, id);
  expect(delivery.state).toBe('quarantined');
  expect(report.problems).toContainEqual(expect.objectContaining({ line: 3, column: 'id' }));
  expect(Buffer.from(await ctx.objects.get(addressOf(delivery.copy))).toString()).toBe(content);

  await ctx.objects.delete(ctx.settings.buckets.raw, ['held/a.csv']);
  await applyTable(ctx, 'held', 'long');
  await resolveQuarantined(ctx, 'retry', id, OPERATOR);
  expect(await awaitDeliveries(ctx, [id], WAIT)).toMatchObject([{ state: 'loaded' }]);
  expect(await idsIn(ctx, 'held')).toEqual([1, 3_000_000_000]);
});

it('finds every version whose event was lost, and loads the latest once', async () => {
  await applyCorrectable('lost');
  const [first, second] = [await upload('lost/a.csv', [1]), await upload('lost/a.csv', [2])];
  const events = await takeEvents();
  const { differences } = await verify(ctx, { dataset: 'lost' });
  expect(differences.map(({ code }) => code)).toEqual(['unaccounted_object', 'unaccounted_object']);

  const { lost } = await reconcile(ctx);
  expect(lost.map(({ versionId }) => versionId).sort()).toEqual([first.versionId, second.versionId].sort());
  await ctx.queues.send(ctx.settings.queues.ingest, events);
  await runFunctions(moto.context);
  expect(await statesByVersion('lost')).toEqual({ [first.versionId]: 'superseded', [second.versionId]: 'loaded' });
  expect(await idsIn(ctx, 'lost')).toEqual([2]);
});

it('loads a version once when its event names no version, and reconciliation finds it again', async () => {
  await applyTable(ctx, 'unnamed');
  await upload('unnamed/a.csv', [1]);
  const [event] = await takeEvents();
  await ctx.queues.send(ctx.settings.queues.ingest, [event.replace('"versionId"', '"removed"')]);
  await runFunctions(moto.context);
  expect(await idsIn(ctx, 'unnamed')).toEqual([1]);
  await reconcile(ctx);
  await runFunctions(moto.context);
  expect(Object.values(await statesByVersion('unnamed')).sort()).toEqual(['duplicate', 'loaded']);
  expect(await idsIn(ctx, 'unnamed')).toEqual([1]);
});

it('dead-letters a poison message', async () => {
  await ctx.queues.send(ctx.settings.queues.ingest, ['poison']);
  await runFunctions(moto.context);
  expect(await discardDeadLetters(ctx, 'all', OPERATOR)).toMatchObject([{ body: 'poison' }]);
});

it('verifies all of the above, until a data file goes missing', async () => {
  const deliveries = { loaded: 7, duplicate: 3, superseded: 4 };
  expect(await verify(ctx)).toMatchObject({ objects: 13, pending: 0, deliveries, differences: [] });
  const { bucket, key } = addressOf((await scanTable(ctx, 'loads')).files[0].location);
  await ctx.objects.delete(bucket, [key]);
  expect((await verify(ctx)).differences.map(({ code }) => code)).toContain('missing_file');
});
