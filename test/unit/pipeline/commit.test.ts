import { describe, expect, it } from 'vitest';
import { InfraError } from '../../../shared/core/errors.js';
import { readInbox } from '../../../shared/ledger/inbox.js';
import { Lease } from '../../../shared/ledger/lease.js';
import { memoryLake, patched, type MemoryLake } from '../../support/memory/lake.js';
import { csv, stock } from './stock.js';

async function stageFiles(lake: MemoryLake, count: number) {
  const uploads = [];
  for (let n = 0; n < count; n++) uploads.push(await lake.upload(`stock/${n}.csv`, csv(`K${n},1`)));
  await lake.stage(...uploads);
  return uploads;
}

describe('the commit protocol', () => {
  it('resends a transaction whose reply was lost, and commits once', async () => {
    const lake = await memoryLake(stock());
    await stageFiles(lake, 1);
    const tokens: string[] = [];
    await lake.commit(
      patched(lake.ctx, 'items', 'transact', async (real, writes, token) => {
        const outcome = await real(writes, token);
        if (tokens.push(token) === 1) throw new InfraError('timeout', 'no reply');
        return outcome;
      }),
    );
    expect(tokens).toEqual([tokens[0], tokens[0]]);
    expect(await lake.rows()).toEqual(['K0,1']);
    expect(lake.ctx.queues.messages('wake-up')).toEqual([]);
  });

  it('starts again, without an error, when a rival loads its deliveries between two of its reads', async () => {
    const lake = await memoryLake(stock('write: { mode: replace_partitions, partition_by: [sku], resend: replace }'));
    await lake.stage(
      await lake.upload('stock/a.csv', csv('K1,1', 'K2,1')),
      await lake.upload('stock/b.csv', csv('K2,2')),
    );
    const errors: unknown[] = [];
    let overtaken = false;
    const slow = patched(lake.ctx, 'objects', 'get', async (real, ref) => {
      if (!overtaken && ref.key.includes('/staged/')) {
        overtaken = true;
        lake.ctx.clock.advance(1800_000);
        await lake.commit();
      }
      return real(ref);
    });
    await lake.commit({ ...slow, log: { ...slow.log, error: (_, fields) => errors.push(fields) } });
    expect({ overtaken, errors }).toEqual({ overtaken: true, errors: [] });
    expect(await lake.rows()).toEqual(['K1,1', 'K2,2']);
  });

  it.each(['resend: replace', 'mode: upsert, key: [sku]'])(
    'recomputes when a rival commits after its lease has run out, with %s',
    async (write) => {
      const lake = await memoryLake(stock(`write: { ${write} }`));
      await lake.stage(await lake.upload('stock/a.csv', csv('K1,1')));
      let overtaken = false;
      await lake.commit(
        patched(lake.ctx, 'items', 'transact', async (real, writes, token) => {
          if (!overtaken) {
            overtaken = true;
            lake.ctx.clock.advance(60_000);
            await lake.stage(await lake.upload('stock/a.csv', csv('K1,2')));
            await lake.commit();
          }
          return real(writes, token);
        }),
      );
      expect(await lake.rows()).toEqual(['K1,2']);
    },
  );

  it('keeps a wake-up while another holds the lease', async () => {
    const lake = await memoryLake(stock());
    const uploads = await stageFiles(lake, 1);
    const lease = await Lease.take(lake.ctx, 'stock');
    await lake.commit();
    expect(await lake.states(...uploads)).toEqual(['staged']);
    await lease!.release();
    await lake.settle();
    expect(await lake.states(...uploads)).toEqual(['loaded']);
  });

  it('fails only the delivery that crashes it', async () => {
    const lake = await memoryLake(stock());
    const uploads = await stageFiles(lake, 3);
    const poison = (await readInbox(lake.ctx, 'stock'))[1].staged;
    const crashing = patched(lake.ctx, 'objects', 'get', (real, ref: { bucket: string; key: string }, range) =>
      poison.endsWith(ref.key) ? Promise.reject(new TypeError('a bug')) : real(ref, range),
    );
    await lake.settle(crashing);
    expect(await lake.states(...uploads)).toEqual(['loaded', 'failed', 'loaded']);
  });

  it('fails only the delivery whose commit DynamoDB finds invalid', async () => {
    const lake = await memoryLake(stock());
    const uploads = await stageFiles(lake, 3);
    const loadsPoison = (write) => JSON.stringify(write).includes('stock/1.csv') && write.item?.state === 'loaded';
    const refusing = patched(lake.ctx, 'items', 'transact', (real, writes, token) =>
      writes.some(loadsPoison)
        ? Promise.reject(new InfraError('invalid_write', 'Item too large'))
        : real(writes, token),
    );
    await lake.settle(refusing);
    expect(await lake.states(...uploads)).toEqual(['loaded', 'failed', 'loaded']);
  });

  it('validates a staged file again when the contract has changed', async () => {
    const lake = await memoryLake(stock());
    const uploads = [await lake.upload('stock/a.csv', csv('K1,4')), await lake.upload('stock/b.csv', csv('K2,400'))];
    await lake.stage(...uploads);
    await lake.apply(stock().replace('type: int', 'type: long, max: 100'));
    await lake.settle();
    expect(await lake.states(...uploads)).toEqual(['loaded', 'quarantined']);
    expect(await lake.rows()).toEqual(['K1,4']);
  });
});

describe('new_columns: add', () => {
  it('gives the columns of files staged side by side their own ids', async () => {
    const lake = await memoryLake(stock('new_columns: add'));
    await lake.stage(
      await lake.upload('stock/a.csv', 'sku,qty,Colour\nK1,1,red\n'),
      await lake.upload('stock/b.csv', 'sku,qty,Größe (cm)\nK2,2,10\n'),
      await lake.upload('stock/c.csv', csv('K3,3')),
    );
    await lake.settle();
    await lake.deliver('stock/d.csv', 'Größe (cm),sku,qty,Colour\n20,K4,4,blue\n');
    expect(await lake.rows()).toEqual(['K1,1,red,', 'K2,2,,10', 'K3,3,,', 'K4,4,blue,20']);
  });

  it('adds none for a file that does not load', async () => {
    const lake = await memoryLake(stock('new_columns: add'));
    await lake.deliver('stock/a.csv', csv('K1,1'));
    expect((await lake.deliver('stock/a.csv', 'sku,qty,colour\nK1,1,red\n')).state).toBe('quarantined');
    expect(await lake.rows()).toEqual(['K1,1']);
  });
});

describe('max_row_count_change', () => {
  const contract = stock('checks: { max_row_count_change: 0.5 }', { dated: true });
  const rows = (count: number) => csv(...Array.from({ length: count }, (_, n) => `K${n},1`));

  it('compares with the nearest earlier date, whatever was loaded last', async () => {
    const lake = await memoryLake(contract);
    expect((await lake.deliver('stock/2026-10-01.csv', rows(10))).reason?.code).toBe('no_baseline');
    await lake.deliver('stock/2026-10-03.csv', rows(15));
    await lake.deliver('stock/2026-10-04.csv', rows(22));
    expect((await lake.deliver('stock/2026-10-02.csv', rows(6))).state).toBe('loaded');
    const held = await lake.deliver('stock/2026-10-05.csv', rows(10));
    expect(held).toMatchObject({ state: 'quarantined', reason: { code: 'max_row_count_change' } });
    expect(held.reason?.message).toContain('22 of stock/2026-10-04.csv');
  });

  it('sees a baseline that is in the same commit', async () => {
    const lake = await memoryLake(contract);
    const uploads = [
      await lake.upload('stock/2026-10-02.csv', rows(2)),
      await lake.upload('stock/2026-10-01.csv', rows(10)),
    ];
    await lake.stage(...uploads);
    await lake.settle();
    expect(await lake.states(...uploads)).toEqual(['quarantined', 'loaded']);
  });

  it("compares each of a day's files with its own kind", async () => {
    const lake = await memoryLake(contract);
    await lake.deliver('stock/2026-10-01-shop1.csv', rows(3));
    await lake.deliver('stock/2026-10-01-shop2.csv', rows(30));
    expect((await lake.deliver('stock/2026-10-02-shop1.csv', rows(4))).state).toBe('loaded');
  });

  it('uses the previous delivery where there are no dates', async () => {
    const lake = await memoryLake(stock('checks: { max_row_count_change: 0.5 }'));
    await lake.deliver('stock/a.csv', rows(10));
    expect((await lake.deliver('stock/b.csv', rows(16))).state).toBe('quarantined');
    expect((await lake.deliver('stock/c.csv', rows(15))).state).toBe('loaded');
  });
});
