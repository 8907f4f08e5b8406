import { expireSnapshots } from '../../iceberg/retention.js';
import type { Context, Deadline } from '../../ledger/context.js';
import { finishes, timeLimit } from '../../ledger/time-limit.js';
import { changeTable } from '../../table/change-table.js';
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
  const plan = (tx: TableTransaction): number[] => {
    const { metadata, expired } = expireSnapshots(tx.metadata, { now: ctx.clock.now(), ...rules });
    tx.updateMetadata(metadata);
    return expired.map((snapshot) => snapshot['snapshot-id']);
  };
  const { heartbeat } = timeLimit(ctx, deadline);
  let expired: number[] = [];
  const finished = await finishes(async () => {
    expired = (await changeTable(ctx, name, plan, { dryRun, heartbeat })).result;
  });
  return { expired, finished };
}
