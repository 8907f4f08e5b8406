import type {
  DuckDBBlobValue,
  DuckDBListValue,
  DuckDBMapValue,
  DuckDBStructValue,
  DuckDBType,
  DuckDBValue,
} from '@duckdb/node-api';
import type { ColumnType, Value } from '../../../shared/core/column-type.js';
import { packValue, type NestedValue } from '../../../shared/core/nested-value.js';
import type { DuckDB } from './database.js';

export interface ResultColumn {
  name: string;
  type: ColumnType;
  read(value: NonNullable<DuckDBValue>): Value;
}

/** Maps a result's column to a table's types, so that it prints as `table read` does. Any other type becomes text. */
export function resultColumn(duckdb: DuckDB, name: string, type: DuckDBType): ResultColumn {
  const nested = nestedPart(duckdb, type);
  if (!nested) return leafColumn(duckdb, name, type);
  return { name, type: nested.type, read: (value) => packValue(nested.type, nested.read(value)) };
}

interface Part {
  type: ColumnType;
  read(value: NonNullable<DuckDBValue>): NestedValue;
}

function nestedPart(duckdb: DuckDB, type: DuckDBType): Part | undefined {
  const { DuckDBTypeId: Id } = duckdb;
  const partOf = (inner: DuckDBType): Part => nestedPart(duckdb, inner) ?? leafPart(duckdb, inner);
  const read = (part: Part, value: DuckDBValue): NestedValue => (value === null ? null : part.read(value));
  if (type.typeId === Id.LIST || type.typeId === Id.ARRAY) {
    const element = partOf(type.valueType);
    return {
      type: { kind: 'list', element: element.type },
      read: (list) => (list as DuckDBListValue).items.map((item) => read(element, item)),
    };
  }
  if (type.typeId === Id.MAP) {
    const [keys, values] = [leafPart(duckdb, type.keyType), partOf(type.valueType)];
    return {
      type: { kind: 'map', key: keys.type, value: values.type },
      read: (map) => (map as DuckDBMapValue).entries.map(({ key, value }) => [read(keys, key), read(values, value)]),
    };
  }
  // The client cannot tell the fields of an unnamed struct apart.
  if (type.typeId !== Id.STRUCT || type.entryNames.includes('')) return undefined;
  const { entryNames: names } = type;
  const parts = type.entryTypes.map(partOf);
  return {
    type: { kind: 'struct', fields: names.map((name, at) => ({ name, type: parts[at].type })) },
    read: (struct) => names.map((name, at) => read(parts[at], (struct as DuckDBStructValue).entries[name])),
  };
}

/** Some of DuckDB's integers are wider than a packed int or long, so they go as types that print the same. */
function leafPart(duckdb: DuckDB, type: DuckDBType): Part {
  const leaf = leafColumn(duckdb, '', type);
  if (leaf.type.kind === 'long') return { type: { kind: 'string' }, read: String };
  return leaf.type.kind === 'int' ? { ...leaf, type: { kind: 'double' } } : leaf;
}

function leafColumn({ DuckDBTypeId: Id }: DuckDB, name: string, type: DuckDBType): ResultColumn {
  const column = (as: ColumnType, part?: string): ResultColumn => ({
    name,
    type: as,
    read: (value) => (part === undefined ? value : Reflect.get(value as object, part)) as Value,
  });
  switch (type.typeId) {
    case Id.BOOLEAN:
      return column({ kind: 'boolean' });
    case Id.TINYINT:
    case Id.UTINYINT:
    case Id.SMALLINT:
    case Id.USMALLINT:
    case Id.INTEGER:
    case Id.UINTEGER:
      return column({ kind: 'int' });
    case Id.BIGINT:
    case Id.UBIGINT:
    case Id.HUGEINT:
    case Id.UHUGEINT:
      return column({ kind: 'long' });
    case Id.FLOAT:
      return column({ kind: 'float' });
    case Id.DOUBLE:
      return column({ kind: 'double' });
    case Id.DECIMAL:
      return column({ kind: 'decimal', precision: type.width, scale: type.scale }, 'value');
    case Id.DATE:
      return column({ kind: 'date' }, 'days');
    case Id.TIMESTAMP:
      return column({ kind: 'timestamp' }, 'micros');
    case Id.TIMESTAMP_TZ:
      return column({ kind: 'timestamptz' }, 'micros');
    case Id.BLOB:
      return {
        name,
        type: { kind: 'binary' },
        read: (blob) => Buffer.from((blob as DuckDBBlobValue).bytes).toString('hex'),
      };
    default:
      return { name, type: { kind: 'string' }, read: String };
  }
}
