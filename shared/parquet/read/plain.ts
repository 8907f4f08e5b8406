// PLAIN values into vectors of the type that the table has today, which may be wider than the file's.
import { storageOf, type BytesVector, type Vector } from '../../core/batch.js';
import { isNestedType, type ColumnType, type Field, type Value } from '../../core/column-type.js';
import { valueAt } from '../../core/vectors.js';
import { viewOf } from '../byte-buffer.js';
import { parquetTypeOf, type ColumnElement, type Physical, type PhysicalType } from '../schema.js';

const FIXED_SIZES: Partial<Record<PhysicalType, number>> = { INT32: 4, FLOAT: 4, INT64: 8, DOUBLE: 8 };

/** Refuses what no schema evolution could have led to, rather than misread it. */
export function checkReadable(stored: ColumnElement, { name, type }: Field): void {
  if (isNestedType(type)) {
    if (stored.num_children && (stored.converted_type?.toLowerCase() ?? 'struct') === type.kind) return;
    throw new Error(`The data file does not store column ${name} as a ${type.kind}`);
  }
  const wanted = parquetTypeOf(type);
  const readable =
    type.kind === 'decimal'
      ? stored.scale === type.scale && sizeOf(stored) <= sizeOf(wanted)
      : stored.scale === undefined &&
        (stored.type === wanted.type ||
          (stored.type === 'INT32' && type.kind === 'long') ||
          (stored.type === 'FLOAT' && type.kind === 'double'));
  if (!readable) throw new Error(`The data file stores column ${name} as ${stored.type}, which is not a ${type.kind}`);
}

export function decodePlain(stored: Physical, type: ColumnType, bytes: Uint8Array, count: number): Vector {
  const storage = storageOf(type);
  const valid = undefined;
  if (storage === 'boolean') return { storage, valid, values: unpackBooleans(bytes, count) };
  if (storage === 'bytes') return { ...locateText(bytes, count), ...(type.kind === 'binary' && { isBinary: true }) };
  const size = sizeOf(stored);
  if (bytes.length < count * size) throw new Error('The data file has a page that ends early');
  if (storage === 'int128') return { storage, valid, values: toInt128(stored, bytes, count) };
  // A copy, since values follow the levels at any alignment.
  const { buffer } = new Uint8Array(bytes.subarray(0, count * size));
  switch (storage) {
    case 'int32':
      return { storage, valid, values: new Int32Array(buffer) };
    case 'float32':
      return { storage, valid, values: new Float32Array(buffer) };
    case 'int64':
      return { storage, valid, values: size === 8 ? new BigInt64Array(buffer) : toInt64(new Int32Array(buffer)) };
    case 'float64':
      return {
        storage,
        valid,
        values: size === 8 ? new Float64Array(buffer) : new Float64Array(new Float32Array(buffer)),
      };
  }
}

export function decodeBound(stored: Physical, type: ColumnType, bytes: Uint8Array): Value {
  if (stored.type === 'BYTE_ARRAY') return Buffer.from(bytes).toString(type.kind === 'binary' ? 'hex' : 'utf8');
  return valueAt(decodePlain(stored, type, bytes, 1), 0);
}

function sizeOf({ type, type_length }: Physical): number {
  return FIXED_SIZES[type] ?? type_length ?? Infinity;
}

function unpackBooleans(bytes: Uint8Array, count: number): Uint8Array {
  const values = new Uint8Array(count);
  for (let at = 0; at < count; at++) values[at] = (bytes[at >> 3] >> (at & 7)) & 1;
  return values;
}

function locateText(data: Uint8Array, count: number): BytesVector {
  const view = viewOf(data);
  const starts = new Int32Array(count);
  const ends = new Int32Array(count);
  for (let index = 0, at = 0; index < count; index++) {
    starts[index] = at + 4;
    at += 4 + view.getInt32(at, true);
    ends[index] = at;
  }
  return { storage: 'bytes', valid: undefined, data, starts, ends };
}

function toInt64(values: Int32Array): BigInt64Array {
  const words = new Int32Array(values.length * 2);
  for (let at = 0; at < values.length; at++) {
    words[at * 2] = values[at];
    words[at * 2 + 1] = values[at] >> 31;
  }
  return new BigInt64Array(words.buffer);
}

/** Fixed-length decimals are big-endian; those stored as integers are little-endian. */
function toInt128(stored: Physical, bytes: Uint8Array, count: number): Uint8Array {
  const size = sizeOf(stored);
  const [first, step] = stored.type === 'FIXED_LEN_BYTE_ARRAY' ? [0, 1] : [size - 1, -1];
  const values = new Uint8Array(count * 16);
  for (let index = 0, at = 0; index < count; index++) {
    const top = index * size + first;
    const sign = bytes[top] < 0x80 ? 0 : 0xff;
    for (let byte = size; byte < 16; byte++) values[at++] = sign;
    for (let byte = 0; byte < size; byte++) values[at++] = bytes[top + byte * step];
  }
  return values;
}
