import type { ColumnBatch } from '../../core/batch.js';
import { isNestedType, type ColumnType, type Field } from '../../core/column-type.js';
import type { ColumnStats } from '../../core/data-file.js';
import { MB } from '../../core/limits.js';
import type { RandomAccess } from '../../core/ports/bytes.js';
import type { ColumnElement } from '../schema.js';
import { Assembler } from './assembler.js';
import { readFooter, type Chunk } from './footer.js';
import { decodePages } from './pages.js';
import { checkReadable, decodeBound } from './plain.js';
import { RangeReader } from './ranges.js';
import { nullVector, RowCursor } from './rows.js';
import { storedFieldsOf, type StoredField } from './stored-schema.js';

export interface ReadDataFileOptions {
  /** Gets the statistics of the requested fields that the file has, with bounds in the fields' types. */
  keepRowGroup?(stats: ColumnStats[], rowCount: number): boolean;
}

/** A requested field that the file has. */
interface Wanted {
  field: Field;
  stored: StoredField;
  assembler: Assembler | undefined;
  leaves: { stored: StoredField; type: ColumnType | undefined }[];
}

const MAX_BATCH_ROWS = 8192;
const BATCH_BYTES = 4 * MB;

/**
 * Reads a file that ParquetFileWriter wrote, fetching only the chunks that are needed, a row group at a time. Fields
 * are matched by id: one that the file lacks is all null, and one that has been widened since is converted. A
 * field of a struct may be asked for by itself.
 */
export async function* readDataFile(
  file: RandomAccess,
  fields: Field[],
  options: ReadDataFileOptions = {},
): AsyncIterable<ColumnBatch> {
  const reader = await RangeReader.open(file);
  const { schema, rowGroups } = await readFooter(reader);
  const storedFields = storedFieldsOf(schema);
  const wanted = fields.flatMap((field) => wantedOf(field, storedFields.get(field.id)));

  for (const { rowCount, chunks } of rowGroups) {
    const stats = wanted.flatMap((each) => statsOf(each, chunks[each.stored.chunk]));
    if (options.keepRowGroup?.(stats, rowCount) === false) continue;
    const needed = wanted.flatMap(({ leaves }) => leaves.map(({ stored }) => chunks[stored.chunk]));
    const cursors = await openCursors(reader, wanted, needed);
    const batchRows = rowsPerBatch(needed, fields.length, rowCount);
    for (let done = 0; done < rowCount; done += batchRows) {
      const count = Math.min(batchRows, rowCount - done);
      const vectors = fields.map((field) => cursors.get(field)?.take(count) ?? nullVector(field.type, count));
      yield { rowCount: count, columns: vectors };
    }
  }
}

/** The fields of a table's data file at every depth, as its footer names and types them. */
export async function readStoredColumns(file: RandomAccess): Promise<ColumnElement[]> {
  return (await readFooter(await RangeReader.open(file))).schema.slice(1) as ColumnElement[];
}

function wantedOf(field: Field, stored: StoredField | undefined): Wanted[] {
  if (!stored) return [];
  checkReadable(stored.element, field);
  const assembler = isNestedType(field.type) ? new Assembler(field, stored) : undefined;
  return [{ field, stored, assembler, leaves: assembler?.leaves ?? [{ stored, type: field.type }] }];
}

/** `chunks` are those of the wanted fields' leaves, in order. */
async function openCursors(
  reader: RangeReader,
  wanted: Wanted[],
  chunks: Chunk[],
): Promise<Map<Field, RowCursor | Assembler>> {
  const foreign = chunks.find(({ codec }) => codec !== 'SNAPPY');
  if (foreign) throw new Error(`The data file is compressed as ${foreign.codec}, which Lakegate does not write`);
  const bytes = await reader.readAll(chunks);
  let next = 0;
  return new Map(
    wanted.map(({ field, assembler, leaves }) => {
      const pages = leaves.map(({ stored, type }) => decodePages(stored, type, bytes[next++]));
      assembler?.leaves.forEach((leaf, index) => leaf.open(pages[index]));
      return [field, assembler ?? new RowCursor(pages[0])];
    }),
  );
}

function rowsPerBatch(chunks: Chunk[], fieldCount: number, rowCount: number): number {
  const pageBytes = chunks.reduce((sum, chunk) => sum + chunk.uncompressedBytes, 0);
  const rowBytes = pageBytes / rowCount + fieldCount * 8;
  return Math.min(MAX_BATCH_ROWS, Math.ceil(BATCH_BYTES / rowBytes));
}

function statsOf({ field, stored: { element: stored }, assembler }: Wanted, chunk: Chunk): ColumnStats[] {
  if (assembler || chunk.nullCount === undefined) return [];
  const stats: ColumnStats = { fieldId: field.id, bytes: chunk.end - chunk.start, nullCount: chunk.nullCount };
  if (chunk.nanCount !== undefined) stats.nanCount = chunk.nanCount;
  if (chunk.min) stats.lower = decodeBound(stored, field.type, chunk.min) ?? undefined;
  if (chunk.max) stats.upper = decodeBound(stored, field.type, chunk.max) ?? undefined;
  return [stats];
}
