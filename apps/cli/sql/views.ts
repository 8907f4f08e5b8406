// DuckDB reads S3 and Iceberg only through extensions that it would have to download. So Lakegate plans the scan, copies
// the version's files to a local folder, and gives DuckDB a view over them.
import { createWriteStream } from 'node:fs';
import { open } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { formatColumnType, isNestedType, type ColumnType, type Field } from '../../../shared/core/column-type.js';
import { mapConcurrent } from '../../../shared/core/concurrent.js';
import type { DataFile } from '../../../shared/core/data-file.js';
import { addressOf } from '../../../shared/core/location.js';
import type { Context } from '../../../shared/ledger/context.js';
import { REQUEST_CONCURRENCY } from '../../../shared/ledger/lake-objects.js';
import { ParquetFileWriter } from '../../../shared/parquet/write/file-writer.js';
import { NAMESPACE } from '../../../shared/table/catalog.js';
import type { Scan } from '../../../shared/table/read/scan.js';
import { quoteName, quoteText, type Database } from './database.js';

/** Each file once, however many versions share it. Gives the local path by location. */
export async function download(ctx: Context, files: DataFile[], folder: string): Promise<Map<string, string>> {
  const paths = new Map(files.map(({ location }) => [location, join(folder, basename(location))]));
  await mapConcurrent([...paths], REQUEST_CONCURRENCY, ([location, path]) =>
    pipeline(ctx.objects.stream(addressOf(location)), createWriteStream(path)),
  );
  return paths;
}

/**
 * DuckDB's Parquet reader knows no delete files. And it matches only columns by id, and the fields inside them by name,
 * so renamed ones would be misread.
 */
export function needsRewrite({ fields, files }: Scan): boolean {
  return files.some(({ deletes }) => deletes) || fields.some(({ type }) => isNestedType(type));
}

/** Writes a version's rows as one local file, in the types that it has now. */
export async function rewrite({ fields, batches }: Scan, path: string): Promise<string[]> {
  const file = await open(path, 'w');
  const done = (): Promise<void> => Promise.resolve();
  try {
    const writer = new ParquetFileWriter(fields, { write: (bytes) => file.writeFile(bytes), close: done, abort: done });
    for await (const batch of batches) await writer.write(batch);
    await writer.close();
  } finally {
    await file.close();
  }
  return [path];
}

/** The view can be named with or without the namespace. */
export async function createView(
  { connection }: Database,
  name: string,
  fields: Field[],
  paths: string[],
): Promise<void> {
  await connection.run(`CREATE SCHEMA IF NOT EXISTS ${NAMESPACE}`);
  await connection.run(`SET schema = ${quoteText(NAMESPACE)}`);
  await connection.run(
    `CREATE VIEW ${quoteName(name)} AS ${paths.length > 0 ? rowsIn(fields, paths) : noRows(fields)}`,
  );
}

/** Columns are found by field id and cast to their present types, so files from before a rename or a widening read right. */
function rowsIn(fields: Field[], paths: string[]): string {
  const columns = fields.map(
    ({ id, name, type }) =>
      `${id}: { name: ${quoteText(name)}, type: ${quoteText(sqlType(type))}, default_value: NULL }`,
  );
  const files = paths.map(quoteText).join(', ');
  return `FROM read_parquet([${files}], schema = MAP { ${columns.join(', ')} }, hive_partitioning = false)`;
}

function noRows(fields: Field[]): string {
  return `SELECT ${fields.map(({ name, type }) => `NULL::${sqlType(type)} AS ${quoteName(name)}`).join(', ')} LIMIT 0`;
}

/** DuckDB knows the contract's own names for the other types. */
export function sqlType(type: ColumnType): string {
  switch (type.kind) {
    case 'struct':
      return `STRUCT(${type.fields.map((field) => `${quoteName(field.name)} ${sqlType(field.type)}`).join(', ')})`;
    case 'list':
      return `${sqlType(type.element)}[]`;
    case 'map':
      return `MAP(${sqlType(type.key)}, ${sqlType(type.value)})`;
    default:
      return type.kind === 'json' ? 'string' : formatColumnType(type);
  }
}
