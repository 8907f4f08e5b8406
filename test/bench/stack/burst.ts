import { deepStrictEqual } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import { mapConcurrent } from '../../../shared/core/concurrent.js';
import type { Context } from '../../../shared/ledger/context.js';
import { listDeliveries } from '../../../shared/ledger/delivery-lists.js';
import { csvOf, idsIn, range } from '../../e2e/harness.js';
import { against } from './figures.js';
import { countRequests, DATASET, observedStack, ROWS_PER_FILE } from './observed-stack.js';

const UPLOADERS = 16;

/** The vendor's uploads, and the benchmark's look at the queues. */
const NOT_THE_PIPELINE = ['S3 PUT (raw)', 'SQS GetQueueAttributes'];

export async function measureBurst(files: number) {
  const stack = await observedStack();
  const { context: ctx, info } = stack;
  const upload = (file: number) =>
    ctx.objects.put(
      { bucket: info.buckets.raw, key: `${DATASET}/${file}.csv` },
      Buffer.from(csvOf(range(file * ROWS_PER_FILE, ROWS_PER_FILE))),
    );
  try {
    const start = performance.now();
    let seconds = 0;
    const requests = await countRequests(async () => {
      await Promise.all([stack.settled(files), mapConcurrent(range(0, files), UPLOADERS, upload)]);
      seconds = (performance.now() - start) / 1000;
      await untilAcknowledged(ctx);
    });
    deepStrictEqual(await idsIn(ctx, DATASET), range(0, files * ROWS_PER_FILE));
    const commits = new Set((await listDeliveries(ctx)).map(({ snapshotId }) => snapshotId)).size;

    console.log(`Burst: ${files} files of ${ROWS_PER_FILE} rows into one table`);
    const perCommit = files / commits;
    console.log(`  ${perCommit.toFixed(1)} files per commit (${against('at least 10', perCommit >= 10)})`);
    console.log(
      `  ${(files / seconds).toFixed(1)} files per second, with client, functions and emulators in one process`,
    );
    printRequests(requests, files);
  } finally {
    await stack.dispose();
  }
}

async function untilAcknowledged({ queues, settings }: Context) {
  for (const queue of [settings.queues.ingest, settings.queues.wakeUp]) {
    while (Object.values(await queues.depth(queue)).some((count) => count > 0)) await sleep(100);
  }
}

function printRequests(requests: Map<string, number>, files: number) {
  const counted = [...requests].filter(([operation]) => !NOT_THE_PIPELINE.includes(operation)).sort();
  const line = (label: string, entries: [string, number][]) =>
    console.log(label.padEnd(30), (entries.reduce((sum, [, count]) => sum + count, 0) / files).toFixed(2).padStart(6));
  console.log("  The functions' requests per file (Lambda's own receives and deletes come on top):");
  for (const service of ['DynamoDB', 'S3', 'SQS']) {
    const operations = counted.filter(([operation]) => operation.startsWith(service));
    line(`    ${service}`, operations);
    for (const entry of operations) line(`      ${entry[0].slice(service.length + 1)}`, [entry]);
  }
  line('    All', counted);
}
