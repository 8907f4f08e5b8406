import { UsageError } from '../core/errors.js';
import { versionsOf } from './intermediate.js';
import { currentSnapshot, type Snapshot, type TableMetadata } from './metadata.js';
import { findSnapshot, findTag, hourlyTagName } from './tags.js';

/** At most one of these. None means the current version. */
export interface VersionSelector {
  snapshot?: number | string;
  tag?: string;
  /** Epoch milliseconds. */
  asOf?: number;
}

export interface ResolvedSnapshot {
  /** Undefined only for the current version of a table that has never had a commit. */
  snapshot: Snapshot | undefined;
  /** Set when the table may have changed between this snapshot and the time asked for. Show it to the user. */
  warning?: string;
}

export function selectsVersion({ snapshot, tag, asOf }: VersionSelector): boolean {
  return (snapshot ?? tag ?? asOf) !== undefined;
}

export function resolveSnapshot(metadata: TableMetadata, { snapshot, tag, asOf }: VersionSelector): ResolvedSnapshot {
  if ([snapshot, tag, asOf].filter((choice) => choice !== undefined).length > 1) {
    throw new UsageError('ambiguous_version', 'Choose a version by snapshot, by tag or by time, but only one of them.');
  }
  if (snapshot !== undefined) return { snapshot: findSnapshot(metadata, snapshot) };
  if (tag !== undefined) return { snapshot: findSnapshot(metadata, findTag(metadata, tag).snapshotId) };
  return asOf === undefined ? { snapshot: currentSnapshot(metadata) } : snapshotAsOf(metadata, asOf);
}

/** Goes by the snapshots themselves, because the snapshot log does not reach back to the hourly ones. */
function snapshotAsOf(metadata: TableMetadata, time: number): ResolvedSnapshot {
  const snapshots = versionsOf(metadata);
  const index = snapshots.findLastIndex((snapshot) => snapshot['timestamp-ms'] <= time);
  if (index < 0) {
    const hint = snapshots.length > 0 ? `Its oldest is from ${iso(snapshots[0]['timestamp-ms'])}.` : 'It is empty.';
    throw new UsageError('no_version_at_time', `The table has no version from ${iso(time)} or before. ${hint}`);
  }
  const snapshot = findSnapshot(metadata, snapshots[index]['snapshot-id']);
  const next = snapshots.at(index + 1);
  const isExact =
    !next ||
    next['parent-snapshot-id'] === snapshot['snapshot-id'] ||
    snapshot['timestamp-ms'] === time ||
    metadata.refs[hourlyTagName(time)]?.['snapshot-id'] === snapshot['snapshot-id'];
  if (isExact) return { snapshot };
  const warning =
    `The exact version at ${iso(time)} may have expired. This is the nearest earlier one that is kept: ` +
    `snapshot ${snapshot['snapshot-id']}, from ${iso(snapshot['timestamp-ms'])}.`;
  return { snapshot, warning };
}

function iso(time: number): string {
  return new Date(time).toISOString();
}
