import type { ColumnBatch } from '../core/batch.js';
import type { Field } from '../core/column-type.js';
import { rowCountOf, type DataFile } from '../core/data-file.js';
import { DELIVERY_ID } from '../core/lineage.js';
import { takeRows } from '../core/vectors.js';
import { layoutOf } from '../iceberg/metadata.js';
import { isIn, matchingRows, not, type Predicate } from '../iceberg/predicate.js';
import type { LoadedDelivery } from '../ledger/loaded-deliveries.js';
import { writeDataFiles } from '../table/data-files.js';
import { fieldNamed } from '../table/read/columns.js';
import { readFileBatches } from '../table/read/lake-file.js';
import type { TableTransaction } from '../table/transaction.js';

/**
 * Takes deliveries' rows out of the draft. A file that holds nothing else is dropped, and one that compaction has mixed
 * is rewritten. The ledger says how many rows there are, so the search ends when all are found, and fails if they are not.
 */
export async function removeRowsOf(tx: TableTransaction, loaded: readonly LoadedDelivery[]): Promise<void> {
  let missing = loaded.reduce((rows, { liveRows }) => rows + liveRows, 0);
  if (missing === 0) return;
  const { ctx, table, draft, heartbeat } = tx;
  const layout = layoutOf(tx.metadata);
  const idField = fieldNamed(layout.fields, DELIVERY_ID);
  const ids = loaded.map(({ id }) => id);
  const theirs = isIn(idField.id, ids);
  const candidates = await draft.liveFiles(theirs);
  const unmixed = candidates.filter((file) => hasOneValue(file, idField));
  draft.remove(unmixed);
  missing -= rowCountOf(unmixed);
  // Newest first, since corrections mostly concern recent deliveries.
  for (const file of candidates.filter((candidate) => !hasOneValue(candidate, idField)).reverse()) {
    if (missing <= 0) break;
    if (!(await hasMatch(tx, file, idField, theirs))) continue;
    const others = filtered(readFileBatches(ctx, file, layout.fields), layout.fields, not(theirs));
    const rewritten = await writeDataFiles(ctx, { dataset: table.name, layout, heartbeat }, others);
    draft.remove([file]);
    draft.add(rewritten);
    missing -= file.rowCount - rowCountOf(rewritten);
  }
  if (missing !== 0) throw new Error(`The ledger and ${table.name} differ by ${missing} rows for ${ids.join(', ')}`);
}

function hasOneValue({ columns }: DataFile, field: Field): boolean {
  const stats = columns.find(({ fieldId }) => fieldId === field.id);
  return stats?.lower !== undefined && stats.lower === stats.upper;
}

async function hasMatch(
  { ctx, heartbeat }: TableTransaction,
  file: DataFile,
  field: Field,
  predicate: Predicate,
): Promise<boolean> {
  for await (const batch of readFileBatches(ctx, file, [field], predicate)) {
    await heartbeat();
    if (matchingRows(predicate, [field], batch).length > 0) return true;
  }
  return false;
}

async function* filtered(
  batches: AsyncIterable<ColumnBatch>,
  fields: Field[],
  keep: Predicate,
): AsyncIterable<ColumnBatch> {
  for await (const batch of batches) yield takeRows(batch, matchingRows(keep, fields, batch));
}
