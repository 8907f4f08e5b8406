// The erasures of a dataset. No undo log has them, so no rollback or rebuild takes one back.
import type { Operator } from '../core/delivery.js';
import type { ErasedTerm } from '../validation/personal/erased-rows.js';
import type { Context } from './context.js';
import { queryBodies, type LedgerKey } from './items.js';

export interface Erasure extends Operator {
  dataset: string;
  /** Counts from 1. Each is finished before the next begins. */
  number: number;
  at: number;
  /** The names that the filter's columns had. */
  columns: string[];
  /** A row is left out of every load if it passes all the terms of one rule. None, if it is not remembered. */
  rules: ErasedTerm[][];
  /** How many rows have left the table's versions, and the deliveries that they came from. */
  rows: number;
  deliveries: string[];
  /** Only until it is finished. It lets another run go on: the filter and its upsert keys, encrypted, and their contract version. */
  unfinished?: { sealedFilter: string; sealedKeys?: string; contract: string; isNow: boolean };
}

/** The start of their partition keys. */
export const ERASURES = 'erasures#';
/** The sort key of the item that says when a table's evidence was last cleared of its protected columns. */
export const WITHHELD_SINCE = 'withheld-since';

/** The item changes only together with the table's pointer, in a transaction that has no undo log. */
export function erasureKey(dataset: string, number: number): LedgerKey {
  return { pk: ERASURES + dataset, sk: String(number).padStart(10, '0') };
}

/** Oldest first. */
export function readErasures(ctx: Context, dataset: string): Promise<Erasure[]> {
  return queryBodies<Erasure>(ctx, { hash: ERASURES + dataset });
}

export async function unfinishedErasure(ctx: Context, dataset: string): Promise<Erasure | undefined> {
  const [last] = await queryBodies<Erasure>(ctx, { hash: ERASURES + dataset, descending: true, limit: 1 });
  return last?.unfinished && last;
}
