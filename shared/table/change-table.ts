import { InfraError } from '../core/errors.js';
import { MAX_TRANSACTION_ITEMS, type WriteOutcome } from '../core/ports/items.js';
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
import { loadTable, pointerSwap, isStillCurrent, type Table } from './catalog.js';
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
  // A large log is applied in many parts, and decoded once.
  let read: { location: string; undoLog: UndoLog } | undefined;
  for (let conflicts = 0; conflicts < MAX_CONFLICTS;) {
    await heartbeat?.();
    const table = await loadVisibleTable(ctx, name);
    const unfinished = await readUnfinished(ctx, name);
    if (!unfinished) return table;
    const { location } = unfinished;
    if (read?.location !== location) read = { location, undoLog: await readUndoLog(ctx, location) };
    if ((await applyNextSteps(ctx, table, unfinished, read.undoLog)) === 'conflict') await backOff(ctx, conflicts++);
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

/** Any process may apply the next steps of an unfinished undo log, since each part swaps the pointer. */
async function applyNextSteps(
  ctx: Context,
  table: Table,
  { location, done }: Unfinished,
  undoLog: UndoLog,
): Promise<WriteOutcome> {
  const end = endOfSteps(undoLog, done, MAX_TRANSACTION_ITEMS - 2);
  const progress = unfinishedWrite(table.name, end < stepCount(undoLog) ? { location, done: end } : undefined);
  const writes = [progress, ...(await stepWrites(ctx, undoLog, done, end))];
  return transact(ctx, [pointerSwap(ctx, table, table.location, witnessesOf(writes)), ...writes]);
}

function contention(name: string): InfraError {
  return new InfraError(
    'contention',
    `Other writers changed the table ${name} ${MAX_CONFLICTS} times meanwhile. Try again.`,
  );
}
