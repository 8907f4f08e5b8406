import { mapConcurrent } from '../../core/concurrent.js';
import { liveRowCountOf, type DataFile } from '../../core/data-file.js';
import { InfraError, messageOf, ObjectGoneError } from '../../core/errors.js';
import { DELIVERY_ID } from '../../core/lineage.js';
import { addressOf, locationOf } from '../../core/location.js';
import { valueAt } from '../../core/vectors.js';
import { FileIndex, reachableFiles } from '../../iceberg/manifests/file-index.js';
import { currentSnapshot, tableFields } from '../../iceberg/metadata.js';
import { ALWAYS } from '../../iceberg/predicate.js';
import { erasureState } from '../../iceberg/properties.js';
import type { Context } from '../../ledger/context.js';
import { getDeliveries } from '../../ledger/deliveries.js';
import { queryBodies } from '../../ledger/items.js';
import { listLakeObjects, REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { loadedIn, loadedPartition, deliveryIdsOf, type LoadedDelivery } from '../../ledger/loaded-deliveries.js';
import { editsSince } from '../../ledger/undo-log.js';
import type { Table } from '../../table/catalog.js';
import { loadSettledTable } from '../../table/change-table.js';
import { contractHashOf, readContractVersion } from '../../table/contract-versions.js';
import { fieldNamed } from '../../table/read/columns.js';
import { readFileBatches } from '../../table/read/lake-file.js';

export interface TableAudit {
  dataset: string;
  snapshotId?: number;
  /** Metadata and data files, over all the retained snapshots. */
  filesChecked: number;
  /** Counted in the current version's Parquet files. */
  rows: number;
  differences: Difference[];
}

/** Checks one version of a table against its files and the ledger. Commits may go on meanwhile. */
export async function verifyTable(ctx: Context, dataset: string, loadedIds: readonly string[]): Promise<TableAudit> {
  const table = await loadSettledTable(ctx, dataset);
  const snapshot = currentSnapshot(table.metadata);
  const audit: TableAudit = {
    dataset,
    snapshotId: snapshot?.['snapshot-id'],
    filesChecked: 0,
    rows: 0,
    differences: [],
  };
  // Nothing is cached, since that would only fill memory with the whole table's manifests.
  const read = (location: string): Promise<Uint8Array> => ctx.objects.get(addressOf(location));
  try {
    const reachable = await reachableFiles(table, read);
    audit.filesChecked = reachable.size;
    audit.differences.push(...(await missingFiles(ctx, dataset, reachable)));
    const missing = new Set(audit.differences.map(({ object }) => object));
    const live = await new FileIndex(table.metadata, read, 0).liveFiles(snapshot, ALWAYS, { bare: true });
    const counts = new Map<string, number>();
    const present = live.filter(
      ({ location, deletes }) => !missing.has(location) && !missing.has(deletes?.location ?? location),
    );
    const damage = await mapConcurrent(present, REQUEST_CONCURRENCY, (file) => countRows(ctx, table, file, counts));
    audit.rows = [...counts.values()].reduce((sum, rows) => sum + rows, 0);
    audit.differences.push(...damage.flat(), ...(await ledgerDifferences(ctx, table, counts, loadedIds)));
  } catch (error) {
    if (!(error instanceof ObjectGoneError)) throw error;
    audit.differences.push({ code: 'missing_file', message: `The table's metadata cannot be read: ${error.message}` });
  }
  // An erasure changes the ledger's counts with no undo log to say so, and may delete files at once.
  const { round } = erasureState(table.metadata);
  if (audit.differences.length > 0 && erasureState((await loadSettledTable(ctx, dataset)).metadata).round !== round)
    return verifyTable(ctx, dataset, loadedIds);
  return { ...audit, differences: audit.differences.map((difference) => ({ dataset, ...difference })) };
}

async function missingFiles(ctx: Context, dataset: string, reachable: Set<string>): Promise<Difference[]> {
  const missing = new Set(reachable);
  for await (const object of listLakeObjects(ctx, `${dataset}/`)) missing.delete(locationOf(object));
  return [...missing].map((object) => ({
    code: 'missing_file',
    object,
    message:
      'A retained version refers to this file, and it is gone. Restore it from the old versions of the lake bucket.',
  }));
}

/** Adds the file's rows to `counts`, by delivery. */
async function countRows(
  ctx: Context,
  table: Table,
  file: DataFile,
  counts: Map<string, number>,
): Promise<Difference[]> {
  const damaged = (message: string, object = file.location): Difference[] => [
    { code: 'damaged_file', object, message },
  ];
  let rows = 0;
  try {
    for await (const { rowCount, columns } of readFileBatches(ctx, file, [
      fieldNamed(tableFields(table.metadata), DELIVERY_ID),
    ])) {
      for (let row = 0; row < rowCount; row++) {
        const id = String(valueAt(columns[0], row));
        counts.set(id, (counts.get(id) ?? 0) + 1);
      }
      rows += rowCount;
    }
  } catch (error) {
    for (const { location, bytes } of file.deletes ? [file, file.deletes] : [file]) {
      const size = (await ctx.objects.head(addressOf(location)))?.size;
      if (size !== bytes) return damaged(`The file has ${size ?? 0} bytes, and its manifest says ${bytes}.`, location);
    }
    if (error instanceof InfraError) throw error;
    return damaged(
      `The file${file.deletes ? ` or its delete file ${file.deletes.location}` : ''} cannot be read: ${messageOf(error)}`,
    );
  }
  const expected = liveRowCountOf([file]);
  return rows === expected ? [] : damaged(`The file has ${rows} rows, and its manifest says ${expected}.`);
}

async function ledgerDifferences(
  ctx: Context,
  table: Table,
  counts: Map<string, number>,
  loadedIds: readonly string[],
): Promise<Difference[]> {
  const { name, metadata } = table;
  const entries = (await queryBodies<LoadedDelivery[]>(ctx, { hash: loadedPartition(name) })).flat();
  const entryOf = new Map(entries.flatMap((entry) => deliveryIdsOf(entry).map((id) => [id, entry] as const)));
  const ids = new Set([...counts.keys(), ...entryOf.keys(), ...loadedIds]);
  const deliveries = await getDeliveries(ctx, ids);
  // The ledger was read after the table, so deliveries that later commits have touched cannot be compared.
  for (const edit of await editsSince(ctx, name, metadata['last-sequence-number'])) {
    for (const id of [...loadedIn(name, edit, 'before'), ...loadedIn(name, edit, 'after')].flatMap(deliveryIdsOf))
      ids.delete(id);
  }
  const { mode } = (await readContractVersion(ctx, contractHashOf(metadata))).contract.write;
  return [...ids].flatMap((id): Difference[] => {
    const [delivery, entry, rows] = [deliveries.get(id), entryOf.get(id), counts.get(id) ?? 0];
    const about = { delivery: id, object: delivery?.key };
    if ((delivery?.state === 'loaded') !== (entry !== undefined) || (!entry && rows > 0)) {
      const message = `It is ${delivery?.state ?? 'not in the ledger'}, and the table has ${rows} of its rows.`;
      return [{ code: 'wrong_state', ...about, message }];
    }
    if (!entry) return [];
    // Later deliveries take single rows from an upsert, and whole partitions from a replace_partitions delivery,
    // which stays so after a change to replace_table.
    const mayBePartial = mode === 'replace_partitions' || (mode === 'replace_table' && entry.liveRows < entry.rows);
    const isPartial = mayBePartial && entry.liveRows < entry.rows;
    // Which of a batch's parts lost those rows is not recorded, so they are counted together, once.
    if (isPartial && id !== deliveryIdsOf(entry)[0]) return [];
    const expected = isPartial ? entry.liveRows : (delivery?.rows?.accepted ?? 0);
    const found = isPartial ? deliveryIdsOf(entry).reduce((sum, part) => sum + (counts.get(part) ?? 0), 0) : rows;
    if (mode === 'upsert' ? found <= expected : found === expected) return [];
    return [
      { code: 'row_count', ...about, message: `The ledger expects ${expected} rows, and the table has ${found}.` },
    ];
  });
}

/** One way in which the raw zone, the ledger and a table disagree. */
export interface Difference {
  code:
    | 'unaccounted_object'
    | 'stalled_delivery'
    | 'overdue_batch'
    | 'rows_unaccounted'
    | 'missing_file'
    | 'damaged_file'
    | 'damaged_mirror'
    | 'row_count'
    | 'wrong_state';
  dataset?: string;
  delivery?: string;
  /** A raw key, or a file's location. */
  object?: string;
  message: string;
}
