// What the commit function costs late in a table's life, as a ratio to what it cost early. Each figure is a mean over
// the 200 commits around that point, so it includes its share of manifest merging. No upkeep runs.
// Usage: npm run bench:commits [-- seconds between commits]
import type { Context } from '../../shared/ledger/context.js';
import { memoryLake, type MemoryLake } from '../support/memory/lake.js';

const TARGET = 2;
const WINDOW = 200;
const intervalSeconds = Number(process.argv[2] ?? 60);
const MEASURES = Array.from({ length: 10 }, (_, n) => `m${n}`);
const CONTRACT = `dataset: events
columns:
  - { name: day, type: date, required: true }
${MEASURES.map((name) => `  - { name: ${name}, type: long }`).join('\n')}
write: { partition_by: [day] }`;

type Cost = { ms: number; written: number; read: number; requests: number };

/**
 * A fresh context has nothing cached, as in a cold Lambda. The in-memory ports do all their work before they return, so
 * the time that they take, which grows with what they hold, can be taken out.
 */
function metered(ctx: Context, cost: Cost): Context {
  const meter = <T extends object>(port: T) =>
    new Proxy(port, {
      get:
        (_, method) =>
        async (...args: unknown[]) => {
          const start = performance.now();
          const pending = Reflect.get(port, method as keyof T) as (...args: unknown[]) => Promise<unknown>;
          const answer = pending.apply(port, args);
          cost.requests++;
          if (method === 'put') cost.written += (args[1] as Uint8Array).length;
          if (method === 'transact' || method === 'write') cost.written += JSON.stringify(args[0]).length;
          cost.ms -= performance.now() - start;
          const result = await answer;
          cost.read += result instanceof Uint8Array ? result.length : (JSON.stringify(result)?.length ?? 0);
          return result;
        },
    });
  return { ...ctx, objects: meter(ctx.objects), items: meter(ctx.items) };
}

async function commitMany(lake: MemoryLake, count: number): Promise<Cost> {
  const { clock, ids } = lake.ctx;
  const cost = { ms: 0, written: 0, read: 0, requests: 0 };
  for (let commit = 0; commit < count; commit++) {
    const day = new Date(clock.now()).toISOString().slice(0, 10);
    const row = () => [day, ...MEASURES.map(() => Math.floor(ids.random() * 1e9))].join();
    const csv = [['day', ...MEASURES].join(), row(), row(), row()].join('\n');
    const upload = await lake.upload(`events/${ids.uuid()}.csv`, csv, { afterMs: intervalSeconds * 1000 });
    await lake.stage(upload);
    const start = performance.now();
    await lake.commit(metered(lake.ctx, cost));
    cost.ms += performance.now() - start;
    const { state } = await lake.delivery(upload);
    if (state !== 'loaded') throw new Error(`A delivery is ${state}`);
  }
  return cost;
}

// The first commits of a process also pay for compilation, which would flatter the ratio.
await commitMany(await memoryLake(CONTRACT), 400);

// Two tables take turns, so that both windows meet the same machine and the same heap.
const [young, old] = [await memoryLake(CONTRACT), await memoryLake(CONTRACT)];
await commitMany(young, 200 - WINDOW / 2);
await commitMany(old, 2000 - WINDOW / 2);
const [early, late]: Cost[][] = [[], []];
for (let commit = 0; commit < WINDOW; commit++) {
  early.push(await commitMany(young, 1));
  late.push(await commitMany(old, 1));
}

console.log(`One commit every ${intervalSeconds} s. Commit 200, commit 2,000, ratio (target: at most ${TARGET})`);
for (const [measure, label, unit] of [
  ['ms', 'Time, ms', 1],
  ['written', 'Written, kB', 1000],
  ['read', 'Read, kB', 1000],
  ['requests', 'Requests', 1],
] as const) {
  const [a, b] = [early, late].map((costs) => costs.reduce((sum, cost) => sum + cost[measure], 0) / WINDOW / unit);
  console.log(label.padEnd(12), ...[a.toFixed(1), b.toFixed(1), (b / a).toFixed(2)].map((text) => text.padStart(8)));
  if (b / a > TARGET) process.exitCode = 1;
}
