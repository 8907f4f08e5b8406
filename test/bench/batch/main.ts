// What it takes to commit one batch of 500 parts and one of 5,000: the committer's requests, and its peak memory.
// Usage: npm run bench:batch [-- --columns 200 --mode upsert --only "marker last"]
import { parseArgs } from 'node:util';
import { readWaiting } from '../../../shared/ledger/inbox.js';
import { loadTable } from '../../../shared/table/catalog.js';
import { memoryLake, type MemoryLake } from '../../support/memory/lake.js';
import { startFunction } from '../own-process/parent.js';

const SIZES = [500, 5000];
const ROWS_PER_PART = 10;
const PART_EVERY_MS = 100;
/** For each part, the large batch may take this many times the requests of the small one. */
const MAX_RATIO = 1.25;
const MAX_PEAK_MB = 512;
const FOLDER = 'events/dt=2026-10-07/';

interface Case {
  markerFirst: boolean;
  /** The whole batch is in the bucket before the first event is handled. */
  eventsLag?: boolean;
  /** It overwrites the batch of the case before. */
  again?: boolean;
}

const CASES: Record<string, Case> = {
  'marker last': { markerFirst: false },
  'marker first': { markerFirst: true },
  'marker first, events behind': { markerFirst: true, eventsLag: true },
  'the same keys again, events behind': { markerFirst: false, eventsLag: true, again: true },
};

const { values: options } = parseArgs({
  options: {
    columns: { type: 'string', default: '20' },
    mode: { type: 'string', default: 'replace_date' },
    only: { type: 'string', default: '' },
  },
});
const COLUMNS = ['id', ...Array.from({ length: Number(options.columns) - 1 }, (_, n) => `c${n}`)];
const CONTRACT = JSON.stringify({
  dataset: 'events',
  source: { business_date: 'dt={yyyy}-{MM}-{dd}', batch: { complete: '_SUCCESS' } },
  columns: COLUMNS.map((name, at) => ({ name, type: at % 2 ? 'string' : 'long' })),
  write: { mode: options.mode, key: options.mode === 'upsert' ? ['id'] : undefined },
});

/** As AWS would count them: DynamoDB reads 100 keys or 1 MB at a time, and SQS takes 10 messages. */
function requestsOf(method: string, args: unknown[][], answer: unknown) {
  if (method === 'getMany') return Math.ceil(args[1].length / 100);
  if (method === 'send') return Math.ceil(args[1].length / 10);
  return method === 'query' ? Math.ceil(JSON.stringify(answer).length / 2 ** 20) : 1;
}

function partOf(part: number) {
  const rows = Array.from({ length: ROWS_PER_PART }, (_, row) =>
    COLUMNS.map((_, at) => (at === 0 ? part * ROWS_PER_PART + row : Math.floor(Math.random() * 1e15))),
  );
  return [COLUMNS, ...rows].join('\n');
}

async function measure(lake: MemoryLake, parts: number, { markerFirst, eventsLag }: Case) {
  const { ctx } = lake;
  const snapshots = async () => (await loadTable(ctx, 'events')).metadata.snapshots;
  const before = (await snapshots()).length;
  const cost = { requests: 0, looks: 0 };
  const committer = startFunction(ctx, 'commit', ({ method, args }, answer) => {
    cost.requests += requestsOf(method, args, answer);
    if (method === 'listVersions' && !args[2]?.cursor) cost.looks++;
  });
  const drain = () => committer.drain(ctx.settings.queues.wakeUp);
  const names = Array.from({ length: parts }, (_, n) => `part-${`${n}`.padStart(5, '0')}.csv`);
  const upload = (name: string) =>
    lake.upload(FOLDER + name, name === '_SUCCESS' ? '' : partOf(Number(name.slice(5, 10))), { afterMs: 0 });
  const order = markerFirst ? ['_SUCCESS', ...names] : [...names, '_SUCCESS'];
  const uploaded = [];
  for (const name of eventsLag ? order : []) uploaded.push(await upload(name));
  for (const [at, name] of order.entries()) {
    ctx.clock.advance(PART_EVERY_MS);
    await lake.stage(uploaded[at] ?? (await upload(name)));
    await drain();
  }
  const sentAt = ctx.clock.now();
  while ((await snapshots()).length === before && ctx.queues.messages(ctx.settings.queues.wakeUp).length > 0) {
    ctx.clock.advance(1000);
    await drain();
  }
  committer.stop();
  const added = (await snapshots()).slice(before).map(({ summary }) => Number(summary['total-records']));
  const waiting = (await readWaiting(ctx, 'events')).length;
  if (added.join() !== `${parts * ROWS_PER_PART}` || waiting > 0) {
    throw new Error(`The new snapshots have [${added}] rows, and ${waiting} parts still wait`);
  }
  const delay = (ctx.clock.now() - sentAt) / 1000;
  ctx.clock.advance(3_600_000);
  ctx.queues.messages(ctx.settings.queues.wakeUp).length = 0;
  return { ...cost, peakMb: committer.peakMb, delay, each: cost.requests / parts };
}

const print = (name: string, ...cells: unknown[]) =>
  console.log(name.padEnd(36), ...cells.map((cell) => `${cell}`.padStart(9)));

console.log(
  `${COLUMNS.length} columns, ${options.mode}. Targets: a ratio of at most ${MAX_RATIO}, and under ${MAX_PEAK_MB} MB`,
);
print('', 'Parts', 'Looks', 'Requests', 'Each', 'Ratio', 'Peak, MB', 'Delay, s');
const lakes = new Map<number, MemoryLake>();
for (const [name, how] of Object.entries(CASES).filter(([name]) => name.includes(options.only))) {
  let smallest: number | undefined;
  for (const parts of SIZES) {
    if (!how.again) lakes.set(parts, await memoryLake(CONTRACT));
    const { looks, requests, each, peakMb, delay } = await measure(lakes.get(parts)!, parts, how);
    const ratio = each / (smallest ??= each);
    print(name, parts, looks, requests, each.toFixed(1), ratio.toFixed(2), Math.round(peakMb), delay);
    if (ratio > MAX_RATIO || peakMb >= MAX_PEAK_MB) process.exitCode = 1;
  }
}
