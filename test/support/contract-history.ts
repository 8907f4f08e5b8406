import { addressOf } from '../../shared/core/location.js';
import type { Context } from '../../shared/ledger/context.js';
import { writeLakeObjects } from '../../shared/ledger/lake-objects.js';
import { changeTable } from '../../shared/table/change-table.js';
import { contractHashOf, contractLocation } from '../../shared/table/contract-versions.js';

/** Leaves the contract in force as release 1 would have stored it. */
export function forgetContractHistory(ctx: Context, dataset: string) {
  return changeTable(ctx, dataset, async (tx) => {
    const properties = { ...tx.metadata.properties };
    delete properties['lakegate.contract-history'];
    const location = contractLocation(ctx, contractHashOf(tx.metadata));
    const stored = JSON.parse(Buffer.from(await ctx.objects.get(addressOf(location))).toString());
    await writeLakeObjects(ctx, [
      { location, body: Buffer.from(JSON.stringify({ ...stored, hasHistory: undefined })) },
    ]);
    tx.updateMetadata({ ...tx.metadata, properties });
  });
}
