// The seeds whose vendors send feeds: batches, stores in their keys, several sources, a shared key or full loads.
import type { Random } from './engine/random.js';
import { SECOND } from './engine/scheduler.js';
import type { DatasetPlan } from './scenario.js';
import type { Upload } from './vendor-files.js';

export const BATCH_KINDS = ['marker', 'manifest', 'count', 'quiet'] as const;
export const LAYOUTS = ['plain', 'stores', 'sources', 'shared', 'full'] as const;

/** The contract's `expect.each`. Its values are the scopes of the places. */
export const EXPECTED = { stores: { store: ['x', 'y'] }, sources: { source: ['uk', 'us'] } };

export const SETTLE_MS = 20 * SECOND;
export const MARKER = '_SUCCESS';
export const MANIFEST = 'MANIFEST';

/** What a vendor meant by its uploads, at a moment when it had finished sending. A reader may see nothing else. */
export interface Form {
  run: number;
  /** When the first upload of its run came, and when the last of its own did. */
  begunAt: number;
  endedAt: number;
  parts: Upload[];
}

/** A folder to which a vendor sends one batch or one file, again and again. */
export interface Place {
  folder: string;
  kind: (typeof BATCH_KINDS)[number] | 'file';
  businessDate?: string;
  /** Its store or source. Only places of one scope replace each other. */
  scope: string;
  isFull: boolean;
  /** Every part has one row for each. */
  regions: string[];
  /** Filled in by the vendor, oldest first. */
  forms: Form[];
  /** A run has left an earlier run's parts in the folder. */
  hasLeftovers?: boolean;
}

export interface FeedPlan {
  layout: (typeof LAYOUTS)[number];
  kind: Place['kind'];
  earlierParts?: 'keep' | 'drop';
  places: Place[];
}

const DATES = ['2026-10-06', '2026-10-07'];
const [NORTH, EAST] = [
  ['north', 'south'],
  ['south', 'east'],
];

export function planFeed(random: Random, { mode, dated }: DatasetPlan): FeedPlan {
  const layout =
    mode === 'upsert' && random.chance(0.4)
      ? 'full'
      : random.pick(['plain', 'plain', 'stores', 'sources', 'shared'] as const);
  const kind = layout !== 'plain' && random.chance(0.2) ? 'file' : random.pick(['marker', ...BATCH_KINDS] as const);
  const earlierParts =
    kind === 'marker' || kind === 'quiet' ? random.pick([undefined, 'keep', 'drop', 'drop'] as const) : undefined;
  const place = (top: string, day: number, more: Partial<Place> = {}): Place => ({
    folder: `${top}/${dated ? DATES[day] : 'ab'[day]}/`,
    businessDate: dated ? DATES[day] : undefined,
    kind,
    scope: '',
    isFull: false,
    regions: day === 0 ? NORTH : random.pick([NORTH, EAST]),
    forms: [],
    ...more,
  });
  const maybe = (other: Place) => (random.chance(0.4) ? [other] : []);
  const store = (name: string, day: number) => place(`sales/store=${name}`, day, { scope: name });
  const places = {
    plain: () => [place('sales', 0), ...maybe(place('sales', 1))],
    stores: () => [store('x', 0), store('y', 0), ...maybe(store('x', 1))],
    sources: () => [place('sales/uk', 0, { scope: 'uk' }), place('sales/us', 0, { scope: 'us', kind: 'file' })],
    shared: () => [place('drop', 0)],
    full: () => [
      place('sales/full', 0, { isFull: true }),
      place('sales/changes', 0, { kind: 'file' }),
      ...maybe(place('sales/full', 1, { isFull: true })),
    ],
  }[layout]();
  return { layout, kind, earlierParts, places };
}

/** Whether a run's parts join those that are already in the folder. */
export function runsAddUp({ earlierParts }: FeedPlan, { kind }: Place) {
  return kind !== 'file' && (earlierParts === 'keep' || (kind === 'quiet' && earlierParts === undefined));
}

/** The contract's sources, and its `write.scope`. */
export function feedSettings({ layout, kind, earlierParts }: FeedPlan, { mode, dated }: DatasetPlan) {
  const settle = `${SETTLE_MS / SECOND}s`;
  const rule = {
    marker: { complete: MARKER, settle },
    manifest: { manifest: MANIFEST },
    count: { count: '{n}of{total}' },
    quiet: { settle },
  }[kind];
  const base = { business_date: dated ? '{yyyy}-{MM}-{dd}' : undefined };
  const batched = { ...base, batch: rule && { ...rule, overdue: '1h', earlier_parts: earlierParts } };
  const named = (name: string) => ({ name, match: `sales/${name}/**` });
  const sources = {
    plain: [batched],
    stores: [{ ...batched, fields: 'store={store}/' }],
    sources: [
      { ...batched, ...named('uk') },
      { ...base, ...named('us') },
    ],
    shared: [{ ...batched, match: 'drop/**', shared: true }],
    full: [
      { ...batched, ...named('full'), full: true },
      { ...base, ...named('changes') },
    ],
  }[layout];
  const scope = mode === 'append' || mode === 'upsert' ? undefined : { stores: ['store'], sources: ['source'] }[layout];
  return { sources, scope };
}
