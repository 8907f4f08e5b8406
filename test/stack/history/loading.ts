// Files from upload to commit.
import { createHash } from 'node:crypto';
import { expect, it } from 'vitest';
import { addressOf } from '../../../shared/core/location.js';
import { getDelivery } from '../../../shared/ledger/deliveries.js';
import { enqueue } from '../../../shared/ledger/messages.js';
import { csvOf, idsIn, range, stageAnHourAgo, uploadUnannounced } from '../../e2e/harness.js';
import { apply, aws, deliver, destroy, fileOf, lakegate, operate, stateOf } from './session.js';

export function loading() {
  it('uploads and loads a file of several parts, and aborts uploads that break', async () => {
    await apply('large');
    const noise = (id: number) => createHash('shake256', { outputLength: 7500 }).update(`${id}`).digest('base64');
    const large = fileOf(
      'a.csv',
      `id,name\n${range(0, 900)
        .map((id) => `${id},${noise(id)}\n`)
        .join('')}`,
    );
    await aws.breakingUpload(/^large/, () => expect(operate('drop --dataset large', large)).rejects.toThrow('lost'));
    expect(await operate('drop --dataset large --wait', large)).toContain('"loaded"');
    await aws.breakingUpload(/data/, () => deliver('large/b.csv', csvOf([-1])));
    await aws.breakingUpload(/rejected/, () => deliver('large/c.csv', 'id,name\nx,y\n'));
    expect(await idsIn(aws.admin, 'large')).toHaveLength(901);
  });

  it('reads an event without a version, an object that is gone, and the copy of a held file', async () => {
    await apply('held');
    const unversioned = await uploadUnannounced(aws.admin, 'held/a.csv', csvOf([1]));
    const gone = await uploadUnannounced(aws.admin, 'held/gone.csv', csvOf([2]));
    await destroy(gone);
    await enqueue(aws.admin, [{ ...unversioned, versionId: undefined }, gone]);
    const held = [await deliver('held/b.csv', 'id,name,a\n3,x,y\n'), await deliver('held/c.csv', 'id,name,a\n4,x,y\n')];
    for (const delivery of held) await destroy(delivery);
    await destroy(addressOf(held[1].copy));
    await apply('held', 'new_columns: add');
    await operate('quarantine retry --all --dataset held --wait --yes');
    expect(await Promise.all(held.map(stateOf))).toEqual(['loaded', 'superseded']);
    expect(await idsIn(aws.admin, 'held')).toEqual([1, 3]);
  });

  it('quarantines at commit, validates again under a new contract, and settles a tie', async () => {
    await apply('checked', 'checks: { max_row_count_change: 0.5 }');
    await deliver('checked/a.csv', csvOf([1]));
    const swollen = await deliver('checked/b.csv', csvOf(range(10, 9)));
    expect(swollen.reason.code).toBe('max_row_count_change');
    await operate('quarantine release --wait --yes --reason expected', swollen.id);
    const stale = await stageAnHourAgo(aws.admin, 'checked/c.csv', csvOf([2]));
    await apply('checked', 'write: { resend: replace }');
    await aws.invoke('sweep');
    await aws.settle();
    expect(await getDelivery(aws.admin, stale.id)).toMatchObject({ state: 'loaded', attempts: 2 });

    const upload = (id: number) => uploadUnannounced(aws.admin, 'checked/tie.csv', csvOf([id]));
    const versions = [await upload(20), await upload(21)];
    const second = async (version) => (await aws.admin.objects.head(version)).lastModified;
    while ((await second(versions.at(-1))) !== (await second(versions.at(-2)))) {
      versions.push(await upload(20 + versions.length));
    }
    await aws.admin.objects.delete(versions[0].bucket, [versions[0].key]);
    await enqueue(aws.admin, versions);
    await aws.settle();
    expect((await idsIn(aws.admin, 'checked')).filter((id) => id >= 20)).toHaveLength(1);
  });

  it('upserts and deletes, and aborts rewrites that break', async () => {
    await apply('keyed', 'write: { mode: upsert, key: [id], delete_when: { column: name, equals: D } }');
    await deliver('keyed/a.csv', csvOf([1, 2, 3, 4]));
    await aws.breakingUpload(/tombstones/, () => deliver('keyed/b.csv', 'id,name\n1,D\n'));
    await stageAnHourAgo(aws.admin, 'keyed/c.csv', 'id,name\n2,D\n3,new\n');
    await aws.invoke('sweep');
    await aws.breakingUpload(/data/, aws.settle);
    await deliver('keyed/d.csv', 'id,name\n2,D\n4,D\n');
    expect(await idsIn(aws.admin, 'keyed')).toEqual([3]);
  });

  it('writes delete files under merge-on-read, and an operator compacts them away', async () => {
    await apply('merged', 'write: { mode: upsert, key: [id], deletes: merge_on_read }');
    await deliver('merged/a.csv', csvOf(range(0, 50)));
    await deliver('merged/b.csv', 'id,name\n1,new\n');
    expect(await lakegate('reader', 'table read merged --where id=1')).toContain('"new"');
    await operate('table compact merged');
    expect(await idsIn(aws.admin, 'merged')).toEqual(range(0, 50));
  });

  it('has an operator hold a staged file', async () => {
    await apply('stopped');
    const staged = await stageAnHourAgo(aws.admin, 'stopped/a.csv', csvOf([1]));
    await operate('deliveries hold --yes --reason stuck', staged.id);
    expect(await stateOf(staged)).toBe('quarantined');
    await operate('quarantine discard --yes --reason stuck', staged.id);
  });

  it('passes the smoke test', async () => {
    expect(JSON.parse(await operate('smoke')).passed).toBe(true);
  });
}
