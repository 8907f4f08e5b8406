// The REST catalog, and readers' and operators' commands, on the tables that the earlier parts left.
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { restCatalog } from '../../../shared/api/rest-catalog.js';
import { listDeliveries } from '../../../shared/ledger/delivery-lists.js';
import { csvOf, idsIn, stageAnHourAgo, uploadUnannounced } from '../../e2e/harness.js';
import { aws, deliver, folder, lakegate, operate } from './session.js';

export function commands() {
  it('serves the REST catalog', async () => {
    for (const path of ['/v1/namespaces/lake/tables', '/v1/namespaces/lake/tables/mirrored']) {
      const request = { method: 'GET', path, query: new URLSearchParams(), headers: {} };
      expect((await restCatalog(aws.as('api'), aws.info)(request)).status).toBe(200);
    }
  });

  it("runs a reader's commands", async () => {
    await operate('table tag mirrored audit');
    const commands = ['list', 'show mirrored', 'history mirrored', 'read mirrored'];
    await operate('table tag swept audit');
    for (const command of commands) expect(await lakegate('reader', 'table', command)).not.toBe('');
    await deliver('mirrored/new.csv', csvOf([99]));
    expect(await lakegate('reader', 'table diff mirrored audit')).toContain('99');
    expect(await lakegate('reader', 'sql', ['SELECT max(id) FROM mirrored'])).toContain('99');
  });

  it("runs an operator's commands", async () => {
    const bad = await deliver('swept/bad.csv', 'id,name\nx,y\n');
    const good = await deliver('swept/good.csv', csvOf([7]));
    await aws.admin.queues.send(aws.info.queues.ingest, ['poison', 'more poison']);
    await aws.settle();
    const [letter] = JSON.parse(await operate('dlq list'));
    await uploadUnannounced(aws.admin, 'swept/by-hand.csv', csvOf([8]));
    await uploadUnannounced(aws.admin, 'swept/bad-by-hand.csv', 'id,name\nz,y\n');
    await uploadUnannounced(aws.admin, 'swept/old/a.csv', csvOf([9]));
    await aws.breakingUpload(/data/, () => expect(operate('load swept/by-hand.csv')).rejects.toThrow('lost'));
    await aws.breakingUpload(/rejected/, () => expect(operate('load swept/bad-by-hand.csv')).rejects.toThrow('lost'));
    for (const command of [
      'load swept/by-hand.csv',
      'load swept/bad-by-hand.csv',
      'backfill swept/old/',
      'status',
      'deliveries list',
      `deliveries show ${good.id}`,
      'trace swept --where id=7',
      `quarantine show ${bad.id}`,
      `quarantine export ${bad.id} --out ${join(folder, 'rejected.csv')}`,
      `load ${bad.id}`,
      `quarantine discard ${bad.id} --yes --reason junk`,
      `dlq show ${letter.id}`,
      'quarantine list',
      `dlq replay ${letter.id} --yes`,
      'dlq discard --all --yes --reason junk',
      `table unload swept ${good.id} --yes`,
      'table compact swept',
      'table rollback swept --tag audit --yes',
      'table expire swept --older-than 1h --yes',
      'table gc swept --dry-run',
      'verify',
    ]) {
      await operate(command);
    }
    const [unexplained] = await listDeliveries(aws.admin, { dataset: 'late' });
    await expect(operate('quarantine show', unexplained.id)).rejects.toThrow('does not exist');
    await aws.settle();
    await stageAnHourAgo(aws.admin, 'swept/waiting.csv', csvOf([10]));
    await operate('reconcile');
    await aws.settle();
    expect(await idsIn(aws.admin, 'swept')).toEqual([1, 10]);
  });
}
