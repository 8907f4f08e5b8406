// Four weeks of three feeds, which end in an outage and a vendor's new status code.
import { InfraError } from '../../shared/core/errors.js';
import { range } from '../e2e/harness.js';
import { patched, type MemoryLake } from '../support/memory/lake.js';
import { DAY_MS, liveLake } from './live-lake.js';

export const SALES = `dataset: sales
owner: retail-team@example.com
source: { business_date: '{yyyy}-{MM}-{dd}', fields: '_{store}.csv' }
columns:
  - { name: store, type: string, from: fields.store }
  - { name: receipt, type: long, required: true }
  - { name: status, type: string, one_of: [placed, paid] }
  - { name: amount, type: 'decimal(12,2)', min: 0 }
`;

export const PRICES = `dataset: prices
source: { business_date: '{yyyy}-{MM}-{dd}' }
columns:
  - { name: sku, type: string, required: true }
  - { name: price, type: 'decimal(12,2)' }
checks: { max_rejected_share: 0.5 }
write: { mode: replace_table }
expect: { by: '06:00' }
`;

export const CLICKS = `dataset: clicks
columns:
  - { name: id, type: int, required: true }
`;

export const STORES = ['bath', 'derby', 'ely', 'hull', 'leeds', 'luton', 'perth', 'truro', 'wells', 'york'];
const DAYS = 28;

/** Fixed once, so that a run which passes midnight keeps its dates. */
const START = Date.now();

export const dateAgo = (days: number) => new Date(START - days * DAY_MS).toISOString().slice(0, 10);

/**
 * - sales: a file a day from each of ten stores, 280 in all, from 28 days ago to yesterday. 73 are quarantined. The oldest
 *   day has one with no `amount` column and two with a negative amount. The last seven days say "refunded", and in York's
 *   an amount is also not a number.
 * - prices: 14 daily files, each of which replaces the table. The last has a rejected row. One more, of 20 days ago,
 *   came too late and was superseded without ever loading.
 * - clicks: 57 files that failed in an outage. With three messages that are not events, they make 60 dead letters.
 */
export function badMorning(options: Pick<Parameters<typeof liveLake>[0], 'wrapContext'> = {}) {
  return liveLake({ ...options, contract: SALES, daysAgo: DAYS, seed });
}

export type BadMorning = Awaited<ReturnType<typeof badMorning>>;

/** Gives each delivery's id by its key. */
async function seed(lake: MemoryLake) {
  const { ctx } = lake;
  const ids: Record<string, string> = {};
  async function send(key: string, content: string) {
    const upload = await lake.upload(key, content);
    ids[key] = upload.id;
    await lake.announce(upload);
  }

  await lake.apply(CLICKS);
  for (let ago = DAYS; ago > 0; ago--) {
    const date = dateAgo(ago);
    ctx.clock.advance(Date.parse(`${date}T05:00Z`) - ctx.clock.now());
    for (const [at, store] of STORES.entries()) await send(`sales/${date}_${store}.csv`, salesFile(ago, at));
    if (ago === 14) await lake.apply(PRICES);
    if (ago <= 14) await send(`prices/${date}.csv`, `sku,price\nA1,${ago}.50\nB2,3\nC3,${ago === 1 ? 'n/a' : 4}\n`);
    await lake.settle();
  }
  await send(`prices/${dateAgo(20)}.csv`, 'sku,price\nA1,9\n');
  await lake.settle();

  for (const n of range(1, 57)) await send(`clicks/part-${String(n).padStart(3, '0')}.csv`, `id\n${n}\n`);
  await lake.settle(patched(ctx, 'objects', 'head', () => Promise.reject(new InfraError('s3', 'S3 is down'))));
  await ctx.queues.send(ctx.settings.queues.deadLetter, ['not an event', '{"Records": 7}', '<html>']);
  return ids;
}

function salesFile(ago: number, store: number) {
  const receipt = (ago * 100 + store) * 10;
  if (ago === DAYS && store === 0) return `receipt,status\n${receipt},paid\n`;
  const status = ago <= 7 ? 'refunded' : 'placed';
  const isNegative = ago === DAYS && store <= 2;
  const amount = isNegative ? '-4.00' : ago <= 7 && STORES[store] === 'york' ? 'free' : '4.00';
  const rows = [`${receipt},paid,12.50`, `${receipt + 1},${status},8.20`, `${receipt + 2},paid,${amount}`];
  return `receipt,status,amount\n${rows.join('\n')}\n`;
}
