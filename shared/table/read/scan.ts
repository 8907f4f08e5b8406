import type { ColumnBatch } from '../../core/batch.js';
import type { Field } from '../../core/column-type.js';
import type { DataFile } from '../../core/data-file.js';
import { rowFields } from '../../core/nested-type.js';
import { takeRows } from '../../core/vectors.js';
import { ALWAYS, fieldIdsOf, matchingRows, type Predicate } from '../../iceberg/predicate.js';
import type { ResolvedSnapshot, VersionSelector } from '../../iceberg/resolve-snapshot.js';
import type { Context } from '../../ledger/context.js';
import { loadTable } from '../catalog.js';
import { chooseFields, type ColumnChoice } from './columns.js';
import { readFilesBatches } from './lake-file.js';
import { fileIndexOf, versionOf } from './version.js';
import { parseWhere } from './where.js';

export interface ScanOptions extends VersionSelector, ColumnChoice {
  /** As `--where` spells it, or already built. It may name columns that are not returned. */
  where?: string | Predicate;
}

export interface Scan extends ResolvedSnapshot {
  fields: Field[];
  /** The files that pruning left. */
  files: DataFile[];
  /** For one pass. Rows come in the order in which their files were committed, and no batch is empty. */
  batches: AsyncIterable<ColumnBatch>;
}

/** Plans a read. No data file is touched until the batches are asked for. */
export async function scanTable(ctx: Context, name: string, options: ScanOptions = {}): Promise<Scan> {
  const { metadata } = await loadTable(ctx, name);
  const { fields: allFields, ...resolved } = versionOf(metadata, options);
  const fields = chooseFields(allFields, options);
  const predicate =
    typeof options.where === 'string' ? parseWhere(options.where, allFields) : (options.where ?? ALWAYS);
  const files = await fileIndexOf(ctx, metadata).liveFiles(resolved.snapshot, predicate);

  const filterIds = new Set(fieldIdsOf(predicate));
  const needed = [...new Set([...fields, ...rowFields(allFields).filter((field) => filterIds.has(field.id))])];
  const read = readFilesBatches(ctx, files, needed, predicate);
  const batches = predicate === ALWAYS ? read : passingRows(read, needed, predicate, fields.length);
  return { ...resolved, fields, files, batches };
}

/** Keeps the first `width` columns: those after them were read only for the filter. */
async function* passingRows(
  batches: AsyncIterable<ColumnBatch>,
  fields: Field[],
  predicate: Predicate,
  width: number,
): AsyncIterable<ColumnBatch> {
  for await (const batch of batches) {
    const rows = matchingRows(predicate, fields, batch);
    const narrowed = { rowCount: batch.rowCount, columns: batch.columns.slice(0, width) };
    if (rows.length > 0) yield rows.length === batch.rowCount ? narrowed : takeRows(narrowed, rows);
  }
}
