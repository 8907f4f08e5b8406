import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { connectLocal } from '../../../apps/local/stack-file.js';
import { decodeEvent } from '../../../shared/core/events.js';
import { MB } from '../../../shared/core/limits.js';
import { closeServer, listenOnLoopback } from '../../../shared/runtime/loopback.js';
import { freePort, startTestStack, temporaryFolder, type TestStack } from '../../support/stack.js';

const receive = ({ context }: TestStack, queue: string) =>
  context.queues.receive(context.settings.queues[queue], { max: 10, visibilitySeconds: 60, waitSeconds: 0 });

async function started(options = {}) {
  const stack = await startTestStack({ pollers: false, ...options });
  onTestFinished(stack.dispose);
  return stack;
}

describe('a running stack', () => {
  let stack: TestStack;
  const lakeUrl = (path: string) => `${stack.info.endpoints.s3}/${stack.info.buckets.lake}/${path}`;
  beforeAll(async () => void (stack = await startTestStack({ pollers: false })));
  afterAll(() => stack.dispose());

  it('can be found from its folder', async () => {
    expect(JSON.parse(readFileSync(join(stack.dir, 'stack.json'), 'utf8'))).toEqual(stack.info);
    const ctx = await connectLocal(stack.dir);
    expect(await ctx.queues.depth(ctx.settings.queues.deadLetter)).toEqual({ visible: 0, inFlight: 0 });
  });

  it('is not mistaken for the dead stack that had its port', async () => {
    const dir = temporaryFolder();
    onTestFinished(() => rmSync(dir, { recursive: true }));
    writeFileSync(join(dir, 'stack.json'), JSON.stringify({ ...stack.info, runId: 'earlier' }));
    await expect(connectLocal(dir)).rejects.toMatchObject({ name: 'UsageError', code: 'no_stack' });
  });

  it('keeps a second stack out of its folder, and is unharmed', async () => {
    await expect(startTestStack({ dir: stack.dir })).rejects.toMatchObject({ code: 'stack_running' });
    await expect(connectLocal(stack.dir)).resolves.toBeDefined();
  });

  it.each(['s3', 'dynamodb', 'catalog'])('refuses a foreign Origin or Host on its %s port', async (service) => {
    const status = (headers) =>
      new Promise((resolve) =>
        request(stack.info.endpoints[service], { headers }, (r) => resolve(r.resume().statusCode)).end(),
      );
    expect(await status({ origin: 'http://example.test' })).toBe(403);
    expect(await status({ host: 'localhost.example.test' })).toBe(403);
    expect(await status({})).not.toBe(403);
  });

  it('stores a large upload whatever its content type, and serves its end', async () => {
    const headers = { 'content-type': 'application/x-www-form-urlencoded' };
    await fetch(lakeUrl('large'), { method: 'PUT', headers, body: `${'x'.repeat(12 * MB)}the end` });
    expect(await (await fetch(lakeUrl('large'), { headers: { range: 'bytes=-7' } })).text()).toBe('the end');
  });

  it('announces an upload in parts, after refusing lists of parts that make no object', async () => {
    const url = `${stack.info.endpoints.s3}/${stack.info.buckets.raw}/parts`;
    const send = (method: string, query: string, body?: string) => fetch(`${url}?${query}`, { method, body });
    const [, id] = /<UploadId>(.*)<\/UploadId>/.exec(await (await send('POST', 'uploads')).text());
    const parts = [];
    for (const [at, body] of ['x'.repeat(5 * MB), 'small', 'end'].entries()) {
      const { headers } = await send('PUT', `uploadId=${id}&partNumber=${at + 1}`, body);
      parts.push(`<Part><PartNumber>${at + 1}</PartNumber><ETag>${headers.get('etag')}</ETag></Part>`);
    }
    const complete = async (list: string[]) => (await send('POST', `uploadId=${id}`, `<C>${list.join('')}</C>`)).text();
    expect(await complete(parts)).toContain('EntityTooSmall');
    expect(await complete([parts[0], parts[0]])).toContain('InvalidPartOrder');
    expect(await complete([parts[0].replace('>1<', '>2<')])).toContain('<Code>InvalidPart</Code>');
    await complete([parts[0], parts[2]]);
    const [arrival] = (await receive(stack, 'ingest')).flatMap(({ body }) => decodeEvent(body));
    expect(arrival).toMatchObject({ key: 'parts', size: 5 * MB + 3, etag: expect.stringMatching(/-2$/) });
    expect(String(Buffer.from(await stack.context.objects.get(arrival)).subarray(-4))).toBe('xend');
    expect(readdirSync(join(stack.dir, 'upload-parts'))).toEqual([]);
  });

  it('refuses tagging, and keeps the object', async () => {
    await fetch(lakeUrl('tagged'), { method: 'PUT', body: 'content' });
    expect((await fetch(lakeUrl('tagged?tagging'), { method: 'PUT', body: '<Tagging/>' })).status).toBe(501);
    expect(await (await fetch(lakeUrl('tagged'))).text()).toBe('content');
  });

  it('gives no message to a long poll that was abandoned', async () => {
    const poll = fetch(stack.info.endpoints.sqs, {
      method: 'POST',
      headers: { 'content-type': 'application/x-amz-json-1.0', 'x-amz-target': 'AmazonSQS.ReceiveMessage' },
      body: JSON.stringify({ QueueUrl: stack.info.queues.wakeUp, WaitTimeSeconds: 20 }),
      signal: AbortSignal.timeout(200),
    });
    await expect(poll).rejects.toThrow();
    await sleep(100);
    await stack.context.queues.send(stack.info.queues.wakeUp, ['kept']);
    expect(await receive(stack, 'wakeUp')).toMatchObject([{ body: 'kept', receiveCount: 1 }]);
  });
});

describe('starting', () => {
  it('names a taken port, and frees what it had taken', async () => {
    const [dir, port, squatter] = [temporaryFolder(), await freePort(), createServer()];
    writeFileSync(join(dir, 'stack.json'), 'stale');
    await listenOnLoopback(squatter, port + 1);
    await expect(startTestStack({ dir, port })).rejects.toThrow(`Port ${port + 1} on 127.0.0.1 is already in use`);
    expect(existsSync(join(dir, 'stack.json'))).toBe(false);
    await closeServer(squatter);
    await started({ dir, port });
  });

  it('refuses a folder of another format', async () => {
    const dir = temporaryFolder();
    onTestFinished(() => rmSync(dir, { recursive: true }));
    writeFileSync(join(dir, 'format'), '3\n');
    await expect(startTestStack({ dir })).rejects.toMatchObject({ code: 'unknown_format' });
  });

  it.each(['before', 'after'])('announces an upload once, when killed just %s its event was queued', async (when) => {
    const first = await started();
    const address = { bucket: first.info.buckets.raw, key: 'late.csv' };
    const { etag, versionId } = await first.context.objects.put(address, Buffer.from('a'));
    await first.stop();
    if (when === 'before') rmSync(join(first.dir, 'queues'), { recursive: true });
    writeFileSync(
      join(first.dir, 'objects', 'unannounced.json'),
      JSON.stringify({ ...address, etag: `"${etag}"`, versionId }),
    );
    const messages = await receive(await started({ dir: first.dir }), 'ingest');
    expect(messages.flatMap(({ body }) => decodeEvent(body))).toMatchObject([{ ...address, etag, versionId }]);
  });
});

describe('the poller', () => {
  const withRunner = (invoke, options = {}) =>
    started({ pollers: true, startRunner: async () => ({ invoke, stop: async () => {} }), ...options });
  const queued = (bodies: string[]) => (ctx) => ctx.queues.send(ctx.settings.queues.wakeUp, bodies);

  it.each([
    ['only the reported message', (Records) => ({ batchItemFailures: [{ itemIdentifier: Records[0].messageId }] }), 1],
    ['nothing after an empty response', () => undefined, 0],
    ['the batch after an unknown id', () => ({ batchItemFailures: [{ itemIdentifier: 'other' }] }), 3],
    ['the batch after a throw', () => Promise.reject(new Error('crash')), 3],
  ])('keeps %s', async (_name, respond, kept) => {
    const invoke = vi.fn(async (_function, { Records }) => respond(Records));
    const stack = await withRunner(invoke, { prepare: queued(['a', 'b', 'c']) });
    await stack.stop();
    expect(invoke).toHaveBeenCalledOnce();
    expect(readdirSync(join(stack.dir, 'queues'))).toHaveLength(kept);
  });

  it('keeps to the batch size and the concurrency', async () => {
    const batches = [];
    const invoke = (_function, { Records }) => new Promise((end) => batches.push({ size: Records.length, end }));
    await withRunner(invoke, { concurrency: { commit: 2 }, prepare: queued(Array(23).fill('wake')) });
    await sleep(50);
    expect(batches.map(({ size }) => size)).toEqual([10, 10]);
    batches.forEach(({ end }) => end());
    await vi.waitFor(() => expect(batches[2].size).toBe(3), 10_000);
    batches[2].end();
  });
});
