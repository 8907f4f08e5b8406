import type { Arrival } from '../../core/arrival.js';
import type { Context } from '../../ledger/context.js';
import { getBody } from '../../ledger/items.js';

export interface SweepPosition {
  /** Objects from before the stack are not lost, only not loaded: that is for a backfill to do, at its own pace. */
  since: number;
  /** By key, since a time watermark would miss an upload that began before it and ended after. */
  cursor?: string;
  /** An object whose event was sent again, and when it was first due. It is kept until it has a delivery. */
  unheard?: { arrival: Arrival; since: number };
}

export const POSITION_KEY = { pk: 'sweep', sk: 'position' };

export function readSweepPosition(ctx: Context): Promise<SweepPosition | undefined> {
  return getBody<SweepPosition>(ctx, POSITION_KEY);
}
