// Encrypts what an unfinished erasure must keep in the ledger, with a key that is derived from the stack's.
import { createCipheriv, createDecipheriv } from 'node:crypto';
import type { KeyedHash } from '../../core/keyed-hash.js';

const CIPHER = 'aes-256-gcm';
const TAG_BYTES = 16;

/** `nonce` must be new each time. It gives each text a key of its own. */
export function seal(text: string, hash: KeyedHash, nonce: string): string {
  const cipher = createCipheriv(CIPHER, ...cipherKeyOf(hash, nonce));
  const sealed = Buffer.concat([cipher.update(text), cipher.final(), cipher.getAuthTag()]);
  return `${nonce} ${sealed.toString('base64')}`;
}

export function unseal(text: string, hash: KeyedHash): string {
  const [nonce, body] = text.split(' ');
  const sealed = Buffer.from(body, 'base64');
  const decipher = createDecipheriv(CIPHER, ...cipherKeyOf(hash, nonce)).setAuthTag(sealed.subarray(-TAG_BYTES));
  return Buffer.concat([decipher.update(sealed.subarray(0, -TAG_BYTES)), decipher.final()]).toString();
}

function cipherKeyOf(hash: KeyedHash, nonce: string): [key: Buffer, iv: Buffer] {
  return [Buffer.from(hash(`\0filter\0${nonce}`), 'hex'), Buffer.alloc(12)];
}
