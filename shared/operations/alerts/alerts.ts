// Turns notices into alerts: one each while they are few, and a digest in a flood.
import type { Contract } from '../../contract/model.js';
import { messageOf } from '../../core/errors.js';
import { MAX_TRANSACTION_ITEMS } from '../../core/ports/items.js';
import { queueAlert, sendQueued } from '../../ledger/alert-queues.js';
import type { Context, Deadline } from '../../ledger/context.js';
import { listDatasets } from '../../ledger/datasets.js';
import { getBody, putItem, queryBodies, transact, type LedgerKey } from '../../ledger/items.js';
import { noticeDelete, NOTICES, topicOf, type Notice } from '../../ledger/notices.js';
import { readContractVersion } from '../../table/contract-versions.js';
import { composeAlert } from './compose.js';
import { watchDatasets } from './watch.js';

/** In one period, a dataset gets this many alerts of a kind one by one, then one digest. The rest wait for the next. */
const SINGLE_ALERTS = 5;
export const PERIOD_MS = 5 * 60_000;

const MAX_DIGEST = 5000;

interface Period {
  endsAt: number;
  singles: number;
  hadDigest: boolean;
}

/** One topic's fault does not hold up another's. */
export async function gatherNotices(ctx: Context, deadline: Deadline): Promise<void> {
  const failures: unknown[] = [];
  for (let from = 'a'; !deadline.signal?.aborted;) {
    const [first] = await queryBodies<Notice>(ctx, { hash: NOTICES, range: { from, to: '~' }, limit: 1 });
    if (!first) break;
    await gatherTopic(ctx, first).catch((error: unknown) => failures.push(error));
    from = `${topicOf(first)}~`;
  }
  if (failures.length > 0) throw failures[0];
}

async function gatherTopic(ctx: Context, first: Notice): Promise<void> {
  const topic = topicOf(first);
  const period = await currentPeriod(ctx, topic);
  if (period.hadDigest) return;
  const notices = await queryBodies<Notice>(ctx, { hash: NOTICES, range: { prefix: topic }, limit: MAX_DIGEST });
  if (notices.length === 0) return;
  const contract = await contractOf(ctx, first.dataset);
  const isFlood = period.singles + notices.length > SINGLE_ALERTS;
  for (const told of isFlood ? [notices] : notices.map((notice) => [notice])) {
    // Queued before its notices go, so a crash in between repeats an alert and loses none.
    await queueAlert(ctx, await composeAlert(ctx, told, contract));
    for (let at = 0; at < told.length; at += MAX_TRANSACTION_ITEMS) {
      await transact(ctx, told.slice(at, at + MAX_TRANSACTION_ITEMS).map(noticeDelete));
    }
  }
  const next: Period = { ...period, singles: period.singles + notices.length, hadDigest: isFlood };
  await ctx.items.write(putItem(periodKey(topic), next));
}

function periodKey(topic: string): LedgerKey {
  return { pk: 'alert-periods', sk: topic };
}

async function currentPeriod(ctx: Context, topic: string): Promise<Period> {
  const stored = await getBody<Period>(ctx, periodKey(topic));
  const now = ctx.clock.now();
  return stored && stored.endsAt > now ? stored : { endsAt: now + PERIOD_MS, singles: 0, hadDigest: false };
}

async function contractOf(ctx: Context, name: string | undefined): Promise<Contract | undefined> {
  const dataset = (await listDatasets(ctx)).find((each) => each.name === name);
  return dataset && (await readContractVersion(ctx, dataset.contract)).contract;
}

/** The alert function, which runs every minute. What one run leaves undone is still in the ledger for the next. */
export async function sendAlerts(ctx: Context, deadline: Deadline): Promise<void> {
  const failures: unknown[] = [];
  for (const [step, run] of Object.entries({ watch: watchDatasets, gather: gatherNotices, send: sendQueued })) {
    await run(ctx, deadline).catch((error: unknown) => {
      ctx.log.error('Part of the alert run failed', { step, error: messageOf(error) });
      failures.push(error);
    });
  }
  if (failures.length > 0) throw failures[0];
}
