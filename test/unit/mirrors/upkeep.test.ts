import { describe, expect, it } from 'vitest';
import { InfraError } from '../../../shared/core/errors.js';
import { tagVersion } from '../../../shared/operations/history/tags.js';
import { collectGarbage } from '../../../shared/operations/upkeep/collect.js';
import { patched } from '../../support/memory/lake.js';
import { namesIn } from '../../support/mirror-views.js';
import { ALL, contract, gated, mirroredLake, type MirroredLake } from './mirrored-lake.js';

const dataFiles = async ({ ctx }: MirroredLake) => (await namesIn(ctx.objects, 'stock/data/')).length;

/** Enough new versions to push the mirrors' metadata file out of the table's own log. */
async function moveOn(lake: MirroredLake) {
  await lake.load('a', 'A,9');
  for (let tag = 0; tag < 21; tag++) await tagVersion(lake.ctx, 'stock', `tag-${tag}`);
  await lake.purge();
}

describe('the collector', () => {
  it('keeps what lagging mirrors show, and deletes it once they have caught up', async () => {
    const lake = await mirroredLake();
    await lake.load('a', 'A,1');
    await lake.sync();
    const { files } = await lake.tableView();
    await moveOn(lake);
    for (const mirror of ALL) expect((await lake.view(mirror)).files).toBe(files);
    await lake.sync();
    await lake.purge();
    await lake.expectCurrent();
    expect(await dataFiles(lake)).toBe(1);
  });

  it('keeps what a run published and died before recording', async () => {
    const lake = await mirroredLake();
    await lake.load('a', 'A,1');
    const { files } = await lake.tableView();
    const recordsHead = ([write]) => write.item?.body.includes('"head"');
    await lake.sync(
      gated(lake.ctx, (send, _name, args) =>
        recordsHead(args) ? Promise.reject(new InfraError('down', 'down')) : send(),
      ),
    );
    await moveOn(lake);
    for (const mirror of ALL)
      expect([(await lake.view(mirror)).files, (await lake.status(mirror)).head]).toEqual([files, undefined]);
  });

  it('cannot be overtaken by a run that read the table before its files were collected', async () => {
    const lake = await mirroredLake(contract('delta'));
    await lake.load('a', 'A,1');
    let paused: Promise<void>;
    const slow = gated(lake.ctx, async (send, name, [ref]) => {
      const looksAtMirror = name === 'objects.list' || ref.key?.endsWith('version-hint.text');
      if (looksAtMirror) await (paused ??= moveOn(lake));
      return send();
    });
    await lake.sync(slow);
    expect([await dataFiles(lake), await lake.view('delta')]).toEqual([1, undefined]);
    await lake.sync();
    await lake.expectCurrent(['delta']);
  });

  it("deletes nothing when it cannot read the mirrors' records", async () => {
    const lake = await mirroredLake();
    const blind = patched(lake.ctx, 'items', 'query', (query, what) =>
      what.range?.prefix === 'mirror#' ? Promise.reject(new InfraError('down', 'down')) : query(what),
    );
    await expect(collectGarbage(blind, 'stock', lake.deadline())).rejects.toThrow('down');
  });
});

it("cleans Hudi's replaced copies and old instants after the grace period, one safe step at a time", async () => {
  const lake = await mirroredLake(contract('hudi'));
  await lake.load('kept', 'K,1');
  for (const round of [1, 2, 3]) {
    await lake.load('a', `A,${round}`);
    await lake.sync();
  }
  const count = async (pattern: RegExp) =>
    (await namesIn(lake.ctx.objects, '_hudi/')).filter((name) => pattern.test(name)).length;
  // Four copies and two empty slices. Each replacement has a plain commit after it.
  expect([await count(/parquet$/), await count(/commit$/)]).toEqual([6, 5]);
  lake.ctx.clock.advance(lake.ctx.settings.graceMs + 1000);
  const watched = patched(lake.ctx, 'objects', 'delete', (remove, bucket, keys) =>
    remove(bucket, keys).then(() => lake.expectCurrent(['hudi'])),
  );
  expect((await lake.sync(watched)).hudi).toBe('current');
  expect([await count(/parquet$/), await count(/commit$/)]).toEqual([2, 1]);
  await lake.load('kept', 'K,2');
  await lake.sync();
  await lake.expectCurrent(['hudi']);
});

it('trims the Delta log to the last checkpoint from before the retention period', async () => {
  const lake = await mirroredLake(contract('delta', '', 'retention: { snapshots: 2d }'));
  for (let version = 0; version <= 30; version++) {
    if (version === 15) lake.ctx.clock.advance(3 * 86_400_000);
    await lake.load('a', `A,${version}`);
    await lake.sync();
  }
  const names = await namesIn(lake.ctx.objects, 'stock/_delta_log/');
  expect(names.filter((name) => name.endsWith('.json')).map((name) => parseInt(name))).toEqual(
    Array.from({ length: 21 }, (_, n) => n + 10),
  );
  expect(names.filter((name) => name.endsWith('.parquet')).map((name) => parseInt(name))).toEqual([10, 20, 30]);
  await lake.expectCurrent(['delta']);
});
