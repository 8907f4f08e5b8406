import { DuckDBInstance } from '@duckdb/node-api';
import { sqlType } from '../../../apps/cli/sql/views.js';
import { parseColumnType } from '../../../shared/core/column-type.js';
import type { Shape } from './shapes.js';
import type { Column } from './values.js';

export async function query(sql: string) {
  const instance = await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' });
  try {
    return (await (await instance.connect()).runAndReadAll(sql)).getRowsJS();
  } finally {
    instance.closeSync();
  }
}

export function literal(text: string) {
  return `'${text.replaceAll("'", "''")}'`;
}

/** With the schema given and nothing left to detect. */
export function scanSql(path: string, columns: Column[]) {
  const schema = `{${columns.map(({ name, type }) => `${name}: '${sqlType(parseColumnType(type))}'`).join(', ')}}`;
  if (path.endsWith('.parquet')) return `read_parquet(${literal(path)})`;
  if (path.endsWith('.jsonl')) return `read_json(${literal(path)}, format = 'newline_delimited', columns = ${schema})`;
  return `read_csv(${literal(path)}, auto_detect = false, header = true, quote = '"', escape = '"', columns = ${schema})`;
}

export function conversionSql({ partitionByDay }: Shape, path: string, columns: Column[], out: string) {
  const from = scanSql(path, columns);
  const options = 'FORMAT parquet, COMPRESSION snappy';
  if (!partitionByDay) return `COPY (FROM ${from}) TO ${literal(`${out}/data.parquet`)} (${options})`;
  // Arithmetic, because a cast to DATE would go through the time zone library and slow the peer down.
  const day = `epoch_us(${partitionByDay}) // 86400000000 AS day`;
  return `COPY (SELECT *, ${day} FROM ${from}) TO ${literal(out)} (${options}, PARTITION_BY (day))`;
}

/** A digest of the rows that ignores their order, and the size of the files without the lineage columns. */
export async function describeOutput(folder: string, columns: Column[]) {
  const files = literal(`${folder}/**/*.parquet`);
  const row = columns.map(({ name }) => name).join(', ');
  const [[rows, hash, bytes, lineage]] = await query(`
    SELECT count(*), sum(hash(${row}))::VARCHAR, (SELECT sum(size) FROM read_blob(${files})),
      (SELECT sum(total_compressed_size) FROM parquet_metadata(${files}) WHERE starts_with(path_in_schema, '_'))
    FROM read_parquet(${files})`);
  return { digest: `${rows} rows, hash ${hash}`, bytes: Number(bytes) - Number(lineage) };
}
