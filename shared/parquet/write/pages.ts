import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { writePageHeader } from 'hyparquet-writer/src/datapage.js';
import { bytesAt, reserve } from '../../core/workspace.js';
import { compressedRoom, PageCompressor, sizeOf, type Region } from './compressor.js';

// hyparquet-writer is built on its own copy of hyparquet, whose types differ from ours.
type PageHeader = Parameters<typeof writePageHeader>[1];
type Encoding = 'PLAIN' | 'RLE' | 'RLE_DICTIONARY';

const MAX_HEADER_BYTES = 64;
const headerWriter = new ByteWriter();

/**
 * Compresses and counts the pages of one column chunk. Version 1 pages: every engine reads those. Each is returned with
 * its header, as a view of the workspace.
 */
export class ChunkPages {
  readonly encodings = new Set<Encoding>();
  readonly counts: { page_type: PageHeader['type']; encoding: Encoding; count: number }[] = [];
  compressedBytes = 0;
  uncompressedBytes = 0;
  /** Zero without a dictionary. */
  dictionaryBytes = 0;

  private readonly compressor = new PageCompressor();

  /** Must come first. */
  addDictionary(size: number, entries: Region): Uint8Array {
    const dictionary_page_header = { num_values: size, encoding: 'PLAIN' } as const;
    this.count('DICTIONARY_PAGE', 'PLAIN');
    const page = this.add({ type: 'DICTIONARY_PAGE', dictionary_page_header }, undefined, entries);
    this.dictionaryBytes = page.length;
    return page;
  }

  addData(rowCount: number, encoding: Encoding, levels: Region | undefined, values: Region): Uint8Array {
    const data_page_header = {
      num_values: rowCount,
      encoding,
      definition_level_encoding: 'RLE',
      repetition_level_encoding: 'RLE',
    } as const;
    this.encodings.add('RLE');
    this.count('DATA_PAGE', encoding);
    return this.add({ type: 'DATA_PAGE', data_page_header }, levels, values);
  }

  private count(type: PageHeader['type'], encoding: Encoding): void {
    this.encodings.add(encoding);
    const known = this.counts.find((each) => each.page_type === type && each.encoding === encoding);
    if (known) known.count++;
    else this.counts.push({ page_type: type, encoding, count: 1 });
  }

  private add(header: Omit<PageHeader, `${string}_page_size`>, levels: Region | undefined, values: Region): Uint8Array {
    const size = sizeOf(levels) + sizeOf(values);
    const body = reserve(MAX_HEADER_BYTES + compressedRoom(size)) + MAX_HEADER_BYTES;
    const end = this.compressor.compress(levels, values, body);
    headerWriter.index = 0;
    writePageHeader(headerWriter, { ...header, uncompressed_page_size: size, compressed_page_size: end - body });
    const page = bytesAt(body - headerWriter.index, end);
    page.set(headerWriter.getBytes());
    this.uncompressedBytes += headerWriter.index + size;
    this.compressedBytes += page.length;
    return page;
  }
}
