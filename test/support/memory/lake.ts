import { wakeUpConsumer } from '../../../shared/commit/consume.js';
import { deliveryIdOf, type Delivery } from '../../../shared/core/delivery.js';
import { decodeEvent } from '../../../shared/core/events.js';
import { printValue } from '../../../shared/core/value-text.js';
import { rowsOf } from '../../../shared/core/vectors.js';
import { consumeArrivals } from '../../../shared/ingest/consume.js';
import type { Context } from '../../../shared/ledger/context.js';
import { getDelivery } from '../../../shared/ledger/deliveries.js';
import type { Consumer } from '../../../shared/ledger/messages.js';
import { consumeMirrorRequests } from '../../../shared/mirrors/consume.js';
import { newColumnProblem } from '../../../shared/mirrors/refusals.js';
import { applyContract } from '../../../shared/operations/contracts/apply.js';
import { scanTable, type ScanOptions } from '../../../shared/table/read/scan.js';
import { memoryContext } from './context.js';

export const OPERATOR = { actor: 'tester' };

/** Every row as it prints, its values joined by commas, sorted. */
export async function tableRows(ctx: Context, name: string, options?: ScanOptions) {
  const { fields, batches } = await scanTable(ctx, name, options);
  const rows: string[] = [];
  for await (const batch of batches) {
    for (const row of rowsOf(batch)) rows.push(row.map((value, at) => printValue(fields[at].type, value)).join());
  }
  return rows.sort();
}

/** The real use cases over in-memory ports, driven a step at a time. */
export async function memoryLake(contract: string, options: Parameters<typeof memoryContext>[0] = {}) {
  const ctx = memoryContext(options);
  const { queues, buckets } = ctx.settings;
  const deadline = () => ({ at: ctx.clock.now() + 300_000 });

  async function pump(queue: string, consumer: Consumer, max: number, through: Context) {
    const messages = await ctx.queues.receive(queue, { max, visibilitySeconds: 1800 });
    const outcomes = await consumer(through, messages, deadline());
    for (const [at, { receipt }] of messages.entries()) {
      if (outcomes[at] === 'done') await ctx.queues.delete(queue, receipt);
    }
    return messages.length;
  }

  const lake = {
    ctx,
    deadline,
    apply: (text: string) => applyContract(ctx, { name: 'contract.yml', text }),
    /** Uploads a file and keeps its event back. */
    async upload(key: string, content: string | Uint8Array, { afterMs = 2000 } = {}) {
      ctx.clock.advance(afterMs);
      await ctx.objects.put({ bucket: buckets.raw, key }, Buffer.from(content));
      const { body } = ctx.queues.messages(queues.ingest).pop()!;
      const [arrival] = decodeEvent(body);
      return { id: deliveryIdOf(arrival), arrival, body };
    },
    announce: (...uploads: { body: string }[]) =>
      ctx.queues.send(
        queues.ingest,
        uploads.map(({ body }) => body),
      ),
    /** One invocation of each function. Both give the number of messages received. */
    validate: (through: Context = ctx) => pump(queues.ingest, consumeArrivals, 1, through),
    commit: (through: Context = ctx) => pump(queues.wakeUp, wakeUpConsumer(newColumnProblem), 100, through),
    mirror: () => pump(queues.mirror, consumeMirrorRequests, 10, ctx),
    async stage(...uploads: { body: string }[]) {
      await lake.announce(...uploads);
      while (await lake.validate());
    },
    /** Runs both functions until their queues are empty. */
    async settle(through: Context = ctx) {
      for (let round = 0; round < 200; round++) {
        while (await lake.validate(through));
        await lake.commit(through);
        if (ctx.queues.messages(queues.ingest).length + ctx.queues.messages(queues.wakeUp).length === 0) return;
        ctx.clock.advance(20_000);
      }
      throw new Error('The queues did not empty');
    },
    /** Processes uploads one after another, in this order. */
    async process(...uploads: { body: string }[]) {
      for (const upload of uploads) {
        await lake.announce(upload);
        await lake.settle();
      }
    },
    async deliver(key: string, content: string | Uint8Array) {
      const upload = await lake.upload(key, content);
      await lake.process(upload);
      return lake.delivery(upload);
    },
    delivery: async ({ id }: { id: string }) => (await getDelivery(ctx, id)) as Delivery,
    states: (...uploads: { id: string }[]) => Promise.all(uploads.map(async (one) => (await lake.delivery(one)).state)),
    rows: (options?: ScanOptions) => tableRows(ctx, dataset, options),
  };
  const { dataset } = await lake.apply(contract);
  return lake;
}

export type MemoryLake = Awaited<ReturnType<typeof memoryLake>>;

/** A context whose port has one method replaced. The replacement is given the real one first. */
export function patched<P extends 'objects' | 'items' | 'queues', M extends keyof Context[P]>(
  ctx: Context,
  port: P,
  method: M,
  replacement: (real: Context[P][M], ...args: never[]) => unknown,
): Context {
  const target = ctx[port];
  const bound = (name: PropertyKey) => Reflect.get(target, name).bind(target);
  const get = (_: unknown, name: PropertyKey) =>
    name === method ? (...args: never[]) => replacement(bound(name), ...args) : bound(name);
  return { ...ctx, [port]: new Proxy(target, { get }) };
}
