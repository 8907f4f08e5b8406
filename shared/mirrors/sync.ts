// Brings a table's mirrors to its current state.
//
// A step is agreed on in the ledger before it is written, and a run that finds one pending finishes it first. So rivals
// always write the same bytes to the same place, the collector knows of every version that a mirror can come to show,
// and anything else in a mirror is another writer's.
import { InfraError, messageOf, UsageError } from '../core/errors.js';
import { erasureState } from '../iceberg/properties.js';
import { versionNumber } from '../iceberg/version.js';
import type { Context, Deadline } from '../ledger/context.js';
import { backOff } from '../ledger/items.js';
import { Lease } from '../ledger/lease.js';
import type { Notice } from '../ledger/notices.js';
import { finishes, timeLimit, assertWithinGrace } from '../ledger/time-limit.js';
import { loadTable, type Table } from '../table/catalog.js';
import { enabledMirrors, ForeignHeadError, type Mirror, type Place, type Run } from './common/mirror.js';
import {
  readRecord,
  readRecords,
  storeRecord,
  TITLES,
  type MirrorName,
  type MirrorRecord,
  type Publication,
  type Step,
} from './common/records.js';
import { deltaMirror } from './delta/sync.js';
import { glueMirror } from './glue.js';
import { hintMirror } from './hint.js';
import { hudiMirror } from './hudi/sync.js';
import { s3TablesMirror } from './s3tables/sync.js';
import { sendEvents } from './send-events.js';

export const MIRRORS: Record<MirrorName, Mirror> = {
  hint: hintMirror,
  glue: glueMirror,
  delta: deltaMirror,
  hudi: hudiMirror,
  s3tables: s3TablesMirror,
};

interface SyncOutcome {
  mirror: MirrorName;
  /** `unfinished`: the time ran out, and the next run goes on. `busy`: another run has the turn. */
  state: 'current' | 'stopped' | 'unavailable' | 'unfinished' | 'busy' | 'failed';
}

const MAX_ROUNDS = 8;
const LONG_STEP_MS = 60_000;
/** Keeps the record far below the size limit of an item. */
const MAX_ERROR_LENGTH = 2000;

/** One mirror's failure is recorded in its status, and does not hold up another. Then the events go out. */
export async function syncMirrors(
  ctx: Context,
  name: string,
  deadline: Deadline,
  { takesTurns = false } = {},
): Promise<SyncOutcome[]> {
  const run = startRun(ctx, name, deadline);
  // The mirrors first: a table read after them is never behind them.
  const records = await readRecords(ctx, name);
  const table = await loadTable(ctx, name);
  const enabled = await enabledMirrors(ctx, table.metadata);
  const outcomes = await Promise.all(
    enabled.map(async (mirror) => {
      const record = records.find((each) => each.mirror === mirror) ?? { mirror };
      return { mirror, state: await attend(run, record, table, takesTurns ? convergeInTurn : converge) };
    }),
  );
  await finishes(() => sendEvents(run, table));
  // A mirror may have left `publish` while its copies of erased rows were waiting out the grace period.
  for (const record of erasureState(table.metadata).count > 0 ? records : []) {
    if (enabled.includes(record.mirror) || record.stopped) continue;
    await finishes(() => tidy(run, record, table)).catch((error: unknown) => noteFailure(run, record.mirror, error));
  }
  return outcomes;
}

export function startRun(ctx: Context, table: string, deadline: Deadline): Run {
  const startedAt = ctx.clock.now();
  const { heartbeat } = timeLimit(ctx, deadline);
  return { ctx, table, heartbeat: () => heartbeat().then(() => assertWithinGrace(ctx, startedAt)) };
}

export function stepTo({ ctx }: Run, { location, metadata }: Table, { format }: Mirror, place: Place): Step {
  const { 'last-updated-ms': updatedAt, 'current-snapshot-id': snapshotId } = metadata;
  return { location, updatedAt, agreedAt: ctx.clock.now(), snapshotId, format, ...place };
}

async function attend(
  run: Run,
  record: MirrorRecord,
  table: Table,
  work: typeof converge,
): Promise<SyncOutcome['state']> {
  let state: SyncOutcome['state'] = 'unfinished';
  try {
    await finishes(async () => (state = await work(run, record, table)));
    return state;
  } catch (error) {
    await noteFailure(run, record.mirror, error);
    return 'failed';
  }
}

/**
 * Leaves a long step, such as the copy of a large table, to one run at a time. Otherwise every request for that table
 * would copy the same files until its time ran out, and no function would be free for another table.
 */
async function convergeInTurn(run: Run, record: MirrorRecord, table: Table): Promise<SyncOutcome['state']> {
  const { mirror, stopped, pending } = record;
  const isLong = !stopped && run.ctx.clock.now() - (pending?.agreedAt ?? Infinity) > LONG_STEP_MS;
  if (!isLong) return converge(run, record, table);
  const lease = await Lease.take(run.ctx, `${run.table} ${mirror}`);
  if (!lease) return 'busy';
  const heartbeat = (): Promise<void> => run.heartbeat().then(() => lease.keepAlive());
  // Not `release`, since the mirror function may not delete the item.
  return converge({ ...run, heartbeat }, record, table).finally(() => lease.abandon());
}

/** It stops at `table`, since each later version sends a request of its own. */
async function converge(run: Run, first: MirrorRecord, table: Table): Promise<SyncOutcome['state']> {
  const { ctx } = run;
  const { mirror } = first;
  if (MIRRORS[mirror].isAvailable?.(ctx) === false) return noteUnavailable(run, first);
  let record = first;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    if (record.stopped && !record.unavailable) return 'stopped';
    const next = await advance(run, record, table).catch((error: unknown) => {
      if (error instanceof ForeignHeadError) return { ...record, stopped: error.message };
      throw error;
    });
    if (!next) return 'current';
    // A run that is only late takes a rival's work for a stranger's. Its record is then old too, so this write fails.
    const stored = await storeRecord(ctx, run.table, next, stopNotice(run, next));
    if (stored?.stopped) ctx.log.error('A mirror has stopped', { dataset: run.table, mirror, reason: stored.stopped });
    if (stored && record.pending && !stored.pending && hasReached(stored, table)) return tidy(run, stored, table);
    if (!stored) await backOff(ctx, round);
    const { pending } = record;
    record = stored ?? (await readRecord(ctx, run.table, mirror));
    if (!stored && pending && (record.head?.position ?? 0) > pending.position)
      await MIRRORS[mirror].withdraw?.(run, pending);
  }
  return 'unfinished';
}

/** Does what the record calls for, and gives its next content. Undefined when there is nothing to record. */
async function advance(run: Run, record: MirrorRecord, table: Table): Promise<MirrorRecord | undefined> {
  const { mirror: name, stamp, head, pending } = record;
  const mirror = MIRRORS[name];
  await run.heartbeat();
  // By itself and first, since `unavailable` would hide a stop or a failure from the status.
  if (record.unavailable) return { ...record, unavailable: undefined };
  if (pending) {
    await mirror.advanceTo(run, head, pending);
    return { mirror: name, stamp, head: { ...pending, over: undefined } };
  }
  await mirror.check(run, head);
  if (!hasReached(record, table)) {
    const place = (await mirror.nextPlace?.(run, head)) ?? { position: head ? head.position + 1 : 0 };
    await run.heartbeat();
    return { ...record, pending: stepTo(run, table, mirror, place) };
  }
  await tidy(run, record, table);
  return record.lastError ? { mirror: name, stamp, head } : undefined;
}

function stopNotice({ ctx, table }: Run, { mirror, stopped }: MirrorRecord): Notice | undefined {
  if (!stopped) return undefined;
  return { kind: 'mirror_stopped', id: `${mirror} ${ctx.ids.uuid()}`, dataset: table, mirror, cause: stopped };
}

function hasReached({ mirror, head }: MirrorRecord, table: Table): boolean {
  if (!head) return false;
  if (head.location === table.location) return !MIRRORS[mirror].needsMending?.(head, table);
  return versionNumber(head.location) > versionNumber(table.location);
}

async function tidy(run: Run, { mirror, head }: MirrorRecord, table: Table): Promise<'current'> {
  if (head) await MIRRORS[mirror].tidy?.(run, head, table.metadata);
  return 'current';
}

async function noteUnavailable({ ctx, table }: Run, record: MirrorRecord): Promise<'unavailable'> {
  if (!record.unavailable && (await storeRecord(ctx, table, { ...record, unavailable: true }))) {
    const service = TITLES[record.mirror as Publication];
    ctx.log.warn(`This stack has no ${service}, so the table is not registered there`, { dataset: table });
  }
  return 'unavailable';
}

async function noteFailure({ ctx, table }: Run, mirror: MirrorName, error: unknown): Promise<void> {
  const expected = error instanceof InfraError || error instanceof UsageError;
  const stack = !expected && error instanceof Error ? error.stack : undefined;
  const fields = { dataset: table, mirror };
  ctx.log.error('A mirror failed', { ...fields, error: messageOf(error), stack });
  const lastError = { message: messageOf(error).slice(0, MAX_ERROR_LENGTH), at: ctx.clock.now() };
  try {
    await storeRecord(ctx, table, { ...(await readRecord(ctx, table, mirror)), lastError });
  } catch (unrecorded) {
    ctx.log.warn("A mirror's failure was not recorded", { ...fields, error: messageOf(unrecorded) });
  }
}
