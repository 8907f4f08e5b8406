import type { Arrival } from '../core/arrival.js';
import { moved, newDelivery, type Delivery } from '../core/delivery.js';
import { InfraError } from '../core/errors.js';
import type { Context, Deadline } from '../ledger/context.js';
import { listDatasets } from '../ledger/datasets.js';
import { updateDelivery } from '../ledger/deliveries.js';
import { inboxPut, waitingPut } from '../ledger/inbox.js';
import { wakeBatches, enqueue, sendWakeUp } from '../ledger/messages.js';
import { assertWithinGrace } from '../ledger/time-limit.js';
import { beginAttempt, endAttempt, recordFailure } from './attempt.js';
import { closeCorrected } from './corrections.js';
import { examine } from './examine.js';
import { assertNotOvertaken } from './personal-data.js';
import { routeArrival } from './route.js';

export interface IngestOptions {
  deadline: Deadline;
  /** If this attempt fails, the message goes to the dead-letter queue. */
  lastReceive: boolean;
  onProgress?: (bytesRead: number, rowsRead: number) => void;
}

/**
 * Takes one object version to a verdict: quarantined, staged for its table's next commit, or waiting for its batch. It
 * is safe to repeat at any moment. When it throws there is no verdict, and the message must come again.
 */
export async function ingest(ctx: Context, arrival: Arrival, options: IngestOptions): Promise<void> {
  const delivery = await stage(ctx, arrival, options);
  const { id, key, dataset, state, reason } = delivery;
  ctx.log.info('Examined', { delivery: id, dataset, key, state, reason: reason?.code });
  if (state === 'failed') throw new InfraError('delivery_failed', `${key}: ${reason?.message}`);
  if (state === 'staged' && dataset !== undefined) await sendWakeUp(ctx, { dataset, delivery: id });
  // Not after a retry, whose operator is waiting to read the new report.
  if (state === 'quarantined' && delivery.generation === 0) await closeCorrected(ctx, delivery);
  if (state === 'waiting' && dataset !== undefined) await wakeBatches(ctx, dataset, id);
}

/** The same, without waking a committer. Gives the delivery as it then stands. */
export async function stage(ctx: Context, arrival: Arrival, options: IngestOptions): Promise<Delivery> {
  const { deadline, lastReceive, onProgress } = options;
  const startedAt = ctx.clock.now();
  const { route, shares, unseenShares } = await routeArrival(ctx, await listDatasets(ctx), arrival);
  // Once the first delivery is in the ledger an operator can discard it, and nothing would then make the others.
  if (unseenShares) await share(ctx, shares);
  const begun = await beginAttempt(ctx, arrival, route, deadline);
  if (begun.state !== 'validating') return begun;
  try {
    if (!unseenShares) await share(ctx, shares);
    const { found, move, inbox, waiting } = await examine(ctx, begun, route, { signal: deadline.signal, onProgress });
    if (route.dataset && found && (found.report ?? waiting)) await assertNotOvertaken(ctx, route.dataset, begun, found);
    assertWithinGrace(ctx, startedAt);
    const work = { BytesRead: begun.size, ValidateDuration: ctx.clock.now() - startedAt };
    ctx.metrics?.record(work, { dataset: begun.dataset, delivery: begun.id });
    const settle = (current: Delivery): Delivery => moved({ ...current, ...found }, move, ctx.clock.now());
    return await endAttempt(ctx, begun, settle, inbox ? [inboxPut(inbox)] : waiting && [waitingPut(waiting)]);
  } catch (error) {
    await recordFailure(ctx, begun, { error, lastReceive, timedOut: deadline.signal?.aborted === true });
    throw error;
  }
}

/** Each is in the ledger before the first delivery has its verdict, so the sweep finds one whose message is lost. */
async function share(ctx: Context, arrivals: Arrival[]): Promise<void> {
  for (const arrival of arrivals) {
    const fresh = { ...newDelivery(arrival, ctx.clock.now()), dataset: arrival.sharedWith };
    const { state } = await updateDelivery(ctx, fresh.id, (current) => (current ? undefined : fresh));
    if (state === 'validating') await enqueue(ctx, [arrival]);
  }
}
