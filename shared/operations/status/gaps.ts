// Finds a dataset's overdue dates, however old. The alert function keeps a checkpoint of the dates that were still open
// when it last looked, so that nobody need read the whole calendar again.
import { sourcesOf } from '../../contract/model.js';
import type { Delivery } from '../../core/delivery.js';
import { digest } from '../../core/digest.js';
import type { Context } from '../../ledger/context.js';
import { datesEndingAt } from '../../ledger/dates/calendar.js';
import { isComplete, reopenedKey } from '../../ledger/dates/date-record.js';
import { putItem, type LedgerWrite } from '../../ledger/items.js';
import { TableState } from '../../ledger/table-state.js';
import { isOverdue, readDays, type DayStatus } from './days.js';
import type { Feed } from './feed.js';
import { readStoredDates } from './stored-dates.js';

export interface Gaps {
  /** The latest overdue dates, oldest first. */
  days: DayStatus[];
  /** Those before them, which were overdue when they were last looked at. */
  earlier: string[];
  /** More dates have fallen due since the checkpoint than one look takes on. */
  isUnchecked: boolean;
  /** Stores a new checkpoint, if there is anything to add to it. */
  checkpoint?: LedgerWrite;
}

interface Checkpoint {
  /** A digest of what the contract expects. A checkpoint made under another counts for nothing. */
  rules: string;
  /** Every date that was due by this time was complete or dismissed, except those that are `open`. */
  through: number;
  open: string[];
}

const MAX_LISTED = 92;
const MAX_NEW_DATES = 366;
const FIRST_LOOK_DAYS = 7;

/** `held` is as for `readDays`. */
export async function findGaps(ctx: Context, feed: Feed, held: Delivery[] = []): Promise<Gaps> {
  if (!feed.contract.expect) return { days: [], earlier: [], isUnchecked: false };
  return feed.calendar.isDated ? datedGaps(ctx, feed, held) : undatedGaps(ctx, feed, held);
}

async function datedGaps(ctx: Context, feed: Feed, held: Delivery[]): Promise<Gaps> {
  const { contract, calendar } = feed;
  const { dataset } = contract;
  const now = ctx.clock.now();
  const key = { pk: `late#${dataset}`, sk: 'checkpoint' };
  const state = new TableState(ctx);
  await state.fetch([key, reopenedKey(dataset)]);
  const rules = digest(JSON.stringify([contract.expect, sourcesOf(contract).map((source) => source.businessDate)]));
  const stored = await state.get<Checkpoint>(key);
  const last = stored?.rules === rules ? stored : { rules, through: 0, open: [] };

  const due = calendar.datesDueBetween(last.through, now);
  const fresh = due.slice(0, MAX_NEW_DATES);
  const reopened = ((await state.get<string[]>(reopenedKey(dataset))) ?? []).filter(
    (date) => (calendar.deadlineOf(date) ?? Infinity) <= now,
  );
  const known = last.open.slice(-MAX_LISTED);
  const unsettled = await unsettledAmong(ctx, feed, [...known, ...fresh, ...reopened.slice(-MAX_NEW_DATES)]);
  const open = (await readDays(ctx, feed, unsettled, held)).filter(({ complete }) => !complete);
  const unread = last.open.slice(0, -MAX_LISTED).filter((date) => !unsettled.includes(date));
  const overdue = open.filter((day) => isOverdue(day, now));

  const through = fresh.length > 0 ? calendar.deadlineOf(fresh[fresh.length - 1])! : last.through;
  const next: Checkpoint = { rules, through, open: [...unread, ...open.map(({ date }) => date)].sort() };
  return {
    days: overdue.slice(-MAX_LISTED),
    earlier: [...unread, ...overdue.slice(0, -MAX_LISTED).map(({ date }) => date)].sort(),
    isUnchecked: fresh.length < due.length,
    checkpoint: JSON.stringify(next) === JSON.stringify(last) ? undefined : putItem(key, next),
  };
}

/** Those that no record shows to be complete, and that nobody has dismissed. Oldest first. */
async function unsettledAmong(ctx: Context, { contract }: Feed, candidates: string[]): Promise<string[]> {
  const dates = [...new Set(candidates)].sort();
  const stored = await readStoredDates(ctx, contract.dataset, dates);
  return dates.filter((date) => {
    const { record, dismissal } = stored.get(date) ?? {};
    return !dismissal && !(record && isComplete(record, contract));
  });
}

/** No file can arrive on a day that is over, so without business dates a gap is closed by the next complete day. */
async function undatedGaps(ctx: Context, feed: Feed, held: Delivery[]): Promise<Gaps> {
  const now = ctx.clock.now();
  const latest = (count: number): string[] => datesEndingAt(feed.calendar.dateAt(now), count);
  const recent = await readDays(ctx, feed, latest(FIRST_LOOK_DAYS), held);
  let days = recent;
  if (!recent.some(({ complete }) => complete)) {
    const dates = latest(MAX_LISTED);
    // This runs every minute, and a new feed would pay to read months in which nothing was due.
    const firstDue = dates.findIndex((date) => feed.calendar.deadlineOf(date) !== undefined);
    if (firstDue >= 0 && dates[firstDue] < recent[0].date)
      days = await readDays(ctx, feed, dates.slice(firstDue), held);
  }
  const since = days.slice(days.findLastIndex(({ complete }) => complete) + 1);
  return { days: since.filter((day) => isOverdue(day, now)), earlier: [], isUnchecked: false };
}
