import { parquetMetadata } from 'hyparquet';
import { expect, test } from 'vitest';
import packageJson from '../../../package.json' with { type: 'json' };
import { DELIVERY_ID } from '../../../shared/core/lineage.js';
import { constantVector, vectorOf } from '../../../shared/core/vectors.js';
import { ParquetFileWriter } from '../../../shared/parquet/write/file-writer.js';
import { memorySink } from '../../support/bytes.js';
import { fieldsOf, readRows, writeRows } from '../../support/data-files.js';

test('the schema follows the Parquet appendix of the Iceberg specification', async () => {
  const decimals = [9, 10, 18, 19, 21, 22, 38].map((precision) => `decimal(${precision},2)`);
  const { bytes } = await writeRows(fieldsOf('json!', 'date', 'timestamp', 'timestamptz', ...decimals), []);
  const { schema, created_by } = parquetMetadata(bytes.buffer);
  expect(created_by).toBe(`lakegate version ${packageJson.version}`);
  expect(schema.slice(1)).toMatchObject([
    { field_id: 1, type: 'BYTE_ARRAY', logical_type: { type: 'STRING' }, repetition_type: 'REQUIRED' },
    { field_id: 2, type: 'INT32', logical_type: { type: 'DATE' }, repetition_type: 'OPTIONAL' },
    { type: 'INT64', logical_type: { type: 'TIMESTAMP', unit: 'MICROS', isAdjustedToUTC: false } },
    { type: 'INT64', logical_type: { type: 'TIMESTAMP', unit: 'MICROS', isAdjustedToUTC: true } },
    { type: 'INT32', logical_type: { type: 'DECIMAL', precision: 9, scale: 2 } },
    { type: 'INT64' },
    { type: 'INT64' },
    ...[9, 9, 10, 16].map((type_length) => ({ type: 'FIXED_LEN_BYTE_ARRAY', type_length })),
  ]);
});

test.each([
  ['x'.repeat(64), 'x'.repeat(64), 'x'.repeat(64)],
  ['x'.repeat(65), 'x'.repeat(64), 'x'.repeat(63) + 'y'],
  ['x'.repeat(63) + 'é', 'x'.repeat(63), 'x'.repeat(62) + 'y'],
  ['\uD7FF'.repeat(30), '\uD7FF'.repeat(21), '\uD7FF'.repeat(20) + '\uE000'],
  ['a' + '\u{10FFFF}'.repeat(30), 'a' + '\u{10FFFF}'.repeat(15), 'b'],
  ['\u{10FFFF}'.repeat(30), '\u{10FFFF}'.repeat(16), undefined],
])('long text is cut between characters, and still bounded (%#)', async (text, lower, upper) => {
  const [column] = (await writeRows(fieldsOf('string'), [[text]])).stats.columns;
  expect([column.lower, column.upper]).toEqual([lower, upper]);
});

test('the footer names its calendar as Spark needs, and counts the pages of each encoding', async () => {
  const rows = Array.from({ length: 12_000 }, (_, row) => [BigInt(row % 7), BigInt(row)]);
  const { bytes } = await writeRows(fieldsOf('long!', 'long!'), rows);
  const { key_value_metadata, row_groups } = parquetMetadata(bytes.buffer);
  expect(key_value_metadata).toEqual([{ key: 'org.apache.spark.version', value: '3.5.0' }]);
  expect(row_groups[0].columns.map(({ meta_data }) => meta_data.encoding_stats)).toEqual([
    [
      { page_type: 'DICTIONARY_PAGE', encoding: 'PLAIN', count: 1 },
      { page_type: 'DATA_PAGE', encoding: 'RLE_DICTIONARY', count: 1 },
    ],
    [{ page_type: 'DATA_PAGE', encoding: 'PLAIN', count: 1 }],
  ]);
});

test('a bound of zero covers both zeros', async () => {
  const { stats } = await writeRows(fieldsOf('double', 'float'), [[0, -0]]);
  for (const { lower, upper } of stats.columns) expect([lower, upper]).toEqual([-0, 0]);
});

test('a delivery id has whole bounds and takes next to no room', async () => {
  const field = { ...fieldsOf('string!')[0], name: DELIVERY_ID };
  const id = 'd'.repeat(100);
  const sink = memorySink();
  const writer = new ParquetFileWriter([field], sink);
  await writer.write({ rowCount: 200_000, columns: [constantVector(field.type, id, 200_000)] });
  const [column] = (await writer.close()).columns;
  expect(column).toMatchObject({ lower: id, upper: id });
  expect(column.bytes).toBeLessThan(400);
  const { statistics } = parquetMetadata(sink.bytes()).row_groups[0].columns[0].meta_data;
  expect(statistics).toMatchObject({ min_value: id, max_value: id, is_max_value_exact: true });
});

test('row groups are bounded in bytes even within one batch, and the offsets and sizes add up', async () => {
  const rows = Array.from({ length: 40 }, (_, row) => [`${row}`.padEnd(400_000, 'abc')]);
  const { bytes, stats } = await writeRows(fieldsOf('string'), rows, { rowGroupBytes: 1_000_000 });
  const metadata = parquetMetadata(bytes.buffer);
  expect(Math.max(...metadata.row_groups.map((group) => Number(group.num_rows)))).toBeLessThanOrEqual(8);
  const starts = metadata.row_groups.map(({ columns: [{ meta_data }] }) => meta_data.data_page_offset);
  expect(stats.splitOffsets).toEqual(starts.map(Number));
  expect(4 + stats.columns[0].bytes + metadata.metadata_length + 8).toBe(bytes.length);
});

test('thousands of values that cycle get a dictionary, unless one has just failed for the field', async () => {
  const fields = fieldsOf('long');
  const failedDictionaries = new Set();
  const usesDictionary = async (distinct) => {
    const rows = Array.from({ length: 12_000 }, (_, row) => [BigInt(row % distinct)]);
    const { bytes } = await writeRows(fields, rows, { failedDictionaries });
    return parquetMetadata(bytes.buffer).row_groups[0].columns[0].meta_data.encodings.includes('RLE_DICTIONARY');
  };
  const outcomes = [];
  for (const distinct of [3000, 12_000, 3000, 100, 3000]) outcomes.push(await usesDictionary(distinct));
  expect(outcomes).toEqual([true, false, false, true, true]);
});

test('what a null slot or a slot past the batch holds is ignored', async () => {
  const fields = fieldsOf('int', 'string');
  const valid = Uint8Array.of(1, 0, 1, 0);
  const text = { ...vectorOf(fields[1].type, ['b', 'a', 'c', 'z']), valid };
  text.ends = Int32Array.of(1, -5000, 3, 4);
  const sink = memorySink();
  const writer = new ParquetFileWriter(fields, sink);
  await writer.write({ rowCount: 3, columns: [{ ...vectorOf(fields[0].type, [2, -9, 3, 99]), valid }, text] });
  expect((await writer.close()).columns).toMatchObject([
    { lower: 2, upper: 3, nullCount: 1 },
    { lower: 'b', upper: 'c', nullCount: 1 },
  ]);
  expect((await readRows(sink.bytes(), fields)).flat()).toEqual([2, 'b', null, null, 3, 'c']);
});

test('a batch that does not match the fields is a bug, and abort reaches the sink', async () => {
  await expect(writeRows(fieldsOf('int!'), [[1], [null]])).rejects.toThrow('c1 is required');
  const sink = memorySink();
  const writer = new ParquetFileWriter(fieldsOf('long'), sink);
  await expect(writer.write({ rowCount: 1, columns: [vectorOf({ kind: 'int' }, [1])] })).rejects.toThrow('got int32');
  await expect(writer.write({ rowCount: 1, columns: [] })).rejects.toThrow('1 columns');
  await writer.abort();
  expect(sink.state).toBe('aborted');
});
