import type { Contract } from '../contract/model.js';
import type { Field } from '../core/column-type.js';
import { childFields } from '../core/nested-type.js';
import type { TableMetadata } from './metadata.js';

const MAX_SNAPSHOT_AGE = 'history.expire.max-snapshot-age-ms';
const PREVIOUS_VERSIONS = 'write.metadata.previous-versions-max';
const RECENT_SNAPSHOTS = 'lakegate.history.recent-snapshots';
const ADDED_COLUMNS = 'lakegate.added-column-ids';
const ERASURES = 'lakegate.erasures';

interface HistoryLimits {
  /** How long hourly versions are kept. */
  retentionMs: number;
  /** How many of the newest snapshots a commit keeps, tagged or not. */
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
    ...retentionProperty(contract),
  };
}

export function retentionProperty(contract: Contract): Record<string, string> {
  return { [MAX_SNAPSHOT_AGE]: String(contract.retention.snapshotsMs) };
}

export function historyLimits({ properties }: TableMetadata): HistoryLimits {
  return {
    retentionMs: Number(properties[MAX_SNAPSHOT_AGE]),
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
  const names = ['comment', MAX_SNAPSHOT_AGE, ...Object.keys(columnProperties([], []))];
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
