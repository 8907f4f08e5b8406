/** Attributes are strings and numbers only: Iceberg's catalog readers accept nothing else. */
export type Item = Record<string, string | number>;

export type ItemKey = Record<string, string>;

export type TableName = 'catalog' | 'ledger';

export interface KeySchema {
  hash: string;
  range: string;
}

/** The keys of each table and of its global indexes. An item without an index's attributes is not in that index. */
export const TABLE_SCHEMAS: Record<TableName, KeySchema & { indexes: Record<string, KeySchema> }> = {
  catalog: {
    hash: 'identifier',
    range: 'namespace',
    indexes: { 'namespace-identifier': { hash: 'namespace', range: 'identifier' } },
  },
  ledger: {
    hash: 'pk',
    range: 'sk',
    indexes: {
      'by-state': { hash: 'state', range: 'arrival' },
      'by-dataset': { hash: 'dataset', range: 'dated_arrival' },
      'by-object': { hash: 'object', range: 'arrival' },
    },
  },
};

/** The item does not exist, or it exists and has all these values. */
export type Condition = 'absent' | Item;

export type Write =
  | { kind: 'put'; table: TableName; item: Item; condition?: Condition }
  | { kind: 'delete'; table: TableName; key: ItemKey; condition?: Condition }
  | { kind: 'check'; table: TableName; key: ItemKey; condition: Condition };

/** `conflict`: a condition failed or another transaction held an item, and this request changed nothing. */
export type WriteOutcome = 'written' | 'conflict';

export const MAX_TRANSACTION_ITEMS = 100;
export const MAX_ITEM_BYTES = 400 * 1024;

export interface Query {
  table: TableName;
  /** An index lags behind its table, so it must not be used to decide what is written. */
  index?: string;
  hash: string;
  /** `from` and `to` are inclusive. */
  range?: { prefix: string } | { from: string; to: string };
  descending?: boolean;
  limit?: number;
  cursor?: ItemKey;
}

export interface ItemPage {
  items: Item[];
  /** Present when there may be more, even after a short page. */
  cursor?: ItemKey;
}

/** The code of the InfraError for a write that is invalid in itself, as one that is too large is. No retry will help. */
export const INVALID_WRITE = 'invalid_write';

/**
 * DynamoDB. Reads of a table are strongly consistent. Faults throw InfraError, and a write that throws may have landed.
 */
export interface ItemStore {
  get(table: TableName, key: ItemKey): Promise<Item | undefined>;
  /** Any number of distinct keys. Gives the items that exist, in any order. */
  getMany(table: TableName, keys: ItemKey[]): Promise<Item[]>;
  query(query: Query): Promise<ItemPage>;
  /** A retry of a write that had landed can meet its own item, and so report `conflict`. */
  write(write: Exclude<Write, { kind: 'check' }>): Promise<WriteOutcome>;
  /**
   * All or nothing, with no item twice. For ten minutes, the same writes with the same token (at most 36 characters)
   * report `written` again and change nothing.
   */
  transact(writes: Write[], token: string): Promise<WriteOutcome>;
}
