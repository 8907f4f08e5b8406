import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { resolveQuarantined, showDelivery } from '../../../shared/operations/deliveries/quarantine.js';
import { readExcerpts } from '../../../shared/operations/evidence/excerpts.js';
import { exportRejected } from '../../../shared/operations/evidence/export.js';
import { loadOpenPgp } from '../../../shared/readers/containers/pgp-keys.js';
import { memoryLake, OPERATOR } from '../../support/memory/lake.js';

const fixture = (name: string) => readFileSync(`test/fixtures/pgp/${name}`);
const PRIVATE_KEY = String(fixture('lake.key'));
const ROWS = ['A,1', 'B, é,2'];
const stock = (source: string) => `
dataset: stock
source: { ${source} }
columns: [{ name: sku, type: string, unique: true }, { name: qty, type: int }]`;

it('loads a file once its key is set, and knows it again under another encryption', async () => {
  const lake = await memoryLake(stock('decrypt: { pgp_key: ours }'));
  const first = await lake.deliver('stock/a.csv.pgp', fixture('zlib.pgp'));
  expect(first).toMatchObject({ state: 'quarantined', reason: { code: 'missing_secret' } });
  await lake.ctx.secrets.set('ours', PRIVATE_KEY);
  await resolveQuarantined(lake.ctx, 'retry', first.id, OPERATOR);
  await lake.settle();
  const again = await lake.deliver('stock/b.csv.asc', fixture('armoured.asc'));
  expect(await lake.states(first, again)).toEqual(['loaded', 'duplicate']);
  expect(await lake.rows()).toEqual(ROWS);
});

it('loads only what the vendor signed, whatever an operator waives', async () => {
  const lake = await memoryLake(stock('name: acme, decrypt: { pgp_key: ours, signed_by: theirs }'));
  await lake.ctx.secrets.set('ours', PRIVATE_KEY);
  await lake.ctx.secrets.set('theirs', String(fixture('vendor.pub')));
  for (const [at, content] of ['sku,qty\nC,3\n', fixture('zlib.pgp'), fixture('signed-by-another.pgp')].entries()) {
    const forged = await lake.deliver(`stock/${at}.pgp`, content);
    await resolveQuarantined(lake.ctx, 'release', forged.id, OPERATOR);
    await lake.settle();
    expect(await lake.delivery(forged)).toMatchObject({ state: 'quarantined', reason: { code: 'bad_signature' } });
  }
  await lake.deliver('stock/signed.pgp', fixture('signed.pgp'));
  expect(await lake.rows()).toEqual(ROWS);
});

it('stores nothing of a bad file in plain but the offending value, and still shows the line', async () => {
  const lake = await memoryLake(stock('name: acme, decrypt: { pgp_key: ours }'));
  const { ctx } = lake;
  await ctx.secrets.set('ours', PRIVATE_KEY);
  const written: Buffer[] = [];
  const { create } = ctx.scratch;
  ctx.scratch.create = async () => {
    const file = await create();
    const { append } = file;
    return Object.assign(file, { append: (bytes) => (written.push(Buffer.from(bytes)), append(bytes)) });
  };
  const pgp = await loadOpenPgp();
  const message = await pgp.createMessage({ text: 'sku,qty\nprivate-1,1\nprivate-2,many\n' });
  const armoured = await pgp.encrypt({ message, encryptionKeys: await pgp.readKeys({ armoredKeys: PRIVATE_KEY }) });
  const bad = await lake.deliver('stock/a.asc', armoured);

  const [excerpt] = await readExcerpts(ctx, await showDelivery(ctx, bad.id));
  expect(excerpt.rows.map(({ cells }) => cells.join())).toEqual(['private-1,1', 'private-2,many']);
  let exported = '';
  for await (const chunk of (await exportRejected(ctx, bad.id)).chunks) exported += chunk;
  expect(exported).toMatch(/3,invalid_value,.*many/);

  expect(written.length).toBeGreaterThan(0);
  for (const bucket of Object.values(ctx.settings.buckets)) {
    written.push(...(await ctx.objects.list(bucket, '')).objects.map((object) => ctx.objects.peek(object)));
  }
  expect(String(Buffer.concat(written))).toContain('many');
  expect(Buffer.concat(written) + JSON.stringify(bad)).not.toContain('private-');
});

it('refuses a secret whose name could leave its folder', async () => {
  await expect(memoryLake(stock('decrypt: { pgp_key: ../stack.json }'))).rejects.toThrow('cannot name a secret');
});
