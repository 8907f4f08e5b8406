import { InfraError } from '../core/errors.js';
import type { Context, Deadline } from './context.js';

/** Time kept back for recording what was done. */
const MAX_MARGIN_MS = 30_000;
const MARGIN_SHARE = 0.2;

class OutOfTimeError extends InfraError {
  constructor() {
    super('out_of_time', 'Upkeep ran out of time. The next run goes on.');
  }
}

/** Long work awaits this between its steps. It throws when time is up, and may renew a lease. */
export type Heartbeat = () => Promise<void>;

export interface TimeLimit {
  /** Throws once only the margin is left. */
  heartbeat: Heartbeat;
  /** The same for recording what was done, which may use the margin. */
  lastHeartbeat: Heartbeat;
}

export function timeLimit(ctx: Context, { at, signal }: Deadline): TimeLimit {
  const margin = Math.min(MAX_MARGIN_MS, Math.max(0, at - ctx.clock.now()) * MARGIN_SHARE);
  const until = (end: number) => (): Promise<void> =>
    signal?.aborted || ctx.clock.now() >= end ? Promise.reject(new OutOfTimeError()) : Promise.resolve();
  return { heartbeat: until(at - margin), lastHeartbeat: until(at) };
}

/** False when a heartbeat cut the work short. */
export async function finishes(work: () => Promise<unknown>): Promise<boolean> {
  try {
    await work();
    return true;
  } catch (error) {
    if (error instanceof OutOfTimeError) return false;
    throw error;
  }
}

/** The collector deletes an unreferenced file after the grace period, so no writer may take even half that long. */
export function assertWithinGrace(ctx: Context, startedAt: number): void {
  if (ctx.clock.now() - startedAt < ctx.settings.graceMs / 2) return;
  const message = 'The work took so long that its files may have been collected. It must start again.';
  throw new InfraError('too_slow', message);
}
