import { formatColumnType, parseColumnType, type ColumnType, type Field } from '../core/column-type.js';

interface SchemaField {
  id: number;
  name: string;
  required: boolean;
  type: string;
  doc?: string;
}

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
    const type = parseColumnType(isJson ? 'json' : text);
    if (!type) throw new Error(`Column ${name} has a type that Lakegate does not write: ${JSON.stringify(text)}`);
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
        type: type.kind === 'json' ? 'string' : formatColumnType(type),
        ...(doc && { doc }),
      };
    }),
  };
}

function docOf({ type, description = '' }: Field): string {
  if (type.kind === 'json') return description ? `${JSON_DOC}: ${description}` : JSON_DOC;
  // The space keeps a column that is described in those very words from being read back as JSON.
  return JSON_DOC_START.test(description) ? ` ${description}` : description;
}

export function typesOf(fields: Field[]): ColumnTypes {
  return new Map(fields.map((field) => [field.id, field.type]));
}

export function typeOf(types: ColumnTypes, fieldId: number): ColumnType {
  const type = types.get(fieldId);
  if (!type) throw new Error(`The table has never had a column with id ${fieldId}`);
  return type;
}

export function isFloating(type: ColumnType): boolean {
  return type.kind === 'float' || type.kind === 'double';
}
