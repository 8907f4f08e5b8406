import { spawnSync } from 'node:child_process';
import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { CLI, lakegate } from '../support/cli.js';
import { temporaryFolder } from '../support/stack.js';

const PGP = 'test/fixtures/pgp';
const dir = temporaryFolder();
afterAll(() => rmSync(dir, { recursive: true }));

function write(name: string, text: string) {
  writeFileSync(join(dir, name), text);
  return join(dir, name);
}

const passphrase = ['--passphrase-file', write('passphrase', 'sesame\n')];

test('secret set stores standard input for its owner alone, and refuses what could not be used', () => {
  const set = (input, ...args: string[]) =>
    spawnSync(process.execPath, [CLI, 'secret', 'set', ...args, '--dir', dir], { input, encoding: 'utf8' });
  const key = readFileSync(`${PGP}/locked-rsa.key`);
  expect(set(key, 'ours')).toMatchObject({ status: 2, stderr: expect.stringContaining('--passphrase-file') });
  expect(set('text', '../format')).toMatchObject({ status: 2, stderr: expect.stringContaining('Use up to 128') });
  expect(set(key, 'ours', ...passphrase)).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^Stored the secret ours/),
  });
  expect(readFileSync(join(dir, 'secrets/ours'), 'utf8')).toMatch(/^-----BEGIN PGP PRIVATE KEY BLOCK/);
  expect(statSync(join(dir, 'secrets/ours')).mode & 0o077).toBe(0);
});

test('check reads an encrypted file with the key that it is given', async () => {
  const text =
    'dataset: d\nsource: { decrypt: { pgp_key: ours } }\ncolumns: [{ name: sku, type: string }, { name: qty, type: int }]';
  const check = ['check', `${PGP}/rsa.pgp`, '--contract', write('d.yaml', text), '--rows'];
  expect(await lakegate(check)).toMatchObject({ status: 1, stderr: expect.stringContaining('--secret ours=KEY') });
  const given = await lakegate([...check, '--secret', `ours=${PGP}/locked-rsa.key`, ...passphrase]);
  expect(given.rows()).toEqual([
    { sku: 'A', qty: 1 },
    { sku: 'B, é', qty: 2 },
  ]);
});
