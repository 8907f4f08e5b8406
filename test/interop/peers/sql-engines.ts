// Spark, DuckDB and ClickHouse behind one interface. Which format they read is up to the SQL that they are given.
import { LOCAL_CREDENTIALS, type StackInfo } from '../../../apps/local/stack-file.js';
import type { PrintedValue } from '../../../shared/core/value-text.js';
import { LOOPBACK } from '../../../shared/runtime/loopback.js';
import type { Filter } from '../history/filters.js';
import type { Query, Reader } from '../history/readers.js';
import type { Row } from '../history/rows.js';
import { JAVA_FLAGS, startPython } from './process.js';

type Python = Awaited<ReturnType<typeof startPython>>;

export interface SqlEngine {
  execute(sql: string): Promise<void>;
  /** As `table read` prints them, without the columns that start with `_`. */
  rows(sql: string): Promise<Row[]>;
  /** The filter in this engine's SQL. */
  where(filter: Filter): string;
  stop(): Promise<void>;
}

interface Dialect {
  name(column: string): string;
  literal(value: PrintedValue, type: string): string;
}

const { accessKeyId, secretAccessKey } = LOCAL_CREDENTIALS;

/** `from` gives what follows FROM, for a table at a query's version. */
export function sqlReader(
  name: string,
  engine: SqlEngine,
  from: (table: string, query: Query) => string | Promise<string>,
): Reader {
  return {
    name,
    async read(table, query) {
      const where = query.filter ? `WHERE ${engine.where(query.filter)}` : '';
      return engine.rows(`SELECT * FROM ${await from(table, query)} ${where}`);
    },
  };
}

/** One local Spark, with `jars` (see `peerJars`) on its class path. */
export async function startSpark(jars: string[], config: Record<string, string>) {
  const python = await startPython('spark', new URL('spark_engine.py', import.meta.url), { SPARK_LOCAL_IP: LOOPBACK });
  const engine = await started(python, SPARK, () =>
    python.call('start', {
      config: {
        'spark.master': 'local[2]',
        'spark.driver.host': LOOPBACK,
        'spark.driver.bindAddress': LOOPBACK,
        'spark.driver.extraClassPath': jars.join(':'),
        'spark.driver.extraJavaOptions': JAVA_FLAGS.join(' '),
        // No query here is long enough to gain from generated code.
        'spark.sql.codegen.wholeStage': 'false',
        'spark.ui.enabled': 'false',
        'spark.ui.showConsoleProgress': 'false',
        'spark.sql.shuffle.partitions': '1',
        'spark.sql.session.timeZone': 'UTC',
        ...config,
      },
    }),
  );
  return {
    ...engine,
    load: (format: string, source: string, options = {}): Promise<Row[]> =>
      python.call('load', { format, source, options }),
    scanned: (sql: string): Promise<number> => python.call('scanned', { sql }),
    parquetOf: async (sql: string) => Buffer.from(await python.call('written', { sql, folder: 'written' }), 'hex'),
    /** `checkpoint` is a folder's name. A second call with the same one goes on where the first ended. */
    stream: (format: string, source: string, checkpoint: string, options = {}): Promise<Row[]> =>
      python.call('stream', { format, source, checkpoint, options }),
  };
}

/** With the stack's S3 as its only secret. Iceberg needs `avro` before it. */
export async function startDuckDb({ region, endpoints }: StackInfo, extensions: ('avro' | 'iceberg' | 'delta')[]) {
  const python = await startPython('duckdb', new URL('duckdb_engine.py', import.meta.url));
  return started(python, DUCKDB, async () => {
    await python.call('start', { extensions: ['httpfs', ...extensions] });
    await python.call('execute', {
      sql: `SET TimeZone = 'UTC';
        CREATE SECRET (TYPE s3, KEY_ID '${accessKeyId}', SECRET '${secretAccessKey}', REGION '${region}',
          ENDPOINT '${new URL(endpoints.s3).host}', URL_STYLE 'path', USE_SSL false)`,
    });
  });
}

export async function startClickHouse({ endpoints, buckets }: StackInfo) {
  const python = await startPython('clickhouse', new URL('clickhouse_engine.py', import.meta.url));
  return {
    ...(await started(python, CLICKHOUSE, () => python.call('execute', { sql: "SET session_timezone = 'UTC'" }))),
    /** The arguments of a table function such as `icebergS3`, for a folder of the lake bucket. */
    lakeFolder: (folder: string) =>
      `'${endpoints.s3}/${buckets.lake}/${folder}/', '${accessKeyId}', '${secretAccessKey}'`,
  };
}

async function started(python: Python, dialect: Dialect, prepare: () => Promise<unknown>): Promise<SqlEngine> {
  try {
    await prepare();
  } catch (error) {
    await python.stop();
    throw error;
  }
  return {
    execute: (sql) => python.call('execute', { sql }),
    rows: (sql) => python.call('rows', { sql }),
    where({ column, type, operator, values }) {
      const literals = values.map((value) => dialect.literal(value, type));
      return `${dialect.name(column)} ${operator} ${values.length > 0 ? `(${literals})` : ''}`;
    },
    stop: python.stop,
  };
}

const textOf = (value: PrintedValue, type: string) =>
  type.startsWith('timestamp') ? String(value).replace('T', ' ').replace('Z', '') : String(value);

function dialect(quote: string, escapedQuote: string, types: Record<string, string>): Dialect {
  return {
    name: (column) => `${quote}${column}${quote}`,
    literal: (value, type) =>
      type === 'binary'
        ? `unhex('${value}')`
        : `CAST('${textOf(value, type).replaceAll("'", escapedQuote)}' AS ${types[type] ?? type})`,
  };
}

const SPARK = dialect('`', "\\'", { json: 'string', timestamp: 'timestamp_ntz', timestamptz: 'timestamp' });
const DUCKDB = dialect('"', "''", { json: 'string' });
const CLICKHOUSE = dialect('`', "''", {
  string: 'String',
  json: 'String',
  long: 'Int64',
  date: 'Date32',
  timestamp: 'DateTime64(6)',
  timestamptz: "DateTime64(6, 'UTC')",
});
