import { withoutDate } from '../../contract/key-templates.js';
import { sourcesOf } from '../../contract/model.js';
import type { Reason } from '../../core/delivery.js';
import type { Problem } from '../../core/report.js';
import { originOf, type LoadedDelivery, type LoadedDeliveries } from '../../ledger/loaded-deliveries.js';
import { compareOrders } from '../../ledger/order.js';
import { percent } from '../../validation/rules/file-rules.js';
import { isSameOrigin, type Candidate } from './decision.js';

/** Checked at commit, where the baseline is settled: at validation it would depend on which file happened to be first. */
export async function checkRowCountChange(
  loaded: LoadedDeliveries,
  candidate: Candidate,
): Promise<{ problem?: Problem; note?: Reason }> {
  const allowed = candidate.contract.checks.maxRowCountChange;
  if (allowed === undefined || candidate.released) return {};
  const baseline = await baselineOf(loaded, candidate);
  if (!baseline || baseline.rows === 0) {
    const message = 'checks.max_row_count_change was not applied: no earlier delivery has rows to compare with.';
    return { note: { code: 'no_baseline', message } };
  }
  const { rows } = candidate;
  const change = Math.abs(rows - baseline.rows) / baseline.rows;
  if (change <= allowed) return {};
  const message =
    `The ${candidate.parts ? 'batch' : 'file'} has ${rows} rows, ${percent(change)} ${rows > baseline.rows ? 'more' : 'fewer'} than the ` +
    `${baseline.rows} of ${baseline.key}, and checks.max_row_count_change allows ${percent(allowed)}. Ask the vendor ` +
    'whether it is complete, and release it if so.';
  return { problem: { code: 'max_row_count_change', message } };
}

/** How many earlier business dates are searched for one on which the same source and fields delivered. */
const BASELINE_DATES = 7;

/**
 * A file is compared only with its own source and fields. Where a day has several such files, it is the one whose name
 * differs only in the date, or else only in digits, or else the last.
 */
async function baselineOf(loaded: LoadedDeliveries, candidate: Candidate): Promise<LoadedDelivery | undefined> {
  if (candidate.businessDate === undefined) return loaded.latest(originOf(candidate));
  const earlier = await earlierOfOrigin(loaded, candidate, candidate.businessDate);
  earlier.sort((a, b) => compareOrders(b.order, a.order));
  const pattern = sourcesOf(candidate.contract).find(({ name }) => name === candidate.source)?.businessDate ?? '';
  const isNamedAlike =
    (simplify: (key: string) => string) =>
    ({ key }: LoadedDelivery): boolean =>
      simplify(key) === simplify(candidate.key);
  return (
    earlier.find(isNamedAlike((key) => withoutDate(pattern, key))) ??
    earlier.find(isNamedAlike((key) => key.replace(/\d/g, ''))) ??
    earlier[0]
  );
}

async function earlierOfOrigin(
  loaded: LoadedDeliveries,
  candidate: Candidate,
  date: string,
): Promise<LoadedDelivery[]> {
  let nearest = await loaded.before(date);
  if (originOf(candidate) === '') return nearest;
  for (let searched = 0; searched < BASELINE_DATES && nearest[0]?.businessDate !== undefined; searched++) {
    const found = (await loaded.list(nearest[0].businessDate)).filter((entry) => isSameOrigin(candidate, entry));
    if (found.length > 0) return found;
    nearest = await loaded.before(nearest[0].businessDate);
  }
  return [];
}
