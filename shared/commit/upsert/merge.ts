import type { Contract } from '../../contract/model.js';
import type { ColumnBatch } from '../../core/batch.js';
import type { Field } from '../../core/column-type.js';
import { partitionName, rowCountOf, type DataFile } from '../../core/data-file.js';
import { groupBy } from '../../core/group-by.js';
import type { Layout } from '../../core/layout.js';
import { DELIVERY_ORDER, SOURCE_LINE, DELIVERY_ID } from '../../core/lineage.js';
import { takeRows, constantVector } from '../../core/vectors.js';
import { withHiddenColumns } from '../../iceberg/evolution/hidden-columns.js';
import { layoutOf } from '../../iceberg/metadata.js';
import { equalTo, isNull, matchingRows, not, or, ALWAYS, type Predicate } from '../../iceberg/predicate.js';
import { writeDataFiles } from '../../table/data-files.js';
import { fieldNamed } from '../../table/read/columns.js';
import { readFileBatches } from '../../table/read/lake-file.js';
import type { TableTransaction } from '../../table/transaction.js';
import { parseLiteral } from '../../validation/values/literals.js';
import { findLosers, hasLost, type Losers, type Upsert, type Unmatched } from './find-losers.js';
import { filesToMerge, readTombstones, setTombstones } from './tombstones.js';

/** About 60 MB of keys. A larger delivery is matched through the scratch disk. */
export const MEMORY_ROWS = 250_000;

interface Merge extends Upsert {
  losers: Losers;
  /** Which incoming rows delete their key. */
  deletes: { field: Field; rows: Predicate; others: Predicate } | undefined;
}

/**
 * Merges a delivery's staged files into the draft, copy-on-write: a file of the table is rewritten only if one of its
 * rows loses to an incoming one.
 */
export async function mergeUpsert(
  tx: TableTransaction,
  contract: Contract,
  { parts, order, unmatched }: { parts: DataFile[][]; order: string; unmatched?: Unmatched },
  memoryRows = MEMORY_ROWS,
): Promise<void> {
  const { ctx, table, draft, heartbeat } = tx;
  const layout = layoutOf(tx.metadata);
  const named = (name: string): Field => fieldNamed(layout.fields, name);
  const { key, orderBy } = contract.write;
  const fields = {
    key: key.map(named),
    orderBy: orderBy === undefined ? undefined : named(orderBy),
    line: named(SOURCE_LINE),
    deliveryId: { ...named(DELIVERY_ID), required: false },
    deliveryOrder: named(DELIVERY_ORDER),
  };
  const partOf = new Map(parts.flatMap((files, part) => files.map((file) => [file, part] as const)));
  const upsert = { tx, fields, incoming: parts.flat(), partOf, order, unmatched, memoryRows };
  const tombstones = await readTombstones(tx.state, table.name);
  const { losers, rivals } = await findLosers(upsert, tombstones);
  const merge: Merge = { ...upsert, losers, deletes: deletesOf(contract, layout) };

  const outdated = rivals.filter(({ location }) => losers.has(location));
  draft.remove(outdated);
  // One partition at a time, so that the writer never has to buffer the table on disk.
  const groups = groupBy([...outdated, ...upsert.incoming], (file) => `${file.specId} ${partitionName(file)}`);
  for (const files of groups.values()) {
    const whole = withHiddenColumns(layout, tx.metadata, files);
    const rows = survivors(merge, files, whole.fields, merge.deletes?.others);
    draft.add(await writeDataFiles(ctx, { dataset: table.name, layout: whole, heartbeat }, rows));
  }
  await setTombstones(tx.state, table.name, await mergeTombstones(merge, layout, tombstones));
}

function deletesOf({ write, format }: Contract, layout: Layout): Merge['deletes'] {
  if (!write.deleteWhen) return undefined;
  const field = fieldNamed(layout.fields, write.deleteWhen.column);
  const value = parseLiteral(field.type, write.deleteWhen.equals, format.timezone);
  if (value === undefined || value === null) throw new Error(`write.delete_when.equals does not fit ${field.name}`);
  const rows = equalTo(field.id, value);
  return { field, rows, others: or(not(rows), isNull(field.id)) };
}

async function mergeTombstones(merge: Merge, tableLayout: Layout, standing: DataFile[]): Promise<DataFile[]> {
  const { tx, fields, deletes, losers, incoming } = merge;
  const kept = new Set([...fields.key, fields.orderBy, fields.deliveryOrder, deletes?.field]);
  const tombstoneFields = tableLayout.fields
    .filter((field) => kept.has(field))
    .map((field) => ({ ...field, required: false }));
  const layout = { ...tableLayout, fields: tombstoneFields, partitionFields: [] };
  const destination = { dataset: tx.table.name, folder: 'tombstones', layout, heartbeat: tx.heartbeat } as const;
  const write = (files: DataFile[]): Promise<DataFile[]> =>
    writeDataFiles(tx.ctx, destination, survivors(merge, files, tombstoneFields, deletes?.rows));
  const fresh = deletes ? await write(incoming) : [];
  const small = filesToMerge(standing, rowCountOf(fresh));
  const merged = standing.filter((file) => losers.has(file.location) || small.includes(file));
  if (merged.length === 0) return [...standing, ...fresh];
  return [...standing.filter((file) => !merged.includes(file)), ...(await write([...merged, ...fresh]))];
}

/** The rows that have not lost. Incoming ones must also pass `admit`, and are given their delivery's order. */
async function* survivors(
  merge: Merge,
  files: DataFile[],
  fields: Field[],
  admit = ALWAYS,
): AsyncIterable<ColumnBatch> {
  const orderAt = fields.findIndex(({ name }) => name === DELIVERY_ORDER);
  for (const file of files) {
    const isIncoming = merge.partOf.has(file);
    const lost = merge.losers.get(file.location);
    let first = 0;
    for await (const batch of readFileBatches(merge.tx.ctx, file, fields)) {
      const admitted = matchingRows(isIncoming ? admit : ALWAYS, fields, batch);
      const { rowCount, columns } = takeRows(
        batch,
        admitted.filter((row) => !hasLost(lost, first + row)),
      );
      if (isIncoming) columns[orderAt] = constantVector(fields[orderAt].type, merge.order, rowCount);
      first += batch.rowCount;
      yield { rowCount, columns };
    }
  }
}
