import { compareText } from '../../../shared/core/column-type.js';
import {
  MAX_TRANSACTION_ITEMS,
  TABLE_SCHEMAS,
  type Item,
  type ItemKey,
  type ItemStore,
  type Query,
  type TableName,
  type Write,
} from '../../../shared/core/ports/items.js';
import type { Clock } from '../../../shared/core/ports/system.js';

const TOKEN_LIFE_MS = 10 * 60_000;
const MAX_ITEM_BYTES = 400 * 1024;
const MAX_TRANSACTION_BYTES = 4 * 1024 * 1024;
const MAX_KEY_BYTES = { hash: 2048, range: 1024 };

/** An absent `before` or `after` means that the item does not exist. */
export interface ItemChange {
  table: TableName;
  before?: Item;
  after?: Item;
}

/** Requests that DynamoDB would refuse throw a plain Error: they are bugs, and no retry should hide them. */
export class MemoryItems implements ItemStore {
  private tables = { catalog: new Map<string, Item>(), ledger: new Map<string, Item>() };
  private tokens = new Map<string, { request: string; at: number }>();
  /** What readers still see of the items that a half-visible transaction holds. */
  private held = { catalog: new Map<string, Item | undefined>(), ledger: new Map<string, Item | undefined>() };
  /** Called with all that one write or transaction changed, as a table's stream would be. */
  onChanged: (changes: ItemChange[]) => void = () => {};

  constructor(private clock: Clock) {}

  all(table: TableName) {
    return [...this.tables[table].values()];
  }

  get isHalfVisible() {
    return this.held.catalog.size + this.held.ledger.size > 0;
  }

  async get(table: TableName, key: ItemKey) {
    const item = this.shown(table, idOf(table, key));
    return item && { ...item };
  }

  async getMany(table: TableName, keys: ItemKey[]) {
    const ids = keys.map((key) => idOf(table, key));
    if (new Set(ids).size < ids.length) throw new Error('A batch read names an item twice');
    const items = ids.flatMap((id) => this.shown(table, id) ?? []);
    return items.map((item) => ({ ...item })).reverse();
  }

  async query({ table, index, hash, range, descending, limit = Infinity, cursor }: Query) {
    if (hash === '' || limit < 1 || (range && 'from' in range && compareText(range.from, range.to) > 0)) {
      throw new Error('A query has an empty key, no limit above 0, or bounds out of order');
    }
    const base = TABLE_SCHEMAS[table];
    const schema = index ? base.indexes[index] : base;
    const sign = descending ? -1 : 1;
    const compare = (a: Item, b: Item) =>
      sign * (compareText(`${a[schema.range]}`, `${b[schema.range]}`) || compareText(idOf(table, a), idOf(table, b)));
    const matches = this.allShown(table)
      .filter((item) => item[schema.hash] === hash && inRange(item[schema.range], range))
      .filter((item) => !cursor || compare(item, cursor) > 0)
      .sort(compare);
    const items = matches.slice(0, limit).map((item) => ({ ...item }));
    if (matches.length < limit) return { items };
    const names = [base.hash, base.range, schema.hash, schema.range];
    return { items, cursor: Object.fromEntries(names.map((name) => [name, `${items.at(-1)![name]}`])) };
  }

  async write(write: Write) {
    return this.apply([write]);
  }

  async transact(writes: Write[], token: string) {
    if (writes.length === 0 || writes.length > MAX_TRANSACTION_ITEMS) throw new Error(`${writes.length} writes`);
    if (new Set(writes.map((write) => write.table + targetOf(write))).size < writes.length) {
      throw new Error('A transaction names an item twice');
    }
    const request = JSON.stringify(writes);
    const earlier = this.tokens.get(token);
    if (earlier && this.clock.now() - earlier.at < TOKEN_LIFE_MS) {
      if (earlier.request !== request) throw new Error('A token was reused for another request');
      return 'written' as const;
    }
    const outcome = this.apply(writes);
    if (outcome === 'written') this.tokens.set(token, { request, at: this.clock.now() });
    return outcome;
  }

  /**
   * The same, as DynamoDB really does it: each item keeps its old value for readers, and refuses other writes, until
   * the `show` that `schedule` is given for it is called. `all` and `onChanged` know the outcome at once.
   */
  transactInSteps(writes: Write[], token: string, schedule: (show: () => void, key: Item) => unknown) {
    const { onChanged } = this;
    this.onChanged = (changes) => {
      onChanged(changes);
      for (const { table, before, after } of changes.filter((change) => change.before ?? change.after)) {
        const id = idOf(table, (after ?? before)!);
        this.held[table].set(id, before);
        schedule(() => void this.held[table].delete(id), (after ?? before)!);
      }
    };
    const outcome = this.transact(writes, token);
    this.onChanged = onChanged;
    return outcome;
  }

  private shown(table: TableName, id: string) {
    return (this.held[table].has(id) ? this.held[table] : this.tables[table]).get(id);
  }

  private allShown(table: TableName) {
    if (this.held[table].size === 0) return this.all(table);
    return [...new Map([...this.tables[table], ...this.held[table]]).values()].filter((item) => item !== undefined);
  }

  private apply(writes: Write[]) {
    const sizes = writes.map((write) => (write.kind === 'put' ? checkedSize(write.table, write.item) : 0));
    if (sizes.reduce((sum, size) => sum + size) > MAX_TRANSACTION_BYTES) throw new Error('Transaction too large');
    if (!writes.every((write) => this.holds(write))) return 'conflict' as const;
    this.onChanged(writes.filter(({ kind }) => kind !== 'check').map((write) => this.store(write)));
    return 'written' as const;
  }

  private store(write: Write): ItemChange {
    const [items, id] = [this.tables[write.table], targetOf(write)];
    const before = items.get(id);
    if (write.kind === 'put') items.set(id, { ...write.item });
    else items.delete(id);
    return { table: write.table, before, after: items.get(id) };
  }

  private holds(write: Write) {
    if (this.held[write.table].has(targetOf(write))) return false;
    const item = this.tables[write.table].get(targetOf(write));
    if (write.condition === undefined) return true;
    if (write.condition === 'absent') return !item;
    return !!item && Object.entries(write.condition).every(([name, value]) => item[name] === value);
  }
}

function checkedSize(table: TableName, item: Item) {
  for (const schema of [TABLE_SCHEMAS[table], ...Object.values(TABLE_SCHEMAS[table].indexes)]) {
    for (const [part, most] of Object.entries(MAX_KEY_BYTES)) {
      const value = item[schema[part]];
      if (value === '' || Buffer.byteLength(`${value}`) > most) throw new Error(`${schema[part]} cannot be a key`);
    }
  }
  const size = Buffer.byteLength(Object.entries(item).flat().join(''));
  if (size > MAX_ITEM_BYTES) throw new Error('Item too large');
  return size;
}

function idOf(table: TableName, key: Item) {
  return `${key[TABLE_SCHEMAS[table].hash]}\0${key[TABLE_SCHEMAS[table].range]}`;
}

function targetOf(write: Write) {
  return idOf(write.table, write.kind === 'put' ? write.item : write.key);
}

function inRange(value: string | number | undefined, range: Query['range']) {
  if (typeof value !== 'string') return false;
  if (!range) return true;
  if ('prefix' in range) return value.startsWith(range.prefix);
  return compareText(value, range.from) >= 0 && compareText(value, range.to) <= 0;
}
