// What the round trips do not reach: Snappy on any bytes, and the workspace that all conversions share.
import fc from 'fast-check';
import { snappyUncompress } from 'hyparquet/src/snappy.js';
import { snappyCompress } from 'hyparquet-writer/src/snappy.js';
import { expect, test } from 'vitest';
import { MB } from '../../../shared/core/limits.js';
import { vectorOf } from '../../../shared/core/vectors.js';
import { bytesAt, copyIn, inWorkspace, reserve, reserveFilled } from '../../../shared/core/workspace.js';
import { uncompressSnappy } from '../../../shared/parquet/snappy.js';
import { compressedRoom, PageCompressor } from '../../../shared/parquet/write/compressor.js';
import { ParquetFileWriter } from '../../../shared/parquet/write/file-writer.js';
import { ColumnParser } from '../../../shared/validation/values/column-parser.js';
import { createDialect } from '../../../shared/validation/values/dialect.js';
import { memorySink, sourceOf } from '../../support/bytes.js';
import { fieldsOf, readRows, writeRows } from '../../support/data-files.js';
import { contractOf, run } from '../validation/run.js';

function compress(bytes: Uint8Array, levelBytes = 0) {
  return inWorkspace(() => {
    const start = copyIn(bytes);
    const out = reserve(compressedRoom(bytes.length));
    const levels = { start, end: start + levelBytes };
    const end = new PageCompressor().compress(levels, { start: levels.end, end: start + bytes.length }, out);
    return bytesAt(out, end).slice();
  });
}

/** Leaves other bytes behind every region that the next piece of work reserves. */
function soil(byte: number) {
  inWorkspace(() => reserveFilled(2 * MB, byte));
}

function noise(length: number, seed: number) {
  let state = seed | 1;
  return Buffer.from(Uint8Array.from({ length }, () => (state = Math.imul(state, 0x2c9277b5) + 1) >>> 24));
}

const STRETCHES = fc.oneof(
  fc.tuple(fc.nat(70), fc.nat(5)).map(([length, seed]) => noise(length, seed)),
  fc.tuple(fc.nat(40_000), fc.nat(5)).map(([length, seed]) => noise(length, seed)),
  fc
    .tuple(fc.nat(70_000), fc.integer({ min: 1, max: 3000 }))
    .map(([length, period]) => Buffer.alloc(length, noise(period, 9))),
);
const COUNTERS = fc
  .tuple(fc.constantFrom(0n, -700n, 2n ** 24n - 900n, 2n ** 32n - 900n), fc.bigInt(1n, 5000n))
  .map(([first, step]) =>
    Buffer.from(BigInt64Array.from({ length: 1000 }, (_, at) => first + step * BigInt(at)).buffer),
  );

test('hyparquet uncompresses what the Snappy kernels write, within the room that is left for it', () => {
  const inputs = fc.oneof(fc.array(STRETCHES, { maxLength: 8 }).map(Buffer.concat), COUNTERS);
  for (const input of fc.sample(inputs, { seed: 3, numRuns: 300, unbiased: true })) {
    const compressed = compress(input);
    const output = new Uint8Array(input.length);
    snappyUncompress(compressed, output);
    expect(input.equals(output)).toBe(true);
    expect(compressed.length).toBeLessThanOrEqual(compressedRoom(input.length));
  }
  expect(compress(Buffer.alloc(MB, 'lakegate')).length).toBeLessThan(MB / 15);
});

test("the Snappy kernel reads another writer's streams, and a damaged one as hyparquet does or not at all", () => {
  const inputs = fc.array(STRETCHES, { minLength: 1, maxLength: 3 }).map(Buffer.concat);
  const cases = fc.sample(fc.tuple(inputs, fc.nat(), fc.nat(255)), { seed: 4, numRuns: 150, unbiased: true });
  let refusals = 0;
  for (const [input, place, byte] of cases) {
    const stream = snappyCompress(input);
    expect(input.equals(uncompressSnappy(stream, input.length))).toBe(true);
    expect(() => uncompressSnappy(stream.subarray(0, -1), input.length)).toThrow();
    stream[place % Math.min(stream.length, 12)] = byte;
    let output: Uint8Array;
    try {
      output = uncompressSnappy(stream, input.length);
    } catch {
      refusals++;
      continue;
    }
    const expected = Buffer.alloc(input.length);
    snappyUncompress(stream, expected);
    expect(expected.equals(output)).toBe(true);
  }
  expect(refusals).toBeGreaterThan(20);
});

test('the Snappy kernel reads the forms that writers seldom use, and no copy from before the start', () => {
  const stream = [7, 0xfc, 1, 0, 0, 0, 97, 98, (4 << 2) | 3, 2, 0, 0, 0];
  expect(Buffer.from(uncompressSnappy(Uint8Array.from(stream), 7)).toString()).toBe('abababa');
  for (const offset of [0, 3]) expect(() => uncompressSnappy(Uint8Array.from(stream.with(9, offset)), 7)).toThrow();
});

test('values are compressed although the levels before them are noise', () => {
  const page = Buffer.concat([noise(8192, 3), Buffer.alloc(65_536, 'lakegate')]);
  const compressed = compress(page, 8192);
  const output = new Uint8Array(page.length);
  snappyUncompress(compressed, output);
  expect(page.equals(output)).toBe(true);
  expect(compressed.length).toBeLessThan(2 * 8192);
});

test('a file does not depend on what the workspace held before', async () => {
  const fields = fieldsOf('boolean', 'int', 'string', 'decimal(30,2)', 'double');
  for (const length of [1, 7, 13, 1001]) {
    const rows = Array.from({ length }, (_, row) =>
      [row % 3 === 0, row % 5, 'ab'.repeat(row % 11), BigInt(row % 7), row / 3].map((value, at) =>
        (row + at) % 4 === 3 ? null : value,
      ),
    );
    soil(0);
    const { bytes } = await writeRows(fields, rows);
    soil(0xff);
    expect((await writeRows(fields, rows)).bytes).toEqual(bytes);
  }
});

test('conversions that take turns give what each gives alone', async () => {
  const contract = contractOf({ id: 'long', note: 'string', day: 'date' });
  const texts = [1, 2, 3].map((file) => {
    const line = (_: unknown, row: number) => `${file * row},"${'a""'.repeat(file + (row % 30))}",2026-0${file}-11\n`;
    return `id,note,day\n${Array.from({ length: 20_000 }, line).join('')}`;
  });
  const fields = fieldsOf('long', 'string', 'date');
  const convert = async (text: string) => {
    const sink = memorySink();
    const writer = new ParquetFileWriter(fields, sink, { rowGroupBytes: 200_000 });
    const { verdict } = await run(sourceOf(text, { chunkSize: 50_000 }), contract, { openOutput: () => writer });
    return { verdict, file: Buffer.from(sink.bytes()).toString('latin1') };
  };
  const alone = [];
  for (const text of texts) alone.push(await convert(text));
  expect(alone.map(({ verdict }) => verdict)).toEqual(['accepted', 'accepted', 'accepted']);
  expect(await Promise.all(texts.map(convert))).toEqual(alone);
});

test('cells that lie megabytes apart are parsed and written', async () => {
  const texts = ['12', `${'0'.repeat(200)}7`, '', '-5'];
  const data = Buffer.alloc(8 * MB, '9');
  const starts = Int32Array.of(7 * MB, 3, 0, 2 * MB);
  const ends = starts.map((start, row) => start + data.write(texts[row], start));
  const cells = { name: 'c', wanted: 0, firstLine: 1, bytes: data, starts, ends, kinds: undefined };
  const fields = fieldsOf('int', 'string');
  const columns = fields.map(({ type }) => new ColumnParser(type, createDialect({})).parse(cells, 4).vector);
  const sink = memorySink();
  const writer = new ParquetFileWriter(fields, sink);
  await writer.write({ rowCount: 4, columns });
  await writer.close();
  expect(await readRows(sink.bytes(), fields)).toEqual(
    [12, 7, null, -5].map((value, row) => [value, texts[row] || null]),
  );
});

test('a value larger than the workspace makes it grow', async () => {
  const fields = fieldsOf('string');
  const text = noise(MB, 1).toString('hex').repeat(13);
  const sink = memorySink();
  const writer = new ParquetFileWriter(fields, sink);
  await writer.write({ rowCount: 2, columns: [vectorOf(fields[0].type, ['small', text])] });
  await writer.close();
  expect((await readRows(sink.bytes(), fields)).map(([value]) => value === text)).toEqual([false, true]);
});
