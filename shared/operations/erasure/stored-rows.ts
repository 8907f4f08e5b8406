// Finds an erasure's rows in a table's Parquet files, and writes those files again without them.
import type { ColumnBatch } from '../../core/batch.js';
import { mapConcurrent } from '../../core/concurrent.js';
import { type DataFile } from '../../core/data-file.js';
import type { Layout } from '../../core/layout.js';
import { DELIVERY_ID } from '../../core/lineage.js';
import { takeRows, valueAt } from '../../core/vectors.js';
import { withHiddenColumns } from '../../iceberg/evolution/hidden-columns.js';
import type { FileIndex } from '../../iceberg/manifests/file-index.js';
import type { Replacements } from '../../iceberg/manifests/replace-files.js';
import { layoutOf, tableFields, type Snapshot, type TableMetadata } from '../../iceberg/metadata.js';
import { erasureState } from '../../iceberg/properties.js';
import type { Context } from '../../ledger/context.js';
import { writeDataFiles } from '../../table/data-files.js';
import { fieldNamed } from '../../table/read/columns.js';
import { readFileBatches } from '../../table/read/lake-file.js';
import { fileIndexOf } from '../../table/read/version.js';
import type { ErasureFilter } from './filter.js';

/** A file that has some of the rows. */
export interface Hit {
  file: DataFile;
  /** Their positions in it. */
  rows: number[];
  /** How many came from each delivery. */
  byDelivery: Map<string, number>;
}

export interface Survey {
  index: FileIndex;
  /** For every retained snapshot, oldest first. */
  hits: Map<Snapshot, Hit[]>;
}

/** Each holds a row group in memory. */
const FILES_AT_ONCE = 4;

export function rowsIn(hits: Hit[] = []): number {
  return hits.reduce((sum, { rows }) => sum + rows.length, 0);
}

export function rowsByDelivery(hits: Hit[]): Map<string, number> {
  const sums = new Map<string, number>();
  for (const [id, rows] of hits.flatMap(({ byDelivery }) => [...byDelivery])) sums.set(id, rows + (sums.get(id) ?? 0));
  return sums;
}

/** The most that any one snapshot has, so that a row which rewrites have carried through several files counts once. */
export function mostByDelivery(hits: Survey['hits']): Map<string, number> {
  const most = new Map<string, number>();
  for (const found of hits.values()) {
    for (const [id, rows] of rowsByDelivery(found)) most.set(id, Math.max(rows, most.get(id) ?? 0));
  }
  return most;
}

/** It remembers its work, so that planning again after another writer's commit costs only that commit's files. */
export class StoredRows {
  /** No file that it has written is older. */
  startedAt: number;
  private readonly searched = new Map<string, Hit | undefined>();
  private readonly rewritten = new Map<string, DataFile | undefined>();
  private round: number | undefined;

  constructor(
    private readonly ctx: Context,
    private readonly dataset: string,
    private readonly filter: ErasureFilter,
  ) {
    this.startedAt = ctx.clock.now();
  }

  async survey(metadata: TableMetadata): Promise<Survey> {
    const index = fileIndexOf(this.ctx, metadata);
    const byManifest = new Map<string, Hit[]>();
    const hits: Survey['hits'] = new Map();
    for (const snapshot of metadata.snapshots) {
      const lists: Hit[][] = [];
      for (const manifest of await index.manifestsOf(snapshot)) {
        const path = manifest.manifest_path;
        const found =
          byManifest.get(path) ??
          (await this.search(
            metadata,
            (await index.entriesOf(manifest)).map(({ file }) => file),
          ));
        byManifest.set(path, found);
        lists.push(found);
      }
      hits.set(snapshot, lists.flat());
    }
    return { index, hits };
  }

  /** A tombstone has only the columns that decide an upsert, and says nothing of the others. */
  async search(metadata: TableMetadata, files: DataFile[], areTombstones = false): Promise<Hit[]> {
    const testOf = this.filter.testsFor(metadata);
    const deliveryId = { ...fieldNamed(tableFields(metadata), DELIVERY_ID), required: false };
    const fresh = files.filter(({ location }) => !this.searched.has(location));
    await mapConcurrent(fresh, FILES_AT_ONCE, async (file) => {
      const test = testOf(file, areTombstones);
      const hit: Hit = { file, rows: [], byDelivery: new Map() };
      const fields = [...(test?.fields ?? [])];
      if (!fields.some(({ id }) => id === deliveryId.id)) fields.push(deliveryId);
      const idAt = fields.findIndex(({ id }) => id === deliveryId.id);
      let first = 0;
      for await (const batch of test ? readFileBatches(this.ctx, file, fields) : []) {
        for (let row = 0; row < batch.rowCount; row++) {
          if (!test?.passes(batch, row)) continue;
          const id = String(valueAt(batch.columns[idAt], row));
          hit.rows.push(first + row);
          hit.byDelivery.set(id, (hit.byDelivery.get(id) ?? 0) + 1);
        }
        first += batch.rowCount;
      }
      this.searched.set(file.location, hit.rows.length > 0 ? hit : undefined);
    });
    return files.flatMap(({ location }) => this.searched.get(location) ?? []);
  }

  /** Each file takes the columns of the first snapshot that has it, since that snapshot could not read wider types. */
  async rewrite(metadata: TableMetadata, { hits }: Survey): Promise<Replacements> {
    const firsts = new Map<Hit, Snapshot>();
    for (const [snapshot, found] of hits) for (const hit of found) if (!firsts.has(hit)) firsts.set(hit, snapshot);
    return this.rewriteEach(metadata, [...firsts.keys()], 'data', (hit) => {
      const then = { ...metadata, 'current-schema-id': firsts.get(hit)!['schema-id'] };
      return withHiddenColumns(layoutOf(then), then, [hit.file]);
    });
  }

  async rewriteTombstones(metadata: TableMetadata, files: DataFile[]): Promise<Replacements> {
    return this.rewriteEach(metadata, await this.search(metadata, files, true), 'tombstones', ({ file }) => {
      const layout = withHiddenColumns(layoutOf(metadata), metadata, [file]);
      const ownIds = new Set(Array.from(file.columns, ({ fieldId }) => fieldId));
      const own = layout.fields.filter(({ id }) => ownIds.has(id));
      return { ...layout, fields: own.map((field) => ({ ...field, required: false })) };
    });
  }

  private async rewriteEach(
    metadata: TableMetadata,
    hits: Hit[],
    folder: 'data' | 'tombstones',
    layoutFor: (hit: Hit) => Layout,
  ): Promise<Replacements> {
    const { ctx, dataset, rewritten } = this;
    // Another run of this erasure may have had the files deleted that this one wrote in an earlier round.
    const { round } = erasureState(metadata);
    if (round !== this.round) {
      rewritten.clear();
      [this.round, this.startedAt] = [round, ctx.clock.now()];
    }
    const fresh = hits.filter(({ file }) => !rewritten.has(file.location));
    await mapConcurrent(fresh, FILES_AT_ONCE, async (hit) => {
      const { file } = hit;
      // The rows stay in their partition, under whichever spec it was made.
      const layout = { ...layoutFor(hit), specId: file.specId, partitionFields: [] };
      const rows = without(readFileBatches(ctx, file, layout.fields), new Set(hit.rows));
      const written =
        hit.rows.length < file.rowCount
          ? await writeDataFiles(ctx, { dataset, folder, layout, targetFileBytes: Infinity }, rows)
          : [];
      rewritten.set(file.location, written.length > 0 ? { ...written[0], partition: file.partition } : undefined);
    });
    return new Map(hits.map(({ file: { location } }) => [location, rewritten.get(location)]));
  }
}

async function* without(batches: AsyncIterable<ColumnBatch>, rows: Set<number>): AsyncIterable<ColumnBatch> {
  let first = 0;
  for await (const batch of batches) {
    const all = Int32Array.from({ length: batch.rowCount }, (_, row) => row);
    yield takeRows(
      batch,
      all.filter((row) => !rows.has(first + row)),
    );
    first += batch.rowCount;
  }
}
