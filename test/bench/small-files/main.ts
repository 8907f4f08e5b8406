// How fast one table takes small files, when each request takes 15 ms and DynamoDB throttles a busy partition key.
// Usage: npm run bench:small-files [-- --files 500 --only backlog]
import { readFileSync } from 'node:fs';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { parse } from 'yaml';
import { wakeUpConsumer } from '../../../shared/commit/consume.js';
import { consumeArrivals } from '../../../shared/ingest/consume.js';
import type { Consumer } from '../../../shared/ledger/messages.js';
import { newColumnProblem } from '../../../shared/mirrors/refusals.js';
import { loadTable } from '../../../shared/table/catalog.js';
import { Scheduler } from '../../faults/engine/scheduler.js';
import { memoryLake, type MemoryLake } from '../../support/memory/lake.js';
import { startFunction } from '../own-process/parent.js';
import { delayed, REQUEST_MS, UNITS_PER_SECOND, WriteUnits } from './services.js';

const TARGET = { perCommit: 500, perSecond: 200 };
const ROWS = 10;
const COLUMNS = ['id', ...Array.from({ length: 9 }, (_, n) => `c${n}`)];
/** More than the target, so that the table is what limits the stream. */
const ARRIVALS_PER_SECOND = 250;
const TIMEOUT_MS = 900_000;

const { values: options } = parseArgs({
  options: { files: { type: 'string', default: '3000' }, only: { type: 'string' } },
});
const FILES = Number(options.files);
const CONTRACT = JSON.stringify({
  dataset: 'events',
  columns: COLUMNS.map((name, at) => ({ name, type: at % 2 ? 'string' : 'long' })),
});

function upload(lake: MemoryLake, file: number) {
  const rows = Array.from({ length: ROWS }, (_, row) => COLUMNS.map((_, at) => (file * ROWS + row) * (at + 1)));
  return lake.upload(`events/${file}.csv`, [COLUMNS, ...rows].join('\n'), { afterMs: 0 });
}

async function snapshotsOf(lake: MemoryLake) {
  const { snapshots } = (await loadTable(lake.ctx, 'events')).metadata;
  const rows = Number(snapshots.at(-1)?.summary['total-records']);
  const unsettled = lake.ctx.items.all('ledger').filter(({ state }) => state && state !== 'loaded').length;
  if (rows !== FILES * ROWS || unsettled > 0)
    throw new Error(`The table has ${rows} rows, and ${unsettled} files are not loaded`);
  return snapshots;
}

function report(label: string, value: number, target: number) {
  console.log(`  ${Math.floor(value)} ${label} (target ${target}${value < target ? ': missed' : ''})`);
  if (value < target) process.exitCode = 1;
}

/** In real time, so the committer's own work counts. One wake-up brings it, and it goes on until the inbox is empty. */
async function backlog() {
  const lake = await memoryLake(CONTRACT);
  for (let file = 0; file < FILES; file++) await lake.stage(await upload(lake, file));
  const slow = delayed(lake.ctx, { now: () => performance.now(), sleep: setTimeout }, new WriteUnits(lake.ctx.items));
  const committer = startFunction(slow, 'commit');
  await committer.invoke();
  const messages = await lake.ctx.queues.receive(lake.ctx.settings.queues.wakeUp, { max: 1, visibilitySeconds: 5400 });
  const [start, cpuAtStart] = [performance.now(), committer.cpuSeconds];
  await committer.invoke(messages);
  const seconds = (performance.now() - start) / 1000;
  const cpuMs = ((committer.cpuSeconds - cpuAtStart) * 1000) / FILES;
  committer.stop();
  console.log(
    `Backlog: ${FILES} staged files, and one committer: ${cpuMs.toFixed(1)} ms of CPU a file, peak ${Math.round(committer.peakMb)} MB`,
  );
  report('files a commit', FILES / (await snapshotsOf(lake)).length, TARGET.perCommit);
  report('files a second', FILES / seconds, TARGET.perSecond);
}

/** In virtual time, so only requests count. Both functions run as serverless.yml deploys them. */
async function stream() {
  const lake = await memoryLake(CONTRACT);
  const { ctx } = lake;
  const { functions, params } = parse(readFileSync('serverless.yml', 'utf8'), { logLevel: 'silent' });
  const scheduler = new Scheduler(ctx.clock.now());
  const clock = {
    now: () => scheduler.now(),
    sleep: (ms: number) => new Promise<void>((resolve) => void scheduler.after(ms, resolve)),
  };
  const units = new WriteUnits(ctx.items);
  const loadedAt: number[] = [];
  const log = {
    ...ctx.log,
    error: console.error,
    info: (message: string) => void (message === 'Settled' && loadedAt.push(clock.now())),
  };
  const { ingest, wakeUp } = ctx.settings.queues;
  const isOver = () => loadedAt.length >= FILES && ctx.queues.messages(wakeUp).length === 0;
  async function serve(queue: string, consumer: Consumer, max: number) {
    const own = delayed({ ...ctx, clock, log }, clock, units);
    while (!isOver()) {
      const messages = await own.queues.receive(queue, { max, visibilitySeconds: 5400, waitSeconds: 0 });
      const outcomes = messages.length > 0 ? await consumer(own, messages, { at: clock.now() + TIMEOUT_MS }) : [];
      await Promise.all(
        messages.map(({ receipt }, at) => outcomes[at] === 'done' && own.queues.delete(queue, receipt)),
      );
    }
  }
  const [validate, commit] = [functions.validate, functions.commit].map(({ events }) => events[0].sqs);
  for (let n = 0; n < params.default.validateConcurrency; n++) void serve(ingest, consumeArrivals, validate.batchSize);
  for (let n = 0; n < commit.maximumConcurrency; n++)
    void serve(wakeUp, wakeUpConsumer(newColumnProblem), commit.batchSize);
  const start = clock.now();
  for (let file = 0; file < FILES; file++)
    scheduler.after((file * 1000) / ARRIVALS_PER_SECOND, async () => lake.announce(await upload(lake, file)));
  while (!isOver()) {
    const timer = scheduler.take(start + TIMEOUT_MS);
    if (!timer) throw new Error(`Only ${loadedAt.length} files were settled`);
    ctx.clock.advance(clock.now() - ctx.clock.now());
    await timer.fire();
    await setImmediate();
  }
  const commits = (await snapshotsOf(lake)).length;
  const [key, busiest] = [...units.totals].sort((a, b) => b[1] - a[1])[0];
  const total = [...units.totals.values()].reduce((sum, each) => sum + each);
  console.log(`Stream: ${FILES} files at ${ARRIVALS_PER_SECOND} a second, in ${commits} commits`);
  report(
    'files a second, from the first upload to the last load',
    (FILES * 1000) / (loadedAt.at(-1)! - start),
    TARGET.perSecond,
  );
  console.log(
    `  the last wake-up is deleted ${((clock.now() - loadedAt.at(-1)!) / 1000).toFixed(1)} s after the last load`,
  );
  console.log(
    `  ${(total / FILES).toFixed(1)} write units a file, of which ${(busiest / FILES).toFixed(1)} on "${key}"`,
  );
  report('files a second that this key allows', (UNITS_PER_SECOND * FILES) / busiest, TARGET.perSecond);
}

console.log(`Files of ${ROWS} rows and ${COLUMNS.length} columns, and ${REQUEST_MS} ms a request`);
for (const measure of [backlog, stream]) if ((options.only ?? measure.name) === measure.name) await measure();
