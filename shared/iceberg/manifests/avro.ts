// Avro object container files, whole and in memory. avsc's own encoder is a stream that compiles its schema each time,
// and drops Iceberg's `field-id` attributes from the header when it is handed a compiled type.
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import avro from 'avsc';

interface Header {
  magic: Buffer;
  meta: Record<string, Buffer>;
  sync: Buffer;
}

interface Block {
  count: number;
  data: Buffer;
  sync: Buffer;
}

/** Iceberg's name for the record that holds a file's partition values. */
export const PARTITION_RECORD = 'r102';

const MAGIC = Buffer.from('Obj\x01');
/** Any 16 bytes will do. Fixed ones make a file depend on its content alone. */
const SYNC = Buffer.from('9d1c5e7a43b8f026c7e4a1593b6d80f2', 'hex');
/** Of a block before it is compressed. Writers and readers hold one at a time. */
const BLOCK_BYTES = 256 * 1024;
const MAX_CACHED_TYPES = 64;

const HEADER = avro.Type.forSchema({
  type: 'record',
  name: 'Header',
  fields: [
    { name: 'magic', type: { type: 'fixed', name: 'Magic', size: 4 } },
    { name: 'meta', type: { type: 'map', values: 'bytes' } },
    { name: 'sync', type: { type: 'fixed', name: 'Sync', size: 16 } },
  ],
});

const BLOCK = avro.Type.forSchema({
  type: 'record',
  name: 'Block',
  fields: [
    { name: 'count', type: 'long' },
    { name: 'data', type: 'bytes' },
    { name: 'sync', type: { type: 'fixed', name: 'Sync', size: 16 } },
  ],
});

const BIGINT_LONG = avro.types.LongType.__with({
  fromBuffer: (bytes: Buffer) => bytes.readBigInt64LE(),
  toBuffer: (value: bigint) => Buffer.from(BigInt64Array.of(value).buffer),
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value: unknown) => typeof value === 'bigint',
  compare: (a: bigint, b: bigint) => Math.sign(Number(a - b)),
});

const compiledTypes = new Map<string, avro.Type>();

/** A record takes several times the memory of the item that it is made from, so each is made only as it is written. */
export function encodeAvro<T>(
  schemaText: string,
  metadata: Record<string, string>,
  items: T[],
  recordOf: (item: T) => unknown = (item) => item,
): Buffer {
  const type = compile(schemaText);
  const entries = Object.entries({ ...metadata, 'avro.schema': schemaText, 'avro.codec': 'deflate' });
  const meta = Object.fromEntries(entries.map(([key, text]) => [key, Buffer.from(text)]));
  const parts = [HEADER.toBuffer({ magic: MAGIC, meta, sync: SYNC })];
  for (let next = 0; next < items.length;) {
    const encoded: Buffer[] = [];
    for (let bytes = 0; next < items.length && bytes < BLOCK_BYTES; bytes += encoded[encoded.length - 1].length) {
      encoded.push(type.toBuffer(recordOf(items[next++])));
    }
    parts.push(BLOCK.toBuffer({ count: encoded.length, data: deflateRawSync(Buffer.concat(encoded)), sync: SYNC }));
  }
  return Buffer.concat(parts);
}

/** Reads the record at a position of a block, and gives the position after it. */
export type RecordReader<T> = (data: Buffer, position: number) => { value: T; offset: number };

export function readerOf<T>(schemaText: string): RecordReader<T> {
  const type = compile(schemaText);
  return (data, position) => decodeAt<T>(type, data, position);
}

/** Reads a file that `encodeAvro` wrote, with the schema in its header. */
export function decodeAvro<T>(bytes: Uint8Array): T[] {
  return [...avroRecords<T>(bytes, readerOf)];
}

/** The same, one record at a time, with the reader that is made for that schema. */
export function* avroRecords<T>(bytes: Uint8Array, readerFor: (schemaText: string) => RecordReader<T>): Generator<T> {
  const file = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  if (!file.subarray(0, MAGIC.length).equals(MAGIC)) throw new Error('not an Avro file');
  const header = decodeAt<Header>(HEADER, file, 0);
  const read = readerFor(header.value.meta['avro.schema'].toString());
  for (let at = header.offset; at < file.length;) {
    const { value: block, offset } = decodeAt<Block>(BLOCK, file, at);
    if (!block.sync.equals(header.value.sync)) throw new Error('an Avro block does not end with the sync marker');
    // In one piece, a full block is not copied again.
    const data = inflateRawSync(block.data, offset < file.length ? { chunkSize: 1.25 * BLOCK_BYTES } : {});
    for (let index = 0, position = 0; index < block.count; index++) {
      const record = read(data, position);
      yield record.value;
      position = record.offset;
    }
    at = offset;
  }
}

function decodeAt<T>(type: avro.Type, bytes: Buffer, position: number): { value: T; offset: number } {
  const decoded = type.decode(bytes, position);
  if (decoded.offset < 0) throw new Error('the Avro data ends early');
  return decoded;
}

/** Compiling takes far longer than encoding a small manifest. */
function compile(schemaText: string): avro.Type {
  let type = compiledTypes.get(schemaText);
  if (!type) {
    if (compiledTypes.size >= MAX_CACHED_TYPES) compiledTypes.clear();
    type = avro.Type.forSchema(JSON.parse(schemaText) as avro.Schema, { typeHook: partitionHook });
    compiledTypes.set(schemaText, type);
  }
  return type;
}

/** Counts, sizes and snapshot ids fit a number. Only partition values need all 64 bits. */
function partitionHook(schema: avro.Schema): avro.Type | undefined {
  if ((schema as { name?: string }).name !== PARTITION_RECORD) return undefined;
  const isLong = (inner: avro.Schema): boolean => inner === 'long' || (inner as { type?: string }).type === 'long';
  return avro.Type.forSchema(schema, { typeHook: (inner: avro.Schema) => (isLong(inner) ? BIGINT_LONG : undefined) });
}
