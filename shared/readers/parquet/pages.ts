import { crc32 } from 'node:zlib';
import { parquetHeader } from 'hyparquet/src/column.js';
import { decompressPage } from 'hyparquet/src/datapage.js';
import type { Compressors, Encoding, PageHeader } from 'hyparquet/src/types.js';
import { BadFileError } from '../../core/errors.js';
import { MB } from '../../core/limits.js';
import type { RandomAccess } from '../../core/ports/bytes.js';
import { viewOf } from '../../parquet/byte-buffer.js';
import { countOf, type Chunk } from '../../parquet/read/footer.js';
import { skipStruct } from '../../parquet/read/thrift-bounds.js';
import { uncompressSnappy } from '../../parquet/snappy.js';
import type { SchemaNode } from './schema-tree.js';

/** A page, decompressed and cut into its sections. */
export interface Page {
  isDictionary: boolean;
  /** Nulls included. */
  count: number;
  encoding: Encoding;
  repetitions: Uint8Array;
  definitions: Uint8Array;
  values: Uint8Array;
}

/** Most writers aim at 1 MB, and DuckDB at 100 MB at most. */
const MAX_PAGE_BYTES = 128 * MB;
const MAX_HEADER_BYTES = 16 * MB;
const READ_AHEAD_BYTES = 32 * 1024;
const NOTHING = new Uint8Array(0);

/**
 * Where a column's pages are unpacked, each over the last. A page lasts many batches, so V8 would keep a new array for
 * each until a full collection, and make one every few megabytes.
 */
export class PageRoom {
  private readonly arrays = { dictionary: NOTHING, data: NOTHING };

  /** It ends where its buffer does, so that a decoder which overruns a damaged page finds no bytes of an earlier one. */
  take(kind: 'dictionary' | 'data', length: number): Uint8Array {
    if (length > this.arrays[kind].length) this.arrays[kind] = new Uint8Array(length + (length >> 3));
    return this.arrays[kind].subarray(this.arrays[kind].length - length);
  }
}

/** Fetches a chunk a page at a time, so that memory does not grow with the row group. */
export class PageReader {
  private at: number;
  /** The file's bytes from `at` on. */
  private held: Uint8Array = NOTHING;
  private unpacked = 0;

  constructor(
    private readonly file: RandomAccess,
    private readonly chunk: Chunk,
    private readonly leaf: SchemaNode,
    private readonly codecs: Compressors,
    /** Only for a column that is done with each page before it asks for the next. */
    private readonly room?: PageRoom,
  ) {
    this.at = chunk.start;
  }

  async next(): Promise<Page> {
    for (;;) {
      const header = await this.readHeader();
      this.unpacked += checkPageSize(countOf(header.uncompressed_page_size));
      // Some writers' totals are slightly off. The check need only stop a file from passing the size limits unseen.
      if (this.unpacked > 2 * this.chunk.uncompressedBytes + MB) throw new Error('a page is larger than its column');
      const length = checkPageSize(countOf(header.compressed_page_size));
      await this.hold(length);
      const body = this.take(length);
      // A view of what was read ahead would keep the whole packed page alive.
      if (length > READ_AHEAD_BYTES) this.held = new Uint8Array(this.held);
      if (header.crc !== undefined && crc32(body) !== header.crc >>> 0) throw new Error('a page fails its checksum');
      if (header.type === 'DATA_PAGE_V2') return this.splitVersion2(header, body);
      if (header.type !== 'INDEX_PAGE')
        return this.split(header, this.unpack(body, header.uncompressed_page_size, header.type === 'DICTIONARY_PAGE'));
    }
  }

  /** A header does not give its own length, and its statistics can make it long. */
  private async readHeader(): Promise<PageHeader> {
    for (let length = 256; ; length *= 16) {
      await this.hold(length);
      const reader = { view: viewOf(this.held), offset: 0 };
      try {
        skipStruct(reader);
        return parquetHeader({ view: viewOf(this.take(reader.offset)), offset: 0 });
      } catch (error) {
        const mayBeLonger = this.at + this.held.length < this.chunk.end && length < MAX_HEADER_BYTES;
        if (!(error instanceof RangeError && mayBeLonger)) throw error;
      }
    }
  }

  private async hold(length: number): Promise<void> {
    if (this.held.length >= Math.min(length, this.chunk.end - this.at)) return;
    this.held = await this.file.read(this.at, Math.min(this.chunk.end, this.at + length + READ_AHEAD_BYTES));
  }

  private take(length: number): Uint8Array {
    const taken = section(this.held, 0, length);
    this.held = this.held.subarray(length);
    this.at += length;
    return taken;
  }

  private unpack(body: Uint8Array, length: number, isDictionary = false): Uint8Array {
    const { room, chunk } = this;
    if (length === 0) return NOTHING;
    if (!room || chunk.codec !== 'SNAPPY') return decompressPage(body, length, chunk.codec, this.codecs);
    return uncompressSnappy(body, length, (size) => room.take(isDictionary ? 'dictionary' : 'data', size));
  }

  private split(
    { type, dictionary_page_header: dictionary, data_page_header: data }: PageHeader,
    bytes: Uint8Array,
  ): Page {
    const page = { isDictionary: false, repetitions: NOTHING, definitions: NOTHING, values: bytes };
    if (type === 'DICTIONARY_PAGE' && dictionary) {
      return { ...page, isDictionary: true, count: countOf(dictionary.num_values), encoding: 'PLAIN' };
    }
    if (type !== 'DATA_PAGE' || !data) throw new Error('a page is of no known type');
    const levels = (maximum: number, encoding: Encoding): Uint8Array => {
      if (maximum === 0) return NOTHING;
      if (encoding !== 'RLE') throw new Error(`its levels are encoded as ${encoding}, which is not supported`);
      const runs = lengthPrefixed(page.values);
      page.values = page.values.subarray(4 + runs.length);
      return runs;
    };
    const repetitions = levels(this.leaf.repetition, data.repetition_level_encoding);
    const definitions = levels(this.leaf.definition, data.definition_level_encoding);
    return { ...page, repetitions, definitions, count: countOf(data.num_values), encoding: data.encoding };
  }

  private splitVersion2(
    { data_page_header_v2: data, uncompressed_page_size: size }: PageHeader,
    body: Uint8Array,
  ): Page {
    if (!data) throw new Error('a page is of no known type');
    const repetitions = section(body, 0, countOf(data.repetition_levels_byte_length));
    const definitions = section(body, repetitions.length, countOf(data.definition_levels_byte_length));
    const levelBytes = repetitions.length + definitions.length;
    const rest = body.subarray(levelBytes);
    const values = data.is_compressed === false ? rest : this.unpack(rest, countOf(size - levelBytes));
    const count = countOf(data.num_values);
    return { isDictionary: false, count, encoding: data.encoding, repetitions, definitions, values };
  }
}

export function section(bytes: Uint8Array, start: number, length: number): Uint8Array {
  if (length < 0 || start + length > bytes.length) throw new Error('a page ends early');
  return bytes.subarray(start, start + length);
}

export function lengthPrefixed(bytes: Uint8Array): Uint8Array {
  return section(bytes, 4, viewOf(bytes).getUint32(0, true));
}

export function checkPageSize(size: number): number {
  if (size <= MAX_PAGE_BYTES) return size;
  const message = `The Parquet file has a page of more than ${MAX_PAGE_BYTES} bytes. Write it with smaller pages.`;
  throw new BadFileError('file_too_large', message);
}
