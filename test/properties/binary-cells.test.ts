// Parquet's numbers go into their columns without being spelt. They must end exactly as if they had been.
import fc from 'fast-check';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { expect, test } from 'vitest';
import { parseColumnType } from '../../shared/core/column-type.js';
import { DEFAULT_LIMITS } from '../../shared/core/limits.js';
import { readParquet } from '../../shared/readers/parquet/read-parquet.js';
import { randomAccessOf } from '../support/bytes.js';
import { contractOf, run } from '../unit/validation/run.js';

/** Signed integers of so many bits, many of them at a power of two or ten, where a column's limit lies. */
function integers(bits: number) {
  const near = (base: bigint, most: number) =>
    fc
      .tuple(fc.nat(most), fc.constantFrom(-1n, 0n, 0n, 1n), fc.constantFrom(-1n, 1n))
      .map(([power, offset, sign]) => sign * (base ** BigInt(power) + offset));
  const round = fc
    .tuple(fc.bigInt(-99_999n, 99_999n), fc.nat(12))
    .map(([digits, zeros]) => digits * 10n ** BigInt(zeros));
  const any = fc.bigInt(-(2n ** BigInt(bits - 1)), 2n ** BigInt(bits - 1));
  return fc
    .oneof(any, round, near(2n, bits), near(10n, Math.ceil(bits * 0.3)))
    .map((value) => BigInt.asIntN(bits, value));
}

const int32 = integers(32).map(Number);
const bigEndian = (width: number) =>
  integers(8 * width).map((value) =>
    Buffer.from(
      BigInt.asUintN(8 * width, value)
        .toString(16)
        .padStart(2 * width, '0'),
      'hex',
    ),
  );
const decimal = (scale: number) => ({ logical_type: { type: 'DECIMAL', scale, precision: 38 } });
const moment = (unit: string, isAdjustedToUTC: boolean) => ({
  type: 'INT64',
  logical_type: { type: 'TIMESTAMP', unit, isAdjustedToUTC },
});

const EXACT = ['int', 'long', 'decimal(4,2)', 'decimal(9,0)', 'decimal(18,6)', 'decimal(20,2)', 'decimal(38,10)'];
const MOMENTS = ['timestamp', 'timestamptz'];
const SOURCES = [
  { element: { type: 'INT32' }, values: int32, types: EXACT },
  { element: { type: 'INT64' }, values: integers(64), types: EXACT },
  { element: { type: 'INT32', ...decimal(2) }, values: int32, types: EXACT },
  { element: { type: 'INT64', ...decimal(6) }, values: integers(64), types: EXACT },
  ...[4, 5, 8, 9, 13, 16].map((width) => ({
    element: { type: 'FIXED_LEN_BYTE_ARRAY', type_length: width, ...decimal(width % 2 ? 2 : 10) },
    values: bigEndian(width),
    types: EXACT,
  })),
  { element: { type: 'INT32', logical_type: { type: 'DATE' } }, values: int32, types: ['date'] },
  ...['MILLIS', 'MICROS', 'NANOS'].flatMap((unit) => [
    { element: moment(unit, true), values: integers(64), types: ['timestamptz'] },
    { element: moment(unit, false), values: integers(64), types: MOMENTS },
  ]),
  { element: { type: 'DOUBLE' }, values: fc.double(), types: ['double'] },
  { element: { type: 'FLOAT' }, values: fc.float(), types: ['float'] },
];

function fileOf(element, data, encoding = 'PLAIN') {
  const schema = [
    { name: 'root', num_children: 1 },
    { name: 'v', repetition_type: 'OPTIONAL', ...element },
  ];
  const columnData = [{ name: 'v', data, encoding }];
  return Buffer.from(parquetWriteBuffer({ schema, columnData, statistics: false, rowGroupSize: 25 }));
}

async function isBinary(file: Buffer, type: string, format = {}) {
  const options = { wanted: [{ names: ['v'] }], types: [parseColumnType(type)], format, limits: DEFAULT_LIMITS };
  for await (const { columns } of readParquet(randomAccessOf(file), options)) return columns[0].binary !== undefined;
}

/** A null word with a digit makes the validator ask for text. */
const contractsOf = (type: string) =>
  ['none', 'none1'].map((word) =>
    contractOf({ v: type }, { format: { nulls: [word] }, checks: { max_rejected_share: 1, min_rows: 0 } }),
  );

async function outcome(file: Buffer, contract) {
  const { rows, rejects, problems, verdict } = await run(file, contract);
  return { rows, rejects, problems, verdict };
}

test.each(SOURCES)(
  'binary and spelt cells give the same rows and refusals: $element',
  async ({ element, values, types }) => {
    const column = fc.array(fc.option(values, { freq: 8 }), { minLength: 1, maxLength: 80, size: 'max' });
    let loaded = 0;
    const property = fc.asyncProperty(
      column,
      fc.constantFrom(...types.map((type) => ({ type, contracts: contractsOf(type) }))),
      fc.constantFrom('PLAIN', 'RLE_DICTIONARY'),
      async (data, { type, contracts }, encoding) => {
        const file = fileOf(element, data, encoding);
        expect(await isBinary(file, type)).toBe(true);
        const binary = await outcome(file, contracts[0]);
        expect(binary).toEqual(await outcome(file, contracts[1]));
        loaded += binary.rows?.filter(([value]) => value !== null).length ?? 0;
      },
    );
    await fc.assert(property, { seed: 9, numRuns: 60 });
    expect(loaded).toBeGreaterThan(100);
  },
);

test('cells are spelt where their values would change on the way', async () => {
  const local = fileOf(moment('MICROS', false), [0n]);
  expect(await isBinary(local, 'timestamptz', { timezone: 'Europe/Berlin' })).toBe(false);
  expect(await isBinary(fileOf(moment('MICROS', true), [0n]), 'timestamp')).toBe(false);
  expect(await isBinary(fileOf({ type: 'FLOAT' }, [0.1]), 'double')).toBe(false);
  expect(await isBinary(fileOf({ type: 'INT32', converted_type: 'UINT_32' }, [1]), 'int')).toBe(false);
  expect(await isBinary(fileOf({ type: 'INT32' }, [1]), 'string')).toBe(false);
});

test('a number that the contract calls null is null, and a trailer is found by its digits', async () => {
  const file = fileOf({ type: 'INT32' }, [5, -999]);
  expect((await run(file, contractOf({ v: 'int' }, { format: { nulls: ['-999'] } }))).rows).toEqual([[5], [null]]);
  const trailed = contractOf({ v: 'int' }, { format: { trailer: { starts_with: '-999' } } });
  expect((await run(file, trailed)).rows).toEqual([[5]]);
});

test.each([
  ['the dictionary has no other', []],
  ['later pages use the others', [8, 9, 10, 11]],
])('a page whose indexes have no bits takes the first value, when %s', async (_, later) => {
  const varied = Array.from({ length: 40 }, (_, row) => row % 4);
  const data = [...varied, ...new Array(40 - later.length).fill(7), ...later];
  const columnData = [{ name: 'v', data, type: 'INT32', encoding: 'RLE_DICTIONARY' }];
  const file = Buffer.from(parquetWriteBuffer({ columnData, rowGroupSize: 40, pageSize: 64 }));
  expect((await run(file, contractOf({ v: 'int' }))).rows?.flat()).toEqual(data);
});
