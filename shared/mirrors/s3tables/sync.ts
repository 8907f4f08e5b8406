// An Iceberg table of copies in a table bucket, with one commit for each step. A copy is invisible until its commit.
import { mapConcurrent } from '../../core/concurrent.js';
import { InfraError, messageOf } from '../../core/errors.js';
import { addressOf } from '../../core/location.js';
import type { BucketTable, TableBucket } from '../../core/ports/table-bucket.js';
import { currentSnapshot, serializeMetadata, type Snapshot, type TableMetadata } from '../../iceberg/metadata.js';
import { erasureState } from '../../iceberg/properties.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import {
  filesAt,
  ForeignHeadError,
  readVersion,
  timeAfter,
  type Flaw,
  type Mirror,
  type Run,
} from '../common/mirror.js';
import { chooseName, nameToTakeOver, recordedName } from '../common/names.js';
import type { Step } from '../common/records.js';
import {
  copyMetadata,
  isAt,
  isBlank,
  isIntact,
  markOf,
  ownSnapshots,
  parseStored,
  sealed,
  type StoredMetadata,
} from './metadata.js';
import { liveCopies, writeChanges, writeWhole } from './snapshots.js';
import { Copies, readWarehouseObject } from './warehouse.js';

/** Each further one follows a commit of the service's, and reuses what was copied. */
const MAX_ATTEMPTS = 4;

interface Shown extends BucketTable {
  stored: StoredMetadata;
}

export const s3TablesMirror: Mirror = {
  isAvailable: (ctx) => ctx.tableBucket !== undefined,

  async check(run, head) {
    const name = await nameOf(run, head);
    assertShows(name, await readShown(run, name), head);
  },

  nextPlace: async (run, head) => ({ position: timeAfter(run, head?.position), name: await nameOf(run, head) }),

  async advanceTo(run, head, step) {
    const name = step.name!;
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const shown = await readShown(run, name);
      if (shown && isAt(shown.stored, step)) return;
      // A restart writes over anything but a later step, which only a late run can meet.
      if (step.over === undefined || lastPosition(shown) > step.position) assertShows(name, shown, head);
      // It may just have been removed, and no record would tell of a table that was made again.
      if (!shown && attempt > 0) break;
      await run.heartbeat();
      if (!shown) await bucketOf(run).create(name);
      else if (await commit(run, shown, step.over === undefined ? head : undefined, step)) return;
    }
    throw new InfraError('contention', `The table ${name} in S3 Tables kept changing while it was being written.`);
  },

  async takeOver(run) {
    const name = await nameToTakeOver(run.ctx, run.table, 's3tables');
    const shown = await readShown(run, name);
    return { position: timeAfter(run, lastPosition(shown)), name, over: shown?.metadataLocation ?? '' };
  },

  audit,

  /** Leaves a table that someone else made. */
  async remove(run) {
    const name = run.ctx.tableBucket && (await recordedName(run.ctx, run.table, 's3tables'));
    const shown = name && (await readShown(run, name));
    if (shown && (markOf(shown.stored) || isBlank(shown.stored))) await bucketOf(run).delete(name);
  },
};

function bucketOf({ ctx }: Run): TableBucket {
  if (!ctx.tableBucket) throw new Error('The S3 Tables mirror was run on a stack without a table bucket');
  return ctx.tableBucket;
}

async function nameOf({ ctx, table }: Run, head: Step | undefined): Promise<string> {
  return head?.name ?? chooseName(ctx, table, 's3tables');
}

async function readShown(run: Run, name: string): Promise<Shown | undefined> {
  const table = await bucketOf(run).get(name);
  if (!table?.metadataLocation) return table && { ...table, stored: {} };
  return { ...table, stored: parseStored(await readWarehouseObject(run, table.metadataLocation)) };
}

function lastPosition(shown: Shown | undefined): number {
  return (shown && markOf(shown.stored)?.position) ?? 0;
}

function assertShows(name: string, shown: Shown | undefined, head: Step | undefined): void {
  const subject = `The table ${name} in S3 Tables`;
  if (!shown || isBlank(shown.stored)) {
    if (head) throw new ForeignHeadError(`${subject} has been deleted.`);
  } else if (!head || !isAt(shown.stored, head) || !isIntact(shown.stored, markOf(shown.stored)!)) {
    throw new ForeignHeadError(`${subject} has rows or columns that Lakegate did not give it.`);
  }
}

/** False if someone committed first. Without `head`, it builds on nothing that the copy has. */
async function commit(run: Run, shown: Shown, head: Step | undefined, step: Step): Promise<boolean> {
  const { ctx } = run;
  const { warehouse, stored, token } = shown;
  const isCompactionOff = (head && markOf(stored)?.isCompactionOff) || (await turnOffCompaction(run, step.name!));
  const from = head && (await readVersion(ctx, head)).metadata;
  const to = (await readVersion(ctx, step)).metadata;
  const job = { run, step, to };
  const uuid = stored['table-uuid'] ?? ctx.ids.uuid();
  const copyWith = (snapshots: Snapshot[]): TableMetadata =>
    copyMetadata(to, { uuid, warehouse, stored, snapshots, now: ctx.clock.now() });
  // A compaction by the service is left out, and so undone: its files are not copies of the table's.
  const own = from ? ownSnapshots(stored) : [];
  // After an erasure, the earlier snapshots have the rows, and so have the bounds in their entries of deleted files.
  const follows = from && own.length > 0 && erasureState(from).round === erasureState(to).round;
  const copy = follows
    ? await writeChanges(job, copyWith(own), from)
    : await writeWhole(job, copyWith([]), own.length > 0 ? await liveCopies(run, copyWith(own)) : new Copies());
  const number = step.location.replace(/^.*\/|-.*$/g, '');
  const location = `${warehouse}/metadata/${number}-${ctx.ids.uuid()}.metadata.json`;
  await ctx.objects.put(addressOf(location), serializeMetadata(sealed(copy, to, step, isCompactionOff)));
  await run.heartbeat();
  return (await bucketOf(run).commit(step.name!, location, token)) === 'written';
}

/** The copy stays right under the service's compaction, which only costs money. So a failure waits for the next step. */
async function turnOffCompaction(run: Run, name: string): Promise<boolean> {
  try {
    await bucketOf(run).turnOffCompaction(name);
    return true;
  } catch (error) {
    if (!(error instanceof InfraError)) throw error;
    run.ctx.log.warn('S3 Tables still compacts a copy', { dataset: run.table, error: messageOf(error) });
    return false;
  }
}

async function audit(run: Run, head: Step): Promise<Flaw[]> {
  const shown = await readShown(run, head.name!);
  assertShows(head.name!, shown, head);
  const stored = shown!.stored as TableMetadata;
  // The files of the service's compaction cannot be matched with the table's.
  if (currentSnapshot(stored) !== ownSnapshots(stored).at(-1)) return [];
  const copies = await liveCopies(run, stored);
  const sources = await filesAt(run, head);
  const flaws = await mapConcurrent(sources, REQUEST_CONCURRENCY, async (source): Promise<Flaw[]> => {
    const copy = copies.of(source);
    if (!copy || copy.bytes !== source.bytes || copy.deletes?.rowCount !== source.deletes?.rowCount)
      return [{ object: source.location, fault: 'It has no copy of this file with the same rows.' }];
    for (const { location, bytes } of copy.deletes ? [copy, copy.deletes] : [copy]) {
      if ((await run.ctx.objects.head(addressOf(location)))?.size !== bytes)
        return [{ object: location, fault: 'This copy is gone, or has another size.' }];
    }
    return [];
  });
  const surplus = copies.files.length > sources.length;
  return [...flaws.flat(), ...(surplus ? [{ fault: 'It has files that the table has not.' }] : [])];
}
