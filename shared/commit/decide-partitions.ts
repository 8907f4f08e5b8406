// The replace_partitions mode, in which a delivery competes for each partition that it has rows in.
import { partitionName, rowCountOf, type DataFile } from '../core/data-file.js';
import type { LedgerKey } from '../ledger/items.js';
import { contentKey, slotKey, type Holding, type Slot } from '../ledger/loaded-deliveries.js';
import { isBelow, orderAgainst, type Order } from '../ledger/order.js';
import type { Revision } from '../table/transaction.js';
import { slotKeyOf } from './decide-scope.js';
import {
  claimSlot,
  duplicateOf,
  holdingOf,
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
  slot: Slot | undefined;
  occupant: Holding | undefined;
}

/** Judges a delivery, and records the result in the revision's marks. */
export async function decideByPartition(revision: Revision, candidate: Candidate): Promise<Decision> {
  const { delivery, contract } = candidate;
  const ownKey = slotKeyOf(contract, delivery);
  const ownSlot = await revision.marks.get<Slot>(ownKey);
  const order = await orderAgainst(revision.ctx, delivery, ownSlot?.order);
  const contests = await contestsOf(revision, candidate);

  const original = repeatedIn(contests, candidate);
  if (original) {
    const elsewhere = contests.flatMap(({ occupant }) => (occupant && occupant.key !== delivery.key ? [occupant] : []));
    const repeatKeys = elsewhere.map(({ id }) => slotKey(contract.dataset, 'repeat', id));
    for (const key of [ownKey, ...contests.map((contest) => contest.key), ...repeatKeys])
      await claimSlot(revision, key, order);
    return duplicateOf(original);
  }
  const { resend } = contract.write;
  const predecessor = await revision.holdings.find(ownSlot?.live);
  const late = isBelow(order, ownSlot?.order);
  if (late && resend === 'replace') return { kind: 'skip', move: supersededBy(predecessor) };
  const won = contests.filter(({ slot }) => !isBelow(order, slot?.order));
  // A correction must also take its predecessor out of the partitions that it no longer covers.
  const mayCorrect = !late && resend !== 'append' && predecessor && strands(predecessor, won);
  const corrected = mayCorrect && !(await isRepeatedSince(revision, predecessor, order)) ? predecessor : undefined;
  if (corrected && resend === undefined)
    return undeclaredResend(corrected, ', with rows in partitions that this file lacks');
  if (won.length === 0 && contests.length > 0 && !corrected) {
    return { kind: 'skip', move: supersededBy(contests[0].occupant) };
  }
  // Nothing ever displaces an empty file, so their holdings would pile up in one item until it no longer fitted.
  const [twin] = isEmpty(candidate) && !corrected ? await revision.holdings.withContent(delivery) : [];
  if (twin && !delivery.released) {
    await claimSlot(revision, ownKey, order);
    return duplicateOf(twin);
  }

  const files = won.flatMap((contest) => contest.files);
  const holding = holdingOf(candidate, order, files);
  if (corrected) await revision.retire(corrected, supersededBy(delivery));
  for (const contest of won) {
    await displace(revision, contest.slot, holding);
    await claimSlot(revision, contest.key, order, { ...holding, rows: rowCountOf(contest.files) });
  }
  await revision.holdings.add(holding);
  await claimSlot(revision, ownKey, order, holding);
  const left = holding.rows - holding.liveRows;
  const message = `${left} of its rows were left out, because newer deliveries hold their partitions.`;
  const note = left > 0 ? { code: 'partly_superseded', message } : undefined;
  const clears = new Set(won.filter(({ occupant }) => occupant).map(({ name }) => name));
  return { kind: 'load', order, files, replaces: corrected ? [corrected] : [], clears, note };
}

async function contestsOf({ marks, holdings }: Revision, { staged, contract }: Candidate): Promise<Contest[]> {
  const byName = new Map<string, DataFile[]>();
  for (const file of staged.files) byName.set(partitionName(file), [...(byName.get(partitionName(file)) ?? []), file]);
  const keys = [...byName.keys()].map((name) => slotKey(contract.dataset, 'partition', name));
  await marks.fetch(keys);
  const slots = await Promise.all(keys.map((key) => marks.get<Slot>(key)));
  await marks.fetch(slots.flatMap((slot) => (slot?.live ? [contentKey(contract.dataset, slot.live)] : [])));
  const occupants = await Promise.all(slots.map((slot) => holdings.find(slot?.live)));
  return [...byName].map(([name, files], at) => ({
    name,
    files,
    key: keys[at],
    slot: slots[at],
    occupant: occupants[at],
  }));
}

/** The original, when every partition already holds these very bytes. */
function repeatedIn(contests: Contest[], { delivery }: Candidate): Holding | undefined {
  const repeats = contests.every(
    ({ occupant }) => occupant?.sha256 === delivery.sha256 && occupant.businessDate === delivery.businessDate,
  );
  return repeats && !delivery.released ? contests[0]?.occupant : undefined;
}

/** The rows then stand for a delivery that is newer than the correction, and under a key that it does not correct. */
async function isRepeatedSince({ marks, table }: Revision, { id }: Holding, order: Order): Promise<boolean> {
  return isBelow(order, (await marks.get<Slot>(slotKey(table.name, 'repeat', id)))?.order);
}

/** Whether some of a holding's rows lie outside these partitions. */
function strands(holding: Holding, won: Contest[]): boolean {
  const covered = won.filter(({ occupant }) => occupant?.id === holding.id);
  return covered.reduce((rows, { slot }) => rows + (slot?.live?.rows ?? 0), 0) < holding.liveRows;
}

/** Takes one partition from its occupant, which is superseded once it has none left. */
async function displace(revision: Revision, slot: Slot | undefined, winner: Holding): Promise<void> {
  const occupant = await revision.holdings.find(slot?.live);
  if (!occupant || !slot?.live) return;
  const liveRows = occupant.liveRows - slot.live.rows;
  if (liveRows > 0) await revision.holdings.update({ ...occupant, liveRows });
  else await revision.retire(occupant, supersededBy(winner));
}
