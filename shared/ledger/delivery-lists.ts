// Lists come from the ledger's indexes, never from a scan. They can lag a write by a moment.
import { compareText } from '../core/column-type.js';
import { DELIVERY_STATES, type Delivery, type DeliveryState } from '../core/delivery.js';
import { UsageError } from '../core/errors.js';
import type { ObjectAddress } from '../core/ports/objects.js';
import type { Context } from './context.js';
import { listDatasets } from './datasets.js';
import { arrivalIndexKey, datedIndexKey, objectIndexKey } from './deliveries.js';
import { queryBodies } from './items.js';

export const DELIVERY_ORDERS = ['arrival', 'business_date'] as const;

export type DeliveryOrder = (typeof DELIVERY_ORDERS)[number];

export interface DeliveryFilter {
  dataset?: string;
  states?: readonly DeliveryState[];
  /** A key in the raw bucket. */
  key?: string;
  /** A part of the key, in any case, or the start of the id. No index serves this, so it reads on through the others. */
  search?: string;
  /** The code of the reason, or of any rule that a quarantined file broke. */
  rule?: string;
  /** A delivery that has none goes by the day of its arrival, in UTC. */
  businessDate?: string;
  /** Of a dataset's deliveries. Without it they come in whichever order costs least. */
  order?: DeliveryOrder;
  limit?: number;
}

export interface DeliveryPage {
  /** Newest first. */
  deliveries: Delivery[];
  /** Pass it back, with the same filter, for older ones. There may be more even after a short or empty page. */
  cursor?: string;
  /** Set when the page ended because its filter had turned this many away, and not because it was full. */
  passedOver?: number;
}

export const DEFAULT_PAGE_SIZE = 50;
export const MAX_PAGE_SIZE = 200;

/** A page ends, however short, once its filter has turned this many items away. */
const MAX_PASSED_OVER = 1000;

/** These wait for someone, so they are few beside a dataset's history. */
const PASSING_STATES: DeliveryState[] = ['validating', 'staged', 'waiting', 'quarantined', 'failed'];

/** Fewer characters of an id would often be found by chance. */
const MIN_ID_SEARCH = 8;

const POSITION = /^(\d{4}-\d\d-\d\d )?\d{4}-\S+ [0-9a-f]+$/;

/** The partitions of one index that hold every match. */
interface Search {
  index: string;
  hashes: string[];
  positionOf: (delivery: Delivery) => string;
  /** All positions start with it. */
  prefix?: string;
  /** All that could match, where that has been read already. */
  known?: Delivery[];
}

/** The latest `limit` deliveries that match, or all, oldest first. It reads on for as long as that takes. */
export async function listDeliveries(ctx: Context, filter: DeliveryFilter = {}, from?: string): Promise<Delivery[]> {
  const { limit = Infinity } = filter;
  const found: Delivery[] = [];
  let cursor = from;
  do {
    const page = await pageDeliveries(ctx, { ...filter, limit: limit - found.length }, cursor);
    found.push(...page.deliveries);
    cursor = page.cursor;
  } while (cursor !== undefined && found.length < limit);
  return found.sort((a, b) => compareText(arrivalIndexKey(a), arrivalIndexKey(b)));
}

/** One page, at a cost that does not depend on the size of the ledger. */
export async function pageDeliveries(ctx: Context, filter: DeliveryFilter, cursor?: string): Promise<DeliveryPage> {
  const limit = Math.min(filter.limit ?? DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE);
  const search = await searchFor(ctx, filter);
  const deliveries: Delivery[] = [];
  let below = cursor === undefined ? undefined : decodeCursor(cursor);
  // One more than the page shows whether another follows. A filter that turns items away calls for longer strides.
  let passedOver = 0;
  for (let stride = limit + 1; passedOver < MAX_PASSED_OVER; stride = MAX_PAGE_SIZE) {
    const { run, isLast } = await readBelow(ctx, search, below, stride);
    for (const delivery of run) {
      if (!matches(delivery, filter)) passedOver++;
      else if (deliveries.length === limit) return { deliveries, cursor: encodeCursor(below) };
      else deliveries.push(delivery);
      below = search.positionOf(delivery);
    }
    if (isLast) return { deliveries };
  }
  return { deliveries, cursor: encodeCursor(below), passedOver };
}

/** The deliveries made under one key, newest first. */
export function deliveriesOfObject(ctx: Context, address: ObjectAddress, limit?: number): Promise<Delivery[]> {
  return queryBodies<Delivery>(ctx, { index: 'by-object', hash: objectIndexKey(address), descending: true, limit });
}

async function searchFor(ctx: Context, filter: DeliveryFilter): Promise<Search> {
  const { dataset, states, key, businessDate, order } = filter;
  if (key !== undefined) {
    const hashes = [objectIndexKey({ bucket: ctx.settings.buckets.raw, key })];
    return { index: 'by-object', hashes, positionOf: arrivalIndexKey };
  }
  const byDataset = { index: 'by-dataset', positionOf: datedIndexKey, prefix: businessDate };
  const areFew = states?.every((state) => PASSING_STATES.includes(state));
  const byState = { index: 'by-state', hashes: [...new Set(states ?? DELIVERY_STATES)], positionOf: arrivalIndexKey };
  if (dataset === undefined) {
    if (businessDate === undefined || areFew) return byState;
    return { ...byDataset, hashes: (await listDatasets(ctx)).map(({ name }) => name) };
  }
  // Within one date, the two orders are the same.
  if (businessDate !== undefined || order === 'business_date') return { ...byDataset, hashes: [dataset] };
  if (areFew) return byState;
  if (order === undefined) return { ...byDataset, hashes: [dataset] };
  // No index has a dataset in order of arrival. A small one is sorted here, to spare a walk through the whole ledger.
  const some = await queryBodies<Delivery>(ctx, { index: 'by-dataset', hash: dataset, limit: MAX_PAGE_SIZE });
  return some.length < MAX_PAGE_SIZE ? { ...byState, known: some } : byState;
}

/** The next `stride` deliveries of all the partitions together, newest first. */
async function readBelow(
  ctx: Context,
  { index, hashes, positionOf, prefix = '', known }: Search,
  below: string | undefined,
  stride: number,
): Promise<{ run: Delivery[]; isLast: boolean }> {
  if (below?.startsWith(prefix) === false) throw badCursor();
  // A range includes its end. Ids are of one length, so only the last character tells a position from the one below.
  const range = { from: prefix || '0', to: below === undefined ? `${prefix}~` : justBelow(below) };
  const query = (hash: string): Promise<Delivery[]> =>
    queryBodies(ctx, { index, hash, range, descending: true, limit: stride });
  const found =
    known?.filter((delivery) => positionOf(delivery) <= range.to) ?? (await Promise.all(hashes.map(query))).flat();
  // A delivery that changes state between two of the queries can be in both answers.
  const byRevision = found.sort((a, b) => a.revision - b.revision);
  const distinct = [...new Map(byRevision.map((delivery) => [positionOf(delivery), delivery]))];
  const run = distinct.sort(([a], [b]) => compareText(b, a)).map(([, delivery]) => delivery);
  return { run: run.slice(0, stride), isLast: run.length < stride };
}

function justBelow(position: string): string {
  return position.slice(0, -1) + String.fromCharCode(position.charCodeAt(position.length - 1) - 1);
}

function matches(delivery: Delivery, { dataset, states, search, rule, businessDate }: DeliveryFilter): boolean {
  const { state, reason, rules = [] } = delivery;
  return (
    (dataset === undefined || delivery.dataset === dataset) &&
    (states === undefined || states.includes(state)) &&
    (search === undefined || isNamedBy(delivery, search)) &&
    (rule === undefined || reason?.code === rule || (state === 'quarantined' && rules.includes(rule))) &&
    (businessDate === undefined || datedIndexKey(delivery).startsWith(businessDate))
  );
}

/** macOS writes an accent as a character of its own, and a keyboard does not. */
function isNamedBy({ key, id }: Delivery, search: string): boolean {
  const text = search.normalize().toLowerCase();
  return key.normalize().toLowerCase().includes(text) || (text.length >= MIN_ID_SEARCH && id.startsWith(text));
}

function encodeCursor(position = ''): string {
  return Buffer.from(position).toString('base64url');
}

function decodeCursor(cursor: string): string {
  const position = Buffer.from(cursor, 'base64url').toString();
  if (!POSITION.test(position)) throw badCursor();
  return position;
}

function badCursor(): UsageError {
  return new UsageError('bad_cursor', 'The cursor is not one that this list gave. Start again without it.');
}
