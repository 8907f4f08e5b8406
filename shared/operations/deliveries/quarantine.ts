import { moved, OBJECT_GONE, type Delivery, type DeliveryState, type Operator } from '../../core/delivery.js';
import { UsageError } from '../../core/errors.js';
import { addressOf } from '../../core/location.js';
import type { Report } from '../../core/report.js';
import { findCorrection, wasCorrected, type Correction } from '../../ingest/corrections.js';
import type { Context } from '../../ledger/context.js';
import { findDelivery } from '../../ledger/deliveries.js';
import { listDeliveries, type DeliveryFilter } from '../../ledger/delivery-lists.js';
import { enqueue, wakeBatches } from '../../ledger/messages.js';
import { decodeDocument } from '../../ledger/stored-json.js';
import { decideOnDelivery } from '../../table/rebuilds.js';

export type QuarantineAction = 'retry' | 'release' | 'discard';

interface ActionOptions extends Operator {
  dryRun?: boolean;
}

export interface ActionResult {
  delivery: Delivery;
  /** False when the action had already been taken. Under `dryRun`, whether it would do anything. */
  changed: boolean;
  /** Before a retry or a release: a loaded file that may have put this one right. */
  correction?: Correction;
}

/** The states that each action starts from. */
const STARTS: Record<QuarantineAction, DeliveryState[]> = {
  retry: ['quarantined', 'discarded'],
  release: ['quarantined', 'duplicate'],
  discard: ['quarantined'],
};

const REOPENINGS = {
  retry: { code: 'retried', message: 'It is checked again under the current contract.' },
  release: { code: 'released', message: 'It is checked again, with the quality and duplicate checks waived.' },
} as const;

export function listQuarantine(ctx: Context, filter: Omit<DeliveryFilter, 'states'> = {}): Promise<Delivery[]> {
  return listDeliveries(ctx, { ...filter, states: ['quarantined'] });
}

/** A delivery by its id or a prefix, and its report. A clean file has none. */
export async function showDelivery(
  ctx: Context,
  id: string,
): Promise<{ delivery: Delivery; report?: Report; correction?: Correction }> {
  const delivery = await findDelivery(ctx, id);
  const correction = await findCorrection(ctx, delivery);
  if (delivery.report === undefined) return { delivery, correction };
  return {
    delivery,
    correction,
    report: decodeDocument<Report>(await ctx.objects.get(addressOf(delivery.report)), delivery.report),
  };
}

/** Retries, releases or discards one delivery, by its id or a prefix. It is safe to repeat. */
export async function resolveQuarantined(
  ctx: Context,
  action: QuarantineAction,
  id: string,
  { dryRun, ...operator }: ActionOptions,
): Promise<ActionResult> {
  const found = await findDelivery(ctx, id);
  const starts = mayComeBack(action, found) ? [found.state] : STARTS[action];
  const changed = starts.includes(found.state);
  if (!changed && !alreadyDone(action, found)) {
    const states = STARTS[action].join(' or ');
    const remedy = found.state === 'failed' ? ' For a failed one, use: lakegate dlq' : '';
    throw new UsageError(
      'wrong_state',
      `Delivery ${found.id} is ${found.state}, and ${action} needs it to be ${states}.${remedy}`,
    );
  }
  const correction = changed && action !== 'discard' ? await findCorrection(ctx, found) : undefined;
  if (dryRun) return { delivery: found, changed, correction };
  if (action === 'discard') return { delivery: await close(ctx, found.id, STARTS.discard, operator), changed };
  const delivery = await reopen(ctx, found.id, starts, operator, REOPENINGS[action]);
  // Also when it was reopened before: that command may have died before it sent the event.
  if (delivery.state === 'validating') await enqueue(ctx, [delivery]);
  return { delivery, changed, correction };
}

/** A corrected file takes every action that it did in the quarantine. One that S3 did not find may be there after all. */
function mayComeBack(action: QuarantineAction, delivery: Delivery): boolean {
  return wasCorrected(delivery) || (action === 'retry' && delivery.reason?.code === OBJECT_GONE);
}

function alreadyDone(action: QuarantineAction, { state, generation, released }: Delivery): boolean {
  if (action === 'discard') return state === 'discarded';
  return state !== 'failed' && state !== 'discarded' && (action === 'release' ? released === true : generation > 0);
}

/** Starts a new generation if the delivery is in one of the states `from`. The caller then sends its event. */
export function reopen(
  ctx: Context,
  id: string,
  from: readonly DeliveryState[],
  operator: Operator,
  change: { code: 'retried' | 'released' | 'replayed'; message: string },
): Promise<Delivery> {
  return decideOnDelivery(ctx, id, (current) => {
    if (!current || !from.includes(current.state)) return undefined;
    // A replay only repeats the attempt that failed, while a retry is a new decision, to check the file in full.
    const released = change.code === 'released' || (change.code === 'replayed' && current.released) || undefined;
    const fresh = { ...current, generation: current.generation + 1, crashes: 0, lastError: undefined, released };
    return moved(fresh, { state: 'validating', reason: change, ...operator }, ctx.clock.now());
  });
}

/** `unseen` is stored as the delivery if the ledger has none. */
export async function close(
  ctx: Context,
  id: string,
  from: readonly DeliveryState[],
  operator: Operator,
  unseen?: Delivery,
): Promise<Delivery> {
  const reason = { code: 'discarded', message: `Discarded by ${operator.actor}.` };
  const closed = await decideOnDelivery(ctx, id, (current = unseen) => {
    if (!current || !(from.includes(current.state) || (from.includes('quarantined') && wasCorrected(current))))
      return undefined;
    return moved(
      { ...current, generation: current.generation + 1 },
      { state: 'discarded', reason, ...operator },
      ctx.clock.now(),
    );
  });
  // It stood for its whole batch, whose other parts are discarded at the next look.
  if (closed.batch?.judged && closed.dataset !== undefined) await wakeBatches(ctx, closed.dataset, id);
  return closed;
}
