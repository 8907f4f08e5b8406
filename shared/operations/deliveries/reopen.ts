// The operator's two moves on a delivery that the pipeline has stopped with: send it through again, or close it.
import { moved, type Delivery, type DeliveryState, type Operator } from '../../core/delivery.js';
import type { Context } from '../../ledger/context.js';
import { updateDelivery } from '../../ledger/deliveries.js';

/** Starts a new generation if the delivery is in one of the states `from`. The caller then sends its event. */
export function reopen(
  ctx: Context,
  id: string,
  from: readonly DeliveryState[],
  operator: Operator,
  change: { code: 'retried' | 'released' | 'replayed'; message: string },
): Promise<Delivery> {
  return updateDelivery(ctx, id, (current) => {
    if (!current || !from.includes(current.state)) return undefined;
    // A replay only repeats the attempt that failed, while a retry is a new decision, to check the file in full.
    const released = change.code === 'released' || (change.code === 'replayed' && current.released) || undefined;
    const fresh = { ...current, generation: current.generation + 1, crashes: 0, lastError: undefined, released };
    return moved(fresh, { state: 'validating', reason: change, ...operator }, ctx.clock.now());
  });
}

export function close(ctx: Context, id: string, from: readonly DeliveryState[], operator: Operator): Promise<Delivery> {
  const reason = { code: 'discarded', message: `Discarded by ${operator.actor}.` };
  return updateDelivery(ctx, id, (current) => {
    if (!current || !from.includes(current.state)) return undefined;
    return moved(
      { ...current, generation: current.generation + 1 },
      { state: 'discarded', reason, ...operator },
      ctx.clock.now(),
    );
  });
}
