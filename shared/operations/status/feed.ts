import { businessDateOf } from '../../contract/keys.js';
import type { Contract } from '../../contract/model.js';
import { openBatches, type OpenBatch } from '../../ingest/batches/open-batches.js';
import type { Context } from '../../ledger/context.js';
import type { Dataset } from '../../ledger/datasets.js';
import { Calendar } from '../../ledger/dates/calendar.js';
import { readPointer } from '../../table/catalog.js';
import { readContractVersion } from '../../table/contract-versions.js';
import { batchSummaryOf, type BatchSummary } from '../deliveries/batches.js';

/** What the days of one dataset are judged by. */
export interface Feed {
  contract: Contract;
  calendar: Calendar;
  dataset: Dataset;
  /** Oldest first. */
  batches: WaitingBatch[];
}

export interface WaitingBatch extends BatchSummary {
  /** Those of its waiting parts, oldest first. */
  dates: string[];
  /** The id of one of them. */
  part: string;
  /** Until then its parts are still arriving, or it may lack only quiet time. */
  quietAt: number;
}

/** After a batch's quiet time, for its commit. */
const COMMIT_MS = 60_000;

export async function readFeed(ctx: Context, dataset: Dataset): Promise<Feed> {
  const [version, pointer, open] = await Promise.all([
    readContractVersion(ctx, dataset.contract),
    readPointer(ctx, dataset.name),
    openBatches(ctx, dataset),
  ]);
  const contract = dataset.retired ? { ...version.contract, expect: undefined } : version.contract;
  const calendar = new Calendar(contract, dataset.revivedAt ?? Number(pointer?.createdAt));
  return {
    contract,
    calendar,
    dataset,
    batches: open.map((batch) => waitingBatchOf(batch, calendar)),
  };
}

function waitingBatchOf(batch: OpenBatch, calendar: Calendar): WaitingBatch {
  const { source, rows } = batch;
  const last = rows.reduce((latest, { eventTime }) => Math.max(latest, eventTime), 0);
  const dates = source?.businessDate
    ? rows.flatMap(({ key }) => businessDateOf(source, key) ?? [])
    : [calendar.dateAt(last)];
  const quietAt = last + (source?.batch?.settleMs ?? 0) + COMMIT_MS;
  return { ...batchSummaryOf(batch), dates: [...new Set(dates)].sort(), part: rows[0].delivery, quietAt };
}
