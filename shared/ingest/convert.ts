import type { Contract } from '../contract/model.js';
import type { Vector } from '../core/batch.js';
import type { Field } from '../core/column-type.js';
import type { DataFile } from '../core/data-file.js';
import type { Layout, NewColumn } from '../core/layout.js';
import type { Limits } from '../core/limits.js';
import { DELIVERY_ID, isLineageColumn, SOURCE_LINE } from '../core/lineage.js';
import type { ByteSink, FileSource, Scratch } from '../core/ports/bytes.js';
import { emptyReport, type Report } from '../core/report.js';
import { constantVector } from '../core/vectors.js';
import { withNewColumns } from '../iceberg/evolution/evolve.js';
import { TableWriter } from '../iceberg/writer/table-writer.js';
import { wordsOf } from '../parquet/byte-buffer.js';
import type { Decryption } from '../readers/records.js';
import type { Facts } from '../validation/columns/facts.js';
import type { RowOutput } from '../validation/outputs.js';
import type { ErasureRule } from '../validation/personal/erased-rows.js';
import { validateFile } from '../validation/validate-file.js';

export interface ConvertOptions {
  contract: Contract;
  /** Without a table: `layoutOf(createTable(contract, ...))`. */
  layout: Layout;
  deliveryId: string;
  limits: Limits;
  scratch: Scratch;
  decryption?: Decryption;
  /** The source's glob for the members of an archive. */
  member?: string;
  signal?: AbortSignal;
  waiveQuality?: boolean;
  facts?: Facts;
  hashKey?: string;
  erasures?: ErasureRule[];
  onProgress?: (bytesRead: number, rowsRead: number) => void;
  /** A file that is read twice, or quarantined, can leave closed files that the result does not list. */
  openFile: () => { location: string; sink: ByteSink };
  openRejects?: () => ByteSink;
  packsRejects?: boolean;
}

export interface Conversion {
  report: Report;
  sha256: string;
  newColumns: NewColumn[];
  /** Undefined when the file is quarantined. */
  output: DataFile[] | undefined;
}

/** Validates a file and writes its accepted rows as the table's Parquet files. */
export function convertFile(source: FileSource, options: ConvertOptions): Promise<Conversion> {
  return validateFile(source, options.contract, {
    ...options,
    openOutput: (newColumns) => tableOutput(options, newColumns),
  });
}

/** Writes validated batches, with their lineage, as data files. */
export function tableOutput(options: ConvertOptions, newColumns: NewColumn[]): RowOutput<DataFile[]> {
  const { contract, deliveryId, openFile, scratch, limits } = options;
  const layout = stagingLayout(withNewColumns(options.layout, newColumns), contract);
  const lineage = layout.fields.filter(({ name }) => isLineageColumn(name));
  let added: Vector[] = [];
  let room = 0;
  const writer = new TableWriter(layout, { openFile, scratch, maxPartitions: limits.maxPartitions });
  return {
    write({ rowCount, columns }, lines) {
      // The vectors are reused, since every few megabytes of new buffers set off a full garbage collection.
      if (rowCount > room) {
        room = 2 * rowCount;
        added = lineage.map((field) => lineageVector(field, deliveryId, room));
      }
      for (const vector of added) if (vector.storage === 'int64') storeLines(lines, rowCount, wordsOf(vector.values));
      return writer.write({ rowCount, columns: [...columns, ...added] });
    },
    close: () => writer.close(),
    abort: () => writer.abort(),
  };
}

/**
 * A row that deletes needs only its key and order, so an upsert's staged files allow nulls elsewhere. They never join the table
 * as they are: the commit merges them into new files, and fills in the delivery's order.
 */
function stagingLayout(layout: Layout, { write }: Contract): Layout {
  if (write.mode !== 'upsert') return layout;
  return { ...layout, fields: layout.fields.map((field) => ({ ...field, required: write.key.includes(field.name) })) };
}

function lineageVector(field: Field, deliveryId: string, rowCount: number): Vector {
  if (field.name === SOURCE_LINE) return { storage: 'int64', valid: undefined, values: new BigInt64Array(rowCount) };
  return constantVector(field.type, field.name === DELIVERY_ID ? deliveryId : '', rowCount);
}

/** Writes the two words of each number, since a BigInt per row would cost more than the rest of the column. */
function storeLines(lines: Float64Array, rowCount: number, words: Int32Array): void {
  for (let row = 0; row < rowCount; row++) {
    words[2 * row] = lines[row];
    words[2 * row + 1] = lines[row] / 2 ** 32;
  }
}

/** Spark and Redshift write a part with no bytes, not even a header, for a partition that has no rows. */
export function asPart(conversion: Conversion): Conversion {
  const { file, dataset, problems, rows_read: rows } = conversion.report;
  const isEmpty = rows === 0 && problems.length === 1 && problems[0].code === 'empty_file';
  return isEmpty ? { ...conversion, report: { ...emptyReport(file), dataset }, output: [] } : conversion;
}
