// Readers skip files by these, so a mistake here loses rows without a word. The JSON is put together by hand, since
// JSON.stringify can write no 64-bit integer, long decimal or negative zero.
import type { ColumnType, Field, Value } from '../../core/column-type.js';
import type { ColumnStats, DataFile } from '../../core/data-file.js';
import { childFields, rowFields } from '../../core/nested-type.js';
import { formatDate, formatDecimal, formatTimestamp } from '../../core/value-text.js';

type Side = 'lower' | 'upper';

const DOUBLE_DIGITS = 15;

const UNBOUNDED: ColumnType['kind'][] = ['boolean', 'binary', 'struct', 'list', 'map'];

/** A file's statistics under the table's present columns. One that the file lacks counts as all null. */
export function statisticsOf(file: DataFile, fields: Field[]): string {
  const known = new Map(Array.from(file.columns, (stats) => [stats.fieldId, stats]));
  const statsOf = ({ id }: Field): ColumnStats => known.get(id) ?? { fieldId: id, bytes: 0, nullCount: file.rowCount };
  const isBounded = (field: Field): boolean =>
    !UNBOUNDED.includes(field.type.kind) && statsOf(field).nullCount < file.rowCount;
  const bound = (field: Field, side: Side): string | undefined =>
    isBounded(field) ? boundOf(field.type, statsOf(field), side) : undefined;
  // deltalake takes a column without bounds, beside others that have them, to match no filter. So it is all or none.
  const complete = rowFields(fields)
    .filter(isBounded)
    .every((field) => bound(field, 'lower') !== undefined && bound(field, 'upper') !== undefined);
  return jsonObject([
    ['numRecords', String(file.rowCount)],
    ['minValues', complete ? byField(fields, (field) => bound(field, 'lower')) : undefined],
    ['maxValues', complete ? byField(fields, (field) => bound(field, 'upper')) : undefined],
    ['nullCount', byField(fields, (field) => String(statsOf(field).nullCount))],
  ]);
}

/** A struct's statistics are those of its fields. */
function byField(fields: Field[], jsonOf: (field: Field) => string | undefined): string {
  return jsonObject(
    fields.map((field) => [
      field.name,
      field.type.kind === 'struct' ? byField(childFields(field.type), jsonOf) : jsonOf(field),
    ]),
  );
}

function jsonObject(members: (readonly [name: string, json: string | undefined])[]): string {
  const present = members.filter(([, json]) => json !== undefined);
  return `{${present.map(([name, json]) => `${JSON.stringify(name)}:${json}`).join()}}`;
}

/** As JSON. Undefined where Delta has no safe way to say it. */
function boundOf(type: ColumnType, stats: ColumnStats, side: Side): string | undefined {
  const value = stats[side];
  // Iceberg's bounds leave NaN out, and Spark sorts it above every number.
  if (value === undefined || stats.nanCount) return undefined;
  switch (type.kind) {
    case 'decimal':
      return decimalBound(BigInt(value), type, side);
    case 'date':
      return fourDigitYear(formatDate(Number(value)));
    case 'timestamp':
    case 'timestamptz':
      return fourDigitYear(wholeMilliseconds(BigInt(value), side) + (type.kind === 'timestamptz' ? 'Z' : ''));
    case 'float':
    case 'double':
      return floatingBound(Number(value), side);
    default:
      return plainBound(value);
  }
}

/**
 * Trino reads a whole number exactly, and one with a fraction through a double, by which it skips files that have
 * matching rows. So a fraction's digits beyond what a double keeps are rounded away from the file's values.
 */
function decimalBound(
  unscaled: bigint,
  { precision, scale }: { precision: number; scale: number },
  side: Side,
): string | undefined {
  const isNegative = unscaled < 0n;
  const size = isNegative ? -unscaled : unscaled;
  const dropped = Math.min(scale, Math.max(0, String(size).length - DOUBLE_DIGITS));
  const unit = 10n ** BigInt(dropped);
  const kept = (isNegative === (side === 'lower') ? size + unit - 1n : size) / unit;
  if (kept * unit >= 10n ** BigInt(precision)) return undefined;
  return formatDecimal(isNegative ? -kept : kept, scale - dropped);
}

function plainBound(value: NonNullable<Value>): string {
  return typeof value === 'bigint' ? String(value) : JSON.stringify(value);
}

/** The protocol cuts both bounds down to milliseconds, but not every reader allows for a maximum that was cut. */
function wholeMilliseconds(micros: bigint, side: Side): string {
  return formatTimestamp(side === 'upper' ? micros + 999n : micros).slice(0, -3);
}

function fourDigitYear(text: string): string | undefined {
  return /^(?!0000)\d{4}-/.test(text) ? JSON.stringify(text) : undefined;
}

/** Some readers put -0 below 0. The exponent keeps a large whole number from being parsed as an integer. */
function floatingBound(value: number, side: Side): string | undefined {
  if (!Number.isFinite(value)) return undefined;
  if (value === 0) return side === 'lower' ? '-0.0' : '0.0';
  return value.toExponential();
}
