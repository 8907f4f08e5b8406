import type { Query } from '../core/ports/items.js';
import { RevertibleMap } from '../core/revertible-map.js';
import type { Context } from './context.js';
import { bodyOf, deleteItem, putItem, queryItems, type LedgerKey, type LedgerWrite } from './items.js';

/** An absent `before` or `after` means that the item does not exist. */
export interface StateEdit {
  key: LedgerKey;
  before?: unknown;
  after?: unknown;
}

export function editWrite({ key, after }: StateEdit): LedgerWrite {
  return after === undefined ? deleteItem(key) : putItem(key, after);
}

export function keyText({ pk, sk }: LedgerKey): string {
  return `${pk}\n${sk}`;
}

/**
 * The ledger items that describe a table's content, such as its scopes, as one transaction sees and changes them. They are
 * only ever written together with the table's pointer, so they need no conditions of their own: if the swap succeeds,
 * everything read after the pointer was current. Values are replaced, never changed in place.
 */
export class TableState {
  private readonly stored = new Map<string, { key: LedgerKey; value: unknown }>();
  private readonly wholeRanges = new Set<string>();
  /** The items that were read of each range that has more. */
  private readonly startedRanges = new Map<string, string[]>();
  private readonly changed = new RevertibleMap<string, unknown>();

  constructor(private readonly ctx: Context) {}

  /** Reads many in one request, ahead of `get`. */
  async fetch(keys: readonly LedgerKey[]): Promise<void> {
    const missing = new Map(keys.filter((key) => !this.stored.has(keyText(key))).map((key) => [keyText(key), key]));
    if (missing.size === 0) return;
    const items = await this.ctx.items.getMany('ledger', [...missing.values()]);
    const values = new Map(items.map((item) => [keyText(item as LedgerKey), bodyOf(item)]));
    for (const key of missing.values()) this.keep(key, values.get(keyText(key)));
  }

  async get<T>(key: LedgerKey): Promise<T | undefined> {
    await this.fetch([key]);
    return this.valueOf(keyText(key)) as T | undefined;
  }

  async set(key: LedgerKey, value: unknown): Promise<void> {
    await this.fetch([key]);
    this.changed.set(keyText(key), value);
  }

  /** Reads a range ahead of `known`: all of it, or until `limit` items that this transaction has not deleted. */
  async fetchRange(query: Pick<Query, 'hash' | 'range' | 'descending' | 'limit'>): Promise<void> {
    const name = JSON.stringify(query);
    if (this.wholeRanges.has(name)) return;
    const exists = (id: string): boolean => this.valueOf(id) !== undefined;
    if (this.startedRanges.get(name)?.every(exists)) return;
    const found: string[] = [];
    for await (const item of queryItems(this.ctx, query)) {
      const key = { pk: String(item.pk), sk: String(item.sk) };
      this.keep(key, bodyOf(item));
      if (exists(keyText(key)) && found.push(keyText(key)) === query.limit)
        return void this.startedRanges.set(name, found);
    }
    this.wholeRanges.add(name);
  }

  /** The items of one partition that have been read or set so far. */
  known<T>(pk: string): T[] {
    const values = [...this.stored].filter(([, { key }]) => key.pk === pk).map(([id]) => this.valueOf(id));
    return values.filter((value) => value !== undefined) as T[];
  }

  edits(): StateEdit[] {
    return [...this.stored]
      .filter(([id, { value }]) => this.changed.has(id) && JSON.stringify(value) !== JSON.stringify(this.valueOf(id)))
      .map(([id, { key, value }]) => ({ key, before: value, after: this.valueOf(id) }));
  }

  /** Gives a function that takes back whatever is set from now on. */
  checkpoint(): () => void {
    return this.changed.checkpoint();
  }

  private keep(key: LedgerKey, value: unknown): void {
    if (!this.stored.has(keyText(key))) this.stored.set(keyText(key), { key, value });
  }

  private valueOf(id: string): unknown {
    return this.changed.has(id) ? this.changed.get(id) : this.stored.get(id)?.value;
  }
}
