import { describe, expect, it } from 'vitest';
import { runQuery } from '../../../apps/cli/sql/query.js';
import { printValue } from '../../../shared/core/value-text.js';
import { rowsOf } from '../../../shared/core/vectors.js';
import { glueEntryOf } from '../../../shared/mirrors/glue.js';
import { revertContract } from '../../../shared/operations/contracts/apply.js';
import { contractHistory } from '../../../shared/operations/contracts/history.js';
import { eraseRows } from '../../../shared/operations/erasure/erase.js';
import { compactTable } from '../../../shared/operations/upkeep/compact.js';
import { verify } from '../../../shared/operations/verify/verify.js';
import { loadTable } from '../../../shared/table/catalog.js';
import { diffTable } from '../../../shared/table/read/diff.js';
import { scanTable } from '../../../shared/table/read/scan.js';
import { memoryLake, OPERATOR } from '../../support/memory/lake.js';
import { rebuild } from '../../support/memory/rebuild.js';

const ADDRESS = 'struct<city: string, zip: int>';
const LINES = 'list<struct<sku: string, net: decimal(9,2)>>';
const UPSERT = 'write: { mode: upsert, key: [id] }';

const contract = ({ address = ADDRESS, lines = LINES, id = 'int' } = {}, rest = '') => `dataset: orders
columns:
  - { name: id, type: ${id} }
  - { name: address, type: "${address}", may_be_absent: true }
  - { name: lines, type: "${lines}", may_be_absent: true }
${rest}`;

const FIRST = [
  { id: 1, address: { city: 'Bonn', zip: 53111 }, lines: [{ sku: 'a', net: '1.50' }, { sku: 'b', net: null }, null] },
  { id: 2, address: null, lines: [] },
];

let fileCount = 0;

async function load(lake, ...records) {
  const text = records.map((record) => JSON.stringify(record)).join('\n');
  const { state, reason } = await lake.deliver(`orders/${fileCount++}.jsonl`, text);
  expect(state, reason?.message).toBe('loaded');
}

async function loaded(rest = '') {
  const lake = await memoryLake(contract({}, rest));
  await load(lake, ...FIRST);
  return lake;
}

const printed = (fields, row) =>
  Object.fromEntries(fields.map(({ name, type }, at) => [name, printValue(type, row[at])]));

async function read({ ctx }, options = {}) {
  const { fields, batches } = await scanTable(ctx, 'orders', options);
  const rows = [];
  for await (const batch of batches) rows.push(...rowsOf(batch).map((row) => printed(fields, row)));
  return rows.sort((a, b) => a.id - b.id);
}

const sql = ({ ctx }, query) =>
  runQuery(ctx, query, {}, async ({ columns, chunks }) => {
    const rows = [];
    for await (const chunk of chunks) rows.push(...chunk.map((row) => printed(columns, row)));
    return rows;
  });

const descriptions = (changes) =>
  changes.map(({ description }) => description).filter((text) => !text.startsWith('Change columns.'));

describe('nested fields', () => {
  it('are added, renamed and widened, for table read, sql and diff alike', async () => {
    const lake = await loaded();
    const from = { snapshot: (await loadTable(lake.ctx, 'orders')).metadata['current-snapshot-id'] };
    const address = 'struct<town: string renamed_from city, zip: long, city_code: string>';
    const plan = await lake.apply(contract({ address, lines: 'list<struct<net: decimal(30,2), sku: string>>' }));
    expect(descriptions(plan.changes)).toEqual([
      'Rename column address.city to address.town',
      'Widen column address.zip from int to long',
      'Add column address.city_code (string)',
      'Widen column lines.element.net from decimal(9,2) to decimal(30,2)',
      'Reorder the fields of lines.element',
    ]);
    await load(lake, { id: 3, address: { city: 'Kiel', zip: 2 ** 40, city_code: 'KI' } });
    const rows = [
      { ...FIRST[0], address: { town: 'Bonn', zip: '53111', city_code: null } },
      FIRST[1],
      { id: 3, address: { town: 'Kiel', zip: String(2 ** 40), city_code: 'KI' }, lines: null },
    ];
    expect(await read(lake)).toEqual(rows);
    expect(await read(lake, from)).toEqual(FIRST);
    expect(await sql(lake, 'FROM orders ORDER BY id')).toEqual(rows);
    expect(await sql(lake, "SELECT MAP {'n': [sum(2::HUGEINT ** 0)]} AS m, 'a'::BLOB AS b")).toEqual([
      { m: { n: [1] }, b: '61' },
    ]);

    const diff = await diffTable(lake.ctx, 'orders', { from });
    const changed = [];
    for await (const { row } of diff.rows) changed.push(printed(diff.fields, row));
    expect(changed).toEqual([rows[2]]);
    expect(descriptions(diff.schemaChanges)).toContain('Renamed column address.city to address.town');
    expect(descriptions((await contractHistory(lake.ctx, 'orders'))[0].changes)).toContain(
      'Add column address.city_code (string)',
    );
  });

  it.each([
    [{ address: 'struct<city: int, zip: int>' }, /address.city cannot change from string to int/],
    [{ lines: 'map<string, int>' }, /lines cannot change from list/],
    [{ address: 'struct<town: string renamed_from cty, zip: int>' }, /renamed from cty, which the table never had/],
  ])('cannot become %j', async (types, message) => {
    await expect((await loaded()).apply(contract(types))).rejects.toThrow(message);
  });

  it('keep their values through a drop, an upsert, a compaction and a revert', async () => {
    const lake = await loaded(UPSERT);
    const dropped = { address: 'struct<country: string>', lines: 'list<struct<net: decimal(9,2)>>' };
    expect((await lake.apply(contract(dropped, UPSERT))).warnings).toEqual([
      expect.stringMatching(
        /^Dropping address.city hides 1 stored value. If address.country .*`renamed_from city`.*revert/,
      ),
      expect.stringMatching(/^Dropping address.zip hides 1 stored value/),
      expect.stringMatching(/^Dropping lines.element.sku hides 2 stored values. To undo/),
      expect.stringMatching(/^An upsert replaces/),
    ]);
    const again = await lake.apply(contract({ ...dropped, address: 'struct<city: int>' }, UPSERT));
    expect(again.warnings.join()).toMatch(/address.city starts empty/);
    await load(lake, { id: 2, address: { city: 7 }, lines: [{ net: 2 }] });
    await load(lake, { id: 3 });
    expect((await read(lake)).map(({ address }) => address)).toEqual([{ city: null }, { city: 7 }, null]);
    expect((await compactTable(lake.ctx, 'orders', lake.deadline())).filesRewritten).toBeGreaterThan(0);
    const { changes } = await revertContract(lake.ctx, 'orders', { to: 1 });
    expect(descriptions(changes)).toContain(
      'Restore column lines.element.sku (string), which brings back 2 stored values',
    );
    expect((await read(lake)).slice(0, 2)).toEqual([
      FIRST[0],
      { id: 2, address: { city: null, zip: null }, lines: [{ sku: null, net: '2.00' }] },
    ]);
  });

  it('that a file adds stay under later contracts, until one names them', async () => {
    const lake = await loaded('new_columns: add');
    await load(lake, { id: 3, note: 'n', lines: [{ giftWrap: true }] });
    await lake.apply(contract({ lines: 'list<struct<sku: string, qty: int, net: decimal(9,2)>>' }, 'new_columns: add'));
    await load(lake, { id: 4, lines: [{ giftWrap: ['red'] }] });
    const wraps = async () => (await read(lake)).map(({ lines }) => lines[0]?.gift_wrap);
    expect(await wraps()).toEqual([null, undefined, 'true', '["red"]']);
    await lake.apply(contract({ lines: 'list<struct<gift_wrap: string>>' }));
    expect(await wraps()).toEqual([null, undefined, 'true', '["red"]']);
  });

  it('of a struct can be chosen and filtered on, and their statistics prune files', async () => {
    const lake = await loaded('write: { partition_by: [id] }');
    const options = { where: 'address.zip > 5 AND lines IS NOT NULL', columns: ['id', 'address.city'] };
    expect(await read(lake, options)).toEqual([{ id: 1, 'address.city': 'Bonn' }]);
    expect(await read(lake, { where: 'address IS NULL' })).toEqual([FIRST[1]]);
    expect((await scanTable(lake.ctx, 'orders', { where: "address.city = 'Kiel'" })).files).toEqual([]);
    await expect(read(lake, { where: "lines.sku = 'a'" })).rejects.toThrow(/inside the list lines/);
    await expect(read(lake, { where: 'address = 1' })).rejects.toThrow(/such as address.city/);
  });
});

it('nested values outlast an erasure of other rows, and a rebuild retypes a field', async () => {
  const lake = await loaded();
  const erase = (where) => eraseRows(lake.ctx, 'orders', { ...OPERATOR, where, reason: 'request' });
  await expect(erase("address.city = 'Bonn'")).rejects.toMatchObject({ code: 'invalid_filter' });
  await erase('id = 2');
  expect(await read(lake)).toEqual([FIRST[0]]);
  await rebuild(lake, 'orders', contract({ address: 'struct<city: string, zip: string>' }));
  expect(await read(lake)).toEqual([{ ...FIRST[0], address: { city: 'Bonn', zip: '53111' } }]);
  expect((await verify(lake.ctx)).differences).toEqual([]);
});

it('binary keys decide an upsert and a filter, however long they are', async () => {
  const lake = await memoryLake(contract({ id: 'binary' }, UPSERT));
  const [low, high] = ['00', 'fe'].map((byte) => byte + 'ff'.repeat(50));
  await load(lake, { id: low }, { id: high });
  await load(lake, { id: high.toUpperCase(), lines: [] });
  expect(await read(lake, { where: `id >= '${high}'`, columns: ['id', 'lines'] })).toEqual([{ id: high, lines: [] }]);
  expect(await read(lake)).toHaveLength(2);
});

describe('mirrors', () => {
  it('spell nested types for Glue', async () => {
    const table = await loadTable((await loaded()).ctx, 'orders');
    expect(
      glueEntryOf('iceberg', table)
        .columns.slice(1, 3)
        .map(({ type }) => type),
    ).toEqual(['struct<city:string,zip:int>', 'array<struct<sku:string,net:decimal(9,2)>>']);
  });

  it.each([
    ['hudi', {}, /address is a struct, which the Hudi mirror cannot hold/],
    ['glue', { address: 'struct<city: string, zip: int, a-b: int>' }, /"a-b" of address cannot be published to Glue/],
    [
      'delta',
      { address: 'struct<town: string renamed_from city, zip: int>' },
      /address.town is named address.city in files/,
    ],
    [
      'delta',
      { lines: 'list<struct<sku: string, net: decimal(12,2)>>' },
      /lines.element.net is decimal\(9,2\) in files/,
    ],
  ])('%s refuses %j', async (mirror, types, message) => {
    await expect((await loaded()).apply(contract(types, `publish: [${mirror}]`))).rejects.toThrow(message);
  });
});
