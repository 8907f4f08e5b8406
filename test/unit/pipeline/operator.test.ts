import { describe, expect, it } from 'vitest';
import { InfraError } from '../../../shared/core/errors.js';
import { listDeliveries } from '../../../shared/ledger/delivery-lists.js';
import { diffContract } from '../../../shared/operations/contracts/apply.js';
import {
  discardDeadLetters,
  listDeadLetters,
  replayDeadLetters,
} from '../../../shared/operations/deliveries/dead-letters.js';
import { listQuarantine, resolveQuarantined } from '../../../shared/operations/deliveries/quarantine.js';
import { memoryLake, OPERATOR, patched } from '../../support/memory/lake.js';
import { csv, stock } from './stock.js';

const down = () => Promise.reject(new InfraError('outage', 'the service is down'));

describe('the quarantine', () => {
  it('retries from its own copy once the key has moved on, and only once', async () => {
    const lake = await memoryLake(stock(), { versioned: false });
    await lake.deliver('stock/today.csv', csv('K1,1'));
    const held = await lake.deliver('stock/today.csv', csv('K2,1'));
    await lake.apply(stock('write: { resend: append }'));
    await lake.deliver('stock/today.csv', csv('K3,1'));
    for (const changed of [true, false]) {
      expect(await resolveQuarantined(lake.ctx, 'retry', held.id, OPERATOR)).toMatchObject({ changed });
      await lake.settle();
    }
    expect(await lake.rows()).toEqual(['K1,1', 'K2,1', 'K3,1']);
  });

  it('releases a quality failure and a duplicate, but not a type error', async () => {
    const lake = await memoryLake(stock().replace('type: int', 'type: int, max_null_share: 0'));
    await lake.deliver('stock/a.csv', csv('K1,1'));
    const held = [
      await lake.deliver('stock/b.csv', csv('K2,')),
      await lake.deliver('stock/c.csv', csv('K1,1')),
      await lake.deliver('stock/d.csv', csv('K3,x')),
    ];
    for (const { id } of held) await resolveQuarantined(lake.ctx, 'release', id, { ...OPERATOR, note: 'checked' });
    await lake.settle();
    expect(await lake.states(...held)).toEqual(['loaded', 'loaded', 'quarantined']);
    expect((await lake.delivery(held[0])).timeline).toContainEqual(
      expect.objectContaining({ actor: 'tester', note: 'checked' }),
    );
  });

  it('does not carry the waiver of a failed release into a retry', async () => {
    const lake = await memoryLake(stock().replace('type: int', 'type: int, max: 9'));
    const held = await lake.deliver('stock/a.csv', csv('K1,-', 'K2,5000'));
    await resolveQuarantined(lake.ctx, 'release', held.id, OPERATOR);
    await lake.settle();
    await lake.apply(stock('format: { nulls: ["-"] }').replace('type: int', 'type: int, max: 9'));
    await resolveQuarantined(lake.ctx, 'retry', held.id, OPERATOR);
    await lake.settle();
    expect(await lake.delivery(held)).toMatchObject({ state: 'quarantined', reason: { code: 'max' } });
  });

  it('does not release a file past its correction', async () => {
    const lake = await memoryLake(
      stock('write: { resend: replace }').replace('type: int', 'type: int, max_null_share: 0'),
    );
    const held = await lake.deliver('stock/a.csv', csv('K1,'));
    await lake.deliver('stock/a.csv', csv('K1,1'));
    await resolveQuarantined(lake.ctx, 'release', held.id, OPERATOR);
    await lake.settle();
    expect(await lake.states(held)).toEqual(['superseded']);
  });

  it('discards, filters, and refuses a delivery that it does not hold', async () => {
    const lake = await memoryLake(stock());
    const loaded = await lake.deliver('stock/a.csv', csv('K1,1'));
    const [bad, stray] = [await lake.deliver('stock/b.csv', csv('K1,x')), await lake.deliver('other/c.csv', 'x')];
    expect(await listQuarantine(lake.ctx, { rule: 'no_contract' })).toEqual([stray]);
    expect(await listQuarantine(lake.ctx, { dataset: 'stock' })).toEqual([bad]);
    await resolveQuarantined(lake.ctx, 'discard', bad.id, OPERATOR);
    expect((await listDeliveries(lake.ctx, { limit: 2 })).map(({ state }) => state)).toEqual([
      'discarded',
      'quarantined',
    ]);
    await expect(resolveQuarantined(lake.ctx, 'retry', loaded.id, OPERATOR)).rejects.toThrow('is loaded');
  });
});

describe('dead letters', () => {
  async function afterOutage() {
    const lake = await memoryLake(stock());
    const uploads = [await lake.upload('stock/a.csv', csv('K1,1')), await lake.upload('stock/b.csv', csv('K2,1'))];
    await lake.announce(...uploads, { body: 'not an event' });
    await lake.settle(patched(lake.ctx, 'objects', 'head', down));
    return { lake, uploads };
  }

  it('are listed with their files and errors, and stay visible', async () => {
    const { lake } = await afterOutage();
    expect(await listDeadLetters(lake.ctx)).toMatchObject([
      { files: [{ key: 'stock/a.csv', state: 'failed' }], lastError: expect.stringContaining('the service is down') },
      { files: [{ key: 'stock/b.csv' }] },
      { files: [], body: 'not an event', lastError: expect.any(String) },
    ]);
    expect(await lake.ctx.queues.depth('dead-letter')).toEqual({ visible: 3, inFlight: 0 });
  });

  it('are replayed or discarded selectively', async () => {
    const { lake, uploads } = await afterOutage();
    await replayDeadLetters(lake.ctx, 'all', { ...OPERATOR, dryRun: true });
    await replayDeadLetters(lake.ctx, [uploads[0].id.slice(0, 8)], OPERATOR);
    await discardDeadLetters(lake.ctx, [uploads[1].id], OPERATOR);
    await lake.settle();
    expect(await lake.states(...uploads)).toEqual(['loaded', 'discarded']);
    expect(await listDeadLetters(lake.ctx)).toMatchObject([{ body: 'not an event' }]);
  });

  it.each(['send', 'delete'] as const)('survive a replay that fails to %s', async (method) => {
    const { lake } = await afterOutage();
    await expect(replayDeadLetters(patched(lake.ctx, 'queues', method, down), 'all', OPERATOR)).rejects.toThrow('down');
    expect(await replayDeadLetters(lake.ctx, 'all', OPERATOR)).toHaveLength(2);
    await lake.settle();
    expect(await lake.rows()).toEqual(['K1,1', 'K2,1']);
  });

  it('are replayed from the ledger once SQS has dropped them', async () => {
    const { lake } = await afterOutage();
    lake.ctx.queues.messages('dead-letter').splice(0);
    expect(await replayDeadLetters(lake.ctx, 'all', OPERATOR)).toMatchObject([{ inQueue: false }, { inQueue: false }]);
    await lake.settle();
    expect(await lake.rows()).toEqual(['K1,1', 'K2,1']);
  });
});

describe('a contract change', () => {
  it('renames and widens without rewriting, and is then unchanged', async () => {
    const lake = await memoryLake(stock());
    await lake.deliver('stock/a.csv', csv('K1,1'));
    const text = stock('checks: { min_rows: 2 }').replace(
      'name: qty, type: int',
      'name: units, type: long, renamed_from: qty',
    );
    const { changes } = await diffContract(lake.ctx, { name: 'stock.yml', text });
    expect(changes.map(({ kind }) => kind).sort()).toEqual(['rename_column', 'rules', 'widen_column']);
    expect((await lake.apply(text)).action).toBe('update');
    expect((await lake.apply(text)).action).toBe('unchanged');
    expect(await lake.rows({ columns: ['units'] })).toEqual(['1']);
  });

  it.each([
    ['', 'write: { mode: upsert, key: [sku] }', 'write.mode'],
    ['write: { mode: replace_table }', '', 'write.mode'],
    ['write: { mode: upsert, key: [sku] }', 'write: { mode: upsert, key: [sku], order_by: sku }', undefined],
    ['write: { mode: upsert, key: [sku, qty] }', 'write: { mode: upsert, key: [sku] }', 'write.key'],
    [
      'write: { mode: replace_partitions, partition_by: [sku] }',
      'write: { mode: replace_partitions, partition_by: [qty] }',
      'write.partition_by',
    ],
  ])('from "%s" to "%s" is refused for %s', async (before, after, setting) => {
    const lake = await memoryLake(stock(before));
    await lake.deliver('stock/a.csv', csv('K1,1'));
    const refusal = await lake.apply(stock(after)).then(
      () => undefined,
      (error) => /write\.\w+/.exec(error.message)?.[0],
    );
    expect(refusal).toBe(setting);
    expect(await lake.rows()).toEqual(['K1,1']);
  });

  it('may not take away the business date, below which every later file would sort', async () => {
    const write = 'write: { mode: upsert, key: [sku] }';
    const lake = await memoryLake(stock(write, { dated: true }));
    await lake.deliver('stock/2026-10-01.csv', csv('K1,1'));
    await expect(lake.apply(stock(write))).rejects.toThrow('source.business_date cannot be removed');
  });

  it('may read dates in a new way only if no loaded file gets another', async () => {
    const text = stock('write: { mode: replace_date }', { dated: true });
    const lake = await memoryLake(text);
    await lake.deliver('stock/2026-10-01.csv', csv('K1,1'));
    await expect(lake.apply(text.replace('{MM}-{dd}', '{dd}-{MM}'))).rejects.toThrow('loaded as 2026-10-01');
    await lake.apply(text.replace('-{MM}-', '{MM}'));
    await lake.deliver('stock/20261001.csv', csv('K1,2'));
    expect(await lake.rows()).toEqual(['K1,2']);
  });

  it('may not replace by date while a file from before the dates is loaded', async () => {
    const lake = await memoryLake(stock());
    await lake.deliver('stock/2026-10-01.csv', csv('K1,1'));
    await lake.apply(stock('', { dated: true }));
    const byDate = stock('write: { mode: replace_date }', { dated: true });
    await expect(lake.apply(byDate)).rejects.toThrow('write.mode cannot change');
    await lake.deliver('stock/2026-10-01.csv', csv('K1,2'));
    await lake.apply(byDate);
    await lake.deliver('stock/2026-10-01-v2.csv', csv('K1,3'));
    expect(await lake.rows()).toEqual(['K1,3']);
  });

  it('warns of a partition column with very many values', async () => {
    const lake = await memoryLake(stock());
    const { warnings } = await lake.apply(stock('write: { partition_by: [sku] }').replace('required', 'unique'));
    expect(warnings).toEqual([expect.stringContaining('bucket(16, sku)')]);
  });
});
