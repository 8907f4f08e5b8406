// The replace_partitions mode, in which a delivery competes for each partition that it has rows in.
import { partitionName, rowCountOf, type DataFile } from '../../core/data-file.js';
import { groupBy } from '../../core/group-by.js';
import type { LedgerKey } from '../../ledger/items.js';
import {
  contentKey,
  scopeKey,
  deliveryIdsOf,
  type LoadedDelivery,
  type ReplaceScope,
} from '../../ledger/loaded-deliveries.js';
import { highestOrder, isBelow, orderAgainst, type Order } from '../../ledger/order.js';
import type { TableTransaction } from '../../table/transaction.js';
import { scopeKeyOf } from './by-scope.js';
import {
  claimScope,
  duplicateOf,
  loadedDeliveryOf,
  supersededBy,
  undeclaredResend,
  scopeNameOf,
  undeclaredBatch,
  isSameOrigin,
  type Candidate,
  type Decision,
} from './decision.js';

interface Contest {
  name: string;
  key: LedgerKey;
  files: DataFile[];
  /** The candidate's rows that are in the partition already. */
  keptRows: number;
  scope: ReplaceScope | undefined;
  occupant: LoadedDelivery | undefined;
}

export function partitionKeyOf(candidate: Candidate, partition: string): LedgerKey {
  return scopeKey(candidate.contract.dataset, 'partition', partition + scopeNameOf(candidate.contract, candidate));
}

/** Judges a delivery, and records the result in the table state. */
export async function decideByPartition(tx: TableTransaction, candidate: Candidate): Promise<Decision> {
  const { contract } = candidate;
  const ownKey = scopeKeyOf(candidate);
  const ownScope = await tx.state.get<ReplaceScope>(ownKey);
  const contests = await contestsOf(tx, candidate);
  // A version of the key from the same second may still hold a partition after the key has moved on.
  const rivals = [ownScope, ...contests.map(({ scope }) => scope)].map((scope) => scope?.order);
  const tied = rivals.filter((rival) => rival?.base === candidate.order.base);
  const order = await orderAgainst(tx.ctx, candidate, highestOrder(tied));
  const occupants = contests.flatMap(({ occupant }) => occupant ?? []);
  const unbatched = undeclaredBatch(candidate, occupants);
  if (unbatched) return unbatched;
  const original = repeatedIn(contests, candidate);
  if (original) {
    const elsewhere = occupants.filter(({ key }) => key !== candidate.key);
    const repeatKeys = elsewhere.map(({ id }) => scopeKey(contract.dataset, 'repeat', id));
    for (const key of [ownKey, ...contests.map((contest) => contest.key), ...repeatKeys])
      await claimScope(tx, key, order);
    return duplicateOf(original);
  }

  const { resend } = contract.write;
  const predecessor = await tx.loaded.find(ownScope?.live);
  const late = isBelow(order, ownScope?.order);
  if (late && resend === 'replace') return { kind: 'skip', move: supersededBy(predecessor) };
  const isLost = ({ scope }: Contest): boolean => isBelow(order, scope?.order);
  // The rows that it has there now stand for a newer duplicate.
  if (contests.some((contest) => contest.keptRows > 0 && isLost(contest)))
    return { kind: 'skip', move: supersededBy(undefined) };
  const won = contests.filter((contest) => !isLost(contest));
  // A correction must also take its predecessor out of the partitions that it no longer covers.
  const mayCorrect = !late && resend !== 'append' && predecessor && strands(predecessor, won);
  const corrected = mayCorrect && !(await isRepeatedSince(tx, predecessor, order)) ? predecessor : undefined;
  if (corrected && resend === undefined)
    return undeclaredResend(corrected, ', with rows in partitions that this file lacks');
  if (won.length === 0 && contests.length > 0 && !corrected) {
    return { kind: 'skip', move: supersededBy(contests[0].occupant) };
  }

  // Nothing ever displaces an empty file, so their entries would pile up in one item until it no longer fitted.
  const twins = candidate.rows === 0 && !corrected && !candidate.released ? await tx.loaded.withContent(candidate) : [];
  const twin = twins.find((entry) => isSameOrigin(candidate, entry));
  if (twin) {
    await claimScope(tx, ownKey, order);
    return duplicateOf(twin);
  }

  const files = won.flatMap((contest) => contest.files);
  const entry = loadedDeliveryOf(candidate, order, files);
  if (corrected) await tx.retire(corrected, supersededBy(candidate));
  const taken = won.filter(({ occupant }) => occupant && occupant !== corrected);
  for (const contest of won) {
    await displace(tx, contest.scope, entry);
    await claimScope(tx, contest.key, order, { ...entry, rows: rowCountOf(contest.files) + contest.keptRows });
  }
  await tx.loaded.add(entry);
  await claimScope(tx, ownKey, order, entry);

  const left = entry.rows - entry.liveRows;
  const message = `${left} of its rows were left out, because newer deliveries hold their partitions.`;
  const note = left > 0 ? { code: 'partly_superseded', message } : undefined;
  const clears = {
    ids: [...new Set(taken.flatMap(({ occupant }) => occupant ?? []))].flatMap(deliveryIdsOf),
    rows: taken.reduce((rows, { scope }) => rows + (scope?.live?.rows ?? 0), 0),
    partitions: new Set(taken.map(({ name }) => name)),
  };
  return { kind: 'load', order, files: [files], replaces: corrected ? [corrected] : [], clears, note };
}

async function contestsOf({ state, loaded }: TableTransaction, candidate: Candidate): Promise<Contest[]> {
  const { contract, kept } = candidate;
  const byName = groupBy(candidate.files.flat(), partitionName);
  const names = [...new Set([...byName.keys(), ...(kept?.byPartition.keys() ?? [])])];
  const keys = names.map((name) => partitionKeyOf(candidate, name));
  await state.fetch(keys);
  const scopes = await Promise.all(keys.map((key) => state.get<ReplaceScope>(key)));
  await state.fetch(scopes.flatMap((scope) => (scope?.live ? [contentKey(contract.dataset, scope.live)] : [])));
  const occupants = await Promise.all(scopes.map((scope) => loaded.find(scope?.live)));
  return names.map((name, at) => ({
    name,
    files: byName.get(name) ?? [],
    keptRows: kept?.byPartition.get(name) ?? 0,
    key: keys[at],
    scope: scopes[at],
    occupant: occupants[at],
  }));
}

/** The original, when every partition already holds these very bytes. */
function repeatedIn(contests: Contest[], candidate: Candidate): LoadedDelivery | undefined {
  const repeats = contests.every(
    ({ occupant }) =>
      occupant?.sha256 === candidate.sha256 &&
      occupant.businessDate === candidate.businessDate &&
      isSameOrigin(candidate, occupant),
  );
  return repeats && !candidate.released ? contests[0]?.occupant : undefined;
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
