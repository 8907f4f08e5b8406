// What a table's metadata says of it. No manifest or data file is read.
import type { Field } from '../../core/column-type.js';
import { mapConcurrent } from '../../core/concurrent.js';
import { formatPartitionTerm } from '../../iceberg/evolution/partitioning.js';
import { isIntermediate } from '../../iceberg/intermediate.js';
import { currentSnapshot, layoutOf, schemaById, type Operation, type Snapshot } from '../../iceberg/metadata.js';
import { historyLimits } from '../../iceberg/properties.js';
import { keptVersions, type KeptVersions } from '../../iceberg/retention.js';
import { liveRowsIn, summaryCount } from '../../iceberg/snapshot.js';
import { listTags, type Tag } from '../../iceberg/tags.js';
import type { Context } from '../../ledger/context.js';
import { listDatasets } from '../../ledger/datasets.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { loadTable, type Table } from '../catalog.js';

interface TableTotals {
  rows: number;
  files: number;
  bytes: number;
}

export interface TableSummary extends TableTotals {
  name: string;
  /** Undefined until the first commit. */
  snapshotId?: number;
  /** Of the current snapshot, in epoch milliseconds. */
  committedAt?: number;
}

export interface TableDescription extends TableSummary {
  description?: string;
  location: string;
  metadataLocation: string;
  /** Lineage columns included. */
  fields: Field[];
  /** As a contract spells it. */
  partitionBy: string[];
  /** The columns that Iceberg's schema says identify a row. */
  identifiedBy: string[];
  snapshotCount: number;
  retentionMs: number;
  unbrokenMs: number;
  kept: KeptVersions;
  /** Users' tags only. */
  tags: Tag[];
}

export interface HistoryEntry {
  snapshotId: number;
  parentId?: number;
  sequenceNumber: number;
  /** Epoch milliseconds. */
  committedAt: number;
  operation: Operation;
  current: boolean;
  /** It has only the corrections of the next snapshot's commit. It can be read, but not tagged or rolled back to. */
  intermediate: boolean;
  tags: string[];
  added: TableTotals;
  removed: TableTotals;
  total: TableTotals;
  /** The whole snapshot summary, with whatever the committer put in it. */
  summary: Record<string, string>;
}

export async function listTables(ctx: Context): Promise<TableSummary[]> {
  const datasets = await listDatasets(ctx);
  return mapConcurrent(datasets, REQUEST_CONCURRENCY, async ({ name }) => summaryOf(await loadTable(ctx, name)));
}

export async function describeTable(ctx: Context, name: string): Promise<TableDescription> {
  const table = await loadTable(ctx, name);
  const { metadata } = table;
  const { fields, partitionFields } = layoutOf(metadata);
  const nameOf = (id: number): string => fields.find((field) => field.id === id)?.name ?? `#${id}`;
  return {
    ...summaryOf(table),
    description: metadata.properties.comment,
    location: metadata.location,
    metadataLocation: table.location,
    fields,
    partitionBy: partitionFields.map(({ sourceId, transform }) =>
      formatPartitionTerm({ column: nameOf(sourceId), transform }),
    ),
    identifiedBy: (schemaById(metadata)['identifier-field-ids'] ?? []).map(nameOf),
    snapshotCount: metadata.snapshots.length,
    retentionMs: historyLimits(metadata).retentionMs,
    unbrokenMs: historyLimits(metadata).unbrokenMs,
    kept: keptVersions(metadata),
    tags: listTags(metadata).filter((tag) => !tag.automatic),
  };
}

/** The snapshots that are kept, newest first. */
export async function tableHistory(ctx: Context, name: string): Promise<HistoryEntry[]> {
  const { metadata } = await loadTable(ctx, name);
  const tags = listTags(metadata);
  return metadata.snapshots.toReversed().map((snapshot) => ({
    snapshotId: snapshot['snapshot-id'],
    parentId: snapshot['parent-snapshot-id'],
    sequenceNumber: snapshot['sequence-number'],
    committedAt: snapshot['timestamp-ms'],
    operation: snapshot.summary.operation,
    current: snapshot['snapshot-id'] === metadata['current-snapshot-id'],
    intermediate: isIntermediate(snapshot),
    tags: tags.filter((tag) => tag.snapshotId === snapshot['snapshot-id']).map((tag) => tag.name),
    added: totalsOf(snapshot, 'added'),
    removed: totalsOf(snapshot, 'deleted'),
    total: totalsOf(snapshot, 'total'),
    summary: snapshot.summary,
  }));
}

function summaryOf({ name, metadata }: Table): TableSummary {
  const snapshot = currentSnapshot(metadata);
  return {
    name,
    snapshotId: snapshot?.['snapshot-id'],
    committedAt: snapshot?.['timestamp-ms'],
    ...totalsOf(snapshot, 'total'),
  };
}

function totalsOf(snapshot: Snapshot | undefined, kind: 'added' | 'deleted' | 'total'): TableTotals {
  const added = summaryCount(snapshot, 'added-records');
  // A summary does not say whether positions left with their file or came back, so only the net change is certain.
  const removed =
    summaryCount(snapshot, 'deleted-records') +
    summaryCount(snapshot, 'added-position-deletes') -
    summaryCount(snapshot, 'removed-position-deletes');
  const rows = { added: added + Math.max(0, -removed), deleted: Math.max(0, removed), total: liveRowsIn(snapshot) };
  return {
    rows: rows[kind],
    files: summaryCount(snapshot, `${kind}-data-files`),
    bytes: summaryCount(snapshot, `${kind === 'deleted' ? 'removed' : kind}-files-size`),
  };
}
