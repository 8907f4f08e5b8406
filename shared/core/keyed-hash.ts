// The one keyed hash behind `protect: hash` and remembered erasures: HMAC-SHA-256, in hex.
import { createHmac, createSecretKey } from 'node:crypto';
import type { Value } from './column-type.js';

/** The name of the secret that holds a stack's key. */
export const HASH_KEY = 'hash-key';

export type KeyedHash = (text: string | Uint8Array) => string;

export function keyedHash(key: string): KeyedHash {
  const secret = createSecretKey(Buffer.from(key));
  return (text) => createHmac('sha256', secret).update(text).digest('hex');
}

export function isHash(value: Value): boolean {
  return typeof value === 'string' && /^[0-9a-f]{64}$/.test(value);
}

/** How an erased value is remembered. It differs from the hash in a column, so that the two cannot be joined. */
export function erasureMark(hash: KeyedHash, text: string): string {
  return hash(`\0erased\0${text}`).slice(0, 32);
}
