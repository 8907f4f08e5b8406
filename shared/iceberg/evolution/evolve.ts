// Creates tables and changes their shape. No function here touches a data file.
import { isDeepStrictEqual } from 'node:util';
import type { Contract } from '../../contract/model.js';
import type { Field } from '../../core/column-type.js';
import { formatDuration } from '../../core/durations.js';
import type { Layout, NewColumn } from '../../core/layout.js';
import { isLineageColumn } from '../../core/lineage.js';
import { allFields, withField } from '../../core/nested-type.js';
import { layoutOf, schemaById, type TableMetadata } from '../metadata.js';
import { addedColumnIds, columnProperties, historyLimits, initialProperties, withRetention } from '../properties.js';
import { schemaOf } from '../schema.js';
import { planColumns, type Continuity, type Findings, type TableChange } from './columns.js';
import { clashFreeName, formatPartitionTerm, planPartitioning, withoutNameClashes } from './partitioning.js';

export type { TableChange };

export function createTable(
  contract: Contract,
  { location, uuid, now }: { location: string; uuid: string; now: number },
): TableMetadata {
  const blank: TableMetadata = {
    'format-version': 2,
    'table-uuid': uuid,
    location: location.replace(/\/$/, ''),
    'last-sequence-number': 0,
    'last-updated-ms': now,
    'last-column-id': 0,
    'current-schema-id': -1,
    schemas: [schemaOf(-1, [], [])],
    'default-spec-id': -1,
    'partition-specs': [],
    // Partition field ids start at 1000.
    'last-partition-id': 999,
    'default-sort-order-id': 0,
    'sort-orders': [{ 'order-id': 0, fields: [] }],
    properties: initialProperties(contract),
    refs: {},
    snapshots: [],
    'snapshot-log': [],
    'metadata-log': [],
  };
  const { metadata } = evolveTable(blank, contract);
  return { ...metadata, schemas: [schemaById(metadata)] };
}

/** The table under a new contract. If anything is refused, or nothing differs, `metadata` is the object passed in. */
export function evolveTable(
  metadata: TableMetadata,
  contract: Contract,
  continuity: Continuity = {},
): Findings & { metadata: TableMetadata } {
  const { fields, lastColumnId, addedIds, changes, refusals } = planColumns(metadata, contract, continuity);
  if (refusals.length > 0) return { metadata, changes, refusals };
  const next: TableMetadata = {
    ...withSchema(metadata, fields, identifierIds(contract, fields)),
    ...planPartitioning(metadata, fields, contract.write.partitionBy),
    'last-column-id': lastColumnId,
    properties: { ...withRetention(metadata.properties, contract), ...columnProperties(fields, addedIds) },
  };
  // Engines show this property as the table's comment.
  if (contract.description) next.properties.comment = contract.description;
  else delete next.properties.comment;
  return {
    metadata: isDeepStrictEqual(next, metadata) ? metadata : next,
    changes: [...changes, ...tableChanges(metadata, next, contract)],
    refusals,
  };
}

/** Adds the optional columns and nested fields that a file brought. Later contracts keep them without naming them. */
export function addColumns(metadata: TableMetadata, columns: NewColumn[]): TableMetadata {
  if (columns.length === 0) return metadata;
  const { fields, lastColumnId } = withNewColumns(layoutOf(metadata), columns);
  const newIds = allFields(fields)
    .map((field) => field.id)
    .filter((id) => id > metadata['last-column-id']);
  return {
    ...withSchema(metadata, fields, schemaById(metadata)['identifier-field-ids'] ?? []),
    'last-column-id': lastColumnId,
    'partition-specs': withoutNameClashes(metadata['partition-specs'], fields),
    properties: { ...metadata.properties, ...columnProperties(fields, [...addedColumnIds(metadata), ...newIds]) },
  };
}

/** The layout that the table will have after `addColumns`. */
export function withNewColumns(layout: Layout, columns: NewColumn[]): Layout {
  let fields = layout.fields.filter((field) => !isLineageColumn(field.name));
  for (const [index, { name, type, parent }] of columns.entries()) {
    const field = { id: layout.lastColumnId + 1 + index, name, type };
    fields = parent ? withField(fields, parent, field) : [...fields, { ...field, required: false }];
  }
  fields.push(...layout.fields.filter((field) => isLineageColumn(field.name)));
  const repeated = columns.find(({ name }) => fields.filter((field) => field.name === name).length > 1);
  if (repeated) throw new Error(`The table already has a column named ${repeated.name}`);
  return {
    fields,
    lastColumnId: layout.lastColumnId + columns.length,
    specId: layout.specId,
    partitionFields: layout.partitionFields.map((field) => ({
      ...field,
      name: clashFreeName(field.name, field.sourceId, fields),
    })),
  };
}

function withSchema(metadata: TableMetadata, fields: Field[], identifiers: number[]): TableMetadata {
  const same = metadata.schemas.find((old) => isDeepStrictEqual(old, schemaOf(old['schema-id'], fields, identifiers)));
  if (same) return { ...metadata, 'current-schema-id': same['schema-id'] };
  const schemaId = Math.max(...metadata.schemas.map((schema) => schema['schema-id'])) + 1;
  const schemas = [...metadata.schemas, schemaOf(schemaId, fields, identifiers)];
  return { ...metadata, schemas, 'current-schema-id': schemaId };
}

/** Iceberg allows no optional or floating-point identifier, and a contract allows no such key. */
function identifierIds(contract: Contract, fields: Field[]): number[] {
  const key = fields.filter((field) => contract.write.key.includes(field.name));
  return key.map((field) => field.id).sort((a, b) => a - b);
}

function tableChanges(before: TableMetadata, after: TableMetadata, { write, retention }: Contract): TableChange[] {
  const changes: TableChange[] = [];
  if (before['default-spec-id'] !== after['default-spec-id']) {
    const terms = write.partitionBy.map(formatPartitionTerm).join(', ');
    const description = terms ? `Partition new data by ${terms}` : 'Stop partitioning new data';
    changes.push({ kind: 'partitioning', description });
  }
  const [oldKey, newKey] = [before, after].map((metadata) => schemaById(metadata)['identifier-field-ids']);
  if (!isDeepStrictEqual(oldKey, newKey)) {
    const description = newKey ? `Identify rows by ${write.key.join(', ')}` : 'Stop declaring a row identifier';
    changes.push({ kind: 'identifier_fields', description });
  }
  if (before.properties.comment !== after.properties.comment) {
    changes.push({ kind: 'description', description: 'Change the description of the table' });
  }
  if (historyLimits(before).retentionMs !== retention.snapshotsMs) {
    changes.push({
      kind: 'retention',
      description: `Keep hourly versions for ${formatDuration(retention.snapshotsMs)}`,
    });
  }
  return changes;
}
