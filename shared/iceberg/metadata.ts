// Iceberg v2 table metadata, under the specification's own names. Values are never changed in place.
import type { ColumnType, Field } from '../core/column-type.js';
import { UsageError } from '../core/errors.js';
import type { Layout, PartitionField } from '../core/layout.js';
import { fieldsOf, typeOf, typesOf, type ColumnTypes, type Schema } from './schema.js';
import { parseTransform, resultType } from './transforms.js';

export interface SpecField {
  name: string;
  transform: string;
  'source-id': number;
  'field-id': number;
}

export interface PartitionSpec {
  'spec-id': number;
  fields: SpecField[];
}

export type Operation = 'append' | 'overwrite' | 'delete' | 'replace';

export interface Snapshot {
  'snapshot-id': number;
  'parent-snapshot-id'?: number;
  'sequence-number': number;
  'timestamp-ms': number;
  'manifest-list': string;
  summary: { operation: Operation } & Record<string, string>;
  'schema-id': number;
}

interface SnapshotRef {
  'snapshot-id': number;
  type: 'branch' | 'tag';
}

export interface TableMetadata {
  'format-version': 2;
  'table-uuid': string;
  location: string;
  'last-sequence-number': number;
  'last-updated-ms': number;
  'last-column-id': number;
  'current-schema-id': number;
  schemas: Schema[];
  'default-spec-id': number;
  'partition-specs': PartitionSpec[];
  'last-partition-id': number;
  'default-sort-order-id': number;
  'sort-orders': { 'order-id': number; fields: never[] }[];
  properties: Record<string, string>;
  'current-snapshot-id'?: number;
  refs: Record<string, SnapshotRef>;
  /** Oldest first. History is one line, because a rollback is a new snapshot. */
  snapshots: Snapshot[];
  'snapshot-log': { 'snapshot-id': number; 'timestamp-ms': number }[];
  'metadata-log': { 'metadata-file': string; 'timestamp-ms': number }[];
}

/** A partition field with its id and the type of its values. */
export interface TypedPartitionField extends PartitionField {
  id: number;
  type: ColumnType;
}

export function parseMetadata(bytes: Uint8Array): TableMetadata {
  const metadata = JSON.parse(new TextDecoder().decode(bytes)) as TableMetadata;
  // JSON.parse rounds the 64-bit snapshot ids that other writers draw, and writing them back would corrupt the table.
  const isOurs =
    metadata['format-version'] === 2 &&
    Array.isArray(metadata.snapshots) &&
    metadata.snapshots.every((snapshot) => Number.isSafeInteger(snapshot['snapshot-id']));
  if (isOurs) return metadata;
  throw new UsageError(
    'foreign_table',
    `The table at ${metadata.location} was changed by another Iceberg writer. Other engines may only read it: ` +
      'point the catalog back at the last metadata file that Lakegate wrote.',
  );
}

export function serializeMetadata(metadata: TableMetadata): Uint8Array {
  return Buffer.from(JSON.stringify(metadata));
}

export function currentSnapshot(metadata: TableMetadata): Snapshot | undefined {
  return metadata.snapshots.findLast((snapshot) => snapshot['snapshot-id'] === metadata['current-snapshot-id']);
}

export function schemaById(metadata: TableMetadata, schemaId: number = metadata['current-schema-id']): Schema {
  const schema = metadata.schemas.find((candidate) => candidate['schema-id'] === schemaId);
  if (!schema) throw new Error(`The table at ${metadata.location} has no schema ${schemaId}`);
  return schema;
}

export function specById(metadata: TableMetadata, specId: number = metadata['default-spec-id']): PartitionSpec {
  const spec = metadata['partition-specs'].find((candidate) => candidate['spec-id'] === specId);
  if (!spec) throw new Error(`The table at ${metadata.location} has no partition spec ${specId}`);
  return spec;
}

/** The table's columns now, or as they were when the snapshot was committed. */
export function tableFields(metadata: TableMetadata, snapshot?: Snapshot): Field[] {
  return fieldsOf(schemaById(metadata, snapshot?.['schema-id']));
}

const typesByVersion = new WeakMap<TableMetadata, ColumnTypes>();

/** The latest, and so the widest, type of every column that the table has ever had. */
export function columnTypes(metadata: TableMetadata): ColumnTypes {
  const types = typesByVersion.get(metadata) ?? typesOf([...metadata.schemas, schemaById(metadata)].flatMap(fieldsOf));
  typesByVersion.set(metadata, types);
  return types;
}

export function layoutOf(metadata: TableMetadata): Layout {
  return {
    fields: tableFields(metadata),
    lastColumnId: metadata['last-column-id'],
    specId: metadata['default-spec-id'],
    partitionFields: specById(metadata).fields.map(partitionFieldOf),
  };
}

export function typedPartitionFields(spec: PartitionSpec, types: ColumnTypes): TypedPartitionField[] {
  return spec.fields.map((specField) => {
    const field = partitionFieldOf(specField);
    return { ...field, id: specField['field-id'], type: resultType(field.transform, typeOf(types, field.sourceId)) };
  });
}

function partitionFieldOf(field: SpecField): PartitionField {
  return { name: field.name, sourceId: field['source-id'], transform: parseTransform(field.transform) };
}
