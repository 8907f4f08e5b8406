import type { DuckDBConnection } from '@duckdb/node-api';
import { messageOf, UsageError } from '../../../shared/core/errors.js';

export type DuckDB = typeof import('@duckdb/node-api');

export interface Database {
  duckdb: DuckDB;
  connection: DuckDBConnection;
  close(): void;
}

/** An empty database that downloads nothing, and spills into `folder`. */
export async function openDatabase(folder: string): Promise<Database> {
  const duckdb = await import('@duckdb/node-api').catch((cause: unknown) => {
    const message = 'sql needs DuckDB, an optional dependency that is not installed. Run: npm install @duckdb/node-api';
    throw new UsageError('duckdb_missing', message, { cause });
  });
  const instance = await duckdb.DuckDBInstance.create(':memory:', {
    autoinstall_known_extensions: 'false',
    autoload_known_extensions: 'false',
    temp_directory: folder,
  });
  const connection = await instance.connect();
  // A day or an hour taken from a timestamptz is then the one that the table is partitioned by.
  await connection.run("SET TimeZone = 'UTC'");
  const close = (): void => {
    connection.closeSync();
    instance.closeSync();
  };
  return { duckdb, connection, close };
}

export function invalidQuery(cause: unknown): UsageError {
  return new UsageError('invalid_sql', messageOf(cause), { cause });
}

export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

export function quoteText(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}
