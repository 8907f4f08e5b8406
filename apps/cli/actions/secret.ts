import { UsageError } from '../../../shared/core/errors.js';
import { HASH_KEY } from '../../../shared/core/keyed-hash.js';
import { harmless } from '../../../shared/core/wording.js';
import { checkHashKey } from '../../../shared/ledger/hash-key.js';
import { folderSecrets } from '../../../shared/runtime/secrets.js';
import { connect } from '../../library/context.js';
import { secretsPath } from '../../local/stack-file.js';
import { note, print, printJson } from '../terminal/output.js';
import type { StackOptions } from './options.js';
import { readSecret } from './secret-files.js';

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
