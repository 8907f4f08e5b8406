import { describe, expect, it } from 'vitest';
import { describeStack } from '../../../apps/local/resources.js';
import { connectionOf } from '../../../apps/local/stack-file.js';
import { InfraError } from '../../../shared/core/errors.js';
import { addressOf } from '../../../shared/core/location.js';
import { consumeMirrorRequests } from '../../../shared/mirrors/consume.js';
import { removeMirror, restartMirror } from '../../../shared/mirrors/operate.js';
import { syncMirrors } from '../../../shared/mirrors/sync.js';
import { applyContract } from '../../../shared/operations/contracts/apply.js';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { tagVersion } from '../../../shared/operations/history/tags.js';
import { readStatus } from '../../../shared/operations/status/status.js';
import { compactTable } from '../../../shared/operations/upkeep/compact.js';
import { verify } from '../../../shared/operations/verify/verify.js';
import { withTableBucket } from '../../../shared/runtime/table-bucket.js';
import { memoryContext } from '../../support/memory/context.js';
import { OPERATOR, patched } from '../../support/memory/lake.js';
import { rebuild } from '../../support/memory/rebuild.js';
import { contract, gated, mirroredLake } from './mirrored-lake.js';

const DAY_MS = 86_400_000;
const down = () => Promise.reject(new InfraError('down', 'The service is down.'));

async function copiedLake(text = contract('s3tables')) {
  const lake = await mirroredLake(text);
  const { tableBucket: bucket } = lake.ctx;
  const uploads: string[] = [];
  const counting = patched(lake.ctx, 'objects', 'upload', (upload, to, how) => (uploads.push(to.key), upload(to, how)));
  return {
    ...lake,
    bucket,
    counting,
    uploads,
    operations: () => bucket.metadata('stock').snapshots.map(({ summary }) => summary.operation),
    dataFiles: () => bucket.referenced('stock').filter((location) => location.endsWith('.parquet')),
    /** Gives the number of files that were copied. */
    async follow() {
      uploads.length = 0;
      await lake.sync(counting);
      await lake.expectCurrent(['s3tables']);
      expect((await verify(lake.ctx)).differences).toEqual([]);
      return uploads.length;
    },
    restart: () => restartMirror(lake.ctx, 'stock', 's3tables', lake.deadline()),
  };
}

it('copies only what is new, and gives a file that comes back a name that the service is not deleting', async () => {
  const lake = await copiedLake();
  expect(await lake.follow()).toBe(0);
  expect(lake.bucket.tables.get('stock').compacts).toBe(false);
  await lake.load('a', 'A,1');
  await lake.load('b', 'B,1');
  await tagVersion(lake.ctx, 'stock', 'first');
  expect(await lake.follow()).toBe(2);
  const names = [...lake.uploads];
  await lake.load('a', 'A,2');
  expect(await lake.follow()).toBe(1);
  await rollBack(lake.ctx, 'stock', { tag: 'first' }, OPERATOR);
  expect(await lake.follow()).toBe(1);
  expect(names).not.toContain(lake.uploads[0]);
});

describe('snapshots', () => {
  async function busy() {
    const lake = await copiedLake();
    await lake.load('a', 'A,1');
    await lake.follow();
    await lake.load('b', 'B,1');
    await lake.load('a', 'A,2');
    await compactTable(lake.ctx, 'stock', lake.deadline());
    return lake;
  }

  it("follow the table's one for one, so that no append hides from an incremental reader", async () => {
    const lake = await busy();
    await lake.follow();
    expect(lake.operations()).toEqual(['append', 'append', 'overwrite', 'replace']);
    const { snapshots } = lake.bucket.metadata('stock');
    const ids = snapshots.map((snapshot) => snapshot['snapshot-id']);
    expect(snapshots.map((snapshot) => snapshot['parent-snapshot-id'])).toEqual([undefined, ...ids.slice(0, -1)]);
  });

  it("become one without a parent when the table's have expired, and go when those go", async () => {
    const lake = await busy();
    await lake.purge();
    expect(await lake.follow()).toBe(1);
    expect(lake.operations()).toEqual(['overwrite']);
    expect(lake.bucket.metadata('stock').snapshots[0]).not.toHaveProperty('parent-snapshot-id');
  });
});

it('rewrites each delete file for the copy of its data file, which it leaves in place', async () => {
  const lake = await copiedLake(
    contract('s3tables').replace('resend: replace', 'mode: upsert, key: [sku], deletes: merge_on_read'),
  );
  await lake.load('all', ...Array.from({ length: 20 }, (_, row) => `K${row},1`));
  await lake.follow();
  for (const key of [3, 4]) {
    await lake.load(`change-${key}`, `K${key},2`);
    await tagVersion(lake.ctx, 'stock', `at-${key}`);
    expect(await lake.follow()).toBe(2);
  }
  expect((await lake.view('s3tables')).files.match(/:\d+/g)).toEqual([':3', ':4']);
  // In one step, the data file leaves and comes back, and so do its deletes.
  await compactTable(lake.ctx, 'stock', lake.deadline());
  await rollBack(lake.ctx, 'stock', { tag: 'at-3' }, OPERATOR);
  await lake.follow();
  expect((await lake.view('s3tables')).files.match(/:\d+/g)).toEqual([':3']);
});

it('follows a rebuild to another type and back, and spells every name in lower case', async () => {
  const lake = await copiedLake();
  const columns = () => {
    const { schemas, 'current-schema-id': id } = lake.bucket.metadata('stock');
    return schemas.find((schema) => schema['schema-id'] === id).fields.map(({ name, type }) => `${name} ${type}`);
  };
  await lake.load('a', 'A,1');
  await tagVersion(lake.ctx, 'stock', 'first');
  await lake.follow();
  await rebuild(lake, 'stock', contract('s3tables').replace('type: int', 'type: string'));
  await lake.follow();
  expect(columns()).toContain('qty string');
  await rollBack(lake.ctx, 'stock', { tag: 'first' }, OPERATOR);
  await lake.follow();
  expect(columns()).toContain('qty int');
  await lake.apply(contract('s3tables').replace('name: qty, type: int', 'name: Units, type: long, renamed_from: qty'));
  await lake.sync();
  expect(columns()).toContain('units long');
});

it('gives no partition field the name of another column, once both are in lower case', async () => {
  const columns = '  - { name: Sold, type: date }\n  - { name: sold_day, type: string }';
  const lake = await copiedLake(contract('s3tables', columns).replace('resend: replace', 'partition_by: [day(Sold)]'));
  await lake.sync();
  expect(lake.bucket.metadata('stock')['partition-specs']).toMatchObject([{ fields: [{ name: 'sold_day_part' }] }]);
});

describe('a large table', () => {
  async function begun() {
    const lake = await copiedLake(contract('s3tables').replace('resend: replace', 'partition_by: [sku]'));
    await lake.load('a', ...Array.from({ length: 30 }, (_, row) => `S${row},1`));
    const slow = patched(
      lake.counting,
      'objects',
      'stream',
      (stream, from) => (lake.ctx.clock.advance(1000), stream(from)),
    );
    const run = () => syncMirrors(slow, 'stock', { at: lake.ctx.clock.now() + 15_000 });
    await run();
    return { lake, run };
  }

  it('is copied over several runs, and shows none of its rows before the end', async () => {
    const { lake, run } = await begun();
    let runs = 1;
    for (; (await lake.status('s3tables')).state !== 'current' && runs < 10; runs++) {
      expect(await lake.view('s3tables')).toBeUndefined();
      await run();
    }
    await lake.expectCurrent(['s3tables']);
    // Only the four uploads that each deadline cut short were begun again.
    expect([runs > 2, lake.uploads.length <= 30 + 4 * (runs - 1)]).toEqual([true, true]);
  });

  it('is copied by one function at a time, so that the others are free for other tables', async () => {
    const { lake } = await begun();
    const { clock, queues, settings } = lake.ctx;
    const [request] = await queues.receive(settings.queues.mirror, { max: 1, visibilitySeconds: 1800 });
    const serve = (ctx) => consumeMirrorRequests(ctx, [request], { at: clock.now() + 100_000 });
    const rivals = [];
    const rivalled = patched(lake.ctx, 'objects', 'stream', async function* (stream, from) {
      clock.advance(5000);
      rivals.push(...(await serve(lake.counting)));
      yield* stream(from);
    });
    clock.advance(300_000);
    lake.uploads.length = 0;
    await serve(rivalled);
    // The copy outlasted the lease's first term.
    expect([rivals.length > 6, new Set(rivals), lake.uploads]).toEqual([true, new Set(['returned']), []]);
    expect(await serve(lake.ctx)).toEqual(['done']);
    await lake.expectCurrent(['s3tables']);
  });

  it('relies on no copy that is so old that the service may be deleting it', async () => {
    const { lake } = await begun();
    lake.ctx.clock.advance(3 * DAY_MS + 1000);
    await lake.sync(
      gated(
        lake.ctx,
        (send, name) => (name === 'tableBucket.commit' && lake.bucket.removeUnreferenced('stock'), send()),
      ),
    );
    await lake.expectCurrent(['s3tables']);
  });
});

describe("the service's own commits", () => {
  it.each([
    ['an expiry', ['expire'], 1],
    ['a compaction', ['compact'], 1],
    ["a compaction and the expiry of Lakegate's snapshots", ['compact', 'expire'], 4],
  ])('%s does not stop it, even just before it commits', async (_what, chores, copied) => {
    const lake = await copiedLake();
    const maintain = async () => {
      for (const chore of chores) await lake.bucket[chore]('stock');
      lake.bucket.removeUnreferenced('stock');
    };
    for (const file of ['a', 'b', 'c']) await lake.load(file, `${file},1`);
    await lake.follow();
    await maintain();
    expect(await lake.follow()).toBe(0);
    await lake.load('d', 'D,1');
    expect(await lake.follow()).toBe(copied);

    await lake.load('a', 'A,2');
    let maintained;
    await lake.sync(
      gated(lake.ctx, (send, name) =>
        name === 'tableBucket.commit' ? (maintained ??= maintain()).then(send) : send(),
      ),
    );
    await lake.expectCurrent(['s3tables']);
    expect(lake.bucket.metadata('stock').snapshots.every((each) => Number.isSafeInteger(each['snapshot-id']))).toBe(
      true,
    );
  });

  it('are turned off at the next step, if that failed at the first', async () => {
    const lake = await copiedLake();
    await lake.sync(gated(lake.ctx, (send, name) => (name.endsWith('turnOffCompaction') ? down() : send())));
    expect([lake.bucket.tables.get('stock').compacts, lake.logged]).toEqual([
      true,
      ['S3 Tables still compacts a copy'],
    ]);
    await lake.load('a', 'A,1');
    await lake.follow();
    expect(lake.bucket.tables.get('stock').compacts).toBe(false);
  });
});

it.each([
  ['a deletion', (lake) => lake.bucket.delete('stock'), /has been deleted/],
  [
    'a rollback',
    (lake, metadata) =>
      lake.bucket.commitAs('stock', { ...metadata, 'current-snapshot-id': metadata.snapshots[0]['snapshot-id'] }),
    /rows or columns/,
  ],
  [
    'an append',
    async (lake) => {
      await lake.bucket.compact('stock');
      await lake.bucket.commitAs(
        'stock',
        JSON.parse(JSON.stringify(lake.bucket.metadata('stock')).replace('"replace"', '"append"')),
      );
    },
    /rows or columns/,
  ],
  [
    'a new schema',
    (lake, metadata) => lake.bucket.commitAs('stock', { ...metadata, 'current-schema-id': 7 }),
    /rows or columns/,
  ],
])('stops after %s by someone else, until it is restarted', async (_what, intrude, reason) => {
  const lake = await copiedLake();
  for (const file of ['a', 'b']) {
    await lake.load(file, `${file},1`);
    await lake.follow();
  }
  await expect(lake.restart()).rejects.toThrow('needs no restart');
  await intrude(lake, lake.bucket.metadata('stock'));
  expect((await lake.sync()).s3tables).toBe('stopped');
  expect((await readStatus(lake.ctx)).attention).toMatchObject([
    { kind: 'mirror_stopped', summary: expect.stringMatching(reason) },
  ]);
  await lake.restart();
  expect(await lake.follow()).toBe(2);
  await lake.load('a', 'A,2');
  expect(await lake.follow()).toBe(1);
});

it('has verify find a copy that is gone, which a restart mends', async () => {
  const lake = await copiedLake();
  await lake.load('a', 'A,1');
  await lake.follow();
  const [object] = lake.dataFiles();
  lake.ctx.objects.deleteAsOwner(addressOf(object).bucket, ({ key }) => object.endsWith(key));
  expect((await verify(lake.ctx)).differences).toMatchObject([
    { code: 'damaged_mirror', object, message: expect.stringContaining('--restart s3tables') },
  ]);
  await lake.restart();
  expect(await lake.follow()).toBe(1);
});

it('needs a person if its restart does not finish, though the table has not changed', async () => {
  const lake = await copiedLake();
  await lake.load('a', 'A,1');
  await lake.follow();
  await lake.bucket.delete('stock');
  await lake.sync();
  lake.ctx.clock.advance(3_600_000);
  await lake.restart();
  expect(await lake.status('s3tables')).toMatchObject({ state: 'lagging', lagMs: 0 });
  await lake.sync(gated(lake.ctx, (send, name) => (name === 'tableBucket.create' ? down() : send())));
  lake.ctx.clock.advance(3_600_000);
  expect((await readStatus(lake.ctx)).attention).toMatchObject([{ kind: 'mirror_behind' }]);
  await lake.follow();
});

it('is not made again by a run that its removal overtook', async () => {
  const lake = await copiedLake();
  await lake.load('a', 'A,1');
  let removed;
  const remove = () =>
    lake.apply(contract('')).then(() => removeMirror(lake.ctx, 'stock', 's3tables', lake.deadline()));
  await lake.sync(
    gated(lake.ctx, (send, name) => (name === 'tableBucket.commit' ? (removed ??= remove()).then(send) : send())),
  );
  expect([removed !== undefined, lake.bucket.tables.size, await lake.status('s3tables')]).toEqual([true, 0, undefined]);
});

it('is named by a rebuild that comes to protect a column, since it keeps the plain values for longer', async () => {
  const lake = await copiedLake();
  await lake.load('a', 'A,1');
  const outcome = await rebuild(lake, 'stock', contract('s3tables').replace('type: int', 'type: int, protect: omit'));
  expect(JSON.stringify(outcome)).toMatch(/plain values of qty.*S3 Tables mirror has them too/);
});

it('holds events back while it fails, and can be removed once it has left publish', async () => {
  const lake = await copiedLake();
  await lake.load('a', 'A,1');
  await lake.sync(gated(lake.ctx, (send, name) => (name === 'tableBucket.commit' ? down() : send())));
  expect(lake.ctx.events.sent).toEqual([]);
  await lake.follow();
  expect(lake.ctx.events.sent).not.toEqual([]);
  await lake.apply(contract(''));
  await removeMirror(lake.ctx, 'stock', 's3tables', lake.deadline());
  expect([lake.bucket.tables.size, await lake.status('s3tables')]).toEqual([0, undefined]);
});

describe('a stack without a table bucket', () => {
  it('says so at apply and in the status, and holds up nothing', async () => {
    const lake = await copiedLake();
    const without = { ...lake.ctx, tableBucket: undefined };
    const { warnings } = await applyContract(without, { name: 'stock.yaml', text: contract('s3tables') });
    expect(warnings).toEqual([expect.stringContaining('no table bucket')]);
    await lake.load('a', 'A,1');
    expect(await lake.sync(without)).toEqual({ hint: 'current', s3tables: 'unavailable' });
    await expect(restartMirror(without, 'stock', 's3tables', lake.deadline())).rejects.toThrow('lacks the service');
    lake.ctx.clock.advance(3_600_000);
    expect([lake.ctx.events.sent.length > 0, (await readStatus(lake.ctx)).attention]).toEqual([true, []]);
    await lake.follow();
  });

  it('needs a person if it has left a copy behind', async () => {
    const lake = await copiedLake();
    await lake.follow();
    await lake.load('a', 'A,1');
    await lake.sync({ ...lake.ctx, tableBucket: undefined });
    lake.ctx.clock.advance(3_600_000);
    expect((await readStatus(lake.ctx)).attention).toMatchObject([{ kind: 'mirror_behind' }]);
  });

  it.each([
    ['mirror_behind', (lake) => lake.sync(gated(lake.ctx, (send, name) => (/^tableB/.test(name) ? down() : send())))],
    [
      'mirror_stopped',
      async (lake) => {
        await lake.bucket.create('stock');
        await lake.bucket.commitAs('stock', { properties: { 'lakegate.mirror': '{}' }, snapshots: [], refs: {} });
        await lake.sync();
      },
    ],
  ])('does not hide %s once it has one', async (kind, meetTrouble) => {
    const lake = await copiedLake();
    await lake.sync({ ...lake.ctx, tableBucket: undefined });
    await meetTrouble(lake);
    lake.ctx.clock.advance(3_600_000);
    expect((await readStatus(lake.ctx)).attention).toMatchObject([{ kind }]);
    await lake.restart();
    await lake.follow();
  });

  it('says that a removal leaves the rows in the bucket that it had', async () => {
    const lake = await copiedLake();
    await lake.follow();
    await lake.apply(contract(''));
    const remove = (ctx) => removeMirror(ctx, 'stock', 's3tables', lake.deadline(), { dryRun: true });
    expect(await remove(lake.ctx)).toBeUndefined();
    expect(await remove({ ...lake.ctx, tableBucket: undefined })).toContain('stock stays there with all its rows');
  });

  it('is what a local one is, whatever bucket its environment names', () => {
    const local = { ...connectionOf(describeStack(20000, 'test')), tableBucketArn: 'arn' };
    expect(withTableBucket(memoryContext(), local).tableBucket).toBeUndefined();
    const endpoints = { ...local.endpoints, s3tables: local.endpoints.s3 };
    expect(withTableBucket(memoryContext(), { ...local, endpoints }).tableBucket).toBeDefined();
  });
});
