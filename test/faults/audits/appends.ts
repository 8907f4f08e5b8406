// A reader that follows a table by its `append` snapshots misses no new file, and an intermediate snapshot is sound.
import type { Snapshot } from '../../../shared/iceberg/metadata.js';
import type { World } from '../engine/world.js';
import { demand, type Audit } from './audit.js';
import type { StoredRow } from './lake-reader.js';
import { describe, snapshotsMade, type Observer, type Sighting, type TableVersion } from './observer.js';
import { areRivals } from './order.js';

const nameOf = (row: StoredRow) => `${row._delivery_id}:${row._source_line}`;
const idsOf = (rows: StoredRow[]) => new Set(rows.map((row) => row._delivery_id));

export const appends: Audit = {
  async afterStep(seen, { swaps }, world) {
    for (const { before, after } of swaps) {
      const made = snapshotsMade(before, after);
      if (made.length === 0 || after.snapshot!.summary['lakegate.rollback-to']) continue;
      const appended: StoredRow[] = [];
      for (const snapshot of made) appended.push(...(await seen.lake.appendedRows(snapshot)));
      const [earlier, now] = [await seen.lake.rows(before?.snapshot), await seen.lake.rows(after.snapshot)];
      const names = new Set(appended.map(nameOf));
      const isOnce = names.size === appended.length && !earlier.some((row) => names.has(nameOf(row)));
      demand(isOnce, 'an incremental reader gets no row twice', () => [...names].join());
      if (made.length > 1) await checkIntermediate(seen, after, made[0], now, appended, world);
      if (after.plan.mode === 'upsert') continue;
      const had = idsOf(earlier);
      const left = new Set(now.map(nameOf));
      const losers = [...idsOf(earlier.filter((row) => !left.has(nameOf(row))))].map((id) => seen.deliveries.get(id)!);
      const missed = idsOf(now.filter((row) => !had.has(row._delivery_id) && !names.has(nameOf(row))));
      for (const delivery of [...missed].map((id) => seen.deliveries.get(id)!)) {
        const corrects = losers.some((loser) => mayReplace(delivery, loser, seen));
        demand(corrects, 'an incremental reader misses no new file', () => describe(delivery));
      }
    }
  },
};

/** A batch is a correction as a whole, and a file may take its rows from one that did so in the same commit. */
function mayReplace(delivery: Sighting, loser: Sighting, seen: Observer) {
  const { place, dataset } = delivery.upload;
  if (place) return place.kind !== 'file' || dataset?.mode !== 'append' || delivery.key === loser.key;
  if (areRivals(delivery, loser)) return true;
  const between = dataset!.mode === 'replace_partitions' ? seen.deliveriesOf(dataset!.name) : [];
  return between.some(
    (other) => other.state !== 'quarantined' && areRivals(delivery, other) && areRivals(other, loser),
  );
}

/** It is the commit's result without whole deliveries, none of them a part of a batch, and no time leads to it. */
async function checkIntermediate(
  seen: Observer,
  { metadata }: TableVersion,
  first: Snapshot,
  now: StoredRow[],
  appended: StoredRow[],
  world: World,
) {
  world.count('new file beside a correction');
  const later = idsOf(appended);
  const listed = (rows: StoredRow[]) => rows.map(nameOf).sort().join();
  const [found, expected] = [await seen.lake.rows(first), now.filter((row) => !later.has(row._delivery_id))].map(
    listed,
  );
  demand(found === expected, 'readers see whole deliveries', () => `[${found}] should be [${expected}].`);
  const isPart = (id: string) => (seen.deliveries.get(id)!.upload.place?.kind ?? 'file') !== 'file';
  demand(![...later].some(isPart), 'readers see whole batches', () => [...later].join());
  const isLogged = metadata['snapshot-log'].some((entry) => entry['snapshot-id'] === first['snapshot-id']);
  demand(!isLogged, 'only a version that was current is logged', () => String(first['snapshot-id']));
}
