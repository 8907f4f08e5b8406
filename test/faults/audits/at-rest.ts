import { addressOf } from '../../../shared/core/location.js';
import { POISON } from '../actors/vendors.js';
import type { World } from '../engine/world.js';
import type { DatasetPlan } from '../scenario.js';
import type { Upload } from '../vendor-files.js';
import { demand, type Audit } from './audit.js';
import { describe, type Observer, type Sighting } from './observer.js';
import { areRivals, hasBeen, isNewer } from './order.js';

/** Nothing is left undone, the evidence is there, and each table holds the newest of what was sent. */
export const atRest: Audit = {
  async atRest(seen, world) {
    const undone = unfinishedWork(seen, world);
    demand(undone.length === 0, 'every delivery reaches a final state', () => undone.join(' '));
    for (const delivery of seen.deliveries.values()) checkEvidence(delivery, world);
    for (const plan of world.scenario.feed ? [] : world.scenario.datasets) await checkNewest(seen, plan, world);
  },
};

export function unfinishedWork(seen: Observer, world: World) {
  const { ingest, wakeUp, deadLetter } = world.settings.queues;
  const all = [...seen.deliveries.values()];
  const letters = world.queues.messages(deadLetter).filter(({ body }) => body !== POISON);
  return [
    ...world.uploads
      .filter((upload) => !isAccountedFor(upload, all, world))
      .map(({ key, etag }) => `${key} ${etag} has no delivery.`),
    ...all.filter(({ state }) => ['validating', 'staged', 'failed'].includes(state)).map(describe),
    ...[ingest, wakeUp]
      .filter((queue) => world.queues.messages(queue).length > 0)
      .map((queue) => `${queue} has messages.`),
    ...letters.map(({ id }) => `${id} is a dead letter.`),
    ...[...seen.tables.keys()].filter((name) => seen.isPaused(name)).map((name) => `${name} is paused.`),
  ];
}

/**
 * Without versions, an upload that was overwritten or deleted after its event was lost has left no trace to find. What the key
 * holds in the end must have the last word.
 */
function isAccountedFor(upload: Upload, all: Sighting[], { uploads, scenario }: World) {
  if (scenario.versioned) return all.some((delivery) => delivery.upload === upload);
  if (upload.isDeleted || upload !== uploads.findLast(({ key }) => key === upload.key)) return true;
  const latest = all
    .filter(({ key }) => key === upload.key)
    .sort((a, b) => a.eventTime - b.eventTime)
    .at(-1);
  const read = latest?.reason?.code !== 'object_gone';
  return read && latest?.etag === upload.etag && (latest.lastModified ?? latest.eventTime) >= upload.lastModified;
}

function checkEvidence(delivery: Sighting, { objects, scenario }: World) {
  const { state, report, copy, rejectedRows, rows, upload } = delivery;
  const stored = (location?: string) => (location === undefined ? undefined : objects.peek(addressOf(location)));
  const kept = (holds: unknown, what: string) =>
    demand(holds, 'evidence is kept', () => `${what} of ${describe(delivery)}`);
  // A hold goes ahead without its evidence when S3 refuses that.
  if (state === 'quarantined' && (delivery.reason?.code !== 'held' || report !== undefined)) {
    kept(stored(report), 'The report');
    if (scenario.versioned || copy !== undefined) kept(stored(copy)?.equals(upload.file.bytes), 'The copy');
  }
  if (state === 'loaded' && rows!.rejected > 0) {
    kept(stored(rejectedRows)?.toString().trim().split('\n').length === rows!.rejected, 'The rejected rows');
  }
}

/**
 * Whatever the order of arrival, the table has the rows of each accepted file that no rival is as new as. The other
 * audits cover upserts, and tables from which an operator has taken rows.
 */
async function checkNewest(seen: Observer, { name, mode }: DatasetPlan, world: World) {
  const all = seen.deliveriesOf(name);
  const rewound = ({ timeline }: Sighting) =>
    timeline.some(({ state, reason }) => state === 'unloaded' || reason?.code === 'rollback');
  if (mode === 'upsert' || all.some(rewound)) return;
  const repeatsOtherKey = ({ key, state, reason }: Sighting) =>
    mode === 'append' && state === 'duplicate' && seen.deliveries.get(reason!.delivery!)!.key !== key;
  const accepted = all.filter(
    (delivery) =>
      (hasBeen(delivery, 'loaded', 'duplicate') || delivery.reason?.code === 'superseded') &&
      !repeatsOtherKey(delivery),
  );
  const amounts = new Set((await seen.lake.rows(seen.table(name).snapshot)).map(({ amount }) => Number(amount)));
  for (const delivery of accepted) {
    // A duplicate has no rows of its own, so a newer correction of its original takes them.
    const correctsOriginal = ({ key, upload }: Sighting) =>
      delivery.state === 'duplicate' &&
      upload.dataset!.resend === 'replace' &&
      seen.deliveries.get(delivery.reason!.delivery!)!.key === key;
    const threatens = (other: Sighting) =>
      other.upload !== delivery.upload &&
      (areRivals(delivery, other) || correctsOriginal(other)) &&
      !isNewer(world, delivery, other);
    if (accepted.some(threatens) || !['loaded', 'duplicate', 'superseded'].includes(delivery.state)) continue;
    if (delivery.isBeyondRebuild) continue;
    world.count('newest file found');
    const present = [...delivery.upload.file.rows.values()].every(({ amount }) => amounts.has(Number(amount)));
    demand(present, 'the table is what the uploads imply', () => `It lacks the rows of ${describe(delivery)}.`);
  }
}
