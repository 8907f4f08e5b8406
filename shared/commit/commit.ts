import { MAX_CRASHES, moved, type Delivery } from '../core/delivery.js';
import { InfraError, messageOf } from '../core/errors.js';
import { INVALID_WRITE } from '../core/ports/items.js';
import type { Context, Deadline } from '../ledger/context.js';
import { getDeliveries, measureOutcome } from '../ledger/deliveries.js';
import { readInbox } from '../ledger/inbox.js';
import { Lease } from '../ledger/lease.js';
import { enqueue, requestMirrors, decodeWakeUp, type WakeUp } from '../ledger/messages.js';
import { changeTable } from '../table/change-table.js';
import type { TableTransaction } from '../table/transaction.js';
import {
  CONTRACT_CHANGED,
  planDeliveries,
  MAX_COMMIT_DELIVERIES,
  settleUnseen,
  type ColumnCheck,
} from './plan-commit.js';

/** `busy`: the delivery is still in the inbox, and the wake-up should come back soon. */
type WakeUpOutcome = 'done' | 'busy' | Error;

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
  for (const [dataset, wakeUps] of byDataset) {
    const ids = wakeUps.map(({ delivery }) => delivery);
    const waiting = await commitDeliveries(ctx, dataset, ids, {
      lastStart,
      signal: deadline.signal,
      checkColumns,
    }).catch(asError);
    for (const { index, delivery } of wakeUps) {
      outcomes[index] = waiting instanceof Error ? waiting : waiting.has(delivery) ? 'busy' : 'done';
    }
  }
  return outcomes;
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

/** An AWS error does not count against a delivery. Any other error, or a write that DynamoDB finds invalid, counts as a crash. */
async function underLease(ctx: Context, lease: Lease, work: () => Promise<void>): Promise<void> {
  let crashed = false;
  try {
    await work();
  } catch (error) {
    crashed = !(error instanceof InfraError) || error.code === INVALID_WRITE;
    throw error;
  } finally {
    await (crashed ? lease.abandon() : lease.release()).catch((error: unknown) => {
      ctx.log.warn('The lease was not given back, and will run out', { error: messageOf(error) });
    });
  }
}

async function drainInbox(
  ctx: Context,
  dataset: string,
  lease: Lease,
  awaited: Set<string>,
  options: CommitOptions,
): Promise<void> {
  const heartbeat = (): Promise<void> => {
    options.signal?.throwIfAborted();
    return lease.keepAlive();
  };
  for (let full = false; (awaited.size > 0 || full) && ctx.clock.now() < options.lastStart;) {
    const startedAt = ctx.clock.now();
    const { result, snapshot } = await changeTable(ctx, dataset, (tx) => planCommit(tx, lease, options.checkColumns), {
      heartbeat,
      deferMirrors: true,
    });
    if (result.length === 0) return;
    ctx.metrics?.record({ CommitDuration: ctx.clock.now() - startedAt }, { dataset });
    for (const delivery of result) {
      const { id, key, state, reason } = delivery;
      measureOutcome(ctx, delivery);
      awaited.delete(id);
      ctx.log.info('Settled', {
        delivery: id,
        dataset,
        key,
        state,
        reason: reason?.code,
        snapshot: snapshot?.['snapshot-id'],
      });
    }
    // Under a backlog, the wake-ups of the rest were turned away as busy, and it is cheaper to go on than to wait.
    full = result.length > MAX_COMMIT_DELIVERIES / 2;
  }
}

/** After a crash, deliveries go one at a time, so that the one to blame can be told from the others. */
async function planCommit(tx: TableTransaction, lease: Lease, checkColumns: ColumnCheck): Promise<Delivery[]> {
  const { ctx, table } = tx;
  const rows = await readInbox(ctx, table.name, lease.followsCrash ? 1 : MAX_COMMIT_DELIVERIES);
  if (rows.length === 0) return [];
  const crashes = lease.followsCrash ? await lease.suspect(rows[0].delivery) : 0;
  if (crashes < MAX_CRASHES) await planDeliveries(tx, rows, checkColumns);
  else await settleUnseen(tx, rows[0], (delivery) => crashedCommitter(delivery, crashes, ctx.clock.now()));
  return tx.settled();
}

function crashedCommitter(delivery: Delivery, crashes: number, now: number): Delivery {
  const message =
    `Committing it crashed or timed out ${crashes} times; the commit function's log says why. ` +
    `To run it outside Lambda: lakegate load ${delivery.id}`;
  return { ...moved(delivery, { state: 'failed', reason: { code: 'crashed', message } }, now), crashes };
}

function asError(error: unknown): Error {
  return error instanceof Error ? error : new Error(String(error));
}
