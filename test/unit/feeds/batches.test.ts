import { describe, expect, test } from 'vitest';
import { NO_DEADLINE } from '../../../shared/ledger/context.js';
import { queryBodies } from '../../../shared/ledger/items.js';
import { listBatches } from '../../../shared/operations/deliveries/batches.js';
import { resolveQuarantined } from '../../../shared/operations/deliveries/quarantine.js';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { sweep } from '../../../shared/operations/sweep/sweep.js';
import { maintain } from '../../../shared/operations/upkeep/maintain.js';
import { OPERATOR } from '../../support/memory/lake.js';
import { contractOf, csv, DATED, DAY, feed } from './feed.js';
import { MODES, batched, MARKED, THREE, DONE } from './batched.js';

describe.each(Object.entries(MODES))('in %s', (mode, write) => {
  test.each([true, false])(
    'parts wait for their marker, and load in one snapshot (versioned: %s)',
    async (versioned) => {
      const lake = await feed(batched(MARKED, write), { versioned });
      const parts = await lake.send(THREE);
      expect(await lake.states(...parts)).toEqual(['waiting', 'waiting', 'waiting']);
      expect((await listBatches(lake.ctx))[0]).toMatchObject({
        name: DAY,
        lacks: [{ key: `${DAY}_SUCCESS`, state: 'absent' }],
      });
      const [marker] = await lake.send(DONE);
      expect(await lake.states(...parts, marker)).toEqual(['loaded', 'loaded', 'loaded', 'ignored']);
      expect(await lake.totals()).toEqual([600]);
      expect((await lake.delivery(parts[0])).snapshotId).toBeTypeOf('number');
      await lake.expectTidy();
    },
  );

  test('a late part joins its batch even after a compaction, with an alert, and a rollback takes it out', async () => {
    const lake = await feed(batched(MARKED, write));
    const parts = await lake.send({ ...THREE, ...DONE });
    await maintain(lake.ctx, NO_DEADLINE);
    const [late] = await lake.send({ 'part-3.csv': csv(4, 400) });
    expect(new Set(await lake.totals())).toEqual(new Set([600, 1000]));
    expect(await queryBodies(lake.ctx, { hash: 'notices' })).toMatchObject([
      { kind: 'late_part', batch: DAY, count: 1 },
    ]);
    await lake.expectTidy();
    await rollBack(lake.ctx, 'sales', { before: (await lake.delivery(late)).snapshotId }, OPERATOR);
    expect(await lake.states(parts[0], late)).toEqual(['loaded', 'rolled_back']);
    expect(await lake.total()).toBe(600);
    await lake.expectTidy();
  });

  test('a corrected part takes the place of the one that it overwrites', async () => {
    const lake = await feed(batched(MARKED, write));
    await lake.send({ ...THREE, ...DONE });
    await maintain(lake.ctx, NO_DEADLINE);
    await lake.send({ 'part-1.csv': csv(2, 250) });
    expect(new Set(await lake.totals())).toEqual(new Set([600, 650]));
    await lake.expectTidy();
  });

  test('one bad part holds the others and leaves the last batch visible, until it is mended', async () => {
    const lake = await feed(batched(MARKED, write));
    await lake.send({ ...THREE, ...DONE });
    await lake.remove([...Object.keys(THREE), '_SUCCESS']);
    const [good, bad] = await lake.send({ 'b-0.csv': csv(1, 110, 220), 'b-1.csv': 'id,amount\n3,x\n', ...DONE });
    expect(await lake.states(good, bad)).toEqual(['waiting', 'quarantined']);
    expect(await lake.total()).toBe(600);
    await lake.send({ 'b-1.csv': csv(3, 330) });
    expect(await lake.totals()).toEqual([600, 660]);
    await lake.expectTidy();
  });

  test('the same parts under new names are a duplicate', async () => {
    const lake = await feed(batched(MARKED, write));
    await lake.send({ ...THREE, ...DONE });
    await lake.remove(Object.keys(THREE));
    const again = await lake.send({ a: csv(3, 300), b: csv(2, 200), c: csv(1, 100), ...DONE });
    expect(await lake.states(...again)).toEqual(['duplicate', 'duplicate', 'duplicate', 'ignored']);
    await lake.send({ d: csv(4, 400) });
    expect(await lake.totals()).toEqual([600, 1000]);
    await lake.expectTidy();
  });

  test('a batch too large for one DynamoDB transaction loads whole, and is rolled back whole', async () => {
    const lake = await feed(batched(MARKED, write));
    const files = Object.fromEntries(Array.from({ length: 60 }, (_, n) => [`part-${n}.csv`, csv(n, 1)]));
    const parts = await lake.send({ ...files, ...DONE });
    expect(await lake.totals()).toEqual([60]);
    await lake.expectTidy();
    const { rolledBack } = await rollBack(
      lake.ctx,
      'sales',
      { before: (await lake.delivery(parts[0])).snapshotId },
      OPERATOR,
    );
    expect(rolledBack).toHaveLength(60);
    await lake.expectTidy();
  });

  test('a manifest that drops a part takes its rows out', async () => {
    const lake = await feed(batched('manifest: MANIFEST', write));
    await lake.send({ ...THREE, MANIFEST: 'part-0.csv\npart-1.csv\npart-2.csv\n' });
    await lake.send({ MANIFEST: 'part-0.csv\r\npart-1.csv\r\n' });
    expect(await lake.total()).toBe(mode === 'upsert' ? 600 : 300);
    await lake.expectTidy();
  });
});

describe('by marker', () => {
  test('a marker that comes first waits for quiet, and its parts are taken from a listing', async () => {
    const lake = await feed(batched(MARKED));
    await lake.stage(await lake.upload(`${DAY}_SUCCESS`, ''), await lake.upload(`${DAY}part-0.csv`, csv(1, 100)));
    await lake.commit();
    const unannounced = await lake.upload(`${DAY}part-1.csv`, csv(2, 200), { afterMs: 50_000 });
    await lake.settle();
    expect((await listBatches(lake.ctx))[0].lacks).toEqual([{ key: `${DAY}part-1.csv`, state: 'unseen' }]);
    await lake.process(unannounced);
    expect(await lake.totals()).toEqual([300]);
  });

  test('a source that matches only its data files still has its marker, and ignores that of another job', async () => {
    const lake = await feed(
      contractOf(
        `source: { match: 'sales/*/*.csv', batch: { ${MARKED} } }`,
        `${MODES.replace_table}\nchecks: { min_rows: 0 }`,
      ),
    );
    await lake.send({ ...THREE, ...DONE, '_temporary/0/part-9.csv': csv(9, 9), 'part-0.csv.crc': 'x', _started_1: '' });
    await lake.send(DONE, 'sales/other/');
    expect(await lake.totals()).toEqual([600]);
    await lake.expectTidy();
  });

  test.each([
    ['keep', 1260],
    ['drop', 660],
  ])('parts of two runs are quarantined until earlier_parts says %s', async (setting, total) => {
    const lake = await feed(batched(MARKED, MODES.append));
    await lake.send({ ...THREE, ...DONE });
    const [, , marker] = await lake.send({ 'b-0.csv': csv(1, 110, 220), 'b-1.csv': csv(3, 330), ...DONE });
    expect((await lake.delivery(marker)).reason?.message).toContain('batch.earlier_parts');
    await lake.apply(batched(`${MARKED}, earlier_parts: ${setting}`, MODES.append));
    await resolveQuarantined(lake.ctx, 'retry', marker.id, OPERATOR);
    await lake.settle();
    expect(await lake.totals()).toEqual([600, total]);
    await lake.expectTidy();
  });

  test('deleting the earlier parts mends such a batch by itself, at the next sweep', async () => {
    const lake = await feed(batched(MARKED, MODES.append));
    await lake.send({ ...THREE, ...DONE });
    await lake.send({ 'b-0.csv': csv(1, 660), ...DONE });
    await lake.remove(Object.keys(THREE));
    await sweep(lake.ctx, lake.deadline());
    await lake.settle();
    expect(await lake.totals()).toEqual([600, 660]);
    await lake.expectTidy();
  });

  test('two runs that are both found at once are told apart by their markers', async () => {
    const lake = await feed(batched(`${MARKED}, earlier_parts: drop`));
    const uploads = [];
    for (const [name, body] of [...Object.entries({ ...THREE, ...DONE }), ['b.csv', csv(1, 660)], ['_SUCCESS', '']]) {
      uploads.push(await lake.upload(DAY + name, body));
    }
    await lake.process(...uploads.reverse());
    await lake.send(DONE);
    expect(await lake.totals()).toEqual([660]);
    await lake.expectTidy();
  });

  test("Spark's job ids show a second run that has no marker yet", async () => {
    const lake = await feed(batched(MARKED));
    const name = (job: string) => `part-00000-${job.repeat(8)}-0000-4000-8000-000000000000-c000.csv`;
    await lake.send({ [name('a')]: csv(1, 600), ...DONE });
    await lake.send({ [name('b')]: csv(1, 660) });
    expect((await lake.quarantined())[0].reason?.code).toBe('earlier_parts');
    expect(await lake.totals()).toEqual([600]);
  });

  test('one marker over several dates replaces each of them in one snapshot, and no other date', async () => {
    const lake = await feed(batched(`${MARKED}, earlier_parts: drop`));
    const day = (n: number, run: string) => `dt=2026-10-0${n}/${run}.csv`;
    const inner = { 'dt=2026-10-01/_SUCCESS': '' };
    await lake.send({ [day(1, 'a')]: csv(1, 1), ...inner, [day(2, 'a')]: csv(2, 2), ...DONE }, 'sales/');
    await lake.send({ [day(2, 'b')]: csv(2, 20), [day(3, 'b')]: csv(3, 30), ...DONE }, 'sales/');
    expect(await lake.totals()).toEqual([3, 51]);
    await lake.expectTidy();
  });

  test('a batch that is older than the one loaded is superseded whole', async () => {
    const lake = await feed(batched(MARKED, MODES.replace_table));
    await lake.send({ a: csv(1, 8), ...DONE }, 'sales/dt=2026-10-08/');
    const parts = await lake.send({ ...THREE, ...DONE });
    expect(await lake.states(...parts)).toEqual(['superseded', 'superseded', 'superseded', 'ignored']);
    expect(await lake.totals()).toEqual([8]);
  });

  test('a late part does not win back a partition that a newer batch took', async () => {
    const lake = await feed(batched(`settle: 1m`, 'write: { mode: replace_partitions, partition_by: [id] }'));
    await lake.send({ a: csv(1, 1, 2) }, `${DAY}first/`);
    await lake.send({ a: csv(2, 20) }, `${DAY}second/`);
    await lake.send({ b: csv(1, 100, 200) }, `${DAY}first/`);
    expect(await lake.rows()).toEqual(['1,1', '1,100', '2,20']);
    await lake.expectTidy();
  });

  test('a file that was quarantined as a sibling loads with the others once the contract has a batch', async () => {
    const lake = await feed(contractOf(`source: { ${DATED} }`, MODES.replace_date));
    await lake.send({ ...THREE, ...DONE });
    const held = await lake.quarantined();
    expect(held.map(({ reason }) => reason?.message)).toEqual(Array(2).fill(expect.stringContaining('source.batch')));
    await lake.apply(batched(MARKED));
    for (const { id } of held) await resolveQuarantined(lake.ctx, 'retry', id, OPERATOR);
    await lake.settle();
    expect(await lake.total()).toBe(600);
    await lake.expectTidy();
  });
});

describe('by manifest', () => {
  const REDSHIFT = "manifest: '*manifest', files: 'entries.*.url'";
  const listing = (...names: (string | object)[]) =>
    JSON.stringify({
      entries: names.map((name) => (typeof name === 'string' ? { url: `s3://raw/${DAY}${name}` } : name)),
    });

  test('a restatement that overwrites its parts one by one shows only once its manifest has come', async () => {
    const lake = await feed(batched(REDSHIFT, MODES.append));
    await lake.send({ a: csv(1, 100), b: csv(2, 100), c: csv(3, 100), manifest: listing('a', 'b', 'c') });
    await lake.send({ a: csv(1, 130) });
    await lake.send({ b: csv(2, 140) });
    await lake.send({ manifest: listing('a', 'b') });
    expect(await lake.totals()).toEqual([300, 270]);
    await lake.expectTidy();
  });

  test('a manifest that is handled late still loads the versions that it was written for', async () => {
    const lake = await feed(batched(REDSHIFT));
    await lake.send({ a: csv(1, 100), b: csv(2, 100) });
    const first = await lake.upload(`${DAY}manifest`, listing('a', 'b'));
    const [next] = await lake.send({ a: csv(1, 130) });
    await lake.process(first);
    expect(await lake.totals()).toEqual([200]);
    expect(await lake.states(next)).toEqual(['waiting']);
  });

  test('a manifest that comes first waits for its parts, in the sizes that it states', async () => {
    const lake = await feed(batched(REDSHIFT));
    const entry = (body: string) => ({
      url: `s3://raw/${DAY}a`,
      meta: { content_length: body.length, record_count: 1 },
    });
    await lake.send({ manifest: listing(entry(csv(1, 5))) });
    await lake.send({ a: csv(1, 5) });
    await lake.send({ manifest: listing(entry(csv(1, 500))) });
    expect((await listBatches(lake.ctx))[0].lacks).toMatchObject([{ key: `${DAY}a with 16 bytes` }]);
    await lake.send({ a: csv(1, 500) });
    expect(await lake.totals()).toEqual([5, 500]);
    await lake.expectTidy();
  });

  test('a part with fewer rows than its manifest states is not loaded', async () => {
    const lake = await feed(batched(REDSHIFT));
    await lake.send({ a: csv(1, 5), manifest: listing({ url: 'a', meta: { record_count: 9 } }) });
    expect((await lake.quarantined())[0].reason?.code).toBe('manifest_row_count');
  });

  test.each([
    's3://raw/hr/pay.csv',
    's3://other/sales/dt=2026-10-07/a',
    '../../hr/pay.csv',
    '/hr/pay.csv',
    'hr/pay.csv',
  ])('one that names %s is quarantined', async (url) => {
    const lake = await feed(batched(REDSHIFT));
    await lake.apply('dataset: hr\ncolumns: [{ name: id, type: int }]');
    const [, manifest] = await lake.send({ a: csv(1, 5), manifest: listing('a', { url }) });
    expect((await lake.delivery(manifest)).reason?.code).toBe('manifest_outside_source');
    expect(await lake.totals()).toEqual([]);
  });

  test.each([
    ['{"entries": [', 'not whole JSON'],
    ['{"files": []}', 'batch.files'],
  ])('%s is quarantined, and the next manifest mends it', async (text, message) => {
    const lake = await feed(batched(REDSHIFT));
    await lake.send({ a: csv(1, 5), manifest: text });
    expect((await lake.quarantined())[0].reason?.message).toContain(message);
    await lake.send({ manifest: listing('a') });
    expect(await lake.totals()).toEqual([5]);
    await lake.expectTidy();
  });

  test("S3 Inventory's parts lie in one folder for all days, and take their date from their manifest", async () => {
    const batch = "batch: { manifest: manifest.json, files: 'files.*.key' }";
    const lake = await feed(contractOf(`source: { business_date: '{yyyy}-{MM}-{dd}T', ${batch} }`, MODES.replace_date));
    for (const [day, name] of [
      ['07', 'b1.csv'],
      ['08', 'a7.csv'],
    ]) {
      const body = csv(1, Number(day));
      const manifest = JSON.stringify({ files: [{ key: `sales/data/${name}`, size: body.length }] });
      const [part] = await lake.send(
        { [`data/${name}`]: body, [`2026-10-${day}T01-00Z/manifest.json`]: manifest },
        'sales/',
      );
      expect((await lake.delivery(part)).businessDate).toBe(`2026-10-${day}`);
    }
    expect(await lake.totals()).toEqual([7, 15]);
    await lake.send({ 'data/c.csv': csv(1, 1), 'manifest.json': '{"files":[{"key":"sales/data/c.csv"}]}' }, 'sales/');
    expect((await lake.quarantined())[0].reason?.code).toBe('no_business_date');
  });

  test('a second manifest of the same parts changes nothing, and may be the one that is restated', async () => {
    const lake = await feed(batched(REDSHIFT, MODES.append));
    await lake.send({ a: csv(1, 5), 'copy-manifest': listing('a') });
    await lake.send({ manifest: listing('a') });
    await lake.send({ b: csv(1, 7), manifest: listing('b') });
    expect(await lake.totals()).toEqual([5, 7]);
    await lake.expectTidy();
  });
});

describe('by count, and by quiet time', () => {
  test('numbered parts load once all are there, and a restatement in fewer corrects them', async () => {
    const lake = await feed(batched("count: '{n}of{total}'", MODES.append));
    await lake.send({ 'x_3of3.csv': csv(3, 300), 'x_1of3.csv': csv(1, 100) });
    expect((await listBatches(lake.ctx))[0].lacks).toEqual([{ key: `${DAY}x_2of3.csv`, state: 'absent' }]);
    await lake.send({ 'x_2of3.csv': csv(2, 200) });
    await lake.send({ 'x_1of2.csv': csv(1, 130), 'x_2of2.csv': csv(2, 140) });
    expect(await lake.totals()).toEqual([600, 270]);
    await lake.expectTidy();
    expect((await lake.deliver(`${DAY}x.csv`, csv(1, 1))).reason?.code).toBe('no_part_count');
  });

  test('numbered parts that are sent again one by one never show mixed', async () => {
    const lake = await feed(batched("count: '{n}of{total}'"));
    await lake.send({ '1of2': csv(1, 1), '2of2': csv(2, 2) });
    await lake.stage(await lake.upload(`${DAY}1of2`, csv(1, 10)));
    await lake.commit();
    await lake.send({ '2of2': csv(2, 20) });
    expect(await lake.totals()).toEqual([3, 30]);
  });

  test('a folder loads once it has been quiet, and the sweep ends a wait that is too long for a message', async () => {
    const lake = await feed(batched('settle: 1h'));
    await lake.send(THREE);
    for (const [minutes, totals] of [
      [50, []],
      [8, [600]],
    ] as const) {
      lake.ctx.clock.advance(minutes * 60_000);
      await sweep(lake.ctx, lake.deadline());
      await lake.settle();
      expect(await lake.totals()).toEqual(totals);
    }
  });
});
