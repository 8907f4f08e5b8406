import type { Query } from '../core/ports/items.js';
import type { Context } from './context.js';
import { bodyOf, deleteItem, putItem, queryItems, type LedgerKey, type LedgerWrite } from './items.js';

/** An absent `before` or `after` means that the item does not exist. */
export interface MarkEdit {
  key: LedgerKey;
  before?: unknown;
  after?: unknown;
}

export function markWrite({ key, after }: MarkEdit): LedgerWrite {
  return after === undefined ? deleteItem(key) : putItem(key, after);
}

export function markId({ pk, sk }: LedgerKey): string {
  return `${pk}\n${sk}`;
}

/**
 * The ledger items that describe a table's content, such as its slots, as one revision sees and changes them. They are
 * only ever written together with the table's pointer, so they need no conditions of their own: if the swap succeeds,
 * everything read after the pointer was current. Values are replaced, never changed in place.
 */
export class Marks {
  private readonly stored = new Map<string, { key: LedgerKey; value: unknown }>();
  private changed = new Map<string, unknown>();

  constructor(private readonly ctx: Context) {}

  /** Reads many in one request, ahead of `get`. */
  async fetch(keys: readonly LedgerKey[]): Promise<void> {
    const missing = new Map(keys.filter((key) => !this.stored.has(markId(key))).map((key) => [markId(key), key]));
    if (missing.size === 0) return;
    const items = await this.ctx.items.getMany('ledger', [...missing.values()]);
    const values = new Map(items.map((item) => [markId(item as LedgerKey), bodyOf(item)]));
    for (const key of missing.values()) this.keep(key, values.get(markId(key)));
  }

  async get<T>(key: LedgerKey): Promise<T | undefined> {
    await this.fetch([key]);
    return this.valueOf(markId(key)) as T | undefined;
  }

  async set(key: LedgerKey, value: unknown): Promise<void> {
    await this.fetch([key]);
    this.changed.set(markId(key), value);
  }

  /** Reads a range ahead of `known`: all of it, or until `limit` marks that this revision has not deleted. */
  async fetchRange(query: Pick<Query, 'hash' | 'range' | 'descending' | 'limit'>): Promise<void> {
    let found = 0;
    for await (const item of queryItems(this.ctx, query)) {
      const key = { pk: String(item.pk), sk: String(item.sk) };
      this.keep(key, bodyOf(item));
      if (this.valueOf(markId(key)) !== undefined && ++found === query.limit) break;
    }
  }

  /** The marks of one partition that have been read or set so far. */
  known<T>(pk: string): T[] {
    const values = [...this.stored].filter(([, { key }]) => key.pk === pk).map(([id]) => this.valueOf(id));
    return values.filter((value) => value !== undefined) as T[];
  }

  edits(): MarkEdit[] {
    return [...this.stored]
      .filter(([id, { value }]) => this.changed.has(id) && JSON.stringify(value) !== JSON.stringify(this.valueOf(id)))
      .map(([id, { key, value }]) => ({ key, before: value, after: this.valueOf(id) }));
  }

  /** Gives a function that takes back whatever is set from now on. */
  checkpoint(): () => void {
    const saved = new Map(this.changed);
    return () => (this.changed = saved);
  }

  private keep(key: LedgerKey, value: unknown): void {
    if (!this.stored.has(markId(key))) this.stored.set(markId(key), { key, value });
  }

  private valueOf(id: string): unknown {
    return this.changed.has(id) ? this.changed.get(id) : this.stored.get(id)?.value;
  }
}
