import type { Delivery, DeliveryState } from '../core/delivery.js';
import type { MetricValues } from '../core/ports/metrics.js';
import type { Context } from './context.js';

const OUTCOMES: Partial<Record<DeliveryState, keyof MetricValues>> = {
  loaded: 'FilesLoaded',
  quarantined: 'FilesQuarantined',
  failed: 'FilesFailed',
  duplicate: 'FilesDuplicate',
  superseded: 'FilesSuperseded',
  ignored: 'FilesIgnored',
};

/** Call once a delivery has been stored in a new state. */
export function measureOutcome(ctx: Context, { id, dataset, state, rows, eventTime }: Delivery): void {
  const outcome = OUTCOMES[state];
  if (outcome === undefined) return;
  const values: MetricValues = { [outcome]: 1 };
  if (state === 'loaded' || state === 'quarantined') values.RowsRejected = rows?.rejected;
  if (state === 'loaded') {
    values.RowsLoaded = rows?.accepted;
    values.ArrivalToLoad = Math.max(0, ctx.clock.now() - eventTime);
  }
  ctx.metrics?.record(values, { dataset, delivery: id });
}
