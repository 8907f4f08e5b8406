import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { DuckDBResult } from '@duckdb/node-api';
import type { Value } from '../../../shared/core/column-type.js';
import { messageOf } from '../../../shared/core/errors.js';
import { isLineageColumn } from '../../../shared/core/lineage.js';
import type { VersionSelector } from '../../../shared/iceberg/resolve-snapshot.js';
import type { Context } from '../../../shared/ledger/context.js';
import { listDatasets } from '../../../shared/ledger/datasets.js';
import { loadTable } from '../../../shared/table/catalog.js';
import { describeTable } from '../../../shared/table/read/describe.js';
import { scanTable, type Scan } from '../../../shared/table/read/scan.js';
import { selectorOf } from '../../../shared/table/read/selector.js';
import { invalidQuery, openDatabase, tableNamesIn, type Database } from './database.js';
import { createDeliveriesView, DELIVERIES_TABLE } from './deliveries.js';
import { resultColumn, type ResultColumn } from './values.js';
import { createView, download, needsRewrite, rewrite } from './views.js';

export interface QueryOptions extends VersionSelector {
  lineage?: boolean;
}

export interface QueryResult {
  columns: ResultColumn[];
  warnings: string[];
  chunks: AsyncIterable<Value[][]>;
}

/**
 * Runs a query over tables by name, and hands the result to `use`. `"orders@V"` is a table at a tag, snapshot or time of
 * its own; the options give the version of the others.
 */
export async function runQuery<T>(
  ctx: Context,
  sql: string,
  options: QueryOptions,
  use: (result: QueryResult) => Promise<T>,
): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), 'lakegate-sql-'));
  let database: Database | undefined;
  try {
    database = await openDatabase(folder);
    const lineage = options.lineage || sql.split(/\W+/).some((word) => isLineageColumn(word.toLowerCase()));
    const names = await tableNamesIn(database, sql);
    if (names.some((name) => name.toLowerCase() === DELIVERIES_TABLE))
      await createDeliveriesView(ctx, database, folder);
    const scans = await planScans(ctx, names, { ...options, lineage });
    const paths = await download(
      ctx,
      [...scans.values()].flatMap((scan) => (needsRewrite(scan) ? [] : scan.files)),
      folder,
    );
    for (const [index, [name, scan]] of [...scans].entries()) {
      const local = needsRewrite(scan)
        ? await rewrite(scan, join(folder, `rewritten-${index}.parquet`))
        : scan.files.flatMap(({ location }) => paths.get(location) ?? []);
      await createView(database, name, scan.fields, local);
    }
    const warnings = [...scans.values()].flatMap(({ warning }) => warning ?? []);
    return await use({ warnings, ...(await execute(ctx, database, sql)) });
  } finally {
    database?.close();
    await rm(folder, { recursive: true, force: true });
  }
}

/** A name that matches no table is left to DuckDB, since the query's WITH clause may define it. */
async function planScans(ctx: Context, names: string[], options: QueryOptions): Promise<Map<string, Scan>> {
  const tables = (await listDatasets(ctx)).map(({ name }) => name);
  const scans = new Map<string, Scan>();
  for (const name of names) {
    const [written, version] = name.split(/@(.*)/s);
    const table = written.toLowerCase();
    if (!tables.includes(table) || scans.has(name.toLowerCase())) continue;
    const selector = version ? await selectorIn(ctx, table, version) : options;
    scans.set(name.toLowerCase(), await scanTable(ctx, table, { ...selector, lineage: options.lineage }));
  }
  return scans;
}

async function selectorIn(ctx: Context, table: string, version: string): Promise<VersionSelector> {
  const { tags } = await describeTable(ctx, table);
  return selectorOf(
    version,
    tags.map(({ name }) => name),
  );
}

/** The whole result is computed first, so that a query which fails part-way prints no rows. */
async function execute(
  ctx: Context,
  { duckdb, connection }: Database,
  sql: string,
): Promise<Omit<QueryResult, 'warnings'>> {
  const result = await connection.run(sql).catch((error: unknown) => refuse(ctx, error));
  const columns = result
    .deduplicatedColumnNames()
    .map((name, index) => resultColumn(duckdb, name, result.columnType(index)));
  return { columns, chunks: chunksOf(result, columns) };
}

/** DuckDB does not know the lake's tables, so for a mistyped name it would suggest one of its own. */
async function refuse(ctx: Context, error: unknown): Promise<never> {
  const missing = /^Catalog Error: Table with name (\w+) does not exist/.exec(messageOf(error));
  if (missing) await loadTable(ctx, missing[1]);
  throw invalidQuery(error);
}

async function* chunksOf(result: DuckDBResult, columns: ResultColumn[]): AsyncIterable<Value[][]> {
  for await (const rows of result.yieldRows()) {
    yield rows.map((row) => row.map((value, index) => (value === null ? null : columns[index].read(value))));
  }
}
