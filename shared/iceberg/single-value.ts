// Iceberg's binary single-value serialisation, in which bounds are stored.
import type { ColumnType, Value } from '../core/column-type.js';

export function encodeValue(type: ColumnType, value: NonNullable<Value>): Buffer {
  switch (type.kind) {
    case 'boolean':
      return Buffer.of(value ? 1 : 0);
    case 'int':
    case 'date':
      return filled(4, (bytes) => bytes.writeInt32LE(Number(value)));
    case 'long':
    case 'timestamp':
    case 'timestamptz':
      return filled(8, (bytes) => bytes.writeBigInt64LE(BigInt(value)));
    case 'float':
      return filled(4, (bytes) => bytes.writeFloatLE(Number(value)));
    case 'double':
      return filled(8, (bytes) => bytes.writeDoubleLE(Number(value)));
    case 'decimal':
      return twosComplement(BigInt(value));
    default:
      return Buffer.from(String(value), type.kind === 'binary' ? 'hex' : 'utf8');
  }
}

/** Widening a column rewrites no bounds, so their length says whether they were written as `int` or `float`. */
export function decodeValue(type: ColumnType, bytes: Buffer): NonNullable<Value> {
  switch (type.kind) {
    case 'boolean':
      return bytes[0] !== 0;
    case 'int':
    case 'date':
      return bytes.readInt32LE();
    case 'long':
    case 'timestamp':
    case 'timestamptz':
      return bytes.length === 4 ? BigInt(bytes.readInt32LE()) : bytes.readBigInt64LE();
    case 'float':
    case 'double':
      return bytes.length === 4 ? bytes.readFloatLE() : bytes.readDoubleLE();
    case 'decimal':
      return BigInt.asIntN(bytes.length * 8, BigInt(`0x${bytes.toString('hex')}`));
    default:
      return bytes.toString(type.kind === 'binary' ? 'hex' : 'utf8');
  }
}

/** Big-endian, in as few bytes as hold the value unless a length is given. */
export function twosComplement(value: bigint, length: number = signedLength(value)): Buffer {
  const hex = BigInt.asUintN(length * 8, value).toString(16);
  return Buffer.from(hex.padStart(length * 2, '0'), 'hex');
}

export function signedLength(value: bigint): number {
  let length = 1;
  while (BigInt.asIntN(length * 8, value) !== value) length++;
  return length;
}

function filled(length: number, write: (bytes: Buffer) => void): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  write(bytes);
  return bytes;
}
