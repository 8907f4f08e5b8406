import type { DataPageHeader } from 'hyparquet/src/types.js';
import { parquetHeader } from 'hyparquet/src/column.js';
import { readRleBitPackedHybrid } from 'hyparquet/src/encoding.js';
import type { Vector } from '../../core/batch.js';
import type { ColumnType } from '../../core/column-type.js';
import { takeVector } from '../../core/vectors.js';
import { viewOf } from '../byte-buffer.js';
import type { Levels } from '../schema.js';
import { uncompressSnappy } from '../snappy.js';
import { decodePlain } from './plain.js';
import { nullVector, type Rows } from './rows.js';
import type { StoredField } from './stored-schema.js';

/**
 * Decodes a chunk a page at a time, or with no type only its levels. hyparquet's page reader makes a value per row, so
 * only its parts are used.
 */
export function* decodePages(
  stored: StoredField,
  type: ColumnType | undefined,
  chunk: Uint8Array,
): Generator<Rows, void> {
  const reader = { view: viewOf(chunk), offset: 0 };
  let dictionary: Vector | undefined;
  while (reader.offset < chunk.length) {
    const header = parquetHeader(reader);
    const compressed = chunk.subarray(reader.offset, (reader.offset += header.compressed_page_size));
    const page = uncompressSnappy(compressed, header.uncompressed_page_size);
    if (header.dictionary_page_header) {
      dictionary = type && decodePlain(stored.element, type, page, header.dictionary_page_header.num_values);
    } else if (header.data_page_header) {
      const count = header.data_page_header.num_values;
      const parts = splitLevels(page, count, stored);
      const vector = type
        ? decodeDataPage(stored, type, header.data_page_header, parts, dictionary)
        : nullVector({ kind: 'boolean' }, count);
      yield { vector, count, definitions: parts.definitions, repetitions: parts.repetitions };
    } else {
      throw new Error(`The data file has a page of type ${header.type}, which Lakegate does not write`);
    }
  }
}

interface PageParts extends Pick<Rows, 'definitions' | 'repetitions'> {
  valid?: Uint8Array;
  valueCount: number;
  body: Uint8Array;
}

function decodeDataPage(
  { element }: StoredField,
  type: ColumnType,
  { num_values: rowCount, encoding }: DataPageHeader,
  { valid, valueCount, body }: PageParts,
  dictionary: Vector | undefined,
): Vector {
  if (valueCount === 0) return nullVector(type, rowCount);
  if (encoding === 'PLAIN') {
    const values = decodePlain(element, type, body, valueCount);
    return valid ? { ...takeVector(values, positionsOf(valid)), valid } : values;
  }
  if (dictionary && (encoding === 'RLE_DICTIONARY' || encoding === 'PLAIN_DICTIONARY')) {
    const indices = new Int32Array(valueCount);
    readRleBitPackedHybrid({ view: viewOf(body), offset: 1 }, body[0], indices, body.length - 1);
    return { ...takeVector(dictionary, valid ? positionsOf(valid, indices) : indices), valid };
  }
  throw new Error(`The data file has a page encoded as ${encoding}, which Lakegate does not write`);
}

function splitLevels(page: Uint8Array, count: number, { definition, repetition }: Levels): PageParts {
  const reader = { view: viewOf(page), offset: 0 };
  const [repetitions, definitions] = [repetition, definition].map((greatest) => {
    if (greatest === 0) return undefined;
    const levels = new Uint8Array(count);
    readRleBitPackedHybrid(reader, 32 - Math.clz32(greatest), levels);
    return levels;
  });
  const parts = { repetitions, definitions, valueCount: count, body: page.subarray(reader.offset) };
  const valid = definition > 1 ? definitions?.map((level) => Number(level === definition)) : definitions;
  if (!valid?.includes(0)) return parts;
  let valueCount = 0;
  for (let row = 0; row < count; row++) valueCount += valid[row];
  return { ...parts, valid, valueCount };
}

/** For each row, where its value is: among the page's values, or through `indices` in the dictionary. */
function positionsOf(valid: Uint8Array, indices?: Int32Array): Int32Array {
  const positions = new Int32Array(valid.length);
  for (let row = 0, next = 0; row < valid.length; row++) {
    if (valid[row] === 0) continue;
    positions[row] = indices ? indices[next] : next;
    next++;
  }
  return positions;
}
