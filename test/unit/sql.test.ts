import { beforeAll, expect, test } from 'vitest';
import { runQuery } from '../../apps/cli/sql/query.js';
import { csvLine } from '../../shared/core/csv-text.js';
import { printValue } from '../../shared/core/value-text.js';
import { tagVersion } from '../../shared/operations/history/tags.js';
import { memoryLake, type MemoryLake } from '../support/memory/lake.js';

const contract = (columns: string) => `dataset: stock
columns:
  - { name: sku, type: string }
  - { name: ok, type: boolean }
  - { name: day, type: date }
  - { name: local, type: timestamp }
  - { name: at, type: timestamptz }
  - { name: extra, type: json }
${columns}`;

let lake: MemoryLake;

beforeAll(async () => {
  lake = await memoryLake(
    contract(`  - { name: qty, type: int }
  - { name: net, type: "decimal(9,2)" }
  - { name: share, type: float }
  - { name: note, type: string }`),
  );
  const header = 'sku,ok,day,local,at,extra';
  const first = 'K1,yes,1969-12-31,2026-10-08 05:22:30.000001,2026-10-08T23:30:00-01:00,[1],4,-12.50,0.5,old';
  await lake.deliver('stock/a.csv', `${header},qty,net,share,note\n${first}\n`);
  await tagVersion(lake.ctx, 'stock', 'First');
  const evolved = `  - { name: units, type: long, renamed_from: qty }
  - { name: net, type: "decimal(30,2)" }
  - { name: share, type: double }`;
  await lake.apply(contract(evolved));
  await lake.apply(contract(`${evolved}\n  - { name: note, type: string }`));
  const second = 'K2,,,,,,9007199254740993,1234567890123456789012.34,0.1,new';
  await lake.deliver('stock/b.csv', `${header},units,net,share,note\n${second}\n`);
  await lake.apply('dataset: vacant\ncolumns: [{ name: n, type: int }]');
});

const query = (sql: string, options = {}) =>
  runQuery(lake.ctx, sql, options, async ({ columns, chunks }) => {
    const lines = [];
    for await (const rows of chunks) {
      lines.push(...rows.map((row) => row.map((value, at) => printValue(columns[at].type, value)).join()));
    }
    return lines;
  });

test('every type reads as table read gives it, after a rename, widenings, and a name used again', async () => {
  const rows = await query('select * from lake.stock order by sku');
  expect(rows).toEqual([
    'K1,true,1969-12-31,2026-10-08T05:22:30.000001,2026-10-09T00:30:00.000000Z,[1],4,-12.50,0.5,',
    'K2,,,,,,9007199254740993,1234567890123456789012.34,0.1,new',
  ]);
  expect(rows).toEqual(await lake.rows());
});

test.each([
  ['units = 4', 'K1'],
  ['units > 4294967296', 'K2'],
  ['net < 0', 'K1'],
  ['share > 0.2', 'K1'],
  ['note is null', 'K1'],
  [`"at"::date = '2026-10-09'`, 'K1'],
])('the filter %s holds across old and new files', async (where, sku) => {
  expect(await query(`select sku from Stock where ${where}`)).toEqual([sku]);
});

test('an earlier version has the columns of its time, and can be joined to the present', async () => {
  expect(await query('select qty, note from stock', { tag: 'First' })).toEqual(['4,old']);
  const added = 'with old as (from "stock@First") select sku from stock anti join old using (sku)';
  expect(await query(added)).toEqual(['K2']);
});

test('lineage is there when it is named, and an empty table has its columns', async () => {
  expect(await query('select sum(_source_line) from stock')).toEqual(['4']);
  expect(await query('select count(n) from vacant')).toEqual(['0']);
});

test.each([
  ['selec 1', 'syntax error'],
  ['delete from stock', 'one SELECT'],
  ['select * from stok', 'No table is named "stok". The tables are: stock, vacant.'],
  ['show tables', 'lakegate table list'],
  ['select sku::int from stock', 'K'],
  ['from "stock@none"', 'no tag'],
])('%s is a usage error', async (sql, cause) => {
  await expect(query(sql)).rejects.toMatchObject({ name: 'UsageError', message: expect.stringContaining(cause) });
});

test('CSV keeps formulas as text, and numbers as numbers', () => {
  expect(csvLine(['=1+1', '-12.50', '@x', ' -a', 'a "b", c', ''])).toBe(`'=1+1,-12.50,'@x,' -a,"a ""b"", c",\n`);
});
