import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { DEFAULT_LIMITS } from '../../../shared/core/limits.js';
import { readJson } from '../../../shared/readers/json/read-json.js';
import { cellText } from '../../../shared/validation/values/cells.js';
import { chunksOf } from '../../support/bytes.js';
import { memoryScratch } from '../../support/memory/scratch.js';
import { contractOf, run } from '../validation/run.js';

const lines = (...records) => records.map((record) => `${JSON.stringify(record)}\n`).join('');
const ITEMS = { event: { type: 'string', path: '$.id' }, sku: 'string' };
const items = (rest = {}) => contractOf(ITEMS, { format: { rows: 'data.lines' }, ...rest });
const event = (id, ...skus) => ({ data: { lines: skus.map((sku) => ({ sku })) }, id });

describe('format.rows', () => {
  test('each row gets the fields of the objects around it, wherever they stand and the window ends', async () => {
    const object = (members) =>
      fc
        .shuffledSubarray([0, 1], { minLength: 2 })
        .chain((order) => fc.record(Object.fromEntries(order.map((at) => members[at])), { noNullPrototype: true }));
    const order = object([
      ['no', fc.nat()],
      ['lines', fc.array(fc.record({ qty: fc.nat() }), { maxLength: 3 })],
    ]);
    const shop = object([
      ['shop', fc.string({ minLength: 1 })],
      ['orders', fc.array(order, { maxLength: 3 })],
    ]);
    const wanted = [['$', 'shop'], ['$', 'orders', 'no'], ['qty']].map((path) => ({ names: [path.join()], path }));
    const property = fc.asyncProperty(
      fc.array(shop),
      fc.integer({ min: 1, max: 200 }),
      fc.boolean(),
      async (shops, windowBytes, isArray) => {
        const options = {
          wanted,
          format: { rows: ['orders', 'lines'] },
          limits: DEFAULT_LIMITS,
          scratch: memoryScratch(),
          warn() {},
        };
        const text = isArray ? JSON.stringify(shops, null, 1) : lines(...shops);
        const rows = [];
        for await (const { columns, rowCount } of readJson(chunksOf(text), options, windowBytes))
          for (let row = 0; row < rowCount; row++) rows.push(columns.map((cells) => cellText(cells, row)));
        expect(rows).toEqual(
          shops.flatMap(({ shop, orders }) =>
            orders.flatMap(({ no, lines }) => lines.map(({ qty }) => [shop, `${no}`, `${qty}`])),
          ),
        );
      },
    );
    await fc.assert(property, { seed: 16, numRuns: 60 });
  });

  test('a list longer than a record may be waits on disk for a field that follows it', async () => {
    const skus = Array.from({ length: 50_000 }, (_, row) => `${row}`.padEnd(90, '.'));
    const scratch = memoryScratch();
    const { create } = scratch;
    let created = 0;
    scratch.create = () => (created++, create());
    const limits = { ...DEFAULT_LIMITS, maxRecordBytes: 1000 };
    const text = lines({ data: { lines: skus.map((sku) => ({ sku })) }, id: 'E1' }, event('E2', 'K'));
    const { rows } = await run(text, items(), { limits, scratch });
    expect(rows.join()).toBe([...skus.map((sku) => ['E1', sku]), ['E2', 'K']].join());
    expect([created, scratch.openFiles]).toEqual([1, 0]);
  });

  test('records with no rows are counted, and not read', async () => {
    const text = lines(event('E1', 'K1', 'K2'), event('E2'), { id: 'E3', data: { lines: null } }, { id: 'E4' }, null);
    for (const contract of [items(), items({ write: { mode: 'replace_table' } })]) {
      expect((await run(text, contract)).report).toMatchObject({
        verdict: 'accepted',
        rows_read: 2,
        rows_skipped: 4,
        warnings: [{ code: 'records_without_rows', line: 2 }],
      });
    }
  });

  test('an error reply among the pages holds a file that replaces rows', async () => {
    const text = lines(event('E1', 'K1'), { errors: ['slow down'], data: null });
    expect((await run(text, items({ write: { mode: 'replace_table' } }))).codes).toEqual(['rows_not_found@2']);
  });

  test.each([
    ['{"id":"E2","data":{"lines":[{"sku":"K"},7]}}', 'not_an_object@2'],
    ['{"id":"E2","id":"E3","data":{"lines":[{"sku":"K"}]}}', 'duplicate_key@2'],
    ['{"id":"E2","data":{"lines":[{"sku":"K","qty":1}]}}', 'unknown_column@2'],
    ['{"id":"E2","data":{"lines":[{"sku":', 'invalid_json@2'],
  ])('%s is %s', async (line, code) => {
    expect((await run(`${lines(event('E1', 'K1'))}${line}\n${lines(event('E3', 'K'))}`, items())).codes).toContain(
      code,
    );
  });

  test.each(['avro', 'parquet'])('in %s, values keep their types', async (kind) => {
    const columns = {
      id: { type: 'long', path: '$.id' },
      city: { type: 'string', first_of: ['city', '$.customer.city'] },
      sku: 'string',
      net: 'decimal(9,2)',
      due: { type: 'date', parse: 'MMddyyyy' },
    };
    const contract = contractOf(columns, { format: { rows: 'lines', decimal: ',' } });
    const { rows, report, output } = await run(readFileSync(`test/fixtures/avro/orders.${kind}`), contract);
    expect(report).toMatchObject({ problems: [], rows_read: 3, rows_skipped: 2 });
    expect(rows.map(String)).toEqual([
      '1,Bonn,K1,1.50,2026-03-04',
      '1,Bonn,K2,2.00,2026-03-04',
      '4,Bonn,K3,3.25,2026-03-04',
    ]);
    expect(output.lines).toEqual([1, 1, 4]);
  });

  test('without it, $. starts at the row, or at a key named $', async () => {
    const contract = contractOf({ event: ITEMS.event });
    expect((await run(lines({ id: 'a' }, { $: { id: 'b' } }), contract)).rows).toEqual([['a'], ['b']]);
    expect((await run(lines({ data: [{ id: 'a' }] }), contract)).codes).toEqual(['json_envelope']);
  });
});

describe('format.names', () => {
  const read = (record, names, rows = 'data') =>
    run(lines(record), contractOf({ sku: 'string', qty: 'int' }, { format: { names, rows } }));

  test.each([
    [{ data: [[1, 'K1']], columns: ['Qty', 'SKU'] }, 'columns'],
    [{ meta: [{ name: 'sku' }, { name: 'qty' }], data: [['K1', 1]] }, 'meta'],
    [{ meta: [{ label: 'sku' }, { label: 'qty' }], data: [['K1', 1]] }, 'meta.*.label'],
    [
      {
        data: [
          ['sku', 'qty'],
          ['K1', 1],
        ],
      },
      'data.0',
    ],
  ])('%j', async (record, names) => expect((await read(record, names)).rows).toEqual([['K1', 1]]));

  test('under short_rows: pad, a row may lack its last values, and a blank one is no row', async () => {
    const format = { type: 'json', rows: 'values', names: 'values.0', short_rows: 'pad' };
    const contract = contractOf({ sku: 'string', qty: 'int' }, { format });
    expect((await run(lines({ values: [['sku', 'qty'], [], ['K1']] }), contract)).rows).toEqual([['K1', null]]);
    expect(
      (
        await run(
          lines({
            values: [
              ['sku', 'qty'],
              ['K1', 1, 2],
            ],
          }),
          contract,
        )
      ).codes,
    ).toContain('wrong_field_count@1');
  });

  test('the file itself may be the list', async () => {
    const [file, columns] = ['[["qty","sku"],\n[1,"K1"]]', { sku: 'string', qty: 'int' }];
    const contract = contractOf(columns, { format: { names: '0' } });
    expect((await run(file, contract)).rows).toEqual([['K1', 1]]);
    expect((await run('{"error":"busy"}', contract)).codes).toEqual(['rows_not_found@1']);
    expect(JSON.stringify((await run(file, contractOf(columns))).problems)).toContain('format.names');
  });

  test('arrays with no names are refused with the setting', async () => {
    expect(JSON.stringify((await read({ data: [['K1', 1]] }, undefined)).problems)).toContain('Set format.names');
  });

  test('a row of another length is rejected, and a record with no names holds the file', async () => {
    const { codes, rejects } = await read({ c: ['sku', 'qty'], data: [['K1', 1], ['K2'], []] }, 'c');
    expect(codes).toContain('wrong_field_count@1');
    expect(rejects.map(({ fields }) => fields[0])).toEqual(['["K2"]', '[]']);
    expect((await read({ data: [['K1', 1]] }, 'c')).codes).toEqual(['missing_header@1']);
  });
});

describe('first_of', () => {
  const changes = [
    { before: null, after: { id: 0 }, op: 'c' },
    { before: { id: 1 }, after: null, op: 'd' },
  ];

  test.each([
    ['', [null, ...changes]],
    ['payload.', [...changes.map((payload) => ({ schema: {}, payload })), { schema: null, payload: null }]],
  ])('a delete finds its key, and a tombstone is skipped: %j', async (lead, records) => {
    const columns = {
      id: { type: 'int', required: true, first_of: [`${lead}after.id`, `${lead}before.id`] },
      op: { type: 'string', path: `${lead}op` },
    };
    const { rows, report } = await run(lines(...records), contractOf(columns, { new_columns: 'ignore' }));
    expect([rows, report.rows_skipped]).toEqual([
      [
        [0, 'c'],
        [1, 'd'],
      ],
      1,
    ]);
  });

  test('a word for null is no value, unless map gives it one', async () => {
    const read = async (column) =>
      (await run(lines({ a: 'NA', b: 2 }), contractOf({ v: { first_of: ['a', 'b'], ...column } }))).rows;
    expect(await read({ type: 'int' })).toEqual([[2]]);
    expect(await read({ type: 'int', map: { NA: '0' } })).toEqual([[0]]);
    expect(await read({ type: 'string' })).toEqual([['NA']]);
  });

  test('a row of nulls is no tombstone for having a column named schema', async () => {
    const contract = contractOf({ schema: 'string', v: { type: 'int', first_of: ['a', 'b'] } });
    expect((await run(lines({ schema: null, a: null }), contract)).rows).toEqual([[null, null]]);
  });

  test('the column is missing only if no path leads anywhere, and a flat file has it by name', async () => {
    const contract = contractOf({ id: { type: 'int', first_of: ['a.id', 'b.id'] } });
    expect((await run(lines({ b: { id: 2 } }), contract)).rows).toEqual([[2]]);
    expect((await run(lines({ b: { no: 2 } }), contract)).codes).toEqual(['missing_column@1']);
    expect((await run('id\n3\n', contract)).rows).toEqual([[3]]);
  });
});
