// An attempt is recorded before the file is touched, so that one which never reports back is known to have crashed.
import type { Arrival } from '../core/arrival.js';
import { deliveryIdOf, MAX_CRASHES, moved, newDelivery, type Delivery } from '../core/delivery.js';
import { messageOf } from '../core/errors.js';
import type { Context, Deadline } from '../ledger/context.js';
import { updateDelivery } from '../ledger/deliveries.js';
import { lastErrorOf } from '../ledger/faults.js';
import type { LedgerWrite } from '../ledger/items.js';
import type { Route } from './route.js';

/** Gives the delivery as it then stands. It is this attempt's to validate if its state is `validating`. */
export function beginAttempt(ctx: Context, arrival: Arrival, route: Route, deadline: Deadline): Promise<Delivery> {
  const attempt = { id: ctx.ids.uuid(), until: deadline.at };
  return updateDelivery(ctx, deliveryIdOf(arrival), (current) => {
    if (current && !isOpen(current)) return undefined;
    const now = ctx.clock.now();
    const known = current ?? newDelivery(arrival, now);
    const crashes = known.crashes + (known.attempt && known.attempt.until < now ? 1 : 0);
    if (crashes >= MAX_CRASHES) return givenUp({ ...known, crashes }, now);
    const { businessDate, source, fields } = (route.kind !== 'ignore' && route.facts) || {};
    const routed = { ...known, dataset: route.dataset?.name, businessDate, source, fields };
    if (route.kind === 'ignore') {
      const message = 'The key is a folder marker, a temporary file, or listed in source.ignore.';
      return moved(routed, { state: 'ignored', reason: { code: 'ignored', message } }, now);
    }
    const open = routed.state === 'failed' ? moved(routed, { state: 'validating' }, now) : routed;
    return { ...open, reason: undefined, attempt, attempts: known.attempts + 1, crashes };
  });
}

/** Stores an attempt's result, unless another attempt or an operator got there first. */
export function endAttempt(
  ctx: Context,
  begun: Delivery,
  change: (current: Delivery) => Delivery,
  alongside?: LedgerWrite[],
): Promise<Delivery> {
  const stillOurs = (current: Delivery): boolean => isOpen(current) && current.generation === begun.generation;
  return updateDelivery(
    ctx,
    begun.id,
    (current) => (current && stillOurs(current) ? change(current) : undefined),
    alongside,
  );
}

interface Failure {
  error: unknown;
  /** Running out of time counts as a crash: the next attempt would fare no better. */
  timedOut: boolean;
  /** The message goes to the dead-letter queue next. */
  lastReceive: boolean;
}

export async function recordFailure(ctx: Context, begun: Delivery, failure: Failure): Promise<void> {
  const { lastError, lastErrorCode } = lastErrorOf(failure.error);
  try {
    await endAttempt(ctx, begun, (current) => {
      const attempt = current.attempt?.id === begun.attempt?.id ? undefined : current.attempt;
      const noted = {
        ...current,
        attempt,
        lastError,
        lastErrorCode,
        crashes: current.crashes + (failure.timedOut ? 1 : 0),
      };
      if (noted.crashes >= MAX_CRASHES) return givenUp(noted, ctx.clock.now());
      if (!failure.lastReceive) return noted;
      const message = `Every attempt failed, the last with: ${lastError}`;
      return moved(noted, { state: 'failed', reason: { code: 'retries_exhausted', message } }, ctx.clock.now());
    });
  } catch (error) {
    ctx.log.warn('The failure could not be recorded', { delivery: begun.id, error: messageOf(error) });
  }
}

/** A delivery that only ran out of retries is taken up by any later event, such as a redrive from the AWS console. */
function isOpen({ state, crashes }: Delivery): boolean {
  return state === 'validating' || (state === 'failed' && crashes < MAX_CRASHES);
}

function givenUp(delivery: Delivery, now: number): Delivery {
  const message =
    `Validating it crashed or timed out ${MAX_CRASHES} times; the validate function's log says why. ` +
    `To run it outside Lambda: lakegate load ${delivery.id}`;
  return moved(delivery, { state: 'failed', reason: { code: 'crashed', message } }, now);
}
