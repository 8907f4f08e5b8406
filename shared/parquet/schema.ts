import type { SchemaElement } from 'hyparquet-writer';
import { isNestedType, type ColumnType, type DecimalType, type Field } from '../core/column-type.js';
import { childFields } from '../core/nested-type.js';

export type PhysicalType = 'BOOLEAN' | 'INT32' | 'INT64' | 'FLOAT' | 'DOUBLE' | 'BYTE_ARRAY' | 'FIXED_LEN_BYTE_ARRAY';

/** How a column's values are stored. */
export interface Physical {
  type: PhysicalType;
  /** For FIXED_LEN_BYTE_ARRAY. */
  type_length?: number;
}

export type ColumnElement = SchemaElement & Physical;

/** The greatest definition and repetition levels of a field: those of an entry in which it has a value. */
export interface Levels {
  definition: number;
  repetition: number;
}

/** The group between a list or a map and its parts. */
export const REPEATED_GROUPS = { list: 'list', map: 'key_value' };

/** A field and those inside it, depth first, as the Parquet appendix of the Iceberg specification maps them. */
export function schemaElementsOf(field: Field): SchemaElement[] {
  const { id, name, type, required } = field;
  if (!isNestedType(type)) return [schemaElementOf(field)];
  const children = childFields(type);
  const group = { name, field_id: id, repetition_type: required ? 'REQUIRED' : 'OPTIONAL' } as const;
  const below = children.flatMap(schemaElementsOf);
  if (type.kind === 'struct') return [{ ...group, num_children: children.length }, ...below];
  const annotation = type.kind === 'list' ? 'LIST' : 'MAP';
  return [
    { ...group, num_children: 1, converted_type: annotation, logical_type: { type: annotation } },
    { name: REPEATED_GROUPS[type.kind], repetition_type: 'REPEATED', num_children: children.length },
    ...below,
  ];
}

/** Of a leaf. */
export function schemaElementOf({ id, name, type, required }: Field): ColumnElement {
  return { name, field_id: id, repetition_type: required ? 'REQUIRED' : 'OPTIONAL', ...parquetTypeOf(type) };
}

export function parquetTypeOf(type: ColumnType): Omit<ColumnElement, 'name'> {
  switch (type.kind) {
    case 'boolean':
      return { type: 'BOOLEAN' };
    case 'int':
      return { type: 'INT32' };
    case 'long':
      return { type: 'INT64' };
    case 'float':
      return { type: 'FLOAT' };
    case 'double':
      return { type: 'DOUBLE' };
    case 'date':
      return { type: 'INT32', converted_type: 'DATE', logical_type: { type: 'DATE' } };
    case 'timestamp':
    case 'timestamptz':
      return {
        type: 'INT64',
        converted_type: 'TIMESTAMP_MICROS',
        logical_type: { type: 'TIMESTAMP', unit: 'MICROS', isAdjustedToUTC: type.kind === 'timestamptz' },
      };
    case 'string':
    case 'json':
      return { type: 'BYTE_ARRAY', converted_type: 'UTF8', logical_type: { type: 'STRING' } };
    case 'decimal': {
      const { precision, scale } = type;
      const logical_type = { type: 'DECIMAL', precision, scale } as const;
      return { ...decimalPhysical(type), precision, scale, converted_type: 'DECIMAL', logical_type };
    }
    default:
      return { type: 'BYTE_ARRAY' };
  }
}

function decimalPhysical({ precision }: DecimalType): Physical {
  if (precision <= 9) return { type: 'INT32' };
  if (precision <= 18) return { type: 'INT64' };
  const bitsWithSign = precision * Math.log2(10) + 1;
  return { type: 'FIXED_LEN_BYTE_ARRAY', type_length: Math.ceil(bitsWithSign / 8) };
}
