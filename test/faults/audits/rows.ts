// At every committed version, the rows in the Parquet files are those that the loaded deliveries imply.
import type { World } from '../engine/world.js';
import type { Row } from '../vendor-files.js';
import { demand, type Audit } from './audit.js';
import type { StoredRow } from './lake-reader.js';
import { describe, type Observer, type Sighting, type TableVersion } from './observer.js';
import { areRivals, hasBeen, isNewer, withRepeats } from './order.js';

/** A row of a vendor's file. */
interface Sent {
  from: Sighting;
  line: number;
  row: Row;
}

interface Contents {
  world: World;
  held: Sent[];
  all: Sighting[];
  loaded: Sighting[];
}

const COLUMNS = ['id', 'region', 'amount', 'seq', 'op', 'note'] as const;
const WHOLE = 'readers see whole deliveries';
const NEWEST = 'an older delivery never stands over a newer one';

export const rows: Audit = {
  async afterStep(seen, { swaps, moves }, world) {
    const loading = moves.filter(({ before, after }) => (before?.state === 'loaded') !== (after.state === 'loaded'));
    const names = [...swaps.map(({ after }) => after.plan.name), ...loading.map(({ after }) => after.dataset!)];
    for (const name of new Set(names)) await checkVersion(seen, seen.table(name), world);
    for (const { before, after } of swaps) {
      await checkRewinding(seen, before, after, world);
      if (after.snapshot?.['snapshot-id'] !== before?.snapshot?.['snapshot-id']) countDeleteFiles(after, world);
    }
  },
};

function countDeleteFiles({ plan, snapshot }: TableVersion, world: World) {
  const { operation, 'added-delete-files': added, 'removed-delete-files': removed, ...summary } = snapshot!.summary;
  if (!added && !removed) return;
  if (summary['lakegate.rollback-to']) world.count('delete file rolled back');
  else if (operation === 'replace') world.count(added ? 'delete file carried over' : 'delete file folded in');
  else if (added) world.count(plan.mode === 'upsert' ? 'delete file of an upsert' : 'delete file of a correction');
}

async function checkVersion(seen: Observer, { plan, snapshot }: TableVersion, world: World) {
  const held = (await seen.lake.rows(snapshot)).map((stored) => traced(seen, stored));
  world.count('version audited');
  world.count('row audited', held.length);
  demand(new Set(held.map(nameOf)).size === held.length, 'no row is doubled', () => held.map(nameOf).sort().join());
  const all = seen.deliveriesOf(plan.name);
  const contents = { world, held, all, loaded: all.filter(({ state }) => state === 'loaded') };
  if (plan.mode !== 'upsert') checkWhole(held, plan.mode === 'replace_partitions');
  if (seen.isPaused(plan.name)) return world.count('paused version');
  for (const { from } of held)
    demand(from.state === 'loaded', 'the ledger agrees', () => `${describe(from)} has rows.`);
  if (plan.feed) return;
  if (plan.mode === 'upsert') checkKeys(contents, plan.sequenced);
  else if (plan.mode === 'replace_partitions') checkPartitions(contents);
  else checkSlots(contents);
}

function traced(seen: Observer, stored: StoredRow): Sent {
  const [from, line] = [seen.deliveries.get(stored._delivery_id), Number(stored._source_line)];
  const row = from?.upload.file.rows.get(line);
  const same = row && COLUMNS.every((column) => String(stored[column] ?? '') === String(row[column] ?? ''));
  demand(from && same, 'values are stored exactly', () => `${Object.values(stored)} is not ${JSON.stringify(row)}.`);
  return { from, line, row };
}

function nameOf({ from, line }: Sent) {
  return `${from.id}:${line}`;
}

function sentBy(from: Sighting): Sent[] {
  return [...from.upload.file.rows].map(([line, row]) => ({ from, line, row }));
}

/** With one row of a delivery come all its others, or under replace_partitions all of that partition. */
function checkWhole(held: Sent[], byPartition: boolean) {
  const partOf = ({ from, row }: Sent) => (byPartition ? `${from.id} ${row.region}` : from.id);
  const [names, parts] = [new Set(held.map(nameOf)), new Set(held.map(partOf))];
  for (const sent of [...new Set(held.map(({ from }) => from))].flatMap(sentBy)) {
    demand(!parts.has(partOf(sent)) || names.has(nameOf(sent)), WHOLE, () => `The row ${nameOf(sent)} is missing.`);
  }
}

function checkSlots({ held, loaded }: Contents) {
  for (const delivery of loaded) {
    const hasRows = held.some(({ from }) => from === delivery);
    demand(hasRows, 'no row is lost', () => `${describe(delivery)} has no rows in the table.`);
    for (const other of loaded.filter(({ id }) => id < delivery.id)) {
      const pair = () => `${describe(delivery)} and ${describe(other)} are both there.`;
      const { mode, resend, dated } = delivery.upload.dataset!;
      // Until a contract says what a re-send means, a late one may be held or loaded, but it replaces nothing.
      const replaces = mode !== 'append' || resend === 'replace' || dated;
      demand(!replaces || !areRivals(delivery, other), 'a correction replaces what it corrects', pair);
      const repeat = delivery.etag === other.etag && delivery.upload.businessDate === other.upload.businessDate;
      demand(!repeat || delivery.released || other.released, 'the same bytes load once', pair);
    }
  }
}

function checkPartitions({ world, held, all, loaded }: Contents) {
  const owners = new Map(held.map(({ from, row }) => [row.region, from]));
  for (const { from, row } of held) {
    demand(owners.get(row.region) === from, 'a partition holds one delivery', () => `${row.region} holds two.`);
  }
  for (const { from, row } of loaded.flatMap(sentBy)) {
    const owner = owners.get(row.region);
    if (owner === from) continue;
    // A newer delivery may have taken the partition, and then been corrected by a file without it.
    const takers = owner ? withRepeats(owner, all) : all.filter((other) => other !== from && mayHaveLoaded(other));
    const covers = (other: Sighting) => sentBy(other).some((sent) => sent.row.region === row.region);
    demand(
      takers.some((other) => covers(other) && !isNewer(world, from, other)),
      owner ? NEWEST : 'no row is lost',
      () => `${describe(from)} has rows for ${row.region}, which holds ${owner ? describe(owner) : 'nothing'}.`,
    );
  }
}

/** A file that a rebuild both loaded and replaced was loaded only in the shadow, which its timeline does not show. */
function mayHaveLoaded(delivery: Sighting) {
  const wasReplayed = delivery.timeline.some(({ byRebuild, reason }) => byRebuild && reason?.code === 'superseded');
  return wasReplayed || hasBeen(delivery, 'loaded', 'duplicate');
}

/** Each key holds a version that no other beats. It is absent only if such a version deletes it. */
function checkKeys({ world, held, loaded }: Contents, sequenced: boolean) {
  const beats = (a: Sent, b: Sent) =>
    sequenced && a.row.seq !== b.row.seq ? a.row.seq! > b.row.seq! : isNewer(world, a.from, b.from);
  const sent = loaded.flatMap(sentBy);
  for (const id of new Set(sent.map(({ row }) => row.id))) {
    const versions = sent.filter(({ row }) => row.id === id);
    const winners = versions.filter((version) => !versions.some((other) => beats(other, version)));
    const present = held.filter(({ row }) => row.id === id);
    const detail = () => `Key ${id} holds [${present.map(nameOf)}], and should hold one of [${winners.map(nameOf)}].`;
    demand(present.length <= 1, 'no row is doubled', detail);
    const fits = (winner: Sent) =>
      winner.row.op === 'D' ? !present[0] : present[0] && nameOf(present[0]) === nameOf(winner);
    demand(winners.some(fits), present[0] ? NEWEST : 'no row is lost', detail);
  }
}

/** A compaction changes no row, and a rollback gives exactly the rows of its target. */
async function checkRewinding(
  seen: Observer,
  before: TableVersion | undefined,
  { snapshot }: TableVersion,
  world: World,
) {
  if (!before || !snapshot || snapshot['snapshot-id'] === before.snapshot?.['snapshot-id']) return;
  const target = snapshot.summary['lakegate.rollback-to'];
  if (target === undefined && snapshot.summary.operation !== 'replace') return;
  world.count(target === undefined ? 'compaction' : 'rollback');
  const model =
    target === undefined
      ? before.snapshot
      : before.metadata.snapshots.find((each) => `${each['snapshot-id']}` === target);
  const names = async (of: typeof model) =>
    (await seen.lake.rows(of))
      .map((row) => nameOf(traced(seen, row)))
      .sort()
      .join();
  const [expected, found] = [await names(model), await names(snapshot)];
  demand(found === expected, 'compaction and rollback keep rows', () => `[${found}] should be [${expected}].`);
}
