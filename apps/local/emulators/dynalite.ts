import { createRequire } from 'node:module';
import { promisify } from 'node:util';

// dynalite's server has no transactions and writes an item apart from its index entries. So its operations are called
// directly, over its own LevelDB store, and its version is pinned.

export type Json = Record<string, unknown>;
export type Change = { type: 'put'; key: string; value: unknown } | { type: 'del'; key: string };

type Callback = (error?: Error | null, result?: Json) => void;

interface Level {
  open(): Promise<void>;
  close(): Promise<void>;
  get(key: string): Promise<unknown>;
  put(key: string, value: unknown, done: Callback): void;
  del(key: string, done: Callback): void;
  batch(changes: Change[]): Promise<void>;
  compactRange(start: string, end: string): Promise<void>;
  iterator(range: { gte: string; lt: string }): AsyncIterable<[string, unknown]>;
}

interface Validations {
  checkTypes(request: Json, types: unknown): Json;
  checkValidations(request: Json, types: unknown, custom: unknown, store: unknown): void;
}

const OPERATIONS = new Set([
  ...['GetItem', 'BatchGetItem', 'Query', 'Scan', 'PutItem', 'UpdateItem', 'DeleteItem', 'BatchWriteItem'],
  ...['CreateTable', 'DescribeTable', 'DescribeTimeToLive', 'ListTables', 'ListTagsOfResource'],
]);
const ITEM_DATA = /^(item|index)-/;

/** A failure as DynamoDB reports it. dynalite's own errors have these fields too. */
export class ServiceError extends Error {
  readonly statusCode = 400;
  readonly body: Json;

  constructor(type: string, message: string, fields: Json = {}) {
    super(message);
    this.body = { __type: `com.amazonaws.dynamodb.v20120810#${type}`, message, ...fields };
  }
}

const load = createRequire(import.meta.url);

/** Callers must run only one operation at a time. */
export class Dynalite {
  private store: { db: Level };
  private changes: Change[] = [];
  private mustReopen = false;

  constructor(private readonly path: string) {
    this.store = this.createStore();
  }

  get level(): Level {
    return this.store.db;
  }

  /** Writes all of the changes or none. */
  async apply(changes: Change[]): Promise<void> {
    try {
      await this.level.batch(changes);
    } catch (error) {
      this.mustReopen = true;
      throw error;
    }
  }

  /**
   * A failed write, as on a full disk, can leave half a record in LevelDB's log. LevelDB would write on after it, and
   * drop those writes at the next start. Reopening starts a new log, and throws for as long as there is no room.
   */
  async recover(): Promise<void> {
    if (this.mustReopen) await this.reopen();
  }

  private async reopen(): Promise<void> {
    this.mustReopen = true;
    await this.level.close();
    this.store = this.createStore();
    await this.level.open();
    this.mustReopen = false;
  }

  /**
   * LevelDB keeps the values that were overwritten or deleted in its files until it compacts them, and for as
   * long as an iterator from before is open. dynalite does not close all of its own.
   */
  async compact(): Promise<void> {
    await this.reopen();
    await this.level.compactRange('', '\u{10ffff}');
  }

  /** Changes no item: `apply` does that. */
  async plan(operation: string, request: Json): Promise<{ result: Json; changes: Change[] }> {
    if (!OPERATIONS.has(operation)) {
      throw new ServiceError('UnknownOperationException', `The local stack does not support ${operation}.`);
    }
    const name = operation[0].toLowerCase() + operation.slice(1);
    const validations = load('dynalite/validations') as Validations;
    const { types, custom } = load(`dynalite/validations/${name}`) as { types: unknown; custom: unknown };
    const action = load(`dynalite/actions/${name}`) as (store: unknown, request: Json, done: Callback) => void;
    const checked = validations.checkTypes(request, types);
    validations.checkValidations(checked, types, custom, this.store);
    const changes: Change[] = (this.changes = []);
    const result = (await promisify(action)(this.store, checked)) as Json;
    return { result, changes };
  }

  /** Drops a table's definition and keeps its items. */
  forgetDefinition(table: string): Promise<void> {
    return this.level.batch([{ type: 'del', key: `table~${table}` }]);
  }

  /** Writes of items are collected in `changes`, and not made. */
  private createStore(): { db: Level } {
    const { create } = load('dynalite/db') as { create: (options: Json) => { db: Level } };
    const store = create({ path: this.path, createTableMs: 0 });
    const level = store.db;
    const put = level.put.bind(level);
    const defer = (change: Change, done: Callback): void => {
      this.changes.push(change);
      queueMicrotask(done);
    };
    level.put = (key, value, done) =>
      ITEM_DATA.test(key) ? defer({ type: 'put', key, value }, done) : put(key, value, done);
    level.del = (key, done) => defer({ type: 'del', key }, done);
    return store;
  }
}
