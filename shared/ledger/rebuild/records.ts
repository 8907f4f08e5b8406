// What the ledger knows of rebuilds. A table has at most one that is open, and that changes only with its pointer.
import type { Operator } from '../../core/delivery.js';
import type { Context } from '../context.js';
import { deleteItem, getBody, putItem, queryBodies, type LedgerKey, type LedgerWrite } from '../items.js';

/** Business dates, both included. */
export interface DateRange {
  from?: string;
  to?: string;
}

export interface RebuildRef {
  dataset: string;
  /** Names its shadow. A rebuild that has to begin again gets a new one. */
  id: string;
}

export interface Rebuild extends RebuildRef, Operator {
  startedAt: number;
  /** The hashes of the contract version that the table had when the shadow was made, and of the shadow's first. */
  base: string;
  contract: string;
  range?: DateRange;
  /** It was opened only to be looked at, so a change of contract may cancel it. */
  isDryRun?: boolean;
}

/** One that was swapped in or given up. It is kept until its shadow's items have been deleted. */
export interface ClosedRebuild extends RebuildRef {
  closedAt: number;
  /** Only after a swap that changed the contract: the hash of the old one, and from when on a file can have missed the swap. */
  swapped?: { base: string; since: number };
}

const OPEN = 'rebuilds';
const CLOSED = 'closed-rebuilds';

function closedKey({ id }: RebuildRef): LedgerKey {
  return { pk: CLOSED, sk: id };
}

/** The table's open rebuild. Read within a table transaction, the answer still holds when that commits. */
export function readOpenRebuild(ctx: Context, dataset: string): Promise<Rebuild | undefined> {
  return getBody<Rebuild>(ctx, { pk: OPEN, sk: dataset });
}

export function listOpenRebuilds(ctx: Context): Promise<Rebuild[]> {
  return queryBodies<Rebuild>(ctx, { hash: OPEN });
}

export function readClosedRebuild(ctx: Context, ref: RebuildRef): Promise<ClosedRebuild | undefined> {
  return getBody<ClosedRebuild>(ctx, closedKey(ref));
}

export function listClosedRebuilds(ctx: Context): Promise<ClosedRebuild[]> {
  return queryBodies<ClosedRebuild>(ctx, { hash: CLOSED });
}

export function openRebuildWrite(dataset: string, rebuild: Rebuild | undefined): LedgerWrite {
  const key = { pk: OPEN, sk: dataset };
  return rebuild ? putItem(key, rebuild) : deleteItem(key);
}

export function closedRebuildPut(closed: ClosedRebuild): LedgerWrite {
  return putItem(closedKey(closed), closed);
}

export function closedRebuildDelete(ref: RebuildRef): LedgerWrite {
  return deleteItem(closedKey(ref));
}

export function isInRange({ from = '', to = '~' }: DateRange, date: string | undefined): boolean {
  return date !== undefined && date >= from && date <= to;
}

/** The arguments of the command that gives a rebuild up. */
export function cancelCommand(dataset: string): string {
  return `table rebuild ${dataset} --cancel`;
}
