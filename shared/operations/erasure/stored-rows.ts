// Finds an erasure's rows in a table's Parquet files, and writes those files again without them. Rows that a delete file
// hides are in no version's count, but their bytes must go all the same.
import type { ColumnBatch } from '../../core/batch.js';
import { mapConcurrent } from '../../core/concurrent.js';
import type { DataFile, DeleteFile } from '../../core/data-file.js';
import type { Layout } from '../../core/layout.js';
import { DELIVERY_ID } from '../../core/lineage.js';
import { positionsWithout, RowMask } from '../../core/row-mask.js';
import { valueAt } from '../../core/vectors.js';
import { withHiddenColumns } from '../../iceberg/evolution/hidden-columns.js';
import { dataManifests, type FileIndex } from '../../iceberg/manifests/file-index.js';
import type { Replacements } from '../../iceberg/manifests/replace-files.js';
import { layoutOf, tableFields, type Snapshot, type TableMetadata } from '../../iceberg/metadata.js';
import { erasureState } from '../../iceberg/properties.js';
import type { Context } from '../../ledger/context.js';
import { writeDataFiles, writeDeletes } from '../../table/data-files.js';
import { fieldNamed } from '../../table/read/columns.js';
import { readDeletes, readStoredBatches, withoutRows } from '../../table/read/lake-file.js';
import { fileIndexOf } from '../../table/read/version.js';
import type { ErasureFilter } from './filter.js';

/** A file that has some of the rows. */
export interface Hit {
  file: DataFile;
  /** Their positions in it. */
  rows: number[];
  /** The delivery of each. */
  ids: string[];
  /** How many came from each delivery. */
  byDelivery: Map<string, number>;
}

export interface Survey {
  index: FileIndex;
  /** For every retained snapshot, oldest first, the rows that a reader gets. */
  hits: Map<Snapshot, Hit[]>;
  /** Each file that stores any, deleted or not, with the first snapshot that has it and all its delete files. */
  stored: Map<Hit, { first: Snapshot; deletes: Map<string, DeleteFile> }>;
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
  /** By delete file, what it leaves of its data file's hit. */
  private readonly undeleted = new Map<string, Hit>();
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
    const stored: Survey['stored'] = new Map();
    for (const snapshot of metadata.snapshots) {
      const lists: Hit[][] = [];
      const manifests = await index.manifestsOf(snapshot);
      for (const manifest of dataManifests(manifests)) {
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
      const deleteFiles = await index.deletesIn(lists.flat().length > 0 ? manifests : []);
      const shown: Hit[] = [];
      for (const hit of lists.flat()) {
        if (!stored.has(hit)) stored.set(hit, { first: snapshot, deletes: new Map() });
        const deletes = deleteFiles.get(hit.file.location);
        if (deletes) stored.get(hit)!.deletes.set(deletes.location, deletes);
        shown.push(deletes ? await this.withoutDeleted(hit, deletes) : hit);
      }
      hits.set(
        snapshot,
        shown.filter(({ rows }) => rows.length > 0),
      );
    }
    return { index, hits, stored };
  }

  private async withoutDeleted({ file, rows, ids }: Hit, deletes: DeleteFile): Promise<Hit> {
    const known = this.undeleted.get(deletes.location);
    if (known) return known;
    const deleted = await readDeletes(this.ctx, deletes, file.rowCount);
    const hit = emptyHit(file);
    for (const [at, row] of rows.entries()) if (!deleted.has(row)) addRow(hit, row, ids[at]);
    this.undeleted.set(deletes.location, hit);
    return hit;
  }

  /** A tombstone has only the columns that decide an upsert, and says nothing of the others. */
  async search(metadata: TableMetadata, files: DataFile[], areTombstones = false): Promise<Hit[]> {
    const testOf = this.filter.testsFor(metadata);
    const deliveryId = { ...fieldNamed(tableFields(metadata), DELIVERY_ID), required: false };
    const fresh = files.filter(({ location }) => !this.searched.has(location));
    await mapConcurrent(fresh, FILES_AT_ONCE, async (file) => {
      const test = testOf(file, areTombstones);
      const hit = emptyHit(file);
      const fields = [...(test?.fields ?? [])];
      if (!fields.some(({ id }) => id === deliveryId.id)) fields.push(deliveryId);
      const idAt = fields.findIndex(({ id }) => id === deliveryId.id);
      for await (const batch of test ? readStoredBatches(this.ctx, [file], fields) : []) {
        for (let row = 0; row < batch.rowCount; row++) {
          if (test?.passes(batch, row)) addRow(hit, batch.first + row, String(valueAt(batch.columns[idAt], row)));
        }
      }
      this.searched.set(file.location, hit.rows.length > 0 ? hit : undefined);
    });
    return files.flatMap(({ location }) => this.searched.get(location) ?? []);
  }

  /** Each file takes the columns of the first snapshot that has it, since that snapshot could not read wider types. */
  async rewrite(metadata: TableMetadata, { stored }: Survey): Promise<Replacements> {
    const { ctx, dataset, rewritten } = this;
    const files = await this.rewriteEach(metadata, [...stored.keys()], 'data', (hit) => {
      const then = { ...metadata, 'current-schema-id': stored.get(hit)!.first['schema-id'] };
      return withHiddenColumns(layoutOf(then), then, [hit.file]);
    });
    // The rows after an erased one move up, so each of the file's delete files is written again too.
    const masks = [...stored].flatMap(([hit, { deletes }]) =>
      [...deletes.values()].map((each) => [hit, each] as const),
    );
    const moved = await mapConcurrent(masks, FILES_AT_ONCE, async ([{ file, rows }, deletes]) => {
      const next = files.get(file.location);
      if (next && !rewritten.has(deletes.location)) {
        const positions = positionsWithout(await readDeletes(ctx, deletes, file.rowCount), rows);
        rewritten.set(deletes.location, await writeDeletes(ctx, dataset, next, positions));
      }
      return [deletes.location, rewritten.get(deletes.location)] as const;
    });
    return new Map([...files, ...moved]);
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
      const rows = without(ctx, hit, layout);
      const written =
        hit.rows.length < file.rowCount
          ? await writeDataFiles(ctx, { dataset, folder, layout, targetFileBytes: Infinity }, rows)
          : [];
      rewritten.set(file.location, written.length > 0 ? { ...written[0], partition: file.partition } : undefined);
    });
    return new Map(hits.map(({ file: { location } }) => [location, rewritten.get(location)]));
  }
}

function emptyHit(file: DataFile): Hit {
  return { file, rows: [], ids: [], byDelivery: new Map() };
}

function addRow({ rows, ids, byDelivery }: Hit, row: number, id: string): void {
  rows.push(row);
  ids.push(id);
  byDelivery.set(id, (byDelivery.get(id) ?? 0) + 1);
}

async function* without(ctx: Context, { file, rows }: Hit, { fields }: Layout): AsyncIterable<ColumnBatch> {
  const erased = new RowMask(file.rowCount);
  for (const row of rows) erased.add(row);
  for await (const batch of readStoredBatches(ctx, [file], fields)) yield withoutRows(batch, erased);
}
