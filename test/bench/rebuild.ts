// The CPU that rebuilding a table of daily files takes, as a ratio to loading them in the first place.
// Usage: npm run bench:rebuild [-- --files N --rows N]
import { parseArgs } from 'node:util';
import type { Context } from '../../shared/ledger/context.js';
import { rebuildTable } from '../../shared/operations/rebuild/rebuild.js';
import { memoryLake, OPERATOR } from '../support/memory/lake.js';

const TARGET = 1.5;
const DAY_MS = 86_400_000;
const { values } = parseArgs({
  options: { files: { type: 'string', default: '1000' }, rows: { type: 'string', default: '1000' } },
});
const MEASURES = Array.from({ length: 8 }, (_, n) => `m${n}`);

const contractOf = (type: string) => `dataset: sales
source: { business_date: 'sales_{yyyy}-{MM}-{dd}' }
columns:
  - { name: id, type: long, required: true }
  - { name: code, type: ${type} }
${MEASURES.map((name) => `  - { name: ${name}, type: long }`).join('\n')}
write: { mode: replace_date }`;

interface Cost {
  ms: number;
  servicesMs: number;
  requests: number;
}

function cpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** The in-memory services do all their work before they return, so what they take can be told apart. */
function metered(ctx: Context, cost: Cost): Context {
  const meter = <T extends object>(port: T) =>
    new Proxy(port, {
      get:
        (_, method) =>
        (...args: unknown[]) => {
          const start = cpuMs();
          const answer = port[method](...args);
          cost.servicesMs += cpuMs() - start;
          cost.requests++;
          return answer;
        },
    });
  return { ...ctx, objects: meter(ctx.objects), items: meter(ctx.items), queues: meter(ctx.queues) };
}

async function timed(cost: Cost, work: () => Promise<unknown>) {
  const start = cpuMs();
  await work();
  cost.ms += cpuMs() - start;
}

async function measure(files: number, rows: number): Promise<Cost[]> {
  const lake = await memoryLake(contractOf('int'));
  const { clock, ids } = lake.ctx;
  const [load, rebuild] = [0, 1].map(() => ({ ms: 0, servicesMs: 0, requests: 0 }));

  const loading = metered(lake.ctx, load);
  const row = (id: number) => [id, `00${id % 97}`, ...MEASURES.map(() => Math.floor(ids.random() * 1e9))].join();
  for (let file = 0; file < files; file++) {
    const csv = [['id', 'code', ...MEASURES].join(), ...Array.from({ length: rows }, (_, id) => row(id))].join('\n');
    const key = `sales/sales_${new Date(clock.now()).toISOString().slice(0, 10)}.csv`;
    await lake.announce(await lake.upload(key, csv, { afterMs: DAY_MS }));
    await timed(load, () => lake.settle(loading));
  }

  const [functions, command] = [metered(lake.ctx, rebuild), metered(lake.ctx, rebuild)];
  async function sleep(milliseconds: number) {
    clock.advance(milliseconds);
    while (await lake.validate(functions));
    await lake.commit(functions);
  }
  await timed(rebuild, async () => {
    const options = { ...OPERATOR, contract: { name: 'sales.yaml', text: contractOf('string') } };
    const ctx = { ...command, clock: { now: () => clock.now(), sleep } };
    const { outcome, differences } = await rebuildTable(ctx, 'sales', options);
    if (outcome !== 'swapped' || differences.rows.after !== files * rows) throw new Error('The rebuild went wrong');
    await lake.settle(functions);
  });
  return [load, rebuild];
}

// The first files of a process also pay for compilation, which would flatter the ratio.
await measure(50, Number(values.rows));
const costs = await measure(Number(values.files), Number(values.rows));

console.log(`${values.files} files of ${values.rows} rows. Load, rebuild, ratio (target for CPU: at most ${TARGET})`);
for (const [label, figureOf] of [
  ['CPU, s', ({ ms, servicesMs }: Cost) => (ms - servicesMs) / 1000],
  ['Services, s', ({ servicesMs }: Cost) => servicesMs / 1000],
  ['Requests', ({ requests }: Cost) => requests],
] as const) {
  const [a, b] = costs.map(figureOf);
  console.log(label.padEnd(12), ...[a.toFixed(1), b.toFixed(1), (b / a).toFixed(2)].map((text) => text.padStart(9)));
  if (label === 'CPU, s' && b / a > TARGET) process.exitCode = 1;
}
