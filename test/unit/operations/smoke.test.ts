// test/stack/smoke.test.ts refuses each permission in turn, through the real adapters.
import { expect, it } from 'vitest';
import { InfraError } from '../../../shared/core/errors.js';
import { NO_DEADLINE } from '../../../shared/ledger/context.js';
import { listDatasets } from '../../../shared/ledger/datasets.js';
import { listDeliveries } from '../../../shared/ledger/delivery-lists.js';
import { queryBodies } from '../../../shared/ledger/items.js';
import { NOTICES } from '../../../shared/ledger/notices.js';
import { syncMirrors } from '../../../shared/mirrors/sync.js';
import { runSmoke, SMOKE_STEPS } from '../../../shared/operations/smoke/smoke.js';
import { readStatus } from '../../../shared/operations/status/status.js';
import { verify } from '../../../shared/operations/verify/verify.js';
import { memoryLake, patched } from '../../support/memory/lake.js';

const COLUMNS = 'columns: [{ name: id, type: int }]';
const ORDERS = `dataset: orders\n${COLUMNS}`;

async function stack(contract = ORDERS, options = {}) {
  const lake = await memoryLake(contract, options);
  const { ctx } = lake;
  const functions = async (through = ctx) => {
    await lake.validate(through);
    await lake.commit(through);
    await syncMirrors(ctx, 'lakegate_smoke', NO_DEADLINE);
  };
  /** `meanwhile` runs whenever the command waits. */
  const smoke = (meanwhile = () => functions(), signal?: AbortSignal, through = ctx) => {
    const sleep = async () => (await meanwhile(), ctx.clock.advance(1000));
    const clock = { now: () => ctx.clock.now(), sleep };
    return runSmoke({ ...through, clock }, { actor: 'tester', timeoutMs: 10_000, signal });
  };
  async function expectClean() {
    await lake.settle();
    expect((await readStatus(ctx)).attention).toEqual([]);
    expect(await queryBodies(ctx, { hash: NOTICES })).toEqual([]);
    expect((await listDatasets(ctx)).filter(({ retired }) => retired).map(({ name }) => name)).toEqual([
      'lakegate_smoke',
    ]);
    expect((await verify(ctx)).differences).toEqual([]);
  }
  return { ...lake, functions, smoke, expectClean };
}

const failures = (results) =>
  results.filter(({ failure }) => failure).map(({ step, failure }) => ({ step, ...failure }));

it.each([true, false])('passes again and again, and leaves no alert (versioned: %s)', async (versioned) => {
  const { smoke, expectClean } = await stack(ORDERS, { versioned });
  for (let run = 0; run < 2; run++) {
    const results = await smoke();
    expect([results.map(({ step }) => step), failures(results)]).toEqual([Object.keys(SMOKE_STEPS), []]);
    await expectClean();
  }
});

it("leaves alone the operator's dead letters, quarantine, alerts and tables", async () => {
  const { ctx, smoke, deliver, rows } = await stack(`${ORDERS}\nsource: { match: '**/*.csv' }`);
  await deliver('orders/a.csv', 'id\n1\n');
  await deliver('orders/b.csv', 'id\nx\n');
  await ctx.queues.send('dead-letter', ['poison']);
  const theirs = async () => [
    structuredClone(ctx.queues.messages('dead-letter')),
    await listDeliveries(ctx, { dataset: 'orders' }),
    await queryBodies(ctx, { hash: NOTICES }),
    await rows(),
  ];
  const before = await theirs();
  expect(before.map(({ length }) => length)).toEqual([1, 2, 1, 1]);
  expect(failures(await smoke())).toEqual([]);
  expect(await theirs()).toEqual(before);
});

it.each([
  [`dataset: lakegate_smoke\n${COLUMNS}`, /a dataset of its own named lakegate_smoke/],
  [`${ORDERS}\nsource: { match: '**' }`, /orders would take .* Add "_lakegate_smoke\/\*\*" to its source.ignore/],
])('refuses to run beside %j', async (contract, message) => {
  const { ctx, smoke } = await stack(contract);
  const before = await listDatasets(ctx);
  await expect(smoke()).rejects.toThrow(message);
  expect([await listDatasets(ctx), (await ctx.objects.list('raw', '')).objects]).toEqual([before, []]);
});

it('runs beside a dataset that takes every other key, and refuses a second run meanwhile', async () => {
  const { smoke, functions, expectClean } = await stack(
    `${ORDERS}\nsource: { match: '**', ignore: ['_lakegate_smoke/**'] }`,
  );
  const rival = () => expect(smoke()).rejects.toThrow('Another smoke test is running');
  expect(failures(await smoke(() => rival().then(() => functions())))).toEqual([]);
  await expectClean();
});

it.each([true, false])(
  'names a validator that never runs, and ignores the late event (versioned: %s)',
  async (versioned) => {
    const { smoke, expectClean } = await stack(ORDERS, { versioned });
    const message = expect.stringContaining('No validator took the file in 10 s');
    expect(failures(await smoke(async () => {}))).toMatchObject([{ step: 'load', identity: 'validate', message }]);
    await expectClean();
  },
);

it('gives up on a lasting fault before its message becomes a dead letter', async () => {
  const { ctx, smoke, functions, expectClean } = await stack();
  const broken = patched(ctx, 'objects', 'copy', () => Promise.reject(new InfraError('s3_failed', 'Slow down')));
  expect(failures(await smoke(() => functions(broken)))).toEqual([
    { step: 'quarantine', identity: 'validate', message: 'Slow down', permissions: [] },
  ]);
  await expectClean();
});

it('fails when the table does not hold what was loaded', async () => {
  const { ctx, smoke } = await stack();
  const spoiling = patched(ctx, 'objects', 'upload', (upload, address, options) => {
    const sink = upload(address, options);
    return { ...sink, write: (bytes) => sink.write(Buffer.from(`${bytes}`.replace(',2\n', ',7\n'))) };
  });
  const message = 'The table holds the amounts [1, 7], and should hold [1, 2].';
  expect(failures(await smoke(undefined, undefined, spoiling))).toMatchObject([{ step: 'read', message }]);
});

it('retires the dataset when it is interrupted, and clears up after a run that was killed', async () => {
  const { ctx, smoke, functions, expectClean } = await stack();
  const controller = new AbortController();
  const interrupted = await smoke(async () => controller.abort(), controller.signal);
  expect(failures(interrupted)).toMatchObject([{ step: 'load', message: 'It was interrupted.' }]);
  await expectClean();

  const isHeld = async () => (await readStatus(ctx)).quarantined.count > 0;
  await new Promise((killed) => {
    void smoke(async () => (await functions(), (await isHeld()) && new Promise(() => killed(undefined))));
  });
  ctx.clock.advance(30_000);
  expect(failures(await smoke())).toEqual([]);
  await expectClean();
});
