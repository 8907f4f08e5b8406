// Spark, DuckDB and ClickHouse, each with its own Iceberg reader, through the stack's REST catalog.
import { LOCAL_CREDENTIALS, type StackInfo } from '../../../apps/local/stack-file.js';
import type { Query, Reader } from '../history/readers.js';
import { peerJars } from './environments.js';
import { sqlReader, startClickHouse, startDuckDb, startSpark } from './sql-engines.js';

const SPARK_JARS = ['iceberg-spark-runtime-4.1_2.13', 'iceberg-aws-bundle'].map(
  (artifact) => `org.apache.iceberg:${artifact}:1.12.0`,
);

/** The snapshot that a query asks for by its id or tag. */
type SnapshotOf = (table: string, query: Query) => Promise<number | undefined>;

/** Its tables are `lakegate.lake.NAME`. */
export async function startIcebergSpark({ endpoints, region }: StackInfo) {
  const catalog = {
    type: 'rest',
    uri: endpoints.catalog,
    'io-impl': 'org.apache.iceberg.aws.s3.S3FileIO',
    's3.endpoint': endpoints.s3,
    's3.path-style-access': 'true',
    'client.region': region,
    // Otherwise Spark shows a table as it was for 30 seconds.
    'cache-enabled': 'false',
  };
  const spark = await startSpark(await peerJars(SPARK_JARS), {
    'spark.sql.catalog.lakegate': 'org.apache.iceberg.spark.SparkCatalog',
    ...Object.fromEntries(Object.entries(catalog).map(([key, value]) => [`spark.sql.catalog.lakegate.${key}`, value])),
  });
  const reader = sqlReader('Spark', spark, (table, { snapshot, tag }) => {
    const version = tag ? `'${tag}'` : snapshot;
    return `lakegate.lake.${table} ${version ? `VERSION AS OF ${version}` : ''}`;
  });
  return { ...spark, reader };
}

export async function startIcebergDuckDb(stack: StackInfo, snapshotOf: SnapshotOf) {
  const duckDb = await startDuckDb(stack, ['avro', 'iceberg']);
  const attach = `ATTACH '' AS lakegate (TYPE iceberg, ENDPOINT '${stack.endpoints.catalog}', AUTHORIZATION_TYPE 'none',
    ACCESS_DELEGATION_MODE 'none')`;
  const reader = sqlReader('DuckDB', duckDb, async (table, query) => {
    const snapshot = await snapshotOf(table, query);
    return `lakegate.lake.${table} ${snapshot ? `AT (VERSION => ${snapshot})` : ''}`;
  });
  return { ...duckDb, reader, connect: () => duckDb.execute(attach) };
}

export async function startIcebergClickHouse(stack: StackInfo, snapshotOf: SnapshotOf) {
  const clickHouse = await startClickHouse(stack);
  const { endpoints, buckets } = stack;
  const { accessKeyId, secretAccessKey } = LOCAL_CREDENTIALS;
  const create = `CREATE DATABASE lakegate ENGINE = DataLakeCatalog('${endpoints.catalog}/v1', '${accessKeyId}', '${secretAccessKey}')
    SETTINGS catalog_type = 'rest', warehouse = 'lake', vended_credentials = 0, storage_endpoint = '${endpoints.s3}/${buckets.lake}'`;
  const reader = sqlReader('ClickHouse', clickHouse, async (table, query) => {
    const snapshot = await snapshotOf(table, query);
    const name = `lakegate.\`lake.${table}\``;
    // It has one type for text and bytes, so the histories' `binary` column is spelled out here.
    const columns = table === 'nested' ? '* REPLACE (lower(hex(digest)) AS digest)' : '*';
    return `(SELECT ${columns} FROM ${name} ${snapshot ? `SETTINGS iceberg_snapshot_id = ${snapshot}` : ''})`;
  });
  // Each of its timestamps has a zone, which for the histories' zoneless column is the session's.
  const read: Reader['read'] = async (table, query) =>
    JSON.parse(JSON.stringify(await reader.read(table, query)), (key, value) =>
      key === 'local_at' && value ? value.replace(/Z$/, '') : value,
    );
  const connect = () => clickHouse.execute(`SET allow_experimental_database_iceberg = 1; ${create}`);
  return { ...clickHouse, reader: { ...reader, read }, connect };
}
