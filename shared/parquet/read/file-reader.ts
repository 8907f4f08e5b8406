import type { ColumnBatch } from '../../core/batch.js';
import type { Field } from '../../core/column-type.js';
import type { ColumnStats } from '../../core/data-file.js';
import { MB } from '../../core/limits.js';
import type { RandomAccess } from '../../core/ports/bytes.js';
import type { ColumnElement } from '../schema.js';
import { readFooter, type Chunk, type RowGroup } from './footer.js';
import { decodePages } from './pages.js';
import { checkReadable, decodeBound } from './plain.js';
import { RangeReader } from './ranges.js';
import { nullVector, RowCursor } from './rows.js';

export interface ReadDataFileOptions {
  /** Gets the statistics of the requested fields that the file has, with bounds in the fields' types. */
  keepRowGroup?(stats: ColumnStats[], rowCount: number): boolean;
}

/** A requested field, in one row group. */
interface Wanted {
  field: Field;
  stored: ColumnElement;
  chunk: Chunk;
}

const MAX_BATCH_ROWS = 8192;
const BATCH_BYTES = 4 * MB;

/**
 * Reads a file that ParquetFileWriter wrote, fetching only the chunks that are needed, a row group at a time. Fields
 * are matched by id: one that the file lacks is all null, and one that has been widened since is converted.
 */
export async function* readDataFile(
  file: RandomAccess,
  fields: Field[],
  options: ReadDataFileOptions = {},
): AsyncIterable<ColumnBatch> {
  const reader = await RangeReader.open(file);
  const { columns, rowGroups } = await readFlatFooter(reader);
  const present = fields
    .map((field) => ({ field, position: columns.findIndex(({ field_id }) => field_id === field.id) }))
    .filter(({ position }) => position >= 0);
  for (const { field, position } of present) checkReadable(columns[position], field);

  for (const { rowCount, chunks } of rowGroups) {
    const wanted = present.map(({ field, position }) => ({
      field,
      stored: columns[position],
      chunk: chunks[position],
    }));
    if (options.keepRowGroup?.(wanted.flatMap(statsOf), rowCount) === false) continue;
    const cursors = await openCursors(reader, wanted);
    const batchRows = rowsPerBatch(wanted, fields.length, rowCount);
    for (let done = 0; done < rowCount; done += batchRows) {
      const count = Math.min(batchRows, rowCount - done);
      const vectors = fields.map((field) => cursors.get(field)?.take(count) ?? nullVector(field.type, count));
      yield { rowCount: count, columns: vectors };
    }
  }
}

/** The columns of a table's data file, as its footer names and types them. */
export async function readStoredColumns(file: RandomAccess): Promise<ColumnElement[]> {
  return (await readFlatFooter(await RangeReader.open(file))).columns;
}

async function readFlatFooter(reader: RangeReader): Promise<{ columns: ColumnElement[]; rowGroups: RowGroup[] }> {
  const { schema, rowGroups } = await readFooter(reader);
  const columns = schema.slice(1) as ColumnElement[];
  if (columns.some((column) => column.num_children || column.repetition_type === 'REPEATED')) {
    throw new Error('The data file has nested columns');
  }
  return { columns, rowGroups };
}

async function openCursors(reader: RangeReader, wanted: Wanted[]): Promise<Map<Field, RowCursor>> {
  const foreign = wanted.find(({ chunk }) => chunk.codec !== 'SNAPPY');
  if (foreign) throw new Error(`The data file is compressed as ${foreign.chunk.codec}, which Lakegate does not write`);
  const bytes = await reader.readAll(wanted.map(({ chunk }) => chunk));
  return new Map(
    wanted.map(({ field, stored }, index) => [field, new RowCursor(decodePages(stored, field.type, bytes[index]))]),
  );
}

function rowsPerBatch(wanted: Wanted[], fieldCount: number, rowCount: number): number {
  const pageBytes = wanted.reduce((sum, { chunk }) => sum + chunk.uncompressedBytes, 0);
  const rowBytes = pageBytes / rowCount + fieldCount * 8;
  return Math.min(MAX_BATCH_ROWS, Math.ceil(BATCH_BYTES / rowBytes));
}

function statsOf({ field, stored, chunk }: Wanted): ColumnStats[] {
  if (chunk.nullCount === undefined) return [];
  const stats: ColumnStats = { fieldId: field.id, bytes: chunk.end - chunk.start, nullCount: chunk.nullCount };
  if (chunk.nanCount !== undefined) stats.nanCount = chunk.nanCount;
  if (chunk.min) stats.lower = decodeBound(stored, field.type, chunk.min) ?? undefined;
  if (chunk.max) stats.upper = decodeBound(stored, field.type, chunk.max) ?? undefined;
  return [stats];
}
