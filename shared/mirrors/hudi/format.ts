// A Hudi copy-on-write table, version 6, without partitions or meta fields. Each data file is a file group of its own,
// which is written once and later replaced.
//
// Daft and older ClickHouse ignore replacements, and read the newest slice of every group. So a group that is replaced
// also gets an empty slice.
import type { ColumnType, Field } from '../../core/column-type.js';
import type { DataFile } from '../../core/data-file.js';
import { digest } from '../../core/digest.js';
import { parquetTypeOf } from '../../parquet/schema.js';
import { ParquetFileWriter } from '../../parquet/write/file-writer.js';

export const TIMELINE_FOLDER = '.hoodie';
export const PROPERTIES_FILE = `${TIMELINE_FOLDER}/hoodie.properties`;
export const PARTITION_FILE = '.hoodie_partition_metadata';

export interface Instant {
  /** `yyyyMMddHHmmssSSS`, in UTC. */
  time: string;
  /** Only another writer makes a `deltacommit`. */
  action: 'commit' | 'replacecommit' | 'deltacommit';
}

export interface HudiCommit {
  partitionToWriteStats: Record<string, object[]>;
  partitionToReplaceFileIds?: Record<string, string[]>;
  compacted: false;
  operationType: string;
  extraMetadata: Record<string, string>;
}

/** Outside the table's own folder: Hudi readers hang on foreign folders, and a Delta VACUUM would empty this one. */
export function hudiBasePath(tableLocation: string): string {
  return tableLocation.replace(/[^/]+$/, '_hudi/$&');
}

export function instantTime(epochMs: number): string {
  return new Date(epochMs).toISOString().replace(/\D/g, '');
}

export function instantFile({ time, action }: Instant): string {
  return `${TIMELINE_FOLDER}/${time}.${action}`;
}

/** Undefined for anything but a completed instant that changes data. `path` is below the base path. */
export function parseInstantFile(path: string): Instant | undefined {
  const match = /^\.hoodie\/(\d+)\.(commit|replacecommit|deltacommit)$/.exec(path);
  return match ? { time: match[1], action: match[2] as Instant['action'] } : undefined;
}

/** A replaced file group stays hidden for good, so a file that a rollback brings back needs a new id. */
export function fileIdOf(location: string, time: string): string {
  return `${sourceIdOf(location)}-${time}`;
}

export function sourceIdOf(location: string): string {
  return digest(location);
}

/** By default the group's first slice, which is the copy. */
export function baseFileName(fileId: string, time = fileId.split('-')[1]): string {
  return `${fileId}_0-0-0_${time}.parquet`;
}

export async function emptyBaseFile(fields: Field[]): Promise<Uint8Array> {
  const parts: Uint8Array[] = [];
  const done = (): Promise<void> => Promise.resolve();
  const write = (bytes: Uint8Array): Promise<void> => (parts.push(Buffer.from(bytes)), done());
  await new ParquetFileWriter(fields, { write, close: done, abort: done }).close();
  return Buffer.concat(parts);
}

/** Undefined for anything but a copy. */
export function parseBaseFileName(path: string): { fileId: string; sourceId: string; time: string } | undefined {
  const match = /^(([0-9a-f]+)-(\d+))_0-0-0_\3\.parquet$/.exec(path);
  return match ? { fileId: match[1], sourceId: match[2], time: match[3] } : undefined;
}

export interface Change {
  added: DataFile[];
  replacedIds: string[];
  /** A live copy, for a commit that adds none to name. Daft takes its columns from the first file of the last plain commit. */
  unchanged?: { fileId: string; bytes: number };
  fields: Field[];
  source: string;
}

export function hudiCommit(time: string, { added, replacedIds, unchanged, fields, source }: Change): HudiCommit {
  const replaces = replacedIds.length > 0;
  const stats = added.map((file) => writeStatOf(fileIdOf(file.location, time), file));
  if (unchanged) stats.push(writeStatOf(unchanged.fileId, { rowCount: 0, bytes: unchanged.bytes }));
  return {
    partitionToWriteStats: stats.length > 0 ? { '': stats } : {},
    ...(replaces && { partitionToReplaceFileIds: { '': replacedIds } }),
    compacted: false,
    operationType: replaces ? 'INSERT_OVERWRITE' : 'BULK_INSERT',
    extraMetadata: { schema: avroSchemaOf(fields), 'lakegate.format-version': '2', 'lakegate.source': source },
  };
}

function writeStatOf(fileId: string, { rowCount, bytes }: Pick<DataFile, 'rowCount' | 'bytes'>): object {
  return {
    fileId,
    path: baseFileName(fileId),
    partitionPath: '',
    prevCommit: 'null',
    numWrites: rowCount,
    numInserts: rowCount,
    totalWriteBytes: bytes,
    fileSizeInBytes: bytes,
  };
}

export function tableProperties(name: string): string {
  return [
    `hoodie.table.name=${name}`,
    'hoodie.table.type=COPY_ON_WRITE',
    'hoodie.table.version=6',
    'hoodie.timeline.layout.version=1',
    'hoodie.table.timeline.timezone=UTC',
    'hoodie.table.base.file.format=PARQUET',
    'hoodie.table.keygenerator.class=org.apache.hudi.keygen.NonpartitionedKeyGenerator',
    'hoodie.populate.meta.fields=false',
    'hoodie.datasource.write.drop.partition.columns=false',
    '',
  ].join('\n');
}

export function partitionProperties(time: string): string {
  return `commitTime=${time}\npartitionDepth=0\n`;
}

function avroSchemaOf(fields: Field[]): string {
  const avroFields = fields.map(({ id, name, type, required }) => {
    const avroType = avroTypeOf(type, id);
    return required ? { name, type: avroType } : { name, type: ['null', avroType], default: null };
  });
  return JSON.stringify({ type: 'record', name: 'row', fields: avroFields });
}

function avroTypeOf(type: ColumnType, fieldId: number): string | object {
  switch (type.kind) {
    case 'json':
      return 'string';
    case 'binary':
      return 'bytes';
    case 'date':
      return { type: 'int', logicalType: 'date' };
    // Hudi's own reader crashes on `local-timestamp-micros`.
    case 'timestamp':
    case 'timestamptz':
      return { type: 'long', logicalType: 'timestamp-micros' };
    case 'decimal': {
      const { precision, scale } = type;
      const size = parquetTypeOf(type).type_length ?? (precision <= 9 ? 4 : 8);
      return { type: 'fixed', name: `decimal_${fieldId}`, size, logicalType: 'decimal', precision, scale };
    }
    default:
      return type.kind;
  }
}
