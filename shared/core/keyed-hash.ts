// The one keyed hash behind `protect: hash` and remembered erasures: HMAC-SHA-256, in hex.
import { createHmac, createSecretKey } from 'node:crypto';
import type { ColumnType, Value } from './column-type.js';
import { printValue } from './value-text.js';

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

/** What is hashed of a value: its text as rows print it, so that its spelling in a file makes no difference. */
export function hashedText(type: ColumnType, value: NonNullable<Value>): string {
  const printed = printValue(type, value);
  return typeof printed === 'object' ? JSON.stringify(printed) : String(printed);
}

/** How an erased value is remembered. It differs from the hash in a column, so that the two cannot be joined. */
export function erasureMark(hash: KeyedHash, text: string): string {
  return hash(`\0erased\0${text}`).slice(0, 32);
}
