import type { ColumnType, Value } from '../../core/column-type.js';
import {
  DELETE_PATH,
  isDeleteFile,
  type ColumnStats,
  type DataFile,
  type DeleteFile,
  type FileColumns,
} from '../../core/data-file.js';
import {
  columnTypes,
  schemaById,
  specById,
  typedPartitionFields,
  type Snapshot,
  type TableMetadata,
  type TypedPartitionField,
} from '../metadata.js';
import { typeOf, type ColumnTypes } from '../schema.js';
import { decodeValue, encodeValue, twosComplement } from '../single-value.js';
import { manifestSchema, avroName, decimalLength } from './avro-schemas.js';
import { avroRecords, encodeAvro, readerOf, type RecordReader } from './avro.js';
import { readEntryStats, STATS_FIELDS } from './entry-stats.js';
import { liveFileCount, summarize, type ManifestFile } from './manifest-list.js';

/** In the order of their codes. */
const STATUSES = ['existing', 'added', 'deleted'] as const;

export interface ManifestEntry {
  status: (typeof STATUSES)[number];
  /** The snapshot that added the file, or that deleted it. */
  snapshotId: number;
  /** That of the snapshot that added the file. No file is given an earlier one, so data and file sequence numbers agree. */
  sequenceNumber: number;
  /** A data file, without its `deletes`, or a delete file. */
  file: DataFile;
}

interface EntryRecord {
  status: number;
  snapshot_id: number | null;
  sequence_number: number | null;
  file_sequence_number: number | null;
  data_file: DataFileRecord;
}

export function specTypesOf(metadata: TableMetadata, specId: number): SpecTypes {
  const types = columnTypes(metadata);
  return { specId, types, partitionFields: typedPartitionFields(specById(metadata, specId), types) };
}

/** A manifest for `snapshot`, and its row in the manifest list. The entries share one partition spec and one kind of file. */
export function encodeManifest(
  metadata: TableMetadata,
  snapshot: Snapshot,
  location: string,
  entries: ManifestEntry[],
): { manifest: ManifestFile; body: Uint8Array } {
  const spec = specTypesOf(metadata, entries[0].file.specId);
  const ofDeletes = isDeleteFile(entries[0].file);
  const header = {
    schema: JSON.stringify(schemaById(metadata)),
    'schema-id': String(metadata['current-schema-id']),
    'partition-spec': JSON.stringify(specById(metadata, spec.specId).fields),
    'partition-spec-id': String(spec.specId),
    'format-version': '2',
    content: ofDeletes ? 'deletes' : 'data',
  };
  const schema = manifestSchema(spec.partitionFields, ofDeletes);
  const body = encodeAvro(schema, header, entries, (entry) => entryRecord(entry, spec));
  const manifest = { manifest_path: location, manifest_length: body.length, ...describe(snapshot, spec, entries) };
  return { manifest, body };
}

/** The entries of the files that are live, one at a time. */
export function* decodeManifest(bytes: Uint8Array, manifest: ManifestFile, spec: SpecTypes): Generator<ManifestEntry> {
  let live = 0;
  for (const { record, columns } of avroRecords(bytes, (schemaText) => entryReader(schemaText, spec.types))) {
    if (STATUSES[record.status] === 'deleted') continue;
    live++;
    yield {
      status: STATUSES[record.status],
      snapshotId: record.snapshot_id ?? manifest.added_snapshot_id,
      sequenceNumber: record.sequence_number ?? manifest.sequence_number,
      file: fromRecord(record.data_file, columns, spec),
    };
  }
  if (live !== liveFileCount(manifest)) {
    throw new Error(`it has ${live} live files, where its manifest list says ${liveFileCount(manifest)}`);
  }
}

interface RecordSchema {
  fields: { name: string; type: RecordSchema }[];
}

/** An Avro record is its fields one after another, so those before and after the statistics are read as two. */
function entryReader(
  schemaText: string,
  types: ColumnTypes,
): RecordReader<{ record: EntryRecord; columns: FileColumns }> {
  const schema = JSON.parse(schemaText) as RecordSchema;
  const dataFile = schema.fields[schema.fields.length - 1].type;
  const rest = dataFile.fields.splice(dataFile.fields.findIndex(({ name }) => name === STATS_FIELDS[0]));
  const stats = rest.splice(0, STATS_FIELDS.length).map(({ name }) => name);
  if (stats.join() !== STATS_FIELDS.join()) throw new Error('its entries have other statistics than Lakegate writes');
  const readHead = readerOf<EntryRecord>(JSON.stringify(schema));
  const readRest = readerOf<Partial<DataFileRecord>>(JSON.stringify({ ...dataFile, fields: rest }));
  return (data, position) => {
    const { value: record, offset } = readHead(data, position);
    const { columns, end } = readEntryStats(data, offset, record.data_file.record_count, types);
    const tail = readRest(data, end);
    Object.assign(record.data_file, tail.value);
    return { value: { record, columns }, offset: tail.offset };
  };
}

function entryRecord({ status, snapshotId, sequenceNumber, file }: ManifestEntry, spec: SpecTypes): EntryRecord {
  // An added file inherits its sequence numbers from the manifest list.
  const sequence = status === 'added' ? null : sequenceNumber;
  return {
    status: STATUSES.indexOf(status),
    snapshot_id: snapshotId,
    sequence_number: sequence,
    file_sequence_number: sequence,
    data_file: toRecord(file, spec),
  };
}

function describe(
  snapshot: Snapshot,
  spec: SpecTypes,
  entries: ManifestEntry[],
): Omit<ManifestFile, 'manifest_path' | 'manifest_length'> {
  const [existing, added, deleted] = STATUSES.map((status) => entries.filter((entry) => entry.status === status));
  const rows = (some: ManifestEntry[]): number => some.reduce((sum, entry) => sum + entry.file.rowCount, 0);
  const sequence = snapshot['sequence-number'];
  return {
    partition_spec_id: spec.specId,
    content: isDeleteFile(entries[0].file) ? 1 : 0,
    sequence_number: sequence,
    min_sequence_number: existing.reduce((least, entry) => Math.min(least, entry.sequenceNumber), sequence),
    added_snapshot_id: snapshot['snapshot-id'],
    added_files_count: added.length,
    existing_files_count: existing.length,
    deleted_files_count: deleted.length,
    added_rows_count: rows(added),
    existing_rows_count: rows(existing),
    deleted_rows_count: rows(deleted),
    partitions: spec.partitionFields.map(({ type }, index) => {
      const values = entries.map((entry) => entry.file.partition[index]);
      return summarize(type, values);
    }),
  };
}

type Pairs<T> = { key: number; value: T }[];
type AvroValue = Value | Buffer;

/** A DataFile as a manifest's `data_file` struct. */
interface DataFileRecord {
  content: number;
  file_path: string;
  file_format: string;
  partition: Record<string, AvroValue>;
  record_count: number;
  file_size_in_bytes: number;
  column_sizes: Pairs<number>;
  value_counts: Pairs<number>;
  null_value_counts: Pairs<number>;
  nan_value_counts: Pairs<number>;
  lower_bounds: Pairs<Buffer>;
  upper_bounds: Pairs<Buffer>;
  split_offsets: number[];
  referenced_data_file?: string | null;
}

const POSITION_DELETES = 1;

/** What it takes to read or write the files of one partition spec. */
export interface SpecTypes {
  specId: number;
  partitionFields: TypedPartitionField[];
  types: ColumnTypes;
}

function toRecord(file: DataFile, { partitionFields, types }: SpecTypes): DataFileRecord {
  if (file.partition.length !== partitionFields.length) {
    throw new Error(`The partition of ${file.location} does not fit partition spec ${file.specId}`);
  }
  const columns = [...file.columns];
  const bounds = (side: 'lower' | 'upper'): Pairs<Buffer> =>
    pairsOf(columns, ({ fieldId, [side]: bound }) =>
      bound === undefined ? undefined : encodeValue(typeOf(types, fieldId), bound),
    );
  return {
    content: 0,
    file_path: file.location,
    file_format: 'PARQUET',
    partition: Object.fromEntries(
      partitionFields.map((field, index) => [avroName(field), toAvro(field.type, file.partition[index])]),
    ),
    record_count: file.rowCount,
    file_size_in_bytes: file.bytes,
    column_sizes: pairsOf(columns, (column) => column.bytes),
    value_counts: pairsOf(columns, (column) => column.valueCount ?? file.rowCount),
    null_value_counts: pairsOf(columns, (column) => column.nullCount),
    nan_value_counts: pairsOf(columns, (column) => column.nanCount),
    lower_bounds: bounds('lower'),
    upper_bounds: bounds('upper'),
    split_offsets: file.splitOffsets,
    ...(isDeleteFile(file) && deleteFieldsOf(file)),
  };
}

/** Engines that do not know `referenced_data_file` find the data file by bounds that are whole and equal. */
function deleteFieldsOf({ referencedFile, rowCount }: DeleteFile): Partial<DataFileRecord> {
  const ofPath = <T>(value: T): Pairs<T> => [{ key: DELETE_PATH.id, value }];
  return {
    content: POSITION_DELETES,
    value_counts: ofPath(rowCount),
    null_value_counts: ofPath(0),
    lower_bounds: ofPath(Buffer.from(referencedFile)),
    upper_bounds: ofPath(Buffer.from(referencedFile)),
    referenced_data_file: referencedFile,
  };
}

/** Partition values come back in each column's latest type, whatever it was when they were written. */
function fromRecord(
  record: DataFileRecord,
  columns: FileColumns,
  { specId, partitionFields }: SpecTypes,
): DataFile | DeleteFile {
  // By position, since a partition field's name may have changed.
  const partition = Object.values(record.partition);
  const file: DataFile = {
    location: record.file_path,
    specId,
    partition: partitionFields.map((field, index) => fromAvro(field.type, partition[index])),
    rowCount: record.record_count,
    bytes: record.file_size_in_bytes,
    splitOffsets: record.split_offsets,
    columns: record.content === 0 ? columns : [],
  };
  if (record.content === 0) return file;
  const { content, referenced_data_file: referencedFile } = record;
  if (content === POSITION_DELETES && referencedFile) return { ...file, referencedFile };
  throw new Error(`${file.location} is not a position delete file for one data file`);
}

function pairsOf<T>(columns: ColumnStats[], pick: (column: ColumnStats) => T | undefined): Pairs<T> {
  const pairs: Pairs<T> = [];
  for (const column of columns) {
    const value = pick(column);
    if (value !== undefined) pairs.push({ key: column.fieldId, value });
  }
  return pairs;
}

function toAvro(type: ColumnType, value: Value): AvroValue {
  if (value === null) return null;
  if (type.kind === 'decimal') return twosComplement(BigInt(value), decimalLength(type));
  return type.kind === 'long' ? BigInt(value) : value;
}

function fromAvro(type: ColumnType, value: AvroValue): Value {
  if (value === null) return null;
  if (Buffer.isBuffer(value)) return decodeValue(type, value);
  return type.kind === 'long' ? BigInt(value) : value;
}
