// Takes a file that cannot be committed out of its table's way.
import { changeSince, HELD } from '../../core/delivery-actions.js';
import type { Delivery, Move } from '../../core/delivery.js';
import { InfraError, messageOf, UsageError } from '../../core/errors.js';
import { quarantineReport, type Problem } from '../../core/report.js';
import type { Context } from '../../ledger/context.js';
import { findDelivery } from '../../ledger/deliveries.js';
import { wakeBatches } from '../../ledger/messages.js';
import { quarantineFile } from '../../ledger/quarantine.js';
import { changeTable } from '../../table/change-table.js';
import type { ActionOptions, ActionResult } from './quarantine.js';

/**
 * Moves a `staged` or `waiting` delivery to the quarantine, by its id or a prefix. It needs no write to S3, which may be
 * the very thing that fails. It is safe to repeat.
 */
export async function holdDelivery(
  ctx: Context,
  id: string,
  { dryRun, stamp, ...operator }: ActionOptions,
): Promise<ActionResult> {
  const found = await findDelivery(ctx, id);
  const { dataset, state } = found;
  const skipped = stamp && changeSince(found, stamp);
  if (skipped) return { delivery: found, changed: false, skipped };
  if (state === 'quarantined') return { delivery: found, changed: false };
  if (dataset === undefined || (state !== 'staged' && state !== 'waiting')) throw wrongState(found);
  if (dryRun) return { delivery: found, changed: true };
  const reason = {
    code: HELD,
    message: `Quarantined by ${operator.actor} before it was committed. Retry it to load it.`,
  };
  const move: Move = { state: 'quarantined', reason, ...operator };
  const set = { ...(await evidenceOf(ctx, found, reason)), rules: [HELD], generation: found.generation + 1 };
  const batch = found.batch && { ...found.batch, judged: undefined };
  const row = state === 'staged' ? { leavesInbox: dataset } : { endsWait: dataset };
  // A large commit settles its deliveries after its swap, so only the pointer can keep this from falling in between.
  await changeTable(ctx, dataset, async (tx) => {
    const current = await findDelivery(ctx, found.id);
    if (current.state !== state || current.attempts !== found.attempts) return;
    tx.move(found.id, { ...move, from: state, set: { ...set, batch }, ...row });
  });
  if (state === 'waiting') await wakeBatches(ctx, dataset, found.id);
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
    ctx.log.warn('The file is quarantined with no report', { delivery: delivery.id, error: messageOf(error) });
    return { report: undefined };
  }
}

function wrongState({ id, state }: Delivery): UsageError {
  return new UsageError('wrong_state', `Delivery ${id} is ${state}, and hold needs it to be staged or waiting.`);
}
