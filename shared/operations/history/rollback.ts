import { deletesRefusal, type Contract } from '../../contract/model.js';
import type { Arrival } from '../../core/arrival.js';
import type { Delivery, Operator } from '../../core/delivery.js';
import { UsageError } from '../../core/errors.js';
import { assertVersion, versionOf } from '../../iceberg/intermediate.js';
import type { Snapshot, TableMetadata } from '../../iceberg/metadata.js';
import { resolveSnapshot, selectsVersion, type VersionSelector } from '../../iceberg/resolve-snapshot.js';
import { liveRowsIn, summaryCount } from '../../iceberg/snapshot.js';
import { findSnapshot } from '../../iceberg/tags.js';
import type { Context } from '../../ledger/context.js';
import { datesPartition } from '../../ledger/dates/date-record.js';
import { loadedIn, deliveryIdsOf } from '../../ledger/loaded-deliveries.js';
import { enqueue } from '../../ledger/messages.js';
import { keyText, type StateEdit } from '../../ledger/table-state.js';
import { undoLogsSince, type UndoLog } from '../../ledger/undo-log.js';
import { changeTable } from '../../table/change-table.js';
import { contractHashOf, readContractVersion } from '../../table/contract-versions.js';
import type { TableTransaction } from '../../table/transaction.js';
import { restoreContract, restoreDeliveries } from './undo-rebuild.js';

export interface RollbackTarget extends VersionSelector {
  /** The version just before this snapshot's commit. Before the first, the table was empty. */
  before?: number | string;
}

export interface Rollback {
  /** Undefined for the empty table. */
  restoredSnapshotId?: number;
  /** The new snapshot. Undefined in a dry run, and when the table was already in that state. */
  snapshotId?: number;
  changed: boolean;
  rows: number;
  /** The deliveries that are `rolled_back`, and those that are `loaded` again. */
  rolledBack: string[];
  reloaded: string[];
  /** When a rebuild is undone: the version of the contract that is in force again. */
  restoredContract?: number;
  warning?: string;
}

/**
 * Gives the table the rows of an earlier version, as a new snapshot, and puts the ledger back as it was then. History is
 * kept, so a rollback can itself be rolled back. The contract stays as it is, unless a rebuild is
 * undone: that restores the contract from before the rebuild too.
 */
export async function rollBack(
  ctx: Context,
  name: string,
  target: RollbackTarget,
  { dryRun, ...operator }: Operator & { dryRun?: boolean },
): Promise<Rollback> {
  const { result, snapshot } = await changeTable(ctx, name, (tx) => plan(tx, target, operator), { dryRun });
  const { reopened, ...rollback } = result;
  if (!dryRun && reopened.length > 0) await enqueue(ctx, reopened);
  return { ...rollback, snapshotId: snapshot?.['snapshot-id'] };
}

async function plan(
  tx: TableTransaction,
  target: RollbackTarget,
  operator: Operator,
): Promise<Rollback & { reopened: Arrival[] }> {
  const { snapshot, warning } = resolveTarget(tx.metadata, target);
  if (snapshot) assertVersion(tx.metadata, snapshot, 'rolled back to');
  const undoLogs = await undoLogsSince(tx.ctx, tx.table.name, snapshot?.['sequence-number'] ?? 0);
  const contract = await restoreContract(tx, undoLogs, operator);
  await assertMirrorable(tx, snapshot, contract?.contract);
  await tx.draft.restore(snapshot);
  const undo = tx.checkpoint();
  await restoreState(tx, undoLogs);
  const { rolledBack, reloaded } = loadedChanges(tx);
  const restoredSnapshotId = snapshot?.['snapshot-id'];
  // A date's record also tells of its history, so it can differ where the rows do not.
  const changed =
    contract !== undefined ||
    tx.draft.changed ||
    tx.state.edits().some(({ key }) => key.pk !== datesPartition(tx.table.name));
  let restored = new Map<string, Delivery>();
  if (!changed) undo();
  else {
    const message = `The table was rolled back to ${snapshot ? `snapshot ${restoredSnapshotId}` : 'its empty state'}.`;
    const move = { reason: { code: 'rollback', message }, ...operator };
    const judged = contract ? await restoreDeliveries(tx, undoLogs, contract, move) : [];
    restored = new Map(judged.map((delivery) => [delivery.id, delivery]));
    for (const id of rolledBack) if (!restored.has(id)) tx.move(id, { state: 'rolled_back', ...move });
    for (const id of reloaded) if (!restored.has(id)) tx.move(id, { state: 'loaded', ...move });
    tx.makeSnapshot({ summary: { 'lakegate.rollback-to': String(restoredSnapshotId ?? 'empty') } });
  }
  const rows = liveRowsIn(snapshot);
  return {
    restoredSnapshotId,
    changed,
    rows,
    // A file that only the rebuild loaded has its earlier verdict again.
    rolledBack: rolledBack.filter((id) => (restored.get(id)?.state ?? 'rolled_back') === 'rolled_back'),
    reloaded,
    warning,
    reopened: [...restored.values()].filter(({ state }) => state === 'validating'),
    ...(contract && { restoredContract: contract.restored }),
  };
}

/** `restored` is the contract that the rollback puts in force, if it changes that. */
async function assertMirrorable(
  { ctx, table }: TableTransaction,
  snapshot?: Snapshot,
  restored?: Contract,
): Promise<void> {
  if (summaryCount(snapshot, 'total-delete-files') === 0) return;
  const contract = restored ?? (await readContractVersion(ctx, contractHashOf(table.metadata))).contract;
  const refusal = deletesRefusal("That version's delete files", contract);
  if (!refusal) return;
  const first = restored ? ' Before all that, roll back to the last version before the rebuild.' : '';
  throw new UsageError('unsafe_change', refusal + first);
}

function resolveTarget(
  metadata: TableMetadata,
  target: RollbackTarget,
): { snapshot: Snapshot | undefined; warning?: string } {
  if (selectsVersion(target) === (target.before !== undefined)) {
    throw new UsageError('ambiguous_version', 'Name one version to roll back to. See: lakegate table history');
  }
  if (target.before === undefined) return resolveSnapshot(metadata, target);
  const parent = versionOf(metadata, findSnapshot(metadata, target.before))['parent-snapshot-id'];
  return { snapshot: parent === undefined ? undefined : findSnapshot(metadata, parent) };
}

/** Each item of the table state gets the value that it had before the first commit since then changed it. */
async function restoreState({ state }: TableTransaction, undoLogs: UndoLog[]): Promise<void> {
  const earliest = new Map<string, StateEdit>();
  for (const edit of undoLogs.flatMap(({ edits }) => edits)) {
    if (!earliest.has(keyText(edit.key))) earliest.set(keyText(edit.key), edit);
  }
  await state.fetch([...earliest.values()].map(({ key }) => key));
  for (const { key, before } of earliest.values()) await state.set(key, before);
}

function loadedChanges({ state, table }: TableTransaction): Pick<Rollback, 'rolledBack' | 'reloaded'> {
  const edits = state.edits();
  const idsIn = (side: 'before' | 'after'): Set<string> =>
    new Set(edits.flatMap((edit) => loadedIn(table.name, edit, side)).flatMap(deliveryIdsOf));
  const [now, then] = [idsIn('before'), idsIn('after')];
  return { rolledBack: [...now].filter((id) => !then.has(id)), reloaded: [...then].filter((id) => !now.has(id)) };
}
