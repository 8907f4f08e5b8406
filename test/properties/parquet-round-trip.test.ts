import { deepStrictEqual } from 'node:assert';
import fc from 'fast-check';
import { parquetMetadata, parquetReadObjects } from 'hyparquet';
import { expect, test } from 'vitest';
import { storageOf } from '../../shared/core/batch.js';
import { compareValues } from '../../shared/core/column-type.js';
import { arbitraryValue, EVERY_TYPE, fieldsOf, readRows, writeRows } from '../support/data-files.js';
import { duckDbReader } from '../support/duckdb.js';

const duckDbRows = await duckDbReader();

async function queryDuckDb(bytes, sql) {
  const rows = await duckDbRows(bytes, sql);
  const plain = (value) => value?.micros ?? value?.days ?? value?.value ?? value;
  return rows.map((row) => row.map((value) => (value?.bytes ? Buffer.from(value.bytes).toString() : plain(value))));
}

/** Without its annotations hyparquet gives what is stored, and not doubles and Dates. */
async function readWithHyparquet(bytes, fields) {
  const metadata = parquetMetadata(bytes.buffer);
  metadata.schema = metadata.schema.map((element) => ({
    ...element,
    converted_type: undefined,
    logical_type: undefined,
  }));
  const rows = await parquetReadObjects({ file: bytes.buffer, metadata, utf8: false });
  const exact = (value, type) => {
    if (value === null) return null;
    if (type.kind !== 'decimal') return value instanceof Uint8Array ? Buffer.from(value).toString() : value;
    if (!(value instanceof Uint8Array)) return BigInt(value);
    return BigInt.asIntN(value.length * 8, BigInt(`0x${Buffer.from(value).toString('hex')}`));
  };
  return rows.map((row) => fields.map(({ name, type }) => exact(row[name], type)));
}

async function expectAllReadersToGive(rows, bytes, fields) {
  deepStrictEqual(await readRows(bytes, fields), rows);
  deepStrictEqual(await readWithHyparquet(bytes, fields), rows);
  // Text is fetched as bytes, because DuckDB's client drops a leading U+FEFF when it decodes.
  const columns = fields.map(({ name, type }) => (storageOf(type) === 'bytes' ? `encode(${name})` : name));
  deepStrictEqual(await queryDuckDb(bytes, `SELECT ${columns.join()} FROM $file`), rows);
}

function expectTrueStats(stats, values, { mayLackBounds }) {
  const ordered = values.filter((value) => value !== null && !Number.isNaN(value)).sort(compareValues);
  expect(stats.nullCount).toBe(values.filter((value) => value === null).length);
  expect(stats.nanCount ?? 0).toBe(values.filter(Number.isNaN).length);
  if (ordered.length === 0 || (mayLackBounds && stats.nanCount)) {
    return expect([stats.lower, stats.upper]).toEqual([undefined, undefined]);
  }
  const isCut = (value) => typeof value === 'string' && Buffer.byteLength(value) > 64;
  expect(compareValues(stats.lower, ordered[0])).toBe(isCut(ordered[0]) ? -1 : 0);
  expect(compareValues(stats.upper, ordered.at(-1))).toBe(isCut(ordered.at(-1)) ? 1 : 0);
}

/** Runs of values from a pool, so that columns range from constant to nearly unique. */
function arbitraryColumn({ type, required }, rowCount) {
  const value = required ? arbitraryValue(type) : fc.option(arbitraryValue(type), { freq: 3 });
  const pool = fc.constantFrom(1, 3, 40, 300).chain((size) => fc.array(value, { minLength: size, maxLength: size }));
  return fc.tuple(pool, fc.constantFrom(1, 1, 7, 50)).map(([values, run]) => {
    return Array.from({ length: rowCount }, (_, row) => values[Math.floor(row / run) % values.length]);
  });
}

test.each(EVERY_TYPE)('every reader gives back the %s values written, and the statistics are true', async (type) => {
  const fields = fieldsOf(type, `${type}!`);
  const columns = fc
    .oneof(fc.integer({ min: 1, max: 20 }), fc.integer({ min: 200, max: 600 }))
    .chain((rowCount) => fc.tuple(...fields.map((field) => arbitraryColumn(field, rowCount))));
  const options = fc.record({
    batchRows: fc.constantFrom(3, 37, 1000),
    pageBytes: fc.constantFrom(100, 1000, undefined),
    rowGroupBytes: fc.constantFrom(1500, undefined),
  });
  const property = fc.asyncProperty(columns, options, async ([optional, required], options) => {
    const rows = optional.map((value, row) => [value, required[row]]);
    const { bytes, stats } = await writeRows(fields, rows, options);
    await expectAllReadersToGive(rows, bytes, fields);

    expect(stats).toMatchObject({ rowCount: rows.length, bytes: bytes.length });
    expectTrueStats(stats.columns[0], optional, { mayLackBounds: false });
    expectTrueStats(stats.columns[1], required, { mayLackBounds: false });
    let seen = 0;
    const keepRowGroup = ([group], rowCount) => {
      expectTrueStats(group, optional.slice(seen, (seen += rowCount)), { mayLackBounds: true });
      return false;
    };
    await readRows(bytes, fields, { keepRowGroup });
    expect(seen).toBe(rows.length);
  });
  await fc.assert(property, { seed: 20, numRuns: 12, endOnFailure: true });
});

test('a dictionary that fills up gives way to plain pages', async () => {
  const fields = fieldsOf('long', 'string', 'long!');
  const rows = Array.from({ length: 70_000 }, (_, row) => {
    const value = row < 25_000 ? row % 10 : row;
    return [
      row % 9 === 0 ? null : BigInt(value) * 7919n,
      row % 11 === 0 ? null : `a longer value ${value}`,
      BigInt(row) - 300n,
    ];
  });
  const { bytes } = await writeRows(fields, rows, { batchRows: 9000 });
  const chunks = parquetMetadata(bytes.buffer).row_groups[0].columns;
  expect(chunks.map(({ meta_data }) => meta_data.encodings.includes('RLE_DICTIONARY'))).toEqual([true, true, false]);
  await expectAllReadersToGive(rows, bytes, fields);
});

test('counters, noise and huge values survive the shortcuts around the compressor', async () => {
  const fields = fieldsOf('long!', 'long!', 'string');
  let noise = 1n;
  const rows = Array.from({ length: 30_000 }, (_, row) => {
    noise = BigInt.asIntN(64, noise * 6364136223846793005n + 1442695040888963407n);
    return [2n ** 32n - 40_000_000n + BigInt(row * 2999), noise, row % 10_000 === 5 ? `${row}`.repeat(600_000) : null];
  });
  await expectAllReadersToGive(rows, (await writeRows(fields, rows, { batchRows: 30_000 })).bytes, fields);
});

test('a filter in DuckDB finds NaN, either zero, and text past a shortened bound', async () => {
  const long = 'z'.repeat(100);
  const { bytes } = await writeRows(fieldsOf('double', 'float', 'string'), [
    [1, -0, 'a'],
    [NaN, -0, long],
  ]);
  const count = async (where) => (await queryDuckDb(bytes, `SELECT count(*) FROM $file WHERE ${where}`))[0][0];
  expect([await count('c1 > 5'), await count('c2 >= 0'), await count(`c3 = '${long}'`)]).toEqual([1n, 2n, 1n]);
});

test('a file of no rows is valid', async () => {
  const fields = fieldsOf('int', 'string');
  await expectAllReadersToGive([], (await writeRows(fields, [])).bytes, fields);
});
