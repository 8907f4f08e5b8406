import type { Contract } from '../../contract/model.js';
import { isInFlight, type Delivery } from '../../core/delivery.js';
import { DAY_MS } from '../../core/durations.js';
import type { Context } from '../../ledger/context.js';
import type { Dataset } from '../../ledger/datasets.js';
import { addDays, Calendar, utcDateOf } from '../../ledger/dates/calendar.js';
import { queryBodies } from '../../ledger/items.js';
import { loadedPartition } from '../../ledger/loaded-deliveries.js';
import { readPointer } from '../../table/catalog.js';
import { readContractVersion } from '../../table/contract-versions.js';

/**
 * `held`: a file of that day is quarantined or has failed, whether or not another is loaded. `late`: the deadline has
 * passed with nothing delivered, and a day later that is `missing`. `none`: no file is owed, and none counts.
 */
export type DayState = 'loaded' | 'held' | 'loading' | 'late' | 'missing' | 'not_due' | 'none';

export interface DayStatus {
  date: string;
  state: DayState;
  /** Whether a file of that day was loaded, and has not been taken out again. */
  delivered: boolean;
  /** Epoch milliseconds. Undefined when no file is owed. */
  deadline?: number;
  /** The files that count as delivered, and their rows. */
  files: number;
  rows: number;
  held: number;
  /** The day has more deliveries than are read, so the counts are lower bounds. */
  partial: boolean;
}

export interface Feed {
  contract: Contract;
  calendar: Calendar;
}

/** The most deliveries that are read of one day. */
const DAY_LIMIT = 200;

/** A file that is being loaded at its deadline has this long to get there. */
const LOADING_GRACE_MS = 30 * 60_000;

export async function readFeed(ctx: Context, dataset: Dataset): Promise<Feed> {
  const [{ contract }, pointer] = await Promise.all([
    readContractVersion(ctx, dataset.contract),
    readPointer(ctx, dataset.name),
  ]);
  return { contract, calendar: new Calendar(contract, Number(pointer?.createdAt)) };
}

function dateOf({ calendar }: Feed, { businessDate, eventTime }: Delivery): string {
  return calendar.isDated ? (businessDate ?? utcDateOf(eventTime)) : calendar.dateAt(eventTime);
}

/** `dates` are oldest first. `held` tells of quarantined and failed deliveries that a busy day's latest ones may not include. */
export async function readDays(ctx: Context, feed: Feed, dates: string[], held: Delivery[] = []): Promise<DayStatus[]> {
  const days: DayStatus[] = [];
  // One query serves all the days unless they are busy. Then the next one starts below the days that are done.
  for (let open = dates; open.length > 0;) {
    const found = await latestOf(ctx, feed, open[0], open[open.length - 1]);
    const cutAt = found.length < DAY_LIMIT ? '' : dateOf(feed, found[found.length - 1]);
    const whole = open.filter((date) => date > cutAt);
    const done = whole.length > 0 ? whole : open.slice(-1);
    const known = [...new Map([...held, ...found].map((delivery) => [delivery.id, delivery])).values()];
    const dated = known.map((delivery) => ({ delivery, date: dateOf(feed, delivery) }));
    for (const date of done.toReversed()) {
      const deliveries = dated.filter((entry) => entry.date === date).map(({ delivery }) => delivery);
      days.unshift(await judgeDay(ctx, feed, date, deliveries, whole.length === 0));
    }
    open = open.slice(0, -done.length);
  }
  return days;
}

/** The latest date before this one that has a delivery. */
export async function lastDateBefore(ctx: Context, feed: Feed, date: string): Promise<string | undefined> {
  const [last] = await latestOf(ctx, feed, '1900-01-01', addDays(date, -1), 1);
  return last && dateOf(feed, last);
}

function latestOf(ctx: Context, feed: Feed, first: string, last: string, limit = DAY_LIMIT): Promise<Delivery[]> {
  const range = { from: indexStartOf(feed, first), to: indexStartOf(feed, addDays(last, 1)) };
  return queryBodies<Delivery>(ctx, {
    index: 'by-dataset',
    hash: feed.contract.dataset,
    range,
    descending: true,
    limit,
  });
}

/** The index dates an undated delivery in UTC, and orders it by its time, so a local day is one range there too. */
function indexStartOf({ calendar }: Feed, date: string): string {
  if (calendar.isDated) return date;
  const start = calendar.instantOf(date);
  return `${utcDateOf(start)} ${new Date(start).toISOString()}`;
}

async function judgeDay(
  ctx: Context,
  feed: Feed,
  date: string,
  deliveries: Delivery[],
  partial: boolean,
): Promise<DayStatus> {
  const counted = deliveries.filter((delivery) => countsAsDelivered(feed, delivery, deliveries));
  const day = {
    date,
    delivered: counted.length > 0 || (partial && (await hasLoaded(ctx, feed, date))),
    deadline: feed.calendar.deadlineOf(date),
    files: counted.length,
    rows: counted.reduce((sum, { rows }) => sum + (rows?.accepted ?? 0), 0),
    held: deliveries.filter(({ state }) => state === 'quarantined' || state === 'failed').length,
    partial,
  };
  const isLoading = deliveries.some(({ state }) => isInFlight(state));
  return { ...day, state: stateOf(day, isLoading, ctx.clock.now()) };
}

function countsAsDelivered({ contract, calendar }: Feed, { state, reason }: Delivery, sameDay: Delivery[]): boolean {
  const concernsAnotherDay = !sameDay.some(({ id }) => id === reason?.delivery);
  // A later day's file took its place, as it must under replace_table. Within one day, the successor decides.
  if (state === 'superseded') return reason?.code === 'superseded' && concernsAnotherDay;
  // A full copy that has not changed is still a delivery. Yesterday's new rows, sent again, are not.
  if (state === 'duplicate') return !calendar.isDated && contract.write.mode === 'replace_table' && concernsAnotherDay;
  return state === 'loaded';
}

async function hasLoaded(ctx: Context, { contract }: Feed, date: string): Promise<boolean> {
  const query = { hash: loadedPartition(contract.dataset), range: { prefix: date }, limit: 1 };
  return (await queryBodies(ctx, query)).length > 0;
}

function stateOf({ held, delivered, deadline }: Omit<DayStatus, 'state'>, isLoading: boolean, now: number): DayState {
  if (held > 0) return 'held';
  if (delivered) return 'loaded';
  if (deadline === undefined) return isLoading ? 'loading' : 'none';
  if (isLoading && now < deadline + LOADING_GRACE_MS) return 'loading';
  if (now < deadline) return 'not_due';
  return now < deadline + DAY_MS ? 'late' : 'missing';
}

/** Unlike the state, this does not let a quarantined file hide that nothing was delivered. */
export function isOverdue({ state, delivered, deadline = Infinity }: DayStatus, now: number): boolean {
  return !delivered && deadline <= now && state !== 'loading';
}

/** No file can arrive on a day that is over, so without business dates a gap is closed by the next delivery. */
export function fillableDays(days: DayStatus[], isDated: boolean): DayStatus[] {
  return isDated ? days : days.slice(days.findLastIndex(({ delivered }) => delivered) + 1);
}
