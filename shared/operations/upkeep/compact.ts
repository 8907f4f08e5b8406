import { isDeepStrictEqual } from 'node:util';
import { bytesOf, liveRowCountOf, type DataFile } from '../../core/data-file.js';
import { UsageError } from '../../core/errors.js';
import { positionsWithout, RowMask } from '../../core/row-mask.js';
import { withHiddenColumns } from '../../iceberg/evolution/hidden-columns.js';
import { FileIndex } from '../../iceberg/manifests/file-index.js';
import { currentSnapshot, layoutOf, type TableMetadata } from '../../iceberg/metadata.js';
import { erasureState } from '../../iceberg/properties.js';
import { TARGET_FILE_BYTES } from '../../iceberg/writer/table-writer.js';
import type { Context, Deadline } from '../../ledger/context.js';
import { readLakeObject } from '../../ledger/lake-objects.js';
import { finishes, timeLimit, type TimeLimit } from '../../ledger/time-limit.js';
import { loadTable } from '../../table/catalog.js';
import { changeTable } from '../../table/change-table.js';
import { contractHashOf, readContractVersion } from '../../table/contract-versions.js';
import { writeDataFiles, writeDeletes } from '../../table/data-files.js';
import { fieldNamed } from '../../table/read/columns.js';
import { readDeletes, readFilesBatches } from '../../table/read/lake-file.js';
import type { TableTransaction } from '../../table/transaction.js';
import { MAX_GROUP_FILES, planCompaction } from './compaction-plan.js';

export interface CompactOptions {
  /** Default 128 MB. */
  targetBytes?: number;
  dryRun?: boolean;
}

interface Compaction {
  filesRewritten: number;
  bytesRewritten: number;
  /** A dry run counts one per merge. Files of an older partitioning can give more. */
  filesWritten: number;
  /** Files whose rewrite was thrown away, because the table changed under it. */
  filesAbandoned: number;
  manifestsSaved: number;
  /** False when the deadline came first. */
  finished: boolean;
}

interface Job extends TimeLimit {
  ctx: Context;
  name: string;
  targetBytes: number;
  tally: Omit<Compaction, 'finished'>;
}

interface Rewrite {
  inputs: DataFile[];
  outputs: DataFile[];
}

/** Merges small data files within each partition, folds in deletes, and then merges manifests. The table's rows stay the same. */
export async function compactTable(
  ctx: Context,
  name: string,
  deadline: Deadline,
  { targetBytes = TARGET_FILE_BYTES, dryRun }: CompactOptions = {},
): Promise<Compaction> {
  if (!Number.isFinite(targetBytes) || targetBytes <= 0) {
    throw new UsageError('invalid_target', `Cannot compact toward files of ${targetBytes} bytes. Give a size above 0.`);
  }
  const tally = { filesRewritten: 0, bytesRewritten: 0, filesWritten: 0, filesAbandoned: 0, manifestsSaved: 0 };
  const job: Job = { ctx, name, targetBytes, tally, ...timeLimit(ctx, deadline) };
  const finished = await finishes(async () => {
    const { metadata, groups } = await planRewrites(job);
    if (dryRun) for (const inputs of groups) count(job, inputs, 1);
    else for (const round of roundsOf(groups, targetBytes)) await compactRound(job, metadata, round);
    tally.manifestsSaved += (await changeTable(ctx, name, mergeManifests, { dryRun, heartbeat: job.heartbeat })).result;
  });
  return { ...tally, finished };
}

async function planRewrites({
  ctx,
  name,
  targetBytes,
  heartbeat,
}: Job): Promise<{ metadata: TableMetadata; groups: DataFile[][] }> {
  await heartbeat();
  const { metadata } = await loadTable(ctx, name);
  const layout = layoutOf(metadata);
  const { write } = (await readContractVersion(ctx, contractHashOf(metadata))).contract;
  const keyFieldId = write.mode === 'upsert' ? fieldNamed(layout.fields, write.key[0]).id : undefined;
  const index = new FileIndex(metadata, (location) => heartbeat().then(() => readLakeObject(ctx, location)));
  const files = await index.liveFiles(currentSnapshot(metadata));
  const mergesOnRead = write.deletes === 'merge_on_read';
  return { metadata, groups: planCompaction(files, { targetBytes, specId: layout.specId, keyFieldId, mergesOnRead }) };
}

/** Small merges share a snapshot, since one for each partition would crowd the loads out of the table's history. */
function* roundsOf(groups: DataFile[][], targetBytes: number): Iterable<DataFile[][]> {
  let round = { groups: [] as DataFile[][], files: 0, bytes: 0 };
  for (const group of groups) {
    round.groups.push(group);
    round.files += group.length;
    round.bytes += bytesOf(group);
    if (round.bytes < targetBytes && round.files < MAX_GROUP_FILES) continue;
    yield round.groups;
    round = { groups: [], files: 0, bytes: 0 };
  }
  if (round.groups.length > 0) yield round.groups;
}

/** The rows are rewritten before the transaction begins, so a commit that gets in first costs only another swap. */
async function compactRound(job: Job, metadata: TableMetadata, groups: DataFile[][]): Promise<void> {
  const layout = layoutOf(metadata);
  const { ctx, name, heartbeat, tally } = job;
  const startedAt = ctx.clock.now();
  const rewrites: Rewrite[] = [];
  // A group is about one file's worth, and a second file for the last few rows would only be merged again.
  const destination = { dataset: name, heartbeat, targetFileBytes: Infinity };
  const complete = await finishes(async () => {
    for (const inputs of groups) {
      await heartbeat();
      const whole = withHiddenColumns(layout, metadata, inputs);
      const rows = readFilesBatches(ctx, inputs, whole.fields);
      const outputs = await writeDataFiles(ctx, { ...destination, layout: whole }, rows);
      rewrites.push({ inputs, outputs });
    }
  });
  if (rewrites.length > 0) {
    const plan = (tx: TableTransaction): ReturnType<typeof swapIn> => swapIn(tx, metadata, rewrites, startedAt);
    const { applied, manifestsSaved } = (await changeTable(ctx, name, plan, { heartbeat: job.lastHeartbeat })).result;
    tally.manifestsSaved += manifestsSaved;
    for (const rewrite of rewrites) {
      if (applied.has(rewrite)) count(job, rewrite.inputs, rewrite.outputs.length);
      else tally.filesAbandoned += rewrite.inputs.length;
    }
  }
  if (!complete) await heartbeat();
}

/** A rewrite whose inputs have changed since would bring back rows that a correction has removed. */
async function swapIn(
  tx: TableTransaction,
  planned: TableMetadata,
  rewrites: Rewrite[],
  startedAt: number,
): Promise<{ applied: Set<Rewrite>; manifestsSaved: number }> {
  const { draft } = tx;
  const live = new Map((await draft.liveFiles()).map((file) => [file.location, file]));
  // An erasure may have deleted the new files, which nothing referred to.
  const suits =
    isDeepStrictEqual(layoutOf(planned), layoutOf(tx.metadata)) &&
    erasureState(planned).round === erasureState(tx.metadata).round;
  const applied = new Set<Rewrite>();
  for (const rewrite of suits ? rewrites : []) {
    const inputs = rewrite.inputs.flatMap(({ location }) => live.get(location) ?? []);
    const outputs = inputs.length === rewrite.inputs.length && (await withLaterDeletes(tx, rewrite, inputs));
    if (!outputs) continue;
    draft.remove(inputs);
    draft.add(outputs);
    applied.add(rewrite);
  }
  if (applied.size === 0) return { applied, manifestsSaved: 0 };
  tx.includeFilesSince(startedAt);
  tx.makeSnapshot({ operation: 'replace' });
  return { applied, manifestsSaved: await draft.mergeManifests() };
}

/**
 * The outputs, less the rows that were deleted from the inputs while they were rewritten. Without this, a table that
 * takes an upsert every minute would never be compacted. Undefined if the rewrite cannot be used: a rollback has brought
 * rows back, or the rows were partitioned anew and so have no known positions. `current` are the inputs as they are now.
 */
async function withLaterDeletes(
  { ctx, table }: TableTransaction,
  { inputs, outputs }: Rewrite,
  current: DataFile[],
): Promise<DataFile[] | undefined> {
  const hasChanged = (at: number): boolean => inputs[at].deletes?.location !== current[at].deletes?.location;
  if (!inputs.some((_, at) => hasChanged(at))) return outputs;
  if (outputs.length !== 1) return undefined;
  const deleted = new RowMask(outputs[0].rowCount);
  let first = 0;
  for (const [at, input] of inputs.entries()) {
    const rowsOf = async ({ deletes, rowCount }: DataFile): Promise<RowMask> =>
      deletes && hasChanged(at) ? readDeletes(ctx, deletes, rowCount) : new RowMask(0);
    const [before, now] = [await rowsOf(input), await rowsOf(current[at])];
    for (const row of before) if (!now.has(row)) return undefined;
    for (const row of positionsWithout(now, before)) deleted.add(first + row);
    first += liveRowCountOf([input]);
  }
  const deletes = await writeDeletes(ctx, table.name, outputs[0], deleted);
  return [{ ...outputs[0], deletes }];
}

async function mergeManifests(tx: TableTransaction): Promise<number> {
  const saved = await tx.draft.mergeManifests();
  if (saved > 0) tx.makeSnapshot({ operation: 'replace' });
  return saved;
}

function count({ tally }: Job, inputs: DataFile[], filesWritten: number): void {
  tally.filesRewritten += inputs.length;
  tally.bytesRewritten += bytesOf(inputs);
  tally.filesWritten += filesWritten;
}
