// The metadata of a table's copy in S3 Tables. It has the table's schemas and partition specs, and snapshots of its own.
import { gunzipSync } from 'node:zlib';
import { withoutNameClashes } from '../../iceberg/evolution/partitioning.js';
import { tableFields, type Snapshot, type TableMetadata } from '../../iceberg/metadata.js';
import type { Step } from '../common/records.js';

const MARK = 'lakegate.mirror';
/** In the summary of each of Lakegate's snapshots: the table's snapshot that has the same rows. */
export const SOURCE_SNAPSHOT = 'lakegate.source-snapshot-id';

/** What Lakegate last committed. The service writes metadata files too, so their names say nothing, but it keeps this property. */
export interface Mark {
  formatVersion: 1;
  /** The step's location and position. */
  source: string;
  position: number;
  snapshotId?: number;
  schemaId: number;
  sequenceNumber: number;
  isCompactionOff: boolean;
}

/** Any writer's. The ids of another's snapshots have lost their last digits, so those are never written back. */
export type StoredMetadata = Partial<Omit<TableMetadata, 'format-version'>> & { 'format-version'?: number };

/** The service may give a new table a metadata file with nothing in it. */
export function parseStored(bytes: Uint8Array): StoredMetadata {
  const text = new TextDecoder().decode(bytes[0] === 0x1f ? gunzipSync(bytes) : bytes);
  return JSON.parse(text.trim() || '{}') as StoredMetadata;
}

export function markOf({ properties }: StoredMetadata): Mark | undefined {
  return properties?.[MARK] === undefined ? undefined : (JSON.parse(properties[MARK]) as Mark);
}

export function isAt(stored: StoredMetadata, { location, position }: Step): boolean {
  const mark = markOf(stored);
  return mark?.source === location && mark.position === position;
}

export function isBlank(stored: StoredMetadata): boolean {
  return !markOf(stored) && !stored.snapshots?.length;
}

/** Whether it has the rows and columns that Lakegate gave it. Expiry and compaction change neither. */
export function isIntact(stored: StoredMetadata, mark: Mark): boolean {
  if (stored['format-version'] !== 2 || stored['current-schema-id'] !== mark.schemaId) return false;
  // Java's library spells "none" as -1 or null.
  const currentId = stored['current-snapshot-id'] ?? -1;
  if (currentId === (mark.snapshotId ?? -1)) return true;
  const later = (stored.snapshots ?? []).filter((snapshot) => snapshot['sequence-number'] > mark.sequenceNumber);
  return (
    later.some((snapshot) => snapshot['snapshot-id'] === currentId) &&
    later.every(({ summary }) => summary.operation === 'replace')
  );
}

/** Lakegate's snapshots, oldest first, up to its last. None if that one has expired, since its files may be gone. */
export function ownSnapshots(stored: StoredMetadata): Snapshot[] {
  const own = (stored.snapshots ?? [])
    .filter(({ summary }) => summary?.[SOURCE_SNAPSHOT] !== undefined)
    .sort((a, b) => a['sequence-number'] - b['sequence-number']);
  return own.at(-1)?.['snapshot-id'] === markOf(stored)?.snapshotId ? own : [];
}

interface Copy {
  uuid: string;
  warehouse: string;
  stored: StoredMetadata;
  snapshots: Snapshot[];
  now: number;
}

/**
 * It has none of the table's tags or properties, since the service's maintenance fails on a tag, on `gc.enabled=false`
 * and on `history.expire.*`.
 */
export function copyMetadata(source: TableMetadata, { uuid, warehouse, stored, snapshots, now }: Copy): TableMetadata {
  const { comment } = source.properties;
  const schemas = inLowerCase(source.schemas);
  const metadata: TableMetadata = {
    ...source,
    'table-uuid': uuid,
    location: warehouse,
    'last-sequence-number': stored['last-sequence-number'] ?? 0,
    'last-updated-ms': Math.max(now, (stored['last-updated-ms'] ?? 0) + 1),
    schemas,
    'partition-specs': withoutNameClashes(inLowerCase(source['partition-specs']), tableFields({ ...source, schemas })),
    properties: { 'write.format.default': 'parquet', ...(comment && { comment }) },
    'metadata-log': [],
  };
  return withHistory(metadata, snapshots);
}

/** Athena sees no table that has a capital in a name. Files are read by field id, so they need not change. */
function inLowerCase<T>(value: T): T {
  return JSON.parse(JSON.stringify(value), (key, member: unknown) =>
    key === 'name' ? String(member).toLowerCase() : member,
  ) as T;
}

function withHistory(metadata: TableMetadata, snapshots: Snapshot[]): TableMetadata {
  const id = snapshots.at(-1)?.['snapshot-id'];
  return {
    ...metadata,
    'current-snapshot-id': id,
    refs: id === undefined ? {} : { main: { 'snapshot-id': id, type: 'branch' } },
    snapshots,
    'snapshot-log': snapshots.map((each) => ({
      'snapshot-id': each['snapshot-id'],
      'timestamp-ms': each['timestamp-ms'],
    })),
  };
}

/** With its mark, and with no snapshot that is older than one which the table has let go. That also bounds its size. */
export function sealed(
  copy: TableMetadata,
  source: TableMetadata,
  step: Step,
  isCompactionOff: boolean,
): TableMetadata {
  const retained = new Set(source.snapshots.map((snapshot) => String(snapshot['snapshot-id'])));
  const schemaIds = new Set(source.schemas.map((schema) => schema['schema-id']));
  const lastSpent = copy.snapshots
    .slice(0, -1)
    .findLastIndex((each) => !retained.has(each.summary[SOURCE_SNAPSHOT]) || !schemaIds.has(each['schema-id']));
  const mark: Mark = {
    formatVersion: 1,
    source: step.location,
    position: step.position,
    snapshotId: copy['current-snapshot-id'],
    schemaId: copy['current-schema-id'],
    sequenceNumber: copy['last-sequence-number'],
    isCompactionOff,
  };
  const properties = { ...copy.properties, [MARK]: JSON.stringify(mark) };
  return withHistory({ ...copy, properties }, copy.snapshots.slice(lastSpent + 1));
}
