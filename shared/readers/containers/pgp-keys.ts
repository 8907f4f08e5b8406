// OpenPGP keys as secrets hold them: armoured, unlocked, and perhaps several at once while a key is being replaced.
import type * as OpenPgp from 'openpgp';
import { BadFileError, messageOf, UsageError } from '../../core/errors.js';
import type { Secrets } from '../../core/ports/secrets.js';

const KEY_BLOCK = /-----BEGIN PGP (PRIVATE|PUBLIC) KEY BLOCK-----.*?-----END PGP \1 KEY BLOCK-----/gs;
/** The first byte of a secret or a public key packet, in the old and the new packet format. */
const BINARY_KEY = /^[\x94-\x96\x98-\x9a\xc5\xc6].{1,5}[\x04-\x06]/s; // eslint-disable-line no-control-regex

let library: Promise<typeof OpenPgp> | undefined;

/**
 * Node's DecompressionStream takes in all that it is offered, so a large file would pile up in memory. The library
 * looks for it once, as it loads, and without it uses an inflater that waits for its reader.
 */
export function loadOpenPgp(): Promise<typeof OpenPgp> {
  if (library) return library;
  const native = Object.getOwnPropertyDescriptor(globalThis, 'DecompressionStream')!;
  Reflect.deleteProperty(globalThis, 'DecompressionStream');
  return (library = import('openpgp').finally(() => Object.defineProperty(globalThis, 'DecompressionStream', native)));
}

export async function privateKeysIn(
  secrets: Pick<Secrets, 'get'> | undefined,
  name: string,
): Promise<OpenPgp.PrivateKey[]> {
  const keys = (await keysIn(secrets, name, 'pgp_key')).filter((key) => key.isPrivate());
  if (keys.length === 0) throw unusable(name, 'has only a public key, and decrypt.pgp_key needs your private key');
  if (keys.some((key) => !key.isDecrypted()))
    throw unusable(name, 'has a key that is locked', ' --passphrase-file FILE');
  return keys;
}

export async function keysIn(
  secrets: Pick<Secrets, 'get'> | undefined,
  name: string,
  setting: 'pgp_key' | 'signed_by',
): Promise<OpenPgp.Key[]> {
  const text = await secrets?.get(name);
  if (text === undefined) {
    throw new BadFileError(
      'missing_secret',
      `decrypt.${setting} names the secret ${name}, which is not set. Run "lakegate secret set ${name} --file KEY" ` +
        `and retry the file. To give it to check, add --secret ${name}=KEY.`,
    );
  }
  const keys = await parseKeys(text).catch(() => []);
  if (keys.length === 0) throw unusable(name, 'has no OpenPGP key that can be read');
  return keys;
}

/** Undefined for a file that is no OpenPGP key. Otherwise the key as a secret holds it. */
export async function keyAsSecret(file: Buffer, source: string, passphrase?: string): Promise<string | undefined> {
  const text = file.toString('latin1');
  const isArmoured = text.includes('-----BEGIN PGP ');
  if (!isArmoured && !BINARY_KEY.test(text)) return undefined;
  const { decryptKey, readKeys } = await loadOpenPgp();
  try {
    const keys = await (isArmoured ? parseKeys(text) : readKeys({ binaryKeys: file }));
    if (keys.length === 0) throw new Error('it has no whole key block');
    const unlocked = keys.map(async (key) => {
      if (!key.isPrivate() || key.isDecrypted()) return key;
      if (passphrase === undefined) throw new Error('it is locked, and needs --passphrase-file');
      return decryptKey({ privateKey: key, passphrase });
    });
    return (await Promise.all(unlocked)).map((key) => key.armor()).join('');
  } catch (cause) {
    throw new UsageError('invalid_secret', `The OpenPGP key in ${source} cannot be used: ${messageOf(cause)}.`, {
      cause,
    });
  }
}

async function parseKeys(text: string): Promise<OpenPgp.Key[]> {
  const { readKeys } = await loadOpenPgp();
  return (await Promise.all((text.match(KEY_BLOCK) ?? []).map((armoredKeys) => readKeys({ armoredKeys })))).flat();
}

function unusable(name: string, fault: string, flags = ''): BadFileError {
  const remedy = `Run "lakegate secret set ${name} --file KEY${flags}" and retry the file.`;
  return new BadFileError('invalid_secret', `The secret ${name} ${fault}. ${remedy}`);
}
