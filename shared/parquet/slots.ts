// Vectors of fixed width as raw bytes and back, for code that moves values without looking at them.
import { SLOT_BYTES, type BytesVector, type Vector } from '../core/batch.js';

export type FixedWidthVector = Exclude<Vector, BytesVector>;
type FixedStorage = FixedWidthVector['storage'];

export { SLOT_BYTES };

export function slotsOf({ storage, values }: FixedWidthVector, from: number, to: number): Uint8Array {
  const size = SLOT_BYTES[storage];
  return new Uint8Array(values.buffer, values.byteOffset + from * size, (to - from) * size);
}

/** Copies nothing, so `slots` must be aligned for the type. */
export function fixedVectorOver(storage: FixedStorage, slots: Uint8Array, valid: Uint8Array | undefined): Vector {
  const { buffer, byteOffset } = slots;
  const count = slots.length / SLOT_BYTES[storage];
  switch (storage) {
    case 'boolean':
    case 'int128':
      return { storage, valid, values: slots };
    case 'int32':
      return { storage, valid, values: new Int32Array(buffer, byteOffset, count) };
    case 'float32':
      return { storage, valid, values: new Float32Array(buffer, byteOffset, count) };
    case 'int64':
      return { storage, valid, values: new BigInt64Array(buffer, byteOffset, count) };
    case 'float64':
      return { storage, valid, values: new Float64Array(buffer, byteOffset, count) };
  }
}
