import { isUtf8 } from 'node:buffer';
import { createReadStream, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { UsageError } from '../../../shared/core/errors.js';
import { HASH_KEY } from '../../../shared/core/keyed-hash.js';
import { MAX_SECRET_BYTES, type Secrets } from '../../../shared/core/ports/secrets.js';
import { harmless } from '../../../shared/core/wording.js';
import { checkHashKey } from '../../../shared/ledger/hash-key.js';
import { keyAsSecret } from '../../../shared/readers/containers/pgp-keys.js';
import { folderSecrets } from '../../../shared/runtime/secrets.js';
import { connect } from '../../library/context.js';
import { secretsPath } from '../../local/stack-file.js';
import { note, print, printJson } from '../terminal/output.js';
import type { StackOptions } from './options.js';

export interface SecretOptions extends StackOptions {
  file?: string;
  passphraseFile?: string;
}

export async function setSecret(name: string, options: SecretOptions): Promise<void> {
  const { file, passphraseFile, dir, stage, json } = options;
  if (file === undefined && process.stdin.isTTY) note('Paste the secret, and end it with Ctrl-D.');
  const value = await readSecret(file, passphraseFile);
  // A local stack need not be running, so that its keys can be there before its first file.
  const secrets = stage === undefined ? folderSecrets(secretsPath(dir)) : (await connect(options)).secrets;
  if (!secrets)
    throw new UsageError('no_secrets', 'AWS_ENDPOINT_URL_S3 is set. Set AWS_ENDPOINT_URL_SECRETS_MANAGER too.');
  // Storing another key over a stack's would lose the only copy of it.
  const mayReplaceKey =
    name === HASH_KEY && (stage !== undefined || ![undefined, value].includes(await secrets.get(name)));
  if (mayReplaceKey) await checkHashKey(await connect(options), value);
  await secrets.set(name, value);
  const location = stage === undefined ? secretsPath(dir) : 'Secrets Manager';
  if (json) printJson({ name, location });
  else print(harmless(`Stored the secret ${name} in ${location}.`));
}

/** The secrets that `check` is given, as files by name. */
export async function secretsInFiles(
  files: Record<string, string>,
  passphraseFile?: string,
): Promise<Pick<Secrets, 'get'>> {
  const values = new Map<string, string>();
  for (const [name, path] of Object.entries(files)) values.set(name, await readSecret(path, passphraseFile));
  return { get: (name) => Promise.resolve(values.get(name)) };
}

/** From a file or standard input. An OpenPGP key is checked, and anything else loses its last line break. */
async function readSecret(path: string | undefined, passphraseFile: string | undefined): Promise<string> {
  const source = path ?? 'standard input';
  const refuse = (fault: string): UsageError => new UsageError('invalid_secret', `The secret in ${source} ${fault}.`);
  const tooLarge = `is larger than ${MAX_SECRET_BYTES} bytes. Check that it is the right file`;
  if (path !== undefined && statSync(path).isDirectory())
    throw new UsageError('bad_path', `${path} is a folder. Name a file.`);
  const input: Readable = path === undefined ? process.stdin : createReadStream(path);
  let bytes = Buffer.alloc(0);
  for await (const chunk of input as AsyncIterable<Buffer>) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MAX_SECRET_BYTES) throw refuse(tooLarge);
  }
  const passphrase = passphraseFile === undefined ? undefined : withoutLineBreak(await readFile(passphraseFile));
  const key = await keyAsSecret(bytes, source, passphrase);
  if (key === undefined && !isUtf8(bytes)) throw refuse('is neither an OpenPGP key nor UTF-8 text. Save it as UTF-8');
  const value = key ?? withoutLineBreak(bytes);
  if (value === '') throw refuse('is empty. Name a file with --file, or pipe it in');
  if (Buffer.byteLength(value) > MAX_SECRET_BYTES) throw refuse(tooLarge);
  return value;
}

function withoutLineBreak(bytes: Buffer): string {
  return new TextDecoder().decode(bytes).replace(/\r?\n$/, '');
}
