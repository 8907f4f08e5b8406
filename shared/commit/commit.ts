import { MAX_CRASHES, moved, type Delivery } from '../core/delivery.js';
import { messageOf } from '../core/errors.js';
import type { Context, Deadline } from '../ledger/context.js';
import { getDeliveries, reportSettled } from '../ledger/deliveries.js';
import { readInbox } from '../ledger/inbox.js';
import { Lease } from '../ledger/lease.js';
import { enqueue, requestMirrors, decodeWakeUp, type WakeUp } from '../ledger/messages.js';
import type { Heartbeat } from '../ledger/time-limit.js';
import { changeTable } from '../table/change-table.js';
import type { TableTransaction } from '../table/transaction.js';
import { unanswered, lookAtBatches } from './batches/look.js';
import { CONTRACT_CHANGED, isCrash, crashedMove, type ColumnCheck } from './modes/decide.js';
import { planDeliveries, MAX_COMMIT_DELIVERIES, settleUnseen } from './plan-commit.js';

/** `busy`: another committer has the table, and the wake-up should come back soon. A number is the time to come back at. */
type WakeUpOutcome = 'done' | 'busy' | number | Error;

/**
 * Several wake-ups at once mean a burst, and a short wait lets more of it share the commit. A batching window on the
 * queue would do the same, but would also delay every file that arrives alone.
 */
const GATHER_MS = 500;

/** A wake-up is done only once its delivery has left the inbox. Gives one outcome per body. */
export async function commitWakeUps(
  ctx: Context,
  bodies: string[],
  deadline: Deadline,
  checkColumns: ColumnCheck,
): Promise<WakeUpOutcome[]> {
  // No commit starts in the second half of the time, so one that runs out of time really was too slow.
  const lastStart = (ctx.clock.now() + deadline.at) / 2;
  const outcomes = new Array<WakeUpOutcome>(bodies.length);
  const byDataset = new Map<string, (WakeUp & { index: number })[]>();
  bodies.forEach((body, index) => {
    try {
      const wakeUp = decodeWakeUp(body);
      byDataset.set(wakeUp.dataset, [...(byDataset.get(wakeUp.dataset) ?? []), { ...wakeUp, index }]);
    } catch (error) {
      outcomes[index] = asError(error);
    }
  });
  const options = { lastStart, signal: deadline.signal, checkColumns };
  for (const [dataset, wakeUps] of byDataset) {
    const files = wakeUps.filter(({ at }) => at === undefined);
    const ids = files.map(({ delivery }) => delivery);
    const staged = await commitDeliveries(ctx, dataset, ids, options).catch(asError);
    for (const { index, delivery } of files) {
      outcomes[index] = staged instanceof Error ? staged : staged.has(delivery) ? 'busy' : 'done';
    }
    const parts = wakeUps.filter(({ at }) => at !== undefined);
    const answers = await commitBatches(ctx, dataset, parts, options).catch((error: unknown) =>
      parts.map(() => asError(error)),
    );
    parts.forEach(({ index }, at) => (outcomes[index] = answers[at]));
  }
  return outcomes;
}

async function commitBatches(
  ctx: Context,
  dataset: string,
  wakeUps: WakeUp[],
  options: CommitOptions,
): Promise<WakeUpOutcome[]> {
  const { open, notBefore } = await unanswered(ctx, dataset, wakeUps);
  const answer = (outcome: WakeUpOutcome, to = open): WakeUpOutcome[] =>
    wakeUps.map((wakeUp) => (to.includes(wakeUp) ? outcome : 'done'));
  if (open.length === 0 || ctx.clock.now() < notBefore) return answer(notBefore);
  const lease = ctx.clock.now() < options.lastStart ? await Lease.take(ctx, dataset) : undefined;
  if (!lease) return answer('busy');
  const [timer] = open;
  const again = await underLease(ctx, lease, async () => {
    // The file that the last committer died on goes first, or giving back the lease would wipe out that record.
    if (lease.followsCrash && (await drainInbox(ctx, dataset, lease, new Set(), options)))
      await requestMirrors(ctx, dataset);
    return lookAtBatches(ctx, dataset, timer.delivery, { ...options, heartbeat: heartbeatOf(lease, options) });
  });
  return answer(again ?? 'done', [timer]);
}

interface CommitOptions {
  checkColumns: ColumnCheck;
  /** No commit starts after this time. */
  lastStart: number;
  signal?: AbortSignal;
}

/** Commits a table's inbox until these deliveries have left it. Gives those that are still staged. */
export async function commitDeliveries(
  ctx: Context,
  dataset: string,
  ids: string[],
  options: CommitOptions,
): Promise<Set<string>> {
  let deliveries = [...(await getDeliveries(ctx, ids)).values()];
  const staged = (): Set<string> => new Set(deliveries.filter(({ state }) => state === 'staged').map(({ id }) => id));
  const lease = staged().size > 0 && ctx.clock.now() < options.lastStart ? await Lease.take(ctx, dataset) : undefined;
  if (lease) {
    if (ids.length > 1) await ctx.clock.sleep(GATHER_MS);
    const draining = underLease(ctx, lease, () => drainInbox(ctx, dataset, lease, staged(), options));
    // Once the lease is free, so that a slow queue cannot hold up the next commit.
    await draining.finally(() => requestMirrors(ctx, dataset));
    deliveries = [...(await getDeliveries(ctx, ids)).values()];
  }
  // Sent from here, and not by the commit that decided it, so that a crash in between cannot lose the message.
  const stale = deliveries.filter(({ reason }) => reason?.code === CONTRACT_CHANGED);
  if (stale.length > 0) await enqueue(ctx, stale);
  return staged();
}

async function underLease<T>(ctx: Context, lease: Lease, work: () => Promise<T>): Promise<T> {
  let crashed = false;
  try {
    return await work();
  } catch (error) {
    crashed = isCrash(error);
    throw error;
  } finally {
    await (crashed ? lease.abandon() : lease.release()).catch((error: unknown) => {
      ctx.log.warn('The lease was not given back, and will run out', { error: messageOf(error) });
    });
  }
}

function heartbeatOf(lease: Lease, { signal }: CommitOptions): Heartbeat {
  return () => {
    signal?.throwIfAborted();
    return lease.keepAlive();
  };
}

/** Says whether it committed anything. */
async function drainInbox(
  ctx: Context,
  dataset: string,
  lease: Lease,
  awaited: Set<string>,
  options: CommitOptions,
): Promise<boolean> {
  const plan = (tx: TableTransaction): Promise<Delivery[]> => planCommit(tx, lease, options.checkColumns);
  const how = { heartbeat: heartbeatOf(lease, options), deferMirrors: true };
  let hasCommitted = false;
  for (let goesOn = true; goesOn && ctx.clock.now() < options.lastStart; hasCommitted = true) {
    const startedAt = ctx.clock.now();
    const { result, snapshot } = await changeTable(ctx, dataset, plan, how);
    if (result.length === 0) break;
    ctx.metrics?.record({ CommitDuration: ctx.clock.now() - startedAt }, { dataset });
    for (const delivery of result) {
      reportSettled(ctx, delivery, snapshot?.['snapshot-id']);
      awaited.delete(delivery.id);
    }
    // Under a backlog, the wake-ups of the rest were turned away as busy, and it is cheaper to go on than to wait.
    goesOn = awaited.size > 0 || result.length > MAX_COMMIT_DELIVERIES / 2;
  }
  return hasCommitted;
}

/** After a crash, deliveries go one at a time, so that the one to blame can be told from the others. */
async function planCommit(tx: TableTransaction, lease: Lease, checkColumns: ColumnCheck): Promise<Delivery[]> {
  const { ctx, table } = tx;
  const rows = await readInbox(ctx, table.name, lease.followsCrash ? 1 : MAX_COMMIT_DELIVERIES);
  if (rows.length === 0) return [];
  const crashes = lease.followsCrash ? await lease.suspect(rows[0].delivery) : 0;
  if (crashes < MAX_CRASHES) await planDeliveries(tx, rows, checkColumns);
  else
    await settleUnseen(tx, rows[0], (delivery) => ({
      ...moved(delivery, crashedMove(delivery, crashes), ctx.clock.now()),
      crashes,
    }));
  return tx.settled();
}

function asError(error: unknown): Error {
  return error instanceof Error ? error : new Error(String(error));
}
