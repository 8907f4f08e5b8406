import { isBound } from '../../iceberg/evolution/partitioning.js';
import { spentSchemas } from '../../iceberg/evolution/spent-schemas.js';
import { schemaById, type TableMetadata } from '../../iceberg/metadata.js';
import { expireSnapshots } from '../../iceberg/retention.js';
import type { Context, Deadline } from '../../ledger/context.js';
import { finishes, timeLimit } from '../../ledger/time-limit.js';
import { undoLogsSince, type Supplanted } from '../../ledger/undo-log.js';
import { readRecords } from '../../mirrors/common/records.js';
import { changeTable } from '../../table/change-table.js';
import { hasStoredHistory, readContractHistory } from '../../table/contract-history.js';
import type { TableTransaction } from '../../table/transaction.js';

export interface ExpireOptions {
  /** Epoch milliseconds. By default the contract's retention decides. */
  olderThan?: number;
  /** How many of the newest snapshots stay whatever their age. Default 1. */
  keepLast?: number;
  dryRun?: boolean;
}

interface Expiry {
  /** Snapshot ids, oldest first. */
  expired: number[];
  /** False when the deadline came first. */
  finished: boolean;
}

/** Drops old snapshots from the table's history, but never one that a user has tagged. It deletes no file. */
export async function expireTable(
  ctx: Context,
  name: string,
  deadline: Deadline,
  { dryRun, ...rules }: ExpireOptions = {},
): Promise<Expiry> {
  const plan = async (tx: TableTransaction): Promise<number[]> => {
    const { metadata, expired } = expireSnapshots(tx.metadata, { now: ctx.clock.now(), ...rules });
    tx.updateMetadata(await withoutSpentSchemas(tx, await withoutSpentSpecs(tx, metadata)));
    return expired.map((snapshot) => snapshot['snapshot-id']);
  };
  const { heartbeat } = timeLimit(ctx, deadline);
  let expired: number[] = [];
  const finished = await finishes(async () => {
    expired = (await changeTable(ctx, name, plan, { dryRun, heartbeat })).result;
  });
  return { expired, finished };
}

/**
 * A rebuild can take away a column that the table was partitioned by. Some engines fail on such a spec, so it goes as
 * soon as no snapshot, mirror or rollback can need it.
 */
async function withoutSpentSpecs({ ctx, table }: TableTransaction, metadata: TableMetadata): Promise<TableMetadata> {
  const { snapshots, 'partition-specs': specs } = metadata;
  const schemas = [undefined, ...snapshots].map((snapshot) => schemaById(metadata, snapshot?.['schema-id']));
  const unbound = specs.filter((spec) => !schemas.some(({ fields }) => isBound(spec, fields)));
  if (unbound.length === 0) return metadata;
  const kept = new Set([undefined, ...snapshots.map((snapshot) => snapshot['snapshot-id'])]);
  const steps = (await readRecords(ctx, table.name)).flatMap(({ head, pending }) => [head, pending]);
  if (!steps.every((step) => kept.has(step?.snapshotId))) return metadata;
  const restorable = await restorableContracts(ctx, table.name, metadata);
  const spent = unbound.filter((spec) => !restorable.some(({ specId }) => specId === spec['spec-id']));
  return spent.length === 0
    ? metadata
    : { ...metadata, 'partition-specs': specs.filter((spec) => !spent.includes(spec)) };
}

async function withoutSpentSchemas({ ctx, table }: TableTransaction, metadata: TableMetadata): Promise<TableMetadata> {
  const unused = hasStoredHistory(metadata) ? spentSchemas(metadata) : [];
  if (unused.length === 0) return metadata;
  const wasRebuilt = (await readContractHistory(ctx, metadata)).some(({ rowsOf }) => rowsOf !== undefined);
  const restorable = wasRebuilt ? await restorableContracts(ctx, table.name, metadata) : [];
  const spent = unused.filter((schema) => !restorable.some(({ schemaId }) => schemaId === schema['schema-id']));
  if (spent.length === 0) return metadata;
  return { ...metadata, schemas: metadata.schemas.filter((schema) => !spent.includes(schema)) };
}

/** What a rollback past a rebuild would put in force again. */
async function restorableContracts(ctx: Context, name: string, { snapshots }: TableMetadata): Promise<Supplanted[]> {
  const oldest = snapshots.at(0)?.['sequence-number'] ?? 0;
  return (await undoLogsSince(ctx, name, oldest === 1 ? 0 : oldest)).flatMap(({ supplanted }) => supplanted ?? []);
}
