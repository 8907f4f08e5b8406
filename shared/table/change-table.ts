import { InfraError } from '../core/errors.js';
import { commitLimitsOf } from '../core/settings.js';
import type { Snapshot } from '../iceberg/metadata.js';
import type { Context } from '../ledger/context.js';
import { backOff, transact } from '../ledger/items.js';
import { requestMirrors } from '../ledger/messages.js';
import type { Heartbeat } from '../ledger/time-limit.js';
import {
  readUnfinished,
  readUndoLog,
  unfinishedWrite,
  stepCount,
  stepWrites,
  endOfSteps,
  type UndoLog,
  type Unfinished,
} from '../ledger/undo-log.js';
import { loadTable, pointerIn, pointerSwap, isStillCurrent, type Pointer, type Table } from './catalog.js';
import { TableTransaction } from './transaction.js';
import { WITNESS_LIFE_MS, areVisible, witnessesOf } from './witnesses.js';

const MAX_CONFLICTS = 20;

interface ChangeOptions {
  /** Plans the change and commits nothing. */
  dryRun?: boolean;
  heartbeat?: Heartbeat;
  /** The caller will ask for the mirrors itself, once that delays no other commit. */
  deferMirrors?: boolean;
}

/**
 * The one way in which a table changes. `plan` fills in a transaction on the current version; when another writer gets
 * there first, it is called again on the new version, so nothing is ever rebased.
 */
export async function changeTable<T>(
  ctx: Context,
  name: string,
  plan: (tx: TableTransaction) => T | Promise<T>,
  { dryRun = false, heartbeat = () => Promise.resolve(), deferMirrors = false }: ChangeOptions = {},
): Promise<{ result: T; snapshot?: Snapshot }> {
  for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
    const tx = new TableTransaction(ctx, await loadSettledTable(ctx, name, heartbeat), heartbeat);
    let result: T;
    try {
      result = await plan(tx);
    } catch (error) {
      // What was read after the pointer may mix two versions, so the error counts only if the pointer has not moved.
      if (error instanceof InfraError || (await isStillCurrent(ctx, tx.table))) throw error;
      await backOff(ctx, conflicts);
      continue;
    }
    if (dryRun) return { result };
    const { outcome, snapshot, unfinished, needsMirrors } = await tx.commit();
    if (unfinished) await loadSettledTable(ctx, name, heartbeat);
    if (outcome === 'written' && needsMirrors && !deferMirrors) await requestMirrors(ctx, name);
    if (outcome === 'written') return { result, snapshot };
    await backOff(ctx, conflicts);
  }
  throw contention(name);
}

/**
 * The current version, once the ledger has caught up with it. The pointer is read first, so that a successful swap
 * proves that whatever was read after it was still current.
 */
export async function loadSettledTable(ctx: Context, name: string, heartbeat?: Heartbeat): Promise<Table> {
  // A large log is decoded once, however often a rival gets in the way.
  let read: (Unfinished & { undoLog: UndoLog }) | undefined;
  for (let conflicts = 0; conflicts < MAX_CONFLICTS;) {
    await heartbeat?.();
    const table = await loadVisibleTable(ctx, name);
    const unfinished = await readUnfinished(ctx, name);
    if (!unfinished) return table;
    const { location } = unfinished;
    // A rival that is applying the same log brings its end nearer too.
    if (read?.location === location && read.done < unfinished.done) conflicts = Math.max(0, conflicts - 1);
    const undoLog = read?.location === location ? read.undoLog : await readUndoLog(ctx, location);
    read = { ...unfinished, undoLog };
    if (!(await applySteps(ctx, table, unfinished, undoLog, heartbeat))) await backOff(ctx, conflicts++);
  }
  throw contention(name);
}

/** A version that no commit is newer than, not even one of which the caller has seen only a part so far. */
export async function loadCurrentTable(ctx: Context, name: string): Promise<Table> {
  for (let round = 0; round < MAX_CONFLICTS; round++) {
    const table = await loadVisibleTable(ctx, name);
    if (await isStillCurrent(ctx, table)) return table;
    await backOff(ctx, round);
  }
  throw contention(name);
}

/** The current version, once all that its transaction wrote can be seen. */
async function loadVisibleTable(ctx: Context, name: string): Promise<Table> {
  for (let round = 0; round < MAX_CONFLICTS; round++) {
    const table = await loadTable(ctx, name);
    if (ctx.clock.now() - table.updatedAt > WITNESS_LIFE_MS || (await areVisible(ctx, table.witnesses))) return table;
    await backOff(ctx, round);
  }
  throw contention(name);
}

/**
 * Applies the rest of an unfinished undo log, a transaction at a time. Any process may, since each swaps the pointer.
 * False if it must read the table again first.
 */
async function applySteps(
  ctx: Context,
  table: Table,
  { location, done }: Unfinished,
  undoLog: UndoLog,
  heartbeat?: Heartbeat,
): Promise<boolean> {
  const room = commitLimitsOf(ctx.settings).transactionItems - 2;
  let pointer: Pointer = { ...table, witnesses: [] };
  let from = done;
  do {
    await heartbeat?.();
    const end = endOfSteps(undoLog, from, room);
    // The next pointer has witnesses only of its own writes, so those of the last must show first.
    const [steps, isVisible] = await Promise.all([
      stepWrites(ctx, undoLog, from, end),
      areVisible(ctx, pointer.witnesses),
    ]);
    const writes = [
      unfinishedWrite(table.name, end < stepCount(undoLog) ? { location, done: end } : undefined),
      ...steps,
    ];
    const swap = pointerSwap(ctx, pointer, table.location, witnessesOf(writes));
    if (!isVisible || (await transact(ctx, [swap, ...writes])) === 'conflict') return false;
    [pointer, from] = [pointerIn(table.name, swap.item), end];
  } while (from < stepCount(undoLog));
  return true;
}

function contention(name: string): InfraError {
  return new InfraError(
    'contention',
    `Other writers changed the table ${name} ${MAX_CONFLICTS} times meanwhile. Try again.`,
  );
}
