// What operators and upkeep do to batches.
import { describe, expect, test } from 'vitest';
import { NO_DEADLINE } from '../../../shared/ledger/context.js';
import { closeBatch, discardBatch } from '../../../shared/operations/deliveries/batches.js';
import { resolveQuarantined } from '../../../shared/operations/deliveries/quarantine.js';
import { unloadDelivery } from '../../../shared/operations/history/unload.js';
import { maintain } from '../../../shared/operations/upkeep/maintain.js';
import { OPERATOR, patched } from '../../support/memory/lake.js';
import { csv, DAY, feed } from './feed.js';
import { MODES, batched, MARKED, THREE, DONE } from './batched.js';

describe('operators and upkeep', () => {
  test('closing a batch loads it as it stands, and its marker and last part still join it later', async () => {
    const lake = await feed(batched(MARKED));
    const parts = await lake.send({ ...THREE, 'part-3.csv': 'id,amount\nx,1\n' });
    await closeBatch(lake.ctx, DAY, { ...OPERATOR, note: 'the job died' });
    expect((await lake.delivery(parts[0])).timeline.at(-1)).toMatchObject({ state: 'loaded', note: 'the job died' });
    await lake.send({ 'part-3.csv': csv(4, 400), ...DONE });
    expect(await lake.totals()).toEqual([600, 1000]);
    await lake.expectTidy();
  });

  test('discarding a batch, or the delivery that stands for it, discards every part', async () => {
    const lake = await feed(batched(MARKED, 'checks: { min_rows: 9 }'));
    const unmarked = await lake.send(THREE, 'sales/dt=2026-10-06/');
    const judged = await lake.send({ ...THREE, ...DONE });
    await discardBatch(lake.ctx, unmarked[0].id.slice(0, 8), OPERATOR);
    await resolveQuarantined(lake.ctx, 'discard', judged[3].id, OPERATOR);
    await lake.settle();
    expect(await lake.states(...unmarked, ...judged)).toEqual(Array(7).fill('discarded'));
    await lake.expectTidy();
  });

  test('unloading one part unloads its batch', async () => {
    const lake = await feed(batched(MARKED, MODES.append));
    const parts = await lake.send({ ...THREE, ...DONE });
    expect(await unloadDelivery(lake.ctx, 'sales', parts[1].id, OPERATOR)).toMatchObject({
      rows: 3,
      batch: { parts: 3 },
    });
    expect(await lake.totals()).toEqual([600, 0]);
    await lake.expectTidy();
  });

  test('the collector keeps the files of parts that wait longer than its grace', async () => {
    const lake = await feed(batched(MARKED));
    await lake.send(THREE);
    for (let day = 0; day < 3; day++) {
      lake.ctx.clock.advance(25 * 3_600_000);
      await maintain(lake.ctx, NO_DEADLINE);
    }
    await lake.send(DONE);
    expect(await lake.totals()).toEqual([600]);
  });

  test('a batch that crashes its committer three times fails, and does not hold up the next', async () => {
    const lake = await feed(batched(MARKED));
    await lake.send(THREE);
    const marker = await lake.upload(`${DAY}_SUCCESS`, '');
    await lake.announce(marker);
    await lake.settle(
      patched(lake.ctx, 'objects', 'put', (put, address, body) => {
        if (address.key.includes('/metadata/')) throw new RangeError('Array buffer allocation failed');
        return put(address, body);
      }),
    );
    expect(await lake.delivery(marker)).toMatchObject({ state: 'failed', reason: { code: 'crashed' } });
    await lake.send({ a: csv(1, 8), ...DONE }, 'sales/dt=2026-10-08/');
    expect(await lake.totals()).toEqual([8]);
  });
});
