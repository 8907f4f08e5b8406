import { gunzipSync } from 'node:zlib';
import { locationOf } from '../../../shared/core/location.js';
import { currentSnapshot, type TableMetadata } from '../../../shared/iceberg/metadata.js';
import type { CollectorState } from '../../../shared/operations/upkeep/candidates.js';
import type { World } from '../engine/world.js';
import { GRACE_MS } from '../scenario.js';
import { demand, type Audit } from './audit.js';
import { mirrorRecords } from './mirrors.js';
import { describe, snapshotsMade, type Observer, type TableVersion } from './observer.js';

type FileList = { location: string }[];

/**
 * Every retained snapshot can be read, every staged delivery can still be committed, and a file outlives the last need
 * for it by the grace period, so that a reader who has just planned a query can finish it.
 */
export function files(): Audit {
  const lastNeeded = new Map<string, number>();
  let needed: string[] = [];
  /** A file that a mirror's record holds is not yet garbage. */
  const lastMirrored = new Map<string, number>();
  let mirrored: string[] = [];
  /** By table, the collector's list as it was last audited. */
  const lists = new Map<string, Buffer>();
  return {
    afterStep(seen, { swaps, moves, deleted }, world) {
      for (const location of mirrored) lastMirrored.set(location, world.now());
      if (world.scenario.mirrored) mirrored = mirroredFiles(seen);
      for (const { before, after } of swaps) if (before) checkSuccession(before, after);
      if (moves.length > 0 || swaps.length > 0) checkInbox(seen);
      for (const name of seen.tables.keys()) {
        const list = world.objects.peek({
          bucket: world.settings.buckets.lake,
          key: `${name}/upkeep/candidates.json.gz`,
        });
        if (!list || list === lists.get(name)) continue;
        lists.set(name, list);
        checkNoted(name, list, needed, world);
      }
      const stages = moves.some(
        ({ after }) => after.state === 'staged' || after.state === 'waiting' || after.reason?.code === 'held',
      );
      if (deleted.length === 0 && swaps.length === 0 && !stages) return;
      for (const location of needed) lastNeeded.set(location, world.now());
      needed = [...[...seen.tables.values()].flatMap((table) => tableFiles(seen, table)), ...stagedFiles(seen, world)];
      for (const location of needed) seen.lake.bytes(location, 'A table or an inbox');
      for (const location of deleted.filter((each) => !each.startsWith(`s3://${world.settings.buckets.raw}/`))) {
        world.count(location.includes('/data/') ? 'data file collected' : 'other file collected');
        const idleMs = world.now() - (lastNeeded.get(location) ?? 0);
        const detail = () => `${location} was deleted ${idleMs} ms after it was last needed.`;
        demand(idleMs >= GRACE_MS - 2 * world.scenario.maxSkewMs, 'readers have the grace period', detail);
      }
    },
    async atRest(seen, world) {
      for (const name of seen.tables.keys()) {
        for (const object of (await world.objects.list(world.settings.buckets.lake, `${name}/data/`)).objects) {
          const location = locationOf(object);
          if (mirrored.includes(location)) continue;
          const idleMs =
            world.now() - Math.max(lastNeeded.get(location) ?? object.lastModified, lastMirrored.get(location) ?? 0);
          demand(needed.includes(location) || idleMs < 2 * GRACE_MS, 'garbage is collected', () => location);
        }
      }
    },
  };
}

/** A file that is noted too soon is deleted too soon, but only if it then dies before the next scan, which is rare. */
function checkNoted(name: string, list: Buffer, needed: string[], world: World) {
  const { candidates } = JSON.parse(gunzipSync(list).toString()) as CollectorState;
  for (const [path] of candidates) {
    const location = locationOf({ bucket: world.settings.buckets.lake, key: `${name}/${path}` });
    world.count('garbage noted');
    demand(!needed.includes(location), 'only a dead file is noted as garbage', () => location);
  }
}

function checkSuccession(before: TableVersion, after: TableVersion) {
  const promise = 'each version builds on the one before';
  const detail = () => `${after.location} took the place of ${before.location}.`;
  if (after.location === before.location) return;
  demand(after.metadata['metadata-log'].at(-1)?.['metadata-file'] === before.location, promise, detail);
  if (after.snapshot?.['snapshot-id'] === before.snapshot?.['snapshot-id']) return;
  const made = snapshotsMade(before, after);
  demand(after.snapshot && after.snapshot === made.at(-1), promise, detail);
  made.forEach((snapshot, at) => {
    const parent = made[at - 1] ?? before.snapshot;
    demand(snapshot['parent-snapshot-id'] === parent?.['snapshot-id'], promise, detail);
    demand(snapshot['timestamp-ms'] > (parent?.['timestamp-ms'] ?? 0), 'snapshot times rise', detail);
  });
}

function tableFiles(seen: Observer, { plan, location, metadata }: TableVersion) {
  const unfinished = seen.body<FileList[0]>(`table#${plan.name}`, 'unfinished');
  const tombstones = seen.body<FileList>(`table#${plan.name}`, 'tombstones') ?? [];
  return [
    location,
    ...metadata['metadata-log'].map((entry) => entry['metadata-file']),
    ...metadata.snapshots.flatMap((snapshot) => [
      snapshot['manifest-list'],
      ...seen.lake.manifests(snapshot),
      ...seen.lake.files(snapshot).map((file) => file.file_path),
    ]),
    ...(unfinished ? [unfinished, ...tombstones] : tombstones).map((file) => file.location),
  ];
}

function mirroredFiles(seen: Observer) {
  const versions = mirrorRecords(seen).flatMap(({ head, pending }) => [head?.location, pending?.location]);
  return [...new Set(versions)].flatMap((location) => {
    const snapshot = location && currentSnapshot(seen.lake.json<TableMetadata>(location, 'A mirror'));
    return snapshot ? seen.lake.files(snapshot).map((file) => file.file_path) : [];
  });
}

function stagedFiles(seen: Observer, { missing }: World) {
  return [...seen.inbox(), ...seen.waiting()].flatMap(({ delivery, staged }) => {
    const { files } = seen.lake.json<{ files: FileList }>(staged, `The staged delivery ${delivery}`);
    return [staged, ...files.map(({ location }) => location).filter((location) => !missing.has(location))];
  });
}

function checkInbox(seen: Observer) {
  const promise = 'a delivery is in the inbox exactly while it is staged';
  const rows = seen.inbox();
  for (const delivery of seen.deliveries.values()) {
    const count = rows.filter((row) => row.delivery === delivery.id).length;
    demand(count === Number(delivery.state === 'staged'), promise, () => `${describe(delivery)} has ${count} rows.`);
  }
}
