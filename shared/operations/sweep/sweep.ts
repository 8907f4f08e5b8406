import { deliveryIdOf } from '../../core/delivery.js';
import { DAY_MS } from '../../core/durations.js';
import { messageOf } from '../../core/errors.js';
import type { Context, Deadline } from '../../ledger/context.js';
import { getDelivery } from '../../ledger/deliveries.js';
import { putItem } from '../../ledger/items.js';
import { requestAllMirrors, enqueue } from '../../ledger/messages.js';
import { rawPages } from '../../ledger/raw-zone.js';
import { PATIENCE_MS } from './nudges.js';
import { readSweepPosition, POSITION_KEY, type SweepPosition } from './position.js';
import { nudge, resendLost } from './reconcile.js';

/** How far before the first sweep an upload can still have been meant for this stack. */
const LOOKBACK_MS = DAY_MS;

/** A run's share of a large raw zone, at a thousand objects a page. It caps what the sweep costs. */
const PAGES_PER_RUN = 5;

/** The parts of a sweep. One that fails does not keep the others from running. */
const CHORES: Record<string, (ctx: Context, deadline: Deadline) => Promise<void>> = {
  async 'stalled work'(ctx) {
    const { stalled, waiting, unpaused } = await nudge(ctx, { patienceMs: PATIENCE_MS });
    for (const { id, key, state } of [...stalled, ...waiting]) ctx.log.warn('Nudged', { delivery: id, key, state });
    for (const dataset of unpaused) ctx.log.warn('Finished a ledger change', { dataset });
  },
  mirrors: requestAllMirrors,
  'lost events': findLostEvents,
};

/** The scheduled safety net: whatever a lost message or a dead process left undone is set going again. */
export async function sweep(ctx: Context, deadline: Deadline): Promise<void> {
  const failures: unknown[] = [];
  for (const [chore, run] of Object.entries(CHORES)) {
    await run(ctx, deadline).catch((error: unknown) => {
      ctx.log.error('Part of the sweep failed', { chore, error: messageOf(error) });
      failures.push(error);
    });
  }
  if (failures.length > 0) throw failures[0];
}

async function findLostEvents(ctx: Context, deadline: Deadline): Promise<void> {
  const stored = await readSweepPosition(ctx);
  const since = stored?.since ?? ctx.clock.now() - LOOKBACK_MS;
  const lastStart = (ctx.clock.now() + deadline.at) / 2;
  let unheard = stored?.unheard;
  if (unheard && (await getDelivery(ctx, deliveryIdOf(unheard.arrival)))) unheard = undefined;
  // The listing may take many runs to come back to it.
  if (unheard) await enqueue(ctx, [unheard.arrival]);
  let pages = 0;
  for await (const page of rawPages(ctx, '', stored?.cursor)) {
    const lost = await resendLost(ctx, page, { patienceMs: PATIENCE_MS, since });
    for (const { key } of lost) ctx.log.warn('An event was lost, and is sent again', { key });
    if (lost.length > 0) unheard ??= { arrival: lost[0], since: ctx.clock.now() - PATIENCE_MS };
    await ctx.items.write(putItem(POSITION_KEY, { since, cursor: page.cursor, unheard } satisfies SweepPosition));
    if (++pages === PAGES_PER_RUN || ctx.clock.now() >= lastStart) return;
  }
}
