import type { Arrival } from '../../core/arrival.js';
import { deliveryIdOf, isInFlight, arrivalOf, type DeliveryState } from '../../core/delivery.js';
import { InfraError } from '../../core/errors.js';
import { routesOf, type Route } from '../../ingest/route.js';
import type { Context } from '../../ledger/context.js';
import { listDatasets } from '../../ledger/datasets.js';
import { getDeliveries } from '../../ledger/deliveries.js';
import { enqueue } from '../../ledger/messages.js';
import { rawPages, type RawObject } from '../../ledger/raw-zone.js';
import { awaitDeliveries } from './drop.js';

type StateCounts = Partial<Record<DeliveryState, number>>;

export interface BackfillPlan {
  /** What the ledger has not heard of, and a contract takes or ignores. */
  files: Arrival[];
  /** The files that are not ignored, by dataset. */
  datasets: Record<string, { files: number; bytes: number }>;
  /** Objects that have a delivery already, as from an interrupted run. They are left alone. */
  known: StateCounts;
  /** Keys that no single contract takes. They are left alone too, so that they do not flood the quarantine. */
  unmatched: string[];
}

export interface BackfillProgress {
  total: number;
  finished: number;
  states: StateCounts;
}

interface BackfillOptions {
  filesPerSecond: number;
  /** The most files under way at once, and so the most that one of today's files can find ahead of it. */
  inFlight: number;
  onProgress?: (progress: BackfillProgress) => void;
}

const POLL_MS = 100;

/** Longer than any function runs. */
const STALL_MS = 20 * 60_000;

/** The ledger is the only record of progress, so planning again after an interruption gives what is left. */
export async function planBackfill(ctx: Context, prefix: string): Promise<BackfillPlan> {
  const datasets = await listDatasets(ctx);
  const plan: BackfillPlan = { files: [], datasets: {}, known: {}, unmatched: [] };
  for await (const page of rawPages(ctx, prefix)) {
    const routed = page.objects.map((object) => ({ ...object, routes: routesOf(datasets, object.info.key) }));
    const shares = routed.flatMap(sharesOf);
    const known = await getDeliveries(ctx, shares.map(deliveryIdOf));
    for (const arrival of shares.filter((share) => !known.has(deliveryIdOf(share)))) {
      plan.files.push(arrival);
      countFile(plan, arrival.sharedWith ?? '', arrival);
    }
    for (const { delivery, arrival, routes } of routed) {
      if (delivery) count(plan.known, delivery.state);
      else if (routes[0].kind === 'quarantine' && !routes[0].dataset) plan.unmatched.push(arrival.key);
      else plan.files.push(arrival);
      for (const { kind, dataset } of delivery ? [] : routes) {
        if (dataset && kind !== 'ignore' && kind !== 'marker') countFile(plan, dataset.name, arrival);
      }
    }
  }
  return plan;
}

/** A dataset that came to share a key after it had been delivered to another. */
function sharesOf({ delivery, routes }: RawObject & { routes: Route[] }): Arrival[] {
  if (delivery?.dataset === undefined || routes.length < 2) return [];
  const others = routes.filter(({ dataset }) => dataset?.name !== delivery.dataset);
  return others.map(({ dataset }) => ({ ...arrivalOf(delivery), sharedWith: dataset?.name }));
}

function countFile({ datasets }: BackfillPlan, dataset: string, { size }: Arrival): void {
  const { files = 0, bytes = 0 } = datasets[dataset] ?? {};
  datasets[dataset] = { files: files + 1, bytes: bytes + size };
}

/** Sends the plan's files through the ordinary pipeline, a few at a time, and waits for their verdicts. */
export async function runBackfill(
  ctx: Context,
  { files }: BackfillPlan,
  options: BackfillOptions,
): Promise<BackfillProgress> {
  const progress: BackfillProgress = { total: files.length, finished: 0, states: {} };
  const underWay = new Set<string>();
  const parts: string[] = [];
  const interval = 1000 / options.filesPerSecond;
  let [sent, nextSendAt, lastProgressAt] = [0, ctx.clock.now(), ctx.clock.now()];
  while (progress.finished < files.length) {
    const now = ctx.clock.now();
    // Time spent waiting for verdicts earns no burst afterwards.
    nextSendAt = Math.max(nextSendAt, now - POLL_MS);
    const due = Math.floor((now - nextSendAt) / interval) + 1;
    const batch = files.slice(sent, sent + Math.min(due, options.inFlight - underWay.size));
    if (batch.length > 0) await enqueue(ctx, batch);
    for (const arrival of batch) underWay.add(deliveryIdOf(arrival));
    sent += batch.length;
    nextSendAt += batch.length * interval;
    await ctx.clock.sleep(POLL_MS);
    if ((await collectVerdicts(ctx, underWay, progress, parts)) > 0) options.onProgress?.(progress);
    else if (underWay.size > 0 && batch.length === 0) {
      if (now - lastProgressAt > STALL_MS) throw stalled();
      continue;
    }
    lastProgressAt = now;
  }
  // Parts count as finished once they wait, or a batch larger than `inFlight` could never be sent whole.
  if (parts.length > 0) delete progress.states.waiting;
  for (const { state } of await awaitDeliveries(ctx, parts, { timeoutMs: STALL_MS })) count(progress.states, state);
  return progress;
}

/** Gives how many finished, and adds those that wait for their batch to `parts`. */
async function collectVerdicts(
  ctx: Context,
  underWay: Set<string>,
  progress: BackfillProgress,
  parts: string[],
): Promise<number> {
  const finished = [...(await getDeliveries(ctx, underWay)).values()].filter(({ state }) => !isInFlight(state));
  for (const { id, state } of finished) {
    underWay.delete(id);
    if (state === 'waiting') parts.push(id);
    count(progress.states, state);
  }
  progress.finished += finished.length;
  return finished.length;
}

function count(counts: StateCounts, state: DeliveryState): void {
  counts[state] = (counts[state] ?? 0) + 1;
}

function stalled(): InfraError {
  const message = `No file has had a verdict for ${STALL_MS / 60_000} minutes. Look at "lakegate dlq list", then run the backfill again.`;
  return new InfraError('backfill_stalled', message);
}
