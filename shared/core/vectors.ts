// The slow, simple way in and out of a vector: one JavaScript value at a time. Hot loops read the arrays directly.
import { isBinary, storageOf, type BytesVector, type ColumnBatch, type Vector } from './batch.js';
import type { ColumnType, Value } from './column-type.js';

// A leading U+FEFF is part of the value, not a byte-order mark.
const decoder = new TextDecoder('utf-8', { ignoreBOM: true });

export function valueAt(vector: Vector, row: number): Value {
  if (vector.valid?.[row] === 0) return null;
  switch (vector.storage) {
    case 'boolean':
      return vector.values[row] === 1;
    case 'bytes': {
      const bytes = vector.data.subarray(vector.starts[row], vector.ends[row]);
      return vector.isBinary ? Buffer.from(bytes).toString('hex') : decoder.decode(bytes);
    }
    case 'int128': {
      const view = new DataView(vector.values.buffer, vector.values.byteOffset + row * 16, 16);
      return (view.getBigInt64(0) << 64n) | view.getBigUint64(8);
    }
    default:
      return vector.values[row];
  }
}

/** For a text column that comes in runs, as lineage does: `map` is called only where a row's text is not the last one's. */
export function repeatedText<T>(vector: Vector, map: (text: string) => T): (row: number) => T {
  const { starts, ends, valid } = vector as BytesVector;
  let [start, end] = [-2, -2];
  let mapped: T;
  return (row) => {
    const from = valid?.[row] === 0 ? -1 : starts[row];
    if (from !== start || ends[row] !== end)
      [start, end, mapped] = [from, ends[row], map(String(valueAt(vector, row)))];
    return mapped;
  };
}

export function vectorOf(type: ColumnType, values: readonly Value[]): Vector {
  const valid = values.includes(null) ? Uint8Array.from(values, (value) => (value === null ? 0 : 1)) : undefined;
  const storage = storageOf(type);
  switch (storage) {
    case 'boolean':
      return { storage, valid, values: Uint8Array.from(values, Number) };
    case 'int32':
      return { storage, valid, values: Int32Array.from(values, Number) };
    case 'float32':
      return { storage, valid, values: Float32Array.from(values, Number) };
    case 'float64':
      return { storage, valid, values: Float64Array.from(values, Number) };
    case 'int64':
      return { storage, valid, values: BigInt64Array.from(values, (value) => BigInt(value ?? 0)) };
    case 'int128':
      return { storage, valid, values: packInt128(values) };
    case 'bytes':
      return isBinary(type)
        ? { storage, valid, ...packText(values, 'hex'), isBinary: true }
        : { storage, valid, ...packText(values, 'utf8') };
  }
}

/** The same value in every row. Text is stored once. */
export function constantVector(type: ColumnType, value: Value, rowCount: number): Vector {
  if (typeof value !== 'string' || isBinary(type)) return vectorOf(type, new Array<Value>(rowCount).fill(value));
  const data = Buffer.from(value);
  const ends = new Int32Array(rowCount).fill(data.length);
  return { storage: 'bytes', valid: undefined, data, starts: new Int32Array(rowCount), ends };
}

export function rowsOf(batch: ColumnBatch): Value[][] {
  return Array.from({ length: batch.rowCount }, (_, row) => batch.columns.map((vector) => valueAt(vector, row)));
}

function packInt128(values: readonly Value[]): Uint8Array {
  const view = new DataView(new ArrayBuffer(values.length * 16));
  values.forEach((value, row) => {
    const unscaled = BigInt(value ?? 0);
    view.setBigInt64(row * 16, unscaled >> 64n);
    view.setBigUint64(row * 16 + 8, unscaled);
  });
  return new Uint8Array(view.buffer);
}

function packText(
  values: readonly Value[],
  encoding: BufferEncoding,
): { data: Uint8Array; starts: Int32Array; ends: Int32Array } {
  const texts = values.map((value) => Buffer.from(String(value ?? ''), encoding));
  const offsets = new Int32Array(texts.length + 1);
  texts.forEach((text, row) => (offsets[row + 1] = offsets[row] + text.length));
  return { data: Buffer.concat(texts), starts: offsets.subarray(0, -1), ends: offsets.subarray(1) };
}

/** The given rows of a batch, in that order. Text still points into the original's bytes. */
export function takeRows(batch: ColumnBatch, rows: Int32Array): ColumnBatch {
  return { rowCount: rows.length, columns: batch.columns.map((vector) => takeVector(vector, rows)) };
}

export function takeVector(vector: Vector, rows: Int32Array): Vector {
  const valid = vector.valid && takeBytes(vector.valid, rows);
  switch (vector.storage) {
    case 'boolean':
      return { ...vector, valid, values: takeBytes(vector.values, rows) };
    case 'int32':
      return { ...vector, valid, values: new Int32Array(takeWords(vector.values, rows, 1)) };
    case 'float32':
      return { ...vector, valid, values: new Float32Array(takeWords(vector.values, rows, 1)) };
    case 'int64':
      return { ...vector, valid, values: new BigInt64Array(takeWords(vector.values, rows, 2)) };
    case 'float64':
      return { ...vector, valid, values: new Float64Array(takeWords(vector.values, rows, 2)) };
    case 'int128':
      return { ...vector, valid, values: new Uint8Array(takeWords(vector.values, rows, 4)) };
    case 'bytes': {
      const starts = new Int32Array(takeWords(vector.starts, rows, 1));
      return { ...vector, valid, starts, ends: new Int32Array(takeWords(vector.ends, rows, 1)) };
    }
  }
}

function takeBytes(from: Uint8Array, rows: Int32Array): Uint8Array {
  const to = new Uint8Array(rows.length);
  for (let index = 0; index < rows.length; index++) to[index] = from[rows[index]];
  return to;
}

/** Copies 32-bit words whatever the type, so that the loop sees one kind of array and makes no BigInt. */
function takeWords(source: ArrayBufferView, rows: Int32Array, width: number): ArrayBuffer {
  const from = new Int32Array(source.buffer, source.byteOffset, source.byteLength >> 2);
  const count = rows.length;
  const to = new Int32Array(count * width);
  // One pass for each word: an inner loop of one or two steps would cost more than the copying.
  for (let word = 0; word < width; word++) {
    for (let index = 0; index < count; index++) to[index * width + word] = from[rows[index] * width + word];
  }
  return to.buffer;
}
