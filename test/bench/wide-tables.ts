// The peak memory of work on wide tables, each in a function of its own. It should follow the job, and not the table.
// Usage: npm run bench:wide [-- --only files --scale 0.1]
import { parseArgs } from 'node:util';
import { mapConcurrent } from '../../shared/core/concurrent.js';
import { addressOf } from '../../shared/core/location.js';
import { currentSnapshot } from '../../shared/iceberg/metadata.js';
import { updateDelivery } from '../../shared/ledger/deliveries.js';
import { inboxPut, readInbox, readStaged, writeStaged } from '../../shared/ledger/inbox.js';
import { lakeLocation } from '../../shared/ledger/lake-objects.js';
import type { Verification } from '../../shared/operations/verify/verify.js';
import { loadTable } from '../../shared/table/catalog.js';
import { memoryLake, type MemoryLake } from '../support/memory/lake.js';
import type { Job } from './own-process/child.js';
import { startFunction } from './own-process/parent.js';

/** With four times the files, a job that is no larger may take this many times the memory. */
const FLAT = 1.25;

const { values: options } = parseArgs({
  options: { only: { type: 'string' }, scale: { type: 'string', default: '1' } },
});
const scaled = (count: number) => Math.ceil(count * Number(options.scale));

const namesOf = (columns: number) => ['part', ...Array.from({ length: columns - 1 }, (_, n) => `c${n}`)];

function contractOf(columns: number, rest = {}) {
  return JSON.stringify({
    dataset: 'wide',
    columns: namesOf(columns).map((name, at) => ({ name, type: at % 2 ? 'string' : 'long' })),
    write: { partition_by: ['part'], resend: 'replace' },
    ...rest,
  });
}

/** One row for each partition, of random numbers below `most`. */
function csvOf(columns: number, partitions: number, most: number) {
  const rows = Array.from({ length: partitions }, (_, row) =>
    Array.from({ length: columns }, (_, at) => (at === 0 ? row : Math.floor(Math.random() * most))),
  );
  return [namesOf(columns), ...rows].join('\n');
}

/**
 * Stages a file of one row for each partition. Writing so many wide Parquet files would take most of the benchmark's
 * time, so ten are written, and copied with their statistics into the other partitions.
 */
async function stageCopies(lake: MemoryLake, name: string, csv: string, partitions: number, first = 0) {
  const { ctx } = lake;
  const upload = await lake.upload(`wide/${name}.csv`, csv);
  await lake.stage(upload);
  const row = (await readInbox(ctx, 'wide')).find(({ delivery }) => delivery === upload.id)!;
  const staged = await readStaged(ctx, row);
  const files = await mapConcurrent(Array.from({ length: partitions }), 1, async (_, n) => {
    const original = staged.files[n % staged.files.length];
    const location = lakeLocation(ctx, `wide/data/${ctx.ids.uuid()}.parquet`);
    await ctx.objects.copy(addressOf(original.location), addressOf(location));
    return { ...original, location, partition: [BigInt(first + n)] };
  });
  const report = { ...staged.report, rows_read: partitions, rows_accepted: partitions };
  const document = await writeStaged(ctx, 'wide', { ...staged, files, report });
  const rows = { read: partitions, accepted: partitions, rejected: 0 };
  await updateDelivery(ctx, upload.id, (delivery) => ({ ...delivery!, rows }), [inboxPut({ ...row, ...document })]);
}

async function measure(lake: MemoryLake, label: string, job: Job, targetMb?: number) {
  const { ingest, wakeUp, mirror } = lake.ctx.settings.queues;
  const queue = { validate: ingest, commit: wakeUp, mirror }[job];
  const running = startFunction(lake.ctx, job);
  const result = await (queue ? running.drain(queue) : running.invoke());
  running.stop();
  const { peakMb, cpuSeconds } = running;
  const isMissed = targetMb !== undefined && peakMb >= targetMb;
  const target = targetMb === undefined ? '' : ` (target under ${targetMb}${isMissed ? ': missed' : ''})`;
  console.log(
    `  ${label.padEnd(24)} ${cpuSeconds.toFixed(1).padStart(6)} s of CPU ${peakMb.toFixed(0).padStart(5)} MB${target}`,
  );
  if (isMissed) process.exitCode = 1;
  return { peakMb, result };
}

async function expectFiles({ ctx }: MemoryLake, files: number) {
  const found = Number(currentSnapshot((await loadTable(ctx, 'wide')).metadata)?.summary['total-data-files']);
  if (found !== files) throw new Error(`The table has ${found} files, and should have ${files}`);
}

async function columns() {
  const [lake, partitions] = [await memoryLake(contractOf(2000)), scaled(1000)];
  const csv = csvOf(2000, partitions, 40);
  console.log(`A CSV of ${(csv.length / 1e6).toFixed(1)} MB and 2,000 columns, into ${partitions} partitions`);
  await lake.announce(await lake.upload('wide/a.csv', csv));
  await measure(lake, 'validate', 'validate', 512);
  await measure(lake, 'commit', 'commit', 512);
  await expectFiles(lake, partitions);
}

async function deliveries() {
  const [lake, partitions] = [await memoryLake(contractOf(500)), scaled(365)];
  console.log(
    `Twelve CSVs of ${(csvOf(500, partitions, 40).length / 1e6).toFixed(1)} MB and 500 columns, into ${partitions} partitions`,
  );
  for (let n = 0; n < 12; n++) await stageCopies(lake, `${n}`, csvOf(500, 10, 40), partitions);
  await measure(lake, 'commit', 'commit', 512);
  await expectFiles(lake, 12 * partitions);
}

async function files() {
  const [lake, each] = [await memoryLake(contractOf(200)), scaled(550)];
  await lake.deliver('wide/one.csv', csvOf(200, 1, 1e6));
  const peaks: number[][] = [];
  let loaded = 0;
  for (const count of [5, 20]) {
    for (; loaded < count; loaded++) {
      await stageCopies(lake, `${loaded}`, csvOf(200, 10, 1e6), each, 1 + loaded * each);
      await lake.settle();
    }
    console.log(`A table of ${count * each} files and 200 columns`);
    const correction = await lake.upload('wide/one.csv', csvOf(200, 1, 1e6));
    await lake.stage(correction);
    const corrected = await measure(lake, 'a one-row correction', 'commit', 300);
    await expectFiles(lake, count * each + 1);
    const verified = await measure(lake, 'verify', 'verify', 300);
    const { differences } = verified.result as Verification;
    if (differences.length > 0 || (await lake.delivery(correction)).state !== 'loaded')
      throw new Error(`The correction went wrong: ${JSON.stringify(differences)}`);
    peaks.push([corrected.peakMb, verified.peakMb]);
  }
  await measure(lake, 'maintain', 'maintain');
  await lake.apply(contractOf(200, { publish: ['delta'] }));
  await measure(lake, 'a first Delta mirror', 'mirror');
  const ratios = peaks[1].map((peak, at) => peak / peaks[0][at]);
  console.log(
    `With four times the files: ${ratios.map((ratio) => ratio.toFixed(2)).join(' and ')} times (target ${FLAT})`,
  );
  if (ratios.some((ratio) => ratio > FLAT)) process.exitCode = 1;
}

for (const run of [columns, deliveries, files]) if ((options.only ?? run.name) === run.name) await run();
