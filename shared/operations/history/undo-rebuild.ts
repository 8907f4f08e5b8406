// A rebuild changes the contract, the rows and the deliveries' verdicts together, so a rollback past it restores all
// three. That rollback records what it changed in the same way, and so can be rolled back too.
import type { Contract } from '../../contract/model.js';
import {
  arrivalOf,
  findingsOf,
  judgementOf,
  type Delivery,
  type Judgement,
  type Move,
  type Operator,
} from '../../core/delivery.js';
import { UsageError } from '../../core/errors.js';
import { withoutNameClashes } from '../../iceberg/evolution/partitioning.js';
import { tableFields } from '../../iceberg/metadata.js';
import { withContractProperties } from '../../iceberg/properties.js';
import { datesPartition } from '../../ledger/dates/date-record.js';
import { getDeliveries } from '../../ledger/deliveries.js';
import { deliveryIdsOf } from '../../ledger/loaded-deliveries.js';
import type { Supplanted, UndoLog } from '../../ledger/undo-log.js';
import { readContractHistory, recorded, rowsOfVersion } from '../../table/contract-history.js';
import { activate, readContractVersion } from '../../table/contract-versions.js';
import { erasureRefusals } from '../../table/erased-columns.js';
import { supplantedOf } from '../../table/rebuilds.js';
import type { TableTransaction } from '../../table/transaction.js';

interface RestoredContract {
  /** The version that is in force again. */
  restored: number;
  contract: Contract;
  supplanted: Supplanted;
}

/** Puts in force the last contract that the target's rows were read with, if a rebuild has replaced those rows since. */
export async function restoreContract(
  tx: TableTransaction,
  undoLogs: UndoLog[],
  { actor }: Operator,
): Promise<RestoredContract | undefined> {
  const earlier = undoLogs.find(({ supplanted }) => supplanted)?.supplanted;
  if (!earlier) return undefined;
  const { ctx, metadata } = tx;
  const history = await readContractHistory(ctx, metadata);
  const rowsOf = rowsOfVersion(history, earlier.version);
  if (rowsOf === rowsOfVersion(history, history.length)) return undefined;
  const { schemaId, specId, version } = earlier;
  const properties = withContractProperties(metadata.properties, earlier.properties);
  const shaped = { ...metadata, 'current-schema-id': schemaId, 'default-spec-id': specId, properties };
  const next = { ...shaped, 'partition-specs': withoutNameClashes(metadata['partition-specs'], tableFields(shaped)) };
  const stored = await readContractVersion(ctx, earlier.contract);
  if (erasureRefusals(next, stored.contract).length > 0) {
    throw new UsageError(
      'unsafe_change',
      `${tx.table.name} cannot be rolled back past its rebuild: rows have been erased by a column that version ${version} of ` +
        'its contract lacks, and would come back. Rebuild it under a contract that has the column instead.',
    );
  }
  const activation = activate(ctx, next, stored);
  tx.activate(recorded(ctx, activation, history, { actor, revertedTo: version, rowsOf }));
  return { restored: version, contract: stored.contract, supplanted: supplantedOf(metadata, history.length) };
}

/**
 * Gives each delivery that a rebuild judged what it had before. Call it once the table state is restored. Gives them
 * as they will be.
 */
export async function restoreDeliveries(
  tx: TableTransaction,
  undoLogs: UndoLog[],
  { supplanted }: RestoredContract,
  rollback: Omit<Move, 'state'>,
): Promise<Delivery[]> {
  const earlier = new Map(
    undoLogs
      .flatMap(({ moves }) => moves)
      .flatMap(({ id, was }) => (was ? [[id, was] as const] : []))
      .reverse(),
  );
  const entries = await tx.loaded.list();
  const loaded = new Set(entries.flatMap(deliveryIdsOf));
  const known: Delivery[] = [];
  for (const delivery of (await getDeliveries(tx.ctx, earlier.keys())).values()) {
    const was = earlier.get(delivery.id)!;
    const move = { ...rollback, ...stateAfter(delivery, was, loaded.has(delivery.id)), byRebuild: true } as const;
    const set = { ...findingsOf(was), copy: delivery.copy };
    tx.move(delivery.id, { ...move, set, was: { ...judgementOf(delivery), arrival: arrivalOf(delivery) } });
    known.push({ ...delivery, ...set, state: move.state });
  }
  const dates = tx.state.edits().flatMap(({ key }) => (key.pk === datesPartition(tx.table.name) ? key.sk : []));
  tx.rewriteHistory({ cause: 'rollback', dates, known, supplanted });
  return known;
}

/** One that comes with no reason takes the rollback's. */
function stateAfter(now: Delivery, was: Judgement, isLoaded: boolean): Pick<Move, 'state' | 'reason'> {
  if (isLoaded) return { state: 'loaded' };
  if (was.state === 'loaded') return { state: 'rolled_back' };
  if (now.state === 'discarded') return { state: now.state, reason: now.reason };
  // Its converted files have not been kept, nor has its place among the waiting parts.
  const isOpen =
    ['validating', 'staged', 'waiting'].includes(was.state) || (was.state === 'quarantined' && was.batch?.judged);
  return isOpen ? { state: 'validating' } : { state: was.state, reason: was.reason };
}
