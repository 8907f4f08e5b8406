import { icebergView, isSameView, MIRROR_VIEWS, type View } from '../../support/mirror-views.js';
import type { World } from '../engine/world.js';
import { EXPECTED } from '../feeds.js';
import { demand, type Audit } from './audit.js';
import { describe, type Observer, type Sighting } from './observer.js';

interface Version {
  view: View;
  mirrors: string[];
}

/** Each load has its event, none goes out before the mirrors show its version, and no date is complete too soon. */
export function announced(): Audit {
  /** Each table's versions, and by id each event with the index of the version that it was stored with. */
  const versions = new Map<string, Version[]>();
  const stored = new Map();
  let unjudged = [];
  let sentSeen = 0;

  async function checkSent(world: World, event) {
    const { id, dataset } = event.detail;
    const first = stored.get(id);
    demand(JSON.stringify(first?.event) === JSON.stringify(event), 'an event is sent as it was stored', () => id);
    world.count(`sent ${event.type}`);
    const since = versions.get(dataset)?.slice(first.version) ?? [];
    for (const mirror of ['hint', ...(since[0]?.mirrors ?? [])]) {
      if (mirror !== 'hint' && !since.every(({ mirrors }) => mirrors.includes(mirror))) continue;
      const shown = await MIRROR_VIEWS[mirror](world, dataset);
      const isShown = shown && since.some(({ view }) => isSameView(shown, view));
      demand(isShown, 'no event comes before the mirrors', () => `${mirror} lacks ${JSON.stringify(event)}.`);
    }
  }

  return {
    async afterStep(seen, { swaps }, world) {
      for (const { after } of world.scenario.mirrored ? swaps : []) {
        const contract = `s3://lake/_contracts/${after.metadata.properties['lakegate.contract']}.json`;
        const mirrors = seen.lake.json<{ contract: { publish: string[] } }>(contract, 'A table').contract.publish;
        const version = { view: await icebergView(world.objects, after.location), mirrors };
        versions.set(after.plan.name, [...(versions.get(after.plan.name) ?? []), version]);
      }
      for (const event of swaps.length > 0 ? seen.outbox().flatMap(({ events }) => events) : []) {
        if (stored.has(event.detail.id)) continue;
        stored.set(event.detail.id, { event, version: (versions.get(event.detail.dataset)?.length ?? 0) - 1 });
        if (event.detail.complete) unjudged.push(event.detail);
      }
      // A paused table's deliveries are behind its version, and it takes no other change until they have caught up.
      for (const detail of unjudged.filter(({ dataset }) => !seen.isPaused(dataset))) {
        const absent = absentScopes(seen, world, detail.dataset, detail.business_date);
        demand(absent.length === 0, 'no date is complete too soon', () => `${JSON.stringify(detail)} lacks ${absent}.`);
        if (scopesOf(world).length > 1) world.count('complete with several');
      }
      unjudged = unjudged.filter(({ dataset }) => seen.isPaused(dataset));
      for (; sentSeen < world.events.length; sentSeen++) await checkSent(world, world.events[sentSeen]);
    },

    atRest(seen, world) {
      const events = [...stored.values()].map(({ event }) => ({ type: event.type, ...event.detail }));
      for (const delivery of seen.deliveries.values()) {
        const { id, dataset, snapshotId, batch, state } = delivery;
        if (!delivery.timeline.some((entry) => entry.state === 'loaded')) continue;
        const loads = events.filter(
          (event) =>
            event.type === 'Delivery Loaded' && event.dataset === dataset && event.snapshot_id === `${snapshotId}`,
        );
        const own = loads.filter((event) => event.batch || event.delivery_id === id);
        demand(
          own.length === 1,
          'each load has one event',
          () => `${describe(delivery)} of ${batch?.name} has ${own.length}.`,
        );
        const date = dateOf(seen, delivery);
        if (state !== 'loaded' || absentScopes(seen, world, dataset, date, true).length > 0) continue;
        const last = events.findLast(
          (event) => event.dataset === dataset && event.business_date === date && event.cause,
        );
        demand(last?.complete, 'a complete date is announced', () => `${date} of ${dataset}: ${JSON.stringify(last)}`);
      }
      if (!world.scenario.mirrored) return;
      const sent = new Set(world.events.map(({ detail }) => detail.id));
      const unsent = events.filter(({ id }) => !sent.has(id));
      demand(unsent.length === 0, 'every event is sent', () => JSON.stringify(unsent));
    },
  };
}

function scopesOf({ scenario }: World): string[] {
  return Object.values(EXPECTED[scenario.feed?.layout] ?? { any: [''] }).flat();
}

function dateOf(seen: Observer, { dataset, upload }: Sighting) {
  return seen.table(dataset).plan.dated ? upload.businessDate : new Date(upload.at).toISOString().slice(0, 10);
}

/** A file counts while it is loaded, and also if a file of another date has taken its place. */
function absentScopes(seen: Observer, world: World, dataset: string, date: string, onlyLoaded = false) {
  const counts = ({ state, reason, timeline }: Sighting) => {
    if (state === 'loaded' || onlyLoaded) return state === 'loaded';
    // An operator may close a batch that has only its marker, which loads it as empty.
    if (state === 'ignored') return reason?.message.endsWith('of 0 parts.');
    // A rollback of a rollback returns to a version in which that other file had taken its place.
    const displaced = timeline.findLast((entry) => entry.state === 'superseded');
    const successor = seen.deliveries.get(displaced?.reason?.delivery);
    const isDisplaced = state === 'superseded' || (state === 'rolled_back' && successor?.state !== 'rolled_back');
    return isDisplaced && successor && dateOf(seen, successor) !== date;
  };
  const delivered = seen
    .deliveriesOf(dataset)
    .filter((each) => each.dataset && dateOf(seen, each) === date && counts(each));
  return scopesOf(world).filter(
    (scope) => !delivered.some(({ upload }) => scope === '' || upload.place.scope === scope),
  );
}
