// The Delta commit that gives a log the state of one Iceberg version. The Delta table is unpartitioned, since Iceberg's
// transforms have no Delta spelling; statistics prune as well.
import { isDeepStrictEqual } from 'node:util';
import { formatColumnType, type ColumnType, type Field } from '../../core/column-type.js';
import type { DataFile } from '../../core/data-file.js';
import { allFields, childFields } from '../../core/nested-type.js';
import { tableFields, type TableMetadata } from '../../iceberg/metadata.js';
import { fieldsOf } from '../../iceberg/schema.js';
import type { TableVersion } from '../../iceberg/version.js';
import { identityOf, type Action, type Add, type FileAction, type MetaData, type Protocol } from './actions.js';
import { statisticsOf } from './statistics.js';

interface FileChanges {
  added: DataFile[];
  removed: DataFile[];
  /** Files that stay, and whose statistics are to be said again. */
  restated: DataFile[];
}

const DELTA_TYPES: Partial<Record<ColumnType['kind'], string>> = {
  int: 'integer',
  json: 'string',
  timestamp: 'timestamp_ntz',
  timestamptz: 'timestamp',
};

/** Without `from`, the first commit. */
export function followingCommit(from: TableMetadata | undefined, to: TableVersion, files: FileChanges): Action[] {
  const { metadata } = to;
  const dataChange = !from || !keepsRows(from, metadata);
  const before = from ? definitionOf(from) : [];
  const pathIn = ({ location }: DataFile): string => relativePath(metadata, location);
  return [
    commitInfo(to, !dataChange && files.added.length > 0 ? 'OPTIMIZE' : 'WRITE'),
    ...definitionOf(metadata).filter((action, index) => !isDeepStrictEqual(action, before[index])),
    ...files.removed.map((file) => removal(metadata, { path: pathIn(file), dataChange })),
    ...additions(metadata, files.added, dataChange),
    ...additions(metadata, files.restated, false),
  ];
}

/** Overrules whatever another writer has made of the log. `present` are the files that the log has now. */
export function restoringCommit(present: Add[], to: TableVersion, live: DataFile[]): Action[] {
  const adds = additions(to.metadata, live, true);
  const wanted = new Set(adds.map(({ add }) => identityOf(add)));
  const unwanted = present.filter((add) => !wanted.has(identityOf(add)));
  return [
    commitInfo(to, 'RESTORE'),
    ...definitionOf(to.metadata),
    ...unwanted.map(({ path, deletionVector }) => removal(to.metadata, { path, deletionVector, dataChange: true })),
    ...adds,
  ];
}

/**
 * deltalake takes a file whose statistics do not name a column to have no null in it, and would drop the old rows from
 * `WHERE added IS NULL`. So the commit that adds a column says every file's statistics again.
 */
export function addsColumns(from: TableMetadata, to: TableMetadata): boolean {
  const known = new Set(allFields(tableFields(from)).map(({ name }) => name));
  return allFields(tableFields(to)).some(({ name }) => !known.has(name));
}

/** Only an unbroken run of rewrites proves it: an expired snapshot may have done anything. */
function keepsRows(from: TableMetadata, to: TableMetadata): boolean {
  const since = to.snapshots.filter((snapshot) => snapshot['sequence-number'] > from['last-sequence-number']);
  const unbroken = since.length === to['last-sequence-number'] - from['last-sequence-number'];
  return unbroken && since.every(({ summary }) => summary.operation === 'replace');
}

function commitInfo({ metadata, location }: TableVersion, operation: string): Action {
  const lakegate = {
    formatVersion: 1,
    source: location,
    snapshotId: metadata['current-snapshot-id']?.toString(),
  } as const;
  return { commitInfo: { timestamp: metadata['last-updated-ms'], operation, engineInfo: 'lakegate', lakegate } };
}

function definitionOf(metadata: TableMetadata): Action[] {
  return [{ protocol: protocolOf(metadata) }, { metaData: metaDataOf(metadata) }];
}

/** By every column that the table has had, since a protocol may not be lowered. */
function protocolOf({ schemas }: TableMetadata): Protocol {
  const hasLocalTimes = allFields(schemas.flatMap(fieldsOf)).some(({ type }) => type.kind === 'timestamp');
  if (!hasLocalTimes) return { minReaderVersion: 1, minWriterVersion: 2 };
  const readerFeatures = ['timestampNtz'];
  // Version 2 implied the first two. Spark takes a required column for an invariant, and refuses to read without it.
  const writerFeatures = ['appendOnly', 'invariants', ...readerFeatures];
  return { minReaderVersion: 3, minWriterVersion: 7, readerFeatures, writerFeatures };
}

function structOf(fields: Field[]): object {
  return {
    type: 'struct',
    fields: fields.map(({ name, type, required }) => ({
      name,
      type: deltaTypeOf(type),
      nullable: !required,
      metadata: {},
    })),
  };
}

function deltaTypeOf(type: ColumnType): string | object {
  switch (type.kind) {
    case 'struct':
      return structOf(childFields(type));
    case 'list':
      return { type: 'array', elementType: deltaTypeOf(type.element), containsNull: true };
    case 'map':
      return {
        type: 'map',
        keyType: deltaTypeOf(type.key),
        valueType: deltaTypeOf(type.value),
        valueContainsNull: true,
      };
    default:
      return DELTA_TYPES[type.kind] ?? formatColumnType(type);
  }
}

function metaDataOf(metadata: TableMetadata): MetaData {
  return {
    id: metadata['table-uuid'],
    format: { provider: 'parquet', options: {} },
    schemaString: JSON.stringify(structOf(tableFields(metadata))),
    partitionColumns: [],
    // By default, readers look only at the statistics of the first 32 columns.
    configuration: { 'delta.dataSkippingNumIndexedCols': '-1' },
  };
}

function additions(metadata: TableMetadata, files: DataFile[], dataChange: boolean): { add: Add }[] {
  const fields = tableFields(metadata);
  return files.map((file) => ({
    add: {
      path: relativePath(metadata, file.location),
      partitionValues: {},
      size: file.bytes,
      modificationTime: metadata['last-updated-ms'],
      dataChange,
      stats: statisticsOf(file, fields),
    },
  }));
}

function removal(metadata: TableMetadata, file: FileAction): Action {
  return { remove: { ...file, deletionTimestamp: metadata['last-updated-ms'] } };
}

function relativePath(metadata: TableMetadata, location: string): string {
  if (!location.startsWith(`${metadata.location}/`)) throw new Error(`${location} is outside its table's folder`);
  return location
    .slice(metadata.location.length + 1)
    .split('/')
    .map(encodeURIComponent)
    .join('/');
}
