// Reads the footer of any Parquet file, a vendor's or a table's. hyparquet's own view of a footer rounds decimal bounds
// to doubles, so this maps the Thrift structures beneath it. The field numbers are those of parquet.thrift.
import { CompressionCodecs, ConvertedTypes, FieldRepetitionTypes, ParquetTypes } from 'hyparquet/src/constants.js';
import { deserializeTCompactProtocol } from 'hyparquet/src/thrift.js';
import type { CompressionCodec, LogicalType, ParquetType, SchemaElement } from 'hyparquet/src/types.js';
import { BadFileError } from '../../core/errors.js';
import type { RandomAccess } from '../../core/ports/bytes.js';
import { viewOf } from '../byte-buffer.js';
import type { ByteRange } from './ranges.js';
import { skipStruct } from './thrift-bounds.js';

export interface Chunk extends ByteRange {
  type: ParquetType;
  codec: CompressionCodec;
  valueCount: number;
  uncompressedBytes: number;
  nullCount: number | undefined;
  nanCount: number | undefined;
  /** PLAIN encoded, but text has no length before it. */
  min: Uint8Array | undefined;
  max: Uint8Array | undefined;
}

export interface RowGroup {
  rowCount: number;
  chunks: Chunk[];
}

export interface Footer {
  /** Depth first, starting with the root. */
  schema: SchemaElement[];
  /** Without the empty ones. */
  rowGroups: RowGroup[];
  /** The writer's key-value metadata. */
  properties: Map<string, string>;
}

type Union = Partial<Record<string, { field_1?: number | boolean; field_2?: number | boolean | Union }>>;

interface ThriftElement {
  field_1: number;
  field_2?: number;
  field_3: number;
  field_4: Uint8Array;
  field_5?: number;
  field_6: number;
  field_7?: number;
  field_8?: number;
  field_9?: number;
  field_10?: Union;
}

interface ThriftChunk {
  field_1?: Uint8Array;
  field_3: {
    field_1: number;
    field_4: number;
    field_5: bigint;
    field_6: bigint;
    field_7: bigint;
    field_9: bigint;
    field_11?: bigint;
    field_12?: { field_3?: bigint; field_5?: Uint8Array; field_6?: Uint8Array; field_9?: bigint };
  };
  field_8?: object;
}

interface ThriftFile {
  field_2: ThriftElement[];
  field_3: bigint;
  field_4: { field_1: ThriftChunk[]; field_3: bigint }[];
  field_5?: { field_1: Uint8Array; field_2?: Uint8Array }[];
}

/** The footer's length, then the magic number. */
const TRAILER_BYTES = 8;
/** The members of two Thrift unions, by field number. */
const LOGICAL_TYPES = (
  '- STRING MAP LIST ENUM DECIMAL DATE TIME TIMESTAMP - INTEGER NULL JSON BSON UUID FLOAT16 ' +
  'VARIANT GEOMETRY GEOGRAPHY FILE'
).split(' ');
const TIME_UNITS = ['-', 'MILLIS', 'MICROS', 'NANOS'];

const utf8 = new TextDecoder();

/** Checks that the footer agrees with itself and with the file. A plain error says what is damaged. */
export async function readFooter(file: RandomAccess, maxBytes = Infinity): Promise<Footer> {
  const end = file.size - TRAILER_BYTES;
  if (end < 4) throw new Error('it is too short to be Parquet');
  const trailer = Buffer.from(await file.read(end, file.size));
  const magic = trailer.toString('latin1', 4);
  if (magic === 'PARE') throw encrypted();
  const length = trailer.readUInt32LE(0);
  if (magic !== 'PAR1' || length > end) throw new Error('it has no Parquet footer');
  if (length > maxBytes) {
    const message = `The Parquet footer is larger than ${maxBytes} bytes. Write fewer, larger row groups.`;
    throw new BadFileError('file_too_large', message);
  }
  const view = viewOf(await file.read(end - length, end));
  skipStruct({ view, offset: 0 });
  const thrift = deserializeTCompactProtocol({ view, offset: 0 }) as unknown as ThriftFile;
  const rowGroups = thrift.field_4
    .filter((group) => countOf(group.field_3) > 0)
    .map((group) => ({ rowCount: countOf(group.field_3), chunks: group.field_1.map((each) => chunkOf(each, file)) }));
  // Early releases of parquet-rs left the file's own count at zero.
  if (![0, rowGroups.reduce((sum, { rowCount }) => sum + rowCount, 0)].includes(countOf(thrift.field_3))) {
    throw new Error('its row groups do not add up to its row count');
  }
  const properties = new Map(thrift.field_5?.map((pair) => [utf8.decode(pair.field_1), utf8.decode(pair.field_2)]));
  return { schema: thrift.field_2.map(elementOf), rowGroups, properties };
}

function elementOf(element: ThriftElement): SchemaElement {
  if (!(element.field_4 instanceof Uint8Array)) throw new Error('its schema is incomplete');
  return {
    type: ParquetTypes[element.field_1],
    type_length: element.field_2,
    repetition_type: FieldRepetitionTypes[element.field_3],
    name: utf8.decode(element.field_4),
    num_children: element.field_5,
    converted_type: ConvertedTypes[element.field_6],
    scale: element.field_7,
    precision: element.field_8,
    field_id: element.field_9,
    logical_type: element.field_10 && (logicalTypeOf(element.field_10) as LogicalType),
  };
}

function logicalTypeOf(union: Union): object {
  const type = memberOf(union, LOGICAL_TYPES);
  const { field_1: first, field_2: second } = Object.values(union)[0] ?? {};
  if (type === 'DECIMAL') return { type, scale: first, precision: second };
  if (type === 'INTEGER') return { type, bitWidth: first, isSigned: second };
  if (type !== 'TIME' && type !== 'TIMESTAMP') return { type };
  const unit = memberOf(second as Union, TIME_UNITS);
  if (!unit) throw new Error('a time has no valid unit');
  return { type, isAdjustedToUTC: first, unit };
}

function memberOf(union: Union, names: string[]): string | undefined {
  return names.find((name, number) => name !== '-' && `field_${number}` in union);
}

function chunkOf({ field_1: path, field_3: meta, field_8: encryption }: ThriftChunk, { size }: RandomAccess): Chunk {
  if (encryption) throw encrypted();
  if (path?.length) throw new Error('its data is in other files');
  // Some writers give zero for a page that is not there.
  const start = Math.min(...[meta.field_11 ?? 0n, meta.field_9].map(countOf).filter((at) => at > 0));
  const end = start + countOf(meta.field_7);
  if (end > size) throw new Error('a column lies beyond its end');
  const statistics = meta.field_12 ?? {};
  return {
    start,
    end,
    type: ParquetTypes[meta.field_1],
    codec: CompressionCodecs[meta.field_4],
    valueCount: countOf(meta.field_5),
    uncompressedBytes: countOf(meta.field_6),
    nullCount: statistics.field_3 === undefined ? undefined : Number(statistics.field_3),
    nanCount: statistics.field_9 === undefined ? undefined : Number(statistics.field_9),
    min: statistics.field_6,
    max: statistics.field_5,
  };
}

export function countOf(value: bigint | number | undefined): number {
  const count = typeof value === 'bigint' ? Number(value) : value;
  if (count === undefined || !Number.isSafeInteger(count) || count < 0) throw new Error('a size or count is not valid');
  return count;
}

function encrypted(): BadFileError {
  return new BadFileError('encrypted_file', 'The Parquet file is encrypted. Ask for it without encryption.');
}
