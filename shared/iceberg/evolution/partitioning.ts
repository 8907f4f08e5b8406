import type { PartitionTerm, Contract } from '../../contract/model.js';
import type { Field } from '../../core/column-type.js';
import type { Transform } from '../../core/layout.js';
import type { PartitionSpec, SpecField, TableMetadata } from '../metadata.js';
import { formatTransform } from '../transforms.js';

type Partitioning = Pick<TableMetadata, 'partition-specs' | 'default-spec-id' | 'last-partition-id'>;

/** Partitions by these terms from now on. A field or a whole spec that the table had before keeps its id. */
export function planPartitioning(metadata: TableMetadata, fields: Field[], terms: PartitionTerm[]): Partitioning {
  // A table that has had data loses a source column only in a rebuild, and its old snapshots still need that spec.
  const usable = metadata['partition-specs'].filter(
    (spec) => metadata['last-sequence-number'] > 0 || isBound(spec, fields),
  );
  const specs = withoutNameClashes(usable, fields);
  const known = specs.flatMap((spec) => spec.fields);
  let lastPartitionId = metadata['last-partition-id'];

  const wanted = terms.map((term): SpecField => {
    const source = fields.find((field) => field.name === term.column);
    if (!source) throw new Error(`The contract partitions by ${term.column}, which is not one of its columns`);
    const transform = formatTransform(term.transform);
    const existing = known.find((field) => field['source-id'] === source.id && field.transform === transform);
    if (existing) return existing;
    const name = newFieldName(term, [...fields, ...known]);
    return { name, transform, 'source-id': source.id, 'field-id': ++lastPartitionId };
  });

  const same = specs.find((spec) => fieldIds(spec.fields) === fieldIds(wanted));
  const specId = same?.['spec-id'] ?? Math.max(-1, ...metadata['partition-specs'].map((spec) => spec['spec-id'])) + 1;
  return {
    'partition-specs': same ? specs : [...specs, { 'spec-id': specId, fields: wanted }],
    'default-spec-id': specId,
    'last-partition-id': lastPartitionId,
  };
}

/** Whether every column that the spec is computed from is among these. */
export function isBound(spec: PartitionSpec, fields: { id: number }[]): boolean {
  return spec.fields.every((specField) => fields.some((field) => field.id === specField['source-id']));
}

/**
 * Engines refuse to load a table in which any spec, old or current, names a field after a column other than its own
 * source. Manifests refer to partition fields by id, so such a field is renamed where it stands.
 */
export function withoutNameClashes(specs: PartitionSpec[], fields: Field[]): PartitionSpec[] {
  return specs.map((spec) => ({
    ...spec,
    fields: spec.fields.map((field) => ({ ...field, name: clashFreeName(field.name, field['source-id'], fields) })),
  }));
}

export function clashFreeName(name: string, sourceId: number, fields: Field[]): string {
  const clashes = fields.some((field) => field.name === name && field.id !== sourceId);
  return clashes ? clashFreeName(`${name}_part`, sourceId, fields) : name;
}

/** As a contract spells it. */
export function formatPartitionTerm({ column, transform }: PartitionTerm): string {
  if (transform.kind === 'identity') return column;
  return 'n' in transform ? `${transform.kind}(${transform.n}, ${column})` : `${transform.kind}(${column})`;
}

function newFieldName({ column, transform }: PartitionTerm, taken: { name: string }[]): string {
  if (transform.kind === 'identity') return column;
  let name = `${column}_${suffixOf(transform)}`;
  while (taken.some((other) => other.name === name)) name += '_part';
  return name;
}

function suffixOf(transform: Transform): string {
  return 'n' in transform ? `${transform.kind === 'bucket' ? 'bucket' : 'trunc'}_${transform.n}` : transform.kind;
}

function fieldIds(fields: SpecField[]): string {
  return fields.map((field) => field['field-id']).join();
}

const MANY_BUCKETS = 256;
const MANY_VALUED_KINDS = ['float', 'double', 'decimal'];

/** Partition terms that are likely to have very many values, and so to make a tiny file for each. */
export function partitionWarnings(contract: Contract): string[] {
  return contract.write.partitionBy.flatMap((term) => {
    const remedy = remedyFor(contract, term);
    const cause = `write.partition_by: ${formatPartitionTerm(term)} may have very many values, each with a small file of its own.`;
    return remedy === undefined ? [] : [`${cause} ${remedy}`];
  });
}

function remedyFor({ columns, write }: Contract, { column: name, transform }: PartitionTerm): string | undefined {
  if (transform.kind === 'bucket') return transform.n > MANY_BUCKETS ? 'Consider fewer buckets.' : undefined;
  const column = columns.find((candidate) => candidate.name === name);
  if (transform.kind !== 'identity' || !column || column.oneOf) return undefined;
  if (column.type.kind.startsWith('timestamp')) return `Consider day(${name}).`;
  const identifies = column.unique || write.key.join() === name || /(^|_)(id|uuid|guid|email)$/i.test(name);
  if (identifies) return `Consider bucket(16, ${name}).`;
  return MANY_VALUED_KINDS.includes(column.type.kind) ? 'Consider another column.' : undefined;
}
