import { deepStrictEqual } from 'node:assert';
import { setImmediate } from 'node:timers/promises';
import { inspect } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { constantVector, vectorOf } from '../../../shared/core/vectors.js';
import { transformValue } from '../../../shared/iceberg/transforms.js';
import { TableWriter } from '../../../shared/iceberg/writer/table-writer.js';
import { memorySink } from '../../support/bytes.js';
import { arbitraryValue, batchesOf, EVERY_TYPE, fieldsOf, readRows } from '../../support/data-files.js';
import { memoryScratch } from '../../support/memory/scratch.js';

const IDENTITY = { kind: 'identity' };

/** As a file on disk does, which shows up any use of a segment after the next has been read. */
function readingIntoRoom(file) {
  const read = file.read.bind(file);
  file.read = async (start, end, room) => {
    room.fill(0xee).set(await read(start, end));
    return room.subarray(0, end - start);
  };
  return file;
}

/** Field i is partitioned by transform i. */
function setUp(fields, transforms, { failAt = -1, ...options } = {}) {
  const partitionFields = transforms.map((transform, index) => ({ name: `p${index}`, sourceId: index + 1, transform }));
  const scratch = memoryScratch();
  const sinks = [];
  const seen = { mostOpen: 0, scratchFiles: 0, spills: [] };
  const openFile = () => {
    const sink = memorySink();
    const number = sinks.push(sink) - 1;
    seen.mostOpen = Math.max(seen.mostOpen, sinks.filter(({ state }) => state === 'open').length);
    const close = async () => {
      await setImmediate();
      if (number === failAt) throw new Error('upload failed');
      await sink.close();
    };
    return { location: String(number), sink: { ...sink, close } };
  };
  const writer = new TableWriter(
    { fields, partitionFields, specId: 3, lastColumnId: fields.length },
    {
      openFile,
      scratch: {
        async create() {
          return (seen.spills[seen.scratchFiles++] = readingIntoRoom(await scratch.create()));
        },
      },
      maxPartitions: 1000,
      ...options,
    },
  );
  const write = async (rows, batchRows = 500) => {
    for (const batch of batchesOf(fields, rows, batchRows)) await writer.write(batch);
  };
  const partitionOf = (row) => transforms.map((transform, at) => transformValue(transform, fields[at].type, row[at]));

  /** Every row must come back once, in its own partition, in its order. */
  const roundTrip = async (rows, batchRows) => {
    await write(rows, batchRows);
    const files = await writer.close();
    const [expected, actual] = [new Map(), new Map()];
    const add = (map, key, added) => (map.get(key) ?? map.set(key, []).get(key)).push(...added);
    for (const row of rows) add(expected, inspect(partitionOf(row)), [row]);
    for (const file of files)
      add(actual, inspect(file.partition), await readRows(sinks[file.location].bytes(), fields));
    deepStrictEqual(actual, expected);
    expect(sinks.map(({ state }) => state)).toEqual(files.map(() => 'closed'));
    expect(scratch.openFiles).toBe(0);
    return { files, partitionCount: expected.size };
  };
  return { writer, write, roundTrip, partitionOf, scratch, sinks, seen };
}

const numbered = (count, partitionOf) => Array.from({ length: count }, (_, row) => [partitionOf(row), `row ${row}`]);
const NUMBERED = fieldsOf('int', 'string');

const TRUNCATABLE = ['int', 'long', 'string', 'decimal(9,2)', 'decimal(18,6)', 'decimal(28,10)'];
const TIMES = ['date', 'timestamp', 'timestamptz'];
const CASES = [
  ...EVERY_TYPE.map((type) => [type, IDENTITY]),
  ...[...TRUNCATABLE, ...TIMES].map((type) => [type, { kind: 'bucket', n: 7 }]),
  ...TRUNCATABLE.flatMap((type) => [2, 10, 2 ** 31 - 1].map((n) => [type, { kind: 'truncate', n }])),
  ...TIMES.flatMap((type) => ['year', 'month', 'day'].map((kind) => [type, { kind }])),
  ['timestamp', { kind: 'hour' }],
];

/** Values on both sides of a partition's edge, where a key that is one off would show. */
function withNeighbours(value, type) {
  if (type.kind.startsWith('timestamp')) {
    const midnight = value - (value % 86_400_000_000n);
    return [value, midnight, midnight - 1n, midnight + 1n, midnight + 3_599_999_999n, midnight + 3_600_000_000n];
  }
  if (typeof value === 'string') return [value, `${value}é`, `é${value}`, `éé${value}`];
  if (typeof value === 'bigint') return [0n, 1n, 2n, 9n].map((step) => (value < 0n ? value + step : value - step));
  return type.kind === 'int' ? [0, 1, 2, 9].map((step) => (value < 0 ? value + step : value - step)) : [value];
}

test.each(CASES)('%s under %o agrees with transformValue', async (type, transform) => {
  const fields = fieldsOf(type);
  const { roundTrip, partitionOf } = setUp(fields, [transform]);
  const hasPartition = (row) => {
    try {
      return Boolean(partitionOf(row));
    } catch {
      return false;
    }
  };
  const values = fc.sample(arbitraryValue(fields[0].type), { seed: 7, numRuns: 25 });
  const rows = [...values.flatMap((value) => withNeighbours(value, fields[0].type)), null, ...values].map((v) => [v]);
  const { files, partitionCount } = await roundTrip(rows.filter(hasPartition), 40);
  expect(files).toHaveLength(partitionCount);
});

test('rows of every type survive scratch, under two partition fields', async () => {
  const fields = fieldsOf('long', 'boolean', ...EVERY_TYPE);
  const row = fc.tuple(...fields.map(({ type }) => fc.option(arbitraryValue(type))));
  const rows = fc.sample(row, { seed: 8, numRuns: 600 });
  for (const [bufferBytes, batchRows] of [
    [1, 1],
    [3000, 7],
    [50_000, 100],
  ]) {
    const { roundTrip, seen } = setUp(fields, [{ kind: 'bucket', n: 3 }, IDENTITY], { bufferBytes });
    expect((await roundTrip(rows, batchRows)).files).toHaveLength(12);
    expect(seen.scratchFiles).toBe(1);
  }
});

test('short numbers, long text and constants survive scratch, in less room than they take as CSV', async () => {
  const fields = fieldsOf('int', 'long', 'double', 'float', 'decimal(28,10)', 'string', 'string');
  const odd = [NaN, -0, Infinity, 1e300, 0.1 + 0.2];
  const rows = fc
    .sample(fc.nat(999), { seed: 9, numRuns: 4000, unbiased: true })
    .map((n, row) => [
      n % 3,
      row === 7 ? -(2n ** 63n) : BigInt(5000 - row),
      odd[row - 2000] ?? (n - 500) / 10,
      n % 7 === 0 ? null : Math.fround(n / 100),
      BigInt(n - 500),
      n % 5 === 0 ? [null, ''][n % 2] : `The parcel was left at door number ${n}`,
    ]);
  const { writer, seen, sinks } = setUp(fields, [IDENTITY], { bufferBytes: 150_000 });
  const labelOf = (row) => (row < 3000 ? 'first' : 'second');
  let done = 0;
  for (const { rowCount, columns } of batchesOf(fields.slice(0, -1), rows, 500)) {
    await writer.write({ rowCount, columns: [...columns, constantVector(fields[6].type, labelOf(done), rowCount)] });
    done += rowCount;
  }
  const labelled = rows.map((row, at) => [...row, labelOf(at)]);
  for (const { location, partition } of await writer.close()) {
    const expected = labelled.filter((row) => row[0] === partition[0]);
    deepStrictEqual(await readRows(sinks[location].bytes(), fields), expected);
  }
  expect(sinks).toHaveLength(3);
  expect(seen.spills[0].size).toBeLessThan(0.4 * rows.join('\n').length);
});

test('rows are written out whenever scratch is full, and keep their order', async () => {
  const { roundTrip, seen } = setUp(NUMBERED, [IDENTITY], { bufferBytes: 1, scratchBytes: 10_000 });
  const { files } = await roundTrip(
    numbered(4000, (row) => (row < 300 ? 0 : row % 3)),
    100,
  );
  expect(seen.scratchFiles).toBeGreaterThan(2);
  expect(files).toHaveLength(3 * seen.scratchFiles);
  expect(Math.max(...seen.spills.map(({ size }) => size))).toBeLessThan(11_500);
});

test('shuffled rows give one file per partition, with few sinks open at once', async () => {
  const { roundTrip, seen } = setUp(NUMBERED, [IDENTITY], { bufferBytes: 40_000 });
  const { files } = await roundTrip(numbered(10_000, (row) => (row < 600 ? 0 : (row * 7919) % 1000)));
  expect(files).toHaveLength(1000);
  expect(files[0]).toMatchObject({ specId: 3, partition: [0], splitOffsets: [4] });
  expect(seen.mostOpen).toBeGreaterThan(1);
  expect(seen.mostOpen).toBeLessThanOrEqual(8);
});

test('more keys than a dictionary holds may share a few partitions', async () => {
  const rows = Array.from({ length: 70_000 }, (_, row) => [row]);
  const { write, writer } = setUp(fieldsOf('date'), [{ kind: 'year' }]);
  await write(rows, 70_000);
  const files = await writer.close();
  const firstDayOf = (year) => Date.UTC(1970 + year, 0) / 86_400_000;
  expect(files.map(({ partition, rowCount, columns }) => [partition[0], columns[0].lower, rowCount])).toEqual(
    Array.from({ length: 192 }, (_, year) => [
      year,
      firstDayOf(year),
      Math.min(firstDayOf(year + 1), 70_000) - firstDayOf(year),
    ]),
  );
});

test.each([
  ['an unpartitioned file', [], () => 1, { bufferBytes: 1 }],
  ['a file of one partition', [IDENTITY], () => 1, { bufferBytes: 1 }],
  ['a small file', [IDENTITY], (row) => row % 30, {}],
])('%s does not touch scratch', async (_, transforms, partitionOf, options) => {
  const { roundTrip, seen } = setUp(NUMBERED, transforms, options);
  await roundTrip(numbered(5000, partitionOf), 5000);
  expect(seen.scratchFiles).toBe(0);
});

test('a repeated range is counted at the size that sorting may give it', async () => {
  const { writer, seen } = setUp(NUMBERED, [IDENTITY], { bufferBytes: 100_000 });
  const partitions = vectorOf(
    NUMBERED[0].type,
    Array.from({ length: 200 }, (_, row) => row % 4),
  );
  await writer.write({ rowCount: 200, columns: [partitions, constantVector(NUMBERED[1].type, 'x'.repeat(1000), 200)] });
  expect(seen.scratchFiles).toBe(1);
  expect((await writer.close()).map(({ rowCount }) => rowCount)).toEqual([50, 50, 50, 50]);
});

test('files roll at the target size', async () => {
  const { roundTrip } = setUp(NUMBERED, [IDENTITY], { targetFileBytes: 10_000, bufferBytes: 10_000 });
  const { files } = await roundTrip(
    numbered(16_000, (row) => (row < 8000 ? 0 : row % 2)),
    100,
  );
  expect(files.length).toBeGreaterThan(6);
  expect(Math.max(...files.map(({ bytes }) => bytes))).toBeLessThan(12_000);
  // Only the last file of each partition falls short.
  expect(files.filter(({ bytes }) => bytes < 9000).length).toBeLessThanOrEqual(2);
});

test('no rows gives no files', async () => {
  const { writer, sinks } = setUp(NUMBERED, []);
  await writer.write({ rowCount: 0, columns: [] });
  expect([await writer.close(), sinks]).toEqual([[], []]);
});

test('too many partitions is a verdict that names both remedies, and abort frees everything', async () => {
  const { writer, write, scratch, sinks } = setUp(NUMBERED, [IDENTITY], { maxPartitions: 5, bufferBytes: 1 });
  await write(
    numbered(5, (row) => row),
    1,
  );
  await expect(write([[5, '']])).rejects.toMatchObject({
    name: 'BadFileError',
    message: expect.stringMatching(/more than 5 partitions.*write\.partition_by.*LAKEGATE_MAX_PARTITIONS/),
  });
  expect([scratch.openFiles, sinks[0].state]).toEqual([1, 'open']);
  await writer.abort();
  expect([scratch.openFiles, sinks[0].state]).toEqual([0, 'aborted']);
});

test.each([0, 12, 29])('a failure of upload %i fails close, and abort leaves nothing open', async (failAt) => {
  const { writer, write, scratch, sinks } = setUp(NUMBERED, [IDENTITY], { failAt, bufferBytes: 1 });
  await write(numbered(90, (row) => row % 30));
  await expect(writer.close()).rejects.toThrow('upload failed');
  await writer.abort();
  expect(sinks[failAt].state).toBe('aborted');
  expect([scratch.openFiles, sinks.filter(({ state }) => state === 'open')]).toEqual([0, []]);
});
