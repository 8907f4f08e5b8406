import {
  BatchGetItemCommand,
  DeleteItemCommand,
  DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  TransactionCanceledException,
  TransactWriteItemsCommand,
} from '@aws-sdk/client-dynamodb';
import { mapConcurrent } from '../core/concurrent.js';
import { InfraError } from '../core/errors.js';
import {
  INVALID_WRITE,
  type Item,
  type ItemKey,
  type ItemPage,
  type ItemStore,
  type Query,
  type TableName,
  type Write,
  type WriteOutcome,
} from '../core/ports/items.js';
import {
  backOff,
  batchesOf,
  caller,
  clientConfig,
  faultName,
  serviceFault,
  type Call,
  type ClientOptions,
} from './client.js';
import { attributesOf, itemOf, queryRequest, writeRequest, type Attributes } from './dynamodb-requests.js';
import { noteRefusals } from './permissions.js';

const DEFAULT_TIMEOUT_MS = 5000;
const MAX_GET_KEYS = 100;
const GETS_AT_ONCE = 8;
const MAX_RESENDS = 6;
const CONFLICT_FAULTS = new Set<string | undefined>([
  'ConditionalCheckFailedException',
  'TransactionConflictException',
]);
const CONFLICT_REASONS = ['ConditionalCheckFailed', 'TransactionConflict'];
const THROTTLING_REASONS = ['ThrottlingError', 'ProvisionedThroughputExceeded'];

export class DynamoItems implements ItemStore {
  private readonly client: DynamoDBClient;
  private readonly call: Call;

  constructor(
    options: ClientOptions,
    private readonly tables: Record<TableName, string>,
  ) {
    const timeoutMs = options.timeoutMs ?? DEFAULT_TIMEOUT_MS;
    this.client = new DynamoDBClient(clientConfig(options, timeoutMs));
    noteRefusals(this.client, 'dynamodb');
    this.call = caller('DynamoDB', options, timeoutMs);
  }

  get(table: TableName, key: ItemKey): Promise<Item | undefined> {
    const command = new GetItemCommand({ TableName: this.tables[table], Key: attributesOf(key), ConsistentRead: true });
    return this.call(`read ${JSON.stringify(key)} from ${this.tables[table]}`, async (options) => {
      const { Item } = await this.client.send(command, options);
      return Item && itemOf(Item);
    });
  }

  async getMany(table: TableName, keys: ItemKey[]): Promise<Item[]> {
    const batches = batchesOf(keys.map(attributesOf), MAX_GET_KEYS);
    return (await mapConcurrent(batches, GETS_AT_ONCE, (batch) => this.getBatch(this.tables[table], batch))).flat();
  }

  query(query: Query): Promise<ItemPage> {
    const command = new QueryCommand(queryRequest(query, this.tables[query.table]));
    return this.call(`query ${this.tables[query.table]} for ${query.hash}`, async (options) => {
      const { Items = [], LastEvaluatedKey } = await this.client.send(command, options);
      return { items: Items.map(itemOf), ...(LastEvaluatedKey && { cursor: itemOf(LastEvaluatedKey) as ItemKey }) };
    });
  }

  async write(write: Exclude<Write, { kind: 'check' }>): Promise<WriteOutcome> {
    const { Put, Delete } = writeRequest(write, this.tables[write.table]);
    try {
      await this.call(`write to ${this.tables[write.table]}`, async (options) => {
        if (Put) await this.client.send(new PutItemCommand(Put), options);
        if (Delete) await this.client.send(new DeleteItemCommand(Delete), options);
      });
      return 'written';
    } catch (error) {
      if (CONFLICT_FAULTS.has(faultName(error))) return 'conflict';
      throw writeFault(error);
    }
  }

  async transact(writes: Write[], token: string): Promise<WriteOutcome> {
    const command = new TransactWriteItemsCommand({
      TransactItems: writes.map((write) => writeRequest(write, this.tables[write.table])),
      ClientRequestToken: token,
    });
    for (let attempt = 1; ; attempt++) {
      try {
        await this.call(`write a transaction of ${writes.length} items`, (options) =>
          this.client.send(command, options),
        );
        return 'written';
      } catch (error) {
        if (cancelledFor(error, CONFLICT_REASONS)) return 'conflict';
        // In progress: an earlier send of this token is still running, and only asking again tells how it ended.
        const passing =
          faultName(error) === 'TransactionInProgressException' || cancelledFor(error, THROTTLING_REASONS);
        if (!passing || attempt > MAX_RESENDS) throw writeFault(error);
        await backOff(attempt);
      }
    }
  }

  /** A key that DynamoDB left unprocessed must never be taken for a missing item. */
  private async getBatch(table: string, keys: Attributes[]): Promise<Item[]> {
    const action = `read ${keys.length} items from ${table}`;
    const items: Item[] = [];
    for (let Keys = keys, fruitless = 0; ;) {
      const command = new BatchGetItemCommand({ RequestItems: { [table]: { Keys, ConsistentRead: true } } });
      const left = await this.call(action, async (options) => {
        const { Responses, UnprocessedKeys } = await this.client.send(command, options);
        items.push(...(Responses?.[table] ?? []).map(itemOf));
        return UnprocessedKeys?.[table]?.Keys ?? [];
      });
      if (left.length === 0) return items;
      if (left.length === Keys.length && ++fruitless > MAX_RESENDS) {
        throw serviceFault('DynamoDB', action, new Error(`${left.length} keys stayed unprocessed`));
      }
      Keys = left;
      await backOff(fruitless);
    }
  }
}

function writeFault(error: unknown): unknown {
  const isInvalid = faultName(error) === 'ValidationException' || cancelledFor(error, ['ValidationError']);
  return isInvalid && error instanceof InfraError
    ? new InfraError(INVALID_WRITE, error.message, { cause: error.cause })
    : error;
}

function cancelledFor(error: unknown, codes: string[]): boolean {
  if (!(error instanceof InfraError && error.cause instanceof TransactionCanceledException)) return false;
  return (error.cause.CancellationReasons ?? []).some(({ Code = '' }) => codes.includes(Code));
}
