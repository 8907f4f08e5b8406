// Every ledger item is a key, a format version, a JSON body, and whichever attributes its conditions and indexes need.
import { InfraError } from '../core/errors.js';
import type { Condition, Item, Query, Write, WriteOutcome } from '../core/ports/items.js';
import type { Context } from './context.js';
import { assertReadable, STORED_FORMAT_VERSION } from './stored-json.js';

export type LedgerKey = { pk: string; sk: string };

export type LedgerWrite = Exclude<Write, { kind: 'check' }>;

const RESENDS = 3;

export function putItem(key: LedgerKey, body: unknown, condition?: Condition, attributes?: Item): LedgerWrite {
  const item = { ...key, ...attributes, format_version: STORED_FORMAT_VERSION, body: JSON.stringify(body) };
  return { kind: 'put', table: 'ledger', item, condition };
}

export function deleteItem(key: LedgerKey, condition?: Condition): LedgerWrite {
  return { kind: 'delete', table: 'ledger', key, condition };
}

/** A transaction also has a limit of 4 MB, so a large item counts as several. */
export function itemsOfBytes(bytes: number): number {
  return Math.max(1, Math.ceil(bytes / 40_000));
}

/** Of the item that it puts, as DynamoDB counts them. */
export function bytesOfWrite(write: LedgerWrite): number {
  return write.kind === 'put' ? Buffer.byteLength(Object.entries(write.item).flat().join('')) : 0;
}

export function bodyOf<T>(item: Item): T {
  assertReadable(item.format_version, `The ledger item ${item.pk}/${item.sk}`);
  return JSON.parse(String(item.body)) as T;
}

export async function getBody<T>(ctx: Context, key: LedgerKey): Promise<T | undefined> {
  const item = await ctx.items.get('ledger', key);
  return item && bodyOf<T>(item);
}

/** Follows the pages for as long as the caller reads on. `limit` is the size of a page. */
export async function* queryItems(ctx: Context, query: Omit<Query, 'table'>): AsyncGenerator<Item> {
  let { cursor } = query;
  do {
    const page = await ctx.items.query({ ...query, table: 'ledger', cursor });
    yield* page.items;
    cursor = page.cursor;
  } while (cursor);
}

/** The bodies of the first `limit` items, or of all. */
export async function queryBodies<T>(ctx: Context, query: Omit<Query, 'table'>): Promise<T[]> {
  const bodies: T[] = [];
  for await (const item of queryItems(ctx, query)) {
    if (bodies.push(bodyOf<T>(item)) === query.limit) break;
  }
  return bodies;
}

/**
 * A fault leaves the outcome unknown, so the same request goes again with the same token: if it had landed, DynamoDB
 * says so and applies nothing. When that fails too, the caller's retry learns the outcome by reading the ledger.
 */
export async function transact(ctx: Context, writes: Write[]): Promise<WriteOutcome> {
  const token = ctx.ids.uuid();
  for (let resend = 0; ; resend++) {
    try {
      return await ctx.items.transact(writes, token);
    } catch (error) {
      if (!(error instanceof InfraError) || resend === RESENDS) throw error;
      await backOff(ctx, resend);
    }
  }
}

/** A random, growing pause, so that rivals do not collide again. */
export function backOff(ctx: Context, round: number): Promise<void> {
  return ctx.clock.sleep(Math.ceil(ctx.ids.random() * Math.min(10 * 2 ** round, 1000)));
}
