// A validator's part in a rebuild: it reads one object version into the shadow, as it would into the table.
import type { Arrival } from '../core/arrival.js';
import { deliveryIdOf, moved, newDelivery, type Delivery } from '../core/delivery.js';
import { decodeEvent } from '../core/events.js';
import type { Context, Deadline } from '../ledger/context.js';
import { updateDelivery } from '../ledger/deliveries.js';
import { wakeRebuild, type RebuildEvent, type Seed } from '../ledger/rebuild/messages.js';
import { readOpenRebuild } from '../ledger/rebuild/records.js';
import { shadowOf } from '../ledger/rebuild/shadow.js';
import { stage } from './ingest.js';

/** It is safe to repeat at any moment. When it throws there is no verdict. */
export async function ingestAgain(
  ctx: Context,
  { rebuild, event, seed }: RebuildEvent,
  deadline: Deadline,
): Promise<void> {
  const hasEnded = async (): Promise<boolean> => (await readOpenRebuild(ctx, rebuild.dataset))?.id !== rebuild.id;
  if (await hasEnded()) return;
  const shadow = shadowOf(ctx, rebuild);
  const [arrival] = decodeEvent(event);
  if (seed) await seedDelivery(shadow, arrival, seed);
  // Its retries never run out, since the files after it wait for it. The sweep sends it again, and `status` shows why.
  const delivery = await stage(shadow, arrival, { deadline, lastReceive: false }).catch(async (error: unknown) => {
    // The shadow of a rebuild that has ended is deleted, even under an attempt.
    if (!(await hasEnded())) throw error;
  });
  if (!delivery) return;
  const { id, key, state, reason } = delivery;
  ctx.log.info('Examined for a rebuild', { delivery: id, dataset: rebuild.dataset, key, state, reason: reason?.code });
  await wakeRebuild(ctx, rebuild);
}

/** Starts the shadow's delivery afresh, unless it has reached the seed's generation. */
export function seedDelivery(shadow: Context, arrival: Arrival, seed: Seed): Promise<Delivery> {
  return updateDelivery(shadow, deliveryIdOf(arrival), (current) => {
    if (current && current.generation >= seed.generation) return undefined;
    const now = shadow.clock.now();
    const fresh = { ...newDelivery(arrival, now), ...seed, revision: current?.revision ?? 0 };
    return seed.state ? moved(fresh, { state: seed.state, reason: seed.reason }, now) : fresh;
  });
}
