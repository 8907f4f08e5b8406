// Events wait in a table's outbox. They are stored in the transaction that makes them true, so no crash can lose one.
import { groupsUpTo } from '../core/group-by.js';
import type { TableEvent } from '../core/ports/event-bus.js';
import type { Context } from './context.js';
import { deleteItem, putItem, queryBodies, type LedgerKey, type LedgerWrite } from './items.js';
import { STORED_FORMAT_VERSION } from './stored-json.js';

/** Events of one commit. */
export interface OutboxItem {
  dataset: string;
  /** The number of the table's metadata version that they tell of. */
  version: number;
  /** Orders the items of one version. */
  position: string;
  events: TableEvent[];
  /** Why the last try to send them failed. */
  lastError?: string;
}

/** Before their quotes are escaped and an error is noted, which must leave the item under DynamoDB's 400 KB. */
const BYTES_PER_ITEM = 150_000;

function partitionOf(dataset: string): string {
  return `outbox#${dataset}`;
}

function keyOf({ dataset, version, position }: OutboxItem): LedgerKey {
  return { pk: partitionOf(dataset), sk: `${String(version).padStart(16, '0')} ${position}` };
}

export function outboxPuts(dataset: string, version: number, events: TableEvent[]): LedgerWrite[] {
  const groups = [...groupsUpTo(events, BYTES_PER_ITEM, (event) => Buffer.byteLength(JSON.stringify(event)))];
  return groups.map((own, index) => {
    const position = `${own[0].time} ${String(index).padStart(3, '0')} ${own[0].detail.id}`;
    const item: OutboxItem = { dataset, version, position, events: own };
    return putItem(keyOf(item), item);
  });
}

/** Oldest first. */
export function readOutbox(ctx: Context, dataset: string, limit: number): Promise<OutboxItem[]> {
  return queryBodies<OutboxItem>(ctx, { hash: partitionOf(dataset), limit });
}

export function outboxDelete(item: OutboxItem): LedgerWrite {
  return deleteItem(keyOf(item));
}

/** The condition keeps it from bringing back an item that a rival has sent meanwhile. */
export function outboxFailure(item: OutboxItem, lastError: string): LedgerWrite {
  return putItem(keyOf(item), { ...item, lastError }, { format_version: STORED_FORMAT_VERSION });
}
