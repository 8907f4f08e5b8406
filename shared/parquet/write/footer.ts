import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { writeMetadata } from 'hyparquet-writer/src/metadata.js';
import packageJson from '../../../package.json' with { type: 'json' };
import type { Field } from '../../core/column-type.js';
import { schemaElementsOf } from '../schema.js';
import type { Chunk } from './chunk.js';
import { footerStatisticsOf } from './statistics.js';

// hyparquet-writer is built on its own copy of hyparquet, whose types differ from ours.
export type RowGroup = Parameters<typeof writeMetadata>[1]['row_groups'][number];
export type ColumnChunk = RowGroup['columns'][number];

/** parquet-mr ignores the statistics of a file whose writer is not named in this form. */
const CREATED_BY = `lakegate version ${packageJson.version}`;

/**
 * Spark has no key for the calendar alone. From a version of 3 or more it knows that old dates are in the proleptic
 * Gregorian one, as Parquet specifies. With none, its own setting decides, which may refuse them or shift them by days.
 */
const CALENDAR = [{ key: 'org.apache.spark.version', value: '3.5.0' }];

export function describeChunk({ column, pages, summary }: Chunk, offset: number): ColumnChunk {
  return {
    file_offset: BigInt(offset),
    meta_data: {
      type: column.element.type,
      encodings: [...pages.encodings],
      path_in_schema: column.nesting?.path ?? [column.element.name],
      codec: 'SNAPPY',
      num_values: BigInt(summary.entryCount),
      total_uncompressed_size: BigInt(pages.uncompressedBytes),
      total_compressed_size: BigInt(pages.compressedBytes),
      data_page_offset: BigInt(offset + pages.dictionaryBytes),
      dictionary_page_offset: pages.dictionaryBytes > 0 ? BigInt(offset) : undefined,
      // Java's readers filter by a dictionary only when these show that every data page uses it.
      encoding_stats: pages.counts,
      statistics: footerStatisticsOf(column.field, summary),
    },
  };
}

export function describeRowGroup(columns: ColumnChunk[], rowCount: number): RowGroup {
  const total = (size: 'total_compressed_size' | 'total_uncompressed_size'): bigint =>
    columns.reduce((sum, { meta_data }) => sum + (meta_data?.[size] ?? 0n), 0n);
  return {
    columns,
    num_rows: BigInt(rowCount),
    file_offset: columns[0].file_offset,
    total_byte_size: total('total_uncompressed_size'),
    total_compressed_size: total('total_compressed_size'),
  };
}

/** The file's metadata, followed by its length. */
export function encodeFooter(fields: Field[], rowGroups: RowGroup[]): Uint8Array {
  const writer = new ByteWriter();
  const metadata = {
    version: 1,
    schema: [{ name: 'table', num_children: fields.length }, ...fields.flatMap(schemaElementsOf)],
    num_rows: rowGroups.reduce((sum, group) => sum + group.num_rows, 0n),
    row_groups: rowGroups,
    key_value_metadata: CALENDAR,
    created_by: CREATED_BY,
    metadata_length: 0,
  };
  // The bounds are already as short as they may be.
  writeMetadata(writer, metadata, Infinity);
  return writer.getBytes();
}
