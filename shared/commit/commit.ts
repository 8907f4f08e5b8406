import { mapConcurrent } from '../core/concurrent.js';
import { MAX_CRASHES, type Delivery } from '../core/delivery.js';
import { messageOf } from '../core/errors.js';
import { commitLimitsOf } from '../core/settings.js';
import { closeCorrected } from '../ingest/corrections.js';
import type { Context, Deadline } from '../ledger/context.js';
import { getDeliveries, reportSettled, updateDelivery } from '../ledger/deliveries.js';
import { lastErrorOf } from '../ledger/faults.js';
import { REQUEST_CONCURRENCY } from '../ledger/lake-objects.js';
import { Lease } from '../ledger/lease.js';
import { enqueue, requestMirrors, decodeWakeUp, type WakeUp } from '../ledger/messages.js';
import type { Heartbeat } from '../ledger/time-limit.js';
import { changeTable } from '../table/change-table.js';
import type { TableTransaction } from '../table/transaction.js';
import { unanswered, lookAtBatches } from './batches/look.js';
import { isCrash, crashedMove, isSentBack, type ColumnCheck } from './modes/decide.js';
import { planDeliveries, readInboxFiles, type InboxFile } from './plan-commit.js';

/** `busy`: another committer has the table, and the wake-up should come back soon. A number is the time to come back at. */
type WakeUpOutcome = 'done' | 'busy' | number | Error;

/**
 * Several wake-ups at once mean a burst, and a short wait lets more of it share the commit. A batching window on the
 * queue would do the same, but would also delay every file that arrives alone.
 */
const GATHER_MS = 500;

/** A commit takes no further file after this long, so that slow files show one by one and a timeout wastes little. */
export const PLAN_MS = 60_000;

/** After this many failed commits a table starts again with one file, which tells the one at fault from the others. */
const SUSPECT_FAILURES = 2;

/** A commit that finds more files than this has met a backlog, and more will have come by the time that it ends. */
const BACKLOG_FILES = 12;

/** For the wake-ups of one table. One is done only once its delivery has left the inbox. Gives one outcome per body. */
export async function commitWakeUps(
  ctx: Context,
  bodies: string[],
  deadline: Deadline,
  checkColumns: ColumnCheck,
): Promise<WakeUpOutcome[]> {
  const options = commitOptions(ctx, deadline, checkColumns);
  const wakeUps = bodies.map(decodeWakeUp);
  const [{ dataset }] = wakeUps;
  const ids = wakeUps.filter(({ at }) => at === undefined).map(({ delivery }) => delivery);
  const staged = await commitDeliveries(ctx, dataset, ids, options).catch(asError);
  const parts = wakeUps.filter(({ at }) => at !== undefined);
  const answers = await commitBatches(ctx, dataset, parts, options).catch(asError);
  return wakeUps.map((wakeUp) => {
    if (wakeUp.at !== undefined) return answers instanceof Error ? answers : answers[parts.indexOf(wakeUp)];
    return staged instanceof Error ? staged : staged.has(wakeUp.delivery) ? 'busy' : 'done';
  });
}

/** No commit starts in the second half of the time, so one that runs out of time really was too slow. */
export function commitOptions(ctx: Context, deadline: Deadline, checkColumns: ColumnCheck): CommitOptions {
  return { lastStart: (ctx.clock.now() + deadline.at) / 2, signal: deadline.signal, checkColumns };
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
    if (lease.followsCrash && (await drainInbox(ctx, dataset, lease, [], options))) await requestMirrors(ctx, dataset);
    return lookAtBatches(ctx, dataset, timer, { ...options, heartbeat: heartbeatOf(lease, options) });
  }).catch(asError);
  // One wake-up is enough to bring the next look, after a failure too.
  return answer(again ?? 'done', [timer]);
}

export interface CommitOptions {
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
  const staged = (): Delivery[] => deliveries.filter(({ state }) => state === 'staged');
  const lease = staged().length > 0 && ctx.clock.now() < options.lastStart ? await Lease.take(ctx, dataset) : undefined;
  if (lease) {
    if (ids.length > 1) await ctx.clock.sleep(GATHER_MS);
    // No request for the mirrors is awaited until the lease is free, so that a slow queue cannot hold up a commit.
    const requests: Promise<void>[] = [];
    const askForMirrors = (): void => void requests.push(requestMirrors(ctx, dataset));
    const draining = underLease(ctx, lease, () => drainInbox(ctx, dataset, lease, staged(), options, askForMirrors));
    await draining.finally(() => Promise.all([...requests, requestMirrors(ctx, dataset)]));
    deliveries = [...(await getDeliveries(ctx, ids)).values()];
  }
  // Sent from here, and not by the commit that decided it, so that a crash in between cannot lose the message.
  const stale = deliveries.filter(isSentBack);
  if (stale.length > 0) await enqueue(ctx, stale);
  const loaded = deliveries.filter(({ state }) => state === 'loaded');
  await mapConcurrent(loaded, REQUEST_CONCURRENCY, (delivery) => closeCorrected(ctx, delivery));
  return new Set(staged().map(({ id }) => id));
}

export async function underLease<T>(ctx: Context, lease: Lease, work: () => Promise<T>): Promise<T> {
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

export function heartbeatOf(lease: Lease, { signal }: CommitOptions): Heartbeat {
  return () => {
    signal?.throwIfAborted();
    return lease.keepAlive();
  };
}

/** Says whether it committed anything. A failure is recorded on the awaited deliveries, and on the inbox's first. */
async function drainInbox(
  ctx: Context,
  dataset: string,
  lease: Lease,
  wanted: Delivery[],
  options: CommitOptions,
  betweenCommits?: () => void,
): Promise<boolean> {
  const awaited = new Set(wanted.map(({ id }) => id));
  const isSuspect = wanted.some(({ commitFailures = 0 }) => commitFailures >= SUSPECT_FAILURES);
  const most = commitLimitsOf(ctx.settings).files;
  let limit = isSuspect ? 1 : most;
  // After a crash or a timeout, as many as that commit can have held go one at a time, to tell the one to blame.
  let suspects = lease.followsCrash ? most : 0;
  let files: InboxFile[] = [];
  const plan = async (tx: TableTransaction): Promise<Delivery[]> => {
    files = await readInboxFiles(ctx, dataset, Math.max(suspects > 0 ? 1 : limit, 2 * BACKLOG_FILES));
    const until = Math.min(options.lastStart, ctx.clock.now() + PLAN_MS);
    if (files.length === 0) return [];
    if (suspects > 0) await planSuspect(tx, files[0], lease, options);
    else await planDeliveries(tx, files.slice(0, limit), options.checkColumns, { until });
    return tx.settled();
  };
  const how = { heartbeat: heartbeatOf(lease, options), deferMirrors: true };
  let hasCommitted = false;
  for (let goesOn = true; goesOn && ctx.clock.now() < options.lastStart; hasCommitted = true) {
    if (hasCommitted) betweenCommits?.();
    const startedAt = ctx.clock.now();
    const { result, snapshot } = await changeTable(ctx, dataset, plan, how).catch(async (error: unknown) => {
      await recordFailure(ctx, new Set([...files.slice(0, 1).map(({ row }) => row.delivery), ...awaited]), error);
      throw error;
    });
    if (result.length === 0) break;
    ctx.metrics?.record({ CommitDuration: ctx.clock.now() - startedAt }, { dataset });
    for (const delivery of result) {
      reportSettled(ctx, delivery, snapshot?.['snapshot-id']);
      awaited.delete(delivery.id);
    }
    // Under a backlog, the wake-ups of the rest were turned away as busy, and it is cheaper to go on than to wait.
    goesOn = awaited.size > 0 || files.length > Math.min(result.length, BACKLOG_FILES);
    // What a commit reads and cannot take is read again by the next, and that reading may be what used up its time.
    const hasLeftSome = suspects <= 0 && result.length < Math.min(files.length, limit);
    limit = hasLeftSome ? Math.min(limit, 2 * Math.max(result.length, BACKLOG_FILES)) : Math.min(2 * limit, most);
    suspects--;
  }
  return hasCommitted;
}

/** Commits one file alone, or fails it if too many committers have died on it. */
async function planSuspect(tx: TableTransaction, file: InboxFile, lease: Lease, options: CommitOptions): Promise<void> {
  const crashes = await lease.suspect(file.delivery.id);
  if (crashes < MAX_CRASHES) return planDeliveries(tx, [file], options.checkColumns);
  // With no count of failures left to clear, the move keeps their last error.
  tx.settle(file, crashedMove(file.delivery, crashes), { crashes, commitFailures: undefined });
}

async function recordFailure(ctx: Context, ids: Set<string>, error: unknown): Promise<void> {
  const noted = (current: Delivery | undefined): Delivery | undefined =>
    current?.state === 'staged'
      ? { ...current, ...lastErrorOf(error), commitFailures: (current.commitFailures ?? 0) + 1 }
      : undefined;
  await mapConcurrent([...ids], REQUEST_CONCURRENCY, (id) => updateDelivery(ctx, id, noted)).catch(
    (unrecorded: unknown) => ctx.log.warn('The failure could not be recorded', { error: messageOf(unrecorded) }),
  );
}

function asError(error: unknown): Error {
  return error instanceof Error ? error : new Error(String(error));
}
