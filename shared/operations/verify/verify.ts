import { isInFlight, type Delivery, type DeliveryState } from '../../core/delivery.js';
import { openBatches } from '../../ingest/batches/open-batches.js';
import { routesOf } from '../../ingest/route.js';
import type { Context } from '../../ledger/context.js';
import { listDatasets, type Dataset } from '../../ledger/datasets.js';
import { listDeliveries } from '../../ledger/delivery-lists.js';
import { rawPages } from '../../ledger/raw-zone.js';
import { auditMirror } from '../../mirrors/audit.js';
import { readRecords } from '../../mirrors/common/records.js';
import { mirrorStatuses } from '../../mirrors/status.js';
import { batchSummaryOf } from '../deliveries/batches.js';
import { overdueBatchSummary, batchCommand } from '../status/attention.js';
import { hasStalled, PATIENCE_MS } from '../sweep/nudges.js';
import { currentPatience, isOverdue } from '../sweep/reconcile.js';
import { verifyTable, type Difference, type TableAudit } from './verify-table.js';

export interface Verification {
  /** Object versions in the raw zone. */
  objects: number;
  /** Those so new that their events may still be in the queue. */
  pending: number;
  deliveries: Partial<Record<DeliveryState, number>>;
  tables: Omit<TableAudit, 'differences'>[];
  differences: Difference[];
}

/** Audits the raw zone against the ledger, and the ledger against the tables' files. */
export async function verify(ctx: Context, { dataset }: { dataset?: string } = {}): Promise<Verification> {
  const datasets = await listDatasets(ctx);
  const result: Verification = { objects: 0, pending: 0, deliveries: {}, tables: [], differences: [] };
  const patienceMs = await currentPatience(ctx);
  const feeds = (key: string): boolean => routesOf(datasets, key).some((route) => route.dataset?.name === dataset);
  for await (const page of rawPages(ctx, '')) {
    for (const { info, delivery } of page.objects) {
      if (dataset !== undefined && delivery?.dataset !== dataset && !feeds(info.key)) continue;
      result.objects++;
      if (delivery) continue;
      if (isOverdue(ctx, info.lastModified, patienceMs)) result.differences.push(unaccounted(info.key));
      else result.pending++;
    }
  }
  const deliveries = await listDeliveries(ctx, { dataset });
  for (const delivery of deliveries) {
    result.deliveries[delivery.state] = (result.deliveries[delivery.state] ?? 0) + 1;
    result.differences.push(...deliveryDifferences(delivery, ctx.clock.now()));
  }
  for (const name of dataset === undefined ? datasets.map((known) => known.name) : [dataset]) {
    const loaded = deliveries.filter((delivery) => delivery.dataset === name && delivery.state === 'loaded');
    const { differences, ...table } = await verifyTable(
      ctx,
      name,
      loaded.map(({ id }) => id),
    );
    result.tables.push(table);
    result.differences.push(...(await overdueBatches(ctx, datasets, name)));
    result.differences = result.differences.concat(differences, await damagedMirrors(ctx, name));
  }
  return result;
}

async function overdueBatches(ctx: Context, datasets: Dataset[], name: string): Promise<Difference[]> {
  const dataset = datasets.find((each) => each.name === name);
  const batches = dataset ? (await openBatches(ctx, dataset)).map(batchSummaryOf) : [];
  return batches
    .filter(({ overdueAt }) => overdueAt <= ctx.clock.now())
    .map((batch) => {
      const message = `${overdueBatchSummary(batch)} Run: lakegate ${batchCommand(batch.id)}`;
      return { code: 'overdue_batch', dataset: name, object: batch.name, message };
    });
}

async function damagedMirrors(ctx: Context, dataset: string): Promise<Difference[]> {
  const differences: Difference[] = [];
  for (const record of await readRecords(ctx, dataset)) {
    const flaws = await auditMirror(ctx, dataset, record);
    if (flaws.length === 0) continue;
    const status = (await mirrorStatuses(ctx, dataset)).find(({ mirror }) => mirror === record.mirror);
    const [aim, flag] = status?.state === 'retired' ? ['delete it', 'remove'] : ['copy it again', 'restart'];
    const remedy = `To ${aim}: lakegate table mirror ${dataset} --${flag} ${record.mirror}`;
    for (const { object, fault } of flaws) {
      const message = `The ${record.mirror} mirror is damaged. ${fault} ${remedy}`;
      differences.push({ code: 'damaged_mirror', dataset, object, message });
    }
  }
  return differences;
}

function unaccounted(key: string): Difference {
  return {
    code: 'unaccounted_object',
    object: key,
    message: 'The ledger has no delivery for it. Run: lakegate reconcile',
  };
}

function deliveryDifferences(delivery: Delivery, now: number): Difference[] {
  const { id, dataset, key, state, rows } = delivery;
  const about = { dataset, delivery: id, object: key };
  if (isInFlight(state) && hasStalled(delivery, now, PATIENCE_MS)) {
    return [
      { code: 'stalled_delivery', ...about, message: `It has been ${state} for too long. Run: lakegate reconcile` },
    ];
  }
  if (!rows || rows.read === rows.accepted + rows.rejected + (rows.erased ?? 0)) return [];
  const message =
    `${rows.read} rows were read, but ${rows.accepted} were accepted and ` +
    `${rows.rejected} rejected${rows.erased ? `, and ${rows.erased} erased` : ''}.`;
  return [{ code: 'rows_unaccounted', ...about, message }];
}
