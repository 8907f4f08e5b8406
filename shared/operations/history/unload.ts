import { removeRows, rowsOfEntries } from '../../commit/modes/remove-rows.js';
import type { Delivery, Operator } from '../../core/delivery.js';
import { UsageError } from '../../core/errors.js';
import type { Context } from '../../ledger/context.js';
import { findDelivery } from '../../ledger/deliveries.js';
import { changeTable } from '../../table/change-table.js';
import { contractHashOf, readContractVersion } from '../../table/contract-versions.js';
import type { TableTransaction } from '../../table/transaction.js';

interface Unload {
  delivery: string;
  key: string;
  /** False when it had already been unloaded. */
  changed: boolean;
  rows: number;
  snapshotId?: number;
  /** The delivery is a part, and its whole batch went with it. */
  batch?: { name: string; parts: number };
}

/** Takes one delivery's rows out of an append table, as a new snapshot. The same bytes can then be loaded again. */
export async function unloadDelivery(
  ctx: Context,
  name: string,
  id: string,
  { dryRun, ...operator }: Operator & { dryRun?: boolean },
): Promise<Unload> {
  const plan = async (tx: TableTransaction): Promise<Unload> => {
    const delivery = await findDelivery(ctx, id);
    await assertUnloadable(tx, delivery);
    const [entry] = delivery.state === 'loaded' ? await tx.loaded.holding([delivery]) : [];
    if (entry && !dryRun) {
      const reason = { code: 'unloaded', message: `Unloaded by ${operator.actor}.` };
      await removeRows(tx, rowsOfEntries([entry]));
      await tx.retire(entry, { state: 'unloaded', reason, ...operator });
      tx.makeSnapshot({ summary: { 'lakegate.unloaded': delivery.id } });
    }
    const batch = entry?.parts && { name: entry.key, parts: entry.parts.length };
    return {
      delivery: delivery.id,
      key: delivery.key,
      changed: entry !== undefined,
      rows: entry?.liveRows ?? 0,
      batch,
    };
  };
  const { result, snapshot } = await changeTable(ctx, name, plan, { dryRun });
  return { ...result, snapshotId: snapshot?.['snapshot-id'] };
}

async function assertUnloadable(
  { ctx, table }: TableTransaction,
  { id, dataset, state, snapshotId }: Delivery,
): Promise<void> {
  if (dataset !== table.name) throw new UsageError('wrong_table', `Delivery ${id} does not belong to ${table.name}.`);
  if (state !== 'loaded' && state !== 'unloaded') {
    throw new UsageError('wrong_state', `Delivery ${id} is ${state}, so the table has none of its rows.`);
  }
  const { mode } = (await readContractVersion(ctx, contractHashOf(table.metadata))).contract.write;
  if (mode === 'append') return;
  throw new UsageError(
    'unload_needs_append',
    `${table.name} is written in ${mode} mode, where a delivery replaces rows that unloading it would not bring back. ` +
      `Roll back instead: lakegate table rollback ${table.name} --before ${snapshotId}`,
  );
}
