import { describe, expect, it } from 'vitest';
import { enqueue } from '../../../shared/ledger/messages.js';
import { closeBatch } from '../../../shared/operations/deliveries/batches.js';
import { holdDelivery } from '../../../shared/operations/deliveries/hold.js';
import { resolveQuarantined } from '../../../shared/operations/deliveries/quarantine.js';
import { unloadDelivery } from '../../../shared/operations/history/unload.js';
import { OPERATOR } from '../../support/memory/lake.js';
import { rebuild } from '../../support/memory/rebuild.js';
import { contractOf, csv, DATED, DAY, feed } from '../feeds/feed.js';

const HOUR = 3_600_000;

describe('a rebuild of batches', () => {
  const marked = (rest: string, id = 'int') =>
    contractOf(`source: { ${DATED}, batch: { complete: _SUCCESS, settle: 0s } }`, rest, `{ name: id, type: ${id} }`);

  it('forms each from the versions of its time, though they have been overwritten and deleted since', async () => {
    const lake = await feed(marked('write: { mode: replace_date }'));
    await lake.send({ 'a.csv': csv(1, 1), 'b.csv': csv(2, 2), _SUCCESS: '' });
    lake.ctx.clock.advance(HOUR);
    await lake.remove(['_SUCCESS', 'a.csv', 'b.csv']);
    await lake.send({ 'a.csv': csv(3, 10), _SUCCESS: '' });
    lake.ctx.clock.advance(HOUR);
    await lake.remove(['_SUCCESS', 'a.csv']);
    await rebuild(lake, 'sales', marked('write: { mode: replace_date }', 'long'));
    expect(await lake.rows()).toEqual(['3,10']);
    await rebuild(lake, 'sales', marked('write: { mode: upsert, key: [id] }', 'long'));
    expect(await lake.rows()).toEqual(['1,1', '2,2', '3,10']);
    await lake.expectTidy();
  });

  it('gives a manifest whose event was lost the parts that came within its second', async () => {
    const source = `source: { ${DATED}, batch: { manifest: MANIFEST, settle: 0s } }`;
    const listed = (id: string) => contractOf(source, 'write: { mode: replace_date }', `{ name: id, type: ${id} }`);
    const lake = await feed(listed('int'));
    await lake.send({ 'a.csv': csv(1, 1), 'b.csv': csv(2, 2), MANIFEST: 'a.csv\nb.csv\n' });
    const parts = [
      await lake.upload(`${DAY}a.csv`, csv(1, 10), { afterMs: HOUR - (lake.ctx.clock.now() % 1000) - 500 }),
      await lake.upload(`${DAY}b.csv`, csv(2, 20), { afterMs: 600 }),
    ];
    const { arrival } = await lake.upload(`${DAY}MANIFEST`, 'a.csv\nb.csv\n', { afterMs: 100 });
    lake.ctx.clock.advance(2000);
    expect(arrival.eventTime % 1000).toBe(200);
    await enqueue(lake.ctx, [{ ...arrival, eventTime: arrival.eventTime - 200 }]);
    await lake.process(...parts);
    expect(await lake.rows()).toEqual(['1,10', '2,20']);
    await rebuild(lake, 'sales', listed('long'));
    expect(await lake.totals()).toEqual([3, 30, 30]);
    await lake.expectTidy();
  });

  it('does not take the first part of a quick re-run for a late one', async () => {
    const source = `source: { ${DATED}, batch: { complete: _SUCCESS, settle: 0s, earlier_parts: drop } }`;
    const contract = (id: string) => contractOf(source, 'write: { mode: replace_date }', `{ name: id, type: ${id} }`);
    const lake = await feed(contract('int'));
    for (const run of [
      { 'a.csv': csv(1, 1), 'b.csv': csv(2, 2) },
      { 'c.csv': csv(3, 4), 'd.csv': csv(4, 8) },
    ]) {
      const uploads = [];
      for (const [name, text] of Object.entries({ ...run, _SUCCESS: '' })) {
        uploads.push(await lake.upload(DAY + name, text, { afterMs: 1100 }));
      }
      await lake.announce(...uploads);
      await lake.settle();
    }
    expect(await lake.rows()).toEqual(['3,4', '4,8']);
    for (const type of ['long', 'string']) {
      expect((await rebuild(lake, 'sales', contract(type))).outcome).toBe('swapped');
      expect(await lake.rows()).toEqual(['3,4', '4,8']);
    }
    await lake.expectTidy();
  });

  it('sees that a slow run began by deleting the marker, as the table did', async () => {
    const lake = await feed(marked('write: { mode: replace_date }'));
    await lake.send({ 'a.csv': 'id,amount\n1,x\n', 'b.csv': csv(2, 2), _SUCCESS: '' });
    lake.ctx.clock.advance(HOUR);
    await lake.remove(['_SUCCESS']);
    await lake.send({ 'a.csv': csv(1, 10) });
    lake.ctx.clock.advance(HOUR);
    await lake.send({ 'b.csv': csv(2, 20), _SUCCESS: '' });
    expect((await rebuild(lake, 'sales', marked('write: { mode: replace_date }', 'long'))).outcome).toBe('swapped');
    expect(await lake.totals()).toEqual([30, 30]);
  });

  it('does not load a run without the part that an operator took out of it', async () => {
    const source = `source: { ${DATED}, batch: { complete: _SUCCESS, settle: 0s, earlier_parts: drop } }`;
    const contract = (id: string) =>
      contractOf(source, 'write: { mode: upsert, key: [id] }', `{ name: id, type: ${id} }`);
    const lake = await feed(contract('int'));
    await lake.send({ 'a.csv': csv(1, 1), _SUCCESS: '' });
    lake.ctx.clock.advance(HOUR);
    await lake.remove(['_SUCCESS']);
    const [taken] = await lake.send({ 'b.csv': csv(2, 2), 'c.csv': csv(3, 4) });
    await holdDelivery(lake.ctx, taken.id, OPERATOR);
    await lake.send({ _SUCCESS: '' });
    lake.ctx.clock.advance(HOUR);
    await lake.send({ 'd.csv': csv(4, 8), _SUCCESS: '' });
    expect(await lake.rows()).toEqual(['1,1', '4,8']);
    await rebuild(lake, 'sales', contract('long'));
    expect(await lake.rows()).toEqual(['1,1', '4,8']);
  });

  it('makes batches of files that had replaced each other, and hands an open one to the table', async () => {
    const lake = await feed(contractOf(`source: { ${DATED} }`, 'write: { mode: replace_date }'));
    await lake.send({ 'north.csv': csv(1, 1), 'south.csv': csv(2, 2), _SUCCESS: '' });
    await lake.send({ 'north.csv': csv(3, 4) }, 'sales/dt=2026-10-08/');
    expect(await lake.total()).toBe(6);
    const next = marked('write: { mode: replace_date }');
    expect((await rebuild(lake, 'sales', next)).differences.quarantined).toMatchObject([
      { reason: { code: 'batch_incomplete' } },
    ]);
    await rebuild(lake, 'sales', next, { allowQuarantined: true });
    expect(await lake.total()).toBe(3);
    await lake.send({ _SUCCESS: '' }, 'sales/dt=2026-10-08/');
    expect(await lake.total()).toBe(7);
    await lake.expectTidy();
  });

  it('keeps a close, a release and an unload of a whole batch', async () => {
    const rules = 'checks: { min_rows: 2 }';
    const lake = await feed(marked(rules));
    const { ctx } = lake;
    await lake.send({ 'a.csv': csv(1, 1) });
    await closeBatch(ctx, DAY, { ...OPERATOR, note: 'No marker will come' });
    const [, short] = await lake.send({ 'a.csv': csv(2, 2), _SUCCESS: '' }, 'sales/dt=2026-10-08/');
    await resolveQuarantined(ctx, 'release', short.id, OPERATOR);
    const [test] = await lake.send({ 'a.csv': csv(3, 4), 'b.csv': csv(4, 8), _SUCCESS: '' }, 'sales/dt=2026-10-09/');
    await unloadDelivery(ctx, 'sales', test.id, OPERATOR);
    for (const type of ['long', 'string']) {
      expect((await rebuild(lake, 'sales', marked(rules, type))).outcome).toBe('swapped');
      expect(await lake.rows()).toEqual(['1,1', '2,2']);
      await lake.expectTidy();
    }
  });
});
