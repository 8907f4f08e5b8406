import { describe, expect, it } from 'vitest';
import { InfraError } from '../../../shared/core/errors.js';
import type { Context } from '../../../shared/ledger/context.js';
import { removeMirror } from '../../../shared/mirrors/operate.js';
import { syncMirrors } from '../../../shared/mirrors/sync.js';
import { readStatus } from '../../../shared/operations/status/status.js';
import { collectGarbage } from '../../../shared/operations/upkeep/collect.js';
import { patched } from '../../support/memory/lake.js';
import { MIRROR_VIEWS } from '../../support/mirror-views.js';
import { people, watchedLake } from './watched-lake.js';

// It sorts first, so it is a bound of every file that has it.
const ANN = 'aaa-ann@x.org';
const HER = `email = '${ANN}'`;

describe('an erasure in a mirrored table', () => {
  it('stays unfinished while a mirror that is no longer published has the rows', async () => {
    const lake = await watchedLake(people('publish: [hudi]'));
    await lake.load('a', `1,${ANN},n,1`);
    await lake.sync();
    await lake.apply(people());
    await expect(lake.erase(HER)).rejects.toThrow('table mirror people --remove hudi');
    expect((await readStatus(lake.ctx)).attention).toMatchObject([{ command: 'table erase people' }]);
    await removeMirror(lake.ctx, 'people', 'hudi', lake.deadline());
    expect(await lake.erase()).toMatchObject({
      isResumed: true,
      beyondReach: { rawVersions: [{ key: 'people/a.csv' }] },
    });
    expect(await lake.placesWith(ANN)).toEqual([]);
    expect((await readStatus(lake.ctx)).attention).toEqual([]);
  });

  it.for([false, true])('outlasts a late run that puts a Delta entry back (and is killed: %s)', async (isKilled) => {
    const lake = await watchedLake(people('publish: [delta]'));
    await lake.load('a', '2,bob@x.org,n,2');
    await lake.sync();
    await lake.load('b', `1,${ANN},n,1`);
    let erased: Promise<unknown> | undefined;
    const late = patched(
      lake.ctx,
      'objects',
      'putIf',
      async (putIf, ...args: Parameters<Context['objects']['putIf']>) => {
        if (!args[0].key.includes('_delta_log')) return putIf(...args);
        await (erased ??= lake.erase(HER));
        const outcome = await putIf(...args);
        if (isKilled) throw new InfraError('killed', 'Killed');
        return outcome;
      },
    );
    await syncMirrors(late, 'people', lake.deadline());
    expect(await lake.placesWith(ANN)).toEqual(isKilled ? [expect.stringContaining('_delta_log')] : []);
    await lake.erase(HER);
    expect(await lake.placesWith(ANN)).toEqual([]);
  });

  it('leaves a mirror readable that has not followed it', async () => {
    const lake = await watchedLake(people('publish: [delta]'));
    await lake.load('a', `1,${ANN},n,1`, '2,bob@x.org,n,2');
    await lake.sync();
    const shown = await MIRROR_VIEWS.delta(lake.ctx, 'people');
    await lake.apply(people());
    await expect(lake.erase(HER)).rejects.toMatchObject({ code: 'mirror_behind' });
    for (let day = 0; day < 4; day++) {
      lake.ctx.clock.advance(86_400_000);
      await collectGarbage(lake.ctx, 'people', lake.deadline());
    }
    expect(await MIRROR_VIEWS.delta(lake.ctx, 'people')).toEqual(shown);
    await lake.apply(people('publish: [delta]'));
    await lake.erase();
    expect(await lake.placesWith(ANN)).toEqual([]);
  });

  it.for(['copy_on_write', 'merge_on_read'])('leaves S3 Tables no version with the rows, under %s', async (deletes) => {
    const lake = await watchedLake(
      people(`publish: [s3tables]\nwrite: { mode: upsert, key: [id], deletes: ${deletes} }`),
    );
    const copies = async () => (await lake.placesWith(ANN)).filter((place) => place.includes('--table-s3'));
    const others = Array.from({ length: 20 }, (_, id) => `${id + 2},bob@x.org,n,2`);
    for (const rows of [[`1,${ANN},n,1`, ...others], ['30,cy@x.org,n,1'], [`1,${ANN},n,2`, '2,bob@x.org,n,3']]) {
      await lake.load(`file-${rows.length}`, ...rows);
      await lake.sync();
    }
    expect(await copies()).not.toEqual([]);
    const dataFiles = () => lake.ctx.tableBucket.referenced('people').filter((name) => name.endsWith('.parquet'));
    const before = dataFiles();
    const { beyondReach } = await lake.erase('id = 1', { now: false });
    expect(await copies()).toEqual([]);
    expect(beyondReach.s3TablesUntil).toBe(lake.ctx.clock.now() + 14 * 86_400_000);
    // The file that never had the rows is not copied again.
    expect(dataFiles().filter((name) => before.includes(name))).toHaveLength(1);
    expect(await MIRROR_VIEWS.s3tables(lake.ctx, 'people')).toEqual(await MIRROR_VIEWS.hint(lake.ctx, 'people'));
    await lake.expectVerified();
  });

  it("deletes Hudi's copies on time, even if the mirror has left publish since", async () => {
    const lake = await watchedLake(people('publish: [hudi]'));
    await lake.load('a', `1,${ANN},n,1`, '2,bob@x.org,n,2');
    await lake.sync();
    const { beyondReach } = await lake.erase(HER, { now: false });
    await lake.apply(people());
    const copies = async () => (await lake.placesWith(ANN)).filter((place) => place.includes('_hudi'));
    expect(await copies()).toHaveLength(1);
    lake.ctx.clock.advance(beyondReach.filesUntil! - lake.ctx.clock.now());
    expect(await copies()).toEqual([]);
  });
});
