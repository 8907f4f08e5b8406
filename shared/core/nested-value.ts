// A struct, list or map is held as one string of bytes a row, so that whatever moves rows about treats it as it does
// text. Its type says how to read it, and it is never stored.
//
//   value  = NULL | PRESENT ( leaf | struct | list | map )
//   leaf   = its slot in a vector | a 32-bit length, then the bytes
//   struct = a value for each field          list = { value } END          map = { key value } END
import { SLOT_BYTES, storageOf, type Vector } from './batch.js';
import type { ColumnType, Value } from './column-type.js';
import { childrenOf } from './nested-type.js';
import { TextBuffer } from './text-buffer.js';
import { vectorOf } from './vectors.js';

export const NULL = 0;
export const PRESENT = 1;
export const END = 2;

/** Unpacked: a struct is its fields' values in order, a list its elements, and a map its pairs of key and value. */
export type NestedValue = Value | NestedValue[];

/** Below this, a loop beats the cost of a subarray. */
const SHORT_COPY = 48;

/** The values of a leaf, in the one shape that the packing loops take for every type. */
export class LeafValues {
  readonly bytes: Uint8Array;
  /** 0 for text and binary. */
  readonly width: number;
  readonly starts: Int32Array | undefined;
  readonly ends: Int32Array | undefined;
  readonly valid: Uint8Array | undefined;

  constructor(vector: Vector) {
    const isFixed = vector.storage !== 'bytes';
    const { buffer, byteOffset, byteLength } = isFixed ? vector.values : vector.data;
    this.bytes = new Uint8Array(buffer, byteOffset, byteLength);
    this.width = isFixed ? SLOT_BYTES[vector.storage] : 0;
    this.starts = isFixed ? undefined : vector.starts;
    this.ends = isFixed ? undefined : vector.ends;
    this.valid = vector.valid;
  }

  pack(out: TextBuffer, index: number): void {
    if (this.valid?.[index] === 0) return out.byte(NULL);
    const { bytes, width } = this;
    const start = this.startOf(index);
    const length = this.endOf(index) - start;
    out.reserve(5 + length);
    const target = out.bytes;
    let at = out.length;
    target[at++] = PRESENT;
    if (width === 0) for (let shift = 0; shift < 32; shift += 8) target[at++] = length >> shift;
    if (length > SHORT_COPY) target.set(bytes.subarray(start, start + length), at);
    else for (let offset = 0; offset < length; offset++) target[at + offset] = bytes[start + offset];
    out.length = at + length;
  }

  areEqual(first: number, second: number): boolean {
    const { bytes } = this;
    const end = this.endOf(first);
    let at = this.startOf(first);
    let other = this.startOf(second);
    if (end - at !== this.endOf(second) - other) return false;
    while (at < end && bytes[at] === bytes[other++]) at++;
    return at === end;
  }

  hexAt(index: number): string {
    return Buffer.from(this.bytes.subarray(this.startOf(index), this.endOf(index))).toString('hex');
  }

  private startOf(index: number): number {
    return this.starts ? this.starts[index] : index * this.width;
  }

  private endOf(index: number): number {
    return this.ends ? this.ends[index] : (index + 1) * this.width;
  }
}

/** The length before a leaf's bytes. */
export function lengthAt(bytes: Uint8Array, at: number): number {
  return bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24);
}

export function packValue(type: ColumnType, value: NestedValue): Value {
  if (value === null) return null;
  const out = new TextBuffer();
  const pack = (partType: ColumnType, part: NestedValue): void => {
    if (part === null) return out.byte(NULL);
    if (!Array.isArray(part)) return new LeafValues(vectorOf(partType, [part])).pack(out, 0);
    const children = childrenOf(partType);
    out.byte(PRESENT);
    const items = partType.kind === 'map' ? part.flat() : part;
    items.forEach((item, index) => pack(children[index % children.length].type, item));
    if (partType.kind !== 'struct') out.byte(END);
  };
  pack(type, value);
  return out.bytes.toString('hex', 0, out.length);
}

export function unpackValue(type: ColumnType, value: Value): NestedValue {
  if (value === null) return null;
  const bytes = Buffer.from(String(value), 'hex');
  let at = 0;
  const unpack = (partType: ColumnType): NestedValue => {
    if (bytes[at++] === NULL) return null;
    if (partType.kind === 'struct') return partType.fields.map((field) => unpack(field.type));
    if (partType.kind === 'list' || partType.kind === 'map') {
      const items: NestedValue[] = [];
      while (at < bytes.length && bytes[at] !== END) {
        items.push(
          partType.kind === 'list' ? unpack(partType.element) : [unpack(partType.key), unpack(partType.value)],
        );
      }
      at++;
      return items;
    }
    const storage = storageOf(partType);
    const start = at;
    at += storage === 'bytes' ? 4 + lengthAt(bytes, at) : SLOT_BYTES[storage];
    switch (storage) {
      case 'bytes':
        return bytes.toString(partType.kind === 'binary' ? 'hex' : 'utf8', start + 4, at);
      case 'boolean':
        return bytes[start] === 1;
      case 'int32':
        return bytes.readInt32LE(start);
      case 'int64':
        return bytes.readBigInt64LE(start);
      case 'int128':
        return (bytes.readBigInt64BE(start) << 64n) | bytes.readBigUint64BE(start + 8);
      case 'float32':
        return bytes.readFloatLE(start);
      case 'float64':
        return bytes.readDoubleLE(start);
    }
  };
  return unpack(type);
}
