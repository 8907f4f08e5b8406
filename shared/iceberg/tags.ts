import { UsageError } from '../core/errors.js';
import { assertVersion } from './intermediate.js';
import type { Snapshot, TableMetadata } from './metadata.js';

export interface Tag {
  name: string;
  snapshotId: number;
  /** Set by Lakegate on the last snapshot of an hour, and dropped after the retention period. */
  automatic: boolean;
}

const HOURLY_PREFIX = 'hourly-';
const TAG_NAME = /^[A-Za-z0-9][\w.-]{0,127}$/;

export function listTags(metadata: TableMetadata): Tag[] {
  return Object.entries(metadata.refs)
    .filter(([, ref]) => ref.type === 'tag')
    .map(([name, ref]) => ({ name, snapshotId: ref['snapshot-id'], automatic: name.startsWith(HOURLY_PREFIX) }));
}

/** Pins a snapshot until the tag is removed. A tag never moves, since an audit may rest on it. */
export function setTag(metadata: TableMetadata, name: string, snapshotId: number): TableMetadata {
  if (!TAG_NAME.test(name) || name === 'main' || name.startsWith(HOURLY_PREFIX)) {
    throw new UsageError(
      'invalid_tag',
      `"${name}" cannot name a tag. Use up to 128 letters, digits, dots, dashes and underscores, starting with a ` +
        `letter or digit. "main" and names that start with "${HOURLY_PREFIX}" are reserved.`,
    );
  }
  assertVersion(metadata, findSnapshot(metadata, snapshotId), 'tagged');
  const existing = listTags(metadata).find((tag) => tag.name === name);
  if (!existing) return withTag(metadata, name, snapshotId);
  if (existing.snapshotId === snapshotId) return metadata;
  throw new UsageError(
    'tag_exists',
    `Tag ${name} already pins snapshot ${existing.snapshotId}. Remove it first, or choose another name.`,
  );
}

export function removeTag(metadata: TableMetadata, name: string): TableMetadata {
  if (findTag(metadata, name).automatic) {
    throw new UsageError('invalid_tag', `Tag ${name} is automatic. It goes when its snapshot expires.`);
  }
  return { ...metadata, refs: Object.fromEntries(Object.entries(metadata.refs).filter(([other]) => other !== name)) };
}

export function findTag(metadata: TableMetadata, name: string): Tag {
  const tags = listTags(metadata);
  const found = tags.find((tag) => tag.name === name);
  if (found) return found;
  const names = tags.filter((tag) => !tag.automatic).map((tag) => tag.name);
  const hint = names.length > 0 ? `Its tags are: ${names.join(', ')}.` : 'Set one with `lakegate table tag`.';
  throw new UsageError('unknown_tag', `The table has no tag "${name}". ${hint}`);
}

export function findSnapshot(metadata: TableMetadata, snapshotId: number | string): Snapshot {
  const found = metadata.snapshots.find((snapshot) => String(snapshot['snapshot-id']) === String(snapshotId));
  if (found) return found;
  throw new UsageError(
    'unknown_snapshot',
    `The table has no snapshot ${snapshotId}; it may have expired. \`lakegate table history\` lists those it has.`,
  );
}

/** Such as `hourly-2026-10-08T05`, in UTC. */
export function hourlyTagName(time: number): string {
  return HOURLY_PREFIX + new Date(time).toISOString().slice(0, 13);
}

export function withTag(metadata: TableMetadata, name: string, snapshotId: number): TableMetadata {
  return { ...metadata, refs: { ...metadata.refs, [name]: { 'snapshot-id': snapshotId, type: 'tag' } } };
}
