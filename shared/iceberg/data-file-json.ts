// DataFile as plain JSON, losslessly and without the table's schema, for files that are staged but not committed.
import type { Value } from '../core/column-type.js';
import type { ColumnStats, DataFile } from '../core/data-file.js';

/** JSON has no big integers, and no NaN, infinity or negative zero. */
export type ValueJson = null | boolean | number | string | { bigint: string } | { number: string };

interface DataFileJson extends Omit<DataFile, 'partition' | 'columns'> {
  version: number;
  partition: ValueJson[];
  columns: (Omit<ColumnStats, 'lower' | 'upper'> & { lower?: ValueJson; upper?: ValueJson })[];
}

const VERSION = 1;

export function dataFileToJson(file: DataFile): DataFileJson {
  return {
    version: VERSION,
    ...file,
    partition: file.partition.map(valueToJson),
    columns: file.columns.map(({ lower, upper, ...counts }) => ({
      ...counts,
      ...(lower !== undefined && { lower: valueToJson(lower) }),
      ...(upper !== undefined && { upper: valueToJson(upper) }),
    })),
  };
}

export function dataFileFromJson({ version, ...file }: DataFileJson): DataFile {
  if (version !== VERSION) {
    throw new Error(`${file.location} was staged in format ${version}, but this release reads format ${VERSION}`);
  }
  return {
    ...file,
    partition: file.partition.map(valueFromJson),
    columns: file.columns.map(statsFromJson),
  };
}

/** A large batch holds a million of these at once, and an object that is built by spreading takes far more memory. */
function statsFromJson(json: DataFileJson['columns'][0]): ColumnStats {
  const { fieldId, bytes, valueCount, nullCount, nanCount, lower, upper } = json;
  const stats: ColumnStats = { fieldId, bytes, nullCount };
  if (valueCount !== undefined) stats.valueCount = valueCount;
  if (nanCount !== undefined) stats.nanCount = nanCount;
  if (lower !== undefined) stats.lower = valueFromJson(lower) ?? undefined;
  if (upper !== undefined) stats.upper = valueFromJson(upper) ?? undefined;
  return stats;
}

export function valueToJson(value: Value): ValueJson {
  if (typeof value === 'bigint') return { bigint: String(value) };
  if (Object.is(value, -0)) return { number: '-0' };
  return typeof value === 'number' && !Number.isFinite(value) ? { number: String(value) } : value;
}

export function valueFromJson(json: ValueJson): Value {
  if (json === null || typeof json !== 'object') return json;
  return 'bigint' in json ? BigInt(json.bigint) : Number(json.number);
}
