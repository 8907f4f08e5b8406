// What an operator can do to one mirror.
import { InfraError, UsageError } from '../core/errors.js';
import type { Context, Deadline } from '../ledger/context.js';
import { loadTable } from '../table/catalog.js';
import { auditMirror } from './audit.js';
import { enabledMirrors, type Run } from './common/mirror.js';
import { deleteRecord, readRecord, storeRecord, type MirrorName, type MirrorRecord } from './common/records.js';
import { removeGlueEntry } from './glue.js';
import { MIRRORS, startRun, stepTo } from './sync.js';

/** Lets the next sync give a stopped, failing or damaged mirror the table's state, over whatever another writer has put there. */
export async function restartMirror(
  ctx: Context,
  name: string,
  mirror: MirrorName,
  deadline: Deadline,
  { dryRun = false } = {},
): Promise<void> {
  const run = startRun(ctx, name, deadline);
  const record = await readRecord(ctx, name, mirror);
  const table = await loadTable(ctx, name);
  if (!(await enabledMirrors(ctx, table.metadata)).includes(mirror)) {
    throw new UsageError(
      'mirror_not_published',
      `${name} is not published to ${mirror}. Add it to publish in the contract.`,
    );
  }
  if (MIRRORS[mirror].isAvailable?.(ctx) === false) {
    throw new UsageError(
      'mirror_not_stopped',
      `This stack lacks the service of the ${mirror} mirror, which no restart can mend.`,
    );
  }
  if (!(record.stopped || record.lastError || (await auditMirror(ctx, name, record)).length > 0)) {
    throw new UsageError(
      'mirror_not_stopped',
      `The ${mirror} mirror of ${name} is neither stopped nor failing, and needs no restart.`,
    );
  }
  const place = await MIRRORS[mirror].takeOver?.(run);
  if (dryRun) return;
  if (!place) return wipe(run, record);
  await run.heartbeat();
  await store(run, {
    mirror,
    stamp: record.stamp,
    head: record.head,
    pending: stepTo(run, table, MIRRORS[mirror], place),
  });
}

/**
 * Deletes a mirror that is no longer published, and lets the collector have the files that only it needed. Gives a
 * warning if its rows are out of reach.
 */
export async function removeMirror(
  ctx: Context,
  name: string,
  mirror: MirrorName,
  deadline: Deadline,
  { dryRun = false } = {},
): Promise<string | undefined> {
  const run = startRun(ctx, name, deadline);
  const record = await readRecord(ctx, name, mirror);
  if ((await enabledMirrors(ctx, (await loadTable(ctx, name)).metadata)).includes(mirror)) {
    const remedy = mirror === 'hint' ? 'Every table has it.' : 'Take it out of publish in the contract first.';
    throw new UsageError('mirror_published', `The ${mirror} mirror of ${name} is in use. ${remedy}`);
  }
  // Without a record, whatever lies where the mirror would be is somebody else's.
  if (!record.stamp) throw new UsageError('no_such_mirror', `${name} has no ${mirror} mirror.`);
  const copy = mirror === 's3tables' && !ctx.tableBucket ? (record.pending ?? record.head)?.name : undefined;
  const warning =
    copy &&
    `The stack no longer has its table bucket, so the table ${copy} stays there with all its rows, and no erasure ` +
      'will reach it. Delete it with "aws s3tables delete-table".';
  if (dryRun) return warning;
  if (mirror === 'delta' || mirror === 'hudi') await removeGlueEntry(run, mirror);
  await wipe(run, record);
  return warning;
}

/** Stopped first, so that nothing is written on top of a half-deleted mirror if this is cut short. */
async function wipe(run: Run, record: MirrorRecord): Promise<void> {
  const stopped = await store(run, { ...record, stopped: 'Its removal was begun and not finished.' });
  await MIRRORS[record.mirror].remove(run);
  if ((await deleteRecord(run.ctx, run.table, stopped)) === 'conflict') throw changedMeanwhile(run, record);
}

async function store(run: Run, record: MirrorRecord): Promise<MirrorRecord> {
  const stored = await storeRecord(run.ctx, run.table, record);
  if (!stored) throw changedMeanwhile(run, record);
  return stored;
}

function changedMeanwhile({ table }: Run, { mirror }: MirrorRecord): InfraError {
  return new InfraError('contention', `The ${mirror} mirror of ${table} changed meanwhile. Try again.`);
}
