// No version of a table shows part of a batch, or two runs of it, and in the end each table shows the last that was sent.
// It knows what each vendor meant, and nothing of how the pipeline works out a batch.
import type { World } from '../engine/world.js';
import { MANIFEST, runsAddUp, type Form, type Place } from '../feeds.js';
import type { DatasetPlan } from '../scenario.js';
import type { Upload } from '../vendor-files.js';
import { demand, type Audit } from './audit.js';
import { describe, type Observer, type Sighting } from './observer.js';
import { hasBeen } from './order.js';

/** What one table shows of one place. */
interface View {
  plan: DatasetPlan;
  place: Place;
  /** Every delivery of the place to this table, and those that have rows in it. */
  all: Sighting[];
  shown: Sighting[];
  regions: Set<string>;
}

const WHOLE = 'readers see whole batches';

export function batches(): Audit {
  /** By table and folder: what it showed last, and every set of deliveries that has passed, which a rollback may restore. */
  const last = new Map<string, Sighting[]>();
  const passed = new Set<string>();

  function check(view: View, seen: Observer, world: World) {
    const { plan, place, shown } = view;
    const name = `${plan.name} ${place.folder}`;
    const before = last.get(name) ?? [];
    last.set(name, shown);
    const state = `${name} ${shown.map(({ id }) => id).sort()}`;
    if (shown.length === 0 || passed.has(state)) return;
    passed.add(state);
    const gained = shown.filter(({ id }) => !before.some((other) => other.id === id));
    if (gained.some(wasClosed) || shown.every(wasClosed)) return world.count('closed batch shown');
    demand(formShown(view, world) || isBlurred(view), WHOLE, () => `${name} shows ${shown.map(describe).join(' ')}.`);
    if (place.kind !== 'file') world.count(`batch loaded in ${plan.mode}`);
    world.count(`${place.kind} loaded, ${world.scenario.versioned ? '' : 'un'}versioned`);
    world.count(`feed ${world.scenario.feed!.layout}`);
    checkLateAlert(view, gained, seen, world);
  }

  return {
    async afterStep(seen, { swaps, moves }, world) {
      if (!world.scenario.feed) return;
      for (const { after } of moves) {
        const hasRow = after.state !== 'waiting' || seen.waiting().some(({ delivery }) => delivery === after.id);
        demand(hasRow, 'a waiting part is listed', () => describe(after));
      }
      for (const { after } of swaps) {
        // Until a paused table's ledger has caught up, it does not say who loaded the version. The rows stay the same.
        if (seen.isPaused(after.plan.name)) {
          world.count('paused batch');
          continue;
        }
        const views = await viewsOf(seen, after.plan, world);
        for (const view of views) check(view, seen, world);
        for (const view of views) for (const other of views) checkRivals(view, other, world);
      }
    },
    async atRest(seen, world) {
      if (!world.scenario.feed) return;
      for (const plan of world.scenario.datasets) {
        const views = await viewsOf(seen, plan, world);
        for (const view of views) checkSettled(view, views, world);
      }
    },
  };
}

async function viewsOf(seen: Observer, plan: DatasetPlan, world: World): Promise<View[]> {
  const rows = await seen.lake.rows(seen.table(plan.name).snapshot);
  demand(
    plan.mode !== 'upsert' || new Set(rows.map(({ id }) => id)).size === rows.length,
    'no row is doubled',
    () => plan.name,
  );
  return world.scenario.feed!.places.map((place) => {
    const all = seen.deliveriesOf(plan.name).filter(({ upload }) => upload.place === place);
    const own = rows.filter((row) => all.some(({ id }) => id === row._delivery_id));
    const shown = all.filter(({ id }) => own.some((row) => row._delivery_id === id));
    const regions = new Set(own.map(({ region }) => String(region)));
    // Every part has a row for each region, and only replace_partitions can take one region without the other.
    const expected = shown.length * (plan.mode === 'replace_partitions' ? regions.size : place.regions.length);
    demand(own.length === expected, WHOLE, () => `${place.folder} has ${own.length} rows of ${shown.map(describe)}.`);
    return { plan, place, all, shown, regions };
  });
}

/** An operator loaded it with `batch close`, which takes whatever is there. */
function wasClosed({ timeline }: Sighting) {
  return timeline.some(
    ({ state, actor }, at) => actor && state !== 'discarded' && timeline[at - 1].state === 'waiting',
  );
}

/** The latest form of which the table has every part, if whatever else it has of the place may be there too. */
function formShown(view: View, world: World): Form | undefined {
  const { plan, place, shown, all } = view;
  const empties = all.filter(({ state, upload }) => state === 'loaded' && upload.file.rows.size === 0);
  const partsIn = (form: Form) => {
    const found = form.parts
      .filter((part) => part.file.rows.size > 0 || part.file.unreadable)
      .map((part) => ({
        part,
        by:
          shown.find(({ upload }) => upload.file === part.file) ??
          [...shown, ...empties].find((each) => standsIn(each, part, view, world)),
      }));
    const isWhole = found.every(({ part, by }) => by || mayBeLeftOut(part, view, world));
    return isWhole ? found.flatMap(({ by }) => by ?? []) : [];
  };
  // Parts that were closed with no manifest are a batch of their own, which no later manifest need replace.
  const strays = place.kind === 'manifest' && all.some(wasClosed) ? all.filter(wasClosed) : [];
  const adds = plan.resend === 'append';
  const inAnyForm = (delivery: Sighting) => place.forms.some((form) => partsIn(form).includes(delivery));
  return place.forms.findLast((form) => {
    const parts = partsIn(form);
    const mayStay = (other: Sighting) => {
      if (strays.includes(other)) return true;
      // An upsert keeps the keys that a later run lacks.
      if (plan.mode === 'upsert') return !place.isFull && other.upload.at <= form.endedAt;
      const isRepeat = parts.some(({ upload }) => upload.file === other.upload.file);
      return adds && (inAnyForm(other) || wasClosed(other) || isRepeat);
    };
    return parts.length > 0 && shown.every((delivery) => parts.includes(delivery) || mayStay(delivery));
  });
}

/** Whether another version of a part's key may take its place. */
function standsIn({ upload }: Sighting, part: Upload, { place, all }: View, { scenario }: World) {
  if (upload.key !== part.key) return false;
  // Without versions, nothing shows that a listed or numbered part was overwritten before it was read.
  if (!scenario.versioned) return place.kind === 'manifest' || place.kind === 'count';
  // The next version of a bad part mends it, even if the vendor meant it for the next manifest.
  const isBad = (delivery: Sighting) =>
    hasBeen(delivery, 'quarantined', 'discarded') || delivery.timeline.some(({ reason }) => reason?.code === 'crashed');
  return place.kind === 'manifest' && upload.at > part.at && all.some((each) => each.upload === part && isBad(each));
}

/** Where runs add up, a part that an operator took out stays out. */
function mayBeLeftOut(part: Upload, { place, all }: View, { scenario }: World) {
  const wasTakenOut = all.some((each) => each.upload.file === part.file && hasBeen(each, 'unloaded', 'rolled_back'));
  return runsAddUp(scenario.feed!, place) && wasTakenOut;
}

/** The keys that a closed batch took in an upsert table are kept from the older runs that load after it. */
function isBlurred({ plan, shown }: View) {
  return plan.mode === 'upsert' && shown.some(wasClosed);
}

/** A batch that readers have seen does not gain a part unannounced. */
function checkLateAlert({ plan, place, shown, all }: View, gained: Sighting[], seen: Observer, world: World) {
  const joins =
    gained.length > 0 && shown.some((other) => !gained.includes(other) && other.upload.run === gained[0].upload.run);
  const isExpected =
    place.kind === 'manifest' || place.kind === 'file' || (place.kind === 'quiet' && world.scenario.feed!.earlierParts);
  // Where runs add up, a part between two markers may as well be an early one of the second run.
  const isNewRun = ({ upload }: Sighting) =>
    !shown.some((other) => !gained.includes(other) && other.upload.run === upload.run);
  if (runsAddUp(world.scenario.feed!, place) && gained.some(isNewRun)) return;
  if (!joins || isExpected || all.some(wasClosed) || plan.mode === 'upsert') return;
  world.count('late part shown');
  const isTold = [...seen.notices(), ...world.alerts].some(({ kind }) => kind === 'late_part');
  demand(isTold, 'a late part is alerted', () => gained.map(describe).join(' '));
}

/** Whether `b`, when it is newer, takes the place of `a`, whole or in some partition. */
function replaces({ plan: { mode }, place: b }: View, { place: a }: View) {
  if (a === b || mode === 'append') return false;
  if (mode === 'upsert') return b.isFull;
  return a.scope === b.scope && (mode !== 'replace_date' || a.businessDate === b.businessDate);
}

/** Whichever of its uploads gives each its place in the order. */
function isOlder(a: Place, latestOfA: Form, b: Place, earliestOfB: Form) {
  if (a.businessDate !== b.businessDate) return a.businessDate! < b.businessDate!;
  return Math.floor(latestOfA.endedAt / 1000) < Math.floor(earliestOfB.begunAt / 1000);
}

function checkRivals(view: View, other: View, world: World) {
  if (!replaces(other, view) || view.shown.length === 0 || other.shown.length === 0) return;
  const detail = () => `${view.place.folder} and ${other.place.folder} are both in ${view.plan.name}.`;
  if (view.plan.mode === 'upsert' && !view.place.isFull) {
    const form = formShown(view, world);
    const run = Math.min(...other.shown.map(({ upload }) => upload.run!));
    const full = other.place.forms.find((each) => each.run === run);
    return demand(
      !form || !full || !isOlder(view.place, form, other.place, full),
      'a full load deletes older keys',
      detail,
    );
  }
  const areApart =
    view.plan.mode === 'replace_partitions' && ![...view.regions].some((each) => other.regions.has(each));
  demand(areApart, 'a correction replaces what it corrects', detail);
}

/** Unless an operator stepped in, the last form is in the table, or has given way to a newer one, or is in quarantine. */
function checkSettled(view: View, views: View[], world: World) {
  const { plan, place, all, regions } = view;
  const final = place.forms.at(-1);
  if (!final) return;
  const lacking = final.parts.filter((part) => !all.some(({ upload }) => upload.file === part.file));
  demand(lacking.length === 0, 'each dataset gets a shared key', () => `${plan.name} lacks ${lacking[0].key}.`);
  const isTouched = (delivery: Sighting) =>
    wasClosed(delivery) ||
    hasBeen(delivery, 'discarded', 'unloaded') ||
    delivery.timeline.some(({ reason }) => reason?.code === 'rollback');
  const rivals = views.filter((other) => replaces(other, view));
  if ([view, ...rivals].some((each) => each.all.some(isTouched))) return;
  const isCurrent = ({ upload }: Sighting) =>
    upload === world.uploads.findLast(({ key }) => key === upload.key) && !upload.isDeleted;
  const hasGrounds = ({ reason }: Sighting) => reason?.code !== 'earlier_parts' || place.hasLeftovers;
  const isHeld = (delivery: Sighting) =>
    delivery.state === 'quarantined' && isCurrent(delivery) && hasGrounds(delivery);
  if (all.some(isHeld)) return world.count('batch held');

  const detail = () => `${plan.name} has ${all.map(describe).join(' ')}.`;
  const newer = rivals.filter(
    (other) => other.shown.length > 0 && !isOlder(other.place, other.place.forms.at(-1)!, place, final),
  );
  const isTaken = (region: string) =>
    newer.some((other) => plan.mode !== 'replace_partitions' || other.regions.has(region));
  const hasFinal = formShown(view, world) === final;
  for (const region of place.regions) {
    demand((hasFinal && regions.has(region)) || isTaken(region), 'the table is what the uploads imply', detail);
  }
  // Numbered parts of an abandoned total wait for a person. So may a manifest's, where the bucket keeps no versions.
  const mayWait = ({ upload }: Sighting) =>
    place.kind === 'count' ? upload.run !== final.run : place.kind === 'manifest' && !world.scenario.versioned;
  // A duplicate that an operator released has outlived its manifest, and waits for the next.
  const lacksManifest = ({ timeline }: Sighting) =>
    place.kind === 'manifest' &&
    timeline.some(({ reason }, at) => reason?.code === 'released' && timeline[at - 1].state === 'duplicate') &&
    !all.some(({ state, upload }) => state === 'waiting' && upload.key.endsWith(MANIFEST));
  const left = all.filter((delivery) => delivery.state === 'waiting' && !mayWait(delivery) && !lacksManifest(delivery));
  demand(left.length === 0, 'no part of a settled batch is left waiting', detail);
  world.count('last batch found');
}
