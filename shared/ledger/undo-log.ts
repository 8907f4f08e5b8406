// A journal lists what one revision changed in the ledger. A rollback reads journals backwards. A revision too large
// for one transaction is also finished from its journal, a transaction at a time, before the table takes another.
import { mapConcurrent } from '../core/concurrent.js';
import { moved, type Move } from '../core/delivery.js';
import type { Context } from './context.js';
import { deliveryWrite, getDeliveries } from './deliveries.js';
import { deleteItem, getBody, putItem, queryBodies, type LedgerKey, type LedgerWrite } from './items.js';
import { lakeLocation, readLakeDocument, REQUEST_CONCURRENCY, type LakeObject } from './lake-objects.js';
import { encodeDocument } from './stored-json.js';
import { markWrite, type MarkEdit } from './table-state.js';

export interface DeliveryMove extends Move {
  id: string;
}

interface Journal {
  edits: MarkEdit[];
  moves: DeliveryMove[];
}

export interface JournalEntry {
  /** The sequence number of the snapshot that the revision made. */
  sequence: number;
  location: string;
}

/** While a table has one of these it is paused. `done` counts the journal's steps that have been applied. */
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

export function journalObject(ctx: Context, dataset: string, journal: Journal): LakeObject {
  return { location: lakeLocation(ctx, `${dataset}/journal/${ctx.ids.uuid()}.json`), body: encodeDocument(journal) };
}

export function readJournal(ctx: Context, location: string): Promise<Journal> {
  return readLakeDocument<Journal>(ctx, location);
}

export function journalEntryWrite(dataset: string, entry: JournalEntry): LedgerWrite {
  return putItem(entryKey(dataset, entry.sequence), entry);
}

export function journalEntryDelete(dataset: string, { sequence }: JournalEntry): LedgerWrite {
  return deleteItem(entryKey(dataset, sequence));
}

/** Oldest first. */
export function journalEntriesAfter(ctx: Context, dataset: string, sequence: number): Promise<JournalEntry[]> {
  const { pk, sk } = entryKey(dataset, sequence + 1);
  const range = { from: sk, to: entryKey(dataset, Number.MAX_SAFE_INTEGER).sk };
  return queryBodies<JournalEntry>(ctx, { hash: pk, range });
}

/** Every edit that snapshots after this one came with, oldest first. */
export async function editsSince(ctx: Context, dataset: string, sequence: number): Promise<MarkEdit[]> {
  const entries = await journalEntriesAfter(ctx, dataset, sequence);
  const journals = await mapConcurrent(entries, REQUEST_CONCURRENCY, ({ location }) => readJournal(ctx, location));
  return journals.flatMap(({ edits }) => edits);
}

export function readUnfinished(ctx: Context, dataset: string): Promise<Unfinished | undefined> {
  return getBody<Unfinished>(ctx, unfinishedKey(dataset));
}

export function unfinishedWrite(dataset: string, unfinished: Unfinished | undefined): LedgerWrite {
  return unfinished ? putItem(unfinishedKey(dataset), unfinished) : deleteItem(unfinishedKey(dataset));
}

export function stepCount({ edits, moves }: Journal): number {
  return edits.length + moves.length;
}

/** The writes for the steps in [from, to): the edits come first, then the moves. */
export async function stepWrites(ctx: Context, journal: Journal, from: number, to: number): Promise<LedgerWrite[]> {
  const { edits } = journal;
  const moves = journal.moves.slice(Math.max(0, from - edits.length), Math.max(0, to - edits.length));
  const ids = moves.map(({ id }) => id);
  const deliveries = await getDeliveries(ctx, ids);
  const moveWrites = moves.map(({ id, ...move }) => {
    const delivery = deliveries.get(id);
    if (!delivery) throw new Error(`The ledger has no delivery ${id}`);
    return deliveryWrite(moved(delivery, move, ctx.clock.now()));
  });
  return [...edits.slice(from, to).map(markWrite), ...moveWrites];
}
