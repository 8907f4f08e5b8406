// When a committer looks at a table's batches. Every part sends a wake-up, and a look lists whole folders, so looking
// once for each would cost the square of the parts. Looks are spaced out instead, and one answers all earlier wake-ups.
import { digest } from '../../core/digest.js';
import { openBatches, type OpenBatch } from '../../ingest/batches/open-batches.js';
import type { Context } from '../../ledger/context.js';
import { listDatasets, type Dataset } from '../../ledger/datasets.js';
import { reportSettled, updateDelivery } from '../../ledger/deliveries.js';
import { faultAfter, lastErrorOf, type Fault } from '../../ledger/faults.js';
import { getBody, putItem, deleteItem, type LedgerKey } from '../../ledger/items.js';
import { enqueue, type WakeUp } from '../../ledger/messages.js';
import type { Heartbeat } from '../../ledger/time-limit.js';
import { changeTable } from '../../table/change-table.js';
import type { TableTransaction } from '../../table/transaction.js';
import { isCrash } from '../modes/decide.js';
import { planBatch, type BatchOptions, type BatchStep } from './plan-batch.js';

interface LastLook {
  /** When it began. */
  at: number;
  /** No other begins until then. */
  restUntil: number;
  /** Names the wake-up that was kept, to come back after a failure or when a batch's quiet time ends. */
  timer?: string;
  /** Why it failed, and on which batch. */
  fault?: Fault & { batch?: string; delivery?: string };
}

/** How far the clocks of two functions may differ before a wake-up is dropped unseen, and left to the sweep. */
const CLOCK_SKEW_MS = 1000;
/** The rest after a look, for each part of a batch that is still open. It holds looks to about ten requests a second. */
const REST_MS_PER_PART = 3;
/** A look at so few parts costs little more than putting its wake-up off, so no rest follows it. */
const FEW_PARTS = 20;
/** A longer wait is left to the sweep, so that no message grows old in the queue. */
const MAX_TIMER_MS = 6 * 60_000;

function lookKey(dataset: string): LedgerKey {
  return { pk: `table#${dataset}`, sk: 'batch-look' };
}

function timerName({ delivery, at }: WakeUp): string {
  return `${delivery} ${at}`;
}

export function readLastLook(ctx: Context, dataset: string): Promise<LastLook | undefined> {
  return getBody<LastLook>(ctx, lookKey(dataset));
}

/** The wake-ups that no look has answered yet, and the earliest time for the next. */
export async function unanswered<W extends WakeUp>(
  ctx: Context,
  dataset: string,
  wakeUps: W[],
): Promise<{ open: W[]; notBefore: number }> {
  const last = wakeUps.length > 0 ? await readLastLook(ctx, dataset) : undefined;
  const open = wakeUps.filter(
    (wakeUp) => !last || (wakeUp.at ?? 0) + CLOCK_SKEW_MS > last.at || timerName(wakeUp) === last.timer,
  );
  return { open, notBefore: last?.restUntil ?? 0 };
}

export interface LookOptions extends Pick<BatchOptions, 'checkColumns'> {
  heartbeat?: Heartbeat;
  /** No batch is begun after this time. */
  lastStart: number;
}

/**
 * Takes each batch of the table as far as it can go. Gives the time at which the wake-up of `timer` should come back,
 * if it should. One batch's fault does not hold up another: it is thrown at the end, and that wake-up must then come back.
 */
export async function lookAtBatches(
  ctx: Context,
  name: string,
  timer: WakeUp | undefined,
  options: LookOptions,
): Promise<number | undefined> {
  const at = ctx.clock.now();
  const dataset = (await listDatasets(ctx)).find((each) => each.name === name);
  const faults: { error: unknown; batch?: OpenBatch }[] = [];
  const batches =
    (dataset && (await openBatches(ctx, dataset).catch((error: unknown) => void faults.push({ error })))) ?? [];
  let [again, waiting] = [Infinity, 0];
  for (const batch of batches) {
    const step: BatchStep | undefined =
      ctx.clock.now() < options.lastStart
        ? await advanceBatch(ctx, dataset!, batch, options).catch(
            (error: unknown) => void faults.push({ error, batch }),
          )
        : { quietAt: at, moved: [] };
    again = Math.min(again, step?.quietAt ?? Infinity);
    waiting += step?.moved.length ? 0 : Math.max(batch.rows.length, step?.listed ?? 0);
  }
  const comesBack = again < at + MAX_TIMER_MS;
  const look: LastLook = {
    at,
    restUntil: ctx.clock.now() + (waiting > FEW_PARTS ? Math.ceil((waiting * REST_MS_PER_PART) / 1000) * 1000 : 0),
    timer: comesBack || faults.length > 0 ? timer && timerName(timer) : undefined,
    fault: faults.length > 0 ? await recordFault(ctx, name, faults[0]) : undefined,
  };
  await ctx.items.write(putItem(lookKey(name), look));
  if (faults.length > 0) throw faults[0].error;
  return comesBack ? again : undefined;
}

/** The error is shown on the batch's newest part, which is the marker if it has one. */
async function recordFault(
  ctx: Context,
  dataset: string,
  { error, batch }: { error: unknown; batch?: OpenBatch },
): Promise<LastLook['fault']> {
  const fault = faultAfter((await readLastLook(ctx, dataset))?.fault, error, ctx.clock.now());
  const delivery = batch?.rows.reduce((newest, row) => (row.eventTime > newest.eventTime ? row : newest)).delivery;
  if (delivery !== undefined) {
    await updateDelivery(ctx, delivery, (current) =>
      current?.state === 'waiting' ? { ...current, ...lastErrorOf(error), commitFailures: fault.failures } : undefined,
    );
  }
  return { ...fault, batch: batch?.name, delivery };
}

/** Adds to the transaction of a look, before and after it is planned. */
export type LookWrapper = (tx: TableTransaction, plan: () => Promise<BatchStep>) => Promise<BatchStep>;

/** One transaction for one batch, and whatever follows from it. */
export async function advanceBatch(
  ctx: Context,
  dataset: Dataset,
  batch: OpenBatch,
  options: Omit<BatchOptions, 'beginLoad'> & { heartbeat?: Heartbeat; around?: LookWrapper },
): Promise<BatchStep> {
  const startedAt = ctx.clock.now();
  const crashes = new CrashCount(ctx, batch);
  const { around = (_, planned) => planned() } = options;
  const beginLoad = options.closedBy ? undefined : (): Promise<number> => crashes.begin();
  const plan = (tx: TableTransaction): Promise<BatchStep> =>
    around(tx, () => planBatch(tx, batch, dataset.contract, { ...options, beginLoad }));
  const { result, snapshot } = await changeTable(ctx, dataset.name, plan, { heartbeat: options.heartbeat }).catch(
    async (error: unknown) => {
      if (!isCrash(error)) await crashes.takeBack();
      throw error;
    },
  );
  await crashes.clear();
  if (snapshot) ctx.metrics?.record({ CommitDuration: ctx.clock.now() - startedAt }, { dataset: dataset.name });
  for (const delivery of result.moved) reportSettled(ctx, delivery, snapshot?.['snapshot-id']);
  await enqueue(
    ctx,
    result.moved.filter(({ state }) => state === 'validating'),
  );
  return result;
}

/** The count is raised before a batch is loaded and cleared afterwards, so it shows how many committers died on it. */
class CrashCount {
  private earlier: number | undefined;
  private readonly key: LedgerKey;

  constructor(
    private readonly ctx: Context,
    { dataset, name }: OpenBatch,
  ) {
    this.key = { pk: `table#${dataset}`, sk: `batch-crashes ${digest(name)}` };
  }

  async begin(): Promise<number> {
    this.earlier ??= (await getBody<number>(this.ctx, this.key)) ?? 0;
    await this.ctx.items.write(putItem(this.key, this.earlier + 1));
    return this.earlier;
  }

  async takeBack(): Promise<void> {
    if (this.earlier !== undefined) await this.ctx.items.write(putItem(this.key, this.earlier));
  }

  async clear(): Promise<void> {
    if (this.earlier !== undefined) await this.ctx.items.write(deleteItem(this.key));
  }
}
