export const SIMPLE_KINDS = [
  'string',
  'boolean',
  'int',
  'long',
  'float',
  'double',
  'date',
  'timestamp',
  'timestamptz',
  'json',
] as const;

export const MAX_DECIMAL_PRECISION = 38;

export interface DecimalType {
  kind: 'decimal';
  precision: number;
  scale: number;
}

export type ColumnType = { kind: (typeof SIMPLE_KINDS)[number] } | DecimalType;

/**
 * One value outside the hot loops. `int`, `float`, `double` and `date` (days since 1970) are numbers. `long`,
 * timestamps (microseconds since 1970) and `decimal` (unscaled) are bigints. `string` and `json` are strings.
 */
export type Value = null | boolean | number | bigint | string;

/** A table column. Data files refer to it by id, so its name can change. */
export interface Field {
  id: number;
  name: string;
  type: ColumnType;
  required: boolean;
  description?: string;
}

/** Reads a type as a contract spells it. Returns undefined for anything else. */
export function parseColumnType(text: string): ColumnType | undefined {
  const kind = SIMPLE_KINDS.find((candidate) => candidate === text);
  if (kind) return { kind };
  const match = /^decimal\(\s*(\d+)\s*,\s*(\d+)\s*\)$/.exec(text);
  if (!match) return undefined;
  const precision = Number(match[1]);
  const scale = Number(match[2]);
  const fits = precision >= 1 && precision <= MAX_DECIMAL_PRECISION && scale <= precision;
  return fits ? { kind: 'decimal', precision, scale } : undefined;
}

export function formatColumnType(type: ColumnType): string {
  return type.kind === 'decimal' ? `decimal(${type.precision},${type.scale})` : type.kind;
}

/** Orders two values of one column as Parquet and Iceberg do: text by its UTF-8 bytes, and false before true. */
export function compareValues(a: NonNullable<Value>, b: NonNullable<Value>): number {
  if (typeof a === 'string' && typeof b === 'string') return compareText(a, b);
  return a < b ? -1 : a > b ? 1 : 0;
}

/** JavaScript compares UTF-16 units, which puts characters beyond U+FFFF before U+E000. Code points do not. */
export function compareText(a: string, b: string): number {
  const shorter = Math.min(a.length, b.length);
  let index = 0;
  while (index < shorter && a.charCodeAt(index) === b.charCodeAt(index)) index++;
  return Math.sign((a.codePointAt(index) ?? -1) - (b.codePointAt(index) ?? -1));
}
