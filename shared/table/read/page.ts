// One page of a table's rows, at any depth. The rows are first found, from the filter's columns alone, and then only
// the row groups that hold them are read. Without a filter, the manifests' counts say where they are.
import type { Field, Value } from '../../core/column-type.js';
import { mapConcurrent } from '../../core/concurrent.js';
import { liveRowCountOf, type DataFile } from '../../core/data-file.js';
import { UsageError } from '../../core/errors.js';
import { rowFields } from '../../core/nested-type.js';
import { rowsOf, takeRows } from '../../core/vectors.js';
import { tableFields, type TableMetadata } from '../../iceberg/metadata.js';
import { ALWAYS, fieldIdsOf, matchingRows, type Predicate } from '../../iceberg/predicate.js';
import type { Context, Deadline } from '../../ledger/context.js';
import { readDataFile } from '../../parquet/read/file-reader.js';
import { loadTable } from '../catalog.js';
import { lakeFile, readDeletes, readStoredBatches } from './lake-file.js';
import { fileIndexOf, versionOf } from './version.js';
import { parseWhere } from './where.js';

export interface RowChoice {
  /** By default, the current version. */
  snapshot?: number | string;
  /** The columns to read the snapshot with. By default those of its time, which a contract may have changed since. */
  schemaId?: number;
  where?: string;
}

/** The rows of one version that pass a filter. Its two ids choose the same rows and columns again. */
export interface RowSelection {
  snapshotId?: number;
  schemaId: number;
  /** Lineage columns included. */
  fields: Field[];
  files: DataFile[];
  predicate: Predicate;
}

interface PageRequest {
  fields: Field[];
  offset: number;
  limit: number;
}

export interface Page {
  rows: Value[][];
  /** `more`: a row follows. `cut`: the deadline came before the filter had filled the page. */
  end: 'last' | 'more' | 'cut';
}

/** Some rows of a file, by their positions in it, in ascending order. */
interface Found {
  file: DataFile;
  positions: number[];
}

/** Each holds a row group in memory. */
const FILES_AT_ONCE = 4;

export async function selectRows(ctx: Context, name: string, choice: RowChoice): Promise<RowSelection> {
  const { metadata } = await loadTable(ctx, name);
  const { snapshot } = versionOf(metadata, { snapshot: choice.snapshot });
  const ofItsTime = choice.snapshot === undefined ? undefined : snapshot?.['schema-id'];
  const schemaId = choice.schemaId ?? ofItsTime ?? metadata['current-schema-id'];
  const fields = fieldsOfSchema(metadata, schemaId);
  const predicate = choice.where === undefined ? ALWAYS : parseWhere(choice.where, fields);
  const files = await fileIndexOf(ctx, metadata).liveFiles(snapshot, predicate, { bare: true });
  return { snapshotId: snapshot?.['snapshot-id'], schemaId, fields, files, predicate };
}

function fieldsOfSchema(metadata: TableMetadata, schemaId: number): Field[] {
  if (metadata.schemas.some((schema) => schema['schema-id'] === schemaId)) {
    return tableFields({ ...metadata, 'current-schema-id': schemaId });
  }
  throw new UsageError('unknown_snapshot', 'The table no longer has the columns of that version. Choose a newer one.');
}

/** With `more`, the deadline came first, and the count is a lower bound. */
export async function countRows(
  ctx: Context,
  selection: RowSelection,
  deadline: Deadline,
): Promise<{ count: number; more: boolean }> {
  if (selection.predicate === ALWAYS) return { count: liveRowCountOf(selection.files), more: false };
  let count = 0;
  for await (const { positions } of passing(ctx, selection)) {
    if (ctx.clock.now() >= deadline.at) return { count, more: true };
    count += positions.length;
  }
  return { count, more: false };
}

export async function readPage(
  ctx: Context,
  selection: RowSelection,
  { fields, offset, limit }: PageRequest,
  deadline: Deadline,
): Promise<Page> {
  const { found, end } =
    selection.predicate === ALWAYS
      ? await findByCounts(ctx, selection.files, offset, limit)
      : await findByFilter(ctx, selection, offset, limit, deadline);
  const rows = await mapConcurrent(found, FILES_AT_ONCE, (each) => readFound(ctx, each, fields));
  return { rows: rows.flat(), end };
}

interface Search extends Pick<Page, 'end'> {
  found: Found[];
}

async function findByCounts(ctx: Context, files: DataFile[], offset: number, limit: number): Promise<Search> {
  const found: Found[] = [];
  let passed = 0;
  for (const file of files) {
    const [from, to] = [offset - passed, offset + limit - passed];
    const live = liveRowCountOf([file]);
    passed += live;
    if (from >= live || to <= 0) continue;
    const deleted = file.deletes && (await readDeletes(ctx, file.deletes, file.rowCount));
    const positions: number[] = [];
    for (let position = 0, row = 0; position < file.rowCount && row < to; position++) {
      if (!deleted?.has(position) && row++ >= from) positions.push(position);
    }
    found.push({ file, positions });
  }
  return { found, end: passed > offset + limit ? 'more' : 'last' };
}

async function findByFilter(
  ctx: Context,
  selection: RowSelection,
  offset: number,
  limit: number,
  deadline: Deadline,
): Promise<Search> {
  const found: Found[] = [];
  let passed = 0;
  for await (const { file, positions } of passing(ctx, selection)) {
    if (ctx.clock.now() >= deadline.at) return { found, end: 'cut' };
    const taken = positions.slice(Math.max(0, offset - passed), offset + limit - passed);
    const last = found.at(-1);
    if (last?.file === file) last.positions.push(...taken);
    else if (taken.length > 0) found.push({ file, positions: taken });
    passed += positions.length;
    if (passed > offset + limit) return { found, end: 'more' };
  }
  return { found, end: 'last' };
}

/** Yields after each batch, even one in which no row passes, so that the caller can keep to its deadline. */
async function* passing(ctx: Context, { fields, files, predicate }: RowSelection): AsyncIterable<Found> {
  const ids = new Set(fieldIdsOf(predicate));
  const needed = rowFields(fields).filter(({ id }) => ids.has(id));
  for await (const batch of readStoredBatches(ctx, files, needed, predicate)) {
    const positions = Array.from(matchingRows(predicate, needed, batch), (row) => batch.first + row);
    yield { file: batch.file, positions: positions.filter((position) => !batch.deleted?.has(position)) };
  }
}

async function readFound(ctx: Context, { file, positions }: Found, fields: Field[]): Promise<Value[][]> {
  const rows: Value[][] = [];
  let first = 0;
  const within = (rowCount: number): number[] => positions.filter((at) => at >= first && at < first + rowCount);
  const batches = readDataFile(lakeFile(ctx, file), fields, {
    keepRowGroup(_, rowCount) {
      const isKept = within(rowCount).length > 0;
      if (!isKept) first += rowCount;
      return isKept;
    },
  });
  for await (const batch of batches) {
    const wanted = Int32Array.from(within(batch.rowCount), (position) => position - first);
    if (wanted.length > 0) rows.push(...rowsOf(takeRows(batch, wanted)));
    if (rows.length === positions.length) break;
    first += batch.rowCount;
  }
  return rows;
}
