// What the ledger has on a date: its record, and an operator's word that it will never be complete.
import type { Operator } from '../../core/delivery.js';
import type { Context } from '../../ledger/context.js';
import { dateKey, datesPartition, type DateRecord } from '../../ledger/dates/date-record.js';
import { bodyOf, putItem, type LedgerKey, type LedgerWrite } from '../../ledger/items.js';

export interface Dismissal extends Required<Operator> {
  at: number;
  /** How often the date had been complete. If it is completed after all and then unloaded, it needs a person again. */
  completions: number;
}

export interface StoredDate {
  record?: DateRecord;
  dismissal?: Dismissal;
}

function dismissalKey(dataset: string, date: string): LedgerKey {
  return { pk: `dismissed#${dataset}`, sk: date };
}

export function dismissalPut(dataset: string, date: string, dismissal: Dismissal): LedgerWrite {
  return putItem(dismissalKey(dataset, date), dismissal);
}

export async function readStoredDates(
  ctx: Context,
  dataset: string,
  dates: string[],
): Promise<Map<string, StoredDate>> {
  const keys = dates.flatMap((date) => [dateKey(dataset, date), dismissalKey(dataset, date)]);
  const stored = new Map<string, StoredDate>();
  for (const item of keys.length === 0 ? [] : await ctx.items.getMany('ledger', keys)) {
    const found =
      item.pk === datesPartition(dataset)
        ? { record: bodyOf<DateRecord>(item) }
        : { dismissal: bodyOf<Dismissal>(item) };
    stored.set(String(item.sk), { ...stored.get(String(item.sk)), ...found });
  }
  for (const date of stored.values()) {
    if (date.dismissal && date.dismissal.completions < (date.record?.completions ?? 0)) delete date.dismissal;
  }
  return stored;
}
