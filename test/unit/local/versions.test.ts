import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DeleteObjectCommand, DeleteObjectsCommand, ListObjectVersionsCommand } from '@aws-sdk/client-s3';
import { expect, it, onTestFinished } from 'vitest';
import { decodeEvent } from '../../../shared/core/events.js';
import { MB } from '../../../shared/core/limits.js';
import { startTestStack, temporaryFolder } from '../../support/stack.js';

const address = { bucket: 'lakegate-raw', key: 'a b.csv' };
const target = { Bucket: address.bucket, Key: address.key };

async function started(dir?: string) {
  const stack = await startTestStack({ pollers: false, dir });
  onTestFinished(stack.dispose);
  const { objects, queues } = stack.context;
  return {
    ...stack,
    objects,
    put: (text: string) => objects.put(address, Buffer.from(text)),
    read: async (ref) => String(Buffer.from(await objects.get({ ...address, ...ref }))),
    async events() {
      const options = { max: 10, visibilitySeconds: 60, waitSeconds: 0 };
      return (await queues.receive(stack.info.queues.ingest, options)).flatMap(({ body }) => decodeEvent(body));
    },
  };
}

it('gives each of several uploads at once its own version and event, and a deletion none', async () => {
  const { objects, put, read, events } = await started();
  const texts = ['one', 'two', 'three', 'one'];
  const puts = await Promise.all(texts.map(put));
  expect(await Promise.all(puts.map(read))).toEqual(texts);
  const sink = objects.upload(address);
  await sink.write(Buffer.alloc(9 * MB));
  await sink.close();
  const ids = [...puts, await objects.head(address)].map(({ versionId }) => versionId);
  await objects.delete(address.bucket, [address.key]);
  expect(new Set(ids).size).toBe(5);
  expect((await events()).map(({ versionId }) => versionId).sort()).toEqual(ids.sort());
});

it('keeps versions and delete markers in order over a restart, and deletes no version', async () => {
  const first = await started();
  const ids = [];
  for (let n = 0; n < 17; n++) ids.unshift((await first.put(`${n}`)).versionId);
  const marker = await first.objects.client.send(new DeleteObjectCommand(target));
  expect(marker.DeleteMarker).toBe(true);
  await first.stop();

  const { objects, put, read } = await started(first.dir);
  const version = { ...target, VersionId: ids[0] };
  const many = { Bucket: target.Bucket, Delete: { Objects: [version] } };
  for (const command of [new DeleteObjectCommand(version), new DeleteObjectsCommand(many)]) {
    await expect(objects.client.send(command)).rejects.toMatchObject({ name: 'AccessDenied' });
  }
  const listing = await objects.client.send(new ListObjectVersionsCommand({ Bucket: target.Bucket }));
  expect(listing.DeleteMarkers).toMatchObject([{ Key: target.Key, VersionId: marker.VersionId, IsLatest: true }]);
  expect(listing.Versions.map(({ VersionId }) => VersionId)).toEqual(ids);
  expect(await objects.head(address)).toBeUndefined();
  expect(await objects.head({ ...address, versionId: marker.VersionId })).toBeUndefined();
  expect(await read({ versionId: ids[0] })).toBe('16');
  expect((await put('new')).versionId > marker.VersionId).toBe(true);
});

it('opens a folder of format 1, and stops listing its object once that cannot be read by ETag', async () => {
  const dir = temporaryFolder();
  const etag = createHash('md5').update('old').digest('hex');
  const about = { ...address, etag: `"${etag}"`, contentType: 'text/csv', contentLength: 3, metadata: {} };
  const json = JSON.stringify({ ...about, lastModified: new Date(0) });
  const name = createHash('sha256').update(`${address.bucket}/${address.key}`).digest('hex');
  mkdirSync(join(dir, 'objects'));
  writeFileSync(
    join(dir, 'objects', name),
    Buffer.concat([Buffer.from(`old${json}`), Buffer.from([json.length, 0, 0, 0])]),
  );
  writeFileSync(join(dir, 'format'), '1\n');

  const first = await started(dir);
  const listed = async ({ objects }) => (await objects.listVersions(address.bucket, '')).objects;
  expect(await listed(first)).toEqual([{ ...address, etag, size: 3, lastModified: 0, isLatest: true }]);
  expect([await first.read({ etag }), await first.events()]).toEqual(['old', []]);
  const { versionId } = await first.put('new');
  await first.stop();
  const second = await started(dir);
  expect(await listed(second)).toMatchObject([{ versionId }]);
  expect([await second.read({}), await second.read({ versionId: 'null' })]).toEqual(['new', 'old']);
  expect(readFileSync(join(dir, 'format'), 'utf8')).toBe('2\n');
});
