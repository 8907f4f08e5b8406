// A lake with something on each of a table's screens.
import { InfraError } from '../../shared/core/errors.js';
import { NO_DEADLINE, type Context } from '../../shared/ledger/context.js';
import { rollBack } from '../../shared/operations/history/rollback.js';
import { compactTable } from '../../shared/operations/upkeep/compact.js';
import { range } from '../e2e/harness.js';
import { OPERATOR, patched, type MemoryLake } from '../support/memory/lake.js';
import { dateAgo } from './bad-morning.js';
import { liveLake } from './live-lake.js';

export const ORDERS = `dataset: orders
description: Orders from the web shop, as the vendor exports them each night.
owner: orders-team@example.com
columns:
  - { name: id, type: int, required: true }
  - { name: customer, type: string }
  - { name: status, type: string, one_of: [placed, paid] }
  - { name: amount, type: 'decimal(12,2)', min: 0 }
  - { name: placed_at, type: timestamptz }
  - { name: note, type: string }
  - { name: lines, type: 'list<struct<sku: string, qty: int>>' }
write:
  resend: replace
`;

export const PRICES = `dataset: prices
source: { business_date: '{yyyy}-{MM}-{dd}' }
columns:
  - { name: sku, type: string }
  - { name: price, type: string }
`;

const STORES = ['bath', 'derby', 'ely', 'hull', 'york'];

const TILLS = `dataset: tills
source: { business_date: '{yyyy}-{MM}-{dd}', fields: '_{store}.csv' }
columns: [{ name: id, type: int }]
expect: { by: '00:00', lag_days: 1, each: { store: [${STORES}] } }`;

const EXPORTS = `dataset: exports
source: { batch: { manifest: MANIFEST } }
columns: [{ name: id, type: int }]`;

export const LONG_NOTE = `Leave it with the neighbour.\n${'Ring twice, and wait. '.repeat(40)}The end.`;
export const DENIED = 'PutObject on s3://lake/stock/metadata/ failed: Access Denied.';

export function ordersFile(ids: number[]) {
  const order = (id: number) => ({
    id,
    customer: `customer-${id}@example.com`,
    status: id % 2 ? 'placed' : 'paid',
    amount: `${id}.50`,
    placed_at: '2026-10-05T08:00:00Z',
    note: id === 2 ? LONG_NOTE : null,
    lines: range(1, 1 + (id % 3)).map((qty) => ({ sku: `SKU-${id}`, qty })),
  });
  return ids.map((id) => JSON.stringify(order(id))).join('\n');
}

const idsFile = (ids: number[]) => `id\n${ids.join('\n')}\n`;

/** The committer may not write the metadata of `stock`. */
function denyingStock(ctx: Context) {
  return patched(ctx, 'objects', 'put', (real, address, ...rest) =>
    address.key.startsWith('stock/metadata/') ? Promise.reject(new InfraError('s3', DENIED)) : real(address, ...rest),
  );
}

/**
 * - orders: 250 rows in five files, a correction, a compaction, and a load that was rolled back.
 * - clicks: 100,250 rows.
 * - tills: five stores, of which York is late for yesterday, Ely's file of yesterday is quarantined, and two have sent today's.
 * - exports: a batch that lacks one part and has a bad one.
 * - prices: six daily files. One has a price that is not a number.
 * - stock: a commit that keeps failing.
 */
export function tablesLake(wrapContext: (ctx: Context) => Context) {
  return liveLake({ contract: ORDERS, daysAgo: 5, seed, wrapContext: (ctx) => wrapContext(denyingStock(ctx)) });
}

async function seed(lake: MemoryLake) {
  const { ctx } = lake;
  async function send(files: Record<string, string>) {
    for (const [key, content] of Object.entries(files)) await lake.announce(await lake.upload(key, content));
    await lake.settle();
  }
  const plain = (dataset: string) => `dataset: ${dataset}\ncolumns: [{ name: id, type: int }]`;
  for (const contract of [PRICES, TILLS, EXPORTS, plain('clicks'), plain('stock')]) await lake.apply(contract);

  await send(Object.fromEntries(range(0, 5).map((n) => [`orders/part-${n}.jsonl`, ordersFile(range(1 + 50 * n, 50))])));
  await lake.deliver('orders/part-4.jsonl', ordersFile(range(201, 50).reverse()));
  await compactTable(ctx, 'orders', NO_DEADLINE);
  const { snapshotId } = await lake.deliver('orders/mistake.jsonl', ordersFile(range(900, 7)));
  await rollBack(ctx, 'orders', { before: snapshotId }, OPERATOR);

  await lake.deliver('clicks/all.csv', idsFile(range(1, 100_250)));
  const prices = (ago: number) => `sku,price\nA1,${ago}.50\nB2,${ago === 2 ? 'call us' : 3}\n`;
  await send(Object.fromEntries(range(1, 6).map((ago) => [`prices/${dateAgo(ago)}.csv`, prices(ago)])));

  const tills = range(0, 7).flatMap((ago) =>
    STORES.slice(0, [2, 4][ago]).map((store) => [
      `tills/${dateAgo(ago)}_${store}.csv`,
      ago === 1 && store === 'ely' ? 'id\nx\n' : idsFile([ago]),
    ]),
  );
  await send(Object.fromEntries(tills));
  const part = await lake.deliver('exports/run-7/a.csv', idsFile([1, 2]));
  await send({
    'exports/run-7/b.csv': idsFile([3]),
    'exports/run-7/c.csv': 'id\nx\n',
    'exports/run-7/MANIFEST': 'a.csv\nb.csv\nc.csv\nd.csv\n',
  });

  await lake.stage(await lake.upload('stock/monday.csv', idsFile([1])));
  for (let round = 0; round < 3; round++, ctx.clock.advance(40_000)) await lake.commit(denyingStock(ctx));
  return { part: part.id };
}
