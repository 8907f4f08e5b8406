import { expect, it } from 'vitest';
import { decodeEvent } from '../../../shared/core/events.js';
import type { Context } from '../../../shared/ledger/context.js';

export function queuesSuite(ctx: Context) {
  const receive = (queue: string, visibilitySeconds = 60) =>
    ctx.queues.receive(queue, { max: 10, visibilitySeconds, waitSeconds: 0 });
  async function drain(queue: string) {
    const messages = await receive(queue);
    for (const { receipt } of messages) await ctx.queues.delete(queue, receipt);
    return messages.length === 0 ? [] : [...messages.map(({ body }) => body), ...(await drain(queue))];
  }

  it('sends more messages, and more bytes, than one batch holds', async () => {
    const { wakeUp } = ctx.settings.queues;
    const bodies = Array.from({ length: 23 }, (_, n) => `${n}`.padEnd(n < 6 ? 200_000 : 5, 'x'));
    await ctx.queues.send(wakeUp, bodies);
    await ctx.queues.send(wakeUp, []);
    expect(await ctx.queues.depth(wakeUp)).toEqual({ visible: 23, inFlight: 0 });
    expect((await drain(wakeUp)).sort()).toEqual(bodies.sort());
    expect(await ctx.queues.depth(wakeUp)).toEqual({ visible: 0, inFlight: 0 });
  });

  it('hides a received message until it is given back, and counts receives', async () => {
    const { wakeUp } = ctx.settings.queues;
    await ctx.queues.send(wakeUp, ['hello']);
    const [first] = await receive(wakeUp);
    expect(first).toMatchObject({ body: 'hello', receiveCount: 1 });
    expect(first.sentAt).toBeGreaterThan(1e12);
    expect(await receive(wakeUp)).toEqual([]);
    expect(await ctx.queues.depth(wakeUp)).toEqual({ visible: 0, inFlight: 1 });
    await ctx.queues.setVisibility(wakeUp, first.receipt, 0);
    expect(await receive(wakeUp)).toMatchObject([{ id: first.id, receiveCount: 2 }]);
  });

  it('announces a new raw object on the ingest queue', async () => {
    const { buckets, queues } = ctx.settings;
    await drain(queues.ingest);
    const address = { bucket: buckets.raw, key: 'new/a b+é.csv' };
    const { etag } = await ctx.objects.put(address, Buffer.from('abc'));
    expect((await drain(queues.ingest)).flatMap(decodeEvent)).toMatchObject([{ ...address, etag, size: 3 }]);
  });

  it('makes a dead letter of a message received too often', async () => {
    const { queues, retry } = ctx.settings;
    await drain(queues.ingest);
    await ctx.queues.send(queues.ingest, ['poison']);
    for (let count = 0; count < retry.maxReceives; count++) expect(await receive(queues.ingest, 0)).toHaveLength(1);
    expect(await receive(queues.ingest)).toEqual([]);
    expect(await drain(queues.deadLetter)).toEqual(['poison']);
  });
}
