// Readers skip files by these, so a mistake here loses rows without a word. The JSON is put together by hand, since
// JSON.stringify can write neither a 64-bit integer nor a negative zero.
import type { ColumnType, Field, Value } from '../../core/column-type.js';
import type { ColumnStats, DataFile } from '../../core/data-file.js';
import { formatDate, formatDecimal, formatTimestamp } from '../../core/value-text.js';

type Side = 'lower' | 'upper';

/** A file's statistics under the table's present columns. One that the file lacks counts as all null. */
export function statisticsOf(file: DataFile, fields: Field[]): string {
  const known = new Map(file.columns.map((stats) => [stats.fieldId, stats]));
  const columns = fields.map((field) => ({
    field,
    stats: known.get(field.id) ?? { fieldId: field.id, bytes: 0, nullCount: file.rowCount },
  }));
  const bounded = columns.filter(
    ({ field, stats }) => field.type.kind !== 'boolean' && stats.nullCount < file.rowCount,
  );
  const [lower, upper] = (['lower', 'upper'] as const).map((side) =>
    bounded.map(({ field, stats }) => [field.name, boundOf(field.type, stats, side)] as const),
  );
  // deltalake takes a column without bounds, beside others that have them, to match no filter. So it is all or none.
  const complete = [...lower, ...upper].every(([, bound]) => bound !== undefined);
  return jsonObject([
    ['numRecords', String(file.rowCount)],
    ['minValues', complete ? jsonObject(lower) : undefined],
    ['maxValues', complete ? jsonObject(upper) : undefined],
    ['nullCount', jsonObject(columns.map(({ field, stats }) => [field.name, String(stats.nullCount)]))],
  ]);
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
      // As a JSON number, it would pass through a double.
      return JSON.stringify(formatDecimal(BigInt(value), type.scale));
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
