// Which snapshots a table keeps. Dropping one deletes nothing: the collector removes files that nothing reaches.
import { formatDuration, HOUR_MS } from '../core/durations.js';
import { UsageError } from '../core/errors.js';
import { formatCount } from '../core/wording.js';
import { isIntermediate, versionsOf } from './intermediate.js';
import type { Snapshot, TableMetadata } from './metadata.js';
import { historyLimits } from './properties.js';
import { hourlyTagName, listTags, withTag } from './tags.js';

/**
 * Bounds the metadata however fast commits come. It keeps the latest versions with no gap, those with a user's tag, and
 * the last of each hour within the retention period, which gets an automatic tag.
 */
export function capSnapshots(metadata: TableMetadata, now: number): TableMetadata {
  const snapshots = versionsOf(metadata);
  const { recentSnapshots, retentionMs, unbrokenMs, unbrokenVersions } = historyLimits(metadata);
  // A streaming reader needs the snapshot that it last read, however long that one had been current.
  const isRecent = (snapshot: Snapshot, index: number): boolean =>
    index >= snapshots.length - unbrokenVersions &&
    lastKnownCurrent(snapshot, snapshots[index + 1]) >= now - unbrokenMs;
  const automatic = taggedIds(metadata, true);
  const pinned = taggedIds(metadata, false);
  const expired: Snapshot[] = [];
  let tagged = metadata;
  snapshots.slice(0, -recentSnapshots).forEach((snapshot, index) => {
    if (isRecent(snapshot, index)) return;
    const { 'snapshot-id': id, 'timestamp-ms': time } = snapshot;
    const retained = time >= now - retentionMs;
    if (retained && automatic.has(id)) return;
    if (retained && endsItsHour(snapshot, snapshots[index + 1])) tagged = withTag(tagged, hourlyTagName(time), id);
    else if (!pinned.has(id)) expired.push(snapshot);
  });
  return withoutSnapshots(tagged, expired);
}

/**
 * Drops the snapshots committed before `olderThan`, except the newest `keepLast` (by default, only the current one) and
 * those with a user's tag. Without `olderThan`, the retention period counts from when a snapshot stopped being current:
 * otherwise a bad load into a table that changes once a month could not be rolled back.
 */
export function expireSnapshots(
  metadata: TableMetadata,
  { now, olderThan, keepLast = 1 }: { now: number; olderThan?: number; keepLast?: number },
): { metadata: TableMetadata; expired: Snapshot[] } {
  if (!Number.isInteger(keepLast) || keepLast < 1) {
    throw new UsageError('invalid_keep_last', `Cannot keep the last ${keepLast} snapshots. Keep 1 or more.`);
  }
  const snapshots = versionsOf(metadata);
  const retainedFrom = now - historyLimits(metadata).retentionMs;
  const isOld = (snapshot: Snapshot, index: number): boolean =>
    olderThan === undefined
      ? lastKnownCurrent(snapshot, snapshots[index + 1]) < retainedFrom
      : snapshot['timestamp-ms'] < olderThan;
  const pinned = taggedIds(metadata, false);
  const expired = snapshots
    .slice(0, -keepLast)
    .filter((snapshot, index) => isOld(snapshot, index) && !pinned.has(snapshot['snapshot-id']));
  return { metadata: withoutSnapshots(metadata, expired), expired };
}

/** Which versions a table keeps, for any screen that speaks of it. */
export interface KeptVersions {
  /** The rule, in words. */
  rule: string;
  /** No version is missing from this time on, in epoch milliseconds. Undefined until the first commit. */
  unbrokenSince?: number;
}

export function keptVersions(metadata: TableMetadata): KeptVersions {
  const { recentSnapshots, retentionMs, unbrokenMs, unbrokenVersions } = historyLimits(metadata);
  const rule =
    `Every version for ${formatDuration(unbrokenMs)}, up to the latest ${formatCount(unbrokenVersions)}. The latest ` +
    `${recentSnapshots} and the last of each hour for ${formatDuration(retentionMs)}. Tagged ones and the current one always.`;
  const first = versionsOf(metadata).findLast(
    (version, at, all) => at === 0 || version['parent-snapshot-id'] !== all[at - 1]['snapshot-id'],
  );
  return { rule, unbrokenSince: first?.['timestamp-ms'] };
}

function lastKnownCurrent(snapshot: Snapshot, next: Snapshot): number {
  return (next['parent-snapshot-id'] === snapshot['snapshot-id'] ? next : snapshot)['timestamp-ms'];
}

/** Whether a snapshot was its hour's last. The next must be its child, or a later one of that hour may have expired. */
function endsItsHour(snapshot: Snapshot, next: Snapshot): boolean {
  const hourOf = (each: Snapshot): number => Math.floor(each['timestamp-ms'] / HOUR_MS);
  return next['parent-snapshot-id'] === snapshot['snapshot-id'] && hourOf(next) > hourOf(snapshot);
}

function taggedIds(metadata: TableMetadata, automatic: boolean): Set<number> {
  const tags = listTags(metadata).filter((tag) => tag.automatic === automatic);
  return new Set(tags.map((tag) => tag.snapshotId));
}

function withoutSnapshots(metadata: TableMetadata, expired: Snapshot[]): TableMetadata {
  if (expired.length === 0) return metadata;
  const ids = new Set(expired.map((snapshot) => snapshot['snapshot-id']));
  metadata.snapshots.forEach((snapshot, at, all) => {
    if (isIntermediate(snapshot) && ids.has(all[at + 1]['snapshot-id'])) ids.add(snapshot['snapshot-id']);
  });
  const isGone = (item: { 'snapshot-id': number }): boolean => ids.has(item['snapshot-id']);
  const log = metadata['snapshot-log'];
  return {
    ...metadata,
    snapshots: metadata.snapshots.filter((snapshot) => !isGone(snapshot)),
    refs: Object.fromEntries(Object.entries(metadata.refs).filter(([, ref]) => !isGone(ref))),
    // A log with a gap would make engines answer a time in the gap with the wrong snapshot.
    'snapshot-log': log.slice(log.findLastIndex(isGone) + 1),
  };
}
