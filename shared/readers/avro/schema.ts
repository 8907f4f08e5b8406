// The schema in an Avro file's header, as what is needed to decode it and to type its columns.
import avro from 'avsc';
import type { LogicalType, TimeUnit } from 'hyparquet/src/types.js';
import { MAX_TYPE_DEPTH, parseColumnType, type ColumnType } from '../../core/column-type.js';
import { BadFileError } from '../../core/errors.js';
import { unionOf } from '../json/typed-records.js';
import type { CalendarElement, LegacyCalendar } from '../parquet/legacy-calendar.js';

export type AvroType =
  | { kind: 'null' | 'boolean' | 'string' | 'big-decimal' }
  | { kind: 'bytes'; size?: number }
  /** A number, a time or a UUID, as the Parquet type that means the same. With no size, its length comes first. */
  | { kind: 'formatted'; element: CalendarElement; size?: number | 'varint'; isQuoted: boolean; column: string }
  | { kind: 'enum'; symbols: string[] }
  | { kind: 'union'; branches: AvroType[] }
  | { kind: 'array' | 'map'; item: AvroType }
  | { kind: 'record'; fields: { name: string; type: AvroType }[] };

interface Definition {
  fields?: { name: string; type: unknown }[];
  logicalType?: string;
  precision?: number;
  scale?: number;
}

export function damaged(reason: string, line?: number): BadFileError {
  const message = `The Avro file is damaged or cut short (${reason}). Ask for it to be sent again.`;
  return new BadFileError('bad_avro', message, { line });
}

/** `legacy` says that Spark counted the days before 1582 in the Julian calendar. */
export function parseSchema(text: string, legacy?: LegacyCalendar): AvroType {
  const definitions = new Map<avro.Type, Definition>();
  const copies = new Set<unknown>();
  // Writers let through field names and defaults that avsc refuses. Decoding needs neither, so it is not shown them.
  const typeHook = (schema: avro.Schema, options: avro.ForSchemaOptions): avro.Type | undefined => {
    if (typeof schema !== 'object' || Array.isArray(schema) || copies.has(schema)) return undefined;
    const definition = schema as Definition;
    const fields = definition.fields?.map(({ type }, at) => ({ name: `f${at}`, type }));
    const copy = { ...schema, fields, default: undefined, aliases: undefined };
    copies.add(copy);
    const type = avro.Type.forSchema(copy as avro.Schema, options);
    definitions.set(type, definition);
    return type;
  };
  const records = new Map<avro.Type, AvroType>();
  const convert = (type: avro.Type): AvroType => {
    const definition = definitions.get(type) ?? {};
    if (type instanceof avro.types.WrappedUnionType) return { kind: 'union', branches: type.types.map(convert) };
    if (type instanceof avro.types.ArrayType) return { kind: 'array', item: convert(type.itemsType) };
    if (type instanceof avro.types.MapType) return { kind: 'map', item: convert(type.valuesType as avro.Type) };
    if (type instanceof avro.types.EnumType) return { kind: 'enum', symbols: type.symbols };
    if (!(type instanceof avro.types.RecordType)) return leafOf(type, definition, legacy);
    const known = records.get(type);
    if (known) return known;
    const record: AvroType = { kind: 'record', fields: [] };
    records.set(type, record);
    record.fields = type.fields.map((field, at) => ({
      name: String(definition.fields?.[at].name),
      type: convert(field.type),
    }));
    return record;
  };
  return convert(avro.Type.forSchema(JSON.parse(text) as avro.Schema, { typeHook, wrapUnions: true }));
}

/** As the specification asks, a logical type that is unknown, or does not fit its base, is ignored. */
function leafOf(
  type: avro.Type,
  { logicalType = '', precision = 0, scale = 0 }: Definition,
  legacy: LegacyCalendar | undefined,
): AvroType {
  const base = type.typeName;
  const size = type instanceof avro.types.FixedType ? type.size : undefined;
  const as = (
    column: string,
    physical: CalendarElement['type'],
    width?: number | 'varint',
    logical?: LogicalType,
  ): AvroType => ({
    kind: 'formatted',
    element: { name: '', type: physical, type_length: size, logical_type: logical, legacy },
    size: width,
    isQuoted: logical !== undefined && logical.type !== 'DECIMAL',
    column,
  });
  if (base === 'null' || base === 'boolean' || base === 'string') return { kind: base };
  if (base === 'float') return as(base, 'FLOAT', 4);
  if (base === 'double') return as(base, 'DOUBLE', 8);
  if (base === 'int' || base === 'long') {
    const physical = base === 'int' ? 'INT32' : 'INT64';
    if (logicalType === 'date' && base === 'int') return as('date', physical, 'varint', { type: 'DATE' });
    const [, meaning, count = ''] = /^(time|timestamp|local-timestamp)-(millis|micros|nanos)$/.exec(logicalType) ?? [];
    const [unit, isAdjustedToUTC] = [count.toUpperCase() as TimeUnit, meaning === 'timestamp'];
    if (meaning === 'time') return as('string', physical, 'varint', { type: 'TIME', unit, isAdjustedToUTC });
    if (!count || base === 'int') return as(base, physical, 'varint');
    return as(isAdjustedToUTC ? 'timestamptz' : 'timestamp', physical, 'varint', {
      type: 'TIMESTAMP',
      unit,
      isAdjustedToUTC,
    });
  }
  if (logicalType === 'decimal')
    return as(`decimal(${precision},${scale})`, 'BYTE_ARRAY', size, { type: 'DECIMAL', precision, scale });
  if (logicalType === 'uuid' && size === 16) return as('string', 'FIXED_LEN_BYTE_ARRAY', size, { type: 'UUID' });
  return logicalType === 'big-decimal' && base === 'bytes' ? { kind: logicalType } : { kind: 'bytes', size };
}

/** A record that is named once can be used many times over, so a small schema can describe a vast type. */
const MOST_TYPES = 50_000;

/** The column type that holds every value. It is `json` for a union of several types and for a record inside itself. */
export function columnTypeOf(root: AvroType): ColumnType {
  let count = 0;
  const convert = (type: AvroType, around: AvroType[]): ColumnType => {
    if (++count > MOST_TYPES || around.length >= MAX_TYPE_DEPTH || around.includes(type)) return { kind: 'json' };
    const below = (inner: AvroType): ColumnType => convert(inner, [...around, type]);
    switch (type.kind) {
      case 'record':
        if (type.fields.length === 0) return { kind: 'json' };
        return { kind: 'struct', fields: type.fields.map((field) => ({ name: field.name, type: below(field.type) })) };
      case 'array':
        return { kind: 'list', element: below(type.item) };
      case 'map':
        return { kind: 'map', key: { kind: 'string' }, value: below(type.item) };
      case 'union':
        return unionOf(type.branches.filter(({ kind }) => kind !== 'null').map((branch) => convert(branch, around)));
      case 'formatted':
        return parseColumnType(type.column) ?? { kind: 'string' };
      case 'bytes':
        return { kind: 'binary' };
      default:
        return { kind: type.kind === 'boolean' ? 'boolean' : 'string' };
    }
  };
  return convert(root, []);
}
