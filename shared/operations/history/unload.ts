import { removeRows } from '../../commit/modes/file-changes.js';
import { rowsOfEntries } from '../../commit/modes/remove-rows.js';
import type { Contract } from '../../contract/model.js';
import type { Delivery, Operator } from '../../core/delivery.js';
import { UsageError } from '../../core/errors.js';
import type { Context } from '../../ledger/context.js';
import { findDelivery } from '../../ledger/deliveries.js';
import { deliveryIdsOf, type LoadedDelivery } from '../../ledger/loaded-deliveries.js';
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
    const { contract } = await readContractVersion(ctx, contractHashOf(tx.metadata));
    assertUnloadable(tx, contract, delivery);
    const [entry] = delivery.state === 'loaded' ? await tx.loaded.holding([delivery]) : [];
    const entries = entry ? await loadedWith(tx, entry) : [];
    if (entry && !dryRun) {
      const reason = { code: 'unloaded', message: `Unloaded by ${operator.actor}.` };
      await removeRows(tx, contract, rowsOfEntries(entries));
      for (const each of entries) await tx.retire(each, { state: 'unloaded', reason, ...operator });
      tx.makeSnapshot({ summary: { 'lakegate.unloaded': delivery.id } });
    }
    const batch = entry?.parts && { name: entry.key, parts: entries.flatMap(deliveryIdsOf).length };
    return {
      delivery: delivery.id,
      key: delivery.key,
      changed: entry !== undefined,
      rows: entries.reduce((rows, { liveRows }) => rows + liveRows, 0),
      batch,
    };
  };
  const { result, snapshot } = await changeTable(ctx, name, plan, { dryRun });
  return { ...result, snapshotId: snapshot?.['snapshot-id'] };
}

/** A batch has an entry for each of its dates and scopes. Those of one run differ in their order only by the date. */
async function loadedWith({ loaded }: TableTransaction, entry: LoadedDelivery): Promise<LoadedDelivery[]> {
  if (!entry.parts) return [entry];
  const runOf = ({ order: { base } }: LoadedDelivery): string => base.slice(base.indexOf(' '));
  return (await loaded.list()).filter((other) => runOf(other) === runOf(entry));
}

function assertUnloadable(
  { table }: TableTransaction,
  { write: { mode } }: Contract,
  { id, dataset, state, snapshotId }: Delivery,
): void {
  if (dataset !== table.name) throw new UsageError('wrong_table', `Delivery ${id} does not belong to ${table.name}.`);
  if (state !== 'loaded' && state !== 'unloaded') {
    throw new UsageError('wrong_state', `Delivery ${id} is ${state}, so the table has none of its rows.`);
  }
  if (mode === 'append') return;
  throw new UsageError(
    'unload_needs_append',
    `${table.name} is written in ${mode} mode, where a delivery replaces rows that unloading it would not bring back. ` +
      `Roll back instead: lakegate table rollback ${table.name} --before ${snapshotId}`,
  );
}
