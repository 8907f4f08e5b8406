import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { offlineRunner } from '../../apps/local/offline-runner.js';
import { PORT_OFFSETS } from '../../apps/local/resources.js';
import { inProcessRunner } from '../../apps/local/runner.js';
import { connectionOf, secretsPath } from '../../apps/local/stack-file.js';
import type { Context } from '../../shared/ledger/context.js';
import { listDeliveries } from '../../shared/ledger/delivery-lists.js';
import { applyContract } from '../../shared/operations/contracts/apply.js';
import {
  discardDeadLetters,
  listDeadLetters,
  replayDeadLetters,
} from '../../shared/operations/deliveries/dead-letters.js';
import { awaitDeliveries } from '../../shared/operations/deliveries/drop.js';
import { resolveQuarantined, showDelivery } from '../../shared/operations/deliveries/quarantine.js';
import { createContext } from '../../shared/runtime/context.js';
import { folderSecrets } from '../../shared/runtime/secrets.js';
import { startFaultyS3 } from '../support/faulty-s3.js';
import { startTestStack, type TestStack } from '../support/stack.js';
import { applyTable, csvOf, deliver, idsIn, quiet, range, stageAnHourAgo, WAIT } from '../e2e/harness.js';

const OPERATOR = { actor: 'test' };

const MODES = [
  {
    name: 'in process',
    start: async ({ info, dir }) =>
      inProcessRunner({ ...createContext(connectionOf(info)), secrets: folderSecrets(secretsPath(dir)) }),
  },
  { name: 'under serverless-offline', start: offlineRunner(process.cwd()), hasInvokeApi: true },
];

describe.each(MODES)('$name', (mode) => {
  let stack: TestStack;
  let ctx: Context;
  let s3: Awaited<ReturnType<typeof startFaultyS3>>;
  let repeatEvents = false;

  /** The functions reach S3 through a proxy that can break downloads, and can be given each event twice at once. */
  async function startRunner({ info, ...place }) {
    s3 ??= await startFaultyS3(info.endpoints.s3);
    const runner = await mode.start({ ...place, info: { ...info, endpoints: { ...info.endpoints, s3: s3.endpoint } } });
    const invoke = async (name, event) => {
      const copies = repeatEvents && name === 'validate' ? [event, event] : [event];
      return (await Promise.all(copies.map((copy) => runner.invoke(name, copy))))[0];
    };
    return { ...runner, invoke };
  }

  async function start(place = {}) {
    stack = await startTestStack({
      ...place,
      startRunner,
      retryBaseSeconds: 0,
      concurrency: { validate: 2, commit: 3 },
    });
    ctx = stack.context;
  }

  beforeAll(() => start());
  afterAll(async () => {
    await stack?.dispose();
    await s3?.stop();
  });

  it('loads plain and gzipped files, and calls the same bytes again a duplicate', async () => {
    await applyTable(ctx, 'loads');
    const first = await deliver(ctx, 'loads/März +1.csv', csvOf([1, 2, 3]));
    expect(first).toMatchObject({ state: 'loaded', rows: { read: 3, accepted: 3, rejected: 0 } });
    expect(await deliver(ctx, 'loads/b.csv.gz', gzipSync(csvOf([4])))).toMatchObject({ state: 'loaded' });
    const again = await deliver(ctx, 'loads/again.csv', csvOf([1, 2, 3]));
    expect(again).toMatchObject({ state: 'duplicate', reason: { delivery: first.id } });
    expect(await idsIn(ctx, 'loads')).toEqual([1, 2, 3, 4]);
  });

  it('decrypts a file with a key from the data folder', async () => {
    const text =
      'dataset: pgp\nsource: { decrypt: { pgp_key: ours } }\ncolumns: [{ name: sku, type: string }, { name: qty, type: int }]';
    await applyContract(ctx, { name: 'pgp.yaml', text });
    await ctx.secrets.set('ours', readFileSync('test/fixtures/pgp/lake.key', 'utf8'));
    const delivery = await deliver(ctx, 'pgp/a.pgp', readFileSync('test/fixtures/pgp/zlib.pgp'));
    expect(delivery).toMatchObject({ state: 'loaded', rows: { accepted: 2 } });
  });

  it('quarantines a bad file, and loads it on retry once the contract is fixed', async () => {
    await applyTable(ctx, 'fixes');
    const held = await deliver(ctx, 'fixes/a.csv', csvOf([1, 3_000_000_000]));
    expect(held.state).toBe('quarantined');
    const { report } = await showDelivery(ctx, held.id);
    expect(report.problems).toContainEqual(expect.objectContaining({ line: 3, column: 'id', value: '3000000000' }));
    expect(await idsIn(ctx, 'fixes')).toEqual([]);

    await applyTable(ctx, 'fixes', 'long');
    await resolveQuarantined(ctx, 'retry', held.id, OPERATOR);
    expect(await awaitDeliveries(ctx, [held.id], WAIT)).toMatchObject([{ state: 'loaded' }]);
    expect(await idsIn(ctx, 'fixes')).toEqual([1, 3_000_000_000]);
  });

  it('dead-letters a broken download and a poison message, and loads the file once on replay', async () => {
    await applyTable(ctx, 'faults');
    s3.broken.add(`/${ctx.settings.buckets.raw}/faults/broken.csv`);
    await ctx.queues.send(ctx.settings.queues.ingest, ['poison']);
    const [broken, spared] = await Promise.all([
      deliver(ctx, 'faults/broken.csv', csvOf(range(1, 500))),
      deliver(ctx, 'faults/spared.csv', csvOf([0])),
    ]);
    expect([broken.state, spared.state]).toEqual(['failed', 'loaded']);
    await quiet(ctx);
    const letters = await listDeadLetters(ctx);
    expect(letters.map(({ inQueue }) => inQueue)).toEqual([true, true]);
    expect(await idsIn(ctx, 'faults')).toEqual([0]);

    s3.broken.clear();
    const [letter] = await replayDeadLetters(ctx, [broken.id], OPERATOR);
    await ctx.queues.send(ctx.settings.queues.ingest, [letter.body]);
    await quiet(ctx);
    expect(await idsIn(ctx, 'faults')).toEqual(range(0, 501));
    expect(await discardDeadLetters(ctx, 'all', OPERATOR)).toMatchObject([{ body: 'poison' }]);
  });

  it('gives each row once from 20 files at once, with repeated events and racing committers', async () => {
    await applyTable(ctx, 'burst');
    repeatEvents = true;
    await Promise.all(range(0, 20).map((n) => deliver(ctx, `burst/${n}.csv`, csvOf(range(n * 50, 50)))));
    await quiet(ctx);
    repeatEvents = false;
    expect(await idsIn(ctx, 'burst')).toEqual(range(0, 1000));
    const deliveries = await listDeliveries(ctx, { dataset: 'burst' });
    expect(deliveries.map(({ state }) => state)).toEqual(Array(20).fill('loaded'));
    expect(await listDeadLetters(ctx)).toEqual([]);
  });

  it('serves the REST catalog, but not to a foreign Origin', async () => {
    await applyTable(ctx, 'listed');
    const url = `${stack.info.endpoints.catalog}/v1/namespaces/lake/tables/listed`;
    const { metadata } = await (await fetch(`${url}?snapshots=refs`)).json();
    expect(metadata.location).toBe(`s3://${ctx.settings.buckets.lake}/listed`);
    const requests = [{ method: 'HEAD' }, { method: 'DELETE' }, { headers: { origin: 'http://example.test' } }];
    expect(await Promise.all(requests.map(async (init) => (await fetch(url, init)).status))).toEqual([204, 403, 403]);
  });

  it.runIf(mode.hasInvokeApi)('refuses a foreign Origin on the invoke API', async () => {
    const url = `http://127.0.0.1:${stack.port + PORT_OFFSETS.lambda}/2015-03-31/functions/lakegate-local-commit/invocations`;
    const invoke = (headers) => fetch(url, { method: 'POST', headers, body: '{"Records":[]}' });
    expect((await invoke({ origin: 'http://example.test' })).status).toBe(403);
    expect(await (await invoke({})).json()).toEqual({ batchItemFailures: [] });
  });

  it('keeps tables, the ledger and waiting events across a restart, and sweeps up a lost wake-up', async () => {
    const place = { dir: stack.dir, port: stack.port };
    await applyTable(ctx, 'kept');
    await deliver(ctx, 'kept/before.csv', csvOf([1]));
    await quiet(ctx);
    await stack.stop();
    const idle = await startTestStack({ ...place, pollers: false });
    const stranded = await stageAnHourAgo(idle.context, 'kept/stranded.csv', csvOf([3]));
    await idle.context.objects.put({ bucket: idle.info.buckets.raw, key: 'kept/waiting.csv' }, Buffer.from(csvOf([2])));
    await idle.stop();

    await start({ ...place, scheduleSeconds: { sweep: 1 } });
    expect(await awaitDeliveries(ctx, [stranded.id], WAIT)).toMatchObject([{ state: 'loaded' }]);
    expect(await deliver(ctx, 'kept/after.csv', csvOf([1]))).toMatchObject({ state: 'duplicate' });
    await quiet(ctx);
    expect(await idsIn(ctx, 'kept')).toEqual([1, 2, 3]);
  });
});
