import { beforeEach, expect, it, vi } from 'vitest';
import { commitWakeUps } from '../../../shared/commit/commit.js';
import { wakeUpConsumer } from '../../../shared/commit/consume.js';
import { InfraError } from '../../../shared/core/errors.js';
import { encodeArrival } from '../../../shared/core/events.js';
import { consumeArrivals } from '../../../shared/ingest/consume.js';
import { ingest } from '../../../shared/ingest/ingest.js';
import { memoryContext } from '../../support/memory/context.js';

vi.mock('../../../shared/ingest/ingest.js', () => ({ ingest: vi.fn() }));
vi.mock('../../../shared/commit/commit.js', () => ({ commitWakeUps: vi.fn() }));

const fault = new InfraError('s3_failed', 'down');
const event = (key = 'a') => encodeArrival({ bucket: 'raw', key, etag: 'e', size: 1, eventTime: 0 });
const message = (body: string, receiveCount = 1) => ({ id: body, receipt: body, body, receiveCount, sentAt: 0 });
const waits = () => ctx.queues.setVisibility.mock.calls.map(([, , seconds]) => seconds);
let ctx, deadline;

beforeEach(() => {
  ctx = memoryContext({ settings: { retry: { maxReceives: 5, baseSeconds: 10 } } });
  deadline = { at: ctx.clock.now() + 60_000 };
  vi.spyOn(ctx.queues, 'setVisibility');
  vi.mocked(ingest).mockReset().mockResolvedValue();
});

it('backs off further at each receive, and not after the last', async () => {
  vi.mocked(ingest).mockRejectedValue(fault);
  await consumeArrivals(
    ctx,
    [1, 2, 3, 4, 5].map((count) => message(event(), count)),
    deadline,
  );
  expect(waits()).toEqual([10, 20, 40, 80, 0]);
  expect(vi.mocked(ingest).mock.calls.map((call) => call[2].lastReceive)).toEqual([false, false, false, false, true]);
});

it('returns an undecodable message alone, even when its visibility cannot be changed', async () => {
  ctx.queues.setVisibility.mockRejectedValue(fault);
  expect(await consumeArrivals(ctx, [message('{'), message(event())], deadline)).toEqual(['returned', 'done']);
});

it('tries every object of a message although one fails', async () => {
  vi.mocked(ingest).mockRejectedValueOnce(fault);
  const Records = ['a', 'b'].flatMap((key) => JSON.parse(event(key)).Records);
  expect(await consumeArrivals(ctx, [message(JSON.stringify({ Records }))], deadline)).toEqual(['returned']);
  expect(vi.mocked(ingest).mock.calls.map((call) => call[1].key)).toEqual(['a', 'b']);
});

it('gives back at once what there is no time to start', async () => {
  vi.mocked(ingest).mockImplementation(async () => ctx.clock.advance(59_500));
  expect(await consumeArrivals(ctx, [message(event()), message(event())], deadline)).toEqual(['done', 'returned']);
  expect(waits()).toEqual([0]);
});

it('returns a busy wake-up soon, and a failed one with a capped backoff', async () => {
  vi.mocked(commitWakeUps).mockResolvedValue(['done', 'busy', 'busy', fault, fault]);
  const messages = [1, 1, 50, 2, 50].map((count) => message('wake', count));
  expect(await wakeUpConsumer(vi.fn())(ctx, messages, deadline)).toEqual(['done', ...Array(4).fill('returned')]);
  expect(waits()).toEqual([1, 5, 20, 320]);
});

it('returns every wake-up when the commit throws', async () => {
  vi.mocked(commitWakeUps).mockRejectedValue(fault);
  expect(await wakeUpConsumer(vi.fn())(ctx, [message('a'), message('b')], deadline)).toEqual(['returned', 'returned']);
  expect(waits()).toEqual([10, 10]);
});
