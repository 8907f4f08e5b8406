// What one seed sets up before anything runs: its datasets, its timetable, and how rough its weather is.
import { CALL_FAULTS } from './engine/call.js';
import { planLeaning } from './engine/leanings.js';
import type { Random } from './engine/random.js';
import { MINUTE, SECOND } from './engine/scheduler.js';
import { EXPECTED, feedSettings, planFeed, type FeedPlan } from './feeds.js';

export const WRITE_MODES = ['append', 'replace_date', 'replace_partitions', 'replace_table', 'upsert'] as const;

const RESENDS = ['replace', 'append', undefined] as const;

export const GRACE_MS = 60 * MINUTE;

export interface DatasetPlan {
  name: string;
  mode: (typeof WRITE_MODES)[number];
  dated: boolean;
  resend?: 'replace' | 'append';
  partitioned: boolean;
  /** An upsert with an `order_by` column. */
  sequenced: boolean;
  checksRowCount: boolean;
  retention: string;
  /** One of its files has more partitions than a transaction has items, which pauses the table. */
  wide: boolean;
  /** It is published to every mirror. */
  mirrored?: boolean;
  /** Or only to those that are Iceberg, which take delete files and any change of a column. */
  onlyIceberg?: boolean;
  /** It begins with delete files. Delta and Hudi could not show those. */
  mergesOnRead?: boolean;
  /** Its regions are hashed. */
  protects?: boolean;
  feed?: FeedPlan;
}

/** Everybody acts within the same few seconds, so that they race. Long gaps let the collector's grace run out. */
export interface Wave {
  start: number;
  lengthMs: number;
}

export type Scenario = ReturnType<typeof planScenario>;

export function planScenario(seed: number, random: Random, now: number) {
  const isFeed = seed % 3 === 0;
  const modes = [WRITE_MODES[seed % WRITE_MODES.length], ...(random.chance(0.1) ? [random.pick(WRITE_MODES)] : [])];
  // The mirrors make more requests than all the rest, so only some seeds have them.
  const mirrored = seed % 7 === 0;
  const onlyIceberg = mirrored && Math.floor(seed / 21) % 3 === 1;
  const mergesOnRead = mirrored ? onlyIceberg : seed % 8 >= 2;
  const leaning = planLeaning(random, mirrored);
  const waves = planWaves(random, now, isFeed, leaning === 'late commits' || leaning === 'stale mirrors');
  const outageWave = random.between(0, waves.length - 2);
  const files = modes.map((mode, index) => ({ ...planDataset(random, ['sales', 'stock'][index], mode), mirrored }));
  const feed = isFeed ? planFeed(random, files[0]) : undefined;
  // With these limits two files make a large commit, which is settled after its swap, and a third may not fit.
  const commitLimits =
    seed % 11 < 3 ? { transactionItems: 7, ...random.pick([{ files: 2 }, { stagedBytes: 2500 }, {}, {}]) } : undefined;
  const datasets = feed ? fedDatasets(random, feed, files[0]) : files;
  return {
    feed,
    mirrored,
    leaning,
    commitLimits,
    versioned: seed % 2 === 0,
    /** Before its marker. Only a versioned bucket shows that the retry overwrote anything. */
    firstRunDies: seed % 12 === 0,
    datasets: datasets.map((plan): DatasetPlan => ({ ...plan, onlyIceberg, mergesOnRead })),
    waves,
    calmAt: waves.at(-1)!.start + waves.at(-1)!.lengthMs + MINUTE,
    /** Nothing commits in this time, so staged files grow older than the grace period. */
    commitOutage:
      leaning === 'late commits' || random.chance(commitLimits && !isFeed ? 0.7 : 0.2)
        ? { from: waves[outageWave].start, to: momentIn(random, waves[outageWave + 1]) }
        : undefined,
    faultShare: leaning ? 0.005 : random.pick([0.02, 0.02, 0.05]),
    messageFaultShare: leaning ? 0.05 : random.pick([0.05, 0.3, 0.3]),
    slowShare: random.pick([0.02, 0.15]),
    /** A run without some faults gets deeper with the others. */
    spared: new Set(CALL_FAULTS.filter(() => random.chance(0.2))),
    /** Quiet time assumes clocks that agree to well within it. */
    maxSkewMs: random.pick([0, 2 * SECOND, isFeed ? 2 * SECOND : 2 * MINUTE]),
    /** A service may end a page early. */
    pageSize: random.pick([3, 1000, 1000]),
  };
}

export function momentIn(random: Random, { start, lengthMs }: Wave) {
  return start + random.between(0, lengthMs);
}

/** A feed's waves are longer, to take in its quiet time and its late parts, and its vendors finish one before the next. */
function planWaves(random: Random, now: number, isFeed: boolean, areFarApart: boolean) {
  const waves: Wave[] = [];
  for (let start = now + MINUTE; waves.length < 3;) {
    waves.push({ start, lengthMs: random.pick(isFeed ? [40, 140] : [1, 4, 20]) * SECOND });
    start +=
      areFarApart || random.chance(0.6)
        ? GRACE_MS + 5 * MINUTE
        : random.between(isFeed ? 7 * MINUTE : 30 * SECOND, 20 * MINUTE);
  }
  return waves;
}

function fedDatasets(random: Random, feed: FeedPlan, first: DatasetPlan): DatasetPlan[] {
  const { dated, mirrored } = first;
  const modes = WRITE_MODES.filter((mode) => dated || mode !== 'replace_date');
  const sharers = feed.layout === 'shared' ? [planDataset(random, 'stock', random.pick(modes))] : [];
  return [first, ...sharers].map((plan) => ({ ...plan, dated, mirrored, feed, sequenced: false, wide: false }));
}

function planDataset(random: Random, name: string, mode: DatasetPlan['mode']): DatasetPlan {
  return {
    name,
    mode,
    dated: mode === 'replace_date' || random.chance(0.5),
    resend: mode === 'append' || mode === 'replace_partitions' ? random.pick(RESENDS) : undefined,
    partitioned: mode === 'replace_partitions' || random.chance(0.25),
    sequenced: mode === 'upsert' && random.chance(0.5),
    checksRowCount: random.chance(0.15),
    retention: random.pick(['1m', '1m', '30d']),
    wide: mode === 'replace_partitions' && random.chance(0.12),
  };
}

/** What the operator may change about a contract while files are under way. */
export interface Amendments {
  tolerant?: boolean;
  widened?: boolean;
  addsColumns?: boolean;
  repartitioned?: boolean;
  unpublished?: boolean;
  otherDeletes?: boolean;
}

export function publishOf({ onlyIceberg }: DatasetPlan) {
  return ['glue', ...(onlyIceberg ? [] : ['delta', 'hudi']), 's3tables'];
}

export function contractOf(
  plan: DatasetPlan,
  { tolerant, widened, addsColumns, repartitioned, unpublished, otherDeletes }: Amendments,
) {
  const { name, mode, resend, sequenced, feed } = plan;
  const { sources, scope } = feed ? feedSettings(feed, plan) : { sources: undefined, scope: undefined };
  const each = feed && EXPECTED[feed.layout];
  const partitioned = mode === 'replace_partitions' || plan.partitioned !== Boolean(repartitioned);
  const changes = { order_by: sequenced ? 'seq' : undefined, delete_when: { column: 'op', equals: 'D' } };
  const upsert = { key: ['id'], ...(!feed && changes) };
  const contract = {
    dataset: name,
    sources,
    source: plan.dated && !feed ? { business_date: '{yyyy}-{MM}-{dd}' } : undefined,
    columns: [
      { name: 'id', type: 'int', required: true },
      { name: 'region', type: 'string', required: true, protect: plan.protects ? 'hash' : undefined },
      { name: 'amount', type: widened ? 'long' : 'int' },
      ...(mode === 'upsert' && !feed
        ? [
            { name: 'seq', type: 'int', required: true },
            { name: 'op', type: 'string' },
          ]
        : []),
    ],
    new_columns: addsColumns ? 'add' : 'quarantine',
    checks: {
      min_rows: 2,
      max_rejected_share: tolerant ? 0.5 : 0,
      max_row_count_change: plan.checksRowCount ? 0.4 : undefined,
    },
    write: {
      mode,
      resend,
      scope,
      deletes:
        (!plan.mirrored || plan.onlyIceberg) && Boolean(plan.mergesOnRead) !== Boolean(otherDeletes)
          ? 'merge_on_read'
          : undefined,
      partition_by: partitioned ? ['region'] : undefined,
      ...(mode === 'upsert' && upsert),
    },
    publish: plan.mirrored && !unpublished ? publishOf(plan) : undefined,
    expect: each && { by: '07:00', each },
    retention: { snapshots: plan.retention },
  };
  return { name: `${name}.yaml`, text: JSON.stringify(contract) };
}
