// Secrets, protected columns and erasure.
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { addressOf } from '../../../shared/core/location.js';
import { loadOpenPgp } from '../../../shared/readers/containers/pgp-keys.js';
import { csvOf, idsIn, stageAnHourAgo } from '../../e2e/harness.js';
import { apply, aws, COLUMNS, deliver, fileOf, lakegate, operate } from './session.js';

export function personalData() {
  it("stores a key, decrypts with it, and shows a bad file's lines", async () => {
    await apply('sealed', 'source: { decrypt: { pgp_key: ours } }');
    const pgp = await loadOpenPgp();
    const encryptionKeys = await pgp.readKeys({ armoredKeys: readFileSync('test/fixtures/pgp/lake.key', 'utf8') });
    const sealed = async (text: string) => pgp.encrypt({ message: await pgp.createMessage({ text }), encryptionKeys });
    expect((await deliver('sealed/a.asc', await sealed(csvOf([1])))).reason.code).toBe('missing_secret');
    for (const key of ['vendor.pub', 'lake.key'])
      await operate(`secret set ours --stage dev --file test/fixtures/pgp/${key}`);
    expect((await deliver('sealed/b.asc', await sealed(csvOf([2])))).state).toBe('loaded');
    const bad = await deliver('sealed/c.asc', await sealed('id,name\nx,neighbour\n'));
    expect(await operate('quarantine show', bad.id)).toContain('neighbour');
    await operate('quarantine discard --dataset sealed --yes');
  });

  it('hashes a column, erases rows from all that holds them, and retires the table', async () => {
    const settings = [
      'publish: [glue, delta, hudi]',
      'write: { mode: upsert, key: [id], delete_when: { column: name, equals: D } }',
    ];
    await apply('erased', ...settings);
    await deliver('erased/a.csv', csvOf([1, 2, 3]));
    await deliver('erased/b.csv', 'id,name\n2,D\n3,D\n');
    await deliver('erased/bad.csv', 'id,name\n1,x\nx,y\n2,x,y\n');
    await stageAnHourAgo(aws.admin, 'erased/c.csv', csvOf([1, 4]));
    const erased = await operate('table erase erased --now --yes --stage dev --where', ['id in (1, 2)']);
    expect(JSON.parse(erased)).toMatchObject({ rows: 1, uncommitted_rows: 1, quarantine_copies: 1 });
    await aws.settle();
    await aws.invoke('maintain');
    await aws.invoke('alert');
    expect(await idsIn(aws.admin, 'erased')).toEqual([4]);
    expect(await lakegate('reader', 'table erasures erased')).toContain('"finished":true');
    await operate('quarantine discard --dataset erased --yes');
    await operate('table retire erased --yes');

    await operate(
      'contract apply',
      fileOf('contract.yaml', `dataset: hashed\n${COLUMNS.replace('string', 'string, protect: hash')}`),
    );
    expect((await deliver('hashed/a.csv', csvOf([1]))).state).toBe('loaded');
  });

  it('withholds the values of a quarantined file once their column is protected', async () => {
    await apply('guarded');
    const { copy } = await deliver('guarded/bad.csv', 'id,name\nx,secret\n');
    await operate(
      'contract apply --yes',
      fileOf('contract.yaml', `dataset: guarded\n${COLUMNS.replace('string', 'string, protect: hash')}`),
    );
    expect(await aws.admin.objects.head(addressOf(copy))).toBeUndefined();
    await operate('quarantine discard --dataset guarded --yes');
  });
}
