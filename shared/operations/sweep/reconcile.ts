import type { Arrival } from '../../core/arrival.js';
import type { Delivery } from '../../core/delivery.js';
import { messageCount } from '../../core/ports/queues.js';
import type { Context } from '../../ledger/context.js';
import { listDatasets } from '../../ledger/datasets.js';
import { enqueue } from '../../ledger/messages.js';
import { rawPages, type RawPage } from '../../ledger/raw-zone.js';
import {
  PATIENCE_MS,
  resendStalled,
  unpauseTable,
  wakeInbox,
  wakeRebuilds,
  wakeWaiting,
  type NudgeOptions,
} from './nudges.js';

interface Nudges {
  /** Being validated by nobody. Their events were sent again. */
  stalled: Delivery[];
  /** Staged, with no commit coming. Their committers were woken. */
  waiting: Delivery[];
  /** Tables whose ledger changes had been left unfinished. */
  unpaused: string[];
}

interface Reconciliation extends Nudges {
  objectsChecked: number;
  /** Objects that the ledger had not heard of. Events were sent for them. */
  lost: Arrival[];
}

/** Does at once, and for the whole prefix, what the scheduled sweep does a little at a time. */
export async function reconcile(
  ctx: Context,
  { prefix = '', dryRun }: { prefix?: string; dryRun?: boolean } = {},
): Promise<Reconciliation> {
  const options = { dryRun, patienceMs: await currentPatience(ctx) };
  const found: Reconciliation = { objectsChecked: 0, lost: [], ...(await nudge(ctx, options)) };
  for await (const page of rawPages(ctx, prefix)) {
    found.objectsChecked += page.objects.length;
    found.lost.push(...(await resendLost(ctx, page, options)));
  }
  return found;
}

/** While the queues are empty no message is on its way, and there is nothing to wait for. */
export async function currentPatience(ctx: Context): Promise<number> {
  const { ingest, wakeUp } = ctx.settings.queues;
  const depths = [await ctx.queues.depth(ingest), await ctx.queues.depth(wakeUp)];
  return depths.some((depth) => messageCount(depth) > 0) ? PATIENCE_MS : 0;
}

/** `since` leaves older objects alone. */
export async function resendLost(
  ctx: Context,
  page: RawPage,
  options: NudgeOptions & { since?: number },
): Promise<Arrival[]> {
  const { patienceMs, dryRun, since = 0 } = options;
  const lost = page.objects
    .filter(
      ({ delivery, info }) => !delivery && info.lastModified >= since && isOverdue(ctx, info.lastModified, patienceMs),
    )
    .map(({ arrival }) => arrival);
  if (!dryRun && lost.length > 0) await enqueue(ctx, lost);
  return lost;
}

/** With no patience the clocks are not compared at all, since the bucket's may be ahead. */
export function isOverdue(ctx: Context, time: number, patienceMs: number): boolean {
  return patienceMs === 0 || time + patienceMs <= ctx.clock.now();
}

export async function nudge(ctx: Context, options: NudgeOptions): Promise<Nudges> {
  const nudges: Nudges = { stalled: await resendStalled(ctx, options), waiting: [], unpaused: [] };
  const faults: unknown[] = [];
  for (const { name } of await listDatasets(ctx)) {
    // One table's fault must not keep the tables after it from being nudged.
    try {
      nudges.waiting.push(...(await wakeInbox(ctx, name, options)));
      await wakeWaiting(ctx, name, options);
      if (await unpauseTable(ctx, name, options)) nudges.unpaused.push(name);
    } catch (error) {
      faults.push(error);
    }
  }
  if (!options.dryRun) await wakeRebuilds(ctx).catch((error: unknown) => faults.push(error));
  if (faults.length > 0) throw faults[0];
  return nudges;
}
