import { lookAtBatches } from '../../commit/batches/look.js';
import { commitDeliveries } from '../../commit/commit.js';
import type { Arrival } from '../../core/arrival.js';
import { arrivalOf, type Delivery, type Operator } from '../../core/delivery.js';
import { UsageError } from '../../core/errors.js';
import { stage, type IngestOptions } from '../../ingest/ingest.js';
import type { Context } from '../../ledger/context.js';
import { findDelivery } from '../../ledger/deliveries.js';
import { matchToLedger } from '../../ledger/raw-zone.js';
import { newColumnProblem } from '../../mirrors/refusals.js';
import { isIn, reopen } from './quarantine.js';

interface LoadOptions extends Operator, Pick<IngestOptions, 'onProgress'> {
  dryRun?: boolean;
}

const BUSY_POLL_MS = 500;

const LOADED_HERE = {
  code: 'retried',
  message: 'It is checked again outside Lambda, with no limit on its size.',
} as const;

/**
 * Takes one file through the functions' own code in this process, free of Lambda's limits on size and time. `target` is a
 * key in the raw zone, or a delivery's id. A dry run gives the delivery as it stands, if there is one.
 */
export async function loadHere(
  lambdaCtx: Context,
  target: string,
  { dryRun, onProgress, ...operator }: LoadOptions,
): Promise<{ arrival: Arrival; delivery?: Delivery }> {
  const { settings } = lambdaCtx;
  const ctx = {
    ...lambdaCtx,
    settings: { ...settings, limits: { ...settings.limits, maxUncompressedBytes: Infinity } },
  };
  const { arrival, delivery } = await locate(ctx, target);
  if (dryRun) return { arrival, delivery };
  if (delivery) await reopen(ctx, delivery.id, isIn('quarantined', 'failed'), operator, LOADED_HERE);
  const deadline = { at: ctx.clock.now() + settings.graceMs / 2 };
  // A fault here has no message to be retried, so it is recorded as the last.
  const { id, dataset, state } = await stage(ctx, arrival, { deadline, lastReceive: true, onProgress });
  // No wake-up is sent, since the commit of a huge upsert may be too long for Lambda as well.
  const options = { lastStart: Infinity, checkColumns: newColumnProblem };
  while (dataset !== undefined && (await commitDeliveries(ctx, dataset, [id], options)).size > 0) {
    await ctx.clock.sleep(BUSY_POLL_MS);
  }
  if (state === 'waiting' && dataset !== undefined) await lookAtBatches(ctx, dataset, undefined, options);
  return { arrival, delivery: await findDelivery(ctx, id) };
}

async function locate(ctx: Context, target: string): Promise<{ arrival: Arrival; delivery?: Delivery }> {
  const { raw } = ctx.settings.buckets;
  const info = await ctx.objects.head({ bucket: raw, key: target.replace(`s3://${raw}/`, '') });
  if (!info && !/^[0-9a-f]+$/i.test(target)) {
    throw new UsageError(
      'unknown_object',
      `The raw zone has no key ${target}. Upload the file first, with: lakegate drop`,
    );
  }
  const [found] = info ? await matchToLedger(ctx, [info]) : [];
  if (found && !found.delivery) return found;
  const delivery = found?.delivery ?? (await findDelivery(ctx, target));
  return { arrival: arrivalOf(delivery), delivery };
}
