import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { InfraError } from '../../shared/core/errors.js';
import { environmentOf } from '../../shared/runtime/environment.js';
import { LOOPBACK, requestLocal, requireFreePort } from '../../shared/runtime/loopback.js';
import { logFilePath } from './log-file.js';
import { PORT_OFFSETS } from './resources.js';
import type { Runner } from './runner.js';
import { connectionOf, LOCAL_CREDENTIALS, secretsPath, type StackInfo } from './stack-file.js';
import type { StackOptions } from './stack.js';

const STAGE = 'local';
const START_TIMEOUT_MS = 120_000;

/** Runs the bundles of the project in `root` under serverless-offline, and calls them through its Lambda invoke API. */
export function offlineRunner(root: string): NonNullable<StackOptions['startRunner']> {
  return async ({ dir, port, info }): Promise<Runner> => {
    const lambdaPort = port + PORT_OFFSETS.lambda;
    const endpoint = `http://${LOOPBACK}:${lambdaPort}`;
    await requireFreePort(lambdaPort);
    await requireFreePort(port + PORT_OFFSETS.catalog);
    const child = forkOffline(root, dir, lambdaPort, info);
    const exited = once(child, 'exit');
    const ended = new AbortController();
    child.on('exit', () => ended.abort());
    const stop = async (): Promise<void> => {
      // SIGKILL is safe because it has no state. On SIGTERM it would wait for its running invocations.
      child.kill('SIGKILL');
      await exited;
    };
    if (!(await comesUp(endpoint, ended.signal)) || !(await comesUp(info.endpoints.catalog, ended.signal))) {
      await stop();
      throw new InfraError('offline_failed', `serverless-offline did not start. Its output is in ${logFilePath(dir)}.`);
    }
    return { stop, servesCatalog: true, invoke: (name, event) => invoke(endpoint, name, event, ended.signal) };
  };
}

function forkOffline(root: string, dir: string, port: number, info: StackInfo): ChildProcess {
  const serverless = createRequire(join(root, 'package.json')).resolve('serverless/bin/serverless.js');
  const options = ['--stage', STAGE, '--host', LOOPBACK, '--lambdaPort', String(port), '--localEnvironment'];
  const httpPort = ['--httpPort', new URL(info.endpoints.catalog).port];
  const log = openSync(logFilePath(dir), 'a');
  const child = fork(serverless, ['offline', 'start', ...options, ...httpPort], {
    cwd: root,
    env: { ...offlineEnvironment(info), LAKEGATE_SECRETS_DIR: secretsPath(dir) },
    execArgv: ['--import', pathToFileURL(join(root, 'dist', 'offline-preload.js')).href],
    stdio: ['ignore', log, log, 'ipc'],
    // Out of reach of Ctrl-C, so that running invocations can end before the stack stops it.
    detached: true,
  });
  closeSync(log);
  return child;
}

/** The user's own AWS settings are left out, so that nothing can reach their account. */
function offlineEnvironment(info: StackInfo): NodeJS.ProcessEnv {
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('AWS_'))),
    ...environmentOf(connectionOf(info)),
    AWS_ACCESS_KEY_ID: LOCAL_CREDENTIALS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: LOCAL_CREDENTIALS.secretAccessKey,
    AWS_EC2_METADATA_DISABLED: 'true',
    LAKEGATE_ALERT_TOPIC: 'none',
    LAKEGATE_TABLE_BUCKET_ARN: '',
    LAKEGATE_SCHEDULES_ENABLED: 'false',
  };
}

async function comesUp(endpoint: string, ended: AbortSignal): Promise<boolean> {
  const timeout = AbortSignal.timeout(START_TIMEOUT_MS);
  while (!ended.aborted && !timeout.aborted) {
    if (await requestLocal(endpoint, { signal: timeout }).catch(() => false)) return true;
    await sleep(50);
  }
  return false;
}

async function invoke(endpoint: string, name: string, event: unknown, signal: AbortSignal): Promise<unknown> {
  const url = `${endpoint}/2015-03-31/functions/lakegate-${STAGE}-${name}/invocations`;
  const { response, body } = await requestLocal(url, { body: JSON.stringify(event), signal });
  // A throw or a timeout comes back as HTTP 200 with this header.
  if (response.statusCode !== 200 || response.headers['x-amz-function-error']) throw new Error(`${name}: ${body}`);
  return body === '' ? undefined : JSON.parse(body);
}
