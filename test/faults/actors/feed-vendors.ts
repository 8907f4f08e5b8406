import { SECOND } from '../engine/scheduler.js';
import type { World } from '../engine/world.js';
import { MANIFEST, MARKER, runsAddUp, SETTLE_MS, type FeedPlan, type Place } from '../feeds.js';
import { emptyFile, makePart, type Upload, type VendorFile } from '../vendor-files.js';
import type { Actor } from './actor.js';
import { send } from './vendors.js';

/** What a run does about the one before. `slow` deletes its parts but not its marker, and then pauses half way. */
const RERUNS = {
  marker: ['delete', 'leave', 'leave', 'overwrite', 'slow'],
  quiet: ['delete', 'leave', 'overwrite'],
  manifest: ['delete', 'leave', 'overwrite', 'overwrite'],
  count: ['delete', 'overwrite', 'overwrite'],
  file: ['overwrite'],
} as const;

type Rerun = (typeof RERUNS.marker)[number];

/** The vendor waits for as many milliseconds as it yields. */
type Script = Generator<number, void>;

/** More than one DynamoDB transaction can settle. */
const MANY_PARTS = 50;
const PAUSE_MS = 4 * SETTLE_MS;

export const feedVendors: Actor = {
  start(world) {
    const { random, scenario, scheduler } = world;
    const play = (script: Script) => {
      const { done, value } = script.next();
      if (!done) scheduler.after(value, () => play(script));
    };
    for (const [index, place] of scenario.feed?.places.entries() ?? []) {
      const vendor = new Vendor(world, scenario.feed!, place, index);
      for (const { start } of scenario.waves) {
        if (random.chance(index === 0 ? 0.8 : 0.45))
          scheduler.at(start + random.spread(10 * SECOND), () => play(vendor.wave()));
      }
    }
  },
};

class Vendor {
  private runs = 0;
  private begunAt = 0;
  /** Tells this run's names from another's. */
  private job = 0;
  /** The latest run's parts, and every part that the folder now holds. */
  private parts: Upload[] = [];
  private readonly held = new Map<string, Upload>();
  /** Each key that rows are numbered for, where runs add up. */
  private readonly slots: string[] = [];
  private readonly hasSparkNames: boolean;

  constructor(
    private readonly world: World,
    private readonly feed: FeedPlan,
    private readonly place: Place,
    private readonly index: number,
  ) {
    // A bucket without versions forgets the earlier markers, so only the names can show a second run there.
    this.hasSparkNames = !world.scenario.versioned || world.random.chance(0.3);
  }

  *wave(): Script {
    const { random, scenario } = this.world;
    const { kind } = this.place;
    if (this.runs === 0 && kind === 'marker' && scenario.firstRunDies) yield* this.runThatDies();
    const rerun = this.runs === 0 ? undefined : random.pick(RERUNS[kind]);
    yield* this.run(rerun === 'slow' && !scenario.versioned ? 'delete' : rerun);
    if (rerun !== 'slow' && random.chance(0.15)) {
      // The job starts again while the committer may be listing its last run.
      yield 2 * SECOND + random.between(0, kind === 'marker' || kind === 'quiet' ? SETTLE_MS + SECOND : SECOND);
      yield* this.run(kind === 'marker' || kind === 'quiet' ? 'delete' : 'overwrite');
    }
    yield PAUSE_MS + random.spread(10 * SECOND);
    this.followUp();
  }

  /** Its retry has the same names, and may have fewer parts. */
  private *runThatDies(): Script {
    const { world } = this;
    world.count('first run died');
    this.job = 1;
    for (let position = 0; position < 3; position++) {
      yield world.random.spread(SETTLE_MS / 5);
      this.put(this.keyOf(position, 0), (key) => this.fileFor(key, position));
    }
    yield PAUSE_MS;
  }

  private *run(rerun: Rerun | undefined): Script {
    const { world, place } = this;
    const { random } = world;
    const { kind } = place;
    const files = this.filesOfRun(rerun);
    if (rerun === 'delete' || rerun === 'slow') this.remove([...this.held.keys()], rerun === 'delete');
    if (rerun) world.count(`re-run: ${rerun}`);
    this.runs++;
    if (rerun !== 'overwrite') this.job = this.runs;
    [this.begunAt, this.parts] = [world.now(), []];
    const keys = files.map((_, position) => this.keyOf(position, files.length));
    place.hasLeftovers ||= [...this.held.keys()].some((key) => !keys.includes(key));
    // A manifest that comes first cannot tell the parts that are to be overwritten from those that will replace them.
    const mayLead = kind === 'marker' ? rerun !== 'slow' : kind === 'manifest' && rerun !== 'overwrite';
    const isMarkerFirst = mayLead && random.chance(0.35);
    if (isMarkerFirst) {
      world.count(`${kind} first`);
      this.mark(keys);
    }
    const isAwaited = kind === 'manifest' ? isMarkerFirst : kind === 'count' && rerun !== 'overwrite';
    const pausesAt = rerun === 'slow' || (isAwaited && random.chance(0.3)) ? 1 : undefined;
    for (const [position, key] of keys.entries()) {
      yield position === pausesAt ? PAUSE_MS : random.spread(position < 4 ? SETTLE_MS / 5 : 100);
      this.parts.push(this.put(key, files[position]));
    }
    if (!isMarkerFirst && (kind === 'marker' || kind === 'manifest')) {
      yield random.spread(SETTLE_MS / 5);
      this.mark(keys);
    }
    this.finish();
  }

  /** Each is a function of its key, since that decides which rows it has. */
  private filesOfRun(rerun: Rerun | undefined): ((key: string, position: number) => VendorFile)[] {
    const { world, place, feed } = this;
    const { random, scenario } = world;
    const mayRepeat = !runsAddUp(feed, place) && scenario.datasets.every(({ resend }) => resend !== 'append');
    const otherStore = this.index === 1 && feed.layout === 'stores' && scenario.datasets[0].mode !== 'upsert';
    const model = mayRepeat ? (otherStore ? feed.places[0] : place).forms.at(-1)?.parts : undefined;
    // Without versions, parts that an overwriting run leaves behind have nothing to tell them by.
    const least = rerun === 'overwrite' && !scenario.versioned ? this.parts.length : 0;
    const isSound = model?.every(({ file }) => !file.unreadable && !file.hasNewColumn) && model.length >= least;
    if (isSound && random.chance(otherStore ? 0.6 : 0.15)) {
      world.count(otherStore ? 'same bytes from another store' : 'same bytes again');
      return model!.map(
        ({ file }) =>
          () =>
            file,
      );
    }
    const isLarge = place.kind === 'marker' && scenario.versioned && random.chance(0.03);
    const count = place.kind === 'file' ? 1 : isLarge ? MANY_PARTS : Math.max(least, random.between(2, 3));
    const flawed = random.chance(0.25) ? random.between(0, Math.min(count, 3) - 1) : undefined;
    const flaw = random.pick(['error page', 'error page', 'new column'] as const);
    return Array.from({ length: count }, () => (key, position) => {
      if (position === flawed) return this.fileFor(key, position, flaw);
      return position > (isLarge ? 2 : 0) && (isLarge || random.chance(0.1))
        ? emptyFile()
        : this.fileFor(key, position);
    });
  }

  /** Some time after a run: a bad part is mended, the earlier parts are deleted, or a part is added or corrected. */
  private followUp() {
    const { world, place, feed, parts } = this;
    const { random, scenario } = world;
    const { kind } = place;
    // By quiet time alone, whatever comes after a pause is the next run, unless an earlier version shows that it mends.
    const startsRun = kind === 'quiet' && feed.earlierParts === 'drop';
    const bad = parts.findIndex(({ file }) => file.unreadable);
    const leftovers = [...this.held.keys()].filter((key) => !parts.some((part) => part.key === key));
    const sendPart = (event: string, position: number) => {
      world.count(event);
      parts[position] = this.put(parts[position]?.key ?? this.keyOf(position, 0), (key) => this.fileFor(key, position));
      this.finish();
    };
    if (bad >= 0) {
      if (random.chance(0.75) && (scenario.versioned || !startsRun)) sendPart('part mended', bad);
    } else if (kind === 'marker' && !feed.earlierParts && leftovers.length > 0 && random.chance(0.6)) {
      this.remove(leftovers, false);
    } else if (!startsRun && kind !== 'manifest' && random.chance(0.4)) {
      if ((kind === 'marker' || kind === 'quiet') && random.chance(0.7)) sendPart('late part', parts.length);
      else sendPart('part corrected', 0);
    }
  }

  private keyOf(position: number, total: number) {
    const { folder, kind } = this.place;
    if (kind === 'file') return `${folder}whole.csv`;
    if (kind === 'count') return `${folder}x_${position + 1}of${total}.csv`;
    const job = `${this.job}`.padStart(8, '0');
    return (
      folder +
      (this.hasSparkNames ? `part-${position}-${job}-0000-4000-8000-000000000000.csv` : `${this.job}_${position}.csv`)
    );
  }

  /** No two parts of one form share a key of the table, and a later run has the same keys in the same position. */
  private fileFor(key: string, position: number, flaw?: 'error page' | 'new column') {
    const { world, place, feed, slots } = this;
    if (!slots.includes(key)) slots.push(key);
    const firstId = 1000 * this.index + 2 * (runsAddUp(feed, place) ? slots.indexOf(key) : position);
    return makePart(world.uploads.length + 1, firstId, place.regions, flaw);
  }

  private put(key: string, file: (key: string, position: number) => VendorFile) {
    const upload = this.upload(key, file(key, this.parts.length));
    this.held.set(key, upload);
    return upload;
  }

  private mark(keys: string[]) {
    const { folder, kind } = this.place;
    const text = kind === 'marker' ? '' : keys.map((key) => `${key.slice(folder.length)}\n`).join('');
    this.upload(folder + (kind === 'marker' ? MARKER : MANIFEST), { ...emptyFile(), bytes: Buffer.from(text) });
  }

  private upload(key: string, file: VendorFile) {
    const { world, place } = this;
    send(world, {
      key,
      file,
      place,
      run: this.runs,
      dataset: world.scenario.datasets[0],
      businessDate: place.businessDate,
    });
    return world.uploads.at(-1)!;
  }

  private remove(parts: string[], withMarker: boolean) {
    const { world, place } = this;
    const keys = withMarker && place.kind === 'marker' ? [place.folder + MARKER, ...parts] : parts;
    world.trace('vendor', () => `deletes ${keys.join(' ')}`);
    for (const upload of world.uploads) upload.isDeleted ||= keys.includes(upload.key);
    for (const key of parts) this.held.delete(key);
    void world.objects.delete(world.settings.buckets.raw, keys);
  }

  private finish() {
    const { feed, place, runs: run, begunAt, world } = this;
    const parts = [...(runsAddUp(feed, place) ? this.held.values() : this.parts)];
    place.forms.push({ run, begunAt, endedAt: world.now(), parts });
  }
}
