import type { DataFile } from '../core/data-file.js';
import type { NewColumn } from '../core/layout.js';
import type { Report } from '../core/report.js';
import { dataFileFromJson, dataFileToJson } from '../iceberg/data-file-json.js';
import type { Context } from './context.js';
import { deleteItem, putItem, queryBodies, type LedgerKey, type LedgerWrite } from './items.js';
import { lakeLocation, readLakeDocument, writeLakeObjects } from './lake-objects.js';
import { encodeDocument } from './stored-json.js';

/** A staged delivery that waits for its table's next commit. */
export interface InboxRow {
  dataset: string;
  delivery: string;
  /** Business date, then LastModified, so that a commit meets the oldest first. */
  position: string;
  /** Where its Staged document is. A thousand partitions' statistics would not fit in an item. */
  staged: string;
}

/** What a validator leaves for the committer. The files are in the table's data folder, and in no snapshot yet. */
export interface Staged {
  files: DataFile[];
  newColumns: NewColumn[];
  report: Report;
}

type StoredStaged = Omit<Staged, 'files'> & { files: ReturnType<typeof dataFileToJson>[] };

function keyOf({ dataset, position, delivery }: InboxRow): LedgerKey {
  return { pk: `inbox#${dataset}`, sk: `${position} ${delivery}` };
}

export function inboxPut(row: InboxRow): LedgerWrite {
  return putItem(keyOf(row), row);
}

export function inboxDelete(row: InboxRow): LedgerWrite {
  return deleteItem(keyOf(row));
}

export function readInbox(ctx: Context, dataset: string, limit?: number): Promise<InboxRow[]> {
  return queryBodies<InboxRow>(ctx, { hash: `inbox#${dataset}`, limit });
}

export async function writeStaged(ctx: Context, dataset: string, staged: Staged): Promise<string> {
  const location = lakeLocation(ctx, `${dataset}/staged/${ctx.ids.uuid()}.json`);
  const stored: StoredStaged = { ...staged, files: staged.files.map(dataFileToJson) };
  await writeLakeObjects(ctx, [{ location, body: encodeDocument(stored) }]);
  return location;
}

export async function readStaged(ctx: Context, row: InboxRow): Promise<Staged> {
  const { files, newColumns, report } = await readLakeDocument<StoredStaged>(ctx, row.staged);
  return { files: files.map(dataFileFromJson), newColumns, report };
}
