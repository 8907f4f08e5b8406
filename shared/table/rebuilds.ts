// What other changes to a table must do about its rebuild.
import type { Delivery } from '../core/delivery.js';
import { UsageError } from '../core/errors.js';
import type { TableMetadata } from '../iceberg/metadata.js';
import type { Context } from '../ledger/context.js';
import { deliveryWrite, getDelivery, updateDelivery } from '../ledger/deliveries.js';
import {
  cancelCommand,
  closedRebuildPut,
  openRebuildWrite,
  readOpenRebuild,
  type ClosedRebuild,
  type Rebuild,
} from '../ledger/rebuild/records.js';
import { readUnfinished, type Supplanted } from '../ledger/undo-log.js';
import { changeTable } from './change-table.js';
import { contractHashOf } from './contract-versions.js';
import type { TableTransaction } from './transaction.js';

/** Ends the open rebuild in this transaction, and opens `next` in its place if there is one. */
export function closeRebuild(
  tx: TableTransaction,
  { dataset, id }: Rebuild,
  { next, swapped }: { next?: Rebuild; swapped?: ClosedRebuild['swapped'] } = {},
): void {
  tx.witnessed(openRebuildWrite(dataset, next));
  tx.alongside(closedRebuildPut({ dataset, id, closedAt: tx.ctx.clock.now(), swapped }));
}

/** What a rollback needs in order to put this metadata's contract in force again. `version` is that contract's. */
export function supplantedOf(metadata: TableMetadata, version: number): Supplanted {
  const { 'current-schema-id': schemaId, 'default-spec-id': specId, properties } = metadata;
  return { contract: contractHashOf(metadata), version, schemaId, specId, properties };
}

/**
 * An operator's change to a delivery, as `updateDelivery` makes it. During a rebuild it goes with the table's pointer,
 * so that a swap which was planned without it fails, and is planned again.
 */
export async function decideOnDelivery(
  ctx: Context,
  id: string,
  change: (current: Delivery | undefined) => Delivery | undefined,
): Promise<Delivery> {
  const dataset = (await getDelivery(ctx, id))?.dataset;
  const isContested =
    dataset !== undefined && ((await readOpenRebuild(ctx, dataset)) ?? (await readUnfinished(ctx, dataset)));
  if (!isContested) return updateDelivery(ctx, id, change);
  const plan = async (tx: TableTransaction): Promise<Delivery> => {
    const current = await getDelivery(ctx, id);
    const next = change(current);
    if (next) tx.witnessed(deliveryWrite(next));
    return next ? { ...next, revision: next.revision + 1 } : current!;
  };
  return (await changeTable(ctx, dataset, plan)).result;
}

/** For a change that a rebuild's swap would undo. Within a table transaction, the answer still holds when that commits. */
export async function assertNoRebuild(ctx: Context, dataset: string, refused: string): Promise<void> {
  if (!(await readOpenRebuild(ctx, dataset))) return;
  throw new UsageError(
    'rebuild_open',
    `${dataset} has an open rebuild, so ${refused}. Finish that with "lakegate table rebuild ${dataset}", or give it ` +
      `up with "lakegate ${cancelCommand(dataset)}".`,
  );
}
