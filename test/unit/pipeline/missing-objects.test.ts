import { describe, expect, it } from 'vitest';
import { ObjectGoneError } from '../../../shared/core/errors.js';
import type { Context } from '../../../shared/ledger/context.js';
import { resolveQuarantined } from '../../../shared/operations/deliveries/quarantine.js';
import { verify } from '../../../shared/operations/verify/verify.js';
import { memoryLake, OPERATOR, patched } from '../../support/memory/lake.js';
import { gated, mirroredLake } from '../mirrors/mirrored-lake.js';
import { csv, stock } from './stock.js';

/** The reads numbered from `first` to `last` get a 404. */
function spurious(ctx: Context, first: number, last = first) {
  const reads = { count: 0 };
  const through = gated(ctx, (send, name) => {
    const isRead = ['objects.head', 'objects.get', 'objects.stream', 'objects.copy'].includes(name);
    if (!isRead || ++reads.count < first || reads.count > last) return send();
    if (name === 'objects.head') return Promise.resolve(undefined);
    throw new ObjectGoneError('Not found');
  });
  return { through, reads };
}

describe('a spurious 404', () => {
  it.each([true, false])('never ends a delivery, wherever it falls (versioned: %s)', async (versioned) => {
    for (let nth = 1, reads = 1; nth <= reads; nth++) {
      const lake = await memoryLake(stock(), { versioned });
      const uploads = [await lake.upload('stock/a.csv', csv('K1,1')), await lake.upload('stock/b.csv', csv('K2,x'))];
      await lake.announce(...uploads);
      const fault = spurious(lake.ctx, nth, nth + 1);
      await lake.settle(fault.through);
      reads = fault.reads.count;
      expect(await lake.states(...uploads), `read ${nth}`).toEqual(['loaded', 'quarantined']);
      expect((await lake.delivery(uploads[1])).copy, `read ${nth}`).toBeDefined();
    }
  });

  it('never stops a mirror', async () => {
    const lake = await mirroredLake();
    await lake.sync();
    for (let nth = 1, reads = 1; nth <= reads; nth++) {
      await lake.load(`${nth}`, `K${nth},1`);
      const fault = spurious(lake.ctx, nth);
      const states = await lake.sync(fault.through).catch(() => ({}));
      reads = Math.max(reads, Math.min(fault.reads.count, 25), 2);
      expect(Object.values(states), `read ${nth}`).not.toContain('stopped');
      await lake.sync();
    }
    await lake.expectCurrent();
  });

  it('that a listing once agreed with can be undone by a retry', async () => {
    const lake = await memoryLake(stock());
    const upload = await lake.upload('stock/a.csv', csv('K1,1'));
    await lake.announce(upload);
    await lake.settle(patched(spurious(lake.ctx, 1).through, 'objects', 'listVersions', async () => ({ objects: [] })));
    expect(await lake.states(upload)).toEqual(['superseded']);
    await resolveQuarantined(lake.ctx, 'retry', upload.id, OPERATOR);
    await lake.settle();
    expect(await lake.rows()).toEqual(['K1,1']);
  });
});

describe.each(['data', 'staged'])('when the %s folder has lost what a validator wrote', (folder) => {
  it.each([
    ['an appended file', ''],
    ['an upsert', 'write: { mode: upsert, key: [sku] }'],
    ['a part', 'source: { batch: { complete: _SUCCESS } }'],
  ])('%s is validated again', async (_, rules) => {
    const lake = await memoryLake(stock(rules));
    const upload = await lake.upload('stock/d/a.csv', csv('K1,1'));
    await lake.stage(upload);
    const { objects } = await lake.ctx.objects.list('lake', `stock/${folder}/`);
    await lake.ctx.objects.delete('lake', [objects[0].key]);
    await lake.announce(await lake.upload('stock/d/_SUCCESS', ''));
    // In another process, which has none of it in its cache.
    await lake.settle({ ...lake.ctx });
    expect(await lake.rows()).toEqual(['K1,1']);
    expect((await lake.delivery(upload)).timeline.map(({ reason }) => reason?.code)).toContain('staged_file_missing');
    expect((await verify(lake.ctx)).differences).toEqual([]);
  });
});
