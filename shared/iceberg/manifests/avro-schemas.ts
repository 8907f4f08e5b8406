// The Avro schemas of manifests and manifest lists, with the field ids that the Iceberg v2 specification assigns.
import type { ColumnType, DecimalType } from '../../core/column-type.js';
import type { TypedPartitionField } from '../metadata.js';
import { signedLength } from '../single-value.js';
import { PARTITION_RECORD } from './avro.js';

type AvroSchema = string | object;

export const MANIFEST_LIST_SCHEMA = JSON.stringify(
  record('manifest_file', [
    required(500, 'manifest_path', 'string'),
    required(501, 'manifest_length', 'long'),
    required(502, 'partition_spec_id', 'int'),
    required(517, 'content', 'int'),
    required(515, 'sequence_number', 'long'),
    required(516, 'min_sequence_number', 'long'),
    required(503, 'added_snapshot_id', 'long'),
    required(504, 'added_files_count', 'int'),
    required(505, 'existing_files_count', 'int'),
    required(506, 'deleted_files_count', 'int'),
    required(512, 'added_rows_count', 'long'),
    required(513, 'existing_rows_count', 'long'),
    required(514, 'deleted_rows_count', 'long'),
    optional(507, 'partitions', {
      type: 'array',
      'element-id': 508,
      items: record('r508', [
        required(509, 'contains_null', 'boolean'),
        optional(518, 'contains_nan', 'boolean'),
        optional(510, 'lower_bound', 'bytes'),
        optional(511, 'upper_bound', 'bytes'),
      ]),
    }),
  ]),
);

export function manifestSchema(partitionFields: TypedPartitionField[], listsDeletes: boolean): string {
  const partition = partitionFields.map((field) => optional(field.id, avroName(field), avroType(field.type, field.id)));
  const dataFile = record('r2', [
    required(134, 'content', 'int'),
    required(100, 'file_path', 'string'),
    required(101, 'file_format', 'string'),
    required(102, 'partition', record(PARTITION_RECORD, partition)),
    required(103, 'record_count', 'long'),
    required(104, 'file_size_in_bytes', 'long'),
    optional(108, 'column_sizes', mapById(117, 118, 'long')),
    optional(109, 'value_counts', mapById(119, 120, 'long')),
    optional(110, 'null_value_counts', mapById(121, 122, 'long')),
    optional(137, 'nan_value_counts', mapById(138, 139, 'long')),
    optional(125, 'lower_bounds', mapById(126, 127, 'bytes')),
    optional(128, 'upper_bounds', mapById(129, 130, 'bytes')),
    optional(132, 'split_offsets', { type: 'array', 'element-id': 133, items: 'long' }),
    ...(listsDeletes ? [optional(143, 'referenced_data_file', 'string')] : []),
  ]);
  return JSON.stringify(
    record('manifest_entry', [
      required(0, 'status', 'int'),
      optional(1, 'snapshot_id', 'long'),
      optional(3, 'sequence_number', 'long'),
      optional(4, 'file_sequence_number', 'long'),
      required(2, 'data_file', dataFile),
    ]),
  );
}

/** Avro names are ASCII identifiers. Readers go by field id, so any other name is replaced, not escaped. */
export function avroName({ id, name }: TypedPartitionField): string {
  return /^[A-Za-z]\w*$/.test(name) ? name : `_${id}`;
}

export function decimalLength({ precision }: DecimalType): number {
  return signedLength(10n ** BigInt(precision) - 1n);
}

function avroType(type: ColumnType, fieldId: number): AvroSchema {
  switch (type.kind) {
    case 'date':
      return { type: 'int', logicalType: 'date' };
    case 'timestamp':
    case 'timestamptz':
      return { type: 'long', logicalType: 'timestamp-micros', 'adjust-to-utc': type.kind === 'timestamptz' };
    case 'decimal': {
      const { precision, scale } = type;
      const size = decimalLength(type);
      return { type: 'fixed', name: `decimal_${fieldId}`, size, logicalType: 'decimal', precision, scale };
    }
    case 'json':
      return 'string';
    default:
      return type.kind;
  }
}

function record(name: string, fields: object[]): object {
  return { type: 'record', name, fields };
}

function required(id: number, name: string, type: AvroSchema): object {
  return { name, type, 'field-id': id };
}

function optional(id: number, name: string, type: AvroSchema): object {
  return { name, type: ['null', type], default: null, 'field-id': id };
}

/** Avro's own maps have text keys, so Iceberg stores these as arrays of pairs. */
function mapById(keyId: number, valueId: number, valueType: string): object {
  const pair = record(`k${keyId}_v${valueId}`, [required(keyId, 'key', 'int'), required(valueId, 'value', valueType)]);
  return { type: 'array', logicalType: 'map', items: pair };
}
