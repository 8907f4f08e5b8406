import { formatColumnType, parseColumnType, type ColumnType, type Field } from '../core/column-type.js';
import { allFields, childFields } from '../core/nested-type.js';

interface SchemaField {
  id: number;
  name: string;
  required: boolean;
  type: SchemaType;
  doc?: string;
}

type SchemaType =
  | string
  | { type: 'struct'; fields: SchemaField[] }
  | { type: 'list'; 'element-id': number; element: SchemaType; 'element-required': false }
  | { type: 'map'; 'key-id': number; key: SchemaType; 'value-id': number; value: SchemaType; 'value-required': false };

export interface Schema {
  type: 'struct';
  'schema-id': number;
  'identifier-field-ids'?: number[];
  fields: SchemaField[];
}

/** Column types by field id. */
export type ColumnTypes = ReadonlyMap<number, ColumnType>;

/** Iceberg v2 has no JSON type, so such a column is a string whose comment starts with this. */
const JSON_DOC = 'JSON text';
const JSON_DOC_START = /^JSON text(: |$)/;

export function fieldsOf(schema: Schema): Field[] {
  return schema.fields.map(({ id, name, required, type: text, doc = '' }) => {
    const isJson = text === 'string' && JSON_DOC_START.test(doc);
    const type = columnTypeOf(isJson ? 'json' : text, name);
    const description = isJson ? doc.replace(JSON_DOC_START, '') : doc.trimStart();
    return { id, name, type, required, ...(description && { description }) };
  });
}

export function schemaOf(schemaId: number, fields: Field[], identifierIds: number[]): Schema {
  return {
    type: 'struct',
    'schema-id': schemaId,
    ...(identifierIds.length > 0 && { 'identifier-field-ids': identifierIds }),
    fields: fields.map((field) => {
      const { id, name, required, type } = field;
      const doc = docOf(field);
      return {
        id,
        name,
        required,
        type: schemaTypeOf(type),
        ...(doc && { doc }),
      };
    }),
  };
}

function columnTypeOf(type: SchemaType, column: string): ColumnType {
  const of = (part: SchemaType): ColumnType => columnTypeOf(part, column);
  if (typeof type === 'string') {
    const leaf = parseColumnType(type);
    if (!leaf) throw new Error(`Column ${column} has a type that Lakegate does not write: ${JSON.stringify(type)}`);
    return leaf;
  }
  switch (type.type) {
    case 'struct':
      return {
        kind: 'struct',
        fields: type.fields.map((field) => ({ id: field.id, name: field.name, type: of(field.type) })),
      };
    case 'list':
      return { kind: 'list', element: of(type.element), elementId: type['element-id'] };
    case 'map':
      return {
        kind: 'map',
        key: of(type.key),
        keyId: type['key-id'],
        value: of(type.value),
        valueId: type['value-id'],
      };
  }
}

function schemaTypeOf(type: ColumnType): SchemaType {
  const fields = childFields(type).map((child) => ({ ...child, type: schemaTypeOf(child.type) }));
  const [first, second] = fields;
  switch (type.kind) {
    case 'struct':
      return { type: 'struct', fields };
    case 'list':
      return { type: 'list', 'element-id': first.id, element: first.type, 'element-required': false };
    case 'map':
      return {
        type: 'map',
        'key-id': first.id,
        key: first.type,
        'value-id': second.id,
        value: second.type,
        'value-required': false,
      };
    default:
      return type.kind === 'json' ? 'string' : formatColumnType(type);
  }
}

function docOf({ type, description = '' }: Field): string {
  if (type.kind === 'json') return description ? `${JSON_DOC}: ${description}` : JSON_DOC;
  // The space keeps a column that is described in those very words from being read back as JSON.
  return JSON_DOC_START.test(description) ? ` ${description}` : description;
}

export function typesOf(fields: Field[]): ColumnTypes {
  return new Map(allFields(fields).map((field) => [field.id, field.type]));
}

export function typeOf(types: ColumnTypes, fieldId: number): ColumnType {
  const type = types.get(fieldId);
  if (!type) throw new Error(`The table has never had a column with id ${fieldId}`);
  return type;
}

export function isFloating(type: ColumnType): boolean {
  return type.kind === 'float' || type.kind === 'double';
}
