import type { Operator } from '../../../shared/core/delivery.js';
import { UsageError } from '../../../shared/core/errors.js';
import type { Context } from '../../../shared/ledger/context.js';
import { DEFAULT_PAGE_SIZE, pageDeliveries } from '../../../shared/ledger/delivery-lists.js';
import { listBatches, closeBatch, discardBatch } from '../../../shared/operations/deliveries/batches.js';
import {
  discardDeadLetters,
  replayDeadLetters,
  sampleDeadLetters,
} from '../../../shared/operations/deliveries/dead-letters.js';
import { holdDelivery } from '../../../shared/operations/deliveries/hold.js';
import {
  resolveQuarantined,
  showDelivery,
  type ActionResult,
} from '../../../shared/operations/deliveries/quarantine.js';
import { readExcerpts } from '../../../shared/operations/evidence/excerpts.js';
import { dismissDates } from '../../../shared/operations/status/dismiss.js';
import { readStatus } from '../../../shared/operations/status/status.js';
import type { Changes, Input, Reads, Session } from '../api.js';
import { TABLE_CHANGES, TABLE_READS } from './tables.js';

type Readers = { [Name in keyof Reads]: (ctx: Context, input: Input<Name>, session: Session) => Promise<Reads[Name]> };

export const READS: Readers = {
  ...TABLE_READS,
  session: (_ctx, _input, session) => Promise.resolve(session),
  status: (ctx, input) => readStatus(ctx, input),
  deliveries: (ctx, { state, date, cursor, ...filter }) =>
    pageDeliveries(ctx, { ...filter, states: state && [state], businessDate: date }, cursor),
  delivery: (ctx, { id }) => showDelivery(ctx, id),
  batches: (ctx, { dataset, part }) => listBatches(ctx, dataset, part),
  excerpts: async (ctx, { id, lines }) => readExcerpts(ctx, await showDelivery(ctx, id), { lines }),
  deadLetters: (ctx) => inTurn(() => sampleDeadLetters(ctx, DEFAULT_PAGE_SIZE)),
};

type Changers = {
  [Name in keyof Changes]: (ctx: Context, input: Input<Name>, session: Session) => Promise<Changes[Name]>;
};

export const CHANGES: Changers = {
  ...TABLE_CHANGES,
  resolveQuarantined: async (ctx, input, session) => {
    const { action, ids } = input;
    const operator = operatorFor(input, session);
    // A dry run finds a file that someone else has dealt with, before anything has been changed.
    for (const id of ids) await resolveQuarantined(ctx, action, id, { ...operator, dryRun: true });
    const results: ActionResult[] = [];
    for (const id of ids) results.push(await resolveQuarantined(ctx, action, id, operator));
    return results;
  },
  holdDelivery: (ctx, { id, reason }, session) =>
    holdDelivery(ctx, id, operatorFor({ action: 'hold', reason }, session)),
  resolveDeadLetters: (ctx, input, session) => {
    const resolve = input.action === 'replay' ? replayDeadLetters : discardDeadLetters;
    const operator = operatorFor(input, session);
    return inTurn(() => resolve(ctx, input.ids, operator));
  },
  resolveBatch: async (ctx, input, session) =>
    (await (input.action === 'close' ? closeBatch : discardBatch)(ctx, input.id, operatorFor(input, session))).batch,
  dismissDate: (ctx, { dataset, date, reason }, { actor }) =>
    dismissDates(ctx, dataset, { date }, { actor, note: reason }),
};

function operatorFor({ action, reason }: { action: string; reason?: string }, { actor }: Session): Operator {
  if (!reason && ['discard', 'release', 'hold', 'close'].includes(action)) {
    throw new UsageError('reason_needed', `Give a reason to ${action} it. The delivery's timeline keeps it.`);
  }
  return { actor, note: reason || undefined };
}

let last: Promise<unknown> = Promise.resolve();

/** Looking at dead letters hides them for a moment, so two requests at once would each find only some. */
function inTurn<T>(work: () => Promise<T>): Promise<T> {
  const result = last.then(work);
  last = result.catch(() => undefined);
  return result;
}
