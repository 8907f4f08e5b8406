import { compareText } from '../core/column-type.js';
import type { Reason } from '../core/delivery.js';
import type { Problem } from '../core/report.js';
import type { LoadedDelivery, LoadedDeliveries } from '../ledger/loaded-deliveries.js';
import { orderText } from '../ledger/order.js';
import type { Candidate } from './decision.js';

/** Checked at commit, where the baseline is settled: at validation it would depend on which file happened to be first. */
export async function checkRowCountChange(
  loaded: LoadedDeliveries,
  candidate: Candidate,
): Promise<{ problem?: Problem; note?: Reason }> {
  const allowed = candidate.contract.checks.maxRowCountChange;
  if (allowed === undefined || candidate.delivery.released) return {};
  const baseline = await baselineOf(loaded, candidate);
  if (!baseline || baseline.rows === 0) {
    const message = 'checks.max_row_count_change was not applied: no earlier delivery has rows to compare with.';
    return { note: { code: 'no_baseline', message } };
  }
  const rows = candidate.staged.report.rows_accepted;
  const change = Math.abs(rows - baseline.rows) / baseline.rows;
  if (change <= allowed) return {};
  const message =
    `The file has ${rows} rows, ${percent(change)} ${rows > baseline.rows ? 'more' : 'fewer'} than the ` +
    `${baseline.rows} of ${baseline.key}, and checks.max_row_count_change allows ${percent(allowed)}. Ask the vendor ` +
    'whether it is complete, and release it if so.';
  return { problem: { code: 'max_row_count_change', message } };
}

/** Where a day has several files, such as one per region, the one with the same name but for its digits; else the last. */
async function baselineOf(loaded: LoadedDeliveries, { delivery }: Candidate): Promise<LoadedDelivery | undefined> {
  if (delivery.businessDate === undefined) return loaded.latest();
  const earlier = await loaded.before(delivery.businessDate);
  earlier.sort((a, b) => compareText(orderText(b.order), orderText(a.order)));
  const undated = (key: string, date = ''): string =>
    date.split('-').reduce((rest, part) => rest.replace(part, ''), key);
  const series = undated(delivery.key, delivery.businessDate);
  const withoutDigits = (key: string): string => key.replace(/\d/g, '');
  return (
    earlier.find(({ key, businessDate }) => undated(key, businessDate) === series) ??
    earlier.find(({ key }) => withoutDigits(key) === withoutDigits(delivery.key)) ??
    earlier[0]
  );
}

function percent(share: number): string {
  return `${Number((share * 100).toFixed(1))}%`;
}
