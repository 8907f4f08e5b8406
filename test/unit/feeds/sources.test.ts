import { describe, expect, test } from 'vitest';
import { findFields } from '../../../shared/contract/key-templates.js';
import { areSiblingParts } from '../../../shared/contract/keys.js';
import { parseContract } from '../../../shared/contract/parse.js';
import { InfraError } from '../../../shared/core/errors.js';
import { decodeEvent } from '../../../shared/core/events.js';
import { stage } from '../../../shared/ingest/ingest.js';
import { listDeliveries } from '../../../shared/ledger/delivery-lists.js';
import { enqueue } from '../../../shared/ledger/messages.js';
import { planBackfill } from '../../../shared/operations/deliveries/backfill.js';
import { discardDeadLetters } from '../../../shared/operations/deliveries/dead-letters.js';
import { resolveQuarantined } from '../../../shared/operations/deliveries/quarantine.js';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { zipArchive } from '../../support/archives.js';
import { OPERATOR, patched, tableRows } from '../../support/memory/lake.js';
import { workbookOf } from '../../support/xlsx.js';
import { contractOf, csv, DATED, DAY, feed } from './feed.js';

const STORES = `source: { ${DATED}, fields: 'store_{store}.' }`;

test.each([
  ['store={store}/', 'uk/dt=1/store=017/a.csv', { store: '017' }],
  ['_{store}.zip', 'us/20261007_042.zip.pgp', { store: '042' }],
  ['{store}_{yyyy}{MM}{dd}', 'us/new_york_20261007.csv', { store: 'new_york' }],
  ['{region}-{store}.csv', 'a-b/north-01.csv', { region: 'north', store: '01' }],
  ['store={store}', 'store=7/x', { store: '7' }],
  ['store={store}/', 'store=/a.csv', undefined],
  ['_{store}.zip', 'a_b/c.zip', undefined],
])('the template %s finds its fields in %s', (template, key, fields) => {
  expect(findFields(template, key)).toEqual(fields);
});

test.each([
  ['part-00000-aa-c000.snappy.parquet', 'part-00001-aa-c000.snappy.parquet', true],
  ['part-00000-aa-c000.csv', 'part-00000-aa-c001.csv', true],
  ['part-00000-tid-7-aa-12-1-c000.csv', 'part-00001-tid-7-aa-13-1-c000.csv', true],
  ['run-17-part-r-00000', 'run-17-part-r-00001', true],
  ['region=eu/part-00000-tid-7-aa-c000.csv', 'region=us/part-00000-tid-7-aa-c000.csv', true],
  ['mon/part-00000-tid-7-aa-c000.csv', 'tue/part-00000-tid-8-bb-c000.csv', false],
  ['x0000_part_00', 'x0001_part_00', true],
  ['x_1of3.csv', 'x_2of3.csv', true],
  ['data_0_0_0.csv.gz', 'data_0_1_0.csv.gz', true],
  ['LOAD00000001.csv', 'LOAD0000000A.csv', true],
  ['part-00000-aa-c000.csv', 'part-00000-bb-c000.csv', false],
  ['a/part-00000', 'b/part-00001', false],
  ['customers_00012.csv', 'customers_00013.csv', false],
  ['counterpart1.csv', 'counterpart2.csv', false],
  ['mon_part1.csv', 'tue_part2.csv', false],
])('%s and %s are sibling parts: %s', (a, b, expected) => {
  expect(areSiblingParts(a, b)).toBe(expected);
});

test.each([
  [STORES, 'write: { mode: replace_date }', 'write.scope: [store]'],
  [STORES, 'write: { mode: replace_date, scope: [shop] }', 'Add {shop} to the fields'],
  [STORES, 'write: { scope: [store] }', 'only where a delivery replaces'],
  [STORES, "expect: { by: '06:00', each: { shop: [a] } }", 'Add {shop}'],
  [
    'sources: [{ name: a, match: a/** }, { name: b, match: b/** }]',
    'write: { mode: replace_table }',
    'write.scope: [source]',
  ],
  ['sources: [{ name: a, match: a/** }, { match: b/** }]', '', 'needs a name'],
  [
    `sources: [{ name: a, match: a/**, ${DATED} }, { name: b, match: b/** }]`,
    'write: { mode: upsert, key: [id] }',
    'all the sources one, or none',
  ],
  ['source: { full: true }', '', 'only to upserts'],
  ['source: { batch: {} }', '', 'Add complete, manifest, count or settle'],
  ['source: { batch: { complete: a, manifest: b } }', '', 'Keep one'],
  ["source: { batch: { count: '{n}' } }", '', '{n} and {total}'],
  ["source: { fields: '{a}{b}.csv' }", '', 'nothing between them'],
])('%s with %s is refused', (source, rest, message) => {
  expect(() => parseContract(contractOf(source, rest), 'c.yaml')).toThrow(message);
});

describe('fields', () => {
  test.each([
    'append',
    'replace_date, scope: [store]',
    'replace_table, scope: [store]',
    'replace_partitions, partition_by: [id], scope: [store]',
  ])('in %s, two stores with the same bytes both load, and each corrects only itself', async (mode) => {
    const lake = await feed(contractOf(STORES, `write: { mode: ${mode} }`));
    const sent = await lake.send({ 'store_a.csv': csv(1, 5), 'store_b.csv': csv(1, 5), 'store_b.copy.csv': csv(1, 5) });
    expect((await lake.states(...sent)).sort()).toEqual(['duplicate', 'loaded', 'loaded']);
    await lake.send({ 'store_a.csv': csv(1, 7) });
    expect(await lake.rows()).toEqual(['1,5', '1,7']);
    await lake.expectTidy();
    expect((await lake.deliver(`${DAY}other.csv`, csv(1, 5))).reason?.code).toBe('no_key_fields');
  });

  test('a store is compared with its own last file', async () => {
    const lake = await feed(contractOf(STORES, 'checks: { max_row_count_change: 0.5 }'));
    await lake.send({ 'store_small.csv': csv(1, 1) }, 'sales/dt=2026-10-04/');
    await lake.send({ 'store_big.csv': csv(1, 1, 1, 1, 1) }, 'sales/dt=2026-10-06/');
    const sent = await lake.send({
      'store_small.csv': csv(1, 2),
      'store_big.csv': csv(1, 2),
      'store_new.csv': csv(1, 2),
    });
    expect(await lake.states(...sent)).toEqual(['loaded', 'quarantined', 'loaded']);
  });

  test("with no fields, the date's digits are not taken out of a shop's number", async () => {
    const lake = await feed(
      contractOf("source: { business_date: '{yyyy}-{MM}-{dd}' }", 'checks: { max_row_count_change: 0.5 }'),
    );
    await lake.send({ 'shop07_2026-10-06.csv': csv(1, 1), 'shop99_2026-10-06.csv': csv(1, 1, 1, 1, 1) }, 'sales/');
    expect((await lake.deliver('sales/shop07_2026-10-07.csv', csv(1, 2))).state).toBe('loaded');
  });

  test('files that loaded before the contract had fields are replaced within their scope', async () => {
    const lake = await feed(contractOf(`source: { ${DATED} }`));
    await lake.send({ 'store_a.csv': csv(1, 1), 'store_b.csv': csv(2, 2), 'odd.csv': csv(3, 3) });
    const scoped = contractOf(STORES, 'write: { mode: replace_date, scope: [store] }');
    await expect(lake.apply(scoped)).rejects.toThrow(`gives no store for ${DAY}odd.csv`);
    const other = await feed(contractOf(`source: { ${DATED} }`));
    await other.send({ 'store_a.csv': csv(1, 1), 'store_b.csv': csv(2, 2) });
    await other.apply(scoped);
    const [, copy] = await other.send({ 'store_a.v2.csv': csv(1, 10), 'store_b.v2.csv': csv(2, 2) });
    expect(await other.rows()).toEqual(['1,10', '2,2']);
    expect(await other.states(copy)).toEqual(['duplicate']);
  });
});

test('a key that two sources of one contract match is quarantined', async () => {
  const lake = await feed(contractOf('sources: [{ name: a, match: sales/** }, { name: b, match: "**/*.csv" }]'));
  expect((await lake.deliver('sales/x.csv', csv(1, 1))).reason?.message).toContain('the sources a and b');
});

describe('a shared key', () => {
  const shared = (name: string) => contractOf('source: { match: drop/**, shared: true }').replace('sales', name);

  test.each([true, false])(
    'has one delivery for each dataset, however often its event comes (versioned: %s)',
    async (versioned) => {
      const lake = await feed(shared('sales'), { versioned });
      await lake.apply(`${shared('strict')}\nchecks: { min_rows: 2 }`);
      const upload = await lake.upload('drop/a.csv', csv(1, 1));
      await lake.process(upload, upload);
      const states = (await listDeliveries(lake.ctx)).map(({ dataset, state }) => `${dataset} ${state}`);
      expect(states.sort()).toEqual(['sales loaded', 'strict quarantined']);
      expect((await lake.delivery(upload)).dataset).toBe('sales');
      await resolveQuarantined(lake.ctx, 'release', (await lake.quarantined())[0].id, OPERATOR);
      await lake.settle();
      expect(await tableRows(lake.ctx, 'strict')).toEqual(['1,1']);
      await lake.expectTidy();
    },
  );

  test.for([1, 2, 3])(
    'is accounted for in each dataset when write %i fails and its message is discarded',
    async (failing) => {
      const lake = await feed(shared('sales'));
      await lake.apply(shared('stock'));
      const upload = await lake.upload('drop/a.csv', csv(1, 1));
      let writes = 0;
      const refusing = (real, ...args) =>
        ++writes >= failing ? Promise.reject(new InfraError('down', 'Down.')) : real(...args);
      const ctx = patched(patched(lake.ctx, 'items', 'write', refusing), 'items', 'transact', refusing);
      await expect(
        stage(ctx, decodeEvent(upload.body)[0], { deadline: lake.deadline(), lastReceive: true }),
      ).rejects.toThrow();
      await lake.ctx.queues.send('dead-letter', [upload.body]);
      await discardDeadLetters(lake.ctx, 'all', OPERATOR);
      await lake.settle();
      const states = (await listDeliveries(lake.ctx)).map(({ dataset, state }) => `${dataset} ${state}`);
      expect(states.sort()).toEqual(['sales discarded', failing === 1 ? 'stock discarded' : 'stock loaded']);
    },
  );

  test('keeps its id in the dataset that had it first, and a backfill gives it to a new one', async () => {
    const lake = await feed(shared('sales'));
    const first = await lake.deliver('drop/a.csv', csv(1, 1));
    await lake.apply(shared('archive'));
    const plan = await planBackfill(lake.ctx, '');
    expect(plan.datasets).toEqual({ archive: { files: 1, bytes: first.size } });
    await enqueue(lake.ctx, plan.files);
    await lake.settle();
    expect(await lake.delivery(first)).toEqual(first);
    expect(await tableRows(lake.ctx, 'archive')).toEqual(['1,1']);
    expect((await planBackfill(lake.ctx, '')).files).toEqual([]);
  });

  test('gives each dataset its own members of an archive, or its own sheet of a workbook', async () => {
    const picking = (name: string, member: string, sheet: string) =>
      `dataset: ${name}
sources:
  - { name: zip, match: '*.zip', shared: true, member: '${member}' }
  - { name: book, match: '*.xlsx', shared: true, format: { sheet: ${sheet} } }
columns: [{ name: ${name}, type: int }, { name: member, type: string, from: member }]`;
    const lake = await feed(picking('sales', 'sales*.csv', 'Sales'));
    await lake.apply(picking('stock', 'stock.csv', 'Stock'));
    await lake.deliver(
      'day.zip',
      zipArchive({ 'sales1.csv': 'sales\n1\n', 'sales2.csv': 'sales\n2\n', 'stock.csv': 'stock\n3\n' }),
    );
    await lake.deliver(
      'day.xlsx',
      workbookOf([
        { name: 'Sales', rows: [['sales'], [4]] },
        { name: 'Stock', rows: [['stock'], [5]] },
      ]),
    );
    expect(await lake.rows()).toEqual(['1,sales1.csv', '2,sales2.csv', '4,']);
    expect(await tableRows(lake.ctx, 'stock')).toEqual(['3,stock.csv', '5,']);
    await lake.expectTidy();
  });

  test('needs every dataset to say so', async () => {
    const lake = await feed(shared('sales'));
    await lake.apply(shared('other').replace('true', 'false'));
    expect((await lake.deliver('drop/a.csv', csv(1, 1))).reason?.message).toContain('source.shared');
  });

  test('may be a part of a batch in each', async () => {
    const batched = (name: string) => shared(name).replace('true', 'true, batch: { complete: _SUCCESS }');
    const lake = await feed(batched('sales'));
    await lake.apply(batched('archive'));
    await lake.send({ a: csv(1, 1), b: csv(2, 2), _SUCCESS: '' }, 'drop/');
    for (const name of ['sales', 'archive']) expect(await tableRows(lake.ctx, name)).toEqual(['1,1', '2,2']);
    await lake.expectTidy();
  });
});

describe('a full load', () => {
  const cdc = (write = '', full = '') =>
    contractOf(
      `sources: [{ name: full, match: sales/LOAD*, full: true${full} }, { name: cdc, match: sales/c* }]`,
      `write: { mode: upsert, key: [id]${write} }`,
    );

  test.each([
    ['', ['1,1', '3,3', '4,4']],
    [', order_by: amount', ['1,50', '3,3', '4,4']],
  ])('deletes the older keys that it lacks, in any order of arrival%s', async (orderBy, rows) => {
    const files = [
      ['LOAD', csv(1, 1, 2)],
      ['c1', 'id,amount\n1,50\n9,9\n'],
      ['LOAD', 'id,amount\n1,1\n3,3\n'],
      ['c2', csv(4, 4)],
    ];
    for (const order of ['0123', '3210', '2013', '0321', '1302']) {
      const lake = await feed(cdc(orderBy));
      const uploads = [];
      for (const [name, body] of files) uploads.push(await lake.upload(`sales/${name}`, body));
      await lake.process(...[...order].map((at) => uploads[Number(at)]));
      expect(await lake.rows(), order).toEqual(rows);
      await lake.expectTidy();
    }
  });

  test('is a duplicate only while nothing has changed since, and a rollback brings back what it deleted', async () => {
    const lake = await feed(cdc());
    await lake.deliver('sales/LOAD', csv(1, 1));
    expect((await lake.deliver('sales/LOAD', csv(1, 1))).state).toBe('duplicate');
    await lake.deliver('sales/c1', csv(2, 2));
    const { snapshotId } = await lake.deliver('sales/LOAD', csv(1, 1));
    expect(await lake.rows()).toEqual(['1,1']);
    await rollBack(lake.ctx, 'sales', { before: snapshotId }, OPERATOR);
    expect(await lake.rows()).toEqual(['1,1', '2,2']);
  });

  test('in several parts needs a batch, and a late part does not delete the others', async () => {
    const parts = { 'LOAD00000001.csv': csv(1, 1), 'LOAD00000002.csv': csv(2, 2) };
    const unbatched = await feed(cdc());
    await unbatched.send(parts, 'sales/');
    expect((await unbatched.quarantined())[0].reason?.code).toBe('undeclared_batch');
    const lake = await feed(cdc('', ', batch: { settle: 1m }'));
    await lake.deliver('sales/c1', csv(9, 9));
    await lake.send(parts, 'sales/');
    await lake.send({ 'LOAD00000003.csv': csv(3, 3) }, 'sales/');
    expect(await lake.totals()).toEqual([9, 3, 6]);
    await lake.expectTidy();
  });

  test("leaves another scope's keys alone", async () => {
    const lake = await feed(
      contractOf(
        "source: { fields: 'store_{store}.', full: true }",
        'write: { mode: upsert, key: [id], scope: [store] }',
      ),
    );
    await lake.send({ 'store_a.csv': csv(1, 1, 2), 'store_b.csv': csv(8, 8) });
    await lake.send({ 'store_a.csv': csv(2, 20) });
    expect(await lake.rows()).toEqual(['2,20', '8,8']);
  });
});
