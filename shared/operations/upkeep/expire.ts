import { expireSnapshots } from '../../iceberg/retention.js';
import type { Context, Deadline } from '../../ledger/context.js';
import { changeTable } from '../../table/change-table.js';
import type { Revision } from '../../table/transaction.js';
import { finishes, timeLimit } from './time-limit.js';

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
  const plan = (revision: Revision): number[] => {
    const { metadata, expired } = expireSnapshots(revision.metadata, { now: ctx.clock.now(), ...rules });
    revision.metadata = metadata;
    return expired.map((snapshot) => snapshot['snapshot-id']);
  };
  const { pulse } = timeLimit(ctx, deadline);
  let expired: number[] = [];
  const finished = await finishes(async () => {
    expired = (await changeTable(ctx, name, plan, { dryRun, pulse })).result;
  });
  return { expired, finished };
}
