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

interface ParsedSql {
  error: boolean;
  error_type?: string;
  error_message?: string;
  statements?: unknown[];
}

/** The names that a query reads from, by DuckDB's own parser. Its WITH clauses are among them. */
export async function tableNamesIn({ connection }: Database, sql: string): Promise<string[]> {
  const reader = await connection.runAndReadAll('SELECT json_serialize_sql($1::VARCHAR)', [sql]);
  const parsed = JSON.parse(String(reader.value(0, 0))) as ParsedSql;
  if (parsed.error_type === 'parser') throw invalidQuery(`The query has a ${parsed.error_message}.`);
  if (parsed.error || parsed.statements?.length !== 1) {
    throw invalidQuery('Give one SELECT, DESCRIBE or SUMMARIZE statement. Tables change only through deliveries.');
  }
  return [...new Set(namesUnder(parsed.statements))];
}

function namesUnder(node: unknown): string[] {
  if (typeof node !== 'object' || node === null) return [];
  const { type, table_name: name, query } = node as Record<string, unknown>;
  // DuckDB is given only the tables that a query names, so it would show none.
  if (type === 'SHOW_REF' && !query)
    throw invalidQuery('For tables, run: lakegate table list. For columns, use DESCRIBE.');
  return type === 'BASE_TABLE' ? [String(name)] : Object.values(node).flatMap(namesUnder);
}
