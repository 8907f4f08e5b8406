// One action on many files that an operator has looked at. Others work on the same files, so each one that has changed
// since is skipped and named, and does not stop the rest.
import { changeSince, obstacleTo, type DeliveryAction, type Seen, type Skipped } from '../../core/delivery-actions.js';
import type { Delivery, Operator } from '../../core/delivery.js';
import { UsageError } from '../../core/errors.js';
import type { Context } from '../../ledger/context.js';
import { getDeliveries } from '../../ledger/deliveries.js';
import { enqueue } from '../../ledger/messages.js';
import { discardDeadLetters, replayDeadLetters } from './dead-letters.js';
import { holdDelivery } from './hold.js';
import { resolveQuarantined } from './quarantine.js';

/** Each id that was given is in one of the two. */
export interface BulkResult {
  done: string[];
  skipped: Skipped[];
}

/** In the order given, with failed deliveries last. A service's fault is thrown, and what was done by then stays done. */
export async function actOnDeliveries(
  ctx: Context,
  action: DeliveryAction,
  seen: readonly Seen[],
  operator: Operator,
): Promise<BulkResult> {
  const stamps = new Map(seen.map(({ id, stamp }) => [id, stamp]));
  const found = await getDeliveries(ctx, stamps.keys());
  const result: BulkResult = { done: [], skipped: [] };
  const failed: string[] = [];
  const record = (id: string, why?: string): unknown => (why ? result.skipped.push({ id, why }) : result.done.push(id));
  for (const [id, stamp] of stamps) {
    const delivery = found.get(id);
    const why = delivery ? (changeSince(delivery, stamp) ?? obstacleTo(action, delivery)) : 'No delivery has this id.';
    if (why) record(id, why);
    else if (action === 'replay' || delivery?.state === 'failed') failed.push(id);
    else record(id, await actOnOne(ctx, action, { id, stamp }, operator));
  }
  // An earlier try at this action may have been cut off between moving a delivery and sending its event.
  await enqueue(ctx, [...found.values()].filter(isReopenedAndUnread));
  if (failed.length === 0) return result;
  // Their messages must leave the dead-letter queue too, and that is read once for them all.
  const letters = await actOnDeadLetters(ctx, action === 'replay' ? action : 'discard', failed, operator);
  return { done: [...result.done, ...letters.done], skipped: [...result.skipped, ...letters.skipped] };
}

/** `ids` are whole ids, of messages or of their deliveries. */
export async function actOnDeadLetters(
  ctx: Context,
  action: 'replay' | 'discard',
  ids: readonly string[],
  operator: Operator,
): Promise<BulkResult> {
  const skipped = new Map<string, Skipped>();
  const onSkip = (skip: Skipped): void => void skipped.set(skip.id, skip);
  await (action === 'replay' ? replayDeadLetters : discardDeadLetters)(ctx, { seen: ids }, { ...operator, onSkip });
  return { done: [...new Set(ids)].filter((id) => !skipped.has(id)), skipped: [...skipped.values()] };
}

function isReopenedAndUnread({ state, generation, attempt, lastError }: Delivery): boolean {
  return state === 'validating' && generation > 0 && !attempt && !lastError;
}

/** Gives the reason if it was not done. */
async function actOnOne(
  ctx: Context,
  action: Exclude<DeliveryAction, 'replay'>,
  { id, stamp }: Seen,
  operator: Operator,
): Promise<string | undefined> {
  const options = { ...operator, stamp };
  try {
    const result = action === 'hold' ? holdDelivery(ctx, id, options) : resolveQuarantined(ctx, action, id, options);
    return (await result).skipped;
  } catch (error) {
    if (error instanceof UsageError) return error.message;
    throw error;
  }
}
