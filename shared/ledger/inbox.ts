// What validators leave for the committer: files in a table's inbox, and parts that wait for the rest of their batch.
import { mapConcurrent } from '../core/concurrent.js';
import type { DataFile } from '../core/data-file.js';
import type { Delivery } from '../core/delivery.js';
import type { NewColumn } from '../core/layout.js';
import { addressOf } from '../core/location.js';
import type { Report } from '../core/report.js';
import { DATA_FILE_VERSION, dataFileFromJson, dataFileToJson } from '../iceberg/data-file-json.js';
import type { Context } from './context.js';
import { deleteItem, putItem, queryBodies, bodyOf, type LedgerKey, type LedgerWrite } from './items.js';
import { lakeLocation, readLakeDocument, writeLakeObjects, REQUEST_CONCURRENCY } from './lake-objects.js';
import { unlessGone, findObject } from './missing-objects.js';
import { positionOf } from './order.js';
import { encodeDocument } from './stored-json.js';

/** A staged delivery that waits for its table's next commit. */
export interface InboxRow {
  dataset: string;
  delivery: string;
  /** Business date, then LastModified, so that a commit meets the oldest first. */
  position: string;
  /** Where its Staged document is. A thousand partitions' statistics would not fit in an item. */
  staged: string;
  /** The size of that document. A row of release 1 lacks it. */
  stagedBytes?: number;
}

/** A `waiting` part, marker or manifest. One that is quarantined for a fault of its whole batch keeps its row. */
export interface WaitingRow {
  dataset: string;
  delivery: string;
  key: string;
  eventTime: number;
  staged: string;
  stagedBytes?: number;
  /** Of its delivery. A row of an earlier one is about to be replaced. */
  generation?: number;
}

/** One part as a manifest lists it. */
export interface ListedPart {
  key: string;
  /** Where the manifest states them. */
  bytes?: number;
  rows?: number;
}

/** What a validator leaves for the committer. The files are in the table's data folder, and in no snapshot yet. */
export interface Staged {
  files: DataFile[];
  newColumns: NewColumn[];
  report: Report;
  /** Of a manifest. */
  listed?: ListedPart[];
}

type StoredStaged = Omit<Staged, 'files'> & { files: ReturnType<typeof dataFileToJson>[] };

function keyOf({ dataset, position, delivery }: Omit<InboxRow, 'staged'>): LedgerKey {
  return { pk: `inbox#${dataset}`, sk: `${position} ${delivery}` };
}

export function inboxPut(row: InboxRow): LedgerWrite {
  return putItem(keyOf(row), row);
}

/** A row that was read must still be the one that is stored: its delivery may have been staged anew since. */
export function inboxDelete(row: InboxRow | Omit<InboxRow, 'staged'>): LedgerWrite {
  return deleteItem(keyOf(row), 'staged' in row ? { body: JSON.stringify(row) } : undefined);
}

export function readInbox(ctx: Context, dataset: string, limit?: number): Promise<InboxRow[]> {
  return queryBodies<InboxRow>(ctx, { hash: `inbox#${dataset}`, limit });
}

/** The rows of these staged deliveries, by delivery. */
export async function getInboxRows(ctx: Context, dataset: string, staged: Delivery[]): Promise<Map<string, InboxRow>> {
  const keys = staged.map((delivery) => keyOf({ dataset, delivery: delivery.id, position: positionOf(delivery) }));
  const rows = (keys.length === 0 ? [] : await ctx.items.getMany('ledger', keys)).map((item) => bodyOf<InboxRow>(item));
  return new Map(rows.map((row) => [row.delivery, row]));
}

function waitingKey(dataset: string, delivery: string): LedgerKey {
  return { pk: `waiting#${dataset}`, sk: delivery };
}

export function waitingPut(row: WaitingRow): LedgerWrite {
  return putItem(waitingKey(row.dataset, row.delivery), row);
}

export function waitingDelete(dataset: string, delivery: string): LedgerWrite {
  return deleteItem(waitingKey(dataset, delivery));
}

export function readWaiting(ctx: Context, dataset: string, limit?: number): Promise<WaitingRow[]> {
  return queryBodies<WaitingRow>(ctx, { hash: `waiting#${dataset}`, limit });
}

/** By delivery. */
export async function getWaiting(ctx: Context, dataset: string, ids: string[]): Promise<Map<string, WaitingRow>> {
  const keys = [...new Set(ids)].map((id) => waitingKey(dataset, id));
  const items = keys.length === 0 ? [] : await ctx.items.getMany('ledger', keys);
  return new Map(items.map((item) => [String(item.sk), bodyOf<WaitingRow>(item)]));
}

/** Gives what a row must say of the document. */
export async function writeStaged(
  ctx: Context,
  dataset: string,
  staged: Staged,
): Promise<Pick<InboxRow, 'staged' | 'stagedBytes'>> {
  const location = lakeLocation(ctx, `${dataset}/staged/${ctx.ids.uuid()}.json`);
  const stored: StoredStaged = { ...staged, files: staged.files.map(dataFileToJson) };
  // The document has the version of its newest file, so that a release which cannot read that says so.
  const body = encodeDocument({
    ...stored,
    format_version: stored.files.reduce((most, { version }) => Math.max(most, version), 1),
  });
  await writeLakeObjects(ctx, [{ location, body }]);
  return { staged: location, stagedBytes: body.length };
}

/** 0 if the document has gone missing. */
export async function stagedBytesOf(ctx: Context, { staged, stagedBytes }: InboxRow): Promise<number> {
  return stagedBytes ?? (await findObject(ctx, addressOf(staged)))?.size ?? 0;
}

export async function readStaged(ctx: Context, row: Pick<InboxRow, 'staged'>): Promise<Staged> {
  const { files, newColumns, report, listed } = await readLakeDocument<StoredStaged>(
    ctx,
    row.staged,
    DATA_FILE_VERSION,
  );
  return { files: files.map(dataFileFromJson), newColumns, report, listed };
}

/** Undefined if the document or any of its files has gone missing. A table that listed such a file could not be read. */
export async function readIntact(ctx: Context, row: Pick<InboxRow, 'staged'>): Promise<Staged | undefined> {
  const staged = await unlessGone(ctx, addressOf(row.staged), () => readStaged(ctx, row));
  const areThere = await mapConcurrent(
    staged?.files ?? [],
    REQUEST_CONCURRENCY,
    async ({ location, bytes }) => (await findObject(ctx, addressOf(location)))?.size === bytes,
  );
  return areThere.every(Boolean) ? staged : undefined;
}
