// npm run bench:stack -- [latency] [burst] [flood] [bundle] [handler]
import { cpus } from 'node:os';
import { measureBundleLoad } from './bundle-load.js';
import { measureBurst } from './burst.js';
import { measureFlood } from './flood.js';
import { measureHandler } from './handler.js';
import { measureLatency } from './latency.js';

const BENCHMARKS = {
  latency: () => measureLatency(200),
  burst: () => measureBurst(1000),
  flood: () => measureFlood(600),
  bundle: () => measureBundleLoad(15),
  handler: () => measureHandler(5, 1_000_000).then(() => measureHandler(1, 10_000_000)),
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);
const unknown = names.find((name) => !(name in BENCHMARKS));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Choose from: ${Object.keys(BENCHMARKS).join(', ')}.`);
  process.exit(2);
}
console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0].model}`);
for (const name of names) {
  console.log();
  await BENCHMARKS[name]();
}
