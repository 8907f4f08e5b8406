import { bytesOf, isDeleteFile, rowCountOf, type DataFile } from '../core/data-file.js';
import type { Ids } from '../core/ports/system.js';
import { isIntermediate } from './intermediate.js';
import { currentSnapshot, type Operation, type Snapshot, type TableMetadata } from './metadata.js';

export interface SnapshotOptions {
  now: number;
  ids: Ids;
  /** Entries of the caller's own, beside the counts. */
  summary?: Record<string, string>;
  /** Says that the rows are the same as before, only in other files. */
  operation?: 'replace';
}

const MAX_SNAPSHOT_ID = 2 ** 52;

/** The snapshot that follows the current one when these data files and delete files are added and removed. */
export function nextSnapshot(
  metadata: TableMetadata,
  added: DataFile[],
  removed: DataFile[],
  options: SnapshotOptions,
): Snapshot {
  const parent = currentSnapshot(metadata);
  const snapshotId = unusedId(metadata, options.ids);
  return {
    'snapshot-id': snapshotId,
    ...(parent && { 'parent-snapshot-id': parent['snapshot-id'] }),
    'sequence-number': metadata['last-sequence-number'] + 1,
    // Committers' clocks differ, and reading by time needs history to run forward.
    'timestamp-ms': parent ? Math.max(options.now, parent['timestamp-ms'] + 1) : options.now,
    'manifest-list': `${metadata.location}/metadata/snap-${snapshotId}-${options.ids.uuid()}.avro`,
    summary: {
      ...options.summary,
      operation: operationOf(added, removed, options.operation),
      ...countsOf(parent, added, removed),
    },
    'schema-id': metadata['current-schema-id'],
  };
}

export function withSnapshot(metadata: TableMetadata, snapshot: Snapshot): TableMetadata {
  const { 'snapshot-id': id, 'timestamp-ms': time } = snapshot;
  const logged = isIntermediate(snapshot) ? [] : [{ 'snapshot-id': id, 'timestamp-ms': time }];
  return {
    ...metadata,
    'last-sequence-number': snapshot['sequence-number'],
    'last-updated-ms': Math.max(time, metadata['last-updated-ms']),
    'current-snapshot-id': id,
    refs: { ...metadata.refs, main: { 'snapshot-id': id, type: 'branch' } },
    snapshots: [...metadata.snapshots, snapshot],
    'snapshot-log': [...metadata['snapshot-log'], ...logged],
  };
}

/** A count in a snapshot's summary, such as `total-records`. One that is left out is zero. */
export function summaryCount(snapshot: Snapshot | undefined, name: string): number {
  return Number(snapshot?.summary[name] ?? 0);
}

/** The rows that a reader gets. Each position of a delete file removes one row that `total-records` counts. */
export function liveRowsIn(snapshot: Snapshot | undefined): number {
  return summaryCount(snapshot, 'total-records') - summaryCount(snapshot, 'total-position-deletes');
}

const dataFiles = (files: DataFile[]): DataFile[] => files.filter((file) => !isDeleteFile(file));
const deleteFiles = (files: DataFile[]): DataFile[] => files.filter(isDeleteFile);

/** What a summary counts, each with its word for those that go. */
export const MEASURES: { name: string; lostAs: string; of: (files: DataFile[]) => number }[] = [
  { name: 'data-files', lostAs: 'deleted', of: (files) => dataFiles(files).length },
  { name: 'records', lostAs: 'deleted', of: (files) => rowCountOf(dataFiles(files)) },
  { name: 'files-size', lostAs: 'removed', of: bytesOf },
  { name: 'delete-files', lostAs: 'removed', of: (files) => deleteFiles(files).length },
  { name: 'position-deletes', lostAs: 'removed', of: (files) => rowCountOf(deleteFiles(files)) },
];

function unusedId(metadata: TableMetadata, ids: Ids): number {
  let id = 1 + Math.floor(ids.random() * MAX_SNAPSHOT_ID);
  while (metadata.snapshots.some((snapshot) => snapshot['snapshot-id'] === id)) id++;
  return id;
}

function operationOf(added: DataFile[], removed: DataFile[], claimed: 'replace' | undefined): Operation {
  const [before, after] = [removed, added].map(
    (files) => rowCountOf(dataFiles(files)) - rowCountOf(deleteFiles(files)),
  );
  if (claimed) {
    if (before !== after) throw new Error(`A rewrite must keep every row, but it turns ${before} rows into ${after}`);
    return claimed;
  }
  if (removed.length === 0 && !added.some(isDeleteFile)) return 'append';
  return added.every(isDeleteFile) && after < before ? 'delete' : 'overwrite';
}

function countsOf(parent: Snapshot | undefined, added: DataFile[], removed: DataFile[]): Record<string, string> {
  const counts: Record<string, string> = {};
  for (const { name, lostAs, of } of MEASURES) {
    const [gained, lost] = [of(added), of(removed)];
    if (gained > 0) counts[`added-${name}`] = String(gained);
    if (lost > 0) counts[`${lostAs}-${name}`] = String(lost);
    counts[`total-${name}`] = String(summaryCount(parent, `total-${name}`) + gained - lost);
  }
  // Engines answer count(*) from the summary only when it says that there are no row-level deletes.
  return { ...counts, 'total-equality-deletes': '0' };
}
