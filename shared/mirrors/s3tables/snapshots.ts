// Writes the files and snapshots that give a copy in S3 Tables the rows of one version of its table.
import { SnapshotDraft } from '../../iceberg/manifests/draft.js';
import { FileIndex } from '../../iceberg/manifests/file-index.js';
import { currentSnapshot, type Snapshot, type TableMetadata } from '../../iceberg/metadata.js';
import { writeLakeObjects } from '../../ledger/lake-objects.js';
import { loadTable } from '../../table/catalog.js';
import { fileIndexOf, ForeignHeadError, type Run } from '../common/mirror.js';
import type { Step } from '../common/records.js';
import { SOURCE_SNAPSHOT } from './metadata.js';
import { Copies, copyFiles, readWarehouseObject } from './warehouse.js';

/** A copy that is further behind takes one snapshot for them all, and so copies no file that has since gone. */
const MAX_FOLLOWED = 50;

export interface Job {
  run: Run;
  step: Step;
  /** The table at the step. */
  to: TableMetadata;
}

export async function liveCopies(run: Run, copy: TableMetadata): Promise<Copies> {
  const index = new FileIndex(copy, (location) => readWarehouseObject(run, location));
  return new Copies(await index.liveFiles(currentSnapshot(copy), undefined, { bare: true }));
}

/** For a copy with no snapshot: one that has every file, and tells of no other. Those in `reusable` are not copied again. */
export async function writeWhole(job: Job, copy: TableMetadata, reusable: Copies): Promise<TableMetadata> {
  const { run, step, to } = job;
  const source = currentSnapshot(to);
  const draft = draftOf(run, copy);
  const files = await fileIndexOf(run, to).liveFiles(source);
  draft.add(await copyFiles(run, { warehouse: copy.location, step, live: reusable }, files));
  return finish(run, draft, copy, source);
}

/**
 * For a copy that has the rows of `from`: a snapshot for each of the table's, since incremental readers skip any that
 * is not a plain append. Where several must become one, it gets no parent, so that such a reader fails and loses nothing.
 */
export async function writeChanges(job: Job, start: TableMetadata, from: TableMetadata): Promise<TableMetadata> {
  const { run, step, to } = job;
  const index = fileIndexOf(run, to);
  const followed = await snapshotsToFollow(job, from);
  let [copy, previous] = [start, currentSnapshot(from)];
  for (const source of followed ?? [currentSnapshot(to)]) {
    const { added, removed } = await index.changedFiles(previous, source);
    const draft = draftOf(run, copy);
    const live = new Copies(removed.length > 0 ? await draft.liveFiles() : []);
    draft.remove(removed.map((file) => live.of(file) ?? lost(run, file.location)));
    draft.add(await copyFiles(run, { warehouse: copy.location, step, live }, added));
    // A widened column's bounds must be written in its new type.
    if (currentSnapshot(copy)?.['schema-id'] !== copy['current-schema-id']) draft.rewriteManifests();
    const isRewrite = followed && source !== previous && source?.summary.operation === 'replace';
    copy = await finish(run, draft, copy, source, isRewrite ? 'replace' : undefined);
    if (!followed && removed.length > 0) copy = withoutLastParent(copy);
    previous = source;
  }
  return copy;
}

/** The table's snapshots since `from`, or its current one if there are none. Undefined if they cannot all be followed. */
async function snapshotsToFollow({ run, to }: Job, from: TableMetadata): Promise<(Snapshot | undefined)[] | undefined> {
  const count = to['last-sequence-number'] - from['last-sequence-number'];
  if (count === 0) return [currentSnapshot(from)];
  const since = to.snapshots.filter((snapshot) => snapshot['sequence-number'] > from['last-sequence-number']);
  if (since.length !== count || count > MAX_FOLLOWED) return undefined;
  if (count === 1) return since;
  // For a step, the collector keeps only the files of its last snapshot. The others must still be the table's own.
  const retained = new Set(
    (await loadTable(run.ctx, run.table)).metadata.snapshots.map((each) => each['manifest-list']),
  );
  const canFollow = (snapshot: Snapshot): boolean =>
    retained.has(snapshot['manifest-list']) && snapshot['schema-id'] === to['current-schema-id'];
  return since.every(canFollow) ? since : undefined;
}

function draftOf(run: Run, copy: TableMetadata): SnapshotDraft {
  return new SnapshotDraft(copy, (location) => readWarehouseObject(run, location));
}

async function finish(
  { ctx, heartbeat }: Run,
  draft: SnapshotDraft,
  copy: TableMetadata,
  source: Snapshot | undefined,
  operation?: 'replace',
): Promise<TableMetadata> {
  if (!draft.changed) return copy;
  const summary = { [SOURCE_SNAPSHOT]: String(source?.['snapshot-id']) };
  const { metadata, objects } = await draft.finish({ now: ctx.clock.now(), ids: ctx.ids, summary, operation });
  await heartbeat();
  await writeLakeObjects(ctx, objects);
  return metadata;
}

function withoutLastParent(copy: TableMetadata): TableMetadata {
  return {
    ...copy,
    snapshots: copy.snapshots.with(-1, { ...copy.snapshots.at(-1)!, 'parent-snapshot-id': undefined }),
  };
}

function lost({ table }: Run, location: string): never {
  throw new ForeignHeadError(`The copy of ${table} in S3 Tables lacks ${location}.`);
}
