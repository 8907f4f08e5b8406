// The state of a whole stack. Its cost grows with the datasets and the days, and never with the ledger.
import { compareText } from '../../core/column-type.js';
import { mapConcurrent } from '../../core/concurrent.js';
import type { Delivery } from '../../core/delivery.js';
import { UsageError } from '../../core/errors.js';
import type { QueueDepth } from '../../core/ports/queues.js';
import { readChannelFaults } from '../../ledger/alert-queues.js';
import type { Context } from '../../ledger/context.js';
import { listDatasets, type Dataset } from '../../ledger/datasets.js';
import { datesEndingAt, utcDateOf } from '../../ledger/dates/calendar.js';
import { pageDeliveries, type DeliveryPage } from '../../ledger/delivery-lists.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { readOutbox } from '../../ledger/outbox.js';
import { rebuildStates, type RebuildState } from '../../ledger/rebuild/state.js';
import { mirrorStatuses, type MirrorStatus } from '../../mirrors/status.js';
import { stalledWork, type Stall } from '../sweep/stalled.js';
import { attentionOf, type Attention } from './attention.js';
import { lastDateBefore, readDays, type DayStatus } from './days.js';
import { readFeed, type Feed, type WaitingBatch } from './feed.js';
import { findGaps, type Gaps } from './gaps.js';

export interface StatusOptions {
  dataset?: string;
  /** How many dates to show. Default 7. */
  days?: number;
  /** The last of them, as yyyy-MM-dd. Default: today, in the time zone that is furthest ahead. */
  to?: string;
}

export interface DatasetStatus {
  name: string;
  owner?: string;
  retired?: Dataset['retired'];
  timezone: string;
  /** Whether its days are business dates, or the days on which files arrived. */
  datedBy: 'business_date' | 'arrival';
  /** One for each of `Status.dates`. */
  days: DayStatus[];
  /** Older days that matter: those that are overdue or fell due since, and the last with files when `days` have none. */
  earlier: DayStatus[];
  /** Of any date, whichever are on show. */
  gaps: Omit<Gaps, 'checkpoint'>;
  batches: WaitingBatch[];
  mirrors: MirrorStatus[];
  /** The oldest events that have not been sent. */
  unsentEvents?: { since: number; lastError?: string };
}

/** With `more`, the count is a lower bound. */
export interface Tally {
  count: number;
  more: boolean;
}

export interface Status {
  at: number;
  /** Oldest first. */
  dates: string[];
  datasets: DatasetStatus[];
  queues: { ingest: QueueDepth; wakeUp: QueueDepth; deadLetter: QueueDepth };
  /** Of any date. */
  quarantined: Tally;
  failed: Tally;
  stalls: Stall[];
  /** Those that are open. */
  rebuilds: RebuildState[];
  /** Empty when nothing needs a person. */
  attention: Attention[];
}

const DEFAULT_DAYS = 7;
export const MAX_DAYS = 92;

const TALLY_LIMIT = 200;

export async function readStatus(ctx: Context, options: StatusOptions = {}): Promise<Status> {
  const at = ctx.clock.now();
  const [feeds, queues, stuckAlerts, quarantined, failed] = await Promise.all([
    readFeeds(ctx, options.dataset),
    readQueues(ctx),
    readChannelFaults(ctx),
    pageDeliveries(ctx, { dataset: options.dataset, states: ['quarantined'], limit: TALLY_LIMIT }),
    pageDeliveries(ctx, { dataset: options.dataset, states: ['failed'], limit: TALLY_LIMIT }),
  ]);
  const todays = feeds.map(({ calendar }) => calendar.dateAt(at)).sort();
  const dates = datesEndingAt(
    options.to ?? todays.at(-1) ?? utcDateOf(at),
    Math.min(options.days ?? DEFAULT_DAYS, MAX_DAYS),
  );
  const held = [...quarantined.deliveries, ...failed.deliveries];
  const datasets = await mapConcurrent(feeds, REQUEST_CONCURRENCY, (feed) => readDataset(ctx, feed, dates, held));
  const rebuilds = await rebuildStates(ctx, options.dataset);
  const { stalls } = await stalledWork(ctx, options.dataset, {
    datasets: feeds.map(({ dataset }) => dataset),
    rebuilds,
  });
  const attention = attentionOf({
    at,
    stalls,
    rebuilds,
    datasets,
    quarantined,
    failed,
    deadLetters: queues.deadLetter,
    stuckAlerts,
  });
  return {
    at,
    dates,
    datasets,
    queues,
    quarantined: tallyOf(quarantined),
    failed: tallyOf(failed),
    stalls,
    rebuilds,
    attention,
  };
}

async function readFeeds(ctx: Context, only?: string): Promise<Feed[]> {
  const all = await listDatasets(ctx);
  const chosen = all.filter(({ name }) => only === undefined || name === only);
  if (only !== undefined && chosen.length === 0) {
    const known = all.length > 0 ? `The datasets are: ${all.map(({ name }) => name).join(', ')}.` : 'There are none.';
    throw new UsageError('unknown_table', `No dataset is named "${only}". ${known}`);
  }
  return mapConcurrent(chosen, REQUEST_CONCURRENCY, (dataset) => readFeed(ctx, dataset));
}

async function readQueues({ queues, settings }: Context): Promise<Status['queues']> {
  const urls = [settings.queues.ingest, settings.queues.wakeUp, settings.queues.deadLetter];
  const [ingest, wakeUp, deadLetter] = await Promise.all(urls.map((url) => queues.depth(url)));
  return { ingest, wakeUp, deadLetter };
}

async function readDataset(ctx: Context, feed: Feed, dates: string[], allHeld: Delivery[]): Promise<DatasetStatus> {
  const { contract, calendar } = feed;
  const held = allHeld.filter(({ dataset }) => dataset === contract.dataset);
  const days = await readDays(ctx, feed, dates, held);
  const earlier = await readDays(ctx, feed, await earlierDates(ctx, feed, days), held);
  const { days: overdue, earlier: unlisted, isUnchecked } = await findGaps(ctx, feed, held);
  const matters = (day: DayStatus): boolean => hasFiles(day) || (day.deadline ?? 0) >= calendar.instantOf(dates[0]);
  const byDate = new Map([...earlier.filter(matters), ...overdue].map((day) => [day.date, day]));
  const [oldest] = await readOutbox(ctx, contract.dataset, 1);
  return {
    name: contract.dataset,
    owner: contract.owner,
    retired: feed.dataset.retired,
    timezone: calendar.timezone,
    datedBy: calendar.isDated ? 'business_date' : 'arrival',
    days,
    earlier: [...byDate.values()].filter(({ date }) => date < dates[0]).sort((a, b) => compareText(a.date, b.date)),
    gaps: { days: overdue, earlier: unlisted, isUnchecked },
    batches: feed.batches,
    unsentEvents: oldest && { since: oldest.events[0].time, lastError: oldest.lastError },
    mirrors: await mirrorStatuses(ctx, contract.dataset),
  };
}

async function earlierDates(ctx: Context, feed: Feed, days: DayStatus[]): Promise<string[]> {
  const { calendar } = feed;
  const [first, last] = [days[0].date, days[days.length - 1].date];
  const due = calendar.datesDueBetween(calendar.instantOf(first) - 1, calendar.instantOf(last, '23:59'));
  const lastUsed = days.some(hasFiles) ? undefined : await lastDateBefore(ctx, feed, first);
  const used = lastUsed === undefined ? [] : datesEndingAt(lastUsed, days.length);
  return [...new Set([...used, ...due, ...feed.batches.flatMap((batch) => batch.dates.slice(-1))])]
    .filter((date) => date < first)
    .sort();
}

function hasFiles({ delivered, held, waiting }: DayStatus): boolean {
  return delivered || held > 0 || waiting > 0;
}

function tallyOf({ deliveries, cursor }: DeliveryPage): Tally {
  return { count: deliveries.length, more: cursor !== undefined };
}
