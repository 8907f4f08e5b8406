// Waits for a date. The reader policy is enough for it, unless release 1 loaded the date.
import { isCalendarDate } from '../../contract/key-templates.js';
import type { Contract } from '../../contract/model.js';
import type { Absent } from '../../core/absent.js';
import { UsageError } from '../../core/errors.js';
import { versionNumber } from '../../iceberg/version.js';
import type { Context } from '../../ledger/context.js';
import { Credits } from '../../ledger/dates/contributions.js';
import {
  absentFrom,
  dateKey,
  fileCountOf,
  isComplete,
  datesPartition,
  counted,
  emptyRecord,
  type DateRecord,
} from '../../ledger/dates/date-record.js';
import { queryBodies } from '../../ledger/items.js';
import { LoadedDeliveries } from '../../ledger/loaded-deliveries.js';
import { TableState } from '../../ledger/table-state.js';
import { mirroredVersion } from '../../mirrors/send-events.js';
import { loadTable, type Table } from '../../table/catalog.js';
import { contractHashOf, readContractVersion } from '../../table/contract-versions.js';

export interface DateOutcome {
  dataset: string;
  date: string;
  complete: boolean;
  absent?: Absent;
  /** All of it is loaded, but a mirror does not show that yet. */
  mirrorsBehind: boolean;
  files: number;
  rows: { loaded: number; rejected: number };
}

const FIRST_PAUSE_MS = 250;
const MAX_PAUSE_MS = 5000;

/** A job that starts afterwards reads through a mirror, so the date counts as complete once the mirrors show it. */
export async function waitForDate(
  ctx: Context,
  dataset: string,
  date: string,
  timeoutMs: number,
): Promise<DateOutcome> {
  if (typeof date !== 'string' || !isCalendarDate(date)) {
    throw new UsageError('wrong_usage', 'The date is not valid. Write it as 2026-10-08.');
  }
  if (!(timeoutMs >= 0)) throw new UsageError('wrong_usage', 'The timeout is not valid. Give a number of seconds.');
  const until = ctx.clock.now() + timeoutMs;
  const unrecorded = await unrecordedDate(ctx, dataset, date);
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 1.5, MAX_PAUSE_MS)) {
    const outcome = await lookAt(ctx, dataset, (await readRecord(ctx, dataset, date)) ?? unrecorded);
    if (outcome.complete || ctx.clock.now() >= until) return outcome;
    await ctx.clock.sleep(Math.min(pause, until - ctx.clock.now()));
  }
}

async function readRecord(ctx: Context, dataset: string, date: string): Promise<DateRecord | undefined> {
  const { pk, sk } = dateKey(dataset, date);
  return (await queryBodies<DateRecord>(ctx, { hash: pk, range: { prefix: sk } }))[0];
}

/** What stands in for the date's record until it has one: the files that a release without records loaded for it. */
async function unrecordedDate(ctx: Context, dataset: string, date: string): Promise<DateRecord> {
  const { contract } = await readTable(ctx, dataset);
  const credits = new Credits(ctx, contract);
  const hash = datesPartition(dataset);
  const isRecorded = credits.isDated
    ? await readRecord(ctx, dataset, date)
    : (await queryBodies(ctx, { hash, limit: 1 }))[0];
  const loaded = new LoadedDeliveries(new TableState(ctx), dataset);
  const entries = isRecorded ? [] : await loaded.list(credits.isDated ? date : undefined);
  const own = (await credits.of(entries.filter(({ parts }) => !parts))).filter((credit) => credit.date === date);
  // Read after the files, which a commit may be writing at this moment.
  const { table } = await readTable(ctx, dataset);
  return { ...counted(emptyRecord(date), contract, own, 1), version: versionNumber(table.location) };
}

async function readTable(ctx: Context, dataset: string): Promise<{ table: Table; contract: Contract }> {
  const table = await loadTable(ctx, dataset);
  return { table, contract: (await readContractVersion(ctx, contractHashOf(table.metadata))).contract };
}

async function lookAt(ctx: Context, dataset: string, record: DateRecord): Promise<DateOutcome> {
  const { table, contract } = await readTable(ctx, dataset);
  const isLoaded = isComplete(record, contract);
  const mirrorsBehind = isLoaded && (await mirroredVersion(ctx, table)) < record.version;
  const absent = isLoaded ? undefined : absentFrom(record, contract);
  return {
    dataset,
    date: record.date,
    complete: isLoaded && !mirrorsBehind,
    absent: absent?.each || absent?.files ? absent : undefined,
    mirrorsBehind,
    files: fileCountOf(record),
    rows: { loaded: record.rows, rejected: record.rejected },
  };
}
