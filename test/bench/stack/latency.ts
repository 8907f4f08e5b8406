import { setTimeout as sleep } from 'node:timers/promises';
import { connectLocal } from '../../../apps/local/stack-file.js';
import { csvOf, range } from '../../e2e/harness.js';
import { tableRows } from '../../support/memory/lake.js';
import { against, percentile } from './figures.js';
import { DATASET, observedStack, ROWS_PER_FILE } from './observed-stack.js';

/** Lets the last file's acknowledgement finish. */
const GAP_MS = 20;

/** From the start of an upload until another client has read the file's rows from the table. The first file counts too. */
export async function measureLatency(files: number) {
  const stack = await observedStack();
  const times: number[] = [];
  try {
    const client = await connectLocal(stack.dir);
    for (const file of range(0, files)) {
      const ids = range(file * ROWS_PER_FILE, ROWS_PER_FILE);
      const address = { bucket: stack.info.buckets.raw, key: `${DATASET}/${file}.csv` };
      const start = performance.now();
      await Promise.all([stack.settled(1), client.objects.put(address, Buffer.from(csvOf(ids)))]);
      const rows = await tableRows(client, DATASET, { where: `id >= ${ids[0]}` });
      times.push(performance.now() - start);
      if (rows.length !== ids.length) throw new Error(`File ${file} shows ${rows.length} rows.`);
      await sleep(GAP_MS);
    }
  } finally {
    await stack.dispose();
  }
  const [median, p99] = [percentile(times, 0.5), percentile(times, 0.99)];
  console.log(`Drop to queryable: ${files} files of ${ROWS_PER_FILE} rows, one after another`);
  console.log(`  median ${median.toFixed(0)} ms (${against('under 1 s', median < 1000)})`);
  console.log(`  99th percentile ${p99.toFixed(0)} ms; the first file ${times[0].toFixed(0)} ms`);
}
