import { vi } from 'vitest';
import { decodeEvent } from '../../shared/core/events.js';
import { valueAt } from '../../shared/core/vectors.js';
import { stage } from '../../shared/ingest/ingest.js';
import type { Context } from '../../shared/ledger/context.js';
import { applyContract } from '../../shared/operations/contracts/apply.js';
import { awaitDrop, dropFile } from '../../shared/operations/deliveries/drop.js';
import { scanTable } from '../../shared/table/read/scan.js';
import { chunksOf } from '../support/bytes.js';

export const WAIT = { timeoutMs: 90_000 };

export function applyTable(ctx: Context, dataset: string, idType = 'int') {
  const text = `dataset: ${dataset}\ncolumns:\n  - { name: id, type: ${idType}, required: true }\n  - { name: name, type: string }\n`;
  return applyContract(ctx, { name: `${dataset}.yaml`, text });
}

export const range = (from: number, count: number) => Array.from({ length: count }, (_, n) => from + n);

export const csvOf = (ids: number[]) => `id,name\n${ids.map((id) => `${id},row ${id}\n`).join('')}`;

export async function deliver(ctx: Context, key: string, content: Uint8Array | string) {
  return awaitDrop(ctx, await dropFile(ctx, key, chunksOf(content)), WAIT);
}

/** Uploads to a stack that has no pollers, and takes the event off the queue. */
export async function uploadUnannounced(ctx: Context, key: string, content: string) {
  const { buckets, queues } = ctx.settings;
  await ctx.objects.put({ bucket: buckets.raw, key }, Buffer.from(content));
  const [message] = await ctx.queues.receive(queues.ingest, { max: 1, visibilitySeconds: 60, waitSeconds: 1 });
  await ctx.queues.delete(queues.ingest, message.receipt);
  return decodeEvent(message.body)[0];
}

/** Leaves a delivery staged, with no wake-up. */
export async function stageAnHourAgo(ctx: Context, key: string, content: string) {
  const clock = { ...ctx.clock, now: () => Date.now() - 3_600_000 };
  const attempt = { deadline: { at: Date.now() }, lastReceive: false };
  return stage({ ...ctx, clock }, await uploadUnannounced(ctx, key, content), attempt);
}

/** Every id in the table, in ascending order. */
export async function idsIn(ctx: Context, dataset: string) {
  const ids: number[] = [];
  for await (const { rowCount, columns } of (await scanTable(ctx, dataset)).batches) {
    for (let row = 0; row < rowCount; row++) ids.push(Number(valueAt(columns[0], row)));
  }
  return ids.sort((a, b) => a - b);
}

/** Waits until the functions have nothing left to do. */
export async function quiet(ctx: Context) {
  const isEmpty = async (queue: string) => Object.values(await ctx.queues.depth(queue)).every((count) => count === 0);
  const { ingest, wakeUp } = ctx.settings.queues;
  await vi.waitUntil(async () => (await isEmpty(ingest)) && isEmpty(wakeUp), { timeout: WAIT.timeoutMs, interval: 50 });
}
