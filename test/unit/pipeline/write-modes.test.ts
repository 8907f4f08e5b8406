import { describe, expect, it } from 'vitest';
import { memoryLake } from '../../support/memory/lake.js';
import { csv, stock } from './stock.js';

const [A, B] = [csv('K1,1', 'K2,1'), csv('K1,2')];

describe('append', () => {
  it('calls the same bytes a duplicate, under any key of one business date', async () => {
    const lake = await memoryLake(stock('', { dated: true }));
    const original = await lake.deliver('stock/2026-10-01.csv', A);
    for (const key of ['stock/2026-10-01.csv', 'stock/2026-10-01-again.csv']) {
      expect(await lake.deliver(key, A)).toMatchObject({ state: 'duplicate', reason: { delivery: original.id } });
    }
    expect((await lake.deliver('stock/2026-10-02.csv', A)).state).toBe('loaded');
    expect(await lake.rows()).toHaveLength(4);
  });

  it('holds new bytes under a loaded key until the contract says what they mean', async () => {
    const lake = await memoryLake(stock());
    await lake.deliver('stock/a.csv', A);
    const held = await lake.deliver('stock/a.csv', B);
    expect(held.state).toBe('quarantined');
    expect(held.reason?.message).toContain('write.resend');
  });

  it('adds them under resend: append, in any order', async () => {
    const lake = await memoryLake(stock('write: { resend: append }'));
    const [first, second] = [await lake.upload('stock/a.csv', A), await lake.upload('stock/a.csv', B)];
    await lake.process(second, first);
    expect(await lake.rows()).toEqual(['K1,1', 'K1,2', 'K2,1']);
  });

  it("frees a corrected file's hash", async () => {
    const lake = await memoryLake(stock('write: { resend: replace }'));
    await lake.deliver('stock/a.csv', A);
    await lake.deliver('stock/a.csv', B);
    expect((await lake.deliver('stock/b.csv', A)).state).toBe('loaded');
  });
});

const ORDERS = [
  [0, 1, 2],
  [0, 2, 1],
  [1, 0, 2],
  [1, 2, 0],
  [2, 0, 1],
  [2, 1, 0],
];

describe.each([
  'write: { partition_by: [sku] }',
  'write: { mode: replace_date }',
  'write: { mode: replace_table }',
  'write: { mode: replace_partitions, partition_by: [sku] }',
  'write: { mode: upsert, key: [sku] }',
])('A, then B, then A under one key, with %s', (write) => {
  const send = async (afterMs: number) => {
    const lake = await memoryLake(stock(write, { dated: true }));
    const uploads = [];
    for (const content of [A, B, A]) uploads.push(await lake.upload('stock/2026-10-01.csv', content, { afterMs }));
    return { lake, uploads };
  };

  it.each(ORDERS.flatMap((order) => [[order, 2000] as const, [order, 10] as const]))(
    'ends at A when processed as %j, sent %i ms apart',
    async (order, afterMs) => {
      const { lake, uploads } = await send(afterMs);
      await lake.process(...order.map((at) => uploads[at]));
      expect(await lake.rows()).toEqual(['K1,1', 'K2,1']);
    },
  );

  it('ends at A within one commit', async () => {
    const { lake, uploads } = await send(2000);
    await lake.stage(...uploads.reverse());
    await lake.settle();
    expect(await lake.rows()).toEqual(['K1,1', 'K2,1']);
  });
});

describe('a correction', () => {
  it.each(['write: { partition_by: [sku] }', 'write: { mode: replace_partitions, partition_by: [sku] }'])(
    'leaves the partitions that it no longer covers, with %s',
    async (write) => {
      const lake = await memoryLake(stock(write, { dated: true }));
      const first = await lake.deliver('stock/2026-10-01.csv', A);
      const second = await lake.deliver('stock/2026-10-01.csv', B);
      expect(await lake.rows()).toEqual(['K1,2']);
      expect(await lake.delivery(first)).toMatchObject({ state: 'superseded', reason: { delivery: second.id } });
    },
  );

  it('that is quarantined does not outrank an older file', async () => {
    const lake = await memoryLake(stock('write: { resend: replace }'));
    const [older, bad] = [await lake.upload('stock/a.csv', A), await lake.upload('stock/a.csv', csv('K1,x'))];
    await lake.process(bad, older);
    expect(await lake.states(older, bad)).toEqual(['loaded', 'quarantined']);
  });
});

describe('replace_date', () => {
  it('replaces its date whatever the name, even after a change from append', async () => {
    const lake = await memoryLake(stock('', { dated: true }));
    await lake.deliver('stock/2026-10-01-a.csv', csv('K1,1'));
    await lake.deliver('stock/2026-10-01-b.csv', csv('K2,1'));
    await lake.deliver('stock/2026-10-02.csv', csv('K3,1'));
    await lake.apply(stock('write: { mode: replace_date }', { dated: true }));
    await lake.deliver('stock/2026-10-01-fixed.csv', csv('K4,1'));
    expect(await lake.rows()).toEqual(['K3,1', 'K4,1']);
  });
});

describe('replace_table', () => {
  it('keeps the latest business date, and is not emptied by an empty file', async () => {
    const lake = await memoryLake(stock('write: { mode: replace_table }', { dated: true }));
    await lake.deliver('stock/2026-10-02.csv', B);
    expect((await lake.deliver('stock/2026-10-01.csv', A)).state).toBe('superseded');
    expect((await lake.deliver('stock/2026-10-03.csv', csv())).state).toBe('quarantined');
    expect(await lake.rows()).toEqual(['K1,2']);
  });
});

describe('replace_partitions', () => {
  const write = 'write: { mode: replace_partitions, partition_by: [sku] }';

  it('gives a late file only the partitions that nothing newer holds', async () => {
    const lake = await memoryLake(stock(write));
    const [older, newer] = [await lake.upload('stock/a.csv', A), await lake.upload('stock/b.csv', B)];
    await lake.process(newer, older);
    expect(await lake.rows()).toEqual(['K1,2', 'K2,1']);
    expect((await lake.delivery(older)).reason?.code).toBe('partly_superseded');
    await lake.deliver('stock/c.csv', csv('K2,3'));
    expect(await lake.states(older, newer)).toEqual(['superseded', 'loaded']);
  });

  it('asks what a reused name means before it strands or removes rows', async () => {
    const lake = await memoryLake(stock(write));
    await lake.deliver('stock/a.csv', A);
    expect((await lake.deliver('stock/a.csv', B)).reason?.code).toBe('undeclared_resend');
    await lake.apply(stock(write.replace(' }', ', resend: append }')));
    await lake.deliver('stock/a.csv', B);
    expect(await lake.rows()).toEqual(['K1,2', 'K2,1']);
  });

  it('does not let a late correction remove rows that a newer file under another key has repeated', async () => {
    const lake = await memoryLake(stock(write.replace(' }', ', resend: replace }')));
    await lake.deliver('stock/a.csv', A);
    const correction = await lake.upload('stock/a.csv', csv('K3,1'));
    expect((await lake.deliver('stock/b.csv', A)).state).toBe('duplicate');
    await lake.process(correction);
    expect(await lake.rows()).toEqual(['K1,1', 'K2,1', 'K3,1']);
  });

  it('takes more partitions than one transaction holds', async () => {
    const lake = await memoryLake(stock(write));
    const wide = (qty: number) => csv(...Array.from({ length: 250 }, (_, n) => `K${n},${qty}`));
    const [first, second, third] = [
      await lake.upload('stock/a.csv', wide(1)),
      await lake.upload('stock/b.csv', wide(2)),
      await lake.upload('stock/c.csv', wide(3)),
    ];
    await lake.process(first, third, second);
    expect(await lake.states(first, second, third)).toEqual(['superseded', 'superseded', 'loaded']);
    expect(await lake.rows({ columns: ['qty'] })).toEqual(Array(250).fill('3'));
  });
});

it('settles a tie for a partition by the events, although the key has had a later version since', async () => {
  const lake = await memoryLake(stock('write: { mode: replace_partitions, partition_by: [sku], resend: append }'));
  const older = await lake.upload('stock/a.csv', csv('K1,1'));
  const newer = await lake.upload('stock/a.csv', csv('K1,2'), { afterMs: 3 });
  await lake.process(newer, await lake.upload('stock/a.csv', csv('K2,3')), older);
  expect(await lake.rows()).toEqual(['K1,2', 'K2,3']);
});
