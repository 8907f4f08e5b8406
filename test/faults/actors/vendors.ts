import { encodeArrival } from '../../../shared/core/events.js';
import { SECOND } from '../engine/scheduler.js';
import type { World } from '../engine/world.js';
import { momentIn, type DatasetPlan } from '../scenario.js';
import { makeFile, unreadableFile, type Upload } from '../vendor-files.js';
import type { Actor } from './actor.js';

export const POISON = 'This is no event';

const DATES = ['2026-10-06', '2026-10-07'];
const STRAY_KEYS = ['sales/_SUCCESS', 'nobody/file.csv'];

type Sending = Pick<Upload, 'key' | 'file' | 'dataset' | 'businessDate' | 'place' | 'run'>;

/** New files, corrections, repeats under the same or another key, and re-sends within one second. */
export const vendors: Actor = {
  start(world) {
    const { random, scenario, scheduler, settings } = world;
    for (const dataset of scenario.feed ? [] : scenario.datasets) {
      const wideWave = dataset.wide ? random.pick(scenario.waves) : undefined;
      for (const wave of scenario.waves) {
        for (let files = random.between(1, 3); files > 0; files--) {
          const wide = wave === wideWave && files === 1;
          scheduler.at(momentIn(random, wave), () => sendBurst(world, dataset, placeOf(world, dataset), wide));
        }
      }
    }
    const sometimes = (act: () => void) =>
      random.chance(0.15) && scheduler.at(momentIn(random, random.pick(scenario.waves)), act);
    if (!scenario.feed) sometimes(() => send(world, { key: random.pick(STRAY_KEYS), file: unreadableFile('stray') }));
    sometimes(() => {
      world.count('poison message');
      world.enqueue(settings.queues.ingest, [POISON]);
    });
  },
};

function placeOf({ random }: World, dataset: DatasetPlan) {
  const businessDate = dataset.dated ? random.pick(DATES) : undefined;
  const name = random.pick(dataset.dated ? ['a', 'b'] : ['a', 'b', 'c']);
  return { businessDate, key: `${dataset.name}/${name}${businessDate ? `_${businessDate}` : ''}.dat` };
}

function sendBurst(world: World, dataset: DatasetPlan, place: ReturnType<typeof placeOf>, wide = false) {
  const { random, uploads } = world;
  const earlier = uploads.filter((upload) => upload.dataset === dataset && upload.file.rows.size < 10);
  const sameKey = earlier.filter(({ key }) => key === place.key);
  const repeated = !wide && random.chance(0.3) ? random.pick(random.chance(0.6) ? sameKey : earlier) : undefined;
  send(world, { ...place, dataset, file: repeated?.file ?? makeFile(random, dataset, uploads.length + 1, wide) });
  if (random.chance(0.2)) world.scheduler.after(random.spread(SECOND), () => sendBurst(world, dataset, place));
}

export function send(world: World, sending: Sending) {
  const { objects, settings, uploads, scenario } = world;
  world.onUpload = (info) => {
    const tie = uploads.some(({ key, lastModified }) => key === info.key && lastModified === info.lastModified);
    if (tie) world.count('re-send in the same second');
    uploads.push({ ...info, ...sending, at: world.now() });
    const lost = world.strikes('lost event', scenario.messageFaultShare / 2);
    const { rows, badRows } = sending.file;
    const content = () => `${JSON.stringify([...rows])} and ${badRows} bad${lost ? ' [lost event]' : ''}`;
    world.trace('vendor', () => `sends ${info.key} ${info.versionId ?? ''} ${info.etag} ${content()}`);
    if (!lost) world.enqueue(settings.queues.ingest, [encodeArrival({ ...info, eventTime: world.now() })]);
  };
  void objects.put({ bucket: settings.buckets.raw, key: sending.key }, sending.file.bytes);
}
