import { mapConcurrent } from '../../../shared/core/concurrent.js';
import { batchStampOf } from '../../../shared/core/delivery-actions.js';
import type { Delivery, Operator } from '../../../shared/core/delivery.js';
import { UsageError } from '../../../shared/core/errors.js';
import { findCorrection } from '../../../shared/ingest/corrections.js';
import type { Context } from '../../../shared/ledger/context.js';
import { getDeliveries } from '../../../shared/ledger/deliveries.js';
import { pageDeliveries } from '../../../shared/ledger/delivery-lists.js';
import { REQUEST_CONCURRENCY } from '../../../shared/ledger/lake-objects.js';
import { listBatches, closeBatch, discardBatch, showBatch } from '../../../shared/operations/deliveries/batches.js';
import { actOnDeadLetters, actOnDeliveries } from '../../../shared/operations/deliveries/bulk.js';
import {
  discardDeadLetters,
  replayDeadLetters,
  surveyDeadLetters,
} from '../../../shared/operations/deliveries/dead-letters.js';
import { holdDelivery } from '../../../shared/operations/deliveries/hold.js';
import {
  resolveQuarantined,
  showDelivery,
  tallyRules,
  type ActionResult,
} from '../../../shared/operations/deliveries/quarantine.js';
import { readExcerpts } from '../../../shared/operations/evidence/excerpts.js';
import { dismissDates } from '../../../shared/operations/status/dismiss.js';
import { readStatus } from '../../../shared/operations/status/status.js';
import type { Changes, Input, Reads, Session } from '../api.js';
import { TABLE_CHANGES, TABLE_READS } from './tables.js';

/** Reading a queue takes a request for every ten messages, and then one for each. */
const MAX_LISTED_LETTERS = 1000;

type Readers = { [Name in keyof Reads]: (ctx: Context, input: Input<Name>, session: Session) => Promise<Reads[Name]> };

export const READS: Readers = {
  ...TABLE_READS,
  session: (_ctx, _input, session) => Promise.resolve(session),
  status: (ctx, input) => readStatus(ctx, input),
  deliveries: (ctx, { state, date, cursor, ...filter }) =>
    pageDeliveries(ctx, { ...filter, states: state && [state], businessDate: date }, cursor),
  rules: (ctx, { date, cursor, ...filter }) => tallyRules(ctx, { ...filter, businessDate: date }, cursor),
  deliveriesById: readByIds,
  corrections: readCorrections,
  delivery: (ctx, { id }) => showDelivery(ctx, id),
  batches: (ctx, { dataset, part }) => listBatches(ctx, dataset, part),
  excerpts: async (ctx, { id, lines }) => readExcerpts(ctx, await showDelivery(ctx, id), { lines }),
  deadLetters: (ctx) => inTurn(() => surveyDeadLetters(ctx, MAX_LISTED_LETTERS)),
};

type Changers = {
  [Name in keyof Changes]: (ctx: Context, input: Input<Name>, session: Session) => Promise<Changes[Name]>;
};

export const CHANGES: Changers = {
  ...TABLE_CHANGES,
  actOnDeliveries: (ctx, input, session) => actOnDeliveries(ctx, input.action, input.seen, operatorFor(input, session)),
  actOnDeadLetters: (ctx, input, session) => {
    const operator = operatorFor(input, session);
    return inTurn(() => actOnDeadLetters(ctx, input.action, input.ids, operator));
  },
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
  resolveBatch: async (ctx, input, session) => {
    const { action, id, stamp } = input;
    const operator = operatorFor(input, session);
    if (stamp !== undefined && stamp !== batchStampOf(await showBatch(ctx, id))) {
      throw new UsageError(
        'wrong_state',
        'Nothing was done: the batch has gained or lost a part meanwhile. Look again.',
      );
    }
    return (await (action === 'close' ? closeBatch : discardBatch)(ctx, id, operator)).batch;
  },
  dismissDate: (ctx, { dataset, date, reason }, { actor }) =>
    dismissDates(ctx, dataset, { date }, { actor, note: reason }),
};

function operatorFor({ action, reason }: { action: string; reason?: string }, { actor }: Session): Operator {
  if (!reason && ['discard', 'release', 'hold', 'close'].includes(action)) {
    throw new UsageError('reason_needed', `Give a reason to ${action} it. The delivery's timeline keeps it.`);
  }
  return { actor, note: reason || undefined };
}

async function readByIds(ctx: Context, input: Input<'deliveriesById'>): Promise<Delivery[]> {
  const ids = input.ids.split(',').filter(Boolean);
  const found = await getDeliveries(ctx, ids);
  return ids.flatMap((id) => found.get(id) ?? []);
}

async function readCorrections(ctx: Context, input: Input<'corrections'>): Promise<Reads['corrections']> {
  const deliveries = await readByIds(ctx, input);
  const found = await mapConcurrent(deliveries, REQUEST_CONCURRENCY, (delivery) => findCorrection(ctx, delivery));
  return found.flatMap((correction, at) => (correction ? { id: deliveries[at].id, warning: correction.warning } : []));
}

let last: Promise<unknown> = Promise.resolve();

/** Looking at dead letters hides them for a moment, so two requests at once would each find only some. */
function inTurn<T>(work: () => Promise<T>): Promise<T> {
  const result = last.then(work);
  last = result.catch(() => undefined);
  return result;
}
