import type { Delivery, DeliveryState } from '../../../shared/core/delivery.js';
import { harmless, shortId } from '../../../shared/core/wording.js';
import { findCorrection } from '../../../shared/ingest/corrections.js';
import type { Context } from '../../../shared/ledger/context.js';
import { requireDataset } from '../../../shared/ledger/datasets.js';
import { findDelivery } from '../../../shared/ledger/deliveries.js';
import {
  DEFAULT_PAGE_SIZE,
  listDeliveries,
  MAX_PAGE_SIZE,
  pageDeliveries,
  type DeliveryFilter,
  type DeliveryPage,
} from '../../../shared/ledger/delivery-lists.js';
import { connect } from '../../library/context.js';
import { deliveryJson, formatDeliveries, formatDelivery, formatTimeline } from '../terminal/deliveries.js';
import { formatNextSteps, shellWord, type Step } from '../terminal/next-steps.js';
import { EXIT, print, printJson } from '../terminal/output.js';
import type { StackOptions } from './options.js';

export interface ListOptions extends StackOptions {
  dataset?: string;
  date?: string;
  rule?: string;
  state?: DeliveryState[];
  key?: string;
  search?: string;
  limit?: number;
  cursor?: string;
}

export function filterOf({ dataset, date, rule, state, key, search, limit }: ListOptions): DeliveryFilter {
  return { dataset, businessDate: date, rule, states: state, key, search, limit };
}

export async function list(options: ListOptions): Promise<void> {
  const { deliveries, cursor } = await readList(await connect(options), filterOf(options), options);
  if (options.json) return printJson(deliveries.map(deliveryJson));
  print(
    formatPage(deliveries, cursor, 'No deliveries found.'),
    formatNextSteps(olderPage('deliveries', options, cursor), options),
  );
}

/**
 * Oldest first. Text output is one page, for which a search reads on to the ledger's end.
 * --json is everything up to the limit.
 */
export async function readList(
  ctx: Context,
  filter: DeliveryFilter,
  { json, cursor }: ListOptions,
): Promise<DeliveryPage> {
  if (filter.dataset !== undefined) await requireDataset(ctx, filter.dataset);
  if (json) return { deliveries: await listDeliveries(ctx, filter, cursor) };
  const { limit = DEFAULT_PAGE_SIZE } = filter;
  const deliveries: Delivery[] = [];
  let next = cursor;
  const maxPages = filter.search === undefined ? Math.ceil(limit / MAX_PAGE_SIZE) : Infinity;
  for (let pages = 0; pages < maxPages && deliveries.length < limit; pages++) {
    const page = await pageDeliveries(ctx, { ...filter, limit: limit - deliveries.length }, next);
    deliveries.push(...page.deliveries);
    next = page.cursor;
    if (next === undefined) break;
  }
  return { deliveries: deliveries.reverse(), cursor: next };
}

export function formatPage(deliveries: Delivery[], cursor: string | undefined, none: string): string {
  if (cursor === undefined) return deliveries.length > 0 ? formatDeliveries(deliveries) : none;
  if (deliveries.length === 0) return 'None found so far. Older deliveries have not been searched.';
  return `${formatDeliveries(deliveries)}\n\nOlder deliveries are not shown.`;
}

export function olderPage(group: string, options: ListOptions, cursor: string | undefined): Step[] {
  if (cursor === undefined) return [];
  const { dataset, date, rule, state, key, search, limit } = options;
  const flags = Object.entries({ dataset, date, rule, state, key, search, limit, cursor }).flatMap(([name, value]) =>
    value === undefined ? [] : [`--${name}`, ...[value].flat().map((word) => shellWord(String(word)))],
  );
  return [[`${group} list ${flags.join(' ')}`, 'the next page']];
}

export async function show(id: string, options: StackOptions): Promise<void> {
  const ctx = await connect(options);
  const delivery = await findDelivery(ctx, id);
  const correction = await findCorrection(ctx, delivery);
  if (options.json) return printJson({ ...deliveryJson(delivery), correction });
  print(
    formatDelivery(delivery),
    correction && harmless(correction.warning),
    formatTimeline(delivery.timeline),
    formatNextSteps(stepsAfter(delivery), options),
  );
}

export function stepsAfter({ id, state, dataset, rows, commitFailures }: Delivery): Step[] {
  if (state === 'loaded' && rows?.rejected) return [[`quarantine export ${shortId(id)}`, 'see the rejected rows']];
  if (commitFailures)
    return [[`deliveries hold ${shortId(id)}`, "if the fault is this file's, to let its table go on without it"]];
  switch (state) {
    case 'quarantined':
      return [[`quarantine show ${shortId(id)}`, 'see what is wrong with the file']];
    case 'failed':
      return [[`dlq replay ${shortId(id)}`, 'try again, once the fault is mended']];
    case 'waiting':
      return [[`batch show ${shortId(id)}`, 'see what its batch lacks']];
    case 'duplicate':
      return [[`quarantine release ${shortId(id)}`, 'load the repeat after all']];
    case 'loaded':
      return [[`table read ${dataset} --limit 10`, 'see the rows']];
    default:
      return [];
  }
}

/** Prints what became of each file, and sets the exit status by the worst. */
export function reportOutcomes(deliveries: Delivery[], { json, ...stack }: StackOptions): void {
  const failed = deliveries.filter(({ state }) => state === 'failed');
  const quarantined = deliveries.filter(({ state }) => state === 'quarantined');
  if (failed.length + quarantined.length > 0) process.exitCode = failed.length > 0 ? EXIT.fault : EXIT.negative;
  if (json) return printJson(deliveries.map(deliveryJson));
  const troubled = [...failed, ...quarantined];
  const reasons = troubled.map(({ id, reason, lastError }) =>
    harmless(`${shortId(id)}: ${reason?.message ?? lastError}`),
  );
  const steps = [...troubled, ...deliveries.filter(({ state }) => state === 'waiting'), ...deliveries]
    .slice(0, 1)
    .flatMap(stepsAfter);
  print(formatDeliveries(deliveries), reasons.join('\n'), formatNextSteps(steps, stack));
}
