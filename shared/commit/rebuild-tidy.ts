// What follows the end of a rebuild. The sweep asks for it again until the rebuild's record is gone.
import { baseFolderOf } from '../contract/keys.js';
import { sourcesOf } from '../contract/model.js';
import { mapConcurrent } from '../core/concurrent.js';
import { moved, type Delivery } from '../core/delivery.js';
import { MAX_TRANSACTION_ITEMS } from '../core/ports/items.js';
import { routesOf } from '../ingest/route.js';
import type { Context } from '../ledger/context.js';
import { listDatasets } from '../ledger/datasets.js';
import { updateDelivery } from '../ledger/deliveries.js';
import { deleteItem, transact } from '../ledger/items.js';
import { REQUEST_CONCURRENCY } from '../ledger/lake-objects.js';
import { enqueue } from '../ledger/messages.js';
import { matchToLedger, versionsUnder } from '../ledger/raw-zone.js';
import {
  closedRebuildDelete,
  readClosedRebuild,
  type ClosedRebuild,
  type RebuildRef,
} from '../ledger/rebuild/records.js';
import { shadowPartition } from '../ledger/rebuild/shadow.js';

/** Longer than any function runs, so that none still writes to the shadow, or judges a file by the old contract. */
const AFTERMATH_MS = 20 * 60_000;

const JUDGED_TOO_SOON = {
  code: 'contract_changed',
  message: 'It came just as a rebuild changed the contract, so it is checked again.',
};

/** Deletes the shadow's items. Its files are no longer roots, so the collector takes those that the table has not. */
export async function tidyRebuild(
  ctx: Context,
  rebuild: RebuildRef,
  { lastStart, resend }: { lastStart: number; resend: boolean },
): Promise<'done' | 'busy'> {
  const closed = resend ? await readClosedRebuild(ctx, rebuild) : undefined;
  if (!closed) return 'done';
  const isLast = ctx.clock.now() > closed.closedAt + AFTERMATH_MS;
  await retryStragglers(ctx, closed);
  for (;;) {
    const query = { table: 'ledger', hash: shadowPartition(rebuild), limit: MAX_TRANSACTION_ITEMS } as const;
    const { items, cursor } = await ctx.items.query(query);
    const writes = items.map(({ pk, sk }) => deleteItem({ pk: String(pk), sk: String(sk) }));
    if (writes.length > 0 && (await transact(ctx, writes)) === 'conflict') return 'busy';
    if (!cursor) break;
    if (ctx.clock.now() >= lastStart) return 'busy';
  }
  if (isLast) await ctx.items.write(closedRebuildDelete(rebuild));
  return 'done';
}

/**
 * A verdict of `quarantined` or `ignored` needs no commit, so the old contract can give one while the swap is under way.
 * A staged file needs nothing here: the commit sends it back. One that went only to another dataset gets a further delivery.
 */
async function retryStragglers(ctx: Context, { dataset, swapped }: ClosedRebuild): Promise<void> {
  if (!swapped) return;
  const datasets = await listDatasets(ctx);
  const own = datasets.filter(({ name }) => name === dataset);
  const isTaken = (key: string): boolean =>
    routesOf(datasets, key).some((route) => route.kind !== 'ignore' && route.dataset === own[0]);
  const listed = await versionsUnder(ctx, own.flatMap(sourcesOf).map(baseFolderOf));
  const recent = listed.filter(({ key, lastModified }) => lastModified >= swapped.since && isTaken(key));
  const isStraggler = (delivery: Delivery | undefined): delivery is Delivery => {
    const { state, reason, contract, batch, timeline = [] } = delivery ?? {};
    const isUnderOld =
      reason?.code === 'ignored' || (state === 'quarantined' && (contract ?? swapped.base) === swapped.base);
    const isOnce = timeline.every((entry) => !entry.actor && entry.reason?.code !== JUDGED_TOO_SOON.code);
    return isUnderOld && isOnce && !batch && (state === 'ignored' || (timeline.at(-1)?.at ?? 0) >= swapped.since);
  };
  const objects = await matchToLedger(ctx, recent, dataset);
  const unshared = objects.flatMap(({ arrival, delivery }) => (!delivery && arrival.sharedWith ? arrival : []));
  const stragglers = objects.map(({ delivery }) => delivery).filter(isStraggler);
  const reopened = await mapConcurrent(stragglers, REQUEST_CONCURRENCY, ({ id }) =>
    updateDelivery(ctx, id, (current) =>
      isStraggler(current)
        ? moved(current, { state: 'validating', reason: JUDGED_TOO_SOON }, ctx.clock.now())
        : undefined,
    ),
  );
  if (reopened.length + unshared.length > 0) await enqueue(ctx, [...reopened, ...unshared]);
}
