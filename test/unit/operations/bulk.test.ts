import { describe, expect, it } from 'vitest';
import { obstacleTo, stampOf } from '../../../shared/core/delivery-actions.js';
import { InfraError } from '../../../shared/core/errors.js';
import { listDeliveries, pageDeliveries } from '../../../shared/ledger/delivery-lists.js';
import { actOnDeadLetters, actOnDeliveries } from '../../../shared/operations/deliveries/bulk.js';
import { replayDeadLetters, surveyDeadLetters } from '../../../shared/operations/deliveries/dead-letters.js';
import { resolveQuarantined, tallyRules } from '../../../shared/operations/deliveries/quarantine.js';
import { readStatus } from '../../../shared/operations/status/status.js';
import { memoryLake, patched } from '../../support/memory/lake.js';
import { csv, stock } from '../pipeline/stock.js';

const [ANA, BEN] = [{ actor: 'ana' }, { actor: 'ben' }];
const seen = (delivery) => ({ id: delivery.id, stamp: stampOf(delivery) });
const down = () => Promise.reject(new InfraError('s3', 'S3 is down'));

describe('an action on what was seen', () => {
  async function mended() {
    const lake = await memoryLake(stock('checks: { min_rows: 2 }'));
    const files = [await lake.deliver('stock/a.csv', csv('A,1')), await lake.deliver('stock/b.csv', csv('B,2'))];
    await lake.apply(stock());
    return { lake, files };
  }

  it('skips and names a file that someone else has discarded', async () => {
    const { lake, files } = await mended();
    lake.ctx.clock.advance(1000);
    await resolveQuarantined(lake.ctx, 'discard', files[0].id, BEN);
    expect(await actOnDeliveries(lake.ctx, 'retry', files.map(seen), ANA)).toEqual({
      done: [files[1].id],
      skipped: [{ id: files[0].id, why: 'It was discarded by ben in the meantime.' }],
    });
    await lake.settle();
    expect(await lake.rows()).toEqual(['B,2']);
  });

  it('skips one that is discarded between its read and its write', async () => {
    const { lake, files } = await mended();
    let other: Promise<unknown>;
    const racing = patched(lake.ctx, 'items', 'write', async (real, write) => {
      await (other ??= resolveQuarantined(lake.ctx, 'discard', files[0].id, BEN));
      return real(write);
    });
    expect(await actOnDeliveries(racing, 'retry', [seen(files[0])], ANA)).toMatchObject({ done: [] });
    await lake.settle();
    expect(await lake.states(files[0])).toEqual(['discarded']);
  });

  it('counts a write that landed and was reported as a conflict', async () => {
    const { lake, files } = await mended();
    const unsure = patched(lake.ctx, 'items', 'write', (real, write) => real(write).then(() => 'conflict'));
    expect(await actOnDeliveries(unsure, 'retry', [seen(files[0])], ANA)).toEqual({ done: [files[0].id], skipped: [] });
    await lake.settle();
    expect(await lake.rows()).toEqual(['A,1']);
  });

  it('skips one that was retried and is quarantined again', async () => {
    const lake = await memoryLake(stock());
    const bad = await lake.deliver('stock/a.csv', csv('A,x'));
    lake.ctx.clock.advance(1000);
    await resolveQuarantined(lake.ctx, 'retry', bad.id, BEN);
    await lake.settle();
    expect((await actOnDeliveries(lake.ctx, 'discard', [seen(bad)], ANA)).skipped).toEqual([
      { id: bad.id, why: 'It was retried by ben in the meantime, and is now quarantined.' },
    ]);
  });

  it('quarantines a staged file, and leaves a loaded one', async () => {
    const lake = await memoryLake(stock());
    const loaded = await lake.deliver('stock/a.csv', csv('A,1'));
    const staged = await lake.upload('stock/b.csv', csv('B,1'));
    await lake.stage(staged);
    const both = [loaded, await lake.delivery(staged)].map(seen);
    expect(await actOnDeliveries(lake.ctx, 'hold', both, ANA)).toEqual({
      done: [staged.id],
      skipped: [{ id: loaded.id, why: 'It is loaded.' }],
    });
    expect(await lake.states(loaded, staged)).toEqual(['loaded', 'quarantined']);
  });
});

describe('dead letters', () => {
  async function afterOutage(count: number) {
    const lake = await memoryLake(stock());
    for (let n = 0; n < count; n++) await lake.announce(await lake.upload(`stock/${n}.csv`, csv(`K${n},1`)));
    await lake.settle(patched(lake.ctx, 'objects', 'head', down));
    await lake.ctx.queues.send('dead-letter', ['junk']);
    return lake;
  }

  it('are replayed, apart from one that has gone and one that names no file', async () => {
    const lake = await afterOutage(3);
    const ids = (await surveyDeadLetters(lake.ctx, 100)).letters.map(({ id }) => id);
    await actOnDeadLetters(lake.ctx, 'discard', [ids[0]], BEN);
    const { done, skipped } = await actOnDeadLetters(lake.ctx, 'replay', ids, ANA);
    expect([done, skipped.map(({ id }) => id)]).toEqual([ids.slice(1, 3), [ids[0], ids[3]]]);
    await lake.settle();
    expect(await lake.rows()).toEqual(['K1,1', 'K2,1']);
    expect(await replayDeadLetters(lake.ctx, 'all', ANA)).toEqual([]);
    expect(lake.ctx.queues.messages('dead-letter')).toMatchObject([{ id: ids[3] }]);
  });

  it("include a rebuild's message, which a replay ends", async () => {
    const lake = await memoryLake(stock());
    const body = JSON.stringify({ rebuild: { dataset: 'stock', id: 'ended' }, format_version: 1, event: '{}' });
    await lake.ctx.queues.send('dead-letter', [body]);
    expect(await replayDeadLetters(lake.ctx, 'all', ANA)).toHaveLength(1);
    await lake.settle();
    expect(lake.ctx.queues.messages('dead-letter')).toEqual([]);
  });

  it.each([
    ['replay', 'loaded'],
    ['discard', 'discarded'],
  ] as const)('leave the queue when their failed delivery gets a %s', async (action, state) => {
    const lake = await afterOutage(1);
    const failed = await listDeliveries(lake.ctx);
    await actOnDeliveries(lake.ctx, action, failed.map(seen), ANA);
    await lake.settle();
    expect(await lake.states(...failed)).toEqual([state]);
    expect(lake.ctx.queues.messages('dead-letter')).toMatchObject([{ body: 'junk' }]);
  });

  it('keep a message when only one of its files was seen and is discarded', async () => {
    const lake = await afterOutage(2);
    const queue = lake.ctx.queues.messages('dead-letter');
    const Records = queue.splice(0, 2).flatMap(({ body }) => JSON.parse(body).Records);
    await lake.ctx.queues.send('dead-letter', [JSON.stringify({ Records })]);
    const failed = await listDeliveries(lake.ctx);
    expect(await actOnDeliveries(lake.ctx, 'discard', [seen(failed[0])], ANA)).toEqual({
      done: [],
      skipped: [{ id: failed[0].id, why: expect.stringContaining('names other files too') }],
    });
    expect(await lake.states(...failed)).toEqual(['failed', 'failed']);
    await actOnDeliveries(lake.ctx, 'discard', failed.map(seen), ANA);
    expect([await lake.states(...failed), queue.length]).toEqual([['discarded', 'discarded'], 1]);
  });

  it('are all shown to each of two readers at once, in whatever order the queue answers', async () => {
    const lake = await afterOutage(25);
    const { letters } = await surveyDeadLetters(lake.ctx, 100);
    lake.ctx.queues.messages('dead-letter').reverse();
    // Time passes a thousand times as fast, and for both alike.
    const sleep = (milliseconds) => new Promise<void>((done) => setTimeout(done, milliseconds / 1000));
    const start = lake.ctx.clock.now();
    let turns = 0;
    const ctx = { ...lake.ctx, clock: { now: () => start + turns * 500, sleep: (ms) => (turns++, sleep(ms)) } };
    const whole = { letters, more: false, hidden: 0 };
    expect(await Promise.all([surveyDeadLetters(ctx, 100), surveyDeadLetters(ctx, 100)])).toEqual([whole, whole]);
  });
});

describe('a release is said to be of no use exactly when it is', () => {
  const contract = (checks = '') => `dataset: t
columns: [{ name: id, type: int, max: 9, unique: true }, { name: tag, type: string, required: true }]
checks: { ${checks} }`;
  it.each([
    ['a value too high', '', 'id,tag\n10,a\n', true],
    ['a repeated value', '', 'id,tag\n1,a\n1,b\n', true],
    ['too few rows', 'min_rows: 3', 'id,tag\n1,a\n', true],
    ['too few rows, one of them bad but allowed', 'min_rows: 3, max_rejected_share: 0.5', 'id,tag\n1,a\nx,b\n', true],
    ['too many bad rows, most of them waived', 'max_rejected_share: 0.4', 'id,tag\n10,a\n11,b\nx,c\n', true],
    ['too many rows of the wrong type', 'max_rejected_share: 0.4', 'id,tag\nx,a\ny,b\n1,c\n', false],
    ['a wrong type', '', 'id,tag\nx,a\n', false],
    ['a value too high, then a wrong type', '', 'id,tag\n10,a\nx,b\n', false],
    ['a missing value', '', 'id,tag\n1,\n', false],
    ['an unknown column', '', 'id,tag,more\n1,a,b\n', false],
  ])('%s', async (_, checks, text, works) => {
    const lake = await memoryLake(contract(checks));
    const bad = await lake.deliver('t/a.csv', text);
    await resolveQuarantined(lake.ctx, 'release', bad.id, ANA);
    await lake.settle();
    expect([bad.state, ...(await lake.states(bad))]).toEqual(['quarantined', works ? 'loaded' : 'quarantined']);
    expect(obstacleTo('release', bad) === undefined).toBe(works);
  });
});

describe('lists', () => {
  const keysOf = ({ deliveries }) => deliveries.map(({ key }) => key);

  it('find a part of a name in any case and spelling, or an id, and count the rules', async () => {
    const lake = await memoryLake(stock());
    const first = await lake.deliver('stock/Zu\u0308rich.csv', csv('A,x', ',1'));
    await lake.deliver('stock/bern.csv', csv('B,x'));
    for (const search of ['ZÜR', first.id.slice(0, 8)]) {
      expect(keysOf(await pageDeliveries(lake.ctx, { search }))).toEqual([first.key]);
    }
    expect(await tallyRules(lake.ctx, {})).toEqual({ files: 2, rules: { invalid_value: 2, required: 1 } });
  });

  it("give a dataset in the order asked for, and the calendar knows a day's rows have been superseded", async () => {
    const lake = await memoryLake(stock('write: { mode: replace_table }', { dated: true }));
    const keys = ['06', '07', '05'].map((day) => `stock/2026-10-${day}.csv`);
    for (const [at, key] of keys.entries()) await lake.deliver(key, csv(`A,${at}`));
    const filter = { dataset: 'stock', order: 'arrival', limit: 2 } as const;
    const page = await pageDeliveries(lake.ctx, filter);
    expect([page, await pageDeliveries(lake.ctx, filter, page.cursor)].flatMap(keysOf)).toEqual(keys.toReversed());
    expect(keysOf(await pageDeliveries(lake.ctx, { ...filter, order: 'business_date' }))).toEqual([keys[1], keys[0]]);
    const [{ days }] = (await readStatus(lake.ctx, { days: 4 })).datasets;
    expect(days.map(({ superseded }) => superseded)).toEqual([true, true, false, false]);
  });
});
