// The rarer encodings are turned into PLAIN, so that values are formatted from one layout.
import { alpDecode } from 'hyparquet/src/alp.js';
import { deltaBinaryUnpack } from 'hyparquet/src/delta.js';
import { readVarInt } from 'hyparquet/src/thrift.js';
import type { DataReader, SchemaElement } from 'hyparquet/src/types.js';
import { viewOf } from '../../parquet/byte-buffer.js';
import { checkPageSize, section, type Page } from './pages.js';

const WIDTHS: Partial<Record<string, number>> = { INT32: 4, FLOAT: 4, INT64: 8, DOUBLE: 8, INT96: 12 };
const ALP_COUNT_OFFSET = 3;

/** The bytes of each value, or 0 where each has its length before it. */
export function widthOf({ type, type_length: length = 0 }: SchemaElement): number {
  if (type !== 'FIXED_LEN_BYTE_ARRAY') return WIDTHS[type ?? ''] ?? 0;
  if (!Number.isInteger(length) || length <= 0) throw new Error('a fixed-length column has no length');
  return length;
}

export function toPlain(page: Page, element: SchemaElement): Uint8Array {
  const { values, encoding } = page;
  if (encoding === 'PLAIN' || values.length === 0) return values;
  const reader = { view: viewOf(values), offset: 0 };
  const { type } = element;
  const width = widthOf(element);
  if (encoding === 'BYTE_STREAM_SPLIT' && width > 0) return interleave(values, width);
  if (encoding === 'DELTA_BINARY_PACKED' && (type === 'INT32' || type === 'INT64')) {
    const count = countDeltas(reader, page);
    return bytesOf(unpackDeltas(reader, type === 'INT32' ? new Int32Array(count) : new BigInt64Array(count)));
  }
  if (encoding === 'ALP' && (type === 'FLOAT' || type === 'DOUBLE')) {
    const count = checkCount(reader.view.getUint32(ALP_COUNT_OFFSET, true), page);
    return bytesOf(alpDecode(reader, count, type) as Float32Array | Float64Array);
  }
  if ((encoding === 'DELTA_LENGTH_BYTE_ARRAY' || encoding === 'DELTA_BYTE_ARRAY') && type?.endsWith('BYTE_ARRAY')) {
    const readLengths = (): Int32Array => unpackDeltas(reader, new Int32Array(countDeltas(reader, page)));
    const prefixes = encoding === 'DELTA_BYTE_ARRAY' ? readLengths() : undefined;
    const suffixes = readLengths();
    return joinParts(prefixes ?? new Int32Array(suffixes.length), suffixes, values.subarray(reader.offset), width);
  }
  throw new Error(`${element.name} is encoded as ${encoding}, which does not suit its type`);
}

/** Checks the header that the decoder trusts, without moving past it. */
function countDeltas({ view, offset }: DataReader, page: Page): number {
  const header = { view, offset };
  const [blockSize, miniblocks, count] = [readVarInt(header), readVarInt(header), readVarInt(header)];
  const isSound = blockSize > 0 && miniblocks > 0 && miniblocks <= 1 << 16 && (blockSize / miniblocks) % 8 === 0;
  if (!isSound) throw new Error('a page has a damaged delta header');
  return checkCount(count, page);
}

function checkCount(count: number, page: Page): number {
  if (count < 0 || count > page.count) throw new Error('a page has more values than it declares');
  checkPageSize(count * 8);
  return count;
}

function unpackDeltas<Values extends Int32Array | BigInt64Array>(reader: DataReader, into: Values): Values {
  deltaBinaryUnpack(reader, into.length, into);
  return into;
}

/** Each value is the start of the one before it, then its own suffix. */
function joinParts(prefixes: Int32Array, suffixes: Int32Array, source: Uint8Array, width: number): Uint8Array {
  const lead = width === 0 ? 4 : 0;
  let size = 0;
  for (let index = 0, last = 0; index < suffixes.length; index++) {
    const isSound = prefixes[index] >= 0 && prefixes[index] <= last && suffixes[index] >= 0;
    last = prefixes[index] + suffixes[index];
    if (!isSound || suffixes[index] > source.length || (width > 0 && last !== width)) {
      throw new Error('a value has an impossible length');
    }
    size += lead + last;
  }
  const plain = new Uint8Array(checkPageSize(size));
  const view = viewOf(plain);
  for (let index = 0, from = 0, to = 0, previous = 0; index < suffixes.length; index++) {
    const [prefix, suffix] = [prefixes[index], suffixes[index]];
    if (lead > 0) view.setUint32(to, prefix + suffix, true);
    if (prefix > 0) plain.copyWithin(to + lead, previous, previous + prefix);
    previous = to + lead;
    plain.set(section(source, from, suffix), previous + prefix);
    from += suffix;
    to = previous + prefix + suffix;
  }
  return plain;
}

function interleave(streams: Uint8Array, width: number): Uint8Array {
  const count = streams.length / width;
  if (!Number.isInteger(count)) throw new Error('a page ends early');
  const plain = new Uint8Array(streams.length);
  for (let byte = 0, from = 0; byte < width; byte++) {
    for (let to = byte; to < plain.length; to += width) plain[to] = streams[from++];
  }
  return plain;
}

function bytesOf({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array {
  return new Uint8Array(buffer, byteOffset, byteLength);
}
