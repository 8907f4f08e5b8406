import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DuckDBInstance, type DuckDBConnection } from '@duckdb/node-api';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { InfraError } from '../../../shared/core/errors.js';
import { TextBuffer } from '../../../shared/core/text-buffer.js';
import { formatterOf } from '../../../shared/readers/parquet/formatters.js';
import { readParquet } from '../../../shared/readers/parquet/read-parquet.js';
import { randomAccessOf } from '../../support/bytes.js';
import { collectCells, mutantsOf, verdictOf, type CellSettings } from '../../support/typed-cells.js';

const folder = mkdtempSync(join(tmpdir(), 'lakegate-parquet-'));
let duck: DuckDBConnection;
beforeAll(async () => {
  duck = await (
    await DuckDBInstance.create(':memory:', { threads: '1', autoinstall_known_extensions: 'false' })
  ).connect();
});
afterAll(() => rmSync(folder, { recursive: true }));

async function written(query: string, settings = 'COMPRESSION snappy') {
  const path = join(folder, 'in.parquet');
  await duck.run(`COPY (${query}) TO '${path}' (FORMAT parquet, ${settings})`);
  return readFileSync(path);
}

const read = (file: Uint8Array, settings?: CellSettings) =>
  collectCells((options) => readParquet(randomAccessOf(file), options), settings);

const mixed = (count: number) => `
  SELECT (hash(n) >> 1)::BIGINT * (n % 3 - 1) AS long, hash(n) AS unsigned, (n * n - 500)::INTEGER AS int,
    CASE WHEN n % 7 > 0 THEN 'é' || repeat('x', n % 200) || n END AS text, ['a', 'b', NULL][n % 3 + 1] AS word,
    (n * 1.37 - 90)::DECIMAL(12, 2) AS price, (hash(n)::HUGEINT * (n - 99))::DECIMAL(30, 0) * 0.001 AS wide,
    CASE WHEN n % 5 > 0 THEN n % 2 = 0 END AS flag, DATE '1600-01-01' + (n * 97)::INTEGER AS day,
    md5(n::VARCHAR)::UUID AS uuid, n / 7 AS ratio, n / 8 AS eighths,
    make_timestamp((hash(n) % 9e15::BIGINT)::BIGINT - 4e15::BIGINT) AS moment,
    CASE WHEN n % 4 > 0 THEN [{'k': m, 's': nullif(m % 3, 0) || '"'} FOR m IN range(n % 6)] END AS items
  FROM range(${count}) t(n)`;

describe('Parquet against DuckDB', () => {
  it.each([
    ['COMPRESSION snappy, ROW_GROUP_SIZE 6144', 7000],
    ['COMPRESSION uncompressed, PARQUET_VERSION v2', 4200],
    ['COMPRESSION zstd, PARQUET_VERSION v2', 200],
    ['COMPRESSION gzip', 200],
    ['COMPRESSION brotli', 200],
    ['COMPRESSION lz4_raw', 200],
  ])('reads %s', async (settings, count) => {
    const { rows, lines } = await read(await written(mixed(count), settings));
    const spelt = `SELECT COLUMNS(* EXCLUDE (moment, items, ratio, eighths))::VARCHAR, ratio, eighths,
      replace(strftime(moment, '%Y-%m-%dT%H:%M:%S.%f'), '.000000', '') AS moment, to_json(items)::VARCHAR AS items
      FROM (${mixed(count)})`;
    const expected = (await duck.runAndReadAll(spelt)).getRowObjects();
    const line = (row: Record<string, unknown>) =>
      Object.keys(expected[0])
        .map((name) => String(row[name] ?? null).replace(/^[A-Z][a-z]+:/, ''))
        .join('|');
    expect(rows.map(line)).toEqual(expected.map(line));
    expect(lines.every((value, index) => value === index + 1)).toBe(true);
  });

  it.each([
    ["'-9223372036854775808'::BIGINT", 'Number:-9223372036854775808'],
    ['4294967295::UINTEGER', 'Number:4294967295'],
    ["'-0.05'::DECIMAL(4, 2)", 'Number:-0.05'],
    [`'-${'9'.repeat(28)}.0123456789'::DECIMAL(38, 10)`, `Number:-${'9'.repeat(28)}.0123456789`],
    ['0.1::FLOAT', 'Number:0.1'],
    ['3.4e38::FLOAT', 'Number:3.4e+38'],
    ["'-inf'::DOUBLE", 'Number:-Infinity'],
    ["'nan'::FLOAT", 'Number:NaN'],
    ['true', 'Boolean:true'],
    ["TIMESTAMP_NS '1969-12-31 23:59:59.999999999'", 'Temporal:1969-12-31T23:59:59.999999999'],
    ["TIMESTAMP_NS '2262-01-01 00:00:00.000000001'", 'Temporal:2262-01-01T00:00:00.000000001'],
    ["TIMESTAMP_MS '0001-01-01 00:00:00.5'", 'Temporal:0001-01-01T00:00:00.500'],
    ["TIMESTAMPTZ '9999-12-31 23:59:59.999999+00'", 'Temporal:9999-12-31T23:59:59.999999Z'],
    ["TIME '01:02:03.000004'", 'Temporal:01:02:03.000004'],
    ["'abc'::BLOB", 'abc'],
    ["'a\\xFF'::BLOB", 'Error:bytes that are not UTF-8 text (0x61ff)'],
    ["['\\xFF'::BLOB]", 'Error:bytes that are not UTF-8 text (0xff)'],
    ['INTERVAL 1 DAY', 'Error:a Parquet INTERVAL, which is not supported'],
    ['MAP {9: [1.50], 2: [], 5: NULL}', 'Nested:{"9":[1.50],"2":[],"5":null}'],
    ["{'a': [[1], [], NULL, [2, NULL]], 'b': 'nan'::DOUBLE}", 'Nested:{"a":[[1],[],null,[2,null]],"b":"NaN"}'],
  ])('formats %s', async (value, expected) => {
    expect((await read(await written(`SELECT ${value} AS v`))).rows).toEqual([{ v: expected }]);
  });
});

describe('Parquet files', () => {
  it.each([
    [86_399_999_999_999n, 5_373_484, '9999-12-31T23:59:59.999999999'],
    [-32_509_551_616_000n, -105_862_232, '+290000-12-30T23:00:00'],
  ])('formats the INT96 of %d nanoseconds on Julian day %d', (nanos, day, expected) => {
    const view = new DataView(new ArrayBuffer(12));
    view.setBigInt64(0, nanos, true);
    view.setInt32(8, day, true);
    const out = new TextBuffer();
    formatterOf({ name: 'v', type: 'INT96' })?.(out, view, 0, 12);
    expect(out.bytes.toString('utf8', 0, out.length)).toBe(expected);
  });

  it.each([
    ['DOUBLE', 2n ** 62n],
    ['DOUBLE', -(2n ** 100n)],
    ['FLOAT', 2n ** 30n],
    ['FLOAT', 2n ** 62n],
  ])('formats every digit of the %s %d', async (type, value) => {
    const { rows } = await read(await written(`SELECT '${value}'::${type} AS v`));
    expect(rows).toEqual([{ v: `Number:${value}` }]);
  });

  it('ends a batch early when its rows share a long value', async () => {
    const { rows, batches } = await read(await written("SELECT repeat('x', 100000) AS v FROM range(30)"));
    expect([rows.length, batches]).toEqual([30, 3]);
  });

  const words = Array.from({ length: 300 }, (_, n) => (n % 9 === 0 ? null : `prefix-${n}`));
  const paged = Buffer.from(
    parquetWriteBuffer({
      pageSize: 200,
      codec: 'UNCOMPRESSED',
      columnData: [
        { name: 'word', data: words, type: 'STRING', encoding: 'DELTA_BYTE_ARRAY' },
        { name: 'flag', data: words.map((word) => word === null), type: 'BOOLEAN', encoding: 'RLE' },
        { name: 'n', data: words.map((_, n) => n), type: 'INT32', encoding: 'BYTE_STREAM_SPLIT' },
      ],
    }),
  );

  it('lines up columns whose pages end at different rows', async () => {
    const { rows, batches } = await read(paged);
    expect(batches).toBeGreaterThan(5);
    expect(rows).toEqual(
      words.map((word, n) => ({ word: word ?? undefined, flag: `Boolean:${!word}`, n: `Number:${n}` })),
    );
  });

  it('follows paths through structs, lists, maps and JSON text', async () => {
    const file = await written(`
      SELECT {'City': 'Bonn', 'at': DATE '2025-03-01'} AS Address, [{'sku': 'a'}] AS items, MAP {'c': 1} AS m, '{"x":2}' AS j
      UNION ALL SELECT NULL, [], NULL, NULL`);
    const wanted = ['address.city', 'address.at', 'items.0.sku', 'm.c', 'j.x', 'address.none'];
    const { rows, columns } = await read(file, { wanted });
    expect(rows).toEqual([
      {
        'Address.City': 'Bonn',
        'Address.at': 'Temporal:2025-03-01',
        'items.0.sku': 'a',
        'm.c': 'Number:1',
        'j.x': 'Number:2',
      },
      {},
    ]);
    expect(columns.map(([, index]) => index)).toEqual([0, 1, 2, 3, 4]);
  });

  it('gives one empty batch for a file with no rows', async () => {
    const table = await read(await written('SELECT 1 AS a WHERE false'), { wanted: ['A'] });
    expect(table).toMatchObject({ batches: 1, rows: [], columns: [['a', 0, 1]] });
  });

  it.each([
    [{ maxColumns: 5 }, 'LAKEGATE_MAX_COLUMNS'],
    [{ maxJsonDepth: 2 }, 'LAKEGATE_MAX_JSON_DEPTH'],
    [{ maxRecordBytes: 150 }, 'LAKEGATE_MAX_RECORD_BYTES'],
    [{ maxUncompressedBytes: 20_000 }, 'LAKEGATE_MAX_UNCOMPRESSED_BYTES'],
    [{ maxExpansion: 1, expansionFloorBytes: 0 }, 'LAKEGATE_MAX_EXPANSION'],
  ])('names the limit %j', async (limits, setting) => {
    await expect(read(await written(mixed(200)), { limits })).rejects.toThrow(setting);
  });

  it('lets a fault of the source through, at whichever read', async () => {
    const fault = new InfraError('reset', 'The connection was reset');
    for (let failing = 0; failing < 5; failing++) {
      let reads = 0;
      const { size, read } = randomAccessOf(paged);
      const file = {
        size,
        read: (start: number, end: number) => (reads++ === failing ? Promise.reject(fault) : read(start, end)),
      };
      await expect(collectCells((options) => readParquet(file, options))).rejects.toBe(fault);
    }
  });

  it('never accepts a file that is cut short', async () => {
    for (let end = 0; end < paged.length; end += 41)
      expect(await verdictOf(read(paged.subarray(0, end)))).toBe('bad_parquet');
  });

  it.each(['uncompressed', 'uncompressed, PARQUET_VERSION v2', 'snappy', 'zstd', 'lz4_raw'])(
    'ends in all its rows or a refusal when damaged: %s',
    async (codec) => {
      const verdicts = new Set<string>();
      for (const mutant of mutantsOf(await written(mixed(12), `COMPRESSION ${codec}`), 200, { keepLength: true })) {
        verdicts.add(await verdictOf(read(mutant).then(({ rows }) => expect(rows).toHaveLength(12))));
      }
      expect([...verdicts]).toEqual(expect.arrayContaining(['read', 'bad_parquet']));
    },
  );
});
