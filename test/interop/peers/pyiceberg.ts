import { LOCAL_CREDENTIALS, type StackInfo } from '../../../apps/local/stack-file.js';
import type { Query, Reader } from '../history/readers.js';
import { startPython } from './process.js';

export async function startPyiceberg({ region, endpoints }: Pick<StackInfo, 'region' | 'endpoints'>) {
  const python = await startPython('pyiceberg', new URL('pyiceberg_reader.py', import.meta.url));
  const storage = {
    's3.endpoint': endpoints.s3,
    // Without it, pyiceberg asks AWS for the bucket's region.
    's3.region': region,
    's3.access-key-id': LOCAL_CREDENTIALS.accessKeyId,
    's3.secret-access-key': LOCAL_CREDENTIALS.secretAccessKey,
  };
  return {
    /** A reader through the catalog that these pyiceberg properties describe. */
    async connect(properties: { type: string } & Record<string, string>) {
      const catalog = properties.type;
      await python.call('connect', { catalog, properties: { ...storage, ...properties } });
      const reader: Reader = {
        name: `pyiceberg (${catalog})`,
        read: (table, query) => python.call('read', { catalog, table, ...query }),
        // 0.11.1 binds a filter to the current columns even at an old snapshot, and crashes if that one has changed.
        cannot: ({ columns }, { filter }) => filter !== undefined && columns[filter.column] !== filter.type,
      };
      return {
        ...reader,
        ask: (method: string, ...args: unknown[]) => python.call('ask', { catalog, method, args }),
        countFiles: (table: string, query: Query) => python.call('count_files', { catalog, table, ...query }),
        partitions: (table: string) => python.call('partitions', { catalog, table }),
      };
    },
    stop: python.stop,
  };
}

export function dynamoDbCatalog({ endpoints, tables }: Pick<StackInfo, 'endpoints' | 'tables'>) {
  return { type: 'dynamodb', 'dynamodb.endpoint': endpoints.dynamodb, 'table-name': tables.catalog };
}
