import { InfraError } from '../../core/errors.js';
import type { Context, Deadline } from '../../ledger/context.js';

/** Time kept back for recording what was done. */
const MAX_MARGIN_MS = 30_000;
const MARGIN_SHARE = 0.2;

class OutOfTimeError extends InfraError {
  constructor() {
    super('out_of_time', 'Upkeep ran out of time. The next run goes on.');
  }
}

export interface TimeLimit {
  /** Work awaits this between its steps. It throws once only the margin is left. */
  pulse: () => Promise<void>;
  /** The same for recording what was done, which may use the margin. */
  lastPulse: () => Promise<void>;
}

export function timeLimit(ctx: Context, { at, signal }: Deadline): TimeLimit {
  const margin = Math.min(MAX_MARGIN_MS, Math.max(0, at - ctx.clock.now()) * MARGIN_SHARE);
  const until = (end: number) => (): Promise<void> =>
    signal?.aborted || ctx.clock.now() >= end ? Promise.reject(new OutOfTimeError()) : Promise.resolve();
  return { pulse: until(at - margin), lastPulse: until(at) };
}

/** False when a pulse cut the work short. */
export async function finishes(work: () => Promise<unknown>): Promise<boolean> {
  try {
    await work();
    return true;
  } catch (error) {
    if (error instanceof OutOfTimeError) return false;
    throw error;
  }
}
