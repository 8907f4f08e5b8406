import { EventEmitter, on } from 'node:events';
import { mapConcurrent } from '../../../shared/core/concurrent.js';
import { applyTable, csvOf, range } from '../../e2e/harness.js';
import { startTestStack } from '../../support/stack.js';
import { against, percentile } from './figures.js';
import { ROWS_PER_FILE } from './observed-stack.js';

const SINGLE_FILES = 5;

/** The whole flood is in the queue before the first single file is uploaded, and the rest follow one by one. */
export async function measureFlood(files: number) {
  const events = new EventEmitter();
  const complain = (message: string, fields) => console.error(message, fields);
  const info = (message: string, fields) => void events.emit(`${message} ${fields?.dataset}`);
  const settled = async (dataset: string, count: number) => {
    const settlements = on(events, `Settled ${dataset}`, { signal: AbortSignal.timeout(900_000) });
    for (let seen = 0; seen < count; seen++) await settlements.next();
    await settlements.return();
  };
  const upload = (ctx, dataset: string, file: number) =>
    ctx.objects.put(
      { bucket: ctx.settings.buckets.raw, key: `${dataset}/${file}.csv` },
      Buffer.from(csvOf(range(file * ROWS_PER_FILE, ROWS_PER_FILE))),
    );
  const flood = settled('flood', files);
  const stack = await startTestStack({
    log: { info, warn: complain, error: complain },
    schedules: false,
    async prepare(ctx) {
      for (const dataset of ['flood', 'quiet']) await applyTable(ctx, dataset);
      await mapConcurrent(range(0, files), 16, (file) => upload(ctx, 'flood', file));
    },
  });
  try {
    const start = performance.now();
    const drained = flood.then(() => performance.now() - start);
    const times: number[] = [];
    for (const file of range(0, SINGLE_FILES)) {
      const sent = performance.now();
      await Promise.all([settled('quiet', 1), upload(stack.context, 'quiet', file)]);
      times.push(performance.now() - sent);
    }
    const [floodMs, median, slowest] = [await drained, percentile(times, 0.5), Math.max(...times)];
    console.log(`Flood: ${files} files wait for one table, and ${SINGLE_FILES} come one by one for another`);
    console.log(
      `  the flood loads in ${(floodMs / 1000).toFixed(1)} s, and a single file in ${median.toFixed(0)} ms (median)`,
    );
    const share = slowest / floodMs;
    console.log(`  the slowest takes ${share.toFixed(3)} of the flood's time (${against('under 0.1', share < 0.1)})`);
  } finally {
    await stack.dispose();
  }
}
