import type { DuckDBType, DuckDBValue } from '@duckdb/node-api';
import type { ColumnType, Value } from '../../../shared/core/column-type.js';
import type { DuckDB } from './database.js';

export interface ResultColumn {
  name: string;
  type: ColumnType;
  read(value: NonNullable<DuckDBValue>): Value;
}

/** Maps a result's column to a table's types, so that it prints as `table read` does. Any other type becomes text. */
export function resultColumn({ DuckDBTypeId: Id }: DuckDB, name: string, type: DuckDBType): ResultColumn {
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
    default:
      return { name, type: { kind: 'string' }, read: String };
  }
}
