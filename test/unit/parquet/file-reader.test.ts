import { expect, test } from 'vitest';
import { rowsOf } from '../../../shared/core/vectors.js';
import { readDataFile } from '../../../shared/parquet/read/file-reader.js';
import { randomAccessOf } from '../../support/bytes.js';
import { fieldsOf, readRows, writeRows } from '../../support/data-files.js';

const FIELDS = fieldsOf('int!', 'double', 'double', 'double', 'double');
const ROWS = Array.from({ length: 40_000 }, (_, row) => [
  row,
  ...[1, 2, 3, 4].map((step) => Math.sin(row * step + 0.5)),
]);
const large = await writeRows(FIELDS, ROWS, { rowGroupBytes: 600_000 });
const groupCount = large.stats.splitOffsets.length;

async function readCounting(bytes, fields, options = {}) {
  const sizes = [];
  const file = randomAccessOf(bytes);
  const read = (start, end) => (sizes.push(end - start), file.read(start, end));
  const batches = [];
  for await (const batch of readDataFile({ size: file.size, read }, fields, options)) batches.push(rowsOf(batch));
  return { batches, rows: batches.flat(), requests: sizes.length, fetched: sizes.reduce((a, b) => a + b) };
}

test('a small file takes one request', async () => {
  const { bytes } = await writeRows(FIELDS, ROWS.slice(0, 1000));
  expect(await readCounting(bytes, FIELDS)).toMatchObject({ requests: 1, rows: ROWS.slice(0, 1000) });
});

test('only the tail and the wanted chunks are fetched, neighbours together', async () => {
  expect(groupCount).toBeGreaterThan(2);
  const apart = await readCounting(large.bytes, [FIELDS[3], FIELDS[1]]);
  expect(apart.rows).toEqual(ROWS.map((row) => [row[3], row[1]]));
  expect(apart.requests).toBeLessThanOrEqual(1 + 2 * groupCount);
  expect(apart.fetched).toBeLessThanOrEqual(32 * 1024 + large.stats.columns[1].bytes + large.stats.columns[3].bytes);
  expect((await readCounting(large.bytes, FIELDS.slice(0, 3))).requests).toBeLessThanOrEqual(1 + groupCount);
});

test('a row group that is not kept is not fetched', async () => {
  const keepRowGroup = ([{ lower, upper }]) => lower <= 20_000 && 20_000 <= upper;
  const { rows, requests } = await readCounting(large.bytes, FIELDS, { keepRowGroup });
  expect(requests).toBe(2);
  expect(rows).toEqual(ROWS.slice(rows[0][0], rows[0][0] + rows.length));
  expect(rows).toContainEqual(ROWS[20_000]);
});

test('a footer longer than the first request takes one more, and no fields still gives the row count', async () => {
  const { bytes } = await writeRows(FIELDS, ROWS.slice(0, 3000), { rowGroupBytes: 1, batchRows: 10 });
  const { rows, requests } = await readCounting(bytes, []);
  expect([rows.length, requests]).toEqual([3000, 2]);
});

test('batches are bounded in rows and in bytes', async () => {
  const fields = fieldsOf('string');
  const largestBatch = async (rows) => {
    const { batches } = await readCounting((await writeRows(fields, rows)).bytes, fields);
    return Math.max(...batches.map((batch) => batch.length));
  };
  expect(await largestBatch(Array(20_000).fill(['a']))).toBe(8192);
  expect(await largestBatch(Array.from({ length: 20 }, (_, row) => [`${row}`.padEnd(1e6)]))).toBeLessThanOrEqual(5);
});

test.each([
  ['int', 'long', [-(2 ** 31), 7], [-(2n ** 31n), 7n]],
  ['float', 'double', [-1.5, Math.fround(0.1)], [-1.5, Math.fround(0.1)]],
  ['decimal(9,2)', 'decimal(18,2)', [-999_999_999n, 128n]],
  ['decimal(9,2)', 'decimal(30,2)', [-999_999_999n, 128n]],
  ['decimal(18,2)', 'decimal(19,2)', [1n - 10n ** 18n, 10n ** 18n - 1n]],
  ['decimal(20,2)', 'decimal(38,2)', [1n - 10n ** 20n, 10n ** 20n - 1n]],
])('%s widens to %s, in values and in bounds', async (from, to, stored, widened = stored) => {
  const rowsWith = ([low, high], repeats) =>
    Array(repeats)
      .fill([[high], [null], [low]])
      .flat();
  for (const repeats of [1, 50]) {
    const { bytes } = await writeRows(fieldsOf(from), rowsWith(stored, repeats));
    const seen = [];
    const keepRowGroup = (stats) => seen.push(...stats) > 0;
    expect(await readRows(bytes, fieldsOf(to), { keepRowGroup })).toEqual(rowsWith(widened, repeats));
    expect(seen).toMatchObject([{ fieldId: 1, nullCount: repeats, lower: widened[0], upper: widened[1] }]);
  }
});

test('fields are matched by id, and one that the file lacks is null and has no statistics', async () => {
  const [first, second, third] = fieldsOf('int', 'string', 'string');
  const { bytes } = await writeRows([first, second], [[1, '\uFEFFa']]);
  const seen = [];
  const keepRowGroup = (stats) => seen.push(...stats) > 0;
  const renamed = [
    { ...third, name: 'c2' },
    { ...second, name: 'c1' },
  ];
  expect(await readRows(bytes, renamed, { keepRowGroup })).toEqual([[null, '\uFEFFa']]);
  expect(seen).toMatchObject([{ fieldId: 2, lower: '\uFEFFa' }]);
});

test.each([
  ['long', 'int'],
  ['int', 'float'],
  ['decimal(9,2)', 'decimal(12,3)'],
  ['decimal(9,0)', 'int'],
  ['decimal(20,2)', 'decimal(18,2)'],
])('%s is not read as %s', async (from, to) => {
  const { bytes } = await writeRows(fieldsOf(from), [[1]]);
  await expect(readRows(bytes, fieldsOf(to))).rejects.toThrow('stores column c1 as');
});

test('a truncated file is refused', async () => {
  await expect(readRows(large.bytes.subarray(0, -3), FIELDS)).rejects.toThrow('no Parquet footer');
});
