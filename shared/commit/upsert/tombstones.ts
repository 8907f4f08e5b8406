// A deleted key leaves a tombstone with the order of its deletion, so that a late, older row cannot bring it back.
// Tombstones are Parquet files beside the table, listed in the table state: readers never see them, and a rollback restores them.
import type { DataFile } from '../../core/data-file.js';
import { dataFileFromJson, dataFileToJson } from '../../iceberg/data-file-json.js';
import type { LedgerKey } from '../../ledger/items.js';
import type { TableState } from '../../ledger/table-state.js';

export function tombstonesKey(dataset: string): LedgerKey {
  return { pk: `table#${dataset}`, sk: 'tombstones' };
}

/** The files that one value of that item lists. */
export function tombstoneFilesIn(stored: unknown): DataFile[] {
  return ((stored ?? []) as ReturnType<typeof dataFileToJson>[]).map(dataFileFromJson);
}

export async function readTombstones(state: TableState, dataset: string): Promise<DataFile[]> {
  return tombstoneFilesIn(await state.get(tombstonesKey(dataset)));
}

export function setTombstones(state: TableState, dataset: string, files: DataFile[]): Promise<void> {
  return state.set(tombstonesKey(dataset), files.length > 0 ? files.map(dataFileToJson) : undefined);
}

/**
 * The files to merge with `rows` new tombstones: from the smallest up, each that is not much larger than the merge so
 * far. Sizes then at least double along the list, which stays short.
 */
export function filesToMerge(files: readonly DataFile[], rows: number): DataFile[] {
  const chosen: DataFile[] = [];
  let total = rows;
  for (const file of files.toSorted((a, b) => a.rowCount - b.rowCount)) {
    if (file.rowCount > 2 * total) break;
    chosen.push(file);
    total += file.rowCount;
  }
  return chosen;
}
