import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { UsageError } from '../../shared/core/errors.js';
import type { TableName } from '../../shared/core/ports/items.js';
import type { Settings } from '../../shared/core/settings.js';
import type { Context } from '../../shared/ledger/context.js';
import type { Connection } from '../../shared/runtime/context.js';
import { limitsFromEnvironment } from '../../shared/runtime/limits.js';
import { IDENTITY_PATH, requestLocal } from '../../shared/runtime/loopback.js';
import { folderSecrets } from '../../shared/runtime/secrets.js';

export const STACK_FILE_FORMAT = 1;

/** The content of stack.json. */
export interface StackInfo extends Omit<Settings, 'limits'> {
  format: number;
  /** New at each start, and served by the running stack. */
  runId: string;
  pid: number;
  region: string;
  endpoints: { s3: string; sqs: string; dynamodb: string; api: string; catalog: string };
  tables: Record<TableName, string>;
}

/** The emulators check no signature, but the SDK must have something to sign with. */
export const LOCAL_CREDENTIALS = { accessKeyId: 'local', secretAccessKey: 'local' };

const PROBE_TIMEOUT_MS = 15_000;

export function stackFilePath(dir: string): string {
  return join(dir, 'stack.json');
}

export function secretsPath(dir: string): string {
  return resolve(dir, 'secrets');
}

export function connectionOf({ region, endpoints, tables, buckets, queues, retry, graceMs }: StackInfo): Connection {
  const settings = { buckets, queues, retry, graceMs, limits: limitsFromEnvironment() };
  const { s3, sqs, dynamodb } = endpoints;
  return { region, endpoints: { s3, sqs, dynamodb }, tables, settings, credentials: LOCAL_CREDENTIALS };
}

export async function connectLocal(dir: string): Promise<Context> {
  const [info, { createContext }] = await Promise.all([runningStack(dir), import('../../shared/runtime/context.js')]);
  if (info) return { ...createContext(connectionOf(info)), secrets: folderSecrets(secretsPath(dir)) };
  throw new UsageError(
    'no_stack',
    `No local stack is running in ${resolve(dir)}. Start one with "lakegate dev --dir ${dir}", or name another folder with --dir.`,
  );
}

/** A killed stack leaves its file behind, and another stack may hold its port by now: so the file alone proves nothing. */
async function runningStack(dir: string): Promise<StackInfo | undefined> {
  const info = await readStackFile(dir);
  if (!info) return undefined;
  try {
    const signal = AbortSignal.timeout(PROBE_TIMEOUT_MS);
    const { body } = await requestLocal(info.endpoints.s3 + IDENTITY_PATH, { signal });
    return body === info.runId ? info : undefined;
  } catch {
    return undefined;
  }
}

async function readStackFile(dir: string): Promise<StackInfo | undefined> {
  try {
    const info = JSON.parse(await readFile(stackFilePath(dir), 'utf8')) as StackInfo;
    return info.format === STACK_FILE_FORMAT ? info : undefined;
  } catch {
    return undefined;
  }
}
