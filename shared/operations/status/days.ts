import type { Absent } from '../../core/absent.js';
import { isInFlight, type Delivery } from '../../core/delivery.js';
import { DAY_MS } from '../../core/durations.js';
import type { Context } from '../../ledger/context.js';
import { addDays, utcDateOf } from '../../ledger/dates/calendar.js';
import { isComplete, absentFrom, emptyRecord, fileCountOf, type DateRecord } from '../../ledger/dates/date-record.js';
import { queryBodies } from '../../ledger/items.js';
import { loadedPartition } from '../../ledger/loaded-deliveries.js';
import type { Feed } from './feed.js';
import { readStoredDates, type Dismissal, type StoredDate } from './stored-dates.js';

/**
 * `held`: a file of that day is quarantined or has failed, whether or not another is loaded. `waiting`: a batch of that day is
 * incomplete. `partial`: some of what is expected has loaded. `late`: the deadline has passed and the date is not
 * complete. With nothing loaded a day later, that is `missing`. `none`: no file is owed, and none counts.
 */
export type DayState =
  'loaded' | 'partial' | 'waiting' | 'held' | 'loading' | 'late' | 'missing' | 'dismissed' | 'not_due' | 'none';

export interface DayStatus {
  date: string;
  state: DayState;
  /** Whether a file of that day was loaded, and has not been taken out again. */
  delivered: boolean;
  /** Whether all that the contract expects has been. */
  complete: boolean;
  /** What `expect.each` and `expect.files` still ask for. */
  absent?: Absent;
  /** Epoch milliseconds. Undefined when no file is owed. */
  deadline?: number;
  /** The files that count as delivered, a batch as one, with their loaded and their rejected rows. */
  files: number;
  rows: number;
  rejected: number;
  held: number;
  /** It was delivered, but the files of other days have taken the place of all its rows. */
  superseded: boolean;
  /** How many incomplete batches have parts of that day. */
  waiting: number;
  dismissed?: Dismissal;
  /** The day has more deliveries than are read, so the counts are lower bounds. This is not the state `partial`. */
  partial: boolean;
}

/** The most deliveries that are read of one day. */
const DAY_LIMIT = 200;

/** A file that is being loaded at its deadline has this long to get there. */
const LOADING_GRACE_MS = 30 * 60_000;

export function dateOf({ calendar }: Feed, { businessDate, eventTime }: Delivery): string {
  return calendar.isDated ? (businessDate ?? utcDateOf(eventTime)) : calendar.dateAt(eventTime);
}

/** `dates` are oldest first. `held` tells of quarantined and failed deliveries that a busy day's latest ones may not include. */
export async function readDays(ctx: Context, feed: Feed, dates: string[], held: Delivery[] = []): Promise<DayStatus[]> {
  const days: DayStatus[] = [];
  const stored = await readStoredDates(ctx, feed.contract.dataset, dates);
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
      days.unshift(await judgeDay(ctx, feed, date, stored.get(date) ?? {}, { deliveries, isCut: whole.length === 0 }));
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
  { record, dismissal }: StoredDate,
  { deliveries, isCut }: { deliveries: Delivery[]; isCut: boolean },
): Promise<DayStatus> {
  const { contract, calendar } = feed;
  const now = ctx.clock.now();
  const counts = record ? recordedCounts(record) : await unrecordedCounts(ctx, feed, date, deliveries, isCut);
  const complete = record ? isComplete(record, contract) : counts.delivered;
  const deadline = calendar.deadlineOf(date);
  const isJudged = !complete && (counts.delivered || deadline !== undefined);
  const absent = isJudged ? absentFrom(record ?? emptyRecord(date), contract) : undefined;
  const batches = feed.batches.filter(({ dates }) => dates.includes(date));
  const day = {
    date,
    ...counts,
    complete,
    absent: absent?.each || absent?.files ? absent : undefined,
    deadline,
    held: deliveries.filter(({ state }) => state === 'quarantined' || state === 'failed').length,
    superseded: counts.delivered && !isCut && areSuperseded(deliveries),
    waiting: batches.length,
    dismissed: complete ? undefined : dismissal,
  };
  const isLoading = deliveries.some(({ state }) => isInFlight(state)) || batches.some(({ quietAt }) => now < quietAt);
  return { ...day, state: stateOf(day, isLoading, now) };
}

function areSuperseded(deliveries: Delivery[]): boolean {
  const isLive = ({ state }: Delivery): boolean => state === 'loaded' || isInFlight(state);
  return deliveries.some(({ reason }) => reason?.code === 'superseded') && !deliveries.some(isLive);
}

type Counts = Pick<DayStatus, 'delivered' | 'files' | 'rows' | 'rejected' | 'partial'>;

function recordedCounts(record: DateRecord): Counts {
  const files = fileCountOf(record);
  return { delivered: files > 0, files, rows: record.rows, rejected: record.rejected, partial: false };
}

/** For a date that was loaded before dates had records, and so before there were batches, or not at all. */
async function unrecordedCounts(
  ctx: Context,
  feed: Feed,
  date: string,
  deliveries: Delivery[],
  partial: boolean,
): Promise<Counts> {
  const counted = deliveries.filter((delivery) => !delivery.batch && countsAsDelivered(feed, delivery, deliveries));
  return {
    delivered: counted.length > 0 || (partial && (await hasLoaded(ctx, feed, date))),
    files: counted.length,
    rows: counted.reduce((sum, { rows }) => sum + (rows?.accepted ?? 0), 0),
    rejected: counted.reduce((sum, { rows }) => sum + (rows?.rejected ?? 0), 0),
    partial,
  };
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

function stateOf(day: Omit<DayStatus, 'state'>, isLoading: boolean, now: number): DayState {
  const { held, delivered, complete, waiting, dismissed, deadline = Infinity } = day;
  if (held > 0) return 'held';
  if (!complete && !dismissed && now >= deadline) {
    if (isLoading && now < deadline + LOADING_GRACE_MS) return 'loading';
    return delivered || now < deadline + DAY_MS ? 'late' : 'missing';
  }
  if (waiting > 0) return 'waiting';
  if (complete) return 'loaded';
  if (dismissed) return 'dismissed';
  if (delivered) return 'partial';
  if (isLoading) return 'loading';
  return deadline === Infinity ? 'none' : 'not_due';
}

/** Unlike the state, this does not let a quarantined file hide that the date is not complete. */
export function isOverdue({ state, complete, dismissed, deadline = Infinity }: DayStatus, now: number): boolean {
  return !complete && !dismissed && deadline <= now && state !== 'loading';
}
