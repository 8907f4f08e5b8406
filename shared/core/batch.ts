import { isNestedType, type ColumnType } from './column-type.js';

interface VectorBase {
  /** 1 where the row has a value and 0 where it is null; undefined when no row is null. A null's slot is arbitrary. */
  valid: Uint8Array | undefined;
}

interface FixedVector<S extends string, A> extends VectorBase {
  storage: S;
  values: A;
}

/** Row i is the UTF-8 text `data[starts[i]..ends[i])`. Ranges may overlap or leave gaps, so no text is copied. */
export interface BytesVector extends VectorBase {
  storage: 'bytes';
  data: Uint8Array;
  starts: Int32Array;
  ends: Int32Array;
  /** Set where the bytes are no text: see `isBinary`. */
  isBinary?: boolean;
}

/**
 * One column of a batch, with one slot per row, nulls included. Arrays may be longer than the batch. Hot loops reach
 * `int64` through an Int32Array view of the same buffer (low word first), which makes no BigInt per value. `int128`
 * holds 16 bytes a row, big-endian two's complement.
 */
export type Vector =
  | FixedVector<'boolean', Uint8Array>
  | FixedVector<'int32', Int32Array>
  | FixedVector<'int64', BigInt64Array>
  | FixedVector<'int128', Uint8Array>
  | FixedVector<'float32', Float32Array>
  | FixedVector<'float64', Float64Array>
  | BytesVector;

export type Storage = Vector['storage'];

/** Producers reuse buffers: a batch is valid only until the call that received it settles, or the next is asked for. */
export interface ColumnBatch {
  rowCount: number;
  columns: Vector[];
}

export const SLOT_BYTES: Record<Exclude<Storage, 'bytes'>, number> = {
  boolean: 1,
  int32: 4,
  float32: 4,
  int64: 8,
  float64: 8,
  int128: 16,
};

/** Whether a value of this type is bytes that are no text, and so is hex outside its vector. */
export function isBinary(type: ColumnType): boolean {
  return type.kind === 'binary' || isNestedType(type);
}

export function storageOf(type: ColumnType): Storage {
  switch (type.kind) {
    case 'boolean':
      return 'boolean';
    case 'int':
    case 'date':
      return 'int32';
    case 'long':
    case 'timestamp':
    case 'timestamptz':
      return 'int64';
    case 'decimal':
      return type.precision <= 18 ? 'int64' : 'int128';
    case 'float':
      return 'float32';
    case 'double':
      return 'float64';
    default:
      return 'bytes';
  }
}
