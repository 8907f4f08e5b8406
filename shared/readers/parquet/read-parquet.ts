import type { Compressors } from 'hyparquet/src/types.js';
import { BadFileError, InfraError, messageOf } from '../../core/errors.js';
import type { RandomAccess } from '../../core/ports/bytes.js';
import { BATCH_ROWS as PICKED_ROWS } from '../json/record-parser.js';
import type { ReadOptions, RecordBatch } from '../records.js';
import { loadCodecs } from './codecs.js';
import { readRowsInside } from './json-lines.js';
import { Leaf } from './leaf.js';
import { PageReader } from './pages.js';
import { readSchemaTree, type SchemaNode, type SchemaTree } from './schema-tree.js';
import { planSources, columnsOf, SourceReader } from './source-reader.js';
import { emptyCells } from './text-values.js';

const BATCH_ROWS = 16 * 1024;
const BATCH_CELLS = 500_000;

/** Marks an error of the file's source on its way through the decoders, whose own errors all mean damage. */
class SourceFault extends Error {}

/** Reads a vendor's Parquet file. A record's line is its 1-based row number. */
export async function* readParquet(source: RandomAccess, options: ReadOptions): AsyncIterable<RecordBatch> {
  const file: RandomAccess = { size: source.size, read: (start, end) => outside(() => source.read(start, end)) };
  try {
    const footer = await readSchemaTree(file, options.limits);
    const used = new Set(footer.rowGroups.flatMap(({ chunks }) => chunks.map(({ codec }) => codec)));
    const codecs = await outside(() => loadCodecs(used));
    const read = (columns: SchemaNode[], inner: ReadOptions): AsyncIterable<RecordBatch> =>
      readRows(file, { ...footer, columns }, codecs, inner);
    yield* options.format.rows ? readRowsInside(footer.columns, options, read) : read(footer.columns, options);
  } catch (error) {
    if (error instanceof SourceFault) throw error.cause;
    if (error instanceof BadFileError || error instanceof InfraError) throw error;
    const isFromRuntime = error instanceof RangeError || error instanceof TypeError;
    const reason = isFromRuntime ? 'its structure cannot be followed' : messageOf(error);
    const message = `The Parquet file is damaged or cut short (${reason}). Ask for it to be sent again.`;
    throw new BadFileError('bad_parquet', message, {}, { cause: error });
  }
}

async function outside<T>(action: () => Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (cause) {
    throw new SourceFault(messageOf(cause), { cause });
  }
}

async function* readRows(
  file: RandomAccess,
  { columns, leafCount, rowGroups }: SchemaTree,
  codecs: Compressors,
  options: ReadOptions,
): AsyncGenerator<RecordBatch> {
  const sources = planSources(columns, options);
  const mostRows = sources.some(({ inside }) => inside.length > 0) ? PICKED_ROWS : BATCH_ROWS;
  const batchRows = Math.min(mostRows, Math.ceil(BATCH_CELLS / leafCount));
  const readers = sources.map((source) => new SourceReader(source, options, batchRows));
  let line = 1;
  for (const { rowCount, chunks } of rowGroups) {
    for (const reader of readers) {
      reader.startGroup((node, decoder) => {
        const chunk = chunks[node.chunk];
        const pages = new PageReader(file, chunk, node, codecs, reader.room);
        return new Leaf(node, pages, decoder, chunk.valueCount, batchRows);
      });
    }
    for (const end = line + rowCount; line < end;) {
      const batch = await readBatch(readers, line, Math.min(batchRows, end - line));
      line += batch.rowCount;
      yield batch;
    }
    for (const reader of readers) reader.endGroup();
  }
  if (line > 1) return;
  const empty = sources.flatMap((source) => columnsOf(source, emptyCells(0)));
  yield { rowCount: 0, lines: new Float64Array(0), columns: empty, misshapen: [] };
}

/** A batch ends where any column's page does, so that cells can stay in their pages. */
async function readBatch(readers: SourceReader[], line: number, most: number): Promise<RecordBatch> {
  let rowCount = most;
  for (const reader of readers) rowCount = await reader.ready(rowCount, line);
  const lines = new Float64Array(rowCount);
  for (let row = 0; row < rowCount; row++) lines[row] = line + row;
  return { rowCount, lines, columns: readers.flatMap((reader) => reader.take(lines)), misshapen: [] };
}
