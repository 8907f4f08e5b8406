import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { describe, expect, it } from 'vitest';
import { encryptedScratch } from '../../../shared/core/encrypted-scratch.js';
import { BadFileError, InfraError } from '../../../shared/core/errors.js';
import { DEFAULT_LIMITS, MB } from '../../../shared/core/limits.js';
import { keyAsSecret, loadOpenPgp } from '../../../shared/readers/containers/pgp-keys.js';
import { decrypting } from '../../../shared/readers/containers/pgp.js';
import { unwrap } from '../../../shared/readers/file/unwrap.js';
import { chunksOf } from '../../support/bytes.js';
import { memoryScratch } from '../../support/memory/scratch.js';
import { memorySecrets } from '../../support/memory/secrets.js';

/** Made by GnuPG, with make.sh in that folder. */
const fixture = (name: string) => readFileSync(`test/fixtures/pgp/${name}`);
const ROWS = 'sku,qty\nA,1\n"B, é",2\n';
const KEYS = { lake: String(fixture('lake.key')), vendor: String(fixture('vendor.pub')) };
const SIGNED = { decrypt: { pgpKey: 'lake', signedBy: 'vendor' } };

/** The decrypted text, or the refusal. Not one byte may be passed on before a refusal. */
async function open(bytes: Uint8Array, settings = {}) {
  const { decrypt, keys, limits, stream } = { decrypt: { pgpKey: 'lake' }, keys: KEYS, limits: {}, ...settings };
  const scratch = memoryScratch();
  const options = {
    limits: { ...DEFAULT_LIMITS, ...limits },
    ...decrypting(decrypt, { secrets: memorySecrets(keys), scratch }),
  };
  const source = { name: 'a.pgp', size: bytes.length, stream: stream ?? (() => chunksOf(bytes, 100_000)) };
  const passed = [];
  try {
    for await (const chunk of unwrap(source, options, ({ input }) => input.rest())) passed.push(chunk);
    return String(Buffer.concat(passed));
  } catch (error) {
    if (!(error instanceof BadFileError)) throw error;
    expect(passed).toEqual([]);
    return { code: error.code, message: error.message };
  } finally {
    expect(scratch.openFiles).toBe(0);
  }
}

async function encrypted(content: Uint8Array, config = {}) {
  const pgp = await loadOpenPgp();
  const encryptionKeys = await pgp.readKeys({ armoredKeys: KEYS.lake });
  const message = await pgp.createMessage({ binary: content });
  return Buffer.from(await pgp.encrypt({ message, encryptionKeys, format: 'binary', config }));
}

describe('a message from GnuPG', () => {
  it.each([
    'zlib.pgp',
    'armoured.asc',
    'uncompressed.pgp',
    'zip-3des.pgp',
    'bzip2.pgp',
    'hidden-recipient.pgp',
    'gzipped.pgp',
    'signed-by-another.pgp',
  ])('opens: %s', async (name) => expect(await open(fixture(name))).toBe(ROWS));

  it.each(['signed.pgp', 'signed.asc'])('opens with the required signature, a byte at a time: %s', async (name) => {
    expect(await open(fixture(name), { ...SIGNED, stream: () => chunksOf(fixture(name), 1) })).toBe(ROWS);
  });

  it('opens armour as Windows saves it, and a message after a marker packet', async () => {
    const saved = `\ufeff\r\n${fixture('armoured.asc').toString().replaceAll('\n', '\r\n')}\r\n`;
    expect(await open(Buffer.from(saved))).toBe(ROWS);
    expect(await open(Buffer.concat([Buffer.from('\xa8\x03PGP', 'latin1'), fixture('zlib.pgp')]))).toBe(ROWS);
  });

  it('opens with either key of a secret, one of them exported in binary and locked', async () => {
    const locked = fixture('locked-rsa.key');
    await expect(keyAsSecret(locked, 'k')).rejects.toThrow('--passphrase-file');
    await expect(keyAsSecret(locked, 'k', 'wrong')).rejects.toThrow(/passphrase/);
    const keys = { lake: KEYS.lake + (await keyAsSecret(locked, 'k', 'sesame')) };
    expect([await open(fixture('rsa.pgp'), { keys }), await open(fixture('zlib.pgp'), { keys })]).toEqual([ROWS, ROWS]);
  });

  it.each([
    ['zlib.pgp', { decrypt: undefined }, 'encrypted_file', /lakegate secret set NAME.*decrypt: \{ pgp_key: NAME/],
    ['zlib.pgp', { keys: {} }, 'missing_secret', /lakegate secret set lake .*--secret lake=KEY/],
    ['signed.pgp', { ...SIGNED, keys: { lake: KEYS.lake } }, 'missing_secret', /signed_by names the secret vendor/],
    ['zlib.pgp', { keys: { lake: 'hunter2' } }, 'invalid_secret', /^The secret lake has no OpenPGP key/],
    ['zlib.pgp', { keys: { lake: KEYS.vendor } }, 'invalid_secret', /only a public key/],
    ['rsa.pgp', {}, 'wrong_key', /encrypted to the key [0-9A-F]{16}, which is not in the secret lake/],
    ['passphrase.pgp', {}, 'wrong_key', /not encrypted to a public key/],
    ['only-signed.asc', SIGNED, 'wrong_key', /not encrypted to a public key/],
    ['no-integrity-check.pgp', {}, 'bad_pgp', /not authenticated/],
    ['zlib.pgp', SIGNED, 'bad_signature', /is not signed.*signed_by/],
    ['signed-by-another.pgp', SIGNED, 'bad_signature', /by the key [0-9A-F]{16}, does not hold/],
    ['make.sh', SIGNED, 'bad_signature', /not an OpenPGP message/],
    ['bomb.pgp', { limits: { expansionFloorBytes: MB } }, 'expansion_too_large', /LAKEGATE_MAX_EXPANSION/],
    ['bomb.pgp', { limits: { maxUncompressedBytes: MB } }, 'file_too_large', /LAKEGATE_MAX_UNCOMPRESSED_BYTES/],
  ])('is refused with its remedy: %s, case %#', async (name, settings, code, message) => {
    expect(await open(fixture(name), settings)).toEqual({ code, message: expect.stringMatching(message) });
  });

  it.each(['zlib.pgp', 'armoured.asc'])('is refused when another is joined to it: %s', async (name) => {
    expect(await open(Buffer.concat([fixture(name), fixture(name)]))).toMatchObject({ code: 'bad_pgp' });
  });

  it.each([
    ['uncompressed.pgp', {}, 3],
    ['signed.pgp', SIGNED, 3],
    ['armoured.asc', {}, '-----BEGIN PGP MESSAGE'.length],
  ])('is refused when cut, and refused or unchanged when a byte is changed: %s', async (name, settings, signature) => {
    const whole = Buffer.from(fixture(name).toString('latin1').replace(/-\n$/, '-'), 'latin1');
    for (let at = whole.length - 1; at >= signature; at -= 17) {
      expect(await open(whole.subarray(0, at), settings), `cut at ${at}`).toHaveProperty('code');
      const changed = await open(whole.with(at, whole[at] ^ 1), settings);
      expect(changed === ROWS || changed.code !== undefined, `changed at ${at}`).toBe(true);
    }
  });
});

it('refuses a message whose damage stalls the library', async () => {
  // Found by changing each byte in turn. New fixtures need a new place.
  const whole = fixture('armoured.asc');
  expect(await open(whole.with(166, whole[166] ^ 1))).toMatchObject({
    code: 'bad_pgp',
    message: expect.stringMatching(/its packets cannot be read/),
  });
});

describe('a message of many chunks', () => {
  const text = randomBytes(MB).toString('hex');

  it('passes on nothing when only its end is damaged', async () => {
    const whole = await encrypted(Buffer.from(text));
    expect((await open(whole)) === text).toBe(true);
    expect(await open(whole.with(-1, whole.at(-1) ^ 1))).toMatchObject({ code: 'bad_pgp' });
    expect(await open(whole.subarray(0, -22))).toMatchObject({ code: 'bad_pgp' });
  });

  it('is not blamed for a fault of its source', async () => {
    const whole = await encrypted(Buffer.from(text));
    async function* stream() {
      yield* chunksOf(whole.subarray(0, MB), 100_000);
      throw new InfraError('s3_failed', 'The connection was lost');
    }
    await expect(open(whole, { stream })).rejects.toMatchObject({ name: 'InfraError', code: 's3_failed' });
  });
});

it('keeps scratch files encrypted, and reads any range of them', async () => {
  const disk = await memoryScratch().create();
  const file = await encryptedScratch({ create: async () => disk }).create();
  const plain = Buffer.from('confidential '.repeat(20));
  for await (const piece of chunksOf(plain, 37)) await file.append(piece);
  expect(String(await buffer(chunksOf(await disk.read(0, file.size))))).not.toContain('confidential');
  for (const [start, end] of [
    [0, 260],
    [5, 6],
    [15, 49],
    [32, 48],
    [259, 260],
  ]) {
    expect(Buffer.from(await file.read(start, end, new Uint8Array(300)))).toEqual(plain.subarray(start, end));
  }
});
