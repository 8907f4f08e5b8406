import { isNestedType, type ColumnType, type Value } from './column-type.js';
import { unpackValue, type NestedValue } from './nested-value.js';
import { TextBuffer } from './text-buffer.js';

export type PrintedLeaf = null | boolean | number | string;
export type PrintedValue = PrintedLeaf | PrintedValue[] | { [key: string]: PrintedValue };

/** A value as rows print in JSON: `long` and `decimal` as strings, dates and times in ISO 8601. */
export function printValue(type: ColumnType, value: Value): PrintedValue {
  return isNestedType(type) ? printNested(type, unpackValue(type, value)) : printLeaf(type, value);
}

/** A value as one cell of text shows it. A struct, list or map is JSON. Stored hashes are of this text, so it must not change. */
export function valueText(type: ColumnType, value: Value): string {
  const printed = printValue(type, value);
  return typeof printed === 'object' ? JSON.stringify(printed) : String(printed);
}

function printNested(type: ColumnType, value: NestedValue): PrintedValue {
  if (!Array.isArray(value)) return printLeaf(type, value);
  if (type.kind === 'list') return value.map((item) => printNested(type.element, item));
  if (type.kind === 'struct') {
    return Object.fromEntries(type.fields.map((field, index) => [field.name, printNested(field.type, value[index])]));
  }
  if (type.kind !== 'map') throw new Error(`A ${type.kind} has no parts`);
  const pairs = value as [Value, NestedValue][];
  return Object.fromEntries(pairs.map(([key, item]) => [valueText(type.key, key), printNested(type.value, item)]));
}

export function printLeaf(type: ColumnType, value: Value): PrintedLeaf {
  if (typeof value === 'bigint') {
    if (type.kind === 'decimal') return formatDecimal(value, type.scale);
    if (type.kind === 'long') return value.toString();
    return formatTimestamp(value) + (type.kind === 'timestamptz' ? 'Z' : '');
  }
  if (typeof value !== 'number') return value;
  if (type.kind === 'date') return formatDate(value);
  // JSON has no spelling for these, and would print null.
  if (!Number.isFinite(value)) return String(value);
  return type.kind === 'float' ? shortestFloat(value) : value;
}

export function formatDecimal(unscaled: bigint, scale: number): string {
  const digits = (unscaled < 0n ? -unscaled : unscaled).toString().padStart(scale + 1, '0');
  const sign = unscaled < 0n ? '-' : '';
  return scale === 0 ? sign + digits : `${sign}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

export function formatDate(days: number): string {
  return spell((text) => text.date(days));
}

export function formatTimestamp(micros: bigint): string {
  const fraction = ((micros % 1_000_000n) + 1_000_000n) % 1_000_000n;
  const wholeSeconds = spell((text) => text.timestamp(Number((micros - fraction) / 1_000_000n), 0, 0));
  return `${wholeSeconds}.${fraction.toString().padStart(6, '0')}`;
}

const spelt = new TextBuffer();

/** Not through Date, which ends in the year 275760, before 64 bits of microseconds do. */
function spell(write: (text: TextBuffer) => void): string {
  spelt.length = 0;
  write(spelt);
  return spelt.bytes.toString('latin1', 0, spelt.length);
}

/** The shortest decimal that names this 32-bit float: 0.1, not 0.10000000149011612. */
function shortestFloat(value: number): number {
  for (let digits = 1; digits < 9; digits++) {
    const candidate = Number(value.toPrecision(digits));
    if (Math.fround(candidate) === value) return candidate;
  }
  return Number(value.toPrecision(9));
}
