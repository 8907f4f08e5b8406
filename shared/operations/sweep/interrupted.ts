import type { Context } from '../../ledger/context.js';
import { listDatasets } from '../../ledger/datasets.js';
import { updateDelivery } from '../../ledger/deliveries.js';
import { listDeliveries } from '../../ledger/delivery-lists.js';
import { forgetLease } from '../../ledger/lease.js';

/**
 * For a host that knows that all its functions were stopped together. Left in the ledger, their leases would be waited
 * out, and their attempts would count as crashes of files that did nothing wrong. No promise rests on either, so this
 * is safe even if a worker has survived.
 */
export async function forgetInterruptedWork(ctx: Context): Promise<void> {
  for (const { name } of await listDatasets(ctx)) await forgetLease(ctx, name);
  for (const { id, key, attempt, attempts } of await listDeliveries(ctx, { states: ['validating'] })) {
    if (!attempt) continue;
    await updateDelivery(ctx, id, (current) =>
      current?.attempt?.id === attempt.id ? { ...current, attempt: undefined } : undefined,
    );
    ctx.log.warn('The last run ended while this file was being checked', { delivery: id, key, attempts });
  }
}
