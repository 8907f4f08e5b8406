import type { Arrival } from '../core/arrival.js';
import { encodeArrival } from '../core/events.js';
import type { Context } from './context.js';

/** Sends objects to the validators, as their events would. */
export function enqueue(ctx: Context, arrivals: readonly Arrival[]): Promise<void> {
  return ctx.queues.send(ctx.settings.queues.ingest, arrivals.map(encodeArrival));
}
