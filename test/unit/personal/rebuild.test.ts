import { describe, expect, it } from 'vitest';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { cancelRebuild } from '../../../shared/operations/rebuild/open.js';
import { retireTable } from '../../../shared/operations/retire.js';
import { collectGarbage } from '../../../shared/operations/upkeep/collect.js';
import { expireTable } from '../../../shared/operations/upkeep/expire.js';
import { OPERATOR, patched } from '../../support/memory/lake.js';
import { rebuild } from '../../support/memory/rebuild.js';
import { eraseRows } from '../../../shared/operations/erasure/erase.js';
import { people, watchedLake } from './watched-lake.js';

const ANN = 'ann@x.org';
const REPLACING = 'write: { resend: replace }';
const withId = (type: string, contract = people(REPLACING)) => contract.replace('id, type: int', `id, type: ${type}`);

describe('a rebuild and an erasure', () => {
  it('leaves erased rows out under a new name, a new type and a hash, and after its rollback', async () => {
    const lake = await watchedLake(people(REPLACING));
    await lake.load('a', `007,${ANN},n,1`, '2,bob@x.org,n,2', '3,cat@x.org,n,3');
    await lake.erase("id = 7 or email = 'cat@x.org'");
    const renamed = people(REPLACING, 'protect: hash').replace('name: email,', 'name: mail, renamed_from: email,');
    const { snapshotId } = await rebuild(lake, 'people', withId('string', renamed));
    expect(await lake.rows()).toEqual([`2,${await lake.hash('bob@x.org')},n,2`]);
    await rollBack(lake.ctx, 'people', { before: snapshotId }, OPERATOR);
    await lake.load('b', `7,${ANN},s,4`, '5,cat@x.org,s,5');
    expect(await lake.rows()).toEqual(['2,bob@x.org,n,2']);
    expect(await lake.placesWith(ANN, 'cat@x.org')).toEqual([]);
    await lake.expectVerified();
  });

  it.for(['id = 7', `email = '${ANN}'`])(
    'erases %s from the versions before it, which a rollback can still restore',
    async (where) => {
      const lake = await watchedLake(withId('string'));
      const first = await lake.load('a', `007,${ANN},n,1`, '2,bob@x.org,n,2');
      await lake.load('a', `007,${ANN},n,3`, '2,bob@x.org,n,4');
      const { snapshotId } = await rebuild(lake, 'people', people(REPLACING, 'protect: hash'));
      await lake.erase(where);
      expect(await lake.placesWith(ANN, await lake.hash(ANN))).toEqual([]);
      await rollBack(lake.ctx, 'people', { before: snapshotId }, OPERATOR);
      await lake.expectVerified();
      await rollBack(lake.ctx, 'people', { snapshot: first.snapshotId }, OPERATOR);
      expect(await lake.rows()).toEqual(['2,bob@x.org,n,2']);
      await lake.expectVerified();
      await lake.load('a', `007,${ANN},n,5`, '2,bob@x.org,n,6');
      expect(await lake.rows()).toEqual(['2,bob@x.org,n,6']);
    },
  );

  it('lets neither begin during the other, and reaches what a cancelled rebuild left', async () => {
    const lake = await watchedLake(people('source: { ignore: ["b*"] }'));
    await lake.load('a', `1,${ANN},n,1`, '2,bob@x.org,n,2');
    await lake.upload('people/b.csv', `id,email,region,amount\n${ANN},x,n,1\n`);
    await rebuild(lake, 'people', people(), { dryRun: true });
    await expect(lake.erase(`email = '${ANN}'`)).rejects.toThrow('table rebuild people --cancel');
    await expect(retireTable(lake.ctx, 'people', OPERATOR)).rejects.toThrow('open rebuild');
    await cancelRebuild(lake.ctx, 'people');

    const killed = patched(lake.ctx, 'objects', 'list', () => Promise.reject(new Error('Killed')));
    await expect(eraseRows(killed, 'people', { ...OPERATOR, where: `email = '${ANN}'` })).rejects.toThrow('Killed');
    await expect(rebuild(lake, 'people', people())).rejects.toThrow('table erase people');
    await lake.erase();
    expect(await lake.placesWith(ANN)).toEqual([]);
  });

  it('protects a stored column, whose plain values go with the versions from before', async () => {
    const lake = await watchedLake(people());
    await lake.load('a', `1,${ANN},n,1`);
    await lake.load('b', `x,${ANN},n,1`);
    const { differences } = await rebuild(lake, 'people', people('', 'protect: omit'));
    expect(differences.warnings.join()).toContain('keep the plain values of email');
    await lake.load('c', '2,bob@x.org,n,2');
    await expireTable(lake.ctx, 'people', lake.deadline(), { olderThan: Infinity });
    for (let scan = 0; scan < 2; scan++) {
      await lake.sync();
      lake.ctx.clock.advance(lake.ctx.settings.graceMs);
      await collectGarbage(lake.ctx, 'people', lake.deadline());
    }
    expect(await lake.rows()).toEqual(['1,n,1', '2,n,2']);
    expect(await lake.placesWith(ANN)).toEqual([]);
  });
});
