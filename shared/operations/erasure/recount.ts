// Makes the ledger say what it would if the erased rows had been left out when their files loaded: in the table state,
// and in the undo logs, from which a rollback takes the state of an older snapshot.
import { currentFacts, scopeNameOf } from '../../commit/modes/decision.js';
import { readTombstones, setTombstones, tombstoneFilesIn, tombstonesKey } from '../../commit/upsert/tombstones.js';
import { mapConcurrent } from '../../core/concurrent.js';
import { partitionName, type DataFile } from '../../core/data-file.js';
import type { Delivery, DeliveryState, Judgement, Move } from '../../core/delivery.js';
import { DELIVERY_ORDER } from '../../core/lineage.js';
import { plural } from '../../core/wording.js';
import { dataFileToJson } from '../../iceberg/data-file-json.js';
import { tableFields, type Snapshot } from '../../iceberg/metadata.js';
import type { Context } from '../../ledger/context.js';
import { getDeliveries } from '../../ledger/deliveries.js';
import type { Erasure } from '../../ledger/erasures.js';
import type { LedgerKey } from '../../ledger/items.js';
import { REQUEST_CONCURRENCY, writeLakeObjects } from '../../ledger/lake-objects.js';
import {
  deliveryIdsOf,
  loadedPartition,
  scopeKey,
  type LoadedDelivery,
  type ReplaceScope,
} from '../../ledger/loaded-deliveries.js';
import { keyText, type StateEdit } from '../../ledger/table-state.js';
import { readUndoLog, undoEntriesAfter, undoEntryKey, undoLogObject } from '../../ledger/undo-log.js';
import { readContractHistory } from '../../table/contract-history.js';
import { readContractVersion } from '../../table/contract-versions.js';
import type { TableTransaction } from '../../table/transaction.js';
import { mostByDelivery, rowsByDelivery, type Hit, type StoredRows, type Survey } from './stored-rows.js';

/** The erased rows of one snapshot. */
interface Losses {
  byDelivery: Map<string, number>;
  /** By the key of a partition's replace scope, as text. */
  byScope: Map<string, { key: LedgerKey; rows: number }>;
  /** An upsert's counts are those of its files, and not of what is left of them. */
  isUpsert: boolean;
}

/** In any other state, a delivery's counts are those of a check that is still to come or that loaded nothing. */
const HAVE_LOADED: DeliveryState[] = ['loaded', 'superseded', 'unloaded', 'rolled_back'];

/** Call before the transaction's metadata changes. */
export async function recount(
  tx: TableTransaction,
  erasure: Erasure,
  { hits }: Survey,
  stored: StoredRows,
  redact: (message: string) => string,
): Promise<void> {
  const { ctx, table, metadata, state } = tx;
  const deliveries = await getDeliveries(
    tx.ctx,
    [...new Set([...hits.values()].flat())].flatMap(({ byDelivery }) => [...byDelivery.keys()]),
  );
  const scopesOf = await partitionScopes(tx, deliveries);
  const losses = [...hits].map(([snapshot, found]) => ({
    sequence: snapshot['sequence-number'],
    ...lossesOf(tx, snapshot, found, scopesOf),
  }));
  const most = mostByDelivery(hits);

  const entries = await undoEntriesAfter(ctx, table.name, (metadata.snapshots.at(0)?.['sequence-number'] ?? 1) - 1);
  const logs = await mapConcurrent(entries, REQUEST_CONCURRENCY, async (entry) => ({
    entry,
    log: await readUndoLog(ctx, entry.location),
  }));
  const tombstonesIn = await rewriteTombstones(
    tx,
    stored,
    logs.flatMap(({ log }) => log.edits),
  );
  const rebuilds = logs.filter(({ log }) => log.supplanted).map(({ entry }) => entry.sequence);
  /** A rebuild reads a file anew, so the counts from before a snapshot go by the snapshots since the last one. */
  const countsBefore = (sequence: number): Map<string, number> => {
    const from = rebuilds.findLast((each) => each < sequence) ?? 0;
    const isWithin = ({ 'sequence-number': each }: Snapshot): boolean => each >= from && each < sequence;
    return new Map([...most, ...mostByDelivery(new Map([...hits].filter(([snapshot]) => isWithin(snapshot))))]);
  };

  await state.fetch(entries.map(({ sequence }) => undoEntryKey(table.name, sequence)));
  await mapConcurrent(logs, REQUEST_CONCURRENCY, async ({ entry, log }) => {
    // An earlier value counts only for the snapshots just before its commit, so any of those that is kept will do.
    const then = losses.findLast(({ sequence }) => sequence < entry.sequence);
    const edits = log.edits.map((edit) => {
      if (isTombstones(tx, edit))
        return { ...edit, before: tombstonesIn(edit.before), after: tombstonesIn(edit.after) };
      return then ? { ...edit, before: lessened(tx, edit.key, edit.before, then, most) } : edit;
    });
    const counts = log.supplanted && countsBefore(entry.sequence);
    const moves = await mapConcurrent(log.moves, REQUEST_CONCURRENCY, async (move) => {
      const rows = move.was && (await rowsWithout(ctx, erasure, move.was, counts?.get(move.id)));
      return {
        ...redacted(move, redact),
        was: move.was && { ...redacted(move.was, redact), rows: rows ?? move.was.rows },
      };
    });
    if (JSON.stringify([edits, moves]) === JSON.stringify([log.edits, log.moves])) return;
    const object = undoLogObject(ctx, table.name, { ...log, edits, moves });
    await writeLakeObjects(ctx, [object]);
    await state.set(undoEntryKey(table.name, entry.sequence), { ...entry, location: object.location });
  });

  const now = losses.at(-1);
  if (!now) return;
  const counts = countsBefore(Infinity);
  for (const entry of await tx.loaded.holding([...deliveries.values()].filter(({ state }) => state === 'loaded'))) {
    if (isWhole(entry, now)) for (const id of deliveryIdsOf(entry)) counts.set(id, now.byDelivery.get(id) ?? 0);
    await tx.loaded.update(lessenedEntry(entry, now, most));
  }
  const scopes = [...now.byScope.values()].map(({ key }) => key);
  await tx.state.fetch(scopes);
  for (const key of scopes) await tx.state.set(key, lessened(tx, key, await tx.state.get(key), now, most));
  for (const delivery of deliveries.values()) await countAsErased(tx, erasure, delivery, counts.get(delivery.id) ?? 0);
}

/** Gives the replace scopes that a delivery's rows in a file can be under, by every contract that the table has had. */
async function partitionScopes(
  { ctx, table, metadata }: TableTransaction,
  deliveries: Map<string, Delivery>,
): Promise<(id: string, file: DataFile) => LedgerKey[]> {
  const history = deliveries.size > 0 ? await readContractHistory(ctx, metadata) : [];
  const versions = await mapConcurrent(history, REQUEST_CONCURRENCY, ({ hash }) => readContractVersion(ctx, hash));
  const contracts = versions.map(({ contract }) => contract).filter(({ write }) => write.mode === 'replace_partitions');
  return (id, file) => {
    const delivery = deliveries.get(id);
    const names = delivery ? contracts.map((contract) => scopeNameOf(contract, currentFacts(contract, delivery))) : [];
    return [...new Set(names)].map((name) => scopeKey(table.name, 'partition', partitionName(file) + name));
  };
}

function lossesOf(
  { metadata }: TableTransaction,
  snapshot: Snapshot,
  hits: Hit[],
  scopesOf: (id: string, file: DataFile) => LedgerKey[],
): Losses {
  const isUpsert = tableFields(metadata, snapshot).some(({ name }) => name === DELIVERY_ORDER);
  const losses: Losses = { byDelivery: rowsByDelivery(hits), byScope: new Map(), isUpsert };
  for (const { file, byDelivery } of hits) {
    for (const [id, rows] of byDelivery) {
      for (const key of scopesOf(id, file)) {
        losses.byScope.set(keyText(key), { key, rows: rows + (losses.byScope.get(keyText(key))?.rows ?? 0) });
      }
    }
  }
  return losses;
}

/** The value of an item of the table state, in a snapshot that loses these rows. */
function lessened(
  { table }: TableTransaction,
  key: LedgerKey,
  value: unknown,
  losses: Losses,
  most: Map<string, number>,
): unknown {
  if (value === undefined) return value;
  if (key.pk === loadedPartition(table.name))
    return (value as LoadedDelivery[]).map((entry) => lessenedEntry(entry, losses, most));
  const lost = losses.byScope.get(keyText(key));
  const { live } = value as ReplaceScope;
  return lost && live ? { ...value, live: { ...live, rows: live.rows - lost.rows } } : value;
}

function isWhole({ rows, liveRows }: LoadedDelivery, { isUpsert }: Losses): boolean {
  return rows === liveRows && !isUpsert;
}

function lessenedEntry(entry: LoadedDelivery, losses: Losses, most: Map<string, number>): LoadedDelivery {
  const sum = (counts: Map<string, number>): number =>
    deliveryIdsOf(entry).reduce((rows, id) => rows + (counts.get(id) ?? 0), 0);
  const live = sum(losses.isUpsert ? most : losses.byDelivery);
  return { ...entry, rows: entry.rows - (isWhole(entry, losses) ? live : sum(most)), liveRows: entry.liveRows - live };
}

function isTombstones({ table }: TableTransaction, { key }: StateEdit): boolean {
  return keyText(key) === keyText(tombstonesKey(table.name));
}

/** Only the table state and the undo logs list tombstones. Gives the function that corrects such a list. */
async function rewriteTombstones(
  tx: TableTransaction,
  stored: StoredRows,
  edits: StateEdit[],
): Promise<(list: unknown) => unknown> {
  const { table, metadata, state } = tx;
  const standing = await readTombstones(state, table.name);
  const listed = edits
    .filter((edit) => isTombstones(tx, edit))
    .flatMap(({ before, after }) => [before, after].flatMap(tombstoneFilesIn));
  const distinct = new Map([...standing, ...listed].map((file) => [file.location, file]));
  const replacements = await stored.rewriteTombstones(metadata, [...distinct.values()]);
  const isReplaced = ({ location }: DataFile): boolean => replacements.has(location);
  const replaced = (files: DataFile[]): DataFile[] =>
    files.flatMap((file) => (isReplaced(file) ? (replacements.get(file.location) ?? []) : file));
  if (standing.some(isReplaced)) await setTombstones(state, table.name, replaced(standing));
  return (list) =>
    tombstoneFilesIn(list).some(isReplaced) ? replaced(tombstoneFilesIn(list)).map(dataFileToJson) : list;
}

/** The reason for a quarantine may quote the file. */
function redacted<T extends Move>(move: T, redact: (message: string) => string): T {
  const { state, reason } = move;
  return state === 'quarantined' && reason ? { ...move, reason: { ...reason, message: redact(reason.message) } } : move;
}

/** Undefined if its counts are right as they are. */
async function rowsWithout(
  ctx: Context,
  { number }: Erasure,
  { state, rows, contract }: Judgement,
  lost = 0,
): Promise<Delivery['rows']> {
  if (!rows || contract === undefined || lost === 0 || !HAVE_LOADED.includes(state)) return undefined;
  // It has been checked since the erasure began, and counted these rows then.
  if (((await readContractVersion(ctx, contract)).erasures?.count ?? 0) >= number) return undefined;
  const { accepted, erased = 0, erasedLater = 0 } = rows;
  const count = Math.min(lost, accepted);
  return { ...rows, accepted: accepted - count, erased: erased + count, erasedLater: erasedLater + count };
}

async function countAsErased(tx: TableTransaction, erasure: Erasure, delivery: Delivery, count: number): Promise<void> {
  const { id, state, reason } = delivery;
  const rows = await rowsWithout(tx.ctx, erasure, delivery, count);
  const note = `Erasure ${erasure.number} removed ${plural(count, 'row')}.`;
  if (rows) tx.move(id, { from: state, state, reason, actor: erasure.actor, note, set: { rows } });
}
