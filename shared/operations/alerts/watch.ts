// What goes wrong by time passing, so that no write can give notice of it: late feeds and lagging mirrors.
import { mapConcurrent } from '../../core/concurrent.js';
import { DAY_MS } from '../../core/durations.js';
import type { Context, Deadline } from '../../ledger/context.js';
import { listDatasets } from '../../ledger/datasets.js';
import { getBody, putItem, transact } from '../../ledger/items.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { noticePut } from '../../ledger/notices.js';
import { mirrorStatuses } from '../../mirrors/status.js';
import { fillableDays, isOverdue, readDays, readFeed, type DayStatus, type Feed } from '../status/days.js';

/** A deadline that passed while the function was down still gets its alert, if it is no older than this. */
const LOOKBACK_MS = 3 * DAY_MS;

/** Just under the schedule's minute. A local stack sends alerts far more often than it needs to look for these. */
const PAUSE_MS = 45_000;

const WATCHED_KEY = { pk: 'alert-watch', sk: 'last' };

export async function watchDatasets(ctx: Context, deadline: Deadline): Promise<void> {
  const now = ctx.clock.now();
  const last = await getBody<{ at: number }>(ctx, WATCHED_KEY);
  if (last && Math.abs(now - last.at) < PAUSE_MS) return;
  await ctx.items.write(putItem(WATCHED_KEY, { at: now }));
  const failures: unknown[] = [];
  await mapConcurrent(await listDatasets(ctx), REQUEST_CONCURRENCY, async (dataset) => {
    try {
      deadline.signal?.throwIfAborted();
      const feed = await readFeed(ctx, dataset);
      await watchDeadlines(ctx, feed);
      if (feed.contract.publish.length > 0) await measureMirrors(ctx, dataset.name);
    } catch (error) {
      failures.push(error);
    }
  });
  if (failures.length > 0) throw failures[0];
}

async function watchDeadlines(ctx: Context, feed: Feed): Promise<void> {
  const { contract, calendar } = feed;
  if (!contract.expect) return;
  const now = ctx.clock.now();
  const due = calendar.datesDueBetween(now - LOOKBACK_MS, now);
  // Today too, since a file that has come ahead of its deadline closes an earlier gap.
  const days = await readDays(ctx, feed, calendar.isDated ? due : [...new Set([...due, calendar.dateAt(now)])]);
  for (const day of days) if (isOverdue(day, now)) await noticeOnce(ctx, contract.dataset, day);
  const isLate = fillableDays(days, calendar.isDated).some((day) => isOverdue(day, now));
  ctx.metrics?.record({ LateFeeds: Number(isLate) }, { dataset: contract.dataset });
}

async function noticeOnce(ctx: Context, dataset: string, { date, deadline = 0, held }: DayStatus): Promise<void> {
  const key = { pk: `late#${dataset}`, sk: date };
  if (await getBody(ctx, key)) return;
  const notice = noticePut({ kind: 'late', id: date, dataset, date, deadline, held });
  await transact(ctx, [putItem(key, { noticedAt: ctx.clock.now() }, 'absent'), notice]);
}

async function measureMirrors(ctx: Context, dataset: string): Promise<void> {
  const all = await mirrorStatuses(ctx, dataset);
  const mirrors = all.filter(({ state }) => state !== 'retired' && state !== 'unavailable');
  const MirrorLag = Math.round(Math.max(0, ...mirrors.map(({ lagMs }) => lagMs)) / 1000);
  const MirrorsStopped = mirrors.filter(({ state }) => state === 'stopped').length;
  ctx.metrics?.record({ MirrorLag, MirrorsStopped }, { dataset });
}
