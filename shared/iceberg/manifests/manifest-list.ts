import { compareValues, type ColumnType, type Value } from '../../core/column-type.js';
import type { Snapshot } from '../metadata.js';
import type { ValueRange } from '../pruning.js';
import { decodeValue, encodeValue } from '../single-value.js';
import { MANIFEST_LIST_SCHEMA } from './avro-schemas.js';
import { decodeAvro, encodeAvro } from './avro.js';

interface FieldSummary {
  contains_null: boolean;
  contains_nan: boolean;
  lower_bound: Buffer | null;
  upper_bound: Buffer | null;
}

/** One row of a manifest list. */
export interface ManifestFile {
  manifest_path: string;
  manifest_length: number;
  partition_spec_id: number;
  content: number;
  sequence_number: number;
  min_sequence_number: number;
  added_snapshot_id: number;
  added_files_count: number;
  existing_files_count: number;
  deleted_files_count: number;
  added_rows_count: number;
  existing_rows_count: number;
  deleted_rows_count: number;
  partitions: FieldSummary[];
}

export function encodeManifestList(snapshot: Snapshot, manifests: ManifestFile[]): Uint8Array {
  const header = {
    'snapshot-id': String(snapshot['snapshot-id']),
    'parent-snapshot-id': String(snapshot['parent-snapshot-id'] ?? null),
    'sequence-number': String(snapshot['sequence-number']),
    'format-version': '2',
  };
  return encodeAvro(MANIFEST_LIST_SCHEMA, header, manifests);
}

export function decodeManifestList(bytes: Uint8Array): ManifestFile[] {
  return decodeAvro<ManifestFile>(bytes);
}

/** A manifest lists either data files or delete files. */
export function listsDeletes(manifest: ManifestFile): boolean {
  return manifest.content !== 0;
}

export function liveFileCount(manifest: ManifestFile): number {
  return manifest.added_files_count + manifest.existing_files_count;
}

export function summarize(type: ColumnType, values: Value[]): FieldSummary {
  const ordered = values.filter((value) => value !== null).filter((value) => !Number.isNaN(value));
  ordered.sort(compareValues);
  const bound = (value: Value | undefined, zero: number): Buffer | null => {
    if (value === undefined || value === null) return null;
    // Iceberg orders -0 before 0, where JavaScript finds them equal.
    return encodeValue(type, value === 0 && ordered.some((other) => Object.is(other, zero)) ? zero : value);
  };
  return {
    contains_null: values.includes(null),
    contains_nan: values.includes(NaN),
    lower_bound: bound(ordered.at(0), -0),
    upper_bound: bound(ordered.at(-1), 0),
  };
}

export function rangeOf(type: ColumnType, summary: FieldSummary): ValueRange {
  return {
    hasNull: summary.contains_null,
    hasNaN: summary.contains_nan,
    hasOther: summary.lower_bound !== null,
    lower: summary.lower_bound ? decodeValue(type, summary.lower_bound) : undefined,
    upper: summary.upper_bound ? decodeValue(type, summary.upper_bound) : undefined,
  };
}
