// An undo log lists what one commit changed in the ledger, with the earlier values. A rollback reads the logs backwards.
// A commit too large for one DynamoDB transaction is also finished from its log, before the table takes another.
import { mapConcurrent } from '../core/concurrent.js';
import { moved, type Move } from '../core/delivery.js';
import type { Context } from './context.js';
import { deliveryWrite, getDeliveries } from './deliveries.js';
import { deleteItem, getBody, putItem, queryBodies, type LedgerKey, type LedgerWrite } from './items.js';
import { lakeLocation, readLakeDocument, REQUEST_CONCURRENCY, type LakeObject } from './lake-objects.js';
import { encodeDocument } from './stored-json.js';
import { editWrite, type StateEdit } from './table-state.js';

export interface DeliveryMove extends Move {
  id: string;
}

interface UndoLog {
  edits: StateEdit[];
  moves: DeliveryMove[];
}

export interface UndoEntry {
  /** The sequence number of the snapshot that the commit made. */
  sequence: number;
  location: string;
}

/** While a table has one of these it is paused. `done` counts the undo log's steps that have been applied. */
export interface Unfinished {
  location: string;
  done: number;
}

function unfinishedKey(dataset: string): LedgerKey {
  return { pk: `table#${dataset}`, sk: 'unfinished' };
}

function entryKey(dataset: string, sequence: number): LedgerKey {
  return { pk: `journal#${dataset}`, sk: String(sequence).padStart(16, '0') };
}

export function undoLogObject(ctx: Context, dataset: string, undoLog: UndoLog): LakeObject {
  return { location: lakeLocation(ctx, `${dataset}/journal/${ctx.ids.uuid()}.json`), body: encodeDocument(undoLog) };
}

export function readUndoLog(ctx: Context, location: string): Promise<UndoLog> {
  return readLakeDocument<UndoLog>(ctx, location);
}

export function undoEntryWrite(dataset: string, entry: UndoEntry): LedgerWrite {
  return putItem(entryKey(dataset, entry.sequence), entry);
}

export function undoEntryDelete(dataset: string, { sequence }: UndoEntry): LedgerWrite {
  return deleteItem(entryKey(dataset, sequence));
}

/** Oldest first. */
export function undoEntriesAfter(ctx: Context, dataset: string, sequence: number): Promise<UndoEntry[]> {
  const { pk, sk } = entryKey(dataset, sequence + 1);
  const range = { from: sk, to: entryKey(dataset, Number.MAX_SAFE_INTEGER).sk };
  return queryBodies<UndoEntry>(ctx, { hash: pk, range });
}

/** Every edit that snapshots after this one came with, oldest first. */
export async function editsSince(ctx: Context, dataset: string, sequence: number): Promise<StateEdit[]> {
  const entries = await undoEntriesAfter(ctx, dataset, sequence);
  const undoLogs = await mapConcurrent(entries, REQUEST_CONCURRENCY, ({ location }) => readUndoLog(ctx, location));
  return undoLogs.flatMap(({ edits }) => edits);
}

export function readUnfinished(ctx: Context, dataset: string): Promise<Unfinished | undefined> {
  return getBody<Unfinished>(ctx, unfinishedKey(dataset));
}

export function unfinishedWrite(dataset: string, unfinished: Unfinished | undefined): LedgerWrite {
  return unfinished ? putItem(unfinishedKey(dataset), unfinished) : deleteItem(unfinishedKey(dataset));
}

export function stepCount({ edits, moves }: UndoLog): number {
  return edits.length + moves.length;
}

/** The writes for the steps in [from, to): the edits come first, then the moves. */
export async function stepWrites(ctx: Context, undoLog: UndoLog, from: number, to: number): Promise<LedgerWrite[]> {
  const { edits } = undoLog;
  const moves = undoLog.moves.slice(Math.max(0, from - edits.length), Math.max(0, to - edits.length));
  const ids = moves.map(({ id }) => id);
  const deliveries = await getDeliveries(ctx, ids);
  const moveWrites = moves.map(({ id, ...move }) => {
    const delivery = deliveries.get(id);
    if (!delivery) throw new Error(`The ledger has no delivery ${id}`);
    return deliveryWrite(moved(delivery, move, ctx.clock.now()));
  });
  return [...edits.slice(from, to).map(editWrite), ...moveWrites];
}
