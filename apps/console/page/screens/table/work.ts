import type { RebuildState } from '../../../../../shared/ledger/rebuild/state.js';
import type { WaitingBatch } from '../../../../../shared/operations/status/feed.js';
import type { Status } from '../../../../../shared/operations/status/status.js';
import type { Stall } from '../../../../../shared/operations/sweep/stalled.js';

/** What is under way for one table, or has stopped. */
export interface Work {
  batches: WaitingBatch[];
  stalls: Stall[];
  rebuild?: RebuildState;
  isRetired: boolean;
}

export function workOf({ datasets, stalls, rebuilds }: Status, name: string): Work {
  const { batches = [], retired } = datasets.find((dataset) => dataset.name === name) ?? {};
  return {
    batches,
    stalls: stalls.filter(({ dataset }) => dataset === name),
    rebuild: rebuilds.find(({ dataset }) => dataset === name),
    isRetired: retired !== undefined,
  };
}
