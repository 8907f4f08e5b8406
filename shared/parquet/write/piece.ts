// A slice of one column, held until its row group is full.
import type { Vector } from '../../core/batch.js';
import { hasNulls, loadCells, loadFlags } from '../../core/kernel-cells.js';
import { kernels, type Address } from '../../core/kernels.js';
import { bytesAt, copyIn, inWorkspace, reserve } from '../../core/workspace.js';
import type { Physical } from '../schema.js';
import type { Slice } from '../slices.js';
import { SLOT_BYTES, slotsOf } from '../slots.js';

export interface Piece {
  /** Of a leaf in a list or a map, its entries. */
  rowCount: number;
  /** A byte for each row; undefined when no row is null. */
  valid: Uint8Array | undefined;
  /** A byte for each entry of a nested leaf, in place of `valid`. */
  definitions?: Uint8Array;
  repetitions?: Uint8Array;
  valueCount: number;
  /** The values that are not null, PLAIN encoded, except that a boolean takes a byte. */
  plain: Uint8Array;
  /** Whether `plain` is a single value that stands for them all. */
  isConstant: boolean;
}

/** Makes a copy that outlasts the batch and the workspace. */
export type Keep = (bytes: Uint8Array) => Uint8Array;

/** The bytes that each value takes in a piece, or 0 where it follows its length. */
export function valueSizeOf({ type, type_length }: Physical): number {
  if (type === 'BYTE_ARRAY') return 0;
  if (type === 'BOOLEAN') return 1;
  return type_length ?? (type === 'INT32' || type === 'FLOAT' ? 4 : 8);
}

export function pieceOf(valueSize: number, vector: Vector, { from, to }: Slice, keep: Keep): Piece {
  const rowCount = to - from;
  const flags = vector.valid?.subarray(from, to);
  const valid = flags && hasNulls(flags) ? keep(flags) : undefined;
  return inWorkspace(() => {
    const valueCount = valid ? kernels.countOnes(copyIn(valid), rowCount) : rowCount;
    const isConstant = !valid && repeatsOneRange(vector, from, to);
    const plain = keep(plainValues(valueSize, vector, { from, to: isConstant ? from + 1 : to }, valid));
    return { rowCount, valid, valueCount, plain, isConstant };
  });
}

export function plainBytesOf({ plain, isConstant, valueCount }: Piece): number {
  return plain.length * (isConstant ? valueCount : 1);
}

/** Puts all the values at `at`, which must have room, and returns where they end. */
export function loadValues(piece: Piece, at: Address): Address {
  const end = at + plainBytesOf(piece);
  const target = bytesAt(at, end);
  target.set(piece.plain);
  for (let done = piece.plain.length; done < target.length; done *= 2) target.copyWithin(done, 0, done);
  return end;
}

/** A lineage column repeats one value. An array does so if it equals itself shifted by one place. */
export function repeatsOneRange(vector: Vector, from: number, to: number): boolean {
  if (vector.storage !== 'bytes' || vector.starts[from] !== vector.starts[to - 1]) return false;
  return [vector.starts, vector.ends].every(({ buffer, byteOffset }) => {
    const bytes = new Uint8Array(buffer, byteOffset + 4 * from, 4 * (to - from));
    return Buffer.compare(bytes.subarray(4), bytes.subarray(0, -4)) === 0;
  });
}

function plainValues(
  valueSize: number,
  vector: Vector,
  { from, to }: Slice,
  valid: Uint8Array | undefined,
): Uint8Array {
  const count = to - from;
  if (vector.storage === 'bytes') {
    const out = reserve(loadCells(vector, from, to).size + 4 * count);
    return bytesAt(out, kernels.gatherCells(out));
  }
  const stride = SLOT_BYTES[vector.storage];
  const slots = slotsOf(vector, from, to);
  if (!valid && stride === valueSize) return slots;
  // A file can hold a decimal in fewer bytes than a batch does: its low ones, which come last only in an int128.
  const first = copyIn(slots) + (vector.storage === 'int128' ? stride - valueSize : 0);
  const out = reserve(count * valueSize);
  return bytesAt(out, kernels.gatherFixed(first, stride, valueSize, loadFlags(valid, 0, count), count, out));
}
