import type { SchemaElement, TimeUnit } from 'hyparquet/src/types.js';
import { parseColumnType, type ColumnType } from '../../core/column-type.js';
import { isNested } from './nested.js';
import type { SchemaNode } from './schema-tree.js';

/** What a column's values are, from its physical type and its newer or older annotation. */
export type Meaning =
  | { kind: 'text' | 'unsigned' | 'date' | 'int96' | 'double' | 'float' | 'float16' | 'uuid' }
  /** A signed integer, or a decimal. */
  | { kind: 'exact'; scale: number }
  /** `places` is the digits of a second that it counts. */
  | { kind: 'timestamp' | 'time'; places: number; isInstant: boolean }
  | { kind: 'unreadable'; name: string };

const PLACES: Record<TimeUnit, number> = { MILLIS: 3, MICROS: 6, NANOS: 9 };
const MAX_DECIMAL_SCALE = 160;
const UNREADABLE = ['BSON', 'INTERVAL', 'GEOMETRY', 'GEOGRAPHY'];

export function meaningOf(element: SchemaElement): Meaning {
  const { type, logical_type: logical, converted_type: converted = '' } = element;
  const name = logical?.type ?? converted;
  if (name === 'DECIMAL') return decimal(logical?.type === 'DECIMAL' ? logical.scale : element.scale);
  if (UNREADABLE.includes(name)) return { kind: 'unreadable', name };
  if (type === 'INT32' || type === 'INT64') return meaningOfInteger(element);
  if (type === 'INT96') return { kind: 'int96' };
  if (type === 'DOUBLE') return { kind: 'double' };
  if (type === 'FLOAT') return { kind: 'float' };
  if (name === 'UUID' && element.type_length === 16) return { kind: 'uuid' };
  if (name === 'FLOAT16' && element.type_length === 2) return { kind: 'float16' };
  return { kind: 'text' };
}

function decimal(scale = 0): Meaning {
  if (Number.isInteger(scale) && scale >= 0 && scale <= MAX_DECIMAL_SCALE) return { kind: 'exact', scale };
  throw new Error('a decimal has no valid scale');
}

function meaningOfInteger({ logical_type: logical, converted_type: converted }: SchemaElement): Meaning {
  if (logical?.type === 'DATE' || converted === 'DATE') return { kind: 'date' };
  if (logical?.type === 'TIMESTAMP') return moment('timestamp', logical.unit, logical.isAdjustedToUTC);
  if (logical?.type === 'TIME') return moment('time', logical.unit, false);
  const [older, unit] = converted?.split('_') ?? [];
  // The older annotations always mean UTC.
  if (older === 'TIMESTAMP') return moment('timestamp', unit as TimeUnit, true);
  if (older === 'TIME') return moment('time', unit as TimeUnit, false);
  const isUnsigned = logical?.type === 'INTEGER' ? !logical.isSigned : older === 'UINT';
  return isUnsigned ? { kind: 'unsigned' } : { kind: 'exact', scale: 0 };
}

function moment(kind: 'timestamp' | 'time', unit: TimeUnit, isInstant: boolean): Meaning {
  return { kind, places: PLACES[unit], isInstant };
}

const PLAIN_TYPES: Record<string, string> = {
  BOOLEAN: 'boolean',
  INT32: 'int',
  INT64: 'long',
  INT96: 'timestamp',
  FLOAT: 'float',
  DOUBLE: 'double',
};

/** The column type that holds every value of a Parquet column. Undefined for a decimal that is too wide for any. */
export function declaredTypeOf(node: SchemaNode): ColumnType | undefined {
  return parseColumnType(isNested(node) ? 'json' : typeNameOf(node.element));
}

function typeNameOf(element: SchemaElement): string {
  const { type = '', logical_type: logical, converted_type: converted = '' } = element;
  const annotation = logical?.type ?? converted.split('_')[0];
  switch (annotation) {
    case 'DECIMAL': {
      const { precision, scale = 0 } = logical?.type === 'DECIMAL' ? logical : element;
      return `decimal(${precision},${scale})`;
    }
    case 'DATE':
      return 'date';
    case 'TIMESTAMP':
      return logical?.type === 'TIMESTAMP' && !logical.isAdjustedToUTC ? 'timestamp' : 'timestamptz';
    case 'TIME':
      return 'string';
    case 'JSON':
      return 'json';
    case 'FLOAT16':
      return 'double';
  }
  const isUnsigned = logical?.type === 'INTEGER' ? !logical.isSigned : annotation === 'UINT';
  if (isUnsigned) return type === 'INT64' ? 'decimal(20,0)' : 'long';
  return PLAIN_TYPES[type] ?? 'string';
}
