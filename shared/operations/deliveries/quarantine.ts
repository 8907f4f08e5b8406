import { canStart, changeSince, stampOf, STARTS, type Reopening } from '../../core/delivery-actions.js';
import { moved, type Delivery, type DeliveryState, type Operator } from '../../core/delivery.js';
import { UsageError } from '../../core/errors.js';
import { addressOf } from '../../core/location.js';
import type { Report } from '../../core/report.js';
import { findCorrection, type Correction } from '../../ingest/corrections.js';
import type { Context } from '../../ledger/context.js';
import { findDelivery } from '../../ledger/deliveries.js';
import { listDeliveries, MAX_PAGE_SIZE, pageDeliveries, type DeliveryFilter } from '../../ledger/delivery-lists.js';
import { enqueue, wakeBatches } from '../../ledger/messages.js';
import { decodeDocument } from '../../ledger/stored-json.js';
import { decideOnDelivery } from '../../table/rebuilds.js';

export type QuarantineAction = 'retry' | 'release' | 'discard';

export interface ActionOptions extends Operator {
  dryRun?: boolean;
  /** Of the delivery as the operator saw it. If it has moved since, it is skipped. */
  stamp?: string;
}

export interface ActionResult {
  delivery: Delivery;
  /** False when the action had already been taken. Under `dryRun`, whether it would do anything. */
  changed: boolean;
  /** What happened to it after the operator saw it, if that is why nothing was done. */
  skipped?: string;
  /** Before a retry or a release: a loaded file that may have put this one right. */
  correction?: Correction;
}

/** Asked again at the write, of the delivery as it then stands. */
type Precondition = (current: Delivery) => boolean;

const REOPENINGS = {
  retry: { code: 'retried', message: 'It is checked again under the current contract.' },
  release: { code: 'released', message: 'It is checked again, with the quality and duplicate checks waived.' },
} as const;

export function listQuarantine(ctx: Context, filter: Omit<DeliveryFilter, 'states'> = {}): Promise<Delivery[]> {
  return listDeliveries(ctx, { ...filter, states: ['quarantined'] });
}

export interface RuleTally {
  files: number;
  /** How many of them broke each rule, by its code. */
  rules: Record<string, number>;
  /** Pass it back, and add up the answers. */
  cursor?: string;
}

/** Counts one page of the quarantine. */
export async function tallyRules(
  ctx: Context,
  filter: Omit<DeliveryFilter, 'states' | 'limit'>,
  cursor?: string,
): Promise<RuleTally> {
  const page = await pageDeliveries(ctx, { ...filter, states: ['quarantined'], limit: MAX_PAGE_SIZE }, cursor);
  const counts: RuleTally['rules'] = {};
  for (const { reason, rules = [] } of page.deliveries) {
    for (const code of new Set(reason ? [reason.code, ...rules] : rules)) counts[code] = (counts[code] ?? 0) + 1;
  }
  return { files: page.deliveries.length, rules: counts, cursor: page.cursor };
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
  { dryRun, stamp, ...operator }: ActionOptions,
): Promise<ActionResult> {
  const found = await findDelivery(ctx, id);
  const skipped = stamp && changeSince(found, stamp);
  if (skipped) return { delivery: found, changed: false, skipped };
  const changed = found.state !== 'failed' && canStart(action, found);
  if (!changed && !alreadyDone(action, found)) throw wrongState(action, found);
  const correction = changed && action !== 'discard' ? await findCorrection(ctx, found) : undefined;
  if (dryRun) return { delivery: found, changed, correction };

  const isAsFound: Precondition = (current) => changed && stampOf(current) === stampOf(found);
  const delivery = await (action === 'discard'
    ? close(ctx, found.id, isAsFound, operator)
    : reopen(ctx, found.id, isAsFound, operator, REOPENINGS[action]));
  // Also when it was reopened before: that command may have died before it sent the event.
  if (action !== 'discard' && delivery.state === 'validating') await enqueue(ctx, [delivery]);
  if (!changed || tookEffect(action, found, delivery, operator)) return { delivery, changed, correction };
  return { delivery, changed: false, skipped: changeSince(delivery, stampOf(found)) };
}

/** By the timeline, since a write that has landed can still be reported as a conflict. */
function tookEffect(action: QuarantineAction, before: Delivery, after: Delivery, { actor }: Operator): boolean {
  const deed = after.timeline.findLast((entry) => entry.actor !== undefined);
  const code = action === 'discard' ? 'discarded' : REOPENINGS[action].code;
  return after.generation > before.generation && deed?.actor === actor && deed.reason?.code === code;
}

function wrongState(action: QuarantineAction, { id, state }: Delivery): UsageError {
  const states = STARTS[action].filter((start) => start !== 'failed').join(' or ');
  const remedy = state === 'failed' ? ' For a failed one, use: lakegate dlq' : '';
  return new UsageError('wrong_state', `Delivery ${id} is ${state}, and ${action} needs it to be ${states}.${remedy}`);
}

export function isIn(...states: DeliveryState[]): Precondition {
  return ({ state }) => states.includes(state);
}

function alreadyDone(action: QuarantineAction, { state, generation, released }: Delivery): boolean {
  if (action === 'discard') return state === 'discarded';
  return state !== 'failed' && state !== 'discarded' && (action === 'release' ? released === true : generation > 0);
}

/** Starts a new generation if the precondition holds. The caller then sends its event. */
export function reopen(
  ctx: Context,
  id: string,
  holds: Precondition,
  operator: Operator,
  change: { code: Reopening; message: string },
): Promise<Delivery> {
  return decideOnDelivery(ctx, id, (current) => {
    if (!current || !holds(current)) return undefined;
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
  holds: Precondition,
  operator: Operator,
  unseen?: Delivery,
): Promise<Delivery> {
  const reason = { code: 'discarded', message: `Discarded by ${operator.actor}.` };
  const closed = await decideOnDelivery(ctx, id, (current = unseen) => {
    if (!current || !holds(current)) return undefined;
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
