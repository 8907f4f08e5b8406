import { expect, it } from 'vitest';
import { DEFAULT_LIMITS } from '../../../shared/core/limits.js';
import {
  discardDeadLetters,
  listDiscardedLetters,
  pageDeadLetters,
  replayDeadLetters,
} from '../../../shared/operations/deliveries/dead-letters.js';
import { sweep } from '../../../shared/operations/sweep/sweep.js';
import { memoryLake, OPERATOR, type MemoryLake } from '../../support/memory/lake.js';
import { csv, stock } from './stock.js';

/** Their events died before any attempt reached the ledger. */
async function deadLetters(lake: MemoryLake, count: number) {
  const uploads = [];
  for (let n = 0; n < count; n++) uploads.push(await lake.upload(`stock/${n}.csv`, csv(`K${n},1`)));
  await lake.ctx.queues.send(
    'dead-letter',
    uploads.map(({ body }) => body),
  );
  return uploads;
}

it.each([true, false])('records every discard, so that the sweep loads none (versioned: %s)', async (versioned) => {
  const lake = await memoryLake(stock(), { versioned });
  const [upload] = await deadLetters(lake, 1);
  await lake.ctx.queues.send('dead-letter', ['not an event']);
  await discardDeadLetters(lake.ctx, 'all', { ...OPERATOR, note: 'a test' });
  lake.ctx.clock.advance(16 * 60_000);
  await sweep(lake.ctx, lake.deadline());
  await lake.settle();
  expect(await lake.rows()).toEqual([]);
  const delivery = await lake.delivery(upload);
  expect(delivery).toMatchObject({ state: 'discarded', dataset: 'stock' });
  expect(delivery.timeline.at(-1)).toMatchObject({ ...OPERATOR, note: 'a test' });
  expect(await listDiscardedLetters(lake.ctx)).toMatchObject([
    { body: upload.body, note: 'a test' },
    { body: 'not an event', note: 'a test' },
  ]);
});

it('waits for the messages that a killed replay left hidden', async () => {
  const lake = await memoryLake(stock());
  await deadLetters(lake, 3);
  await lake.ctx.queues.receive('dead-letter', { max: 10, visibilitySeconds: 60 });
  expect(await pageDeadLetters(lake.ctx)).toMatchObject({ letters: [], hidden: 3 });
  expect(await replayDeadLetters(lake.ctx, 'all', OPERATOR)).toHaveLength(3);
});

it('fails, and does not say that it replayed none, while another command keeps them hidden', async () => {
  const lake = await memoryLake(stock());
  await deadLetters(lake, 3);
  await lake.ctx.queues.receive('dead-letter', { max: 10, visibilitySeconds: 600 });
  await expect(replayDeadLetters(lake.ctx, 'all', OPERATOR)).rejects.toThrow('hiding 3 dead letters');
});

it('gives the same pages in whatever order the queue answers', async () => {
  const lake = await memoryLake(stock());
  await deadLetters(lake, 25);
  const seen = [];
  let cursor: string | undefined;
  do {
    lake.ctx.queues.messages('dead-letter').reverse();
    const page = await pageDeadLetters(lake.ctx, 10, cursor);
    seen.push(...page.letters.map(({ id }) => id));
    cursor = page.cursor;
  } while (cursor);
  expect(seen).toEqual((await pageDeadLetters(lake.ctx)).letters.map(({ id }) => id));
  expect(new Set(seen).size).toBe(25);
});

it('recommends `lakegate load` only for the cap that it lifts', async () => {
  const limits = { ...DEFAULT_LIMITS, maxUncompressedBytes: 100, maxRecordBytes: 10 };
  const lake = await memoryLake(stock(), { settings: { limits } });
  const large = await lake.deliver('stock/a.csv', csv(...Array(50).fill('K1,1')));
  expect(large.reason).toMatchObject({ code: 'file_too_large', message: expect.stringContaining('lakegate load') });
  const footer = Buffer.alloc(40 * 1024 * 1024);
  const length = Buffer.from(new Uint32Array([footer.length]).buffer);
  const parquet = Buffer.concat([Buffer.from('PAR1'), footer, length, Buffer.from('PAR1')]);
  const { reason } = await (await memoryLake(stock())).deliver('stock/b.parquet', parquet);
  expect(reason).toMatchObject({ code: 'file_too_large', message: expect.not.stringContaining('lakegate load') });
});
