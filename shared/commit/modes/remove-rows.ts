// Finds the rows of whole deliveries, by the column that says where each row came from.
import type { Field } from '../../core/column-type.js';
import { liveRowCountOf, partitionName, statsFor, type DataFile } from '../../core/data-file.js';
import { groupBy } from '../../core/group-by.js';
import { DELIVERY_ID } from '../../core/lineage.js';
import { repeatedText } from '../../core/vectors.js';
import { clip } from '../../core/wording.js';
import { tableFields } from '../../iceberg/metadata.js';
import { isIn, matchingRows } from '../../iceberg/predicate.js';
import { deliveryIdsOf, type LoadedDelivery } from '../../ledger/loaded-deliveries.js';
import { fieldNamed } from '../../table/read/columns.js';
import { readFileBatches } from '../../table/read/lake-file.js';
import type { TableTransaction } from '../../table/transaction.js';
import type { RowRemovals } from '../rewrite/row-removals.js';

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
 * Removes the rows of all the sets in one search of `files`. A file that holds one delivery is dropped unread. The search
 * ends when all the rows are found, and fails if they are not. A row that two sets have counts for the first.
 */
export async function removeRowSets(
  tx: TableTransaction,
  removals: RowRemovals,
  sets: (RowSet & { turn: number })[],
  files: DataFile[],
): Promise<void> {
  const idField = idFieldOf(tx);
  const wanted = sets.map((set) => ({ ...set, missing: set.rows }));
  const byId = groupBy(
    wanted.flatMap((set) => set.ids.map((id) => ({ id, set }))),
    ({ id }) => id,
  );
  const covers = ({ partitions }: RowSet, partition: string): boolean => partitions?.has(partition) ?? true;
  const setOf = (id: string, partition: string): (typeof wanted)[0] | undefined =>
    byId.get(id)?.find(({ set }) => covers(set, partition))?.set;
  const mixed: DataFile[] = [];
  for (const file of files) {
    const id = soleValue(file, idField);
    const set = id === undefined ? undefined : setOf(id, partitionName(file));
    if (id === undefined) mixed.push(file);
    if (!set) continue;
    removals.dropped.push(file);
    set.missing -= liveRowCountOf([file]);
  }

  // Newest first, since corrections mostly concern recent deliveries.
  for (const file of mixed.reverse()) {
    const partition = partitionName(file);
    const open = wanted.filter((set) => set.missing > 0 && covers(set, partition));
    if (open.length === 0) continue;
    const theirs = isIn(
      idField.id,
      open.flatMap(({ ids }) => ids),
    );
    for await (const { rowCount, columns, first, deleted } of removals.search([file], [idField], theirs)) {
      const setAt = repeatedText(columns[0], (id) => setOf(id, partition));
      for (let row = 0; row < rowCount; row++) {
        const set = setAt(row);
        if (!set || deleted?.has(first + row)) continue;
        removals.remove(file, first + row, set.turn);
        set.missing--;
      }
    }
  }
  const wrong = wanted.find(({ missing }) => missing !== 0);
  if (!wrong) return;
  throw new Error(
    `The ledger and ${tx.table.name} differ by ${wrong.missing} rows for ${clip(wrong.ids.join(', '), 200)}`,
  );
}

/** The files of the draft that may hold rows of these deliveries. */
export function filesOfDeliveries(tx: TableTransaction, ids: string[]): Promise<DataFile[]> {
  return tx.draft.liveFiles(isIn(idFieldOf(tx).id, ids));
}

/** How many rows these deliveries have in each partition, by `partitionName`. */
export async function countRows(tx: TableTransaction, ids: string[]): Promise<Map<string, number>> {
  const idField = idFieldOf(tx);
  const theirs = isIn(idField.id, ids);
  const counts = new Map<string, number>();
  for (const file of await filesOfDeliveries(tx, ids)) {
    const isMixed = soleValue(file, idField) === undefined;
    let rows = isMixed ? 0 : liveRowCountOf([file]);
    for await (const batch of isMixed ? readFileBatches(tx.ctx, file, [idField], theirs) : []) {
      await tx.heartbeat();
      rows += matchingRows(theirs, [idField], batch).length;
    }
    if (rows > 0) counts.set(partitionName(file), (counts.get(partitionName(file)) ?? 0) + rows);
  }
  return counts;
}

function idFieldOf({ metadata }: TableTransaction): Field {
  return fieldNamed(tableFields(metadata), DELIVERY_ID);
}

function soleValue({ columns }: DataFile, field: Field): string | undefined {
  const { lower, upper } = statsFor(columns, field.id) ?? {};
  return lower !== undefined && lower === upper ? String(lower) : undefined;
}
