import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { vi } from 'vitest';
import { LOCAL_CREDENTIALS, type StackInfo } from '../../../apps/local/stack-file.js';
import { LOOPBACK } from '../../../shared/runtime/loopback.js';
import { freePort, temporaryFolder } from '../../support/stack.js';
import { peerEnvironment } from './environments.js';
import { JAVA_FLAGS, startPeer } from './process.js';

const PLUGINS = ['iceberg', 'delta-lake', 'hudi'];

export interface TrinoResult {
  columns: { name: string; type: string }[];
  /** Numbers are given as text, so that none passes through a double. */
  rows: (string | boolean | null)[][];
}

/** One node on loopback, with the catalogs `rest` and `glue` (both Iceberg), `delta` and `hudi`. */
export async function startTrino(stack: StackInfo, glueEndpoint: string) {
  const server = join(await peerEnvironment('trino'), 'opt', 'trino-server');
  const folder = temporaryFolder();
  const port = await freePort();
  const url = `http://${LOOPBACK}:${port}`;
  mkdirSync(join(folder, 'plugin'));
  for (const plugin of PLUGINS) symlinkSync(join(server, 'plugin', plugin), join(folder, 'plugin', plugin));
  writeProperties(join(folder, 'config.properties'), serverProperties(folder, port));
  for (const [name, properties] of Object.entries(catalogs(stack, glueEndpoint))) {
    writeProperties(join(folder, 'catalog', `${name}.properties`), properties);
  }
  const peer = await startPeer('trino', 'java', [
    ...JAVA_FLAGS,
    ...['-Xmx1G', '-Xmn300M', '-Djdk.attach.allowAttachSelf=true', '-Dfile.encoding=UTF-8'],
    ...[
      '-cp',
      join(server, 'lib', '*'),
      `-Dconfig=${join(folder, 'config.properties')}`,
      'io.trino.server.TrinoServer',
    ],
  ]);
  peer.child.stdout.resume();
  const stop = () => peer.stop().then(() => rmSync(folder, { recursive: true, force: true }));
  const query = (sql: string) => run(url, sql);
  try {
    const isUp = () => query('SELECT * FROM system.runtime.nodes').catch(() => peer.child.exitCode !== null);
    if ((await vi.waitUntil(isUp, { timeout: 600_000, interval: 1000 })) === true) throw new Error('It ended');
    return { query, stop };
  } catch (cause) {
    await stop();
    throw new Error(`Trino did not start:\n${peer.log()}`, { cause });
  }
}

function serverProperties(folder: string, port: number) {
  return {
    'node.environment': 'test',
    'node.bind-ip': LOOPBACK,
    'node.internal-address': LOOPBACK,
    'http-server.http.port': port,
    'http-server.log.enabled': false,
    'discovery.uri': `http://${LOOPBACK}:${port}`,
    'plugin.dir': join(folder, 'plugin'),
    'catalog.config-dir': join(folder, 'catalog'),
    'query.max-run-time': '120s',
    'query.max-history': 5,
    'task.concurrency': 1,
    'query.stage-count-warning-threshold': 150,
    'query.min-expire-age': '5s',
  };
}

function catalogs({ region, endpoints }: StackInfo, glueEndpoint: string) {
  const { accessKeyId, secretAccessKey } = LOCAL_CREDENTIALS;
  const s3 = {
    'fs.hadoop.enabled': false,
    'fs.native-s3.enabled': true,
    's3.endpoint': endpoints.s3,
    's3.region': region,
    's3.path-style-access': true,
    's3.aws-access-key': accessKeyId,
    's3.aws-secret-key': secretAccessKey,
  };
  const glue = {
    'hive.metastore.glue.endpoint-url': glueEndpoint,
    'hive.metastore.glue.region': region,
    'hive.metastore.glue.aws-access-key': accessKeyId,
    'hive.metastore.glue.aws-secret-key': secretAccessKey,
  };
  return {
    rest: {
      'connector.name': 'iceberg',
      'iceberg.catalog.type': 'rest',
      'iceberg.rest-catalog.uri': endpoints.catalog,
      ...s3,
    },
    glue: { 'connector.name': 'iceberg', 'iceberg.catalog.type': 'glue', ...glue, ...s3 },
    delta: { 'connector.name': 'delta_lake', 'hive.metastore': 'glue', ...glue, ...s3 },
    hudi: { 'connector.name': 'hudi', 'hive.metastore': 'glue', ...glue, ...s3 },
  };
}

function writeProperties(path: string, properties: object) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(
    path,
    Object.entries(properties)
      .map(([name, value]) => `${name}=${value}\n`)
      .join(''),
  );
}

async function run(url: string, sql: string): Promise<TrinoResult> {
  const headers = {
    'X-Trino-User': 'test',
    'X-Trino-Time-Zone': 'UTC',
    'X-Trino-Client-Capabilities': 'PARAMETRIC_DATETIME',
  };
  const result: TrinoResult = { columns: [], rows: [] };
  let response = await fetch(`${url}/v1/statement`, { method: 'POST', headers, body: sql });
  for (;;) {
    const quoted = (await response.text()).replace(/"(?:[^"\\]|\\.)*"|(-?\d[\d.eE+-]*)/g, (text, number) =>
      number ? `"${number}"` : text,
    );
    const { columns, data = [], error, nextUri } = JSON.parse(quoted);
    if (error)
      throw new Error(`Trino failed on ${sql}: ${error.message}\n${error.failureInfo?.stack?.slice(0, 8).join('\n')}`);
    result.columns = columns ?? result.columns;
    result.rows.push(...data);
    if (!nextUri) return result;
    response = await fetch(nextUri, { headers });
  }
}
