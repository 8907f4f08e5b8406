// Avro's object container files: a header with the schema, then blocks of records, each closed by the header's marker.
import { Readable } from 'node:stream';
import { crc32, inflateRawSync } from 'node:zlib';
import type { ColumnType } from '../../core/column-type.js';
import { BadFileError, messageOf } from '../../core/errors.js';
import { MB } from '../../core/limits.js';
import { uncompressSnappy } from '../../parquet/snappy.js';
import type { ByteQueue } from '../byte-queue.js';
import { readTypedRecords } from '../json/typed-records.js';
import { LEGACY_DATES, WRITER_ZONE } from '../parquet/legacy-calendar.js';
import type { Part, ReadOptions, RecordBatch } from '../records.js';
import { Cursor, Decoder } from './decoder.js';
import { columnTypeOf, damaged, parseSchema } from './schema.js';

const MAGIC_BYTES = 4;
const SYNC_BYTES = 16;
const LONGEST_VARINT = 10;
const MAX_HEADER_BYTES = 4 * MB;
/** Writers close a block at about 64 KB unless told otherwise. */
const MAX_BLOCK_BYTES = 128 * MB;
const CHUNK_BYTES = 256 * 1024;
/** Field names make JSON several times longer than its block. Only growth beyond this counts as expansion. */
const USUAL_GROWTH = 16;

type Codec = (block: Buffer) => Buffer | Promise<Buffer>;

export function readAvro({ input, budget }: Part, options: ReadOptions): AsyncIterable<RecordBatch> {
  let recordType: ColumnType | undefined;
  async function* jsonLines(): AsyncGenerator<Uint8Array> {
    const { metadata, sync } = await readHeader(input);
    const legacy = metadata.has(LEGACY_DATES) ? { zone: metadata.get(WRITER_ZONE) } : undefined;
    const schema = decoding(() => parseSchema(metadata.get('avro.schema') ?? '', legacy), 'its schema is not valid: ');
    const decoder = decoding(() => new Decoder(schema, options.limits));
    const decompress = codecOf(metadata.get('avro.codec') ?? 'null');
    const { out } = decoder;
    recordType = columnTypeOf(schema);
    while ((await input.peek(1)).length > 0) {
      let left = await takeLength(input, Infinity);
      const packed = await take(input, await takeLength(input, MAX_BLOCK_BYTES));
      if (!sync.equals(await take(input, SYNC_BYTES))) throw damaged('a block does not end with the sync marker');
      const block = await decompress(packed);
      if (left > block.length) throw damaged('a block has more records than bytes');
      budget.grow(block.length - packed.length);
      decoder.startBlock(block);
      while (left > 0) {
        const { at } = decoder;
        out.length = 0;
        decoding(() => {
          for (; left > 0 && out.length < CHUNK_BYTES; left--) decoder.writeRecord();
        });
        budget.grow(Math.max(0, out.length / USUAL_GROWTH - (decoder.at - at)));
        // The reader of JSON copies a chunk before it asks for the next.
        yield out.bytes.subarray(0, out.length);
      }
      if (decoder.at < block.length) throw damaged('a block is longer than its records');
    }
  }
  return readTypedRecords(jsonLines(), () => recordType, options);
}

/** For work on bytes that are in memory, where any error means damage. */
function decoding<T>(action: () => T, lead = ''): T {
  try {
    return action();
  } catch (error) {
    if (error instanceof BadFileError) throw error;
    if ((error as { code?: string }).code === 'ERR_BUFFER_TOO_LARGE') throw tooLarge();
    const isFromRuntime = error instanceof RangeError || error instanceof TypeError;
    throw damaged(lead + (isFromRuntime ? 'its structure cannot be followed' : messageOf(error).slice(0, 200)));
  }
}

async function readHeader(input: ByteQueue): Promise<{ metadata: Map<string, string>; sync: Buffer }> {
  await take(input, MAGIC_BYTES);
  const cursor = new Cursor(await input.peek(MAX_HEADER_BYTES));
  const text = (): string => cursor.bytes.toString('utf8', cursor.skip(cursor.varint()), cursor.at);
  const metadata = new Map<string, string>();
  for (let count; (count = cursor.varint()) !== 0;) {
    if (count < 0) cursor.varint();
    for (let left = Math.abs(count); left > 0; left--) metadata.set(text(), text());
  }
  await take(input, cursor.at);
  return { metadata, sync: Buffer.from(await take(input, SYNC_BYTES)) };
}

async function takeLength(input: ByteQueue, most: number): Promise<number> {
  const cursor = new Cursor(await input.peek(LONGEST_VARINT));
  const length = cursor.varint();
  if (length < 0) throw damaged('a length is impossible');
  if (length > most) throw tooLarge();
  await input.take(cursor.at);
  return length;
}

/** The bytes are gathered as they come, so a length that the file does not have allocates nothing. */
async function take(input: ByteQueue, count: number): Promise<Buffer> {
  const bytes = await input.take(count);
  if (bytes.length < count) throw damaged('it ends early');
  return bytes;
}

function tooLarge(): BadFileError {
  const message = `The Avro file is damaged, or has a block of more than ${MAX_BLOCK_BYTES / MB} MB. Ask for it again, with a shorter sync interval.`;
  return new BadFileError('bad_avro', message);
}

function codecOf(name: string): Codec {
  if (name === 'null') return (block) => block;
  if (name === 'deflate') return (block) => decoding(() => inflateRawSync(block, { maxOutputLength: MAX_BLOCK_BYTES }));
  if (name === 'snappy') return unpackSnappy;
  if (name === 'zstandard') {
    const work = { excess: 0 };
    return streamed(async (packed) => (await import('../containers/zstd.js')).unzstd(packed, work));
  }
  if (name === 'bzip2') return streamed(async (packed) => (await import('../containers/bzip2.js')).bunzip2(packed));
  const message = `The Avro file is compressed with "${name.slice(0, 40)}", which is not supported. Ask for deflate, snappy or zstandard.`;
  throw new BadFileError('unsupported_format', message);
}

/** No element of Snappy's format gives more than 64 bytes for 3. */
const MOST_SNAPPY_GROWTH = 22;

/** A block starts with its length once uncompressed, and ends with the CRC-32 of those bytes. */
function unpackSnappy(block: Buffer): Buffer {
  return decoding(() => {
    let length = 0;
    for (let at = 0; at < 5 && (at === 0 || block[at - 1] >= 0x80); at++) length += (block[at] & 0x7f) * 128 ** at;
    if (length > MOST_SNAPPY_GROWTH * block.length) throw damaged('a length is impossible');
    if (length > MAX_BLOCK_BYTES) throw tooLarge();
    const bytes = uncompressSnappy(block.subarray(0, -4), length);
    if (crc32(bytes) !== block.readUInt32BE(block.length - 4)) throw damaged('a block fails its checksum');
    return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  });
}

function streamed(unpack: (packed: AsyncIterable<Uint8Array>) => Promise<AsyncIterable<Uint8Array>>): Codec {
  return async (block) => {
    const pieces: Uint8Array[] = [];
    let size = 0;
    for await (const piece of await unpack(Readable.from([block]))) {
      if ((size += piece.length) > MAX_BLOCK_BYTES) throw tooLarge();
      pieces.push(piece);
    }
    return Buffer.concat(pieces);
  };
}
