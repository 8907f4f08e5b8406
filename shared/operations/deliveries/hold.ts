// Takes a file that cannot be committed out of its table's way.
import { moved, type Delivery, type Move, type Operator } from '../../core/delivery.js';
import { InfraError, messageOf, UsageError } from '../../core/errors.js';
import { quarantineReport, type Problem } from '../../core/report.js';
import type { Context } from '../../ledger/context.js';
import { findDelivery, updateDelivery } from '../../ledger/deliveries.js';
import { inboxDelete } from '../../ledger/inbox.js';
import { wakeBatches } from '../../ledger/messages.js';
import { positionOf } from '../../ledger/order.js';
import { quarantineFile } from '../../ledger/quarantine.js';
import { changeTable } from '../../table/change-table.js';
import type { ActionResult } from './quarantine.js';

const HELD = 'held';

/**
 * Moves a `staged` or `waiting` delivery to the quarantine, by its id or a prefix. It needs no write to S3, which may be
 * the very thing that fails. It is safe to repeat.
 */
export async function holdDelivery(
  ctx: Context,
  id: string,
  { dryRun, ...operator }: Operator & { dryRun?: boolean },
): Promise<ActionResult> {
  const found = await findDelivery(ctx, id);
  const { dataset, state } = found;
  if (state === 'quarantined') return { delivery: found, changed: false };
  if (dataset === undefined || (state !== 'staged' && state !== 'waiting')) throw wrongState(found);
  if (dryRun) return { delivery: found, changed: true };
  const reason = { code: HELD, message: `Held by ${operator.actor} before it was committed. Retry it to load it.` };
  const move: Move = { state: 'quarantined', reason, ...operator };
  const set = { ...(await evidenceOf(ctx, found, reason)), rules: [HELD], generation: found.generation + 1 };
  const isAsFound = (current: Delivery | undefined): current is Delivery =>
    current?.state === state && current.attempts === found.attempts;
  if (state === 'staged') {
    const row = inboxDelete({ dataset, delivery: found.id, position: positionOf(found) });
    const hold = (current: Delivery | undefined): Delivery | undefined =>
      isAsFound(current) ? moved({ ...current, ...set }, move, ctx.clock.now()) : undefined;
    await updateDelivery(ctx, found.id, hold, [row]);
  } else {
    // A batch's parts are settled after its commit, so only the pointer can keep this from falling in between.
    await changeTable(ctx, dataset, async (tx) => {
      if (!isAsFound(await findDelivery(ctx, found.id))) return;
      const batch = found.batch && { ...found.batch, judged: undefined };
      tx.move(found.id, { ...move, from: state, set: { ...set, batch }, endsWait: dataset });
    });
    await wakeBatches(ctx, dataset, found.id);
  }
  const delivery = await findDelivery(ctx, found.id);
  if (delivery.state !== 'quarantined') throw wrongState(delivery);
  return { delivery, changed: true };
}

/** Without a copy the file is still kept by its version in the raw zone. */
async function evidenceOf(ctx: Context, delivery: Delivery, problem: Problem): Promise<Partial<Delivery>> {
  try {
    return (await quarantineFile(ctx, delivery, quarantineReport(delivery.key, problem))).evidence;
  } catch (error) {
    if (!(error instanceof InfraError)) throw error;
    ctx.log.warn('The file is held with no report', { delivery: delivery.id, error: messageOf(error) });
    return { report: undefined };
  }
}

function wrongState({ id, state }: Delivery): UsageError {
  return new UsageError('wrong_state', `Delivery ${id} is ${state}, and hold needs it to be staged or waiting.`);
}
