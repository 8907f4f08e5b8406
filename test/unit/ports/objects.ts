import { randomBytes } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { expect, it } from 'vitest';
import { InfraError, ObjectGoneError } from '../../../shared/core/errors.js';
import { MB } from '../../../shared/core/limits.js';
import type { Context } from '../../../shared/ledger/context.js';

export function objectStoreSuite(ctx: Context, { versioned, ignores = [] }) {
  const at = (key: string, bucket = ctx.settings.buckets.lake) => ({ bucket, key });
  const put = (address, text: string) => ctx.objects.put(address, Buffer.from(text));
  const read = async (ref, range?) => Buffer.from(await ctx.objects.get(ref, range)).toString();

  it('reads back what was put: whole, streamed and by range', async () => {
    const { etag } = await put(at('read'), '0123456789');
    const info = await ctx.objects.head(at('read'));
    expect(info).toEqual({ ...at('read'), etag, size: 10, lastModified: expect.any(Number) });
    expect(etag).toMatch(/^[0-9a-f]{32}$/);
    expect(info.lastModified % 1000).toBe(0);
    expect(await read(at('read'))).toBe('0123456789');
    expect(await read(at('read'), { start: 2, end: 5 })).toBe('234');
    expect(await read(at('read'), { start: 3, end: 3 })).toBe('');
    expect(String(await buffer(ctx.objects.stream(at('read'))))).toBe('0123456789');
    await expect(read(at('read'), { start: 8, end: 11 })).rejects.toThrow(InfraError);
  });

  it('writes on a condition, and reports its own repeated write as a conflict', async () => {
    const putIf = (text: string, condition) => ctx.objects.putIf(at('conditional'), Buffer.from(text), condition);
    expect(await putIf('never', { etag: '0'.repeat(32) })).toBe('conflict');
    expect([await putIf('one', 'absent'), await putIf('one', 'absent')]).toEqual(['written', 'conflict']);
    const { etag } = await ctx.objects.head(at('conditional'));
    expect([await putIf('two', { etag }), await putIf('three', { etag })]).toEqual(['written', 'conflict']);
    expect(await read(at('conditional'))).toBe('two');
  });

  it.each(['a b+c%20&<é>?#😀.csv', 'folder/', 'a//b', `${'x'.repeat(500)}/${'y'.repeat(500)}`])(
    'stores, lists, copies and deletes odd key %#',
    async (name) => {
      const address = at(`odd/${name}`);
      await put(address, name);
      expect((await ctx.objects.list(address.bucket, 'odd/')).objects).toMatchObject([address]);
      expect((await ctx.objects.listVersions(address.bucket, 'odd/')).objects).toMatchObject([address]);
      await ctx.objects.copy(address, at('copied'));
      expect(await read(at('copied'))).toBe(name);
      await ctx.objects.delete(address.bucket, [address.key, 'never-there']);
      expect(await ctx.objects.head(address)).toBeUndefined();
    },
  );

  it('calls a missing or replaced object gone', async () => {
    const { etag } = await put(at('moved'), 'first');
    await put(at('moved'), 'second');
    for (const ref of [at('missing'), { ...at('moved'), etag }]) {
      expect(await ctx.objects.head(ref)).toBeUndefined();
      await expect(ctx.objects.get(ref)).rejects.toThrow(ObjectGoneError);
      await expect(buffer(ctx.objects.stream(ref))).rejects.toThrow(ObjectGoneError);
    }
    await expect(ctx.objects.copy(at('missing'), at('never'))).rejects.toThrow(ObjectGoneError);
  });

  it.skipIf(ignores.includes('CopySourceIfMatch'))('does not copy a replaced object', async () => {
    const { etag } = await put(at('replaced'), 'first');
    await put(at('replaced'), 'second');
    await expect(ctx.objects.copy({ ...at('replaced'), etag }, at('never'))).rejects.toThrow(ObjectGoneError);
  });

  it('keeps old versions only in a versioned bucket', async () => {
    const address = at('versions/a', ctx.settings.buckets.raw);
    const first = await put(address, 'first');
    await put(address, 'second');
    const { objects } = await ctx.objects.listVersions(address.bucket, 'versions/');
    expect(await Promise.all(objects.map((ref) => read(ref)))).toEqual(versioned ? ['second', 'first'] : ['second']);
    expect(objects.at(-1).versionId).toBe(first.versionId);
    expect(first.versionId !== undefined).toBe(versioned);
  });

  it.runIf(versioned)('hides a deleted key, and still lists, reads and copies its versions', async () => {
    const { raw } = ctx.settings.buckets;
    const [a, b] = [at('markers/a?versionId=x', raw), at('markers/b', raw)];
    const first = { ...a, ...(await put(a, 'first')) };
    await ctx.objects.delete(raw, [a.key]);
    await put(a, 'second');
    const deleted = { ...b, ...(await put(b, 'deleted')) };
    await ctx.objects.delete(raw, [b.key]);

    expect(await ctx.objects.head(b)).toBeUndefined();
    await expect(read(b)).rejects.toThrow(ObjectGoneError);
    expect((await ctx.objects.list(raw, 'markers/')).objects).toMatchObject([a]);
    expect(await ctx.objects.head(deleted)).toMatchObject({ ...deleted, size: 7 });
    const listed = [];
    let cursor;
    do {
      const page = await ctx.objects.listVersions(raw, 'markers/', { cursor, limit: 1 });
      for (const version of page.objects) listed.push([await read(version), version.isLatest]);
      cursor = page.cursor;
    } while (cursor);
    expect(listed).toEqual([
      ['second', true],
      ['first', false],
      ['deleted', false],
    ]);
    await ctx.objects.copy(first, at('restored'));
    expect(await read(at('restored'))).toBe('first');
    await expect(read({ ...b, versionId: first.versionId })).rejects.toThrow(ObjectGoneError);
  });

  it.each(['list', 'listVersions'])('pages %s in the order of UTF-8 bytes', async (method) => {
    const keys = ['A', 'B', 'Z', '_', 'a', 'a-b', 'a/b', 'b', 'é', '\uFF21', '😀'].map((name) => `${method}/${name}`);
    for (const key of keys.toReversed()) await put(at(key), '');
    const pages = [];
    let cursor;
    do {
      const page = await ctx.objects[method](ctx.settings.buckets.lake, `${method}/`, { cursor, limit: 4 });
      pages.push(page.objects.map((object) => object.key));
      cursor = page.cursor;
    } while (cursor);
    expect(pages).toEqual([keys.slice(0, 4), keys.slice(4, 8), keys.slice(8)]);
  });

  it.each([0, 1000, 8 * MB, 17 * MB])('shows an upload of %i bytes only once it is closed', async (size) => {
    const address = at(`upload/${size}`);
    const content = randomBytes(size);
    const sink = ctx.objects.upload(address);
    const reused = Buffer.alloc(700_000);
    for (let start = 0; start < size; start += reused.length) {
      await sink.write(reused.subarray(0, content.copy(reused, 0, start)));
    }
    expect(await ctx.objects.head(address)).toBeUndefined();
    await sink.close();
    expect(content.equals(await ctx.objects.get(address))).toBe(true);
  });

  it('leaves nothing of an aborted upload', async () => {
    const sink = ctx.objects.upload(at('aborted'));
    await sink.write(Buffer.alloc(9 * MB));
    await sink.abort();
    expect(await ctx.objects.head(at('aborted'))).toBeUndefined();
  });

  it('deletes more keys than one request holds', async () => {
    await put(at('many/1000'), '');
    await ctx.objects.delete(
      at('').bucket,
      Array.from({ length: 1001 }, (_, n) => `many/${n}`),
    );
    expect(await ctx.objects.head(at('many/1000'))).toBeUndefined();
  });
}
