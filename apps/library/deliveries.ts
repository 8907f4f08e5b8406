import { isCalendarDate } from '../../shared/contract/key-templates.js';
import { DELIVERY_ACTIONS, stampOf } from '../../shared/core/delivery-actions.js';
import { DELIVERY_STATES, type Delivery as LedgerDelivery } from '../../shared/core/delivery.js';
import { UsageError } from '../../shared/core/errors.js';
import type { Context } from '../../shared/ledger/context.js';
import { requireDataset } from '../../shared/ledger/datasets.js';
import { MAX_PAGE_SIZE, pageDeliveries, type DeliveryFilter } from '../../shared/ledger/delivery-lists.js';
import { actOnDeliveries } from '../../shared/operations/deliveries/bulk.js';
import { userName } from '../../shared/runtime/system.js';
import type { Action, Delivery, ListedDelivery, ListOptions, Resolution } from './stack.js';

export function publicDelivery({ id, key, dataset, state, reason, rows }: LedgerDelivery): Delivery {
  return { id, key, dataset, state, reason: reason && { code: reason.code, message: reason.message }, rows };
}

export async function* listDeliveries(ctx: Context, options: ListOptions = {}): AsyncIterable<ListedDelivery> {
  const { dataset, state, search, date, rule } = options;
  if (date !== undefined && (typeof date !== 'string' || !isCalendarDate(date))) {
    throw new UsageError('wrong_usage', 'date is not a valid date. Write it as 2026-10-08.');
  }
  if (dataset !== undefined) await requireDataset(ctx, dataset);
  const states = state === undefined ? undefined : [oneOf('state', state, DELIVERY_STATES)];
  const filter: DeliveryFilter = { dataset, states, search, rule, businessDate: date, order: 'arrival' };
  let cursor: string | undefined;
  do {
    const page = await pageDeliveries(ctx, { ...filter, limit: MAX_PAGE_SIZE }, cursor);
    yield* page.deliveries.map((delivery) => ({ ...publicDelivery(delivery), stamp: stampOf(delivery) }));
    cursor = page.cursor;
  } while (cursor !== undefined);
}

export async function resolve(
  ctx: Context,
  action: Action,
  deliveries: ListedDelivery[],
  reason?: string,
): Promise<Resolution> {
  if (!Array.isArray(deliveries) || deliveries.some((delivery) => typeof delivery?.stamp !== 'string')) {
    throw new UsageError('wrong_usage', 'Give an array of the deliveries that listDeliveries gave.');
  }
  const operator = { actor: userName(), note: reason };
  return actOnDeliveries(ctx, oneOf('action', action, DELIVERY_ACTIONS), deliveries, operator);
}

function oneOf<Word extends string>(name: string, given: string, words: readonly Word[]): Word {
  const word = words.find((each) => each === given);
  if (word === undefined) throw new UsageError('wrong_usage', `${name} must be one of: ${words.join(', ')}.`);
  return word;
}
