// The replace_partitions mode, in which a delivery competes for each partition that it has rows in.
import { partitionName, rowCountOf, type DataFile } from '../core/data-file.js';
import type { LedgerKey } from '../ledger/items.js';
import { contentKey, scopeKey, type LoadedDelivery, type ReplaceScope } from '../ledger/loaded-deliveries.js';
import { isBelow, orderAgainst, type Order } from '../ledger/order.js';
import type { TableTransaction } from '../table/transaction.js';
import { scopeKeyOf } from './decide-scope.js';
import {
  claimScope,
  duplicateOf,
  loadedDeliveryOf,
  isEmpty,
  supersededBy,
  undeclaredResend,
  type Candidate,
  type Decision,
} from './decision.js';

interface Contest {
  name: string;
  key: LedgerKey;
  files: DataFile[];
  scope: ReplaceScope | undefined;
  occupant: LoadedDelivery | undefined;
}

/** Judges a delivery, and records the result in the table state. */
export async function decideByPartition(tx: TableTransaction, candidate: Candidate): Promise<Decision> {
  const { delivery, contract } = candidate;
  const ownKey = scopeKeyOf(contract, delivery);
  const ownScope = await tx.state.get<ReplaceScope>(ownKey);
  const order = await orderAgainst(tx.ctx, delivery, ownScope?.order);
  const contests = await contestsOf(tx, candidate);

  const original = repeatedIn(contests, candidate);
  if (original) {
    const elsewhere = contests.flatMap(({ occupant }) => (occupant && occupant.key !== delivery.key ? [occupant] : []));
    const repeatKeys = elsewhere.map(({ id }) => scopeKey(contract.dataset, 'repeat', id));
    for (const key of [ownKey, ...contests.map((contest) => contest.key), ...repeatKeys])
      await claimScope(tx, key, order);
    return duplicateOf(original);
  }
  const { resend } = contract.write;
  const predecessor = await tx.loaded.find(ownScope?.live);
  const late = isBelow(order, ownScope?.order);
  if (late && resend === 'replace') return { kind: 'skip', move: supersededBy(predecessor) };
  const won = contests.filter(({ scope }) => !isBelow(order, scope?.order));
  // A correction must also take its predecessor out of the partitions that it no longer covers.
  const mayCorrect = !late && resend !== 'append' && predecessor && strands(predecessor, won);
  const corrected = mayCorrect && !(await isRepeatedSince(tx, predecessor, order)) ? predecessor : undefined;
  if (corrected && resend === undefined)
    return undeclaredResend(corrected, ', with rows in partitions that this file lacks');
  if (won.length === 0 && contests.length > 0 && !corrected) {
    return { kind: 'skip', move: supersededBy(contests[0].occupant) };
  }
  // Nothing ever displaces an empty file, so their entries would pile up in one item until it no longer fitted.
  const [twin] = isEmpty(candidate) && !corrected ? await tx.loaded.withContent(delivery) : [];
  if (twin && !delivery.released) {
    await claimScope(tx, ownKey, order);
    return duplicateOf(twin);
  }

  const files = won.flatMap((contest) => contest.files);
  const entry = loadedDeliveryOf(candidate, order, files);
  if (corrected) await tx.retire(corrected, supersededBy(delivery));
  for (const contest of won) {
    await displace(tx, contest.scope, entry);
    await claimScope(tx, contest.key, order, { ...entry, rows: rowCountOf(contest.files) });
  }
  await tx.loaded.add(entry);
  await claimScope(tx, ownKey, order, entry);
  const left = entry.rows - entry.liveRows;
  const message = `${left} of its rows were left out, because newer deliveries hold their partitions.`;
  const note = left > 0 ? { code: 'partly_superseded', message } : undefined;
  const clears = new Set(won.filter(({ occupant }) => occupant).map(({ name }) => name));
  return { kind: 'load', order, files, replaces: corrected ? [corrected] : [], clears, note };
}

async function contestsOf({ state, loaded }: TableTransaction, { staged, contract }: Candidate): Promise<Contest[]> {
  const byName = new Map<string, DataFile[]>();
  for (const file of staged.files) byName.set(partitionName(file), [...(byName.get(partitionName(file)) ?? []), file]);
  const keys = [...byName.keys()].map((name) => scopeKey(contract.dataset, 'partition', name));
  await state.fetch(keys);
  const scopes = await Promise.all(keys.map((key) => state.get<ReplaceScope>(key)));
  await state.fetch(scopes.flatMap((scope) => (scope?.live ? [contentKey(contract.dataset, scope.live)] : [])));
  const occupants = await Promise.all(scopes.map((scope) => loaded.find(scope?.live)));
  return [...byName].map(([name, files], at) => ({
    name,
    files,
    key: keys[at],
    scope: scopes[at],
    occupant: occupants[at],
  }));
}

/** The original, when every partition already holds these very bytes. */
function repeatedIn(contests: Contest[], { delivery }: Candidate): LoadedDelivery | undefined {
  const repeats = contests.every(
    ({ occupant }) => occupant?.sha256 === delivery.sha256 && occupant.businessDate === delivery.businessDate,
  );
  return repeats && !delivery.released ? contests[0]?.occupant : undefined;
}

/** Whether a newer duplicate under another key relies on these rows. The correction must then leave them. */
async function isRepeatedSince(
  { state, table }: TableTransaction,
  { id }: LoadedDelivery,
  order: Order,
): Promise<boolean> {
  return isBelow(order, (await state.get<ReplaceScope>(scopeKey(table.name, 'repeat', id)))?.order);
}

/** Whether some of a delivery's rows lie outside these partitions. */
function strands(entry: LoadedDelivery, won: Contest[]): boolean {
  const covered = won.filter(({ occupant }) => occupant?.id === entry.id);
  return covered.reduce((rows, { scope }) => rows + (scope?.live?.rows ?? 0), 0) < entry.liveRows;
}

/** Takes one partition from its occupant, which is superseded once it has none left. */
async function displace(tx: TableTransaction, scope: ReplaceScope | undefined, winner: LoadedDelivery): Promise<void> {
  const occupant = await tx.loaded.find(scope?.live);
  if (!occupant || !scope?.live) return;
  const liveRows = occupant.liveRows - scope.live.rows;
  if (liveRows > 0) await tx.loaded.update({ ...occupant, liveRows });
  else await tx.retire(occupant, supersededBy(winner));
}
