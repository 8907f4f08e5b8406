import fc from 'fast-check';
import type { ColumnBatch } from '../../shared/core/batch.js';
import { parseColumnType, type ColumnType, type Field, type Value } from '../../shared/core/column-type.js';
import { rowsOf } from '../../shared/core/vectors.js';
import { readDataFile, type ReadDataFileOptions } from '../../shared/parquet/read/file-reader.js';
import { ParquetFileWriter, type WriterOptions } from '../../shared/parquet/write/file-writer.js';
import { batchOf } from './batches.js';
import { memorySink, randomAccessOf } from './bytes.js';

export const EVERY_TYPE = [
  ...['boolean', 'int', 'long', 'float', 'double', 'date', 'timestamp', 'timestamptz', 'string', 'json'],
  ...['decimal(9,2)', 'decimal(10,0)', 'decimal(18,6)', 'decimal(19,4)', 'decimal(28,10)', 'decimal(38,38)'],
];

/** Fields c1, c2... with ids 1, 2... A type that ends in `!` is required. */
export function fieldsOf(...types: string[]): Field[] {
  return types.map((type, index) => ({
    id: index + 1,
    name: `c${index + 1}`,
    type: parseColumnType(type.replace('!', ''))!,
    required: type.endsWith('!'),
  }));
}

/** Over the whole range of the type, with a liking for its edges. */
export function arbitraryValue(type: ColumnType): fc.Arbitrary<Value> {
  switch (type.kind) {
    case 'boolean':
      return fc.boolean();
    case 'int':
      return fc.integer();
    case 'date':
      return fc.integer({ min: -719_162, max: 2_932_896 });
    case 'long':
      return fc.oneof(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.bigInt(-(2n ** 33n), 2n ** 33n));
    case 'timestamp':
    case 'timestamptz':
      return fc.bigInt(-62_135_596_800_000_000n, 253_402_300_799_999_999n);
    case 'float':
      return fc.oneof(fc.float(), fc.constantFrom(0, -0, NaN, Infinity, -Infinity));
    case 'double':
      return fc.oneof(fc.double(), fc.constantFrom(0, -0, NaN, Infinity, -Infinity));
    case 'decimal': {
      const max = 10n ** BigInt(type.precision) - 1n;
      return fc.oneof(fc.bigInt(-max, max), fc.bigInt(-300n, 300n), fc.constantFrom(max, -max));
    }
    default:
      return fc.oneof(
        fc.string({ unit: 'binary' }),
        fc.string({
          unit: fc.constantFrom('a', 'é', '\uFEFF', '\uD7FF', '\u{10FFFF}', '\0'),
          maxLength: 90,
          size: 'max',
        }),
        fc.string().map((text) => 'a long common prefix '.repeat(10) + text),
      );
  }
}

export function* batchesOf(fields: Field[], rows: Value[][], batchRows = 1000): Iterable<ColumnBatch> {
  const types = fields.map(({ type }) => type);
  for (let at = 0; at < rows.length; at += batchRows) yield batchOf(types, rows.slice(at, at + batchRows));
}

export async function writeRows(
  fields: Field[],
  rows: Value[][],
  options: WriterOptions & { batchRows?: number } = {},
) {
  const sink = memorySink();
  const writer = new ParquetFileWriter(fields, sink, options);
  for (const batch of batchesOf(fields, rows, options.batchRows)) await writer.write(batch);
  const stats = await writer.close();
  return { stats, bytes: new Uint8Array(sink.bytes()) };
}

export async function readRows(bytes: Uint8Array, fields: Field[], options?: ReadDataFileOptions) {
  const rows: Value[][] = [];
  for await (const batch of readDataFile(randomAccessOf(bytes), fields, options)) rows.push(...rowsOf(batch));
  return rows;
}
