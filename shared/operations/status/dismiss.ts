import type { Operator } from '../../core/delivery.js';
import { DAY_MS } from '../../core/durations.js';
import { UsageError } from '../../core/errors.js';
import type { Context } from '../../ledger/context.js';
import { listDatasets, requireDataset } from '../../ledger/datasets.js';
import { datesEndingAt } from '../../ledger/dates/calendar.js';
import { readDays } from './days.js';
import { readFeed } from './feed.js';
import { dismissalPut, readStoredDates } from './stored-dates.js';

const MAX_DATES = 366;
const MAX_REASON_LENGTH = 500;

/**
 * Records that the dates from `date` to `to` that are owed and incomplete will stay so, and gives them. They no longer
 * need a person. They do not become complete: nothing that waits for one is started.
 */
export async function dismissDates(
  ctx: Context,
  name: string,
  { date, to = date }: { date: string; to?: string },
  { actor, note = '', dryRun }: Operator & { dryRun?: boolean },
): Promise<string[]> {
  if (note.trim() === '' || note.length > MAX_REASON_LENGTH) {
    throw new UsageError('reason_needed', `Give a reason of up to ${MAX_REASON_LENGTH} characters. Status shows it.`);
  }
  const count = (Date.parse(to) - Date.parse(date)) / DAY_MS + 1;
  if (!(count >= 1 && count <= MAX_DATES)) {
    throw new UsageError('wrong_usage', `The last date must be from ${date} to a year after it, and is ${to}.`);
  }
  await requireDataset(ctx, name);
  const feed = await readFeed(
    ctx,
    (await listDatasets(ctx)).find((dataset) => dataset.name === name)!,
  );
  const owed = datesEndingAt(to, count).filter((each) => feed.calendar.deadlineOf(each) !== undefined);
  const stored = await readStoredDates(ctx, name, owed);
  const open = (await readDays(ctx, feed, owed)).filter(({ complete }) => !complete).map((day) => day.date);
  if (open.length === 0) {
    const which = count === 1 ? date : `${date} to ${to}`;
    const cause = owed.length === 0 ? `${name} owes no file for ${which}` : `${name} has all that it owes for ${which}`;
    throw new UsageError('nothing_to_dismiss', `${cause}. See: lakegate status --dataset ${name}`);
  }
  for (const each of dryRun ? [] : open) {
    const completions = stored.get(each)?.record?.completions ?? 0;
    await ctx.items.write(dismissalPut(name, each, { actor, note: note.trim(), at: ctx.clock.now(), completions }));
  }
  return open;
}
