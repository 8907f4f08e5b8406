import type { ColumnBatch, Vector, BytesVector } from '../../core/batch.js';
import type { ColumnType, Value } from '../../core/column-type.js';
import type { Layout, Transform } from '../../core/layout.js';
import { valueAt } from '../../core/vectors.js';
import { viewOf, wordsOf } from '../../parquet/byte-buffer.js';
import { cutVector, type Slice } from '../../parquet/slices.js';
import { numberValues } from '../../parquet/write/dictionary.js';
import { transformValue, murmur3 } from '../transforms.js';

/** A Map takes -0 for 0, but to Iceberg they are two partitions. */
const NEGATIVE_ZERO = Symbol('-0');
const MAX_REMEMBERED_KEYS = 32_768;

/** Numbers the partitions that rows fall in, from 0, in order of appearance. */
export class Partitioner {
  /** By number, one value per partition field. */
  readonly partitions: Value[][] = [];
  private readonly fields: { position: number; values: FieldValues }[];
  /** A tree with a level per field, from value numbers down to a partition's number. */
  private readonly root: Node = { partition: -1, children: new Map() };

  constructor({ fields, partitionFields }: Layout) {
    this.fields = partitionFields.map(({ name, sourceId, transform }) => {
      const position = fields.findIndex(({ id }) => id === sourceId);
      if (position < 0) throw new Error(`Partition field ${name} has no source column`);
      return { position, values: new FieldValues(transform, fields[position].type) };
    });
  }

  /** The partition of each row of the slice. */
  assign(batch: ColumnBatch, slice: Slice): Int32Array {
    const numbers = this.fields.map(({ position, values }) => values.assign(batch.columns[position], slice));
    if (numbers.length > 1) return this.combine(numbers);
    // With one field, a value's number is its partition's; with none, every row is in partition 0.
    const values = this.fields.at(0)?.values.distinct;
    const { partitions } = this;
    while (partitions.length < (values?.length ?? 1)) partitions.push(values ? [values[partitions.length]] : []);
    return numbers[0] ?? new Int32Array(slice.to - slice.from);
  }

  private combine(numbers: Int32Array[]): Int32Array {
    const assigned = new Int32Array(numbers[0].length);
    for (let row = 0; row < assigned.length; row++) {
      let node = this.root;
      for (const column of numbers) node = node.children.get(column[row]) ?? addChild(node, column[row]);
      if (node.partition < 0) node.partition = this.addPartition(numbers, row);
      assigned[row] = node.partition;
    }
    return assigned;
  }

  private addPartition(numbers: Int32Array[], row: number): number {
    return this.partitions.push(this.fields.map(({ values }, index) => values.distinct[numbers[index][row]])) - 1;
  }
}

interface Node {
  partition: number;
  children: Map<number, Node>;
}

function addChild(parent: Node, valueNumber: number): Node {
  const child = { partition: -1, children: new Map<number, Node>() };
  parent.children.set(valueNumber, child);
  return child;
}

/** Numbers the values of one partition field. Only a key that is new costs a call of transformValue. */
class FieldValues {
  readonly distinct: Value[] = [];
  private readonly numberOfValue = new Map<Value | symbol, number>();
  private readonly numberOfKey = new Map<Value | symbol, number>();

  constructor(
    private readonly transform: Transform,
    private readonly type: ColumnType,
  ) {}

  assign(column: Vector, slice: Slice): Int32Array {
    const vector = cutVector(column, slice);
    const numbers = new Int32Array(slice.to - slice.from);
    const keys = keysOf(this.transform, this.type, vector, numbers.length);
    const firstRows = findFirstRows(numberValues(keys, numbers.length), vector.valid, numbers);
    renumber(
      numbers,
      Int32Array.from(firstRows, (row) => this.numberOfRow(keys, vector, row)),
    );
    return numbers;
  }

  private numberOfRow(keys: Vector, vector: Vector, row: number): number {
    const key = mapKeyOf(valueAt(keys, row));
    const number =
      this.numberOfKey.get(key) ?? this.numberOf(transformValue(this.transform, this.type, valueAt(vector, row)));
    if (this.numberOfKey.size < MAX_REMEMBERED_KEYS) this.numberOfKey.set(key, number);
    return number;
  }

  private numberOf(value: Value): number {
    let number = this.numberOfValue.get(mapKeyOf(value));
    if (number === undefined) {
      number = this.distinct.push(value) - 1;
      this.numberOfValue.set(mapKeyOf(value), number);
    }
    return number;
  }
}

/** The first row of each key, null included. Puts in `positions` where each row's key stands in that list. */
function findFirstRows(indices: Uint16Array, valid: Uint8Array | undefined, positions: Int32Array): number[] {
  const firstRows: number[] = [];
  // By a key's index plus one, with null at 0.
  const known: number[] = [-1];
  for (let row = 0, next = 0; row < positions.length; row++) {
    const key = valid === undefined || valid[row] === 1 ? indices[next++] + 1 : 0;
    if (key === known.length || known[key] < 0) known[key] = firstRows.push(row) - 1;
    positions[row] = known[key];
  }
  return firstRows;
}

function renumber(numbers: Int32Array, replacements: Int32Array): void {
  for (let row = 0; row < numbers.length; row++) numbers[row] = replacements[numbers[row]];
}

function mapKeyOf(value: Value): Value | symbol {
  return Object.is(value, -0) ? NEGATIVE_ZERO : value;
}

// Rows with equal keys are in the same partition. The reverse need not hold (the key of a month is the day), because
// the partition value itself comes from transformValue, once for each distinct key.

/** Whole numbers as their bits, `width` words each. */
interface Integers {
  words: Int32Array;
  width: number;
}

const MICROS_PER_HOUR = 3_600_000_000;
const MICROS_PER_DAY = 24 * MICROS_PER_HOUR;

const hashed = new Uint8Array(8);
const hashedView = viewOf(hashed);

/** One key for each row, null where the row is. */
function keysOf(transform: Transform, type: ColumnType, vector: Vector, count: number): Vector {
  const { valid } = vector;
  switch (transform.kind) {
    case 'identity':
      return vector;
    case 'bucket': {
      const values = hashesOf(vector, type.kind === 'decimal', count).map((hash) => (hash & 0x7fffffff) % transform.n);
      return { storage: 'int32', valid, values };
    }
    case 'truncate':
      if (vector.storage === 'int128') return vector;
      if (vector.storage === 'bytes') return { ...vector, ends: prefixEnds(vector, count, transform.n) };
      return { storage: 'int64', valid, values: multiples(integersOf(vector.values), count, transform.n) };
    default: {
      if (vector.storage !== 'int64') return vector;
      const unit = transform.kind === 'hour' ? MICROS_PER_HOUR : MICROS_PER_DAY;
      return { storage: 'float64', valid, values: periods(wordsOf(vector.values), count, unit) };
    }
  }
}

function integersOf(values: Exclude<Vector, BytesVector>['values']): Integers {
  return { words: wordsOf(values), width: values.BYTES_PER_ELEMENT / 4 };
}

/** An hour is a whole number of 1,024 microseconds, and in those any timestamp fits a double exactly. */
function periods(words: Int32Array, count: number, unit: number): Float64Array {
  const keys = new Float64Array(count);
  const divisor = unit / 1024;
  for (let at = 0; at < count; at++) {
    keys[at] = Math.floor((words[at * 2 + 1] * 2 ** 22 + (words[at * 2] >>> 10)) / divisor);
  }
  return keys;
}

/** Rounds down to a multiple of `n`. The remainder is found 16 bits at a time, so that doubles stay exact. */
function multiples({ words, width }: Integers, count: number, n: number): BigInt64Array {
  const keys = new Int32Array(2 * count);
  for (let at = 0; at < count; at++) {
    const low = words[at * width] >>> 0;
    const high = width === 2 ? words[at * 2 + 1] : low >> 31;
    const upperRemainder = high === 0 ? low >>> 16 : ((((high % n) + n) % n) * 65_536 + (low >>> 16)) % n;
    const rounded = low - ((upperRemainder * 65_536 + (low & 0xffff)) % n);
    keys[at * 2] = rounded;
    keys[at * 2 + 1] = rounded < 0 ? high - 1 : high;
  }
  return new BigInt64Array(keys.buffer);
}

/** Where the first `n` code points end. */
function prefixEnds({ data, starts, ends, valid }: BytesVector, count: number, n: number): Int32Array {
  const keyEnds = new Int32Array(count);
  for (let at = 0; at < count; at++) {
    if (valid?.[at] === 0) continue;
    let end = starts[at];
    for (let seen = 0; end < ends[at]; end++) if ((data[end] & 0xc0) !== 0x80 && ++seen > n) break;
    keyEnds[at] = end;
  }
  return keyEnds;
}

function hashesOf(vector: Vector, isDecimal: boolean, count: number): Int32Array {
  const bytesOf = hashInputOf(vector, isDecimal);
  const hashes = new Int32Array(count);
  for (let at = 0; at < count; at++) if (vector.valid?.[at] !== 0) hashes[at] = murmur3(bytesOf(at));
  return hashes;
}

/** Iceberg hashes integers as 8 bytes, little-endian, and decimals big-endian. */
function hashInputOf(vector: Vector, isDecimal: boolean): (row: number) => Uint8Array {
  if (vector.storage === 'bytes') return (row) => vector.data.subarray(vector.starts[row], vector.ends[row]);
  if (vector.storage === 'int128') return (row) => withoutSignBytes(vector.values.subarray(16 * row, 16 * row + 16));
  const { words, width } = integersOf(vector.values);
  return (row) => {
    const low = words[row * width];
    hashedView.setInt32(isDecimal ? 4 : 0, low, !isDecimal);
    hashedView.setInt32(isDecimal ? 0 : 4, width === 2 ? words[row * 2 + 1] : low >> 31, !isDecimal);
    return isDecimal ? withoutSignBytes(hashed) : hashed;
  };
}

/** The shortest two's complement form of a big-endian integer. */
function withoutSignBytes(bytes: Uint8Array): Uint8Array {
  let start = 0;
  while (start + 1 < bytes.length && bytes[start] === (bytes[start + 1] < 0x80 ? 0 : 0xff)) start++;
  return bytes.subarray(start);
}
