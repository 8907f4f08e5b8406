// The erasures of a dataset. They are no part of the table state, so no rollback or rebuild takes one back.
import type { Operator } from '../core/delivery.js';
import type { ErasedTerm } from '../validation/personal/erased-rows.js';
import type { Context } from './context.js';
import { putItem, queryBodies, type LedgerWrite } from './items.js';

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
  /** Only until it is finished. The filter is encrypted, so that another run can go on with it. */
  unfinished?: { sealedFilter: string; isNow: boolean };
}

export function erasureWrite(erasure: Erasure): LedgerWrite {
  return putItem({ pk: `erasures#${erasure.dataset}`, sk: String(erasure.number).padStart(10, '0') }, erasure);
}

/** Oldest first. */
export function readErasures(ctx: Context, dataset: string): Promise<Erasure[]> {
  return queryBodies<Erasure>(ctx, { hash: `erasures#${dataset}` });
}

export async function unfinishedErasure(ctx: Context, dataset: string): Promise<Erasure | undefined> {
  const [last] = await queryBodies<Erasure>(ctx, { hash: `erasures#${dataset}`, descending: true, limit: 1 });
  return last?.unfinished && last;
}
