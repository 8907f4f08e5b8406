// Makes the ledger say what it would if the erased rows had been left out when their files loaded: in the table state,
// and in the undo logs, from which a rollback takes the state of an older snapshot.
import { currentFacts, scopeNameOf } from '../../commit/modes/decision.js';
import { readTombstones, setTombstones, tombstoneFilesIn, tombstonesKey } from '../../commit/upsert/tombstones.js';
import { mapConcurrent } from '../../core/concurrent.js';
import { partitionName, type DataFile } from '../../core/data-file.js';
import type { Delivery, DeliveryState } from '../../core/delivery.js';
import { DELIVERY_ORDER } from '../../core/lineage.js';
import { plural } from '../../core/wording.js';
import { dataFileToJson } from '../../iceberg/data-file-json.js';
import { tableFields, type Snapshot } from '../../iceberg/metadata.js';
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
): Promise<void> {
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

  // An earlier value counts only for the snapshots just before its commit, so any of those that is kept will do.
  await rewriteUndoLogs(tx, stored, (sequence, { key, before }) => {
    const then = losses.findLast((each) => each.sequence < sequence);
    return then ? lessened(tx, key, before, then, most) : before;
  });
  const now = losses.at(-1);
  if (!now) return;
  const counts = new Map(most);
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

/** Tombstones are rewritten here too, since only the table state and the undo logs list them. */
async function rewriteUndoLogs(
  tx: TableTransaction,
  stored: StoredRows,
  earlierValue: (sequence: number, edit: StateEdit) => unknown,
): Promise<void> {
  const { ctx, table, metadata, state } = tx;
  const entries = await undoEntriesAfter(ctx, table.name, (metadata.snapshots.at(0)?.['sequence-number'] ?? 1) - 1);
  const logs = await mapConcurrent(entries, REQUEST_CONCURRENCY, ({ location }) => readUndoLog(ctx, location));
  const isTombstones = ({ key }: StateEdit): boolean => keyText(key) === keyText(tombstonesKey(table.name));
  const standing = await readTombstones(state, table.name);
  const listed = logs
    .flatMap(({ edits }) => edits.filter(isTombstones))
    .flatMap(({ before, after }) => [before, after].flatMap(tombstoneFilesIn));
  const distinct = new Map([...standing, ...listed].map((file) => [file.location, file]));
  const replacements = await stored.rewriteTombstones(metadata, [...distinct.values()]);
  const replaced = (files: DataFile[]): DataFile[] =>
    files.flatMap((file) => (replacements.has(file.location) ? (replacements.get(file.location) ?? []) : file));
  const replacedIn = (value: unknown): unknown => value && replaced(tombstoneFilesIn(value)).map(dataFileToJson);
  if (standing.some(({ location }) => replacements.has(location)))
    await setTombstones(state, table.name, replaced(standing));

  await state.fetch(entries.map(({ sequence }) => undoEntryKey(table.name, sequence)));
  await mapConcurrent(entries, REQUEST_CONCURRENCY, async ({ sequence }, at) => {
    const edits = logs[at].edits.map((edit) => {
      if (!isTombstones(edit)) return { ...edit, before: earlierValue(sequence, edit) };
      return replacements.size > 0 ? { ...edit, before: replacedIn(edit.before), after: replacedIn(edit.after) } : edit;
    });
    if (JSON.stringify(edits.map(valuesOf)) === JSON.stringify(logs[at].edits.map(valuesOf))) return;
    const object = undoLogObject(ctx, table.name, { ...logs[at], edits });
    await writeLakeObjects(ctx, [object]);
    await state.set(undoEntryKey(table.name, sequence), { ...entries[at], location: object.location });
  });
}

function valuesOf({ before, after }: StateEdit): unknown[] {
  return [before, after];
}

async function countAsErased(
  tx: TableTransaction,
  { number, actor }: Erasure,
  { id, state, reason, rows, contract }: Delivery,
  count: number,
): Promise<void> {
  if (!rows || contract === undefined || count === 0 || !HAVE_LOADED.includes(state)) return;
  // It has been checked again since the erasure began, and counted these rows then.
  if (((await readContractVersion(tx.ctx, contract)).erasures?.count ?? 0) >= number) return;
  const { accepted, erased = 0, erasedLater = 0 } = rows;
  const set = {
    rows: { ...rows, accepted: accepted - count, erased: erased + count, erasedLater: erasedLater + count },
  };
  tx.move(id, { from: state, state, reason, actor, note: `Erasure ${number} removed ${plural(count, 'row')}.`, set });
}
