// Numbered files, each with ids of its own, so that a table's ids say exactly which files it holds.
import { expect, vi } from 'vitest';
import type { Context } from '../../shared/ledger/context.js';
import { listDeliveries } from '../../shared/ledger/delivery-lists.js';
import { applyTable, csvOf, idsIn, range } from '../e2e/harness.js';
import { lakegate } from '../support/cli.js';

export const DATASETS = ['orders', 'returns', 'visits'];

const ROWS = 10;
const PATIENCE = { timeout: 600_000, interval: 250 };

const datasetOf = (file: number) => DATASETS[file % DATASETS.length];
const keyOf = (file: number) => `${datasetOf(file)}/${file}.csv`;
const idsOf = (file: number) => range(file * ROWS, ROWS);
const isBad = (file: number) => file % 20 === 19;

export async function applyTables(ctx: Context) {
  for (const dataset of DATASETS) await applyTable(ctx, dataset);
}

/** One file in twenty ends with a bad row, which holds the whole of it. */
export function upload(ctx: Context, file: number) {
  const content = csvOf(idsOf(file)) + (isBad(file) ? 'none,a row with no id\n' : '');
  return ctx.objects.put({ bucket: ctx.settings.buckets.raw, key: keyOf(file) }, Buffer.from(content));
}

export async function filesInRawZone(ctx: Context, cursor?: string): Promise<number[]> {
  const page = await ctx.objects.list(ctx.settings.buckets.raw, '', { cursor });
  const files = page.objects.map(({ key }) => Number(/\d+/.exec(key)![0]));
  return page.cursor ? [...files, ...(await filesInRawZone(ctx, page.cursor))] : files;
}

export async function untilDepth(ctx: Context, queue: keyof Context['settings']['queues'], visible: number) {
  const depth = () => ctx.queues.depth(ctx.settings.queues[queue]);
  await vi.waitFor(async () => expect(await depth()).toEqual({ visible, inFlight: 0 }), PATIENCE);
}

/** Once the queues are empty: each good file's rows once, each bad file held, these dead letters, and `verify` content. */
export async function expectExactly(ctx: Context, dir: string, files: number[], deadLetters: string[]) {
  await untilDepth(ctx, 'ingest', 0);
  await untilDepth(ctx, 'wakeUp', 0);
  for (const dataset of DATASETS) {
    const good = files.filter((file) => datasetOf(file) === dataset && !isBad(file));
    expect(await idsIn(ctx, dataset)).toEqual(good.flatMap(idsOf).sort((a, b) => a - b));
  }
  const deliveries = await listDeliveries(ctx);
  expect(deliveries.map(({ key, state, crashes }) => `${key} ${state} ${crashes}`).sort()).toEqual(
    files.map((file) => `${keyOf(file)} ${isBad(file) ? 'quarantined' : 'loaded'} 0`).sort(),
  );

  const letters = (await lakegate(['dlq', 'list', '--json', '--dir', dir])).json();
  expect(letters.map(({ body }) => body).sort()).toEqual(deadLetters.toSorted());
  const verified = await lakegate(['verify', '--json', '--dir', dir]);
  expect([verified.status, verified.json()]).toMatchObject([0, { objects: files.length, differences: [] }]);
  return deliveries;
}
