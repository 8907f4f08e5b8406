import { invalidQuery, type Database } from './database.js';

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
