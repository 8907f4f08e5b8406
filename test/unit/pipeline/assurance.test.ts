import { describe, expect, it } from 'vitest';
import { InfraError } from '../../../shared/core/errors.js';
import { DEFAULT_LIMITS } from '../../../shared/core/limits.js';
import { addressOf } from '../../../shared/core/location.js';
import { updateDelivery } from '../../../shared/ledger/deliveries.js';
import { planBackfill, runBackfill } from '../../../shared/operations/deliveries/backfill.js';
import { loadHere } from '../../../shared/operations/deliveries/load.js';
import { resolveQuarantined } from '../../../shared/operations/deliveries/quarantine.js';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { reconcile } from '../../../shared/operations/sweep/reconcile.js';
import { sweep } from '../../../shared/operations/sweep/sweep.js';
import { verify } from '../../../shared/operations/verify/verify.js';
import { scanTable } from '../../../shared/table/read/scan.js';
import { memoryLake, OPERATOR, patched, type MemoryLake } from '../../support/memory/lake.js';
import { csv, stock } from './stock.js';

const HOUR = 3_600_000;

async function sweepLater(lake: MemoryLake) {
  lake.ctx.clock.advance(HOUR);
  await sweep(lake.ctx, lake.deadline());
  await lake.settle();
}

describe.each([true, false])('the sweep, with versioning %s,', (versioned) => {
  it('finds a lost event once it is overdue, and only once', async () => {
    const lake = await memoryLake(stock(), { versioned });
    await lake.upload('stock/a.csv', csv('K1,1'));
    await sweep(lake.ctx, lake.deadline());
    expect(lake.ctx.queues.messages('ingest')).toEqual([]);
    await sweepLater(lake);
    await sweepLater(lake);
    expect(await lake.rows()).toEqual(['K1,1']);
    expect((await verify(lake.ctx)).deliveries).toEqual({ loaded: 1 });
  });

  it('finds the last of A, B and A within one second', async () => {
    const lake = await memoryLake(stock('write: { resend: replace }'), { versioned });
    for (const qty of [1, 2]) await lake.process(await lake.upload('stock/a.csv', csv(`K1,${qty}`), { afterMs: 10 }));
    await lake.upload('stock/a.csv', csv('K1,1'), { afterMs: 10 });
    await sweepLater(lake);
    expect(await lake.rows()).toEqual(['K1,1']);
  });

  it.each([
    [1, 2],
    [2, 1],
  ])('accounts for the last of two uploads in one instant, of %i and %i', async (first, last) => {
    const lake = await memoryLake(stock('write: { resend: replace }'), { versioned });
    const uploads = [];
    for (const qty of [first, last]) uploads.push(await lake.upload('stock/a.csv', csv(`K1,${qty}`), { afterMs: 0 }));
    await lake.process(...uploads);
    expect(await verify(lake.ctx)).toMatchObject({ differences: [] });
    expect(await lake.rows()).toEqual([`K1,${last}`]);
  });

  it('does not reload what was rolled back', async () => {
    const lake = await memoryLake(stock(), { versioned });
    const { snapshotId } = await lake.deliver('stock/a.csv', csv('K1,1'));
    await rollBack(lake.ctx, 'stock', { before: snapshotId }, OPERATOR);
    await sweepLater(lake);
    expect(await lake.rows()).toEqual([]);
  });
});

describe('the sweep', () => {
  it('wakes a waiting inbox and resends a stalled retry', async () => {
    const lake = await memoryLake(stock().replace('type: int', 'type: int, max: 1'));
    const held = await lake.deliver('stock/a.csv', csv('K1,2'));
    await lake.apply(stock());
    const mute = patched(lake.ctx, 'queues', 'send', async () => {});
    await resolveQuarantined(mute, 'retry', held.id, OPERATOR);
    await lake.announce(await lake.upload('stock/b.csv', csv('K2,1')));
    await lake.validate(mute);
    lake.ctx.clock.advance(HOUR);
    expect((await verify(lake.ctx)).differences.map(({ code }) => code)).toEqual([
      'stalled_delivery',
      'stalled_delivery',
    ]);
    await sweepLater(lake);
    expect(await lake.rows()).toEqual(['K1,2', 'K2,1']);
  });

  it('goes on from where the last run stopped', async () => {
    const lake = await memoryLake(stock());
    for (let n = 0; n < 7; n++) await lake.upload(`stock/${n}.csv`, csv(`K${n},1`));
    const paged = patched(lake.ctx, 'objects', 'listVersions', (real, bucket, prefix, options: object) =>
      real(bucket, prefix, { ...options, limit: 1 }),
    );
    lake.ctx.clock.advance(HOUR);
    // No validator runs, so the second sweep also repeats the first file that it found.
    for (const expected of ['01234', '01234056']) {
      await sweep(paged, lake.deadline());
      const files = lake.ctx.queues.messages('ingest').map(({ body }) => /stock\/(\d)/.exec(body)![1]);
      expect(files.join('')).toBe(expected);
    }
  });

  it('leaves objects from before the stack to reconcile or a backfill', async () => {
    const lake = await memoryLake(stock());
    await lake.upload('stock/old.csv', csv('K1,1'));
    lake.ctx.clock.advance(48 * HOUR);
    await sweepLater(lake);
    expect(await reconcile(lake.ctx, { dryRun: true })).toMatchObject({ lost: [{ key: 'stock/old.csv' }] });
    await lake.settle();
    expect(await lake.rows()).toEqual([]);
    await reconcile(lake.ctx);
    await lake.settle();
    expect(await lake.rows()).toEqual(['K1,1']);
  });
});

describe('verify', () => {
  async function loaded() {
    const lake = await memoryLake(stock());
    const delivery = await lake.deliver('stock/a.csv', csv('K1,1', 'K2,1'));
    await lake.deliver('stock/b.csv', csv('K3,x'));
    const file = addressOf((await scanTable(lake.ctx, 'stock')).files[0].location);
    return { lake, delivery, file };
  }

  it('passes a sound stack', async () => {
    const { lake } = await loaded();
    expect(await verify(lake.ctx)).toMatchObject({ objects: 2, tables: [{ rows: 2 }], differences: [] });
  });

  type Loaded = Awaited<ReturnType<typeof loaded>>;
  const edit = ({ lake, delivery }: Loaded, change: object) =>
    updateDelivery(lake.ctx, delivery.id, () => ({ ...delivery, ...change }));

  it.each<[string, (world: Loaded) => Promise<unknown>]>([
    ['unaccounted_object', ({ lake }) => lake.upload('stock/c.csv', csv('K4,1'))],
    ['missing_file', ({ lake, file }) => lake.ctx.objects.delete(file.bucket, [file.key])],
    ['damaged_file', ({ lake, file }) => lake.ctx.objects.put(file, Buffer.from('not Parquet'))],
    ['wrong_state', (world) => edit(world, { state: 'superseded' })],
    ['row_count', (world) => edit(world, { rows: { read: 3, accepted: 3, rejected: 0 } })],
    ['rows_unaccounted', (world) => edit(world, { rows: { read: 3, accepted: 2, rejected: 0 } })],
  ])('reports %s', async (code, damage) => {
    const world = await loaded();
    await damage(world);
    expect((await verify(world.lake.ctx)).differences[0]?.code).toBe(code);
  });

  it('passes a partly replaced delivery after the mode has changed', async () => {
    const lake = await memoryLake(stock('write: { mode: replace_partitions, partition_by: [sku] }'));
    await lake.deliver('stock/a.csv', csv('K1,1', 'K2,1'));
    await lake.deliver('stock/b.csv', csv('K1,2'));
    await lake.apply(stock('write: { mode: replace_table }'));
    expect((await verify(lake.ctx)).differences).toEqual([]);
  });

  it('is not misled by a commit that lands while it reads', async () => {
    const lake = await memoryLake(stock('write: { mode: replace_table }'));
    await lake.deliver('stock/a.csv', csv('K1,1'));
    const overtaken = patched(lake.ctx, 'objects', 'list', async (real, bucket, prefix, options) => {
      await lake.deliver('stock/b.csv', csv('K1,2', 'K2,2'));
      return real(bucket, prefix, options);
    });
    expect(await verify(overtaken)).toMatchObject({ tables: [{ rows: 1 }], differences: [] });
  });
});

describe('backfill', () => {
  async function history(count: number) {
    const lake = await memoryLake(stock());
    for (let n = 0; n < count; n++) await lake.upload(`stock/${n}.csv`, csv(`K${n},1`));
    await lake.upload('strays/x.csv', 'x');
    const depths: number[] = [];
    // The functions run whenever the backfill sleeps.
    const clock = {
      now: () => lake.ctx.clock.now(),
      async sleep(ms: number) {
        lake.ctx.clock.advance(ms);
        depths.push(lake.ctx.queues.messages('ingest').length);
        await lake.validate();
        await lake.commit();
      },
    };
    return { lake, ctx: { ...lake.ctx, clock }, depths };
  }

  it('keeps the queue short, and resumes after an interruption', async () => {
    const { lake, ctx, depths } = await history(12);
    const plan = await planBackfill(ctx, '');
    expect(plan).toMatchObject({ datasets: { stock: { files: 12 } }, unmatched: ['strays/x.csv'] });
    const options = { filesPerSecond: 1000, inFlight: 3 };
    const interrupt = ({ finished }: { finished: number }) => {
      if (finished === 5) throw new InfraError('interrupted', 'Ctrl-C');
    };
    await expect(runBackfill(ctx, plan, { ...options, onProgress: interrupt })).rejects.toThrow('Ctrl-C');
    await lake.settle();
    const rest = await planBackfill(ctx, '');
    expect(rest.files.length + rest.known.loaded!).toBe(12);
    expect(await runBackfill(ctx, rest, options)).toMatchObject({ states: { loaded: rest.files.length } });
    expect(await lake.rows()).toHaveLength(12);
    expect(Math.max(...depths)).toBe(3);
  });

  it('keeps to its rate', async () => {
    const { ctx } = await history(7);
    const start = ctx.clock.now();
    await runBackfill(ctx, await planBackfill(ctx, 'stock/'), { filesPerSecond: 2, inFlight: 10 });
    expect(ctx.clock.now() - start).toBe(3100);
  });
});

describe('load', () => {
  const settings = { limits: { ...DEFAULT_LIMITS, maxUncompressedBytes: 10 } };

  it('takes a file that is too large for Lambda, by the command that its report gives', async () => {
    const lake = await memoryLake(stock(), { settings });
    const { id, reason } = await lake.deliver('stock/big.csv', csv('K1,1', 'K2,1'));
    expect(reason?.message).toContain(`lakegate load ${id}`);
    for (let run = 0; run < 2; run++) expect((await loadHere(lake.ctx, id, OPERATOR)).delivery?.state).toBe('loaded');
    expect(await lake.rows()).toEqual(['K1,1', 'K2,1']);
  });

  it('takes a key that the ledger has not heard of, and still validates it', async () => {
    const lake = await memoryLake(stock(), { settings });
    await lake.upload('stock/big.csv', csv('K1,x'));
    expect((await loadHere(lake.ctx, 'stock/big.csv', OPERATOR)).delivery?.reason?.code).toBe('invalid_value');
    await expect(loadHere(lake.ctx, 'stock/none.csv', OPERATOR)).rejects.toThrow('no key');
  });
});
