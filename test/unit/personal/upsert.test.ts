import { describe, expect, it } from 'vitest';
import { InfraError } from '../../../shared/core/errors.js';
import { eraseRows } from '../../../shared/operations/erasure/erase.js';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { tagVersion, untagVersion } from '../../../shared/operations/history/tags.js';
import { OPERATOR, patched } from '../../support/memory/lake.js';
import { rebuild } from '../../support/memory/rebuild.js';
import { people, watchedLake } from './watched-lake.js';

const HER = "email = 'ann@x.org'";
const upsert = (write = 'key: [id]') => people(`write: { mode: upsert, ${write} }`);
const hashed = (contract: string) => contract.replace('id, type: int', 'id, type: int, protect: hash');
const emails = async (lake: Awaited<ReturnType<typeof watchedLake>>) =>
  (await lake.rows()).map((row) => row.split(',')[1]).sort();

describe('an erasure in an upsert table, by a filter that is not on its key', () => {
  it.for([upsert(), upsert('key: [region, id]'), hashed(upsert())])(
    'takes every version of the key, so that none becomes the live row',
    async (contract) => {
      const lake = await watchedLake(contract);
      const first = await lake.load('a', '1,her-old@x.org,n,1', '2,bob@x.org,n,2');
      await tagVersion(lake.ctx, 'people', 'before');
      await lake.load('b', '1,ann@x.org,n,3');
      await expect(lake.erase(HER)).rejects.toMatchObject({ code: 'pinned_by_tag' });
      await untagVersion(lake.ctx, 'people', 'before');
      const expected = { keys: 1, rows: { current: 1, anyVersion: 2 }, warnings: [] };
      expect(await lake.erase(HER, { dryRun: true })).toMatchObject(expected);
      expect(await lake.erase(HER)).toMatchObject(expected);
      await lake.expectVerified();

      await rollBack(lake.ctx, 'people', { snapshot: first.snapshotId }, OPERATOR);
      expect(await emails(lake)).toEqual(['bob@x.org']);
      await lake.load('late', '1,her-old@x.org,n,0', '3,cat@x.org,n,4');
      await rebuild(lake, 'people', contract);
      expect(await emails(lake)).toEqual(['bob@x.org', 'cat@x.org']);
      expect(await lake.placesWith('ann@x.org', 'her-old@x.org')).toEqual([]);
      await lake.expectVerified();
    },
  );

  it('spares a key that has had other values since, and takes one that was deleted with these', async () => {
    const contract = upsert('key: [id], delete_when: { column: region, equals: gone }');
    const lake = await watchedLake(contract);
    await lake.load('a', '1,ann@x.org,n,1', '2,her-old@x.org,n,2');
    await lake.load('b', '1,bob@x.org,n,3', '2,ann@x.org,n,4');
    await lake.load('c', '2,ann@x.org,gone,5');
    expect(await lake.erase(HER)).toMatchObject({
      keys: 1,
      warnings: [expect.stringContaining('later versions of 1 key')],
    });
    await rebuild(lake, 'people', contract);
    expect(await lake.rows()).toEqual(['1,bob@x.org,n,3']);
    expect(await lake.placesWith('ann@x.org', 'her-old@x.org')).toEqual([]);
  });

  it('finds the key in the versions from before it was hashed, and no other', async () => {
    const lake = await watchedLake(upsert());
    const first = await lake.load('a', '1,her-old@x.org,n,1', '2,bob@x.org,n,2');
    await lake.load('b', '1,ann@x.org,n,3');
    await rebuild(lake, 'people', hashed(upsert()));
    await lake.erase(HER);
    expect(await lake.rows({ snapshot: first.snapshotId })).toEqual(['2,bob@x.org,n,2']);
    expect(await emails(lake)).toEqual(['bob@x.org']);
  });

  it('still knows the keys when it is taken up again', async () => {
    const lake = await watchedLake(upsert());
    await lake.load('a', '1,her-old@x.org,n,1', '2,bob@x.org,n,2');
    await lake.load('b', '1,ann@x.org,n,3');
    const dying = patched(lake.ctx, 'objects', 'list', () => Promise.reject(new InfraError('killed', 'Killed')));
    await expect(eraseRows(dying, 'people', { ...OPERATOR, where: HER })).rejects.toThrow('Killed');
    expect(await lake.erase()).toMatchObject({ isResumed: true, keys: 1 });
    expect(await lake.placesWith('ann@x.org', 'her-old@x.org')).toEqual([]);
  });

  it('warns if the keys are too many to remember', async () => {
    const lake = await watchedLake(upsert());
    await lake.load('a', ...Array.from({ length: 2000 }, (_, id) => `${id},ann@x.org,n,1`), '2000,bob@x.org,n,2');
    expect(await lake.erase(HER)).toMatchObject({ keys: 0, warnings: [expect.stringContaining('more keys than')] });
    expect(await emails(lake)).toEqual(['bob@x.org']);
  });
});
