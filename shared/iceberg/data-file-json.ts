// DataFile as plain JSON, losslessly and without the table's schema, for files that are staged but not committed.
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { Value } from '../core/column-type.js';
import { PackedStats, type ColumnStats, type DataFile, type FileColumns } from '../core/data-file.js';

/** JSON has no big integers, and no NaN, infinity or negative zero. */
export type ValueJson = null | boolean | number | string | { bigint: string } | { number: string };

interface DataFileJson extends Omit<DataFile, 'partition' | 'columns'> {
  version: number;
  partition: ValueJson[];
  /** In version 2, a wide file's statistics: a tuple for each column, as JSON, deflated and in base64. */
  columns: StatsJson[] | string;
}

type StatsJson = Omit<ColumnStats, 'lower' | 'upper'> & { lower?: ValueJson; upper?: ValueJson };

export const DATA_FILE_VERSION = 2;

/** Up to this many, a file's statistics stay objects, in the form that release 1 reads. */
const NARROW_COLUMNS = 32;

/** For a file that has just been written. A delivery may have a thousand, each of 2,000 columns. */
export function packStats(columns: ColumnStats[]): FileColumns {
  if (columns.length <= NARROW_COLUMNS) return columns;
  return new DeflatedStats(deflateRawSync(JSON.stringify(columns.map(tupleOf)), { level: 1 }).toString('base64'));
}

export function dataFileToJson(file: DataFile): DataFileJson {
  const partition = file.partition.map(valueToJson);
  if (file.columns instanceof DeflatedStats)
    return { version: DATA_FILE_VERSION, ...file, partition, columns: file.columns.text };
  return {
    version: 1,
    ...file,
    partition,
    columns: [...file.columns].map(({ lower, upper, ...counts }) => ({
      ...counts,
      ...(lower !== undefined && { lower: valueToJson(lower) }),
      ...(upper !== undefined && { upper: valueToJson(upper) }),
    })),
  };
}

export function dataFileFromJson({ version, ...file }: DataFileJson): DataFile {
  if (version !== 1 && version !== DATA_FILE_VERSION) {
    throw new Error(
      `${file.location} was staged in format ${version}, but this release reads format ${DATA_FILE_VERSION}`,
    );
  }
  return {
    ...file,
    partition: file.partition.map(valueFromJson),
    columns:
      typeof file.columns === 'string' ? new DeflatedStats(file.columns) : packStats(file.columns.map(statsFromJson)),
  };
}

/** A large batch holds a million of these at once, and an object that is built by spreading takes far more memory. */
function statsFromJson(json: StatsJson): ColumnStats {
  const { fieldId, bytes, valueCount, nullCount, nanCount, lower, upper } = json;
  const stats: ColumnStats = { fieldId, bytes, nullCount };
  if (valueCount !== undefined) stats.valueCount = valueCount;
  if (nanCount !== undefined) stats.nanCount = nanCount;
  if (lower !== undefined) stats.lower = valueFromJson(lower) ?? undefined;
  if (upper !== undefined) stats.upper = valueFromJson(upper) ?? undefined;
  return stats;
}

/** As text, with a letter for its type, since most would need an object in JSON. */
type Bound = string | boolean | null;

/** One that ends after its lower bound has the same upper one. */
type Tuple = [
  id: number,
  bytes: number,
  nulls: number,
  lower: Bound,
  upper?: Bound,
  nans?: number | null,
  values?: number,
];

class DeflatedStats extends PackedStats {
  constructor(readonly text: string) {
    super();
  }

  get bytes(): number {
    return this.text.length;
  }

  [Symbol.iterator](): Iterator<ColumnStats> {
    return this.tuples().map(statsOfTuple).values();
  }

  protected decode(fieldId: number): ColumnStats | undefined {
    const tuple = this.tuples().find(([id]) => id === fieldId);
    return tuple && statsOfTuple(tuple);
  }

  private tuples(): Tuple[] {
    return JSON.parse(inflateRawSync(Buffer.from(this.text, 'base64')).toString()) as Tuple[];
  }
}

function tupleOf({ fieldId, bytes, nullCount, lower, upper, nanCount, valueCount }: ColumnStats): Tuple {
  const [low, high] = [boundToJson(lower), boundToJson(upper)];
  if (valueCount !== undefined) return [fieldId, bytes, nullCount, low, high, nanCount ?? null, valueCount];
  if (nanCount !== undefined) return [fieldId, bytes, nullCount, low, high, nanCount];
  return low === high ? [fieldId, bytes, nullCount, low] : [fieldId, bytes, nullCount, low, high];
}

function statsOfTuple([
  fieldId,
  bytes,
  nullCount,
  lower,
  upper = lower,
  nanCount = null,
  valueCount,
]: Tuple): ColumnStats {
  const stats: ColumnStats = { fieldId, bytes, nullCount };
  if (valueCount !== undefined) stats.valueCount = valueCount;
  if (nanCount !== null) stats.nanCount = nanCount;
  if (lower !== null) stats.lower = boundFromJson(lower);
  if (upper !== null) stats.upper = boundFromJson(upper);
  return stats;
}

function boundToJson(value: ColumnStats['lower']): Bound {
  if (value === undefined || typeof value === 'boolean') return value ?? null;
  return `${(typeof value)[0]}${Object.is(value, -0) ? '-0' : value}`;
}

function boundFromJson(bound: NonNullable<Bound>): NonNullable<Value> {
  if (typeof bound === 'boolean') return bound;
  const text = bound.slice(1);
  return bound[0] === 's' ? text : bound[0] === 'b' ? BigInt(text) : Number(text);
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
