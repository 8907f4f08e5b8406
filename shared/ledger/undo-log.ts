// An undo log lists what one commit changed in the ledger, with the earlier values. A rollback reads the logs backwards.
// A commit too large for one DynamoDB transaction is also finished from its log, before the table takes another.
import { mapConcurrent } from '../core/concurrent.js';
import type { Arrival } from '../core/arrival.js';
import {
  findingsOf,
  moved,
  newDelivery,
  type Judgement,
  type Move,
  type DeliveryState,
  type Delivery,
} from '../core/delivery.js';
import { InfraError } from '../core/errors.js';
import { INVALID_WRITE, MAX_ITEM_BYTES } from '../core/ports/items.js';
import type { Context } from './context.js';
import { deliveryWrite, getDeliveries } from './deliveries.js';
import { inboxDelete, waitingDelete } from './inbox.js';
import {
  bytesOfWrite,
  deleteItem,
  getBody,
  itemsOfBytes,
  putItem,
  queryBodies,
  type LedgerKey,
  type LedgerWrite,
} from './items.js';
import { lakeLocation, readLakeDocument, REQUEST_CONCURRENCY, type LakeObject } from './lake-objects.js';
import { noticeWrites } from './notices.js';
import { positionOf } from './order.js';
import { encodeDocument, STORED_FORMAT_VERSION } from './stored-json.js';
import { editWrite, type StateEdit } from './table-state.js';

export interface DeliveryMove extends Move {
  id: string;
  /** The move is skipped unless the delivery is still in this state, since an operator may have acted on it. */
  from?: DeliveryState;
  /** Other fields that it gains. */
  set?: Partial<Delivery>;
  /** Its row among this dataset's waiting parts goes too. */
  endsWait?: string;
  /** Its row in this dataset's inbox goes too. */
  leavesInbox?: string;
  /** The moves that the same commit made before this one: a file may load, and give way to the next. */
  via?: Move[];
  /**
   * Makes it a rebuild's move, and says what the delivery was before. Such a move is made whatever the delivery has come
   * to since, and creates it if need be. `set` is then all its findings.
   */
  was?: Judgement & { arrival: Arrival };
}

/** What a rebuild, or the rollback of one, put out of force. */
export interface Supplanted {
  /** The hash of the contract version, and its place in the table's history of contracts. */
  contract: string;
  version: number;
  schemaId: number;
  specId: number;
  properties: Record<string, string>;
}

export interface UndoLog {
  edits: StateEdit[];
  moves: DeliveryMove[];
  supplanted?: Supplanted;
  /** If the commit made two snapshots: the deliveries of the second. */
  appended?: string[];
}

export interface UndoEntry {
  /** The sequence number of the first snapshot that the commit made. */
  sequence: number;
  location: string;
}

/** While a table has one of these it is paused. `done` counts the undo log's steps that have been applied. */
export interface Unfinished {
  location: string;
  done: number;
}

/** Of a log with moves out of the inbox. A release that knows none would leave their rows there. */
const INBOX_MOVES_VERSION = 2;

function unfinishedKey(dataset: string): LedgerKey {
  return { pk: `table#${dataset}`, sk: 'unfinished' };
}

export function undoEntryKey(dataset: string, sequence: number): LedgerKey {
  return { pk: `journal#${dataset}`, sk: String(sequence).padStart(16, '0') };
}

export function undoLogObject(ctx: Context, dataset: string, undoLog: UndoLog): LakeObject {
  const version = undoLog.moves.some(({ leavesInbox }) => leavesInbox) ? INBOX_MOVES_VERSION : STORED_FORMAT_VERSION;
  const body = encodeDocument({ ...undoLog, format_version: version });
  return { location: lakeLocation(ctx, `${dataset}/journal/${ctx.ids.uuid()}.json`), body };
}

export function readUndoLog(ctx: Context, location: string): Promise<UndoLog> {
  return readLakeDocument<UndoLog>(ctx, location, INBOX_MOVES_VERSION);
}

export function undoEntryWrite(dataset: string, entry: UndoEntry): LedgerWrite {
  return putItem(undoEntryKey(dataset, entry.sequence), entry);
}

export function undoEntryDelete(dataset: string, { sequence }: UndoEntry): LedgerWrite {
  return deleteItem(undoEntryKey(dataset, sequence));
}

/** Oldest first. */
export function undoEntriesAfter(ctx: Context, dataset: string, sequence: number): Promise<UndoEntry[]> {
  const { pk, sk } = undoEntryKey(dataset, sequence + 1);
  const range = { from: sk, to: undoEntryKey(dataset, Number.MAX_SAFE_INTEGER).sk };
  return queryBodies<UndoEntry>(ctx, { hash: pk, range });
}

/** The logs of the snapshots after this one, oldest first. */
export async function undoLogsSince(ctx: Context, dataset: string, sequence: number): Promise<UndoLog[]> {
  const entries = await undoEntriesAfter(ctx, dataset, sequence);
  return mapConcurrent(entries, REQUEST_CONCURRENCY, ({ location }) => readUndoLog(ctx, location));
}

/** Every edit that snapshots after this one came with, oldest first. */
export async function editsSince(ctx: Context, dataset: string, sequence: number): Promise<StateEdit[]> {
  return (await undoLogsSince(ctx, dataset, sequence)).flatMap(({ edits }) => edits);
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

export function itemsOfEdit(edit: StateEdit): number {
  return itemsOfBytes(bytesOfWrite(editWrite(edit)));
}

/** Once the pointer is swapped, a step that DynamoDB refuses would pause the table for good. */
export function assertApplicable({ edits }: UndoLog): void {
  const { key } = edits.find((edit) => bytesOfWrite(editWrite(edit)) > MAX_ITEM_BYTES) ?? {};
  if (key) throw new InfraError(INVALID_WRITE, `The ledger item ${key.pk}/${key.sk} would be too large for DynamoDB.`);
}

/** The most items that a move writes: the delivery, its row and a notice. */
export function itemsOfMove({ state, endsWait, leavesInbox, was }: DeliveryMove): number {
  // One that was not loaded may since have been retried, and have a row in the inbox or among the waiting parts.
  if (was) return 1 + Number(was.state !== 'loaded') * 2 + Number(state === 'quarantined' || state === 'failed');
  return 1 + Number((endsWait ?? leavesInbox) !== undefined) + Number(state === 'quarantined' || state === 'failed');
}

/** Where the steps that start at `from` and fit in this many items end. It takes at least one. */
export function endOfSteps(undoLog: UndoLog, from: number, items: number): number {
  const { edits, moves } = undoLog;
  let end = from;
  for (let room = items; end < stepCount(undoLog); end++) {
    room -= end < edits.length ? itemsOfEdit(edits[end]) : itemsOfMove(moves[end - edits.length]);
    if (room < 0 && end > from) break;
  }
  return end;
}

/** The writes for the steps in [from, to): the edits come first, then the moves. */
export async function stepWrites(ctx: Context, undoLog: UndoLog, from: number, to: number): Promise<LedgerWrite[]> {
  const { edits } = undoLog;
  const moves = undoLog.moves.slice(Math.max(0, from - edits.length), Math.max(0, to - edits.length));
  const ids = moves.map(({ id }) => id);
  const deliveries = await getDeliveries(ctx, ids);
  const moveWrites = moves.flatMap(({ id, from: expected, set, endsWait, leavesInbox, via = [], was, ...move }) => {
    const delivery = deliveries.get(id);
    if (was) return overrule(ctx, delivery ?? newDelivery(was.arrival, ctx.clock.now()), was, move, set);
    if (!delivery) throw new Error(`The ledger has no delivery ${id}`);
    if (expected !== undefined && delivery.state !== expected) return [];
    const next = [...via, move].reduce<Delivery>((last, each) => moved(last, each, ctx.clock.now()), {
      ...delivery,
      ...set,
    });
    const writes = [deliveryWrite(next), ...noticeWrites(next)];
    if (endsWait !== undefined) writes.push(waitingDelete(endsWait, id));
    if (leavesInbox !== undefined)
      writes.push(inboxDelete({ dataset: leavesInbox, delivery: id, position: positionOf(delivery) }));
    return writes;
  });
  return [...edits.slice(from, to).map(editWrite), ...moveWrites];
}

function overrule(
  ctx: Context,
  delivery: Delivery,
  was: Judgement,
  move: Move,
  set?: Partial<Delivery>,
): LedgerWrite[] {
  const { id, dataset, state, generation } = delivery;
  const next = moved(
    { ...delivery, ...findingsOf(set), generation: generation + 1, crashes: 0 },
    move,
    ctx.clock.now(),
  );
  const writes = [deliveryWrite(next), ...(next.state === state ? [] : noticeWrites(next))];
  if (dataset === undefined || was.state === 'loaded') return writes;
  const row = state === 'staged' ? [inboxDelete({ dataset, delivery: id, position: positionOf(delivery) })] : [];
  return [...writes, ...row, waitingDelete(dataset, id)];
}
