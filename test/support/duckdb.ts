import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { afterAll } from 'vitest';

/** Gives a function that queries Parquet bytes, which the query names `$file`. It lasts until the test file ends. */
export async function duckDbReader() {
  const folder = mkdtempSync(join(tmpdir(), 'lakegate-parquet-'));
  const instance = await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false', threads: '1' });
  const duckdb = await instance.connect();
  let fileCount = 0;
  afterAll(() => {
    duckdb.closeSync();
    instance.closeSync();
    rmSync(folder, { recursive: true });
  });
  return async (bytes: Uint8Array, sql: string) => {
    const path = join(folder, `${fileCount++}.parquet`);
    writeFileSync(path, bytes);
    return (await duckdb.runAndReadAll(sql.replace('$file', `'${path}'`))).getRows();
  };
}
