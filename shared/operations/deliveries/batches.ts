// What an operator can see of incomplete batches, and do with them.
import { advanceBatch } from '../../commit/batches/look.js';
import { inspectBatch } from '../../commit/batches/plan-batch.js';
import { businessDateOf, isMarkerKey } from '../../contract/keys.js';
import { compareText } from '../../core/column-type.js';
import { mapConcurrent } from '../../core/concurrent.js';
import { moved, type Delivery, type Operator, type Move } from '../../core/delivery.js';
import { digest } from '../../core/digest.js';
import { UsageError, InfraError } from '../../core/errors.js';
import type { Lack } from '../../core/lack.js';
import { shortId } from '../../core/wording.js';
import { openBatches, type OpenBatch } from '../../ingest/batches/open-batches.js';
import type { Context } from '../../ledger/context.js';
import { requireDataset, listDatasets, type Dataset } from '../../ledger/datasets.js';
import { getDeliveries } from '../../ledger/deliveries.js';
import { listDeliveries } from '../../ledger/delivery-lists.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { newColumnProblem } from '../../mirrors/refusals.js';
import { changeTable } from '../../table/change-table.js';
import { readContractVersion } from '../../table/contract-versions.js';
import type { TableTransaction } from '../../table/transaction.js';

export interface BatchSummary {
  id: string;
  dataset: string;
  /** The folder, the manifest's key, or the parts' key with `{n}` for their number. */
  name: string;
  source?: string;
  businessDate?: string;
  /** The parts and markers that are waiting. */
  waiting: number;
  /** When the first of them arrived, and when the batch comes to need a person. */
  since: number;
  overdueAt: number;
}

export interface BatchDetail extends BatchSummary {
  lacks: Lack[];
  /** It lacks only quiet time, which ends then. */
  quietAt?: number;
  /** The marker first. */
  members: { key: string; state: Lack['state']; delivery?: string; rows?: number }[];
}

export interface BatchAction {
  batch: BatchSummary;
  /** As they now stand. In a dry run, those that are waiting. */
  deliveries: Delivery[];
}

interface Found {
  dataset: Dataset;
  batch: OpenBatch;
}

/** Each look lists every open batch, so the pause between looks doubles. */
const FIRST_PAUSE_MS = 250;
const MAX_PAUSE_MS = 8000;
/** As long as a validator may run. */
const CLOSE_TIMEOUT_MS = 15 * 60_000;

export function batchSummaryOf({ dataset, name, kind, source, rows, since, overdueAt }: OpenBatch): BatchSummary {
  const businessDate =
    source &&
    rows
      .map(({ key }) => businessDateOf(source, key) ?? '')
      .sort()
      .at(-1);
  return {
    id: digest(dataset, source?.name ?? null, kind, name),
    dataset,
    name,
    source: source?.name,
    businessDate: businessDate || undefined,
    waiting: rows.length,
    since,
    overdueAt,
  };
}

async function findAll(ctx: Context, only?: string): Promise<Found[]> {
  if (only !== undefined) await requireDataset(ctx, only);
  const datasets = (await listDatasets(ctx)).filter(({ name }) => only === undefined || name === only);
  const lists = await mapConcurrent(datasets, REQUEST_CONCURRENCY, async (dataset) =>
    (await openBatches(ctx, dataset)).map((batch) => ({ dataset, batch })),
  );
  return lists.flat();
}

/** By its name, or by a prefix of its id or of the id of one of its waiting deliveries. */
async function findBatch(ctx: Context, wanted: string, dataset?: string): Promise<Found> {
  const isNamed = ({ batch }: Found): boolean =>
    [wanted, `${wanted}/`].includes(batch.name) ||
    (wanted.length >= 4 &&
      [batchSummaryOf(batch).id, ...batch.rows.map((row) => row.delivery)].some((id) => id.startsWith(wanted)));
  const found = (await findAll(ctx, dataset)).filter(isNamed);
  if (found.length === 1) return found[0];
  throw found.length === 0
    ? new UsageError('unknown_batch', `No incomplete batch is named "${wanted}". See: lakegate batch list`)
    : new UsageError(
        'ambiguous_id',
        `"${wanted}" names several batches. Give the id that "lakegate batch list" shows.`,
      );
}

/** Each with what it lacks, which takes a listing of its folder. Oldest first within a dataset. */
export async function listBatches(ctx: Context, dataset?: string, part?: string): Promise<BatchDetail[]> {
  const hasPart = ({ batch }: Found): boolean => part === undefined || batch.rows.some((row) => row.delivery === part);
  return mapConcurrent((await findAll(ctx, dataset)).filter(hasPart), REQUEST_CONCURRENCY, (found) =>
    describe(ctx, found),
  );
}

export async function showBatch(ctx: Context, wanted: string, dataset?: string): Promise<BatchDetail> {
  return describe(ctx, await findBatch(ctx, wanted, dataset));
}

async function describe(ctx: Context, { dataset, batch }: Found): Promise<BatchDetail> {
  const { minRows } = (await readContractVersion(ctx, dataset.contract)).contract.checks;
  const { members, readiness } = await inspectBatch(ctx, batch, { hash: dataset.contract, minRows });
  const { lacks = [], quietAt = undefined } = readiness.kind === 'incomplete' ? readiness : {};
  const listed = [...(members?.marker ? [members.marker] : []), ...(members?.parts ?? [])];
  return {
    ...batchSummaryOf(batch),
    lacks,
    quietAt,
    members: listed.map(({ key, delivery }) => ({
      key,
      state: delivery?.state ?? 'unseen',
      delivery: delivery?.id,
      rows: delivery?.rows?.accepted,
    })),
  };
}

/** Whether a batch of any of these parts will go on by this time, with nothing more from the vendor or an operator. */
export async function willBatchMove(ctx: Context, parts: Delivery[], until: number): Promise<boolean> {
  const ids = new Set(parts.map(({ id }) => id));
  for (const dataset of new Set(parts.map((part) => part.dataset))) {
    for (const found of await findAll(ctx, dataset)) {
      if (!found.batch.rows.some((row) => ids.has(row.delivery))) continue;
      const { lacks, quietAt = 0, members } = await describe(ctx, found);
      const isOnItsWay = ({ state }: Lack): boolean => state === 'unseen' || state === 'validating';
      // A manifest that is being read does not yet show which parts it lists.
      const awaitsManifest = found.batch.kind === 'unlisted' && (await hasManifestInFlight(ctx, found));
      if (awaitsManifest || (lacks.every(isOnItsWay) && quietAt < until && members.length > 0)) return true;
    }
  }
  return false;
}

async function hasManifestInFlight(ctx: Context, { batch: { dataset, source } }: Found): Promise<boolean> {
  const validating = await listDeliveries(ctx, { dataset, states: ['validating'] });
  return validating.some(({ key }) => source && isMarkerKey(source, key));
}

async function waitingIn(ctx: Context, { rows }: OpenBatch): Promise<Delivery[]> {
  const known = await getDeliveries(
    ctx,
    rows.map((row) => row.delivery),
  );
  return [...known.values()].filter(({ state }) => state === 'waiting').sort((a, b) => compareText(a.key, b.key));
}

type ActionOptions = Operator & { dataset?: string; dryRun?: boolean };

/** Loads the parts that have come, without those that are absent or bad. It waits for any that are being validated. */
export async function closeBatch(
  ctx: Context,
  wanted: string,
  { dataset, dryRun, ...closedBy }: ActionOptions,
): Promise<BatchAction> {
  let found = await findBatch(ctx, wanted, dataset);
  const batch = batchSummaryOf(found.batch);
  if (dryRun) return { batch, deliveries: await waitingIn(ctx, found.batch) };
  const until = ctx.clock.now() + CLOSE_TIMEOUT_MS;
  for (let pause = FIRST_PAUSE_MS; ctx.clock.now() < until; pause = Math.min(pause * 2, MAX_PAUSE_MS)) {
    const { moved: deliveries, readiness } = await advanceBatch(ctx, found.dataset, found.batch, {
      checkColumns: newColumnProblem,
      closedBy,
    });
    const lacks = readiness?.kind === 'incomplete' ? readiness.lacks : [];
    const isUnderWay =
      !readiness || [...deliveries, ...lacks].some(({ state }) => state === 'validating' || state === 'staged');
    if (!isUnderWay && lacks.length > 0) {
      throw new UsageError(
        'nothing_to_close',
        `The batch ${batch.name} has no waiting part that could load. See: lakegate batch show ${shortId(batch.id)}`,
      );
    }
    if (!isUnderWay) return { batch, deliveries };
    await ctx.clock.sleep(pause);
    const current = (await findAll(ctx, batch.dataset)).find((each) => batchSummaryOf(each.batch).id === batch.id);
    found = current ?? { ...found, dataset: (await listDatasets(ctx)).find(({ name }) => name === batch.dataset)! };
  }
  throw new InfraError(
    'wait_timeout',
    `Parts of ${batch.name} are still being checked. Close it again once they are done.`,
  );
}

/** Gives up on a batch. Its waiting parts are discarded, and the table keeps what it has. */
export async function discardBatch(
  ctx: Context,
  wanted: string,
  { dataset, dryRun, ...operator }: ActionOptions,
): Promise<BatchAction> {
  const { batch } = await findBatch(ctx, wanted, dataset);
  const move: Move = {
    state: 'discarded',
    reason: { code: 'discarded', message: `Discarded with its batch by ${operator.actor}.` },
    ...operator,
  };
  const plan = async (tx: TableTransaction): Promise<Delivery[]> => {
    const known = await getDeliveries(
      ctx,
      batch.rows.map((row) => row.delivery),
    );
    const open = [...known.values()].filter(({ state }) => ['waiting', 'quarantined', 'failed'].includes(state));
    for (const { id, state } of open)
      tx.move(id, { ...move, from: state, set: { batch: undefined }, endsWait: batch.dataset });
    return dryRun ? open : open.map((delivery) => moved(delivery, move, ctx.clock.now()));
  };
  return { batch: batchSummaryOf(batch), deliveries: (await changeTable(ctx, batch.dataset, plan, { dryRun })).result };
}
