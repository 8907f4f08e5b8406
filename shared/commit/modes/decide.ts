// One file or batch at commit: its verdict under the table's write mode.
import type { Contract } from '../../contract/model.js';
import type { Move, Reason, Delivery } from '../../core/delivery.js';
import { InfraError, ObjectGoneError } from '../../core/errors.js';
import type { NewColumn } from '../../core/layout.js';
import { INVALID_WRITE } from '../../core/ports/items.js';
import type { Problem } from '../../core/report.js';
import type { TableTransaction } from '../../table/transaction.js';
import { decideUpsert } from './by-key.js';
import { decideByPartition } from './by-partition.js';
import { decideByScope } from './by-scope.js';
import type { Candidate, Decision } from './decision.js';

/** Says why the columns that a file brings cannot be added. The mirrors supply it, since it is they that would misread. */
export type ColumnCheck = (
  tx: TableTransaction,
  contract: Contract,
  added: NewColumn[],
) => Promise<Problem | undefined>;

const CONTRACT_CHANGED = 'contract_changed';

export const REVALIDATE: Move = {
  state: 'validating',
  reason: {
    code: CONTRACT_CHANGED,
    message: 'The contract changed after the file was checked, so it is checked again.',
  },
};

export const RESTAGE: Move = {
  state: 'validating',
  reason: { code: 'staged_file_missing', message: 'Its converted files have gone missing, so it is checked again.' },
};

/** Whether a commit has sent it back to the validators. */
export function isSentBack({ reason }: Delivery): boolean {
  return [REVALIDATE, RESTAGE].some((move) => move.reason?.code === reason?.code);
}

const DECIDE_IN_MODE: Record<
  Contract['write']['mode'],
  (tx: TableTransaction, candidate: Candidate) => Promise<Decision>
> = {
  append: decideByScope,
  replace_date: decideByScope,
  replace_table: decideByScope,
  replace_partitions: decideByPartition,
  upsert: decideUpsert,
};

/** A fault that matters only if the file would load: a duplicate with an odd row count is still just a duplicate. */
export interface Objection {
  problem?: Problem;
  note?: Reason;
}

/** Leaves the table state as it should be after the decision. */
export async function decide(
  tx: TableTransaction,
  candidate: Candidate,
  { problem, note }: Objection,
): Promise<Decision> {
  const undo = tx.checkpoint();
  const decision = await DECIDE_IN_MODE[candidate.contract.write.mode](tx, candidate);
  if (decision.kind !== 'load') return decision;
  if (!problem) return { ...decision, note: decision.note ?? note };
  undo();
  return { kind: 'quarantine', problem };
}

export function crashedMove({ id }: Delivery, crashes: number): Move {
  const message =
    `Committing it crashed or timed out ${crashes} times; the commit function's log says why. ` +
    `To run it outside Lambda: lakegate load ${id}`;
  return { state: 'failed', reason: { code: 'crashed', message } };
}

/** An AWS error does not count against a delivery. Running out of time, an invalid write and any other error do. */
export function isCrash(error: unknown): boolean {
  if (error instanceof InfraError) return error.code === INVALID_WRITE || error.code === 'out_of_time';
  return !(error instanceof ObjectGoneError);
}
