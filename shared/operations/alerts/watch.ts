// What goes wrong by time passing, so that no write can give notice of it: late feeds, overdue batches, stalled
// work and lagging mirrors.
import { absentText } from '../../core/absent.js';
import { mapConcurrent } from '../../core/concurrent.js';
import { DAY_MS } from '../../core/durations.js';
import type { Context, Deadline } from '../../ledger/context.js';
import { listDatasets } from '../../ledger/datasets.js';
import { getBody, putItem, transact, queryItems, deleteItem, type LedgerKey } from '../../ledger/items.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { noticePut, topicOf, type Notice } from '../../ledger/notices.js';
import { readOutbox } from '../../ledger/outbox.js';
import { mirrorStatuses } from '../../mirrors/status.js';
import type { DayStatus } from '../status/days.js';
import { readFeed, type Feed } from '../status/feed.js';
import { findGaps } from '../status/gaps.js';
import { STALLED_AFTER_MS, stalledWork } from '../sweep/stalled.js';

/** A deadline that passed while the function was down still gets its alert, if it is no older than this. */
const LOOKBACK_MS = 3 * DAY_MS;

/** Just under the schedule's minute. A local stack sends alerts far more often than it needs to look for these. */
const PAUSE_MS = 45_000;

/** Long enough for several tries. */
const EVENTS_PATIENCE_MS = 5 * 60_000;

const WATCHED_KEY = { pk: 'alert-watch', sk: 'last' };

export async function watchDatasets(ctx: Context, deadline: Deadline): Promise<void> {
  const now = ctx.clock.now();
  const last = await getBody<{ at: number }>(ctx, WATCHED_KEY);
  if (last && Math.abs(now - last.at) < PAUSE_MS) return;
  await ctx.items.write(putItem(WATCHED_KEY, { at: now }));
  const failures: unknown[] = [];
  await watchStalls(ctx).catch((error: unknown) => failures.push(error));
  await mapConcurrent(await listDatasets(ctx), REQUEST_CONCURRENCY, async (dataset) => {
    try {
      deadline.signal?.throwIfAborted();
      const feed = await readFeed(ctx, dataset);
      await watchWaiting(ctx, feed);
      await watchDeadlines(ctx, feed);
      if (feed.contract.publish.length > 0) await measureMirrors(ctx, dataset.name);
    } catch (error) {
      failures.push(error);
    }
  });
  if (failures.length > 0) throw failures[0];
}

async function watchDeadlines(ctx: Context, feed: Feed): Promise<void> {
  const { dataset, expect } = feed.contract;
  if (!expect) return;
  const { days, earlier, checkpoint } = await findGaps(ctx, feed);
  const recent = days.filter(({ deadline = 0 }) => deadline > ctx.clock.now() - LOOKBACK_MS);
  for (const day of recent) await noticeLateDate(ctx, dataset, day);
  if (checkpoint) await ctx.items.write(checkpoint);
  ctx.metrics?.record({ LateFeeds: Number(days.length + earlier.length > 0) }, { dataset });
}

async function noticeLateDate(ctx: Context, dataset: string, day: DayStatus): Promise<void> {
  const { date, deadline = 0, held, delivered, absent } = day;
  const key = { pk: `late#${dataset}`, sk: date };
  if (await getBody(ctx, key)) return;
  const lateness = { date, deadline, delivered, absent: absent && absentText(absent) };
  await noticeUnder(ctx, key, { kind: 'late', id: date, dataset, held, ...lateness });
}

async function watchWaiting(ctx: Context, { contract: { dataset }, batches }: Feed): Promise<void> {
  const now = ctx.clock.now();
  const notices = batches
    .filter(({ overdueAt }) => overdueAt <= now)
    .map(({ id, name, waiting, since }): Notice => ({
      kind: 'batch_overdue',
      id,
      dataset,
      batch: id,
      name,
      waiting,
      since,
    }));
  const [unsent] = await readOutbox(ctx, dataset, 1);
  if (unsent?.lastError && now - unsent.events[0].time >= EVENTS_PATIENCE_MS) {
    notices.push({ kind: 'events', id: 'unsent', dataset, lastError: unsent.lastError });
  }
  await noticeNew(ctx, `noticed#${dataset}`, notices);
}

/** The metric has no dataset, since CloudWatch charges for each, and the alert names it. */
async function watchStalls(ctx: Context): Promise<void> {
  const { stalls: all, oldestInFlightMs } = await stalledWork(ctx);
  // An erasure that is only running is not worth an alert.
  const stalls = all.filter(({ kind, ageMs }) => kind !== 'erasure' || ageMs >= STALLED_AFTER_MS);
  const ageMs = Math.max(
    oldestInFlightMs,
    ...stalls.map(({ kind, ageMs }) => (kind === 'rebuild' || kind === 'erasure' ? 0 : ageMs)),
  );
  ctx.metrics?.record({ OldestFileAge: Math.round(ageMs / 1000) });
  const notices = stalls.map(({ kind, dataset, summary, command, lastError, lastErrorCode }): Notice => {
    return { kind: 'stalled', id: kind, dataset, summary, command, lastError, lastErrorCode };
  });
  await noticeNew(ctx, 'noticed-stalls', notices);
}

/** `notices` are all the troubles of one sort that hold now. Each is told of once, and again only after it has ended. */
async function noticeNew(ctx: Context, pk: string, notices: Notice[]): Promise<void> {
  const current = new Map(notices.map((notice) => [topicOf(notice) + notice.id, notice]));
  for await (const { sk } of queryItems(ctx, { hash: pk })) {
    if (!current.delete(String(sk))) await ctx.items.write(deleteItem({ pk, sk: String(sk) }));
  }
  for (const [sk, notice] of current) await noticeUnder(ctx, { pk, sk }, notice);
}

/** The item under `key` says that the notice has been given. */
async function noticeUnder(ctx: Context, key: LedgerKey, notice: Notice): Promise<void> {
  await transact(ctx, [putItem(key, { noticedAt: ctx.clock.now() }, 'absent'), noticePut(notice)]);
}

async function measureMirrors(ctx: Context, dataset: string): Promise<void> {
  const all = await mirrorStatuses(ctx, dataset);
  const mirrors = all.filter(({ state, head }) => state !== 'retired' && (state !== 'unavailable' || head));
  const MirrorLag = Math.round(Math.max(0, ...mirrors.map(({ lagMs }) => lagMs)) / 1000);
  const MirrorsStopped = mirrors.filter(({ state }) => state === 'stopped').length;
  ctx.metrics?.record({ MirrorLag, MirrorsStopped }, { dataset });
}
