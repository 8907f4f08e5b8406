// A stack's key for hashing. The key is a secret and the ledger has its fingerprint, so a key that is lost or replaced
// stops the work that needs it. Another key would give every value another hash, and no erased row would be known again.
import { createHash } from 'node:crypto';
import { InfraError, UsageError } from '../core/errors.js';
import { HASH_KEY, keyedHash } from '../core/keyed-hash.js';
import type { Secrets } from '../core/ports/secrets.js';
import type { Context } from './context.js';
import { getBody, putItem } from './items.js';

const FINGERPRINT_KEY = { pk: HASH_KEY, sk: 'fingerprint' };
const MIN_KEY_LENGTH = 32;

/** Makes a key, unless the stack has ever had one. One that an operator has stored beforehand is taken as it is. */
export async function ensureHashKey(ctx: Context): Promise<void> {
  if (await hasHashKey(ctx)) return;
  const secrets = secretsOf(ctx);
  if ((await secrets.get(HASH_KEY)) === undefined) {
    const seed = [ctx.ids.uuid(), ctx.ids.uuid(), ctx.ids.uuid()].join();
    await secrets.create(HASH_KEY, createHash('sha256').update(seed).digest('hex'));
  }
  const key = await secrets.get(HASH_KEY);
  if (key === undefined)
    throw new InfraError('secrets_failed', `The new secret ${HASH_KEY} cannot be read yet. Try again.`);
  await checkHashKey(ctx, key);
  await ctx.items.write(putItem(FINGERPRINT_KEY, fingerprintOf(key), 'absent'));
}

export async function hasHashKey(ctx: Context): Promise<boolean> {
  return (await getBody(ctx, FINGERPRINT_KEY)) !== undefined;
}

export async function readHashKey(ctx: Context): Promise<string> {
  const key = await secretsOf(ctx).get(HASH_KEY);
  if (key !== undefined && fingerprintOf(key) === (await getBody(ctx, FINGERPRINT_KEY))) return key;
  throw new InfraError(
    key === undefined ? 'hash_key_lost' : 'hash_key_changed',
    `The secret ${HASH_KEY} ${key === undefined ? 'is gone' : 'is not the key that this stack has hashed with'}, and ` +
      'without it no table with hashed columns or erasures takes a file. Put the key back with ' +
      `"lakegate secret set ${HASH_KEY} --file KEY", then run "lakegate dlq replay --all".`,
  );
}

/** Throws unless this can be the stack's key. */
export async function checkHashKey(ctx: Context, key: string): Promise<void> {
  if (key.length < MIN_KEY_LENGTH) {
    const remedy = `Store a random text of at least ${MIN_KEY_LENGTH} with "lakegate secret set ${HASH_KEY}".`;
    throw new UsageError('invalid_secret', `The secret ${HASH_KEY} has only ${key.length} characters. ${remedy}`);
  }
  if ([undefined, fingerprintOf(key)].includes(await getBody<string>(ctx, FINGERPRINT_KEY))) return;
  throw new UsageError(
    'hash_key_changed',
    'This is not the key that the stack has hashed with, and only that one can be stored. Nothing was changed.',
  );
}

function fingerprintOf(key: string): string {
  return keyedHash(key)('\0fingerprint');
}

function secretsOf({ secrets }: Context): Secrets {
  if (secrets) return secrets;
  throw new InfraError(
    'no_secrets',
    `The secret ${HASH_KEY} cannot be reached. Where AWS_ENDPOINT_URL_S3 is set, set AWS_ENDPOINT_URL_SECRETS_MANAGER too.`,
  );
}
