// Feeds as vendors send them, on the local stack. Each also checks every total that a reader could have seen.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { applyContract } from '../../shared/operations/contracts/apply.js';
import { awaitDrops, dropFile } from '../../shared/operations/deliveries/drop.js';
import { readStatus } from '../../shared/operations/status/status.js';
import { verify } from '../../shared/operations/verify/verify.js';
import { loadTable } from '../../shared/table/catalog.js';
import { chunksOf } from '../support/bytes.js';
import { tableRows } from '../support/memory/lake.js';
import { startTestStack, type TestStack } from '../support/stack.js';
import { WAIT } from './harness.js';

let stack: TestStack;
beforeAll(async () => void (stack = await startTestStack()));
afterAll(async () => {
  const { differences } = await verify(stack.context);
  await stack.dispose();
  expect(differences).toEqual([]);
});

const DATED = "business_date: '{yyyy}-{MM}-{dd}'";
const SPARK = `source: { ${DATED}, batch: { complete: _SUCCESS, settle: 0s } }`;
const STORES = `source: { ${DATED}, fields: 'store_{store}.' }`;
const DAY = 'dt=2026-10-07/';
const amounts = (...values: number[]) => `amount\n${values.join('\n')}\n`;
const sparkRun = (job: string, ...values: number[]) => ({
  ...Object.fromEntries(values.map((value, n) => [`${DAY}part-0000${n}-${job}-c000.csv`, amounts(value)])),
  [`${DAY}_SUCCESS`]: '',
});

async function dataset(name: string, settings: string, columns = '') {
  const ctx = stack.context;
  const text = `dataset: ${name}\n${settings}\ncolumns: [${columns}{ name: amount, type: int }]`;
  await applyContract(ctx, { name, text });
  return {
    /** One at a time, each with its verdict before the next, which is the worst case for a partial total. */
    async send(files: Record<string, string>) {
      const states = [];
      for (const [key, body] of Object.entries(files)) {
        const [{ state }] = await awaitDrops(ctx, [await dropFile(ctx, `${name}/${key}`, chunksOf(body))], WAIT);
        states.push(state);
      }
      return states;
    },
    remove: (files: object) =>
      ctx.objects.delete(
        ctx.settings.buckets.raw,
        Object.keys(files).map((key) => `${name}/${key}`),
      ),
    rows: () => tableRows(ctx, name),
    async totals() {
      const { snapshots } = (await loadTable(ctx, name)).metadata;
      const versions = snapshots.map((each) =>
        tableRows(ctx, name, { snapshot: each['snapshot-id'], columns: ['amount'] }),
      );
      return (await Promise.all(versions)).map((rows) => rows.reduce((sum, row) => sum + Number(row), 0));
    },
  };
}

test.concurrent.each(['replace_date', 'replace_table'])(
  'three Spark parts and _SUCCESS in %s give 600',
  async (mode) => {
    const sales = await dataset(mode, `${SPARK}\nwrite: { mode: ${mode} }`);
    expect(await sales.send(sparkRun('a', 100, 200, 300))).toEqual(['waiting', 'waiting', 'waiting', 'ignored']);
    expect(await sales.totals()).toEqual([600]);
  },
);

test.concurrent('that job run again, in append, gives 660', async () => {
  const sales = await dataset('again', SPARK);
  await sales.send(sparkRun('a', 100, 200, 300));
  await sales.remove(sparkRun('a', 100, 200, 300));
  await sales.send(sparkRun('b', 110, 220, 330));
  expect(await sales.totals()).toEqual([600, 660]);
});

test.concurrent('a cost report restated from three parts to two gives 270', async () => {
  const costs = await dataset(
    'costs',
    "source: { batch: { manifest: '*Manifest.json', files: reportKeys } }\nwrite: { resend: replace }",
  );
  const report = (...values: number[]) => {
    const parts = Object.fromEntries(values.map((value, n) => [`report-0000${n + 1}.csv`, amounts(value)]));
    return {
      ...parts,
      'report-Manifest.json': JSON.stringify({ reportKeys: Object.keys(parts).map((name) => `costs/${name}`) }),
    };
  };
  await costs.send(report(100, 100, 100));
  await costs.send(report(130, 140));
  expect(await costs.totals()).toEqual([300, 270]);
});

test.concurrent.each([
  ['same_items', 'append', 5, [5, 10]],
  ['by_store', 'replace_date, scope: [store]', 7, [5, 12]],
])('two stores, named only in the key, both load: %s', async (name, write, second, totals) => {
  const sales = await dataset(
    name,
    `${STORES}\nwrite: { mode: ${write} }`,
    '{ name: store, type: string, from: fields.store }, ',
  );
  expect(await sales.send({ [`${DAY}store_017.csv`]: amounts(5), [`${DAY}store_042.csv`]: amounts(second) })).toEqual([
    'loaded',
    'loaded',
  ]);
  expect(await sales.rows()).toEqual(['017,5', `042,${second}`]);
  expect(await sales.totals()).toEqual(totals);
});

test.concurrent('a US and a UK vendor each have their date order', async () => {
  const source = (name: string, order: string) =>
    `{ name: ${name}, match: vendors/${name}/**, format: { date_order: ${order} } }`;
  const columns = '{ name: vendor, type: string, from: source }, { name: day, type: date }, ';
  const sales = await dataset('vendors', `sources: [${source('uk', 'dmy')}, ${source('us', 'mdy')}]`, columns);
  await sales.send({ 'uk/a.csv': 'day,amount\n03/04/2026,1\n', 'us/a.csv': 'day,amount\n03/04/2026,1\n' });
  expect(await sales.rows()).toEqual(['uk,2026-04-03,1', 'us,2026-03-04,1']);
  expect(await sales.totals()).toEqual([1, 2]);
});

test.concurrent('one store of four by the deadline is late, and the three are named', async () => {
  const sales = await dataset(
    'late',
    `${STORES}\nexpect: { by: '06:00', each: { store: ['017', '023', '042', '058'] } }`,
  );
  const tomorrow = new Date(Date.now() + 86_400_000).toISOString().slice(0, 10);
  await sales.send({ [`dt=${tomorrow}/store_017.csv`]: amounts(5) });
  const clock = { ...stack.context.clock, now: () => Date.parse(`${tomorrow}T07:00:00Z`) };
  const { attention } = await readStatus({ ...stack.context, clock }, { dataset: 'late' });
  expect(attention.find(({ date }) => date === tomorrow)).toMatchObject({
    kind: 'late',
    summary: expect.stringMatching(/023.*042.*058/),
  });
  expect(await sales.totals()).toEqual([5]);
});
