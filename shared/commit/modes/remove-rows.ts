import type { ColumnBatch } from '../../core/batch.js';
import type { Field } from '../../core/column-type.js';
import { rowCountOf, partitionName, statsFor, type DataFile } from '../../core/data-file.js';
import { DELIVERY_ID } from '../../core/lineage.js';
import { takeRows } from '../../core/vectors.js';
import { clip } from '../../core/wording.js';
import { withHiddenColumns } from '../../iceberg/evolution/hidden-columns.js';
import { layoutOf } from '../../iceberg/metadata.js';
import { isIn, matchingRows, not, type Predicate } from '../../iceberg/predicate.js';
import { deliveryIdsOf, type LoadedDelivery } from '../../ledger/loaded-deliveries.js';
import { writeDataFiles } from '../../table/data-files.js';
import { fieldNamed } from '../../table/read/columns.js';
import { readFileBatches } from '../../table/read/lake-file.js';
import type { TableTransaction } from '../../table/transaction.js';

/** The rows of some deliveries, and how many the ledger says that there are. */
export interface RowSet {
  ids: string[];
  rows: number;
  /** Only those in these partitions, by `partitionName`. */
  partitions?: Set<string>;
}

export function rowsOfEntries(entries: readonly LoadedDelivery[]): RowSet {
  return { ids: entries.flatMap(deliveryIdsOf), rows: entries.reduce((rows, { liveRows }) => rows + liveRows, 0) };
}

/**
 * Takes rows out of the draft. A file that holds nothing else is dropped, and one that compaction has mixed is
 * rewritten. The search ends when all the rows are found, and fails if they are not.
 */
export async function removeRows(tx: TableTransaction, { ids, rows, partitions }: RowSet): Promise<void> {
  let missing = rows;
  if (missing === 0) return;
  const { ctx, table, draft, heartbeat } = tx;
  const layout = layoutOf(tx.metadata);
  const idField = fieldNamed(layout.fields, DELIVERY_ID);
  const theirs = isIn(idField.id, ids);
  const candidates = (await draft.liveFiles(theirs)).filter((file) => partitions?.has(partitionName(file)) ?? true);
  const unmixed = candidates.filter((file) => hasOneValue(file, idField));
  draft.remove(unmixed);
  missing -= rowCountOf(unmixed);
  // Newest first, since corrections mostly concern recent deliveries.
  for (const file of candidates.filter((candidate) => !hasOneValue(candidate, idField)).reverse()) {
    if (missing <= 0) break;
    const matches = await countMatches(tx, file, idField, theirs);
    if (matches === 0) continue;
    const whole = withHiddenColumns(layout, tx.metadata, [file]);
    const others = filtered(readFileBatches(ctx, file, whole.fields), whole.fields, not(theirs));
    draft.remove([file]);
    if (matches < file.rowCount)
      draft.add(await writeDataFiles(ctx, { dataset: table.name, layout: whole, heartbeat }, others));
    missing -= matches;
  }
  if (missing !== 0)
    throw new Error(`The ledger and ${table.name} differ by ${missing} rows for ${clip(ids.join(', '), 200)}`);
}

/** How many rows these deliveries have in each partition, by `partitionName`. */
export async function countRows(tx: TableTransaction, ids: string[]): Promise<Map<string, number>> {
  const idField = fieldNamed(layoutOf(tx.metadata).fields, DELIVERY_ID);
  const theirs = isIn(idField.id, ids);
  const counts = new Map<string, number>();
  for (const file of await tx.draft.liveFiles(theirs)) {
    const rows = hasOneValue(file, idField) ? file.rowCount : await countMatches(tx, file, idField, theirs);
    if (rows > 0) counts.set(partitionName(file), (counts.get(partitionName(file)) ?? 0) + rows);
  }
  return counts;
}

function hasOneValue({ columns }: DataFile, field: Field): boolean {
  const stats = statsFor(columns, field.id);
  return stats?.lower !== undefined && stats.lower === stats.upper;
}

async function countMatches(
  { ctx, heartbeat }: TableTransaction,
  file: DataFile,
  field: Field,
  predicate: Predicate,
): Promise<number> {
  let count = 0;
  for await (const batch of readFileBatches(ctx, file, [field], predicate)) {
    await heartbeat();
    count += matchingRows(predicate, [field], batch).length;
  }
  return count;
}

async function* filtered(
  batches: AsyncIterable<ColumnBatch>,
  fields: Field[],
  keep: Predicate,
): AsyncIterable<ColumnBatch> {
  for await (const batch of batches) yield takeRows(batch, matchingRows(keep, fields, batch));
}
