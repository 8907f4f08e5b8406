import type { Contract } from '../contract/model.js';
import type { Field } from '../core/column-type.js';
import { DAY_MS } from '../core/durations.js';
import { childFields } from '../core/nested-type.js';
import type { TableMetadata } from './metadata.js';

const MAX_SNAPSHOT_AGE = 'history.expire.max-snapshot-age-ms';
const PREVIOUS_VERSIONS = 'write.metadata.previous-versions-max';
const RECENT_SNAPSHOTS = 'lakegate.history.recent-snapshots';
const UNBROKEN_AGE = 'lakegate.history.unbroken-ms';
const UNBROKEN_VERSIONS = 'lakegate.history.unbroken-versions';
const ADDED_COLUMNS = 'lakegate.added-column-ids';
const ERASURES = 'lakegate.erasures';

/** Each commit writes the list of all snapshots again, at about 600 bytes each. */
const MAX_UNBROKEN_VERSIONS = 1000;

interface HistoryLimits {
  /** How long hourly versions are kept. */
  retentionMs: number;
  /** How long every version is kept after it stops being current, and how many are kept for that reason. */
  unbrokenMs: number;
  unbrokenVersions: number;
  /** How many of the newest versions a commit keeps, whatever their age. */
  recentSnapshots: number;
  metadataLogEntries: number;
}

export function initialProperties(contract: Contract): Record<string, string> {
  return {
    'lakegate.format-version': '1',
    // Outside engines cannot see staged files or mirrors, so their clean-up would delete files that are needed.
    'gc.enabled': 'false',
    'write.format.default': 'parquet',
    [PREVIOUS_VERSIONS]: '20',
    [RECENT_SNAPSHOTS]: '100',
    ...withRetention({}, contract),
  };
}

export function withRetention(properties: Record<string, string>, { retention }: Contract): Record<string, string> {
  const next: Record<string, string> = { ...properties, [MAX_SNAPSHOT_AGE]: String(retention.snapshotsMs) };
  if (retention.unbrokenMs === undefined) delete next[UNBROKEN_AGE];
  else next[UNBROKEN_AGE] = String(retention.unbrokenMs);
  return next;
}

/** For a table that no reader follows, whose commits need not pay for a long history. */
export function withoutUnbrokenHistory(properties: Record<string, string>): Record<string, string> {
  return { ...properties, [UNBROKEN_VERSIONS]: '0' };
}

export function historyLimits({ properties }: TableMetadata): HistoryLimits {
  const retentionMs = Number(properties[MAX_SNAPSHOT_AGE]);
  return {
    retentionMs,
    unbrokenMs: Math.min(retentionMs, Number(properties[UNBROKEN_AGE] ?? DAY_MS)),
    unbrokenVersions: Number(properties[UNBROKEN_VERSIONS] ?? MAX_UNBROKEN_VERSIONS),
    recentSnapshots: Number(properties[RECENT_SNAPSHOTS]),
    metadataLogEntries: Number(properties[PREVIOUS_VERSIONS]),
  };
}

/** The columns that files brought, and that no contract has named since. */
export function addedColumnIds({ properties }: TableMetadata): number[] {
  return JSON.parse(properties[ADDED_COLUMNS] ?? '[]') as number[];
}

/** The properties that follow the columns. Readers fall back on the name mapping for a file without field ids. */
export function columnProperties(fields: Field[], addedIds: number[]): Record<string, string> {
  return {
    'schema.name-mapping.default': JSON.stringify(nameMappingOf(fields)),
    [ADDED_COLUMNS]: JSON.stringify(addedIds),
  };
}

function nameMappingOf(fields: Field[]): object[] {
  return fields.map(({ id, name, type }) => {
    const children = nameMappingOf(childFields(type));
    return { 'field-id': id, names: [name], ...(children.length > 0 && { fields: children }) };
  });
}

/** The first properties, with those that follow from a contract taken from the second. */
export function withContractProperties(
  own: Record<string, string>,
  other: Record<string, string>,
): Record<string, string> {
  const names = ['comment', MAX_SNAPSHOT_AGE, UNBROKEN_AGE, ...Object.keys(columnProperties([], []))];
  const kept = Object.entries(own).filter(([name]) => !names.includes(name));
  return Object.fromEntries([...kept, ...Object.entries(other).filter(([name]) => names.includes(name))]);
}

export interface ErasureState {
  count: number;
  /** Rises at each step of an erasure that work which is already under way must not outlast. */
  round: number;
  /** The columns by which erased rows are known. */
  fieldIds: number[];
}

export function erasureState({ properties }: TableMetadata): ErasureState {
  return JSON.parse(properties[ERASURES] ?? '{"count":0,"round":0,"fieldIds":[]}') as ErasureState;
}

/** The table in its next round. */
export function withErasureRound(metadata: TableMetadata, change: Partial<ErasureState> = {}): TableMetadata {
  const state = erasureState(metadata);
  const next = JSON.stringify({ ...state, ...change, round: state.round + 1 });
  return { ...metadata, properties: { ...metadata.properties, [ERASURES]: next } };
}
