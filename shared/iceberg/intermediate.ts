// Incremental readers take only `append` snapshots. So a commit that has both corrections and new files makes two: an
// intermediate one with the corrections, and then an `append`. As in a transaction of Iceberg's own library, the first
// is never current and is not in the snapshot log. The ledger has no state for it, so it is not a version of the table.
import { UsageError } from '../core/errors.js';
import type { Snapshot, TableMetadata } from './metadata.js';

export const INTERMEDIATE = 'lakegate.intermediate';

export function isIntermediate(snapshot: Snapshot): boolean {
  return INTERMEDIATE in snapshot.summary;
}

/** The snapshots that have been current, oldest first, each with the version that it followed as its parent. */
export function versionsOf({ snapshots }: TableMetadata): Snapshot[] {
  return snapshots.flatMap((snapshot, at) => {
    if (isIntermediate(snapshot)) return [];
    const first = at > 0 && isIntermediate(snapshots[at - 1]) ? snapshots[at - 1] : undefined;
    return first ? { ...snapshot, 'parent-snapshot-id': first['parent-snapshot-id'] } : snapshot;
  });
}

/** The version that the snapshot's commit made. An intermediate snapshot is kept for exactly as long as that one. */
export function versionOf(metadata: TableMetadata, { 'sequence-number': sequence }: Snapshot): Snapshot {
  return versionsOf(metadata).find((version) => version['sequence-number'] >= sequence)!;
}

/** `action` is what cannot be done with an intermediate snapshot, such as "tagged". */
export function assertVersion(metadata: TableMetadata, snapshot: Snapshot, action: string): void {
  if (!isIntermediate(snapshot)) return;
  throw new UsageError(
    'intermediate_snapshot',
    `Snapshot ${snapshot['snapshot-id']} holds only the corrections of its commit and was never current, so it cannot ` +
      `be ${action}. Use snapshot ${versionOf(metadata, snapshot)['snapshot-id']}, which also has that commit's new ` +
      `files, or ${snapshot['parent-snapshot-id']}, from before the commit.`,
  );
}
