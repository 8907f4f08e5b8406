import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { restCatalog } from '../../shared/api/rest-catalog.js';
import { UsageError } from '../../shared/core/errors.js';
import type { Alerting } from '../../shared/core/ports/alerts.js';
import type { Logger } from '../../shared/core/ports/system.js';
import type { Context } from '../../shared/ledger/context.js';
import { forgetInterruptedWork } from '../../shared/operations/sweep/nudges.js';
import { createContext } from '../../shared/runtime/context.js';
import { serveHttp } from '../../shared/runtime/loopback.js';
import { folderSecrets } from '../../shared/runtime/secrets.js';
import { userName } from '../../shared/runtime/system.js';
import { serveConsole } from '../console/server/console.js';
import { prepareDataFolder, replaceFile, upgradeDataFolder } from './emulators/data-folder.js';
import { openStore, startDynamoDb } from './emulators/dynamodb.js';
import type { SqsStore } from './emulators/fauxqs.js';
import { startPoller, startSchedules } from './event-sources.js';
import { eventsByDataset, ONE_PER_TABLE } from './fair-queue.js';
import { fileLogger } from './log-file.js';
import {
  DEFAULT_PORT,
  describeStack,
  FUNCTIONS,
  PORT_OFFSETS,
  QUEUES,
  type FunctionName,
  type ScheduledName,
} from './resources.js';
import type { Runner } from './runner.js';
import { startS3AndSqs } from './s3-and-sqs.js';
import { connectionOf, secretsPath, stackFilePath, type StackInfo } from './stack-file.js';

interface StackPlace {
  dir: string;
  port: number;
  info: StackInfo;
}

export interface StackOptions {
  /** The data folder. It is created if need be. */
  dir: string;
  /** The first of five ports. Default 4600. */
  port?: number;
  /** The contracts' folder, or one contract's file. The console saves there what it applies. */
  contracts?: string;
  /** Runs once the services are up, before any message is delivered and before stack.json announces the stack. */
  prepare?(context: Context): Promise<void>;
  /** With false, messages stay on their queues. */
  pollers?: boolean;
  concurrency?: Partial<Record<FunctionName, number>>;
  retryBaseSeconds?: number;
  /** With false, the scheduled functions never run. */
  schedules?: boolean;
  /** Replaces the time between a scheduled function's runs. */
  scheduleSeconds?: Partial<Record<ScheduledName, number>>;
  /** Changes the Context that the in-process handlers get, for example to inject faults. */
  wrapContext?(context: Context): Context;
  /** Also receives what the in-process handlers write to functions.log in the data folder. */
  log?: Logger;
  /** Where the in-process alert function sends alerts. Without it they are only logged. */
  alerting?: Alerting;
  /** Runs the functions somewhere other than in this process. */
  startRunner?(stack: StackPlace): Promise<Runner>;
}

export interface Stack {
  info: StackInfo;
  context: Context;
  /** May be called more than once. What was cut short is taken up at the next start. */
  stop(): Promise<void>;
}

type Undo = () => Promise<void> | void;

/** Long enough for a commit to end and give up its lease. */
const STOP_GRACE_MS = 2000;
const MAX_FIRST_PORT = 65535 - Math.max(...Object.values(PORT_OFFSETS));

export async function startStack(options: StackOptions): Promise<Stack> {
  const undos: Undo[] = [];
  let stopping: Promise<void> | undefined;
  const stop = (): Promise<void> => (stopping ??= undoAll(undos));
  try {
    return { ...(await bringUp(options, (undo) => undos.push(undo))), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function bringUp(options: StackOptions, onStop: (undo: Undo) => void): Promise<Omit<Stack, 'stop'>> {
  const dir = resolve(options.dir);
  const port = checkedPort(options.port ?? DEFAULT_PORT);
  const info = describeStack(port, randomUUID(), options.retryBaseSeconds);
  const stopped = new AbortController();
  setMaxListeners(0, stopped.signal);
  const connection = { ...connectionOf(info), signal: stopped.signal };
  const removeStackFile = (): void => rmSync(stackFilePath(dir), { force: true });

  prepareDataFolder(dir);
  // The folder is locked before anything else in it is touched. The tables' own lock is not enough, because they are
  // closed for as long as the disk is full.
  const lock = await openStore(dir, 'lock');
  onStop(() => lock.level.close());
  const tables = await openStore(dir, 'tables');
  onStop(() => tables.level.close());
  upgradeDataFolder(dir);
  removeStackFile();
  const s3AndSqs = await startS3AndSqs(dir, info);
  onStop(() => s3AndSqs.stop());
  const dynamoDb = await startDynamoDb(tables, port + PORT_OFFSETS.dynamodb, info.tables);
  onStop(() => dynamoDb.stop());
  onStop(() => stopped.abort(new Error('the local stack has stopped')));

  const context = {
    ...createContext(connection, fileLogger(dir, options.log)),
    alerting: options.alerting,
    secrets: folderSecrets(secretsPath(dir)),
  };
  // This process has the folder's lock, so no function of the last run can still be working.
  await forgetInterruptedWork(context);
  await options.prepare?.(context);
  const runner = options.pollers === false ? undefined : await startRunner(options, { dir, port, info }, context);
  onStop(() => runner?.stop());
  if (!runner?.servesCatalog) onStop(await serveHttp(info.endpoints.catalog, restCatalog(context, info)));
  const contracts = options.contracts && resolve(options.contracts);
  onStop(await serveConsole(context, { port: port + PORT_OFFSETS.api, actor: userName(), contracts }));
  if (runner) {
    onStop(startPollers(s3AndSqs.sqsStore, runner, options, context));
    if (options.schedules !== false) onStop(startSchedules(runner, options.scheduleSeconds, context.log));
  }
  replaceFile(stackFilePath(dir), `${JSON.stringify(info, null, 2)}\n`);
  onStop(removeStackFile);
  return { info, context };
}

async function startRunner(options: StackOptions, place: StackPlace, context: Context): Promise<Runner> {
  if (options.startRunner) return options.startRunner(place);
  return (await import('./runner.js')).inProcessRunner(options.wrapContext?.(context) ?? context);
}

function startPollers(store: SqsStore, runner: Runner, { concurrency }: StackOptions, context: Context): Undo {
  const stops = (Object.keys(FUNCTIONS) as FunctionName[]).map((name) =>
    startPoller({
      store,
      queue: store.getQueueByName(QUEUES[FUNCTIONS[name].queue].name)!,
      batchSize: FUNCTIONS[name].batchSize,
      concurrency: concurrency?.[name] ?? FUNCTIONS[name].concurrency,
      fairness: name === 'validate' ? eventsByDataset(context) : ONE_PER_TABLE,
      invoke: (event) => runner.invoke(name, event),
      log: context.log,
    }),
  );
  return async () => {
    await Promise.race([Promise.all(stops.map((stop) => stop())), sleep(STOP_GRACE_MS, undefined, { ref: false })]);
  };
}

async function undoAll(undos: Undo[]): Promise<void> {
  for (const undo of undos.toReversed()) await undo();
}

function checkedPort(port: number): number {
  if (Number.isInteger(port) && port >= 1 && port <= MAX_FIRST_PORT) return port;
  throw new UsageError('invalid_port', `--port is ${port}. Give a whole number from 1 to ${MAX_FIRST_PORT}.`);
}
