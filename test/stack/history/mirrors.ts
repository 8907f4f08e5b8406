// Mirrors and upkeep.
import { expect, it } from 'vitest';
import { csvOf, idsIn, range, uploadUnannounced } from '../../e2e/harness.js';
import { apply, aws, deliver, HOUR, operate } from './session.js';

export function mirrors() {
  it('mirrors, compacts, expires, collects and trims', async () => {
    await apply('mirrored', 'publish: [glue, delta, hudi]', 'retention: { snapshots: 1d }', 'new_columns: add');
    aws.failNext('GetTable');
    for (const id of range(0, 12)) await deliver(`mirrored/${id}.csv`, csvOf([id]));
    await aws.breakingUpload(/^mirrored.data/, () => expect(aws.invoke('maintain')).rejects.toThrow('lost'));
    for (const id of range(12, 9)) {
      aws.advance(5 * 24 * HOUR);
      if (id < 16) await aws.invoke('maintain');
      await deliver(`mirrored/${id}.csv`, csvOf([id]));
    }
    await deliver('mirrored/wider.csv', 'id,name,extra\n21,x,y\n');
    await aws.invoke('alert');
    expect(await idsIn(aws.admin, 'mirrored')).toEqual(range(0, 22));
  });

  it('copies to S3 Tables, under a name without the hyphen', async () => {
    await apply('copied-too', 'publish: [glue, s3tables]', 'write: { resend: replace }');
    for (const id of [1, 2]) await deliver('copied-too/a.csv', csvOf([id]));
    const { mirrors: shown } = JSON.parse(await operate('table show copied-too'));
    expect(shown.at(-1)).toMatchObject({ mirror: 's3tables', state: 'current', name: 'copied_too' });
  });

  it('has an operator publish, update and remove mirrors', async () => {
    await apply('shown', 'publish: [glue, delta, hudi, s3tables]', 'new_columns: add');
    await operate('table mirror shown');
    await uploadUnannounced(aws.admin, 'shown/a.csv', 'id,name,extra\n1,x,y\n');
    await operate('load shown/a.csv');
    await operate('table mirror shown');
    expect(JSON.parse(await operate('verify --dataset shown')).differences).toEqual([]);
    await apply('shown');
    await operate('table mirror shown');
    for (const mirror of ['glue', 'delta', 'hudi', 's3tables'])
      await operate(`table mirror shown --remove ${mirror} --yes`);
    expect(await aws.admin.glue.get({ format: 'iceberg', table: 'shown' })).toBeUndefined();
    expect(await aws.admin.tableBucket.get('shown')).toBeUndefined();
  });
}
