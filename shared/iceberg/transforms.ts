import murmurHash from 'murmurhash3js-revisited';
import { formatColumnType, type ColumnType, type Value } from '../core/column-type.js';
import { DAY_MS } from '../core/durations.js';
import { BadFileError } from '../core/errors.js';
import type { Transform } from '../core/layout.js';
import { printLeaf } from '../core/value-text.js';
import { encodeValue } from './single-value.js';

const MICROS_PER_HOUR = 3_600_000_000n;
const MICROS_PER_DAY = 24n * MICROS_PER_HOUR;
const DAYS_PER_400_YEARS = 146_097;

export function resultType(transform: Transform, type: ColumnType): ColumnType {
  if (transform.kind === 'identity' || transform.kind === 'truncate') return type;
  return { kind: transform.kind === 'day' ? 'date' : 'int' };
}

/**
 * A row's partition value. Truncating a number at the very bottom of its type's range leaves the type. Letting it wrap
 * around would make engines skip the row in filtered reads, so it is a BadFileError.
 */
export function transformValue(transform: Transform, type: ColumnType, value: Value): Value {
  if (value === null || transform.kind === 'identity') return value;
  const result = applyTransform(transform, type, value);
  if (fits(resultType(transform, type), result)) return result;
  const text = String(printLeaf(type, value));
  throw new BadFileError(
    'partition_out_of_range',
    `The partition of ${text} under ${formatTransform(transform)} is out of range for ${formatColumnType(type)}. ` +
      'Correct the value, widen the column, or change write.partition_by.',
    { value: text },
  );
}

/** The transform's arithmetic, with no limit on the result's range. */
export function applyTransform(transform: Transform, type: ColumnType, value: NonNullable<Value>): NonNullable<Value> {
  switch (transform.kind) {
    case 'identity':
      return value;
    case 'bucket':
      return (bucketHash(type, value) & 0x7fffffff) % transform.n;
    case 'truncate':
      return truncate(value, transform.n);
    case 'year':
      return Math.floor(monthOf(dayOf(value)) / 12);
    case 'month':
      return monthOf(dayOf(value));
    case 'day':
      return dayOf(value);
    case 'hour':
      return Number(floorDivide(BigInt(value), MICROS_PER_HOUR));
  }
}

/** As a partition spec spells it. */
export function formatTransform(transform: Transform): string {
  return 'n' in transform ? `${transform.kind}[${transform.n}]` : transform.kind;
}

export function parseTransform(text: string): Transform {
  const kind = (['identity', 'year', 'month', 'day', 'hour'] as const).find((candidate) => candidate === text);
  if (kind) return { kind };
  const match = /^(bucket|truncate)\[(\d+)\]$/.exec(text);
  if (!match) throw new Error(`Unknown partition transform: ${text}`);
  return { kind: match[1] === 'bucket' ? 'bucket' : 'truncate', n: Number(match[2]) };
}

/** Ints and dates hash as longs, so that widening a column moves no row to another bucket. */
function bucketHash(type: ColumnType, value: NonNullable<Value>): number {
  return murmur3(encodeValue(type.kind === 'int' || type.kind === 'date' ? { kind: 'long' } : type, value));
}

function truncate(value: NonNullable<Value>, width: number): NonNullable<Value> {
  if (typeof value === 'bigint') return floorDivide(value, BigInt(width)) * BigInt(width);
  if (typeof value === 'number') return value - (((value % width) + width) % width);
  // A code point takes at most two UTF-16 units, so the rest of a long text need not be split.
  const head = String(value).slice(0, 2 * width);
  return Array.from(head).slice(0, width).join('');
}

function dayOf(dateOrTimestamp: NonNullable<Value>): number {
  return Number(typeof dateOrTimestamp === 'bigint' ? floorDivide(dateOrTimestamp, MICROS_PER_DAY) : dateOrTimestamp);
}

/** The calendar repeats every 400 years, which brings any day within the range of Date. */
function monthOf(day: number): number {
  const cycles = Math.floor(day / DAYS_PER_400_YEARS);
  const date = new Date((day - cycles * DAYS_PER_400_YEARS) * DAY_MS);
  return (cycles * 400 + date.getUTCFullYear() - 1970) * 12 + date.getUTCMonth();
}

function floorDivide(value: bigint, divisor: bigint): bigint {
  return value / divisor - (value % divisor < 0n ? 1n : 0n);
}

function fits(type: ColumnType, value: NonNullable<Value>): boolean {
  if (typeof value === 'number') return value === (value | 0);
  if (typeof value !== 'bigint') return true;
  return type.kind === 'decimal' ? -value < 10n ** BigInt(type.precision) : value === BigInt.asIntN(64, value);
}

/** 32-bit MurmurHash3, x86 variant, seed 0, as a signed integer: the hash behind Iceberg's bucket transform. */
export function murmur3(bytes: Uint8Array): number {
  return murmurHash.x86.hash32(bytes) | 0;
}
