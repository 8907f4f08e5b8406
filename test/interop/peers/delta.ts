import { LOCAL_CREDENTIALS, type StackInfo } from '../../../apps/local/stack-file.js';
import type { Filter } from '../history/filters.js';
import type { Query, Reader } from '../history/readers.js';
import { startPython } from './process.js';

/** For the readers that are built on Rust's object_store. */
export function storageOptionsOf({ region, endpoints }: StackInfo) {
  return {
    aws_endpoint_url: endpoints.s3,
    aws_region: region,
    aws_access_key_id: LOCAL_CREDENTIALS.accessKeyId,
    aws_secret_access_key: LOCAL_CREDENTIALS.secretAccessKey,
    aws_allow_http: 'true',
  };
}

/** `versionOf` gives the Delta version that a query's snapshot or tag was published as. */
export async function startDelta(
  stack: StackInfo,
  versionOf: (table: string, query: Query) => Promise<number | undefined>,
) {
  const python = await startPython('delta', new URL('delta_reader.py', import.meta.url));
  const [{ buckets }, storage] = [stack, storageOptionsOf(stack)];
  const call = (method: string, table: string, args = {}) =>
    python.call(method, { uri: `s3://${buckets.lake}/${table}`, storage, ...args });
  const reader = (name: string, method: string): Reader => ({
    name,
    read: async (table, query) => call(method, table, { version: await versionOf(table, query), filter: query.filter }),
  });
  return {
    readers: [
      reader('deltalake (pyarrow)', 'through_pyarrow'),
      reader('deltalake (DataFusion)', 'through_datafusion'),
      reader('polars (Delta)', 'through_polars'),
    ],
    countFiles: (table: string, filter: Filter) => call('count_files', table, { filter }),
    appendOwnRow: (table: string) => call('append_own_row', table),
    stop: python.stop,
  };
}
