import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { InfraError, messageOf, UsageError } from '../../../shared/core/errors.js';
import { TABLE_SCHEMAS, type KeySchema, type TableName } from '../../../shared/core/ports/items.js';
import { ERASURES, WITHHELD_SINCE } from '../../../shared/ledger/erasures.js';
import { closeServer, listenOnLoopback, refuseForeign } from '../../../shared/runtime/loopback.js';
import { Dynalite, ServiceError, type Change, type Json } from './dynalite.js';
import { planTransaction, removeExpiredTokens } from './dynamodb-transactions.js';

/** Iceberg's catalog layout fixes the first. */
const PROJECTIONS: Record<TableName, string> = { catalog: 'KEYS_ONLY', ledger: 'ALL' };

/**
 * Opens the LevelDB store `name` in `dir`. Its lock keeps a second stack out of the whole folder, and the system
 * releases it however this process ends.
 */
export async function openStore(dir: string, name: 'lock' | 'tables'): Promise<Dynalite> {
  const dynalite = new Dynalite(join(dir, name));
  try {
    await dynalite.level.open();
    return dynalite;
  } catch (error) {
    const cause = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
    if (cause.code !== 'LEVEL_LOCKED') {
      throw new InfraError('tables_unreadable', `Cannot open the tables in ${dir}: ${messageOf(cause)}`, { cause });
    }
    const message = `A local stack is already running in ${dir}. Use that one, stop it, or name another folder with --dir.`;
    throw new UsageError('stack_running', message, { cause });
  }
}

/** Runs one request at a time and writes each as one batch, so neither a reader nor a restart finds half of one. */
export async function startDynamoDb(
  dynalite: Dynalite,
  port: number,
  tables: Record<TableName, string>,
): Promise<{ stop(): Promise<void> }> {
  for (const [table, name] of Object.entries(tables)) await defineTable(dynalite, table as TableName, name);
  await removeExpiredTokens(dynalite);

  let last: Promise<unknown> = Promise.resolve();
  const inTurn = (operation: string, request: Json): Promise<Json> => {
    const result = last.then(() => run(dynalite, operation, request));
    last = result.catch(() => {});
    return result;
  };
  const server = createServer((request, response) => {
    if (!refuseForeign(request, response)) void serve(request, response, inTurn);
  });
  await listenOnLoopback(server, port);
  return {
    async stop() {
      await closeServer(server);
      await last;
    },
  };
}

async function run(dynalite: Dynalite, operation: string, request: Json): Promise<Json> {
  await dynalite.recover();
  const { result, changes } =
    operation === 'TransactWriteItems'
      ? { result: {}, changes: await planTransaction(dynalite, request) }
      : await dynalite.plan(operation, request);
  if (changes.length > 0) await dynalite.apply(changes);
  if (changes.some(followsScrubbing)) await dynalite.compact();
  return result;
}

/** These items are written once personal data has been taken out of the others, and it must leave the disk too. */
function followsScrubbing(change: Change): boolean {
  const { pk, sk } = (change.type === 'put' ? change.value : {}) as Partial<Record<string, { S?: string }>>;
  return pk?.S?.startsWith(ERASURES) === true || sk?.S === WITHHELD_SINCE;
}

async function serve(
  request: IncomingMessage,
  response: ServerResponse,
  execute: (operation: string, request: Json) => Promise<Json>,
): Promise<void> {
  const send = (status: number, body: Json): void =>
    void response.writeHead(status, { 'content-type': 'application/x-amz-json-1.0' }).end(JSON.stringify(body));
  try {
    const body = await json(request).catch(() => {
      throw new ServiceError('SerializationException', 'This port serves the DynamoDB API, and the body is not JSON.');
    });
    send(200, await execute(String(request.headers['x-amz-target']).replace(/^.*\./, ''), body as Json));
  } catch (error) {
    const { statusCode = 500, body } = error as Partial<ServiceError>;
    send(statusCode, body ?? new ServiceError('InternalServerError', describeFault(error)).body);
  }
}

function describeFault(error: unknown): string {
  const cause = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
  const remedy =
    cause.code === 'LEVEL_IO_ERROR' ? '. If the disk is full, free some space: the stack then goes on.' : '';
  return messageOf(cause) + remedy;
}

/** The fields of a CreateTable request, which are also the properties of the CloudFormation resource. */
export function tableDefinition(table: TableName): Json {
  const { indexes, ...keys } = TABLE_SCHEMAS[table];
  const attributes = new Set([keys, ...Object.values(indexes)].flatMap(({ hash, range }) => [hash, range]));
  return {
    BillingMode: 'PAY_PER_REQUEST',
    AttributeDefinitions: [...attributes].map((AttributeName) => ({ AttributeName, AttributeType: 'S' })),
    KeySchema: keySchemaOf(keys),
    GlobalSecondaryIndexes: Object.entries(indexes).map(([IndexName, index]) => ({
      IndexName,
      KeySchema: keySchemaOf(index),
      Projection: { ProjectionType: PROJECTIONS[table] },
    })),
  };
}

/** Done at each start, since a kill during the first would leave a table that is being created for ever. */
async function defineTable(dynalite: Dynalite, table: TableName, TableName: string): Promise<void> {
  await dynalite.forgetDefinition(TableName);
  await dynalite.plan('CreateTable', { TableName, ...tableDefinition(table) });
  for (;;) {
    const { result } = await dynalite.plan('DescribeTable', { TableName });
    if ((result.Table as Json).TableStatus === 'ACTIVE') return;
    await sleep(1);
  }
}

function keySchemaOf({ hash, range }: KeySchema): Json[] {
  return [
    { AttributeName: hash, KeyType: 'HASH' },
    { AttributeName: range, KeyType: 'RANGE' },
  ];
}
