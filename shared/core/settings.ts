import { MB, type Limits } from './limits.js';
import { MAX_TRANSACTION_ITEMS } from './ports/items.js';

/** Where one stack's resources are, and how it is tuned. */
export interface Settings {
  buckets: { raw: string; quarantine: string; lake: string };
  /** Queue URLs. Only a local stack has `events`, in place of EventBridge. */
  queues: { ingest: string; deadLetter: string; wakeUp: string; mirror: string; events?: string };
  limits: Limits;
  retry: {
    /** The ingest queue's maxReceiveCount: a message that fails this often goes to the dead-letter queue. */
    maxReceives: number;
    /** The wait after a first failure. It doubles with each further one. */
    baseSeconds: number;
  };
  /** How long a file must be unreachable before the collector deletes it. No attempt may last half as long. */
  graceMs: number;
  /** Where a commit takes less than it could. */
  commit?: Partial<CommitLimits>;
}

export interface CommitLimits {
  /** Deliveries in one commit. */
  files: number;
  /** The size of their staged documents, which a commit's memory follows. The first delivery goes in whatever its size. */
  stagedBytes: number;
  /** Ledger writes beyond this many are applied after the swap. */
  transactionItems: number;
}

export function commitLimitsOf({ commit }: Settings): CommitLimits {
  return { files: 500, stagedBytes: 8 * MB, transactionItems: MAX_TRANSACTION_ITEMS, ...commit };
}
