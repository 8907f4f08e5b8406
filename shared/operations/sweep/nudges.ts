// Work that the pipeline began and that no message will bring it back to. Every nudge here is safe to repeat.
import { readLastLook } from '../../commit/batches/look.js';
import type { Delivery } from '../../core/delivery.js';
import { DAY_MS } from '../../core/durations.js';
import { messageCount } from '../../core/ports/queues.js';
import type { Context } from '../../ledger/context.js';
import { listDatasets } from '../../ledger/datasets.js';
import { getDeliveries, updateDelivery } from '../../ledger/deliveries.js';
import { listDeliveries } from '../../ledger/delivery-lists.js';
import { faultAfter, type Fault } from '../../ledger/faults.js';
import { readInbox, readWaiting } from '../../ledger/inbox.js';
import { putItem, getBody, type LedgerKey } from '../../ledger/items.js';
import { forgetLease } from '../../ledger/lease.js';
import { enqueue, sendWakeUp, type WakeUp } from '../../ledger/messages.js';
import { wakeRebuild } from '../../ledger/rebuild/messages.js';
import { listClosedRebuilds, listOpenRebuilds } from '../../ledger/rebuild/records.js';
import { shadowOf } from '../../ledger/rebuild/shadow.js';
import { readUnfinished, type Unfinished } from '../../ledger/undo-log.js';
import { loadSettledTable } from '../../table/change-table.js';

export interface NudgeOptions {
  /** Anything more recent may still have a message on its way. */
  patienceMs: number;
  dryRun?: boolean;
}

/** How long the scheduled sweep waits for a message before it takes it to be lost. */
export const PATIENCE_MS = 15 * 60_000;

/** A committer that is woken for these goes on through the rest. */
const INBOX_ROWS = 100;

export function hasStalled({ attempt, timeline }: Delivery, now: number, patienceMs: number): boolean {
  if (attempt) return attempt.until < now;
  return (timeline.at(-1)?.at ?? 0) + patienceMs <= now;
}

export async function resendStalled(ctx: Context, { patienceMs, dryRun }: NudgeOptions): Promise<Delivery[]> {
  const validating = await listDeliveries(ctx, { states: ['validating'] });
  const stalled = validating.filter((delivery) => hasStalled(delivery, ctx.clock.now(), patienceMs));
  if (!dryRun && stalled.length > 0) await enqueue(ctx, stalled);
  return stalled;
}

export async function wakeInbox(
  ctx: Context,
  dataset: string,
  { patienceMs, dryRun }: NudgeOptions,
): Promise<Delivery[]> {
  const ids = (await readInbox(ctx, dataset, INBOX_ROWS)).map((row) => row.delivery);
  const waiting = [...(await getDeliveries(ctx, ids)).values()].filter((delivery) =>
    hasStalled(delivery, ctx.clock.now(), patienceMs),
  );
  if (dryRun || waiting.length === 0) return waiting;
  // A wake-up stays in the queue until its delivery has left the inbox, and its committer goes on through the rest.
  const wakeUp = { dataset, delivery: waiting[waiting.length - 1].id };
  await wakeOnce(ctx, wakeUp, ({ delivery }) => ids.includes(delivery));
  return waiting;
}

/** A deletion has no event, and a long quiet time has no timer, so a table with waiting parts gets a look each time. */
export async function wakeWaiting(ctx: Context, dataset: string, { dryRun }: NudgeOptions): Promise<void> {
  const [row] = await readWaiting(ctx, dataset, 1);
  if (!row || dryRun) return;
  const look = await readLastLook(ctx, dataset);
  await wakeOnce(
    ctx,
    { dataset, delivery: row.delivery, at: ctx.clock.now() },
    ({ sentAt }) => (look?.at ?? 0) < sentAt,
  );
}

/** The last wake-up that the sweep sent a table, and how long it is trusted not to have been lost. */
interface SentWakeUp {
  delivery: string;
  sentAt: number;
  trustedMs: number;
}

/** While the last one is unanswered another would only join it in the queue, so the wait for the next one doubles. */
async function wakeOnce(ctx: Context, wakeUp: WakeUp, isUnanswered: (sent: SentWakeUp) => boolean): Promise<void> {
  const key = { pk: `table#${wakeUp.dataset}`, sk: wakeUp.at === undefined ? 'inbox-wake-up' : 'batch-wake-up' };
  const last = await getBody<SentWakeUp>(ctx, key);
  const now = ctx.clock.now();
  const isQueued = last && isUnanswered(last) && messageCount(await ctx.queues.depth(ctx.settings.queues.wakeUp)) > 0;
  if (isQueued && now < last.sentAt + last.trustedMs) return;
  await sendWakeUp(ctx, wakeUp);
  const trustedMs = isQueued ? Math.min(2 * last.trustedMs, DAY_MS) : PATIENCE_MS;
  await ctx.items.write(putItem(key, { delivery: wakeUp.delivery, sentAt: now, trustedMs } satisfies SentWakeUp));
}

/** A rebuild may have lost a message, and one that has ended leaves a shadow to be deleted. */
export async function wakeRebuilds(ctx: Context): Promise<void> {
  for (const rebuild of [...(await listOpenRebuilds(ctx)), ...(await listClosedRebuilds(ctx))]) {
    await wakeRebuild(ctx, rebuild, { resend: true });
  }
}

/** Finishes the ledger changes of a large commit or rollback whose process died. Says whether there were any. */
export async function unpauseTable(ctx: Context, dataset: string, { dryRun }: NudgeOptions): Promise<boolean> {
  const unfinished = await readUnfinished(ctx, dataset);
  if (!unfinished || dryRun) return unfinished !== undefined;
  try {
    await loadSettledTable(ctx, dataset);
    return true;
  } catch (error) {
    const fault = faultAfter(await readUnpauseFault(ctx, dataset, unfinished), error, ctx.clock.now());
    await ctx.items.write(putItem(unpauseFaultKey(dataset), { ...fault, location: unfinished.location }));
    throw error;
  }
}

function unpauseFaultKey(dataset: string): LedgerKey {
  return { pk: `table#${dataset}`, sk: 'unpause-fault' };
}

/** Why the sweep could not finish this change. */
export async function readUnpauseFault(
  ctx: Context,
  dataset: string,
  { location }: Unfinished,
): Promise<Fault | undefined> {
  const fault = await getBody<Fault & Pick<Unfinished, 'location'>>(ctx, unpauseFaultKey(dataset));
  return fault?.location === location ? fault : undefined;
}

/**
 * For a host that knows that all its functions were stopped together. Left in the ledger, their leases would be waited
 * out, and their attempts would count as crashes of files that did nothing wrong. Safety rests on neither, so this
 * is harmless even if a worker has survived.
 */
export async function forgetInterruptedWork(ctx: Context): Promise<void> {
  for (const { name } of await listDatasets(ctx)) await forgetLease(ctx, name);
  for (const rebuild of await listOpenRebuilds(ctx)) {
    await forgetLease(shadowOf(ctx, rebuild), rebuild.dataset);
    await wakeRebuild(ctx, rebuild, { resend: true });
  }
  for (const { id, key, attempt, attempts } of await listDeliveries(ctx, { states: ['validating'] })) {
    if (!attempt) continue;
    await updateDelivery(ctx, id, (current) =>
      current?.attempt?.id === attempt.id ? { ...current, attempt: undefined } : undefined,
    );
    ctx.log.warn('The last run ended while this file was being checked', { delivery: id, key, attempts });
  }
}
