// Finds all that the quarantine holds of a dataset, and the attempts that may still add to it. It goes by a listing,
// which also shows what earlier and failed attempts left.
import { matchesSource } from '../../contract/keys.js';
import { sourcesOf, type Contract } from '../../contract/model.js';
import { mapConcurrent } from '../../core/concurrent.js';
import { newDelivery, type Delivery } from '../../core/delivery.js';
import { groupBy } from '../../core/group-by.js';
import type { ObjectInfo } from '../../core/ports/objects.js';
import type { Report } from '../../core/report.js';
import type { Context } from '../../ledger/context.js';
import { getDeliveries } from '../../ledger/deliveries.js';
import { listDeliveries } from '../../ledger/delivery-lists.js';
import { decodeDocument } from '../../ledger/stored-json.js';

export interface Evidence {
  delivery: Delivery;
  objects: ObjectInfo[];
}

export const DELIVERIES_AT_ONCE = 4;
const POLL_MS = 1000;

/** Waits for the attempts that are running now, so that what they write is there to be found. Later ones see the new rules. */
export async function awaitAttempts(ctx: Context, contract: Contract, onWait?: (count: number) => void): Promise<void> {
  const isRunning = ({ state, attempt }: Delivery): boolean =>
    state === 'validating' && (attempt?.until ?? 0) > ctx.clock.now();
  // The index lags, and the quarantine's listing does not.
  const indexed = await listDeliveries(ctx, { dataset: contract.dataset, states: ['validating'] });
  const listed = (await listEvidence(ctx, contract)).map(({ delivery }) => delivery);
  const known = await getDeliveries(
    ctx,
    [...indexed, ...listed.filter(isRunning)].map(({ id }) => id),
  );
  for (let running = [...known.values()].filter(isRunning); running.length > 0;) {
    onWait?.(running.length);
    await ctx.clock.sleep(POLL_MS);
    const now = await getDeliveries(
      ctx,
      running.map(({ id }) => id),
    );
    running = [...now.values()].filter(
      (each) => isRunning(each) && each.attempt?.id === known.get(each.id)?.attempt?.id,
    );
  }
}

/** With the deliveries of the same keys that went to another dataset or to none. */
export async function listEvidence(ctx: Context, contract: Contract): Promise<Evidence[]> {
  const objects: ObjectInfo[] = [];
  let cursor: string | undefined;
  do {
    const page = await ctx.objects.list(ctx.settings.buckets.quarantine, '', { cursor });
    objects.push(...page.objects);
    cursor = page.cursor;
  } while (cursor !== undefined);
  const byId = groupBy(
    objects.filter(({ key }) => /^[0-9a-f]+\//.test(key)),
    ({ key }) => key.slice(0, key.indexOf('/')),
  );
  const known = await getDeliveries(ctx, byId.keys());
  const unheard = await mapConcurrent(
    [...byId].filter(([id]) => !known.has(id)),
    DELIVERIES_AT_ONCE,
    ([id, own]) => deliveryInReport(ctx, id, own),
  );
  return [...known.values(), ...unheard.flat()]
    .filter(
      ({ dataset, key }) =>
        dataset === contract.dataset || sourcesOf(contract).some((source) => matchesSource(source, key)),
    )
    .map((delivery) => ({ delivery, objects: byId.get(delivery.id) ?? [] }));
}

/** A rebuild that was cancelled may have judged a file that the table's own ledger has never heard of. */
async function deliveryInReport(ctx: Context, id: string, objects: ObjectInfo[]): Promise<Delivery[]> {
  const report = objects.find(({ key, size }) => key.endsWith('/report.json') && size > 0);
  const bytes = report && (await ctx.objects.get({ bucket: report.bucket, key: report.key }));
  if (!bytes?.length) return [];
  const { file: key, dataset } = decodeDocument<Report>(bytes, id);
  const arrival = { bucket: ctx.settings.buckets.raw, key, etag: '', size: 0, eventTime: 0 };
  return [{ ...newDelivery(arrival, 0), id, dataset }];
}
