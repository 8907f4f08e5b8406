// Events wait in a table's outbox. They are stored in the transaction that makes them true, so no crash can lose one.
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

/** About 150 KB. Only a commit that touches hundreds of dates needs a second item. */
const EVENTS_PER_ITEM = 500;

function partitionOf(dataset: string): string {
  return `outbox#${dataset}`;
}

function keyOf({ dataset, version, position }: OutboxItem): LedgerKey {
  return { pk: partitionOf(dataset), sk: `${String(version).padStart(16, '0')} ${position}` };
}

export function outboxPuts(dataset: string, version: number, events: TableEvent[]): LedgerWrite[] {
  return Array.from({ length: Math.ceil(events.length / EVENTS_PER_ITEM) }, (_, index) => {
    const own = events.slice(index * EVENTS_PER_ITEM, (index + 1) * EVENTS_PER_ITEM);
    const item: OutboxItem = { dataset, version, position: `${own[0].time} ${index} ${own[0].detail.id}`, events: own };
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
