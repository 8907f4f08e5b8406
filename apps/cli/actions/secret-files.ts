import { isUtf8 } from 'node:buffer';
import { createReadStream, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { UsageError } from '../../../shared/core/errors.js';
import { MAX_SECRET_BYTES, type Secrets } from '../../../shared/core/ports/secrets.js';
import { keyAsSecret } from '../../../shared/readers/containers/pgp-keys.js';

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
export async function readSecret(path: string | undefined, passphraseFile: string | undefined): Promise<string> {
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
