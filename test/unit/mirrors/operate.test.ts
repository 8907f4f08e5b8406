import { describe, expect, it } from 'vitest';
import { removeMirror, restartMirror } from '../../../shared/mirrors/operate.js';
import { verify } from '../../../shared/operations/verify/verify.js';
import { deltaEntry, namesIn } from '../../support/mirror-views.js';
import { ALL, contract, mirroredLake, type MirroredLake } from './mirrored-lake.js';

const logKey = (version: number) => `stock/_delta_log/${String(version).padStart(20, '0')}.json`;
const erase = async ({ ctx }: MirroredLake, prefix: string) =>
  ctx.objects.delete(
    'lake',
    (await namesIn(ctx.objects, prefix)).map((name) => prefix + name),
  );
const restart = (lake: MirroredLake, mirror, options?) =>
  restartMirror(lake.ctx, 'stock', mirror, lake.deadline(), options);
const remove = (lake: MirroredLake, mirror) => removeMirror(lake.ctx, 'stock', mirror, lake.deadline());
const foreignEntry = (parameters = {}) => ({ location: 's3://other', columns: [], parameters, versionId: '7' });

const INTRUSIONS: [string, string, (lake: MirroredLake) => unknown, RegExp][] = [
  ['hint', 'another version', (lake) => lake.put('stock/metadata/version-hint.text', '7'), /says "7"/],
  ['hint', 'a deletion', (lake) => erase(lake, 'stock/metadata/version-hint'), /has been deleted/],
  [
    'glue',
    'a commit',
    ({ ctx }) => ctx.glue.entries.set('iceberg.stock', foreignEntry({ metadata_location: 's3://x' })),
    /points to s3:\/\/x/,
  ],
  ['glue', 'a deletion', ({ ctx }) => ctx.glue.entries.delete('iceberg.stock'), /has been deleted/],
  [
    'delta',
    'a commit',
    async (lake) => {
      const { path } = deltaEntry(lake.ctx.objects, 'stock', 0).at(-1).add;
      await lake.put('stock/theirs.parquet', 'rows');
      await lake.put(logKey(1), `{"remove":{"path":"${path}"}}\n{"add":{"path":"theirs.parquet"}}\n`);
    },
    /version 1 that Lakegate did not write/,
  ],
  ['delta', 'a deletion', (lake) => erase(lake, 'stock/_delta_log/'), /has been deleted/],
  [
    'hudi',
    'a commit',
    (lake) => lake.put('_hudi/stock/.hoodie/20990101000000000.commit', '{}'),
    /instant 20990101000000000/,
  ],
  ['hudi', 'a deletion', (lake) => erase(lake, '_hudi/stock/'), /has lost its instant/],
];

it.each(INTRUSIONS)(
  '%s stops after %s by someone else, until it is restarted',
  async (mirror, _what, intrude, reason) => {
    const lake = await mirroredLake();
    await lake.load('a', 'A,1');
    await lake.sync();
    await expect(restart(lake, mirror)).rejects.toThrow(/needs no restart/);
    await intrude(lake);
    await lake.load('b', 'B,1');
    expect((await lake.sync())[mirror]).toBe('stopped');
    await restart(lake, mirror, { dryRun: true });
    await lake.sync();
    expect(await lake.status(mirror)).toMatchObject({ state: 'stopped', stopped: expect.stringMatching(reason) });
    expect(lake.logged).toEqual(['A mirror has stopped']);
    await lake.expectCurrent(ALL.filter((other) => other !== mirror));

    await restart(lake, mirror);
    await lake.sync();
    await lake.expectCurrent();
    await lake.load('a', 'A,2');
    await lake.sync();
    await lake.expectCurrent();
  },
);

it('has verify find a Hudi copy that is gone, which a restart mends', async () => {
  const lake = await mirroredLake(contract('hudi'));
  await lake.load('a', 'A,1');
  await lake.sync();
  expect((await verify(lake.ctx)).differences).toEqual([]);
  await erase(lake, `_hudi/stock/${(await namesIn(lake.ctx.objects, '_hudi/stock/')).at(-1)}`);
  expect((await verify(lake.ctx)).differences).toMatchObject([{ code: 'damaged_mirror' }]);
  await restart(lake, 'hudi');
  await lake.sync();
  await lake.expectCurrent(['hudi']);
});

it('writes nothing over a log or an entry that was there first', async () => {
  const lake = await mirroredLake();
  await lake.put(logKey(0), '{"commitInfo":{}}\n');
  lake.ctx.glue.entries.set('delta.stock', foreignEntry());
  expect(await lake.sync()).toMatchObject({ delta: 'stopped', glue: 'stopped' });
  expect([...lake.ctx.glue.entries.values()]).toEqual([foreignEntry()]);
  expect(await namesIn(lake.ctx.objects, 'stock/_delta_log/')).toHaveLength(1);
});

it("takes back another writer's deletion vector", async () => {
  const lake = await mirroredLake(contract('delta'));
  await lake.load('a', 'A,1');
  await lake.sync();
  const { path } = deltaEntry(lake.ctx.objects, 'stock', 0).at(-1).add;
  const deletionVector = { storageType: 'i', pathOrInlineDv: 'abc', sizeInBytes: 3, cardinality: 1 };
  await lake.put(
    logKey(1),
    [{ remove: { path } }, { add: { path, deletionVector } }].map((action) => JSON.stringify(action)).join('\n'),
  );
  await lake.sync();
  await restart(lake, 'delta');
  await lake.sync();
  const [removal, addition] = deltaEntry(lake.ctx.objects, 'stock', 2).slice(-2);
  expect([removal.remove, addition.add.path, addition.add.deletionVector]).toEqual([
    expect.objectContaining({ path, deletionVector }),
    path,
    undefined,
  ]);
});

it('refuses to restart on a log that it cannot read, and says what to do', async () => {
  const lake = await mirroredLake(contract('delta'));
  await lake.sync();
  await lake.put(logKey(1), 'not json');
  await lake.sync();
  await expect(restart(lake, 'delta')).rejects.toThrow(/is not JSON.*Delete s3:\/\/lake\/stock\/_delta_log\//);
});

describe('a mirror taken out of publish', () => {
  async function retired() {
    const lake = await mirroredLake();
    await lake.load('a', 'A,1');
    await lake.sync();
    const before = await lake.tableView();
    await expect(remove(lake, 'delta')).rejects.toThrow(/Take it out of publish/);
    expect((await lake.apply(contract(''))).warnings.join()).toMatch(/--remove glue.*--remove delta.*--remove hudi/);
    await lake.load('a', 'A,2');
    await lake.sync();
    await lake.purge();
    return { lake, before };
  }

  it('goes on showing its last version, and resumes from there', async () => {
    const { lake, before } = await retired();
    for (const mirror of ['glue', 'delta', 'hudi']) {
      expect((await lake.view(mirror)).files).toBe(before.files);
      expect((await lake.status(mirror)).state).toBe('retired');
    }
    await lake.apply(contract());
    await lake.sync();
    await lake.expectCurrent();
    expect((await lake.status('delta')).head.version).toBe('1');
  });

  it('is to be removed, not restarted, if verify finds it damaged', async () => {
    const { lake } = await retired();
    await erase(lake, '_hudi/stock/');
    expect((await verify(lake.ctx)).differences).toMatchObject([{ message: expect.stringContaining('--remove hudi') }]);
  });

  it('can be removed, which frees its files', async () => {
    const { lake } = await retired();
    await remove(lake, 'delta');
    expect([...lake.ctx.glue.entries.keys()].sort()).toEqual(['hudi.stock', 'iceberg.stock']);
    for (const mirror of ['glue', 'hudi']) await remove(lake, mirror);
    await expect(remove(lake, 'hudi')).rejects.toThrow(/has no hudi mirror/);
    await lake.purge();
    const left = (await namesIn(lake.ctx.objects, '')).filter((key) => /_delta_log|_hudi|\/data\//.test(key));
    expect([left.length, lake.ctx.glue.entries.size, await lake.status('delta')]).toEqual([1, 0, undefined]);
  });
});
