// The table `_deliveries`: the ledger, for joining rows to the files that brought them.
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Delivery } from '../../../shared/core/delivery.js';
import { DELIVERY_ID } from '../../../shared/core/lineage.js';
import type { Context } from '../../../shared/ledger/context.js';
import { pageDeliveries, MAX_PAGE_SIZE } from '../../../shared/ledger/delivery-lists.js';
import { quoteName, quoteText, type Database } from './database.js';

export const DELIVERIES_TABLE = '_deliveries';

/** By name, each column's type and value. The names are those of `deliveries list --json`. */
const COLUMNS: Record<string, [type: string, value: (delivery: Delivery) => unknown]> = {
  id: ['VARCHAR', ({ id }) => id],
  // The same again, for a join with USING.
  [DELIVERY_ID]: ['VARCHAR', ({ id }) => id],
  dataset: ['VARCHAR', ({ dataset }) => dataset],
  key: ['VARCHAR', ({ key }) => key],
  state: ['VARCHAR', ({ state }) => state],
  reason: ['VARCHAR', ({ reason }) => reason?.code],
  business_date: ['DATE', ({ businessDate }) => businessDate],
  source: ['VARCHAR', ({ source }) => source],
  fields: ['MAP(VARCHAR, VARCHAR)', ({ fields }) => fields],
  batch: ['VARCHAR', ({ batch }) => batch?.name],
  arrived_at: ['TIMESTAMPTZ', ({ eventTime }) => new Date(eventTime).toISOString()],
  version_id: ['VARCHAR', ({ versionId }) => versionId],
  size: ['BIGINT', ({ size }) => size],
  sha256: ['VARCHAR', ({ sha256 }) => sha256],
  rows_read: ['BIGINT', ({ rows }) => rows?.read],
  rows_accepted: ['BIGINT', ({ rows }) => rows?.accepted],
  rows_rejected: ['BIGINT', ({ rows }) => rows?.rejected],
  rows_skipped: ['BIGINT', ({ rows }) => rows && (rows.skipped ?? 0)],
  rows_erased: ['BIGINT', ({ rows }) => rows && (rows.erased ?? 0)],
  snapshot_id: ['BIGINT', ({ snapshotId }) => snapshotId],
};

/** Copies the whole ledger's deliveries into `folder`, a page at a time. */
export async function createDeliveriesView(ctx: Context, { connection }: Database, folder: string): Promise<void> {
  const columns = Object.entries(COLUMNS);
  const lineOf = (delivery: Delivery): string =>
    `${JSON.stringify(Object.fromEntries(columns.map(([name, [, value]]) => [name, value(delivery)])))}\n`;
  async function* lines(): AsyncIterable<string> {
    let cursor: string | undefined;
    do {
      const page = await pageDeliveries(ctx, { limit: MAX_PAGE_SIZE }, cursor);
      yield page.deliveries.map(lineOf).join('');
      cursor = page.cursor;
    } while (cursor !== undefined);
  }
  const path = join(folder, 'deliveries.jsonl');
  await pipeline(lines, createWriteStream(path));
  const types = columns.map(([name, [type]]) => `${quoteName(name)}: ${quoteText(type)}`).join(', ');
  const rows = `read_json(${quoteText(path)}, format = 'newline_delimited', columns = { ${types} })`;
  await connection.run(`CREATE VIEW main.${DELIVERIES_TABLE} AS FROM ${rows}`);
}
